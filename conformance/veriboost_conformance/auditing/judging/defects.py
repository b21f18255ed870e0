"""Failures that xgboost's own defects cause. The model is no less wrong for that."""

import numpy as np

from ...report import Cause
from ..derivation.evidence import Evidence
from ..derivation.row_kernels import G, H
from ..derivation.split_kernels import ERROR, G_LEFT, GAIN, H_LEFT, HOLLOW
from ..inputs.vocabulary import FLOAT32_MAX
from .examination import Examination
from .midpoints import midpoint_failed

CHOICES = {"column", "threshold", "best_split", "direction", "unsplit", "order"}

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


def known_defect(failed: Examination) -> Cause | None:
    case, evidence = failed.case, failed.first_failure
    if evidence is None or case.dialect.foreign:
        return None
    in_forest = case.method == "approx" and evidence.index % case.params["num_parallel_tree"] > 0
    checks = {finding.check for finding in failed.first_findings}
    constrained = case.params["interaction_constraints"] is not None
    if in_forest and constrained and checks <= {*CHOICES, "interaction"}:
        return CARRIED_CONSTRAINTS
    first, pruned = failed.first_findings[0], failed.first_regrowth
    misled = first.node in pruned.buried_gains and first.node in pruned.failed_midpoints
    if case.method == "exact" and (misled or midpoint_failed(evidence, first.node)):
        return FAILED_MIDPOINT
    if first.node is not None and first.check in CHOICES and _gain_overflows(evidence, first.node):
        return OVERFLOWED_GAIN
    if checks == {"unsplit"} and _hollow_winner_outranks(evidence, first.expected):
        return ENDED_TREE
    return None


def _gain_overflows(evidence: Evidence, node: int) -> bool:
    """A score passes through G² or through w², by release and by whether weights are clipped."""
    case, rules = evidence.case, evidence.rules
    whole, left = evidence.sums[node, [G, H]], evidence.rivals[node, [G_LEFT, H_LEFT]]
    g, h = np.array([left, whole - left, whole]).T
    g, curvature = np.maximum(abs(g) - rules.score_alpha, 0), h + rules.reg_lambda
    w = np.divide(g, curvature, out=np.zeros(3), where=h > 0).clip(max=rules.max_step)
    is_clipped = case.params["max_delta_step"] or case.params["monotone_constraints"]
    squares = g * g if case.dialect.float32_scores and not is_clipped else w * w
    scores = (2 * g - curvature * w) * w
    return bool(max(*squares, scores[0] + scores[1], scores[2]) > FLOAT32_MAX)


def _hollow_winner_outranks(evidence: Evidence, gain: float) -> bool:
    case, best = evidence.case, evidence.rivals
    is_best_first = case.method != "exact" and case.params["grow_policy"] == "lossguide"
    wins = best[:, HOLLOW] >= np.maximum(best[:, GAIN] - best[:, ERROR], gain)
    return case.dialect.hollow_winner_ends_lossguide and is_best_first and bool(wins.any())
