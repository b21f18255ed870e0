"""Cox's proportional hazards and accelerated failure times, both in float64."""

import math
from typing import NamedTuple

import numpy as np

from veriboost.kernels.exponential import exponentiate
from veriboost.kernels.losses.pointwise import Derivatives, Loss, Point
from veriboost.kernels.losses.problem import Problem
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record

_LARGEST = 15.0  # of AFT's gradients and hessians
_LEAST_HESSIAN = 1e-16
_ROOT_2, _ROOT_2_PI = math.sqrt(2), math.sqrt(2 * math.pi)


class Timeline(Record):
    """The rows in order of time. xgboost adds up float32 hazards, but takes off float64 ones."""

    rows: np.ndarray
    labels: np.ndarray
    hazards: np.ndarray
    float32_hazards: np.ndarray


@kernel
def find_hazards(task: int, thread: int, problem: Problem, timeline: Timeline) -> None:
    start, stop = problem.rows_of(task)
    for i in range(start, stop):
        timeline.float32_hazards[i] = problem.margins[timeline.rows[i], 0]
    for i in range(start, stop):
        timeline.hazards[i] = math.exp(np.float64(timeline.float32_hazards[i]))
    exponentiate(timeline.float32_hazards[start:stop])


@kernel
def cox_gradients(task: int, thread: int, problem: Problem, timeline: Timeline) -> None:
    """One task, as each row needs the running sums of those before it."""
    at_risk = leaving = time = inverses = inverse_squares = 0.0
    for i in range(len(timeline.rows)):
        at_risk += timeline.float32_hazards[i]
    for i in range(len(timeline.rows)):
        row, label, hazard = timeline.rows[i], timeline.labels[i], timeline.hazards[i]
        if abs(label) > time:
            at_risk, leaving, time = at_risk - leaving, 0.0, abs(label)
        leaving += hazard
        if label > 0:
            inverses += 1 / at_risk
            inverse_squares += 1 / (at_risk * at_risk)
        chances, weight = hazard * inverses, problem.weight_of(row)
        curvature = chances - hazard * hazard * inverse_squares
        problem.put(row, 0, (chances - (label > 0)) * weight, curvature * weight)
    problem.note_divergence(0, len(timeline.rows))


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


@kernel
def _take_log_times(task: int, thread: int, times: np.ndarray) -> None:
    for i in range(len(times)):
        times[i] = math.log(times[i]) if times[i] > 0 else -math.inf


class FailureTime(Loss):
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
            level, first, second = likelihood_between(noise, low, high)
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
def likelihood_between(noise: Noise, low: float, high: float) -> tuple[float, float, float]:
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


def failure_time(noise: str, scale: float, lower: np.ndarray, upper: np.ndarray) -> FailureTime:
    noises = {"normal": NormalNoise, "logistic": LogisticNoise, "extreme": ExtremeNoise}
    logs = np.array([lower, upper], np.float64)
    _take_log_times(logs.ravel()).run()
    return FailureTime(noises[noise](), float(np.float32(scale)), *logs)
