"""Gains under monotone constraints, where each leaf is scored at its clamped weight."""

from ..extensions.constraints import Fit
from ..parameters import Parameters
from .float32 import Float32, f32
from .gains import DOUBLE_PRECISION, SINGLE_PRECISION, score_at, score_without_alpha, unless_noise


def score(fit: Fit, params: Parameters) -> float:
    sums, weight = fit
    return score_at(sums, weight, f32(weight * weight), params)


def gain_3_2(left: Fit, right: Fit, parent: Fit, params: Parameters) -> float:
    """Leave out the L1 term. So even a constraint of all zeros changes a model that has one."""
    left_score, right_score, parent_score = (
        Float32(score_without_alpha(sums, weight, params.reg_lambda) if sums.hessian > 0 else 0)
        for sums, weight in (left, right, parent)
    )
    return float(left_score + right_score - parent_score)


def gain_3_4(left: Fit, right: Fit, parent: Fit, params: Parameters) -> float:
    return float(Float32(score(left, params)) + score(right, params) - score(parent, params))


def gain_3_5(left: Fit, right: Fit, parent: Fit, params: Parameters) -> float:
    """Round only once, and refuse children of equal weight; but exact works as in 3.4."""
    before = score(parent, params)
    if params.tree_method == "exact":
        return unless_noise(gain_3_4(left, right, parent, params), f32(before), SINGLE_PRECISION)
    if left[1] == right[1]:
        return 0
    after = score(left, params) + score(right, params)
    return unless_noise(f32(after - before), before, DOUBLE_PRECISION)


def half_the_sum(left_weight: float, right_weight: float) -> float:
    return float((Float32(left_weight) + right_weight) / 2)


def half_the_way(left_weight: float, right_weight: float) -> float:
    """Return the midpoint as 3.5 does, which can round otherwise.

    >>> half_the_sum(-1, 1 + 2**-23), half_the_way(-1, 1 + 2**-23)
    (5.960464477539063e-08, 0.0)
    """
    return float(left_weight + (Float32(right_weight) - left_weight) / 2)
