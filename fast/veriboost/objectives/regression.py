"""Regression on any real label: squared error, squared log error and the pseudo-Huber loss."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.kernels.c_library import CLibrary
from veriboost.native.kernel import inlined, kernel
from veriboost.native.primitives import Real, view
from veriboost.objectives.base.float32 import ONE, applied, apply_log1p, hypotenuse, values_of
from veriboost.objectives.base.gradients import Derivatives, Loss, Point, Problem, scaled_weight
from veriboost.objectives.base.means import Term, mean_of
from veriboost.objectives.base.objective import WEIGHTED, Draws, Objective, Setup, Step, reweights
from veriboost.objectives.base.rows import labels_of
from veriboost.settings.errors import XGBoostError, warn
from veriboost.settings.params import Block
from veriboost.settings.values import FLOAT32_MAX

_LEAST_LOG_MARGIN = np.float32(-1 + 1e-6)
_LEAST_LOG_HESSIAN = np.float32(1e-6)
_ABOVE_MINUS_ONE, _LARGEST = np.float32(-1 + 2**-24), np.float32(FLOAT32_MAX)
_NO_OVERFLOW_BELOW = 1e12  # squared and summed over 2**31 rows, this still fits a float32


@kernel
def _squared_error_gradients(task: int, thread: int, problem: Problem, scale: np.float32) -> None:
    """Find the gradients of squared error. Unlike a `Loss`, this never checks for divergence.

    Writes `problem.gradients`. Reference: `objectives.regression.XGBoostSquaredError`.
    """
    start, stop = problem.rows_of(task)
    margins, labels, weights = problem.margins, problem.labels, problem.weights
    for output in range(len(margins)):
        pairs = view(problem.gradients[output], np.float32)
        for row in range(start, stop):
            weight = scaled_weight(weights, row, labels[row, output], scale)
            pairs[2 * row] = (margins[output, row] - labels[row, output]) * weight
            pairs[2 * row + 1] = weight


class SquaredError(Objective):
    """`reg:squarederror`, the default objective."""

    default_metric = "rmse"
    block = WEIGHTED
    has_constant_hessian = True

    def check_start(self, data: Dataset, intercepts: np.ndarray, is_estimated: bool) -> None:
        labels = labels_of(data)
        margins = intercepts if data.base_margin is None else data.base_margin
        largest = max(labels.max(), -labels.min())
        if largest > _NO_OVERFLOW_BELOW and margins.shape[-1] == labels.shape[1]:
            errors = labels.astype(np.float64) - margins
            if np.square(errors).sum(axis=0).max() > FLOAT32_MAX:
                raise XGBoostError(
                    f"Labels as large as {largest:.3g} overflow the float32 gains; rescale them."
                )
        self.warn_of_scale_pos_weight()

    def steps(self, setup: Setup) -> list[Step]:
        return [setup.step(_squared_error_gradients(setup.problem, self.regression_scale))]

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        if reweights(self.regression_scale):
            return self.newton_step(data, draws)
        return self.label_mean(data)

    def metric_input(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        return margins


class SquaredLogLoss(Loss):
    """Squared log error's derivatives. Reference: `objectives.regression.SquaredLogError`."""

    log_labels: np.ndarray  # log(1 + label)
    divides_in_float32: bool
    library: CLibrary

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        margin = max(at.margin, _LEAST_LOG_MARGIN)
        error = self.library.log1p(margin) - self.log_labels[at.row, at.output]
        base = margin + ONE
        if self.divides_in_float32:
            curvature = (ONE - error) / (base * base)
        else:
            curvature = np.float32((ONE - error) / (np.float64(base) * np.float64(base)))
        return error / base * at.weight, max(curvature, _LEAST_LOG_HESSIAN) * at.weight


class SquaredLogError(Objective):
    """`reg:squaredlogerror`: squared error on log(1 + label), for errors that are ratios."""

    default_metric = "rmsle"
    blocks_for_old_releases: Mapping[str, Any] = {WEIGHTED.key: {"scale_pos_weight": "1"}}

    def check(self, data: Dataset) -> None:
        self.require_labels(data, labels_of(data) > -1, "above -1")

    def loss(self, data: Dataset) -> Loss:
        log_labels = applied(apply_log1p, labels_of(data), self.library)
        return SquaredLogLoss(log_labels, self.dialect.float32_squared_log, self.library)

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        if not self.dialect.fits_intercepts_to_losses:
            return super().estimate_base_score(data, draws)
        means = self.mean(applied(apply_log1p, labels_of(data), self.library), data)
        return np.array([min(math.expm1(mean), FLOAT32_MAX) for mean in means], np.float32)


class SquaredLoss(Loss):
    """Squared error's derivatives. Reference: `objectives.regression.SquaredLog1pError`."""

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        return (at.margin - at.label) * at.weight, at.weight


