"""What an objective provides, and the parts that most objectives share."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from veriboost.data.batches import communicator_of, count_all_rows
from veriboost.data.dataset import Dataset
from veriboost.data.exact_sums import exact_sums
from veriboost.kernels.c_library import c_library
from veriboost.native.kernel import Job, Kernel
from veriboost.native.layout import aligned_empty
from veriboost.native.primitives import Real
from veriboost.objectives.base.float32 import count_tasks, transform
from veriboost.objectives.base.gradients import (
    GradientFiller,
    Loss,
    ObjectiveState,
    Problem,
    SharedJob,
    pointwise_gradients,
)
from veriboost.objectives.base.rows import add_in_order, kernel_weights, labels_of
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError, warn
from veriboost.settings.params import Block, ObjectiveParams

Step = Callable[[], None]

LEAST_TOTAL = float(np.float32(1e-6))
WEIGHTED = Block("reg_loss_param", ("scale_pos_weight",))
_BLOCK_ROWS = 512  # whose exponentials are taken at once


class Draws(Protocol):
    """The part of a booster's random generators that an objective may use."""

    round: int

    def draw(self) -> int: ...


class Setup(NamedTuple):
    """All that an objective needs to bind its gradient kernels, once for many rounds."""

    problem: Problem
    data: Dataset
    draws: Draws
    n_threads: int
    state: ObjectiveState  # which the steps change in place

    def step(self, job: Job, n_tasks: int | None = None) -> Step:
        """Return a function that runs a job on the threads, by default in the problem's tasks."""
        return SharedJob(job, n_tasks or self.problem.n_tasks, self.n_threads)


