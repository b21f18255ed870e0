"""What a metric provides, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.kernels.c_library import CLibrary, c_library
from veriboost.native.kernel import Job
from veriboost.native.thread_pool import get_pool
from veriboost.objectives.base.rows import is_whole_below
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import Block, ObjectiveParams
from veriboost.settings.values import as_float

# From float32 predictions of shape (rows, outputs), which it must not change, to the metric.
Scorer = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Request:
    """One metric on one evaluation set, with the checks that metrics make of its labels."""

    name: str
    argument: float | None  # the number after "@"
    minus: bool  # whether a query with nothing relevant scores 0 instead of 1
    params: ObjectiveParams
    dialect: Dialect
    data: Dataset
    n_outputs: int
    n_threads: int

    @property
    def library(self) -> CLibrary:
        return c_library(self.dialect.platform)

    @property
    def one(self) -> float | np.float32:
        """The number 1, in the precision of the terms of mphe and poisson-nloglik."""
        return 1.0 if self.dialect.float64_losses else np.float32(1)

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
        wrong = ~is_whole_below(labels, self.n_outputs)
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


class Argument(NamedTuple):
    """The number that may follow "@" in a metric's name."""

    wanted: str  # how a message describes it
    allows: Callable[[float], bool]
    is_required: bool = False


class Metric(NamedTuple):
    """A value of `eval_metric`."""

    scorer: Callable[[Request], Scorer]  # does at once whatever depends on the labels alone
    is_mean: bool = False  # of a term for each row, so that Dask workers can add up their own
    block: Block = Block()  # the parameters that it reads
    argument: Argument | None = None
    takes_minus: bool = False  # at the end of its name

    def read_suffix(self, name: str) -> tuple[float | None, bool]:
        """Return the number after "@" in a name, if any, and whether the name ends in "-"."""
        minus = self.takes_minus and name.endswith("-")
        family, at, spelt = name.removesuffix("-" * minus).partition("@")
        if not (at or (self.argument and self.argument.is_required)):
            return None, minus
        if self.argument is None:
            raise XGBoostError(
                f"The metric {family} takes nothing after '@', but is given {name!r}."
            )
        if not self.argument.allows(number := as_float(spelt)):
            raise XGBoostError(f"The metric {name!r} needs '@' and {self.argument.wanted}.")
        return number, minus


def bound_once(
    bind: Callable[[np.ndarray], Job], n_tasks: int = 1, n_threads: int = 1
) -> Callable[[np.ndarray], None]:
    """Return a function that runs `bind(predictions)`, and binds again only for another array."""
    last: tuple[np.ndarray, Job] | None = None

    def run(predictions: np.ndarray) -> None:
        nonlocal last
        if last is None or last[0] is not predictions:
            last = predictions, bind(predictions)
        get_pool(n_threads).run(last[1], n_tasks)

    return run
