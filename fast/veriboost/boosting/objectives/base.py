"""What an objective provides, and the parts that most objectives share."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from veriboost.boosting.randomness import Randomness
from veriboost.data.dataset import Dataset
from veriboost.native.kernel import Job, Kernel
from veriboost.native.team import team_of
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import ObjectiveParams

_VALUES_PER_TASK = 4096
_MOST_TASKS = 256
LEAST_TOTAL = float(np.float32(1e-6))


class Objective(ABC):
    default_metric: str
    has_constant_hessian = False  # approx then sketches once, not for every tree

    def __init__(self, params: ObjectiveParams, dialect: Dialect) -> None:
        self.params, self.dialect = params, dialect

    def n_outputs(self, data: Dataset) -> int:
        return 1 if data.labels is None else data.labels.shape[1]

    def check(self, data: Dataset) -> None:
        """Raise unless the data can be trained on."""
        labels_of(data)

    @abstractmethod
    def gradient_filler(
        self,
        data: Dataset,
        margins: np.ndarray,
        gradients: np.ndarray,
        randomness: Randomness,
        n_threads: int,
    ) -> Callable[[], None]:
        """Return a function that fills `gradients` (outputs, rows, 2) from the current margins."""

    @abstractmethod
    def estimate_base_score(self, data: Dataset) -> np.ndarray:
        """Return each output's intercept, as a model file stores it."""

    def base_margin(self, base_score: np.ndarray) -> np.ndarray:
        return base_score

    def predict(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        """Return the predictions, overwriting the margins if that is quicker."""
        return margins

    def metric_input(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        return self.predict(margins.copy(), n_threads)

    def gradients_at(self, data: Dataset, margins: np.ndarray) -> np.ndarray:
        gradients = np.empty((margins.shape[1], data.n_rows, 2), np.float32)
        self.gradient_filler(data, margins, gradients, Randomness(0, self.dialect), 1)()
        return gradients

    def newton_step(self, data: Dataset) -> np.ndarray:
        """Return -G/H at margin 0, without any penalty."""
        gradients = self.gradients_at(
            data, np.zeros((data.n_rows, self.n_outputs(data)), np.float32)
        )
        g, h = np.cumsum(gradients, axis=1, dtype=float)[:, -1].T
        return (-g / np.maximum(h, LEAST_TOTAL)).astype(np.float32)

    def label_mean(self, data: Dataset) -> np.ndarray:
        """Return the weighted mean, dividing each label before it is added, as xgboost does."""
        terms = labels_of(data).astype(float)
        if data.weights is None:
            terms /= data.n_rows
        else:
            terms /= add_in_order(data.weights)
            terms *= data.weights[:, None]
        if size := self.dialect.mean_block_rows:
            terms = np.array(
                [add_in_order(terms[i : i + size]) for i in range(0, len(terms), size)]
            )
        return add_in_order(terms).astype(np.float32)


def add_in_order(values: np.ndarray) -> np.ndarray:
    """Add along the first axis in float64. numpy's `sum` adds in pairs, which rounds otherwise."""
    return np.cumsum(values, axis=0, dtype=float)[-1]


def labels_of(data: Dataset) -> np.ndarray:
    if data.labels is None:
        raise XGBoostError("Training needs labels, and the data has none.")
    return data.labels


def weights_of(data: Dataset) -> np.ndarray:
    """Return the weights as kernels take them: empty if they are all 1."""
    if data.weights is None:
        return np.empty(0, np.float32)
    if len(data.weights) != data.n_rows:
        raise XGBoostError(
            f"This objective needs one weight for each of the {data.n_rows} rows, "
            f"not {len(data.weights)}."
        )
    return data.weights


def require_labels(data: Dataset, is_valid: np.ndarray, objective: str, rule: str) -> None:
    if not is_valid.all():
        row, column = np.argwhere(~is_valid)[0]
        label = labels_of(data)[row, column]
        raise XGBoostError(f"{objective} needs labels {rule}, but row {row} has {label:g}.")


def count_tasks(margins: np.ndarray) -> int:
    return max(1, min(margins.size // _VALUES_PER_TASK, _MOST_TASKS))


def runner(job: Job, n_tasks: int, n_threads: int) -> Callable[[], None]:
    return lambda: team_of(n_threads).run(job, n_tasks)


def transform(kernel: Kernel, margins: np.ndarray, n_threads: int) -> np.ndarray:
    """Run `kernel(n_tasks, margins)`, which works in place."""
    n_tasks = count_tasks(margins)
    if n_tasks == 1:
        kernel(1, margins).run()
    else:
        team_of(n_threads).run(kernel(n_tasks, margins), n_tasks)
    return margins