@kernel
def _undo_log1p(
    task: int, thread: int, n_tasks: int, margins: np.ndarray, library: CLibrary
) -> None:
    """Turn margins into predictions that `rmsle` can take.

    Writes `margins`. Reference: `objectives.regression.XGBoostSquaredLog1pError`.
    """
    values = values_of(margins, n_tasks, task)
    for i in range(len(values)):
        value = np.float32(math.expm1(values[i]))
        values[i] = _ABOVE_MINUS_ONE if value == -1 else _LARGEST if value > _LARGEST else value


class SquaredLog1pError(SquaredLogError):
    """`reg:squaredlog1perror`: the same loss, with log(1 + prediction) as the margin."""

    blocks_for_old_releases: Mapping[str, Any] = {}
    output_kernel = _undo_log1p
    has_constant_hessian = True

    def check(self, data: Dataset) -> None:
        self.require_dialect(self.dialect.has_log1p_and_normal, "3.5")
        super().check(data)

    def kernel_labels(self, data: Dataset) -> np.ndarray:
        return applied(apply_log1p, labels_of(data), self.library)

    def loss(self, data: Dataset) -> Loss:
        return SquaredLoss()

    def base_margin(self, base_score: np.ndarray) -> np.ndarray:
        if (least := base_score.min()) <= -1:
            raise XGBoostError(f"{self.params.name} needs base_score above -1, not {least:g}.")
        return applied(apply_log1p, base_score, self.library)


class PseudoHuberLoss(Loss):
    """The pseudo-Huber loss's derivatives. Reference: `objectives.regression.PseudoHuber`."""

    slope: np.float32

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        residual, slope_squared = at.margin - at.label, self.slope * self.slope
        root = np.float32(math.sqrt(ONE + residual * residual / slope_squared))
        curvature = slope_squared / ((slope_squared + residual * residual) * root)
        return residual / root * at.weight, curvature * at.weight


class BoundedPseudoHuberLoss(Loss):
    """The same loss with the hessian of a parabola that lies above it.

    Reference: `objectives.regression.XGBoostPseudoHuber`.
    """

    slope: np.float32

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        residual = at.margin - at.label
        curvature = self.slope / hypotenuse(self.slope, residual)
        return residual * curvature * at.weight, curvature * at.weight


class PseudoHuber(Objective):
    """`reg:pseudohubererror`: squared error for small residuals, and absolute for large ones."""

    default_metric = "mphe"
    block = Block("pseudo_huber_param", ("huber_slope",))

    def check_start(self, data: Dataset, intercepts: np.ndarray, is_estimated: bool) -> None:
        low, high = labels_of(data).min(axis=0), labels_of(data).max(axis=0)
        slack = high - low + self.params.huber_slope
        if is_estimated and ((intercepts < low - slack) | (intercepts > high + slack)).any():
            warn(
                f"The estimated intercept, {intercepts[0]:.6g}, is far from every label, so "
                "the fit is likely to diverge; set base_score to the labels' median."
            )

    def loss(self, data: Dataset) -> Loss:
        kind = BoundedPseudoHuberLoss if self.dialect.bounds_newton_steps else PseudoHuberLoss
        return kind(np.float32(self.params.huber_slope))


class SquaredTerm(Term):
    """The term of `rmse`. Reference: `objectives.regression.RootMeanSquaredError`."""

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        return (y - p[k]) * (y - p[k])


class SquaredLogTerm(Term):
    """The term of `rmsle`. Reference: `objectives.regression.RootMeanSquaredLogError`."""

    library: CLibrary

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> float:
        error = self.library.log1p(y) - self.library.log1p(p[k])
        return error * error


class RelativeTerm(Term):
    """The term of `mape`. Reference: `objectives.regression.MeanAbsolutePercentageError`."""

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        return abs((y - p[k]) / y)


class PseudoHuberTerm(Term):
    """The term of `mphe`. Reference: `objectives.regression.MeanPseudoHuberError`."""

    slope: np.float32
    one: Real  # its type sets the precision

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> Real:
        slope = self.one * self.slope
        ratio = (self.one * y - p[k]) / slope
        return slope * slope * (math.sqrt(ONE + ratio * ratio) - ONE)


OBJECTIVES = {
    "reg:squarederror": SquaredError,
    "reg:squaredlogerror": SquaredLogError,
    "reg:squaredlog1perror": SquaredLog1pError,
    "reg:pseudohubererror": PseudoHuber,
}
METRICS = {
    "rmse": mean_of(lambda _: SquaredTerm(), root=True),
    "rmsle": mean_of(lambda r: SquaredLogTerm(r.library), root=True),
    "mape": mean_of(lambda _: RelativeTerm()),
    "mphe": mean_of(
        lambda r: PseudoHuberTerm(np.float32(r.params.huber_slope), r.one), block=PseudoHuber.block
    ),
}
