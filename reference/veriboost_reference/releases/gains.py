"""A leaf's score, −(2Gw + (H + λ)w² + 2α|w|), in each of the orders in which xgboost rounds it."""

from ..arithmetic.float32 import Float32, f32
from ..extensions.constraints import Fit
from ..method.objective import Sums, leaf_weight, soft_threshold
from ..method.parameters import TreeParameters

SINGLE_PRECISION, DOUBLE_PRECISION = 2.0**-23, 2.0**-52


def score_without_alpha(sums: Sums, weight: float, reg_lambda: float) -> float:
    """Return the score in single precision throughout, and without its L1 term (3.2).

    >>> score_without_alpha(Sums(-6, 2), weight=2, reg_lambda=1)
    12.0
    """
    gradient, hessian, w = Float32(sums.gradient), Float32(sums.hessian), Float32(weight)
    return float(-(2 * gradient * w + (hessian + reg_lambda) * (w * w)))


def score_at(sums: Sums, weight: float, square: float, params: TreeParameters) -> float:
    """Return the score in double precision, given w and w²."""
    linear = 2 * sums.gradient * weight
    quadratic = (sums.hessian + params.reg_lambda) * square
    return -(linear + quadratic + 2 * params.reg_alpha * abs(weight))


def score_of_fit(fit: Fit, params: TreeParameters) -> float:
    """Return the score of a rounded weight, whose square is rounded too (3.4)."""
    sums, weight = fit
    return score_at(sums, weight, f32(weight * weight), params)


def score_in_double(sums: Sums, params: TreeParameters) -> float:
    """Return G² / (H + λ), or with δ the score of the clipped weight, rounding nothing (3.5)."""
    if sums.hessian <= 0 or params.max_delta_step > 0:
        weight = leaf_weight(sums, params.penalty)
        return score_at(sums, weight, weight * weight, params)
    gradient = soft_threshold(sums.gradient, params.reg_alpha)
    return gradient * gradient / (sums.hessian + params.reg_lambda)


def score_with_half_alpha(sums: Sums, params: TreeParameters) -> float:
    """Return the score by which 3.2 refreshes. Under δ it adds α|w|, where 2α|w| is due off."""
    if sums.hessian < params.min_child_weight:
        return 0
    if params.max_delta_step == 0:
        return score_in_double(sums, params)
    weight = leaf_weight(sums, params.penalty)
    quadratic = (sums.hessian + params.reg_lambda) * (weight * weight)
    return -(2 * sums.gradient * weight + quadratic) + params.reg_alpha * abs(weight)


def score_if_best(fit: Fit, params: TreeParameters) -> float:
    """Return −w·G, by which 3.2 scores a vector leaf. It is the score only if δ has not clipped w.

    >>> score_if_best((Sums(-6, 2), 2), TreeParameters())
    12
    """
    sums, weight = fit
    return -weight * soft_threshold(sums.gradient, params.reg_alpha)


def unless_noise(gain: float, parent_score: float, precision: float) -> float:
    """Return the gain, or 0 if it is no more than the last bit of the parent's score (3.5).

    >>> unless_noise(1, 2**23, precision=2**-23), unless_noise(1, 2**23, precision=2**-52)
    (0, 1)
    """
    return gain if gain > precision * abs(parent_score) else 0
