"""Two classes: log loss and the hinge loss."""

import math

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.kernels.c_library import CLibrary
from veriboost.kernels.exponential import exponentiate
from veriboost.kernels.tasks import part
from veriboost.native.kernel import Kernel, compiled, inlined, kernel
from veriboost.native.layout import aligned_empty
from veriboost.native.primitives import copy, view
from veriboost.objectives.base.float32 import LARGEST_EXPONENT, LEAST_HESSIAN, ONE, ZERO, logf
from veriboost.objectives.base.gradients import Derivatives, Loss, Point, Problem, scaled_weight
from veriboost.objectives.base.means import LEAST_PROBABILITY, Term, mean_of
from veriboost.objectives.base.metric import Argument
from veriboost.objectives.base.objective import (
    LEAST_TOTAL,
    WEIGHTED,
    Draws,
    Objective,
    Setup,
    Step,
    reweights,
)
from veriboost.objectives.base.rows import labels_of
from veriboost.settings.errors import XGBoostError

_BLOCK = 1024  # values worked on at once, in each thread's scratch row
_LEAST_NORMAL = np.float32(2.0**-126)
_LEAST_SHARE = np.float32(1e-6)


@compiled
def _take_sigmoids(values: np.ndarray, library: CLibrary) -> None:
    for i in range(len(values)):
        values[i] = LARGEST_EXPONENT if -values[i] > LARGEST_EXPONENT else -values[i]
    exponentiate(values, library)
    for i in range(len(values)):
        values[i] = ONE / (values[i] + ONE)


@kernel
def _apply_sigmoid(
    task: int, thread: int, n_tasks: int, margins: np.ndarray, library: CLibrary
) -> None:
    """Turn margins into probabilities.

    Writes `margins`. Reference: `objectives.binary.Logistic`.
    """
    values = view(margins, np.float32)
    first, last = part(len(values), n_tasks, task)
    for start in range(first, last, _BLOCK):
        _take_sigmoids(values[start : min(start + _BLOCK, last)], library)


@kernel
def logistic_gradients(
    task: int, thread: int, problem: Problem, scale: np.float32, scratch: np.ndarray
) -> None:
    """Find the gradients of log loss, a block of rows at a time.

    Writes `problem.gradients` and `scratch`. Reference: `objectives.binary.XGBoostLogistic`.
    """
    first, last = problem.rows_of(task)
    margins, labels, weights = problem.margins, problem.labels, problem.weights
    for output in range(len(margins)):
        pairs = view(problem.gradients[output], np.float32)
        for start in range(first, last, _BLOCK):
            chances = scratch[thread][: min(_BLOCK, last - start)]
            copy(margins[output][start : start + len(chances)], chances)
            _take_sigmoids(chances, problem.library)
            for i in range(len(chances)):
                row, p = start + i, chances[i]
                weight = scaled_weight(weights, row, labels[row, output], scale)
                curvature = p * (ONE - p)
                curvature = curvature if curvature > LEAST_HESSIAN else LEAST_HESSIAN
                pairs[2 * row] = (p - labels[row, output]) * weight
                pairs[2 * row + 1] = curvature * weight


class Logistic(Objective):
    """`binary:logistic`: log loss, which predicts a probability."""

    default_metric = "logloss"
    block = WEIGHTED
    output_kernel: Kernel | None = _apply_sigmoid

    def check(self, data: Dataset) -> None:
        labels = labels_of(data)
        self.require_labels(data, (labels >= 0) & (labels <= 1), "from 0 to 1")

    def steps(self, setup: Setup) -> list[Step]:
        scale = np.float32(self.params.scale_pos_weight)
        scratch = aligned_empty((setup.n_threads, _BLOCK), np.float32)
        return [setup.step(logistic_gradients(setup.problem, scale, scratch))]

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        scale = np.float32(self.params.scale_pos_weight)
        if not reweights(scale):
            return self.label_mean(data)
        if not self.dialect.reweights_only_logistic:
            return super().estimate_base_score(data, draws)
        labels = labels_of(data)
        weights = np.where(labels == 1, scale, np.float32(1))
        if data.weights is not None:
            weights *= data.weights[:, None]
        total = np.maximum(self.total(weights, data), LEAST_TOTAL)
        return (self.total(labels * weights, data) / total).astype(np.float32)

    def base_margin(self, base_score: np.ndarray) -> np.ndarray:
        for score in base_score:
            if not 0 <= score <= 1:
                raise XGBoostError(
                    f"{self.params.name} needs base_score from 0 to 1, not {score:g}."
                )
        return -logf(1 / np.clip(base_score, _LEAST_SHARE, 1 - _LEAST_SHARE) - 1, self.library)


class LogisticRegression(Logistic):
    """`reg:logistic`: the same, for labels that are shares and not classes."""

    default_metric = "rmse"


class LogisticRaw(Logistic):
    """`binary:logitraw`: log loss that predicts its margins.

    Before 3.5, a probability serves as the first margin.
    """

    output_kernel = None

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        score = super().estimate_base_score(data, draws)
        return super().base_margin(score) if self.dialect.fits_intercepts_to_losses else score

    def base_margin(self, base_score: np.ndarray) -> np.ndarray:
        return base_score


class HingeLoss(Loss):
    """The derivatives of the hinge loss. Reference: `objectives.binary.XGBoostHinge`."""

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        sign = 2.0 * at.label - 1.0
        if sign * at.margin < 1:
            return np.float32(-sign * at.weight), at.weight
        return ZERO, _LEAST_NORMAL


class Hinge(Objective):
    """`binary:hinge`: the loss of support vector machines, which predicts 0 or 1."""

    default_metric = "error"

    def check(self, data: Dataset) -> None:
        labels = labels_of(data)
        if self.dialect.fits_intercepts_to_losses:
            self.require_labels(data, (labels == 0) | (labels == 1), "of 0 or 1")

    def loss(self, data: Dataset) -> Loss:
        return HingeLoss()

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        if self.dialect.fits_intercepts_to_losses:
            return np.sign(self.label_mean(data) - 0.5)
        return super().estimate_base_score(data, draws)

    def predict(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        return (margins > 0).astype(np.float32)


class LogLossTerm(Term):
    """The term of `logloss`. Reference: `objectives.binary.LogLoss`."""

    library: CLibrary

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32 | float:
        if y * (ONE - y) == 0:  # a hard label takes one logarithm and no branch on its value
            return -self.library.log(max(y * p[k] + (ONE - y) * (ONE - p[k]), LEAST_PROBABILITY))
        if_positive = self.library.log(max(p[k], LEAST_PROBABILITY))
        if_negative = self.library.log(max(ONE - p[k], LEAST_PROBABILITY))
        return -y * if_positive - (ONE - y) * if_negative


class ErrorTerm(Term):
    """The term of `error`. Reference: `objectives.binary.ClassificationError`."""

    threshold: np.float32

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        return ONE - y if p[k] > self.threshold else y


OBJECTIVES = {
    "binary:logistic": Logistic,
    "reg:logistic": LogisticRegression,
    "binary:logitraw": LogisticRaw,
    "binary:hinge": Hinge,
}
METRICS = {
    "logloss": mean_of(lambda r: LogLossTerm(r.library)),
    "error": mean_of(
        lambda r: ErrorTerm(np.float32(0.5 if r.argument is None else r.argument)),
        argument=Argument("a threshold", math.isfinite),
    ),
}
