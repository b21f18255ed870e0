"""Weights and gains for vector leaves, eight candidates at a time.

A split's gain is the sum of what it gains for each target. `left` and `right` are one target's G
and H on either side, and `bounds` those that monotone constraints put on its weights.
"""

import numpy as np

from veriboost.kernels.growing.scores import (
    bounded_weights,
    optimal_scores,
    scores_at,
    shrink,
)
from veriboost.native.kernel import inlined
from veriboost.native.primitives import Real, Vector, convert, where

Sums = tuple[Vector, Vector]
Bounds = tuple[Real, Real]


@inlined
def child_weights(
    rules: np.record, sign: int, left: Sums, right: Sums, bounds: Bounds
) -> tuple[Vector, Vector]:
    """Return the weights of both children. Two that a constraint's `sign` forbids are pooled.

    Two leaves of one weight pay each penalty twice, which is the same as halving their sums.
    Reference: `extensions.vector_leaves.ordered_fits`.
    """
    first = bounded_weights(rules, left[0], left[1], bounds[0], bounds[1])
    second = bounded_weights(rules, right[0], right[1], bounds[0], bounds[1])
    if sign == 0:
        return first, second
    g, h = (left[0] + right[0]) / 2, (left[1] + right[1]) / 2
    pooled = bounded_weights(rules, g, h, bounds[0], bounds[1])
    is_ordered = first * sign <= second * sign
    return where(is_ordered, first, pooled), where(is_ordered, second, pooled)


@inlined
def target_scores(rules: np.record, sums: Sums, weights: Vector) -> Vector:
    """Return what one target scores at weights that have been rounded to float32."""
    if rules.float32_scores:
        return -convert(weights, np.float64) * shrink(rules, sums[0])
    square = convert(weights * weights, np.float64)
    return scores_at(rules, sums, convert(weights, np.float64), square, rules.reg_alpha)


@inlined
def child_scores(
    rules: np.record, sign: int, left: Sums, right: Sums, bounds: Bounds
) -> tuple[Vector, Vector]:
    """Return what one target scores in each child."""
    if not (rules.float32_scores or rules.monotone):
        alpha = rules.reg_alpha
        return optimal_scores(rules, left, alpha), optimal_scores(rules, right, alpha)
    first, second = child_weights(rules, sign, left, right, bounds)
    return target_scores(rules, left, first), target_scores(rules, right, second)


@inlined
def add_scores(rules: np.record, totals: Sums, left: Vector, right: Vector) -> Sums:
    """Add one target's scores to two running totals, in the dialect's order."""
    if rules.float32_scores:
        return totals[0] + left, totals[1] + right
    if rules.float64_scores:
        return totals[0] + (left + right), totals[1]
    return totals[0] + left + right, totals[1]
