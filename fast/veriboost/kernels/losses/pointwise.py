"""Losses in which each row stands alone. A loss is a record of parameters with one formula."""

import math
from typing import NamedTuple

import numpy as np

from veriboost.kernels.exponential import exponentiate
from veriboost.kernels.losses.problem import ONE, THREE, TWO, ZERO, Problem
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import Real

Derivatives = tuple[Real, Real]  # the gradient and the hessian, both weighted

_LEAST_LOG_MARGIN = np.float32(-1 + 1e-6)
_LEAST_LOG_HESSIAN = np.float32(1e-6)
_LEAST_NORMAL = np.float32(2.0**-126)


class Point(NamedTuple):
    row: int
    output: int
    label: np.float32
    margin: np.float32
    weight: np.float32
    exponentials: tuple[np.float32, np.float32]  # those that the loss has asked for


class Loss(Record):
    def exponents(self) -> list[tuple[Real, Real]]:
        """Ask for exp(a·margin + b), for up to two pairs (a, b). They are quicker taken in bulk."""
        return []

    def derivatives(self, at: Point) -> Derivatives:
        raise NotImplementedError


@kernel
def pointwise_gradients(
    task: int, thread: int, problem: Problem, loss: Loss, exponents: np.ndarray, scratch: np.ndarray
) -> None:
    first, last = problem.rows_of(task)
    margins, powers = problem.margins, scratch[thread]
    for start in range(first, last, powers.shape[1]):
        count = min(powers.shape[1], last - start)
        for output in range(margins.shape[1]):
            for k in range(len(exponents)):
                factor, shift = exponents[k, 0], exponents[k, 1]
                for i in range(count):
                    powers[k, i] = factor * margins[start + i, output] + shift
                exponentiate(powers[k][:count])
            for i in range(count):
                row, exponentials = start + i, (powers[0, i], powers[1, i])
                label, weight = problem.label_of(row, output), problem.weight_of(row)
                at = Point(row, output, label, margins[row, output], weight, exponentials)
                gradient, hessian = loss.derivatives(at)
                problem.put(row, output, gradient, hessian)
        problem.note_divergence(start, start + count)


@inlined
def hypotenuse(a: np.float32, b: np.float32) -> np.float32:
    """Return what `hypotf` does, in a form that vectorises."""
    return np.float32(math.sqrt(np.float64(a) * np.float64(a) + np.float64(b) * np.float64(b)))


class Poisson(Loss):
    """The hessian is taken at the far end of the longest step."""

    max_delta_step: np.float32

    def exponents(self) -> list[tuple[Real, Real]]:
        return [(1, 0), (1, self.max_delta_step)]

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        mean, mean_ahead = at.exponentials
        return (mean - at.label) * at.weight, mean_ahead * at.weight


class BlendedPoisson(Loss):
    """A blended hessian lies a third of the way from the true one to that of a perfect fit."""

    def exponents(self) -> list[tuple[Real, Real]]:
        return [(1, 0)]

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        mean = at.exponentials[0]
        return (mean - at.label) * at.weight, (TWO * mean + at.label) * at.weight / THREE


class Gamma(Loss):
    scale_pos_weight: np.float32
    is_blended: bool

    def exponents(self) -> list[tuple[Real, Real]]:
        return [(1, 0)]

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        weight = at.weight * self.scale_pos_weight if at.label == 1 else at.weight
        ratio = at.label / at.exponentials[0]
        curvature = (TWO * ratio + ONE) / THREE if self.is_blended else ratio
        return (ONE - ratio) * weight, curvature * weight


class Tweedie(Loss):
    power: np.float32
    is_blended: bool

    def exponents(self) -> list[tuple[Real, Real]]:
        return [(1 - self.power, 0), (2 - self.power, 0)]

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        power, (falling, rising) = self.power, at.exponentials
        gradient = (rising - at.label * falling) * at.weight
        if self.is_blended:
            curvature = power * (at.label * falling) + (THREE - power) * rising
            return gradient, curvature * at.weight / THREE
        return gradient, (at.label * (power - ONE) * falling + (TWO - power) * rising) * at.weight


class SquaredLog(Loss):
    log_labels: np.ndarray  # log(1 + label)
    divides_in_float32: bool

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        margin = max(at.margin, _LEAST_LOG_MARGIN)
        error = np.float32(math.log1p(margin)) - self.log_labels[at.row, at.output]
        base = margin + ONE
        if self.divides_in_float32:
            curvature = (ONE - error) / (base * base)
        else:
            curvature = np.float32((ONE - error) / (np.float64(base) * np.float64(base)))
        return error / base * at.weight, max(curvature, _LEAST_LOG_HESSIAN) * at.weight


class PseudoHuber(Loss):
    slope: np.float32

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        residual, slope_squared = at.margin - at.label, self.slope * self.slope
        root = np.float32(math.sqrt(ONE + residual * residual / slope_squared))
        curvature = slope_squared / ((slope_squared + residual * residual) * root)
        return residual / root * at.weight, curvature * at.weight


class BoundedPseudoHuber(Loss):
    """The hessian is that of a parabola which lies above the loss."""

    slope: np.float32

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        residual = at.margin - at.label
        curvature = self.slope / hypotenuse(self.slope, residual)
        return residual * curvature * at.weight, curvature * at.weight


class Hinge(Loss):
    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        sign = 2.0 * at.label - 1.0
        if sign * at.margin < 1:
            return np.float32(-sign * at.weight), at.weight
        return ZERO, _LEAST_NORMAL