class Objective:
    """A loss to train on: its checks, gradients, intercept and predictions.

    A subclass names its `default_metric` and defines `loss`, or `steps` if one formula for each row
    will not do. Everything else has a default.
    """

    default_metric: str
    block = Block()  # the parameters that it reads, and that a model file stores
    blocks_for_old_releases: Mapping[str, Any] = {}  # which they need in a file, and later ignore
    state_keys: tuple[str, ...] = ()  # under which a model file may have an `ObjectiveState`
    output_kernel: Kernel | None = None  # turns margins into predictions, in place
    alpha_name = ""  # the parameter that lists the outputs, if one does
    has_constant_hessian = False  # approx then sketches once, not for every tree
    is_rowwise = True  # whether a row's gradient depends on no other row
    is_scale_free = False  # whether multiplying the labels leaves the gains as they are
    weighs_queries = False  # rather than rows
    adds_exactly = False  # in the intercept; `order_free` sets it

    def __init__(self, params: ObjectiveParams, dialect: Dialect) -> None:
        self.params, self.dialect = params, dialect
        self.library = c_library(dialect.platform)

    # Parameters.

    @staticmethod
    def tree_defaults(dialect: Dialect) -> dict[str, Any]:
        """Return the tree parameters that have another default under this objective."""
        return {}

    def saved(self, state: ObjectiveState) -> dict[str, Any]:
        """Return its entry in a model file or a configuration."""
        return {"name": self.params.name} | self.block.write(self.params)

    @property
    def alphas(self) -> np.ndarray:
        return np.array(getattr(self.params, self.alpha_name, ()), np.float32)

    @property
    def outputs_for_one_label(self) -> int:
        """How many outputs share one column of labels, or 0 if each has its own."""
        return len(self.alphas)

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

    # Checks on the data.

    def n_outputs(self, data: Dataset) -> int:
        return self.outputs_for_one_label or (1 if data.labels is None else data.labels.shape[1])

    def check(self, data: Dataset) -> None:
        """Raise unless the data can be trained on."""
        labels_of(data)

    def check_start(self, data: Dataset, intercepts: np.ndarray, is_estimated: bool) -> None:
        """Speak up where xgboost's arithmetic would silently fail to fit from these intercepts."""

    def require_dialect(self, has_objective: bool, since: str) -> None:
        if not has_objective:
            raise XGBoostError(
                f"Training {self.params.name} is not supported in the {self.dialect.name} dialect; "
                f"use {since} or later."
            )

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

    def warn_of_scale_pos_weight(self) -> None:
        if self.params.scale_pos_weight != 1:
            name = self.params.name
            warn(f"scale_pos_weight is for classification; with {name}, use weights instead.")

    # Gradients.

    def loss(self, data: Dataset) -> Loss:
        """Return the formula for each row's gradient and hessian."""
        raise NotImplementedError

    def steps(self, setup: Setup) -> list[Step]:
        """Return what to run in each round to fill the problem's gradients."""
        return [pointwise_step(setup, self.loss(setup.data))]

    def kernel_labels(self, data: Dataset) -> np.ndarray:
        return labels_of(data)

    def first_state(self, data: Dataset) -> ObjectiveState:
        return {}

    def gradient_filler(
        self,
        data: Dataset,
        margins: np.ndarray,
        gradients: np.ndarray,
        draws: Draws,
        n_threads: int,
        state: ObjectiveState | None = None,
    ) -> GradientFiller:
        """Return a function that fills `gradients` from the current `margins`, both by output."""
        labels, weights = self.kernel_labels(data), kernel_weights(data.weights)
        has_diverged = np.zeros(1, np.uint8)
        arrays = margins, labels, weights, gradients, has_diverged
        problem = Problem(count_tasks(margins), *arrays, self.library)
        steps = self.steps(Setup(problem, data, draws, n_threads, state or self.first_state(data)))
        return GradientFiller(
            problem, steps, lambda: f"{self.params.name} has diverged: {self.divergence(problem)}."
        )

    def divergence(self, problem: Problem) -> str:
        """Say where the gradients have gone wrong, and what may help."""
        output, row, _ = np.argwhere(~np.isfinite(problem.gradients))[0]
        return (
            f"the gradient of row {row} is not finite at margin {problem.margins[output, row]:g}; "
            "try a smaller eta or max_delta_step"
        )

    # Predictions.

    def base_margin(self, base_score: np.ndarray) -> np.ndarray:
        """Return the margins that the intercepts stand for."""
        return base_score

    def predict(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        """Return the predictions, overwriting the margins if that is quicker."""
        kernel = self.output_kernel
        return transform(kernel, margins, self.library, n_threads) if kernel else margins

    def metric_input(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        """Return what the metrics are given, and leave the margins as they are."""
        return self.predict(margins.copy(), n_threads)

    # The intercept.

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        """Return each output's intercept, by default from one Newton step at margin 0."""
        return self.predict(self.newton_step(data, draws)[None], 1)[0]

    def newton_step(self, data: Dataset, draws: Draws, margins: Real = 0) -> np.ndarray:
        """Return each output's -G/H at constant margins."""
        start = np.full((data.n_rows, self.n_outputs(data)), margins, np.float32).T.copy()
        gradients = np.empty((*start.shape, 2), np.float32)
        self.gradient_filler(data, start, gradients, draws, 1)()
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
        return self.long_sum(terms).astype(np.float32)

    def long_sum(self, terms: np.ndarray) -> np.ndarray:
        """Add up each column as the release does on one thread."""
        if size := self.dialect.mean_block_rows:
            terms = np.array(
                [add_in_order(terms[i : i + size]) for i in range(0, len(terms), size)]
            )
        return add_in_order(terms)

    def label_mean(self, data: Dataset) -> np.ndarray:
        return self.mean(labels_of(data), data)


def pointwise_step(setup: Setup, loss: Loss) -> Step:
    exponents = np.array(loss.exponents(), np.float32).reshape(-1, 2)
    scratch = aligned_empty((setup.n_threads, 2, _BLOCK_ROWS), np.float32)
    return setup.step(pointwise_gradients(setup.problem, loss, exponents, scratch))


def reweights(scale_pos_weight: np.float32) -> bool:
    """Tell whether the value is far enough from 1 for xgboost to fit the intercept otherwise."""
    return bool(abs(scale_pos_weight - np.float32(1)) > np.float32(1e-6))
