"""Accelerated failure times: regression on the logarithm of a time that may be only a range.

All of it is computed in float64.
"""

import math
from typing import NamedTuple

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.objectives.base.gradients import Derivatives, Loss, Point
from veriboost.objectives.base.metric import Metric, Request, Scorer, bound_once
from veriboost.objectives.base.objective import Draws
from veriboost.objectives.base.rows import bounds_of
from veriboost.objectives.log_link import LogLink
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import Block, ObjectiveParams

_LARGEST = 15.0  # of the gradients and hessians
_LEAST_HESSIAN = 1e-16
_LEAST_LIKELIHOOD = 1e-12
_ROOT_2, _ROOT_2_PI = math.sqrt(2), math.sqrt(2 * math.pi)


class Density(NamedTuple):
    """A density at one point, with its first two derivatives."""

    level: float
    slope: float
    curvature: float


class Noise(Record):
    """The distribution of z, where log(time) = margin + scale · z."""

    def density(self, z: float) -> Density:
        raise NotImplementedError

    def cumulative(self, z: float) -> float:
        raise NotImplementedError

    def tail(self, is_early: bool, scale: float) -> Derivatives:
        """Return what gradient and hessian tend to, as a prediction gets too early or too late."""
        raise NotImplementedError


class NormalNoise(Noise):
    """The normal distribution. Reference: `objectives.aft.normal`."""

    @inlined
    def density(self, z: float) -> Density:
        level = math.exp(-z * z / 2) / _ROOT_2_PI
        return Density(level, -z * level, (z * z - 1) * level)

    @inlined
    def cumulative(self, z: float) -> float:
        return (1 + math.erf(z / _ROOT_2)) / 2

    @inlined
    def tail(self, is_early: bool, scale: float) -> Derivatives:
        return -_LARGEST if is_early else _LARGEST, 1 / (scale * scale)


class LogisticNoise(Noise):
    """The logistic distribution. Reference: `objectives.aft.logistic`."""

    @inlined
    def density(self, z: float) -> Density:
        w = math.exp(z)
        if w * w == math.inf:
            return Density(0.0, 0.0, 0.0)
        square = (1 + w) * (1 + w)
        level = w / square
        return Density(level, level * (1 - w) / (1 + w), level * (w * w - 4 * w + 1) / square)

    @inlined
    def cumulative(self, z: float) -> float:
        w = math.exp(z)
        return 1.0 if w == math.inf else w / (1 + w)

    @inlined
    def tail(self, is_early: bool, scale: float) -> Derivatives:
        return -1 / scale if is_early else 1 / scale, 0.0


class ExtremeNoise(Noise):
    """The distribution of the smallest extreme value. Reference: `objectives.aft.extreme`."""

    @inlined
    def density(self, z: float) -> Density:
        w = math.exp(z)
        if w * w == math.inf:
            return Density(0.0, 0.0, 0.0)
        level = w * math.exp(-w)
        return Density(level, (1 - w) * level, (w * w - 3 * w + 1) * level)

    @inlined
    def cumulative(self, z: float) -> float:
        return 1 - math.exp(-math.exp(z))

    @inlined
    def tail(self, is_early: bool, scale: float) -> Derivatives:
        return (-_LARGEST, _LARGEST) if is_early else (1 / scale, 0.0)


class FailureTimeLoss(Loss):
    """The likelihood's clipped derivatives. Reference: `objectives.aft.aft_clipped`."""

    noise: Noise
    scale: float
    log_lower: np.ndarray  # infinite at an open end
    log_upper: np.ndarray

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        noise, scale = self.noise, self.scale
        lower, upper = self.log_lower[at.row], self.log_upper[at.row]
        low, high = (lower - at.margin) / scale, (upper - at.margin) / scale
        if lower == upper:
            level, first, second = noise.density(high)
            square = scale * scale * level * level
        else:
            level, first, second = _likelihood_between(noise, low, high)
            square = (scale * level) * (scale * level)
        gradient, hessian = first / (scale * level), (first * first - level * second) / square
        if not (math.isfinite(gradient) and math.isfinite(hessian)):
            limits = _limits(noise, low, high, scale)
            gradient = gradient if math.isfinite(gradient) else limits[0]
            hessian = hessian if math.isfinite(hessian) else limits[1]
        gradient = max(-_LARGEST, min(gradient, _LARGEST))
        hessian = max(_LEAST_HESSIAN, min(hessian, _LARGEST))
        return np.float32(gradient) * at.weight, np.float32(hessian) * at.weight


