"""What an objective provides, and the parts that most objectives share."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np

from veriboost.boosting.randomness import Randomness
from veriboost.data.batches import communicator_of, count_all_rows
from veriboost.data.dataset import Dataset
from veriboost.data.exact_sums import exact_sums
from veriboost.kernels.exponential import take_logarithms
from veriboost.native.kernel import Job, Kernel
from veriboost.native.primitives import Real
from veriboost.native.thread_pool import get_pool
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import ObjectiveParams

_VALUES_PER_TASK = 4096
_MOST_TASKS = 256
LEAST_TOTAL = float(np.float32(1e-6))


class Objective(ABC):
    default_metric: str
    has_constant_hessian = False  # approx then sketches once, not for every tree
    output_kernel: Kernel | None = None  # turns margins into predictions, in place
    is_rowwise = True  # whether a row's gradient depends on no other row
    adds_exactly = False  # in the intercept

    def __init__(self, params: ObjectiveParams, dialect: Dialect) -> None:
        self.params, self.dialect = params, dialect

    @property
    def regression_scale(self) -> np.float32:
        """The `scale_pos_weight` of squared error and gamma."""
        is_ignored = self.dialect.reweights_only_logistic
        return np.float32(1 if is_ignored else self.params.scale_pos_weight)

    def order_free(self) -> Self:
        """Return this objective with an intercept whose sums are exact, and span all workers."""
        if not self.is_rowwise:
            raise XGBoostError(
                f"{self.params.name} is not supported with order_free or on Dask, "
                "because a row's gradient depends on other rows."
            )
        twin = copy.copy(self)
        twin.adds_exactly = True
        return twin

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
    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        """Return each output's intercept, as a model file stores it."""

    def base_margin(self, base_score: np.ndarray) -> np.ndarray:
        return base_score

    def predict(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        """Return the predictions, overwriting the margins if that is quicker."""
        return transform(self.output_kernel, margins, n_threads) if self.output_kernel else margins

    def bind_predict(self, margins: np.ndarray) -> Callable[[], np.ndarray]:
        """Return a quicker `predict` for one small array that is filled again and again."""
        if self.output_kernel is None:
            return lambda: self.predict(margins, 1)
        job = self.output_kernel(1, margins)

        def predict() -> np.ndarray:
            job.run()
            return margins

        return predict

    def metric_input(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        return self.predict(margins.copy(), n_threads)

    def newton_step(self, data: Dataset, randomness: Randomness, margins: Real = 0) -> np.ndarray:
        """Return each output's -G/H at constant margins."""
        start = np.full((data.n_rows, self.n_outputs(data)), margins, np.float32)
        gradients = np.empty((start.shape[1], data.n_rows, 2), np.float32)
        self.gradient_filler(data, start, gradients, randomness, 1)()
        return self.unpenalised_step(gradients.T[0], gradients.T[1], data)

    def unpenalised_step(self, g: np.ndarray, h: np.ndarray, data: Dataset) -> np.ndarray:
        step = -self.total(g, data) / np.maximum(self.total(h, data), LEAST_TOTAL)
        with np.errstate(over="ignore"):
            return step.astype(np.float32)

    def total(self, terms: np.ndarray, data: Dataset) -> np.ndarray:
        """Add up each column of a table that has a row for each of the data's."""
        return (
            exact_sums(terms.T, communicator_of(data)) if self.adds_exactly else add_in_order(terms)
        )

    def total_weight(self, data: Dataset) -> float:
        if data.weights is None:
            return count_all_rows(data)
        return self.total(data.weights[:, None], data)[0]

    def mean(self, values: np.ndarray, data: Dataset) -> np.ndarray:
        """Return the columns' weighted means, dividing each value before it is added."""
        terms = values.astype(float)
        if self.adds_exactly:  # float64 holds a float32 times a float32, but no quotient
            terms *= 1 if data.weights is None else data.weights[:, None]
            return (self.total(terms, data) / self.total_weight(data)).astype(np.float32)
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

    def label_mean(self, data: Dataset) -> np.ndarray:
        return self.mean(labels_of(data), data)

    def require_labels(self, data: Dataset, is_valid: np.ndarray, rule: str) -> None:
        if not is_valid.all():
            row, column = np.argwhere(~is_valid)[0]
            label = labels_of(data)[row, column]
            raise XGBoostError(
                f"{self.params.name} needs labels {rule}, but row {row} has {label:g}."
            )

    def require_one_label(self, data: Dataset) -> None:
        if (n_columns := labels_of(data).shape[1]) != 1:
            raise XGBoostError(f"{self.params.name} needs one label a row, not {n_columns}.")


def reweights(scale_pos_weight: np.float32) -> bool:
    return bool(abs(scale_pos_weight - np.float32(1)) > np.float32(1e-6))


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


def count_tasks(margins: np.ndarray) -> int:
    return max(1, min(margins.size // _VALUES_PER_TASK, _MOST_TASKS))


def runner(job: Job, n_tasks: int, n_threads: int) -> Callable[[], None]:
    return lambda: get_pool(n_threads).run(job, n_tasks)


def transform(kernel: Kernel, margins: np.ndarray, n_threads: int) -> np.ndarray:
    """Run `kernel(n_tasks, margins)`, which works in place."""
    n_tasks = count_tasks(margins)
    if n_tasks == 1:
        kernel(1, margins).run()
    else:
        get_pool(n_threads).run(kernel(n_tasks, margins), n_tasks)
    return margins


def applied(kernel: Kernel, values: np.ndarray) -> np.ndarray:
    """Like `transform`, on a float32 copy."""
    return transform(kernel, np.array(values, np.float32), 1)


def logf(values: np.ndarray) -> np.ndarray:
    """Return the C library's float32 logarithms, which numpy's are not."""
    return applied(take_logarithms, values)
