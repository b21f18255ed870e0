"""One metric on one evaluation set. Whatever depends on the labels alone is done once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.native.kernel import Job
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import ObjectiveParams

# From float32 predictions of shape (rows, outputs), which it must not change, to the metric.
Scorer = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Request:
    name: str
    argument: float | None  # the number after "@"
    minus: bool  # whether a query with nothing relevant scores 0 instead of 1
    params: ObjectiveParams
    dialect: Dialect
    data: Dataset
    n_outputs: int
    n_threads: int

    def labels(self, n_columns: int) -> np.ndarray:
        labels = self.data.labels
        if labels is None:
            raise XGBoostError(f"The metric {self.name} needs labels.")
        if labels.shape[1] != n_columns:
            advice = "; use mlogloss or merror" if self.params.num_class > 1 else ""
            raise XGBoostError(
                f"The metric {self.name} needs {n_columns} label column(s) for this model, "
                f"but there are {labels.shape[1]}{advice}."
            )
        return labels

    def sole_label(self) -> np.ndarray:
        self.require_one_output()
        return self.labels(1).ravel()

    def require_one_output(self) -> None:
        if self.n_outputs != 1:
            raise XGBoostError(f"The metric {self.name} needs one output, not {self.n_outputs}.")

    def classes(self) -> np.ndarray:
        if self.n_outputs < 2:
            raise XGBoostError(
                f"The metric {self.name} is for multi-class models; use logloss or error."
            )
        labels = self.labels(1).ravel()
        wrong = (labels < 0) | (labels >= self.n_outputs) | (labels != np.floor(labels))
        self.refuse_labels(wrong, f"a class from 0 to {self.n_outputs - 1}")
        return labels

    def refuse_labels(self, wrong: np.ndarray, wanted: str) -> None:
        if wrong.any() and self.data.labels is not None:
            row, column = divmod(int(wrong.argmax()), self.data.labels.shape[1])
            raise XGBoostError(
                f"The label of row {row} is {self.data.labels[row, column]}, "
                f"but the metric {self.name} needs {wanted}."
            )

    def row_weights(self) -> np.ndarray | None:
        weights, starts = self.data.weights, self.data.query_starts
        return weights if weights is None or starts is None else weights.repeat(np.diff(starts))

    def kernel_weights(self) -> np.ndarray:
        """The rows' weights as kernels take them: empty if they are all 1."""
        weights = self.row_weights()
        return np.empty(0, np.float32) if weights is None else weights

    def query_starts(self) -> np.ndarray:
        starts = self.data.query_starts
        return np.array([0, self.data.n_rows]) if starts is None else starts


def bound_once(bind: Callable[[np.ndarray], Job]) -> Callable[[np.ndarray], Job]:
    """Keep the job for as long as each round brings its predictions in the same array."""
    last: tuple[np.ndarray, Job] | None = None

    def job_for(predictions: np.ndarray) -> Job:
        nonlocal last
        if last is None or last[0] is not predictions:
            last = predictions, bind(predictions)
        return last[1]

    return job_for
