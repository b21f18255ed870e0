"""Weights and gains as xgboost computes and tests them.

Gains are compared in single precision, so the order of rounding decides which splits tie.
"""

import math
from collections.abc import Callable

from ..method.objective import Sums, leaf_weight, soft_threshold
from ..method.splits import heavy_enough
from ..parameters import Parameters
from .float32 import Float32, f32

SMALLEST_GAIN = f32(1e-6)
SINGLE_PRECISION, DOUBLE_PRECISION = 2.0**-23, 2.0**-52


def rounded_weight(sums: Sums, params: Parameters) -> float:
    """Return the textbook's weight, rounded once (3.4)."""
    return f32(leaf_weight(sums, params.penalty))


def weight_unless_light(sums: Sums, params: Parameters) -> float:
    """Return 0 for a node lighter than `min_child_weight`, which only a root can be (3.2)."""
    return rounded_weight(sums, params) if heavy_enough(sums, params.min_child_weight) else 0


def score_at(sums: Sums, weight: float, square: float, params: Parameters) -> float:
    """Return −(2Gw + (H + λ)w² + 2α|w|) in double precision, given w and w²."""
    linear = 2 * sums.gradient * weight
    quadratic = (sums.hessian + params.reg_lambda) * square
    return -(linear + quadratic + 2 * params.reg_alpha * abs(weight))


def score_from_weight(sums: Sums, params: Parameters) -> float:
    """Score the rounded weight and its rounded square, and round the result (3.4)."""
    weight = rounded_weight(sums, params)
    return f32(score_at(sums, weight, f32(weight * weight), params))


def score_in_double(sums: Sums, params: Parameters) -> float:
    """Return G² / (H + λ), or with δ the score of the clipped weight, rounding nothing (3.5)."""
    if sums.hessian <= 0 or params.max_delta_step > 0:
        weight = leaf_weight(sums, params.penalty)
        return score_at(sums, weight, weight * weight, params)
    gradient = soft_threshold(sums.gradient, params.reg_alpha)
    return gradient * gradient / (sums.hessian + params.reg_lambda)


def score_from_quotient(sums: Sums, params: Parameters) -> float:
    """Return G² / (H + λ), with both rounded before the division (3.2)."""
    if sums.hessian <= 0:
        return 0
    if params.max_delta_step > 0:
        return score_without_alpha(sums, weight_unless_light(sums, params), params.reg_lambda)
    gradient = soft_threshold(sums.gradient, params.reg_alpha)
    return float(Float32(gradient * gradient) / (sums.hessian + params.reg_lambda))


def score_without_alpha(sums: Sums, weight: float, reg_lambda: float) -> float:
    """Return −(2Gw + (H + λ)w²), all in single precision. 3.2 forgets the L1 term here.

    >>> score_without_alpha(Sums(-6, 2), weight=2, reg_lambda=1)
    12.0
    """
    gradient, hessian, w = Float32(sums.gradient), Float32(sums.hessian), Float32(weight)
    return float(-(2 * gradient * w + (hessian + reg_lambda) * (w * w)))


def unhalved_gain(
    score: Callable[[Sums, Parameters], float],
    left: Sums,
    right: Sums,
    parent: Sums,
    params: Parameters,
) -> float:
    """Return the bracket of equation 7 alone. So xgboost's `gamma` is twice the paper's γ."""
    children = f32(score(left, params) + score(right, params))
    return f32(children - score(parent, params))


def unless_noise(gain: float, parent_score: float, precision: float) -> float:
    """Return the gain, or 0 if it is no more than the last bit of the parent's score (3.5).

    >>> unless_noise(1, 2**23, precision=2**-23), unless_noise(1, 2**23, precision=2**-52)
    (0, 1)
    """
    return gain if gain > precision * abs(parent_score) else 0


def gain_3_5(left: Sums, right: Sums, parent: Sums, params: Parameters) -> float:
    """Round the gain only once; but the exact method still works as in 3.4."""
    if params.tree_method == "exact":
        gain = unhalved_gain(score_from_weight, left, right, parent, params)
        return unless_noise(gain, score_from_weight(parent, params), SINGLE_PRECISION)
    before = score_in_double(parent, params)
    after = score_in_double(left, params) + score_in_double(right, params)
    return unless_noise(f32(after - before), before, DOUBLE_PRECISION)


def above_noise(gain: float, gamma: float) -> bool:
    """Demand a finite gain above 1e-6, whatever the labels' scale and whatever `gamma` (to 3.4).

    >>> above_noise(1e-5, gamma=0), above_noise(1e-7, gamma=0), above_noise(math.inf, gamma=0)
    (True, False, False)
    """
    return SMALLEST_GAIN < gain < math.inf


def reaches_gamma(gain: float, gamma: float) -> bool:
    """Keep a split whose gain is `gamma` exactly.

    >>> reaches_gamma(gain=5, gamma=5), reaches_gamma(gain=4, gamma=5)
    (True, False)
    """
    return gain >= gamma


def heavy_and_curved(child: Sums, min_child_weight: float) -> bool:
    """Refuse a child without hessian even when `min_child_weight` is 0 (3.4).

    >>> heavy_and_curved(Sums(1, 0), min_child_weight=0)
    False
    """
    return child.hessian > 0 and heavy_enough(child, min_child_weight)
