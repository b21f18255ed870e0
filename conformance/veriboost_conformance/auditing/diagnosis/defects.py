"""The failures that xgboost's own defects cause. The model is no less wrong for that."""

import numpy as np

from ...report import Cause
from ..checks import CheckResults
from ..checks.excuses import midpoint_failed
from ..derivation import TreeStatistics
from ..rounded import FLOAT32_MAX

# The checks of which split was chosen, as opposed to those of stored numbers.
CHOICES = {"column", "threshold", "best_split", "direction", "tie", "unsplit", "order"}

CARRIED_CONSTRAINTS = Cause(
    "xgboost", "xgboost's approx carries interaction constraints from tree to tree of a forest."
)
FAILED_MIDPOINT = Cause(
    "xgboost", "xgboost's exact rounded a midpoint out of its gap, so the split is another one."
)
OVERFLOWED_GAIN = Cause(
    "xgboost", "The best split's gain overflows xgboost's float32, so it was passed over."
)
ENDED_TREE = Cause(
    "xgboost", "xgboost's lossguide ends a tree at a best split with a child of no hessian."
)


def known_defect(failed: CheckResults, stats: TreeStatistics) -> Cause | None:
    """Return the defect that accounts for the first tree that fails, if any does."""
    inputs, checks = failed.inputs, failed.first_checks
    if inputs.dialect.foreign or inputs.updates or inputs.has_vector_leaves:
        return None
    in_forest = inputs.method == "approx" and stats.index % inputs.params["num_parallel_tree"] > 0
    constrained = inputs.params["interaction_constraints"] is not None
    if in_forest and constrained and checks <= {*CHOICES, "interaction"}:
        return CARRIED_CONSTRAINTS
    first, pruned = failed.first_findings[0], stats.pruned
    misled = first.node in pruned.gains_below and first.node in pruned.failed_midpoints
    if inputs.method == "exact" and (misled or midpoint_failed(stats, first.node)):
        return FAILED_MIDPOINT
    if first.node is not None and first.check in CHOICES and _gain_overflows(stats, first.node):
        return OVERFLOWED_GAIN
    if checks == {"unsplit"} and _weightless_winner_outranks(stats, first.expected):
        return ENDED_TREE
    return None


def _gain_overflows(stats: TreeStatistics, node: int) -> bool:
    """Say whether a node's best gain overflows float32 on its way, through G² or through w²."""
    inputs, rules = stats.inputs, stats.rules
    whole, left = stats.sums[node, :2], [stats.rivals.g_left[node], stats.rivals.h_left[node]]
    g, h = np.array([left, whole - left, whole]).T
    g, curvature = np.maximum(abs(g) - rules.score_alpha, 0), h + rules.reg_lambda
    w = np.divide(g, curvature, out=np.zeros(3), where=h > 0).clip(max=rules.max_step)
    is_clipped = inputs.params["max_delta_step"] or inputs.params["monotone_constraints"]
    squares = g * g if inputs.dialect.float32_scores and not is_clipped else w * w
    scores = (2 * g - curvature * w) * w
    return bool(max(*squares, scores[0] + scores[1], scores[2]) > FLOAT32_MAX)


def _weightless_winner_outranks(stats: TreeStatistics, gain: float) -> bool:
    """Say whether lossguide could have ended at a split with a child of no hessian."""
    inputs = stats.inputs
    is_best_first = inputs.method != "exact" and inputs.params["grow_policy"] == "lossguide"
    wins = stats.rivals.weightless >= np.maximum(stats.rival_gains.least, gain)
    return inputs.dialect.allows_weightless_child and is_best_first and bool(wins.any())
