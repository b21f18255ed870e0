"""The paper's formulas for leaf weights, scores and gains, eight at a time.

Each dialect rounds them in its own way, and these functions follow it exactly. `lower` and `upper`
are the bounds that monotone constraints put on a weight. As in xgboost, scores and gains lack the
paper's factor of ½.
"""

import numpy as np

from veriboost.native.kernel import compiled, inlined
from veriboost.native.primitives import Real, Vector, convert, splat, where

LANES = 8


@inlined
def _single(vector: Vector) -> Vector:
    """Round to float32."""
    return convert(vector, np.float32)


@inlined
def _double(vector: Vector) -> Vector:
    """Widen to float64."""
    return convert(vector, np.float64)


@inlined
def _clamp(vector: Vector, lower: Real, upper: Real) -> Vector:
    """Hold each lane between two bounds."""
    return where(vector < lower, lower, where(vector > upper, upper, vector))


@inlined
def shrink(rules: np.record, g: Vector) -> Vector:
    """Move G towards zero by α. Reference: `method.objective.soft_threshold`."""
    return g - _clamp(g, -rules.reg_alpha, rules.reg_alpha)


@inlined
def unrounded_weights(rules: np.record, g: Vector, h: Vector) -> Vector:
    """Return w* = −T(G) / (H + λ) in float64. Reference: `method.objective.leaf_weight`."""
    weights = -shrink(rules, g) / (h + rules.reg_lambda)
    if rules.max_delta_step != 0:
        weights = _clamp(weights, -rules.max_delta_step, rules.max_delta_step)
    return where(h > 0, weights, 0)


@inlined
def bounded_weights(rules: np.record, g: Vector, h: Vector, lower: Real, upper: Real) -> Vector:
    """Return w* as a model stores it. Reference: `extensions.task.ExtendedTask.weight`."""
    weights = _single(unrounded_weights(rules, g, h))
    if rules.zeroes_light_nodes:
        weights = where(h < rules.min_child_weight, 0, weights)
    return _clamp(weights, lower, upper)


@inlined
def child_bounds(
    rules: np.record, bounds: tuple[Real, Real], weights: tuple[Real, Real], side: int
) -> tuple[Real, Real]:
    """Keep the subtrees of a monotone split on either side of the midpoint of their `weights`.

    `side` is above 0 for the child that must stay below. Reference:
    `extensions.constraints.divide_bounds`.
    """
    (a, b), half = weights, np.float32(0.5)
    middle = a + half * (b - a) if rules.midpoint_by_difference else (a + b) * half
    return middle if side < 0 else bounds[0], middle if side > 0 else bounds[1]


@inlined
def scores_at(
    rules: np.record, sums: tuple[Vector, Vector], weight: Vector, square: Vector, alpha: float
) -> Vector:
    """Return −(2Gw + (H + λ)w² + 2α|w|), given w² as well. Reference: `releases.gains.score_at`."""
    g, h = sums
    return -(2 * g * weight + (h + rules.reg_lambda) * square + 2 * alpha * abs(weight))


@inlined
def optimal_scores(rules: np.record, sums: tuple[Vector, Vector], alpha: float) -> Vector:
    """Return in float64 the scores at w*, which no monotone bound holds.

    Reference: `method.objective.leaf_score`, `releases.gains.score_in_double`.
    """
    g, h = sums
    if rules.max_delta_step == 0:
        return where(h > 0, shrink(rules, g) * shrink(rules, g) / (h + rules.reg_lambda), 0)
    weight = unrounded_weights(rules, g, h)
    return where(h > 0, scores_at(rules, sums, weight, weight * weight, alpha), 0)


@compiled
def _scores(rules: np.record, g: Vector, h: Vector, lower: Real, upper: Real) -> Vector:
    """Return twice the fall in the objective that leaves with these sums would bring.

    Reference: `method.objective.leaf_score`, `releases.gains.score_without_alpha`.
    """
    if rules.float64_scores and not rules.monotone:
        return optimal_scores(rules, (g, h), rules.reg_alpha)
    if rules.float32_scores and rules.max_delta_step == 0 and not rules.monotone:
        square = shrink(rules, g) * shrink(rules, g)
        return where(h > 0, _double(_single(square) / _single(h + rules.reg_lambda)), 0)
    rounded = bounded_weights(rules, g, h, lower, upper)
    if rules.float32_scores:
        quadratic = (_single(h) + rules.reg_lambda) * (rounded * rounded)
        return where(h > 0, _double(-(2 * _single(g) * rounded + quadratic)), 0)
    scores = scores_at(rules, (g, h), _double(rounded), _double(rounded * rounded), rules.reg_alpha)
    return where(h > 0, scores if rules.float64_scores else _double(_single(scores)), 0)


@compiled
def gains(
    rules: np.record, node: np.record, sign: int, g: Vector, h: Vector, scanned_is_left: bool
) -> Vector:
    """Return the gains of parting these sums from the node, or 0 where that is not allowed.

    `sign` is the feature's monotone constraint. Reference: `method.objective.split_gain`,
    `method.rules.Rules.allows_child`, `extensions.task.ExtendedTask.within_bounds`.
    """
    other_g, other_h = node.g - g, node.h - h
    scanned = _scores(rules, g, h, node.lower, node.upper)
    other = _scores(rules, other_g, other_h, node.lower, node.upper)
    if rules.float64_scores:
        result = _single(scanned + other - node.score)
    else:
        result = _single(scanned) + _single(other) - node.score
    allowed = (h >= rules.min_scanned_hessian) & (other_h >= rules.min_other_hessian)
    if rules.monotone:
        weight = bounded_weights(rules, g, h, node.lower, node.upper)
        other_weight = bounded_weights(rules, other_g, other_h, node.lower, node.upper)
        direction = sign if scanned_is_left else -sign
        allowed &= weight * direction <= other_weight * direction
        if rules.float64_scores:
            allowed &= weight != other_weight
    return where(allowed & (result < np.inf), result, 0)


@compiled
def leaf_weight(rules: np.record, g: float, h: float, lower: Real, upper: Real) -> np.float32:
    """Return one leaf's weight. Reference: `method.splits.Task.weight`."""
    return bounded_weights(rules, splat(g, LANES), splat(h, LANES), lower, upper)[0]


@inlined
def unbounded_weight(rules: np.record, g: float, h: float) -> np.float32:
    """Return the weight of a leaf that no monotone constraint holds."""
    return leaf_weight(rules, g, h, np.float32(-np.inf), np.float32(np.inf))


@inlined
def node_score(rules: np.record, g: float, h: float, lower: Real, upper: Real) -> float:
    """Return the score of one node, which its children must beat between them."""
    return _scores(rules, splat(g, LANES), splat(h, LANES), lower, upper)[0]