@inlined
def _likelihood_between(noise: Noise, low: float, high: float) -> tuple[float, float, float]:
    """Return the probability of a range, and its first two derivatives."""
    level, first, second = 1.0, 0.0, 0.0
    if high < math.inf:
        level, (first, second, _) = noise.cumulative(high), noise.density(high)
    if low > -math.inf:
        below, density = noise.cumulative(low), noise.density(low)
        return level - below, first - density.level, second - density.slope
    return level, first, second


@inlined
def _limits(noise: Noise, low: float, high: float, scale: float) -> Derivatives:
    """Stand in for derivatives that underflow has spoilt. Towards an open end they vanish."""
    is_early = low > 0 or 0 < high < math.inf
    is_open = low == -math.inf if is_early else high == math.inf
    return (0.0, 0.0) if is_open else noise.tail(is_early, scale)


@kernel
def _take_log_times(task: int, thread: int, times: np.ndarray) -> None:
    """Replace times by their logarithms. Writes `times`. Reference: `objectives.aft.noise`."""
    for i in range(len(times)):
        times[i] = math.log(times[i]) if times[i] > 0 else -math.inf


def _make_loss(params: ObjectiveParams, lower: np.ndarray, upper: np.ndarray) -> FailureTimeLoss:
    noises = {"normal": NormalNoise, "logistic": LogisticNoise, "extreme": ExtremeNoise}
    logs = np.array([lower, upper], np.float64)
    _take_log_times(logs.ravel()).run()
    scale = float(np.float32(params.aft_loss_distribution_scale))
    return FailureTimeLoss(noises[params.aft_loss_distribution](), scale, *logs)


class AFT(LogLink):
    """`survival:aft`, which predicts a time. It has a pair of bounds in place of a label."""

    default_metric = "aft-nloglik"
    block = Block("aft_loss_param", ("aft_loss_distribution", "aft_loss_distribution_scale"))

    def n_outputs(self, data: Dataset) -> int:
        return 1

    def check(self, data: Dataset) -> None:
        lower, upper = bounds_of(data, self.params.name)
        is_valid = (lower <= upper) & (lower < np.inf) & (upper > 0)
        if not is_valid.all():
            row = is_valid.argmin()
            raise XGBoostError(
                f"{self.params.name} needs bounds with a positive, finite time between them, "
                f"but row {row} has {lower[row]:g} to {upper[row]:g}."
            )

    def kernel_labels(self, data: Dataset) -> np.ndarray:
        return bounds_of(data, self.params.name)[0][:, None]

    def loss(self, data: Dataset) -> Loss:
        return _make_loss(self.params, *bounds_of(data, self.params.name))

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        return np.full(1, 0.5, np.float32)

    def metric_input(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        return margins


@kernel
def _take_aft_losses(
    task: int,
    thread: int,
    model: FailureTimeLoss,
    margins: np.ndarray,
    times: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Find each row's negative log likelihood.

    A tail's probability is a difference near 1, so every bit of the distribution shows.

    Writes `losses`. Reference: `objectives.aft.AFTNegLogLik`.
    """
    for row in range(len(losses)):
        lower, upper = model.log_lower[row], model.log_upper[row]
        low, high = (lower - margins[row, 0]) / model.scale, (upper - margins[row, 0]) / model.scale
        if lower == upper:
            likelihood = model.noise.density(high).level / (model.scale * times[row])
        else:
            likelihood = _likelihood_between(model.noise, low, high)[0]
        losses[row] = -math.log(likelihood if likelihood > _LEAST_LIKELIHOOD else _LEAST_LIKELIHOOD)


def _aft_loss(request: Request) -> Scorer:
    (lower, upper), weights = _bounds(request), request.row_weights()
    model, losses = _make_loss(request.params, lower, upper), np.empty(len(lower))
    take_losses = bound_once(lambda margins: _take_aft_losses(model, margins, lower, losses))

    def score(margins: np.ndarray) -> float:
        take_losses(margins)
        return _mean(losses, weights)

    return score


def _interval_accuracy(request: Request) -> Scorer:
    """Return the share of the predicted times that lie within their bounds."""
    (lower, upper), weights = _bounds(request), request.row_weights()

    def score(margins: np.ndarray) -> float:
        with np.errstate(over="ignore"):
            times = np.exp(margins[:, 0], dtype=np.float64)
        return _mean((lower <= times) & (times <= upper), weights)

    return score


def _bounds(request: Request) -> tuple[np.ndarray, np.ndarray]:
    request.require_one_output()
    lower, upper = bounds_of(request.data, f"The metric {request.name}")
    return lower.astype(np.float64), upper.astype(np.float64)


def _mean(terms: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.average(terms.astype(np.float64, copy=False), weights=weights))


OBJECTIVES = {"survival:aft": AFT}
METRICS = {
    "aft-nloglik": Metric(_aft_loss, block=AFT.block),
    "interval-regression-accuracy": Metric(_interval_accuracy),
}
