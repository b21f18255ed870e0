"""Failures that xgboost's own defects cause. The model is no less wrong for that."""

import numpy as np

from ...report import Cause
from ..derivation.evidence import Evidence
from ..derivation.row_kernels import G, H
from ..derivation.split_kernels import G_LEFT, H_LEFT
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
    return None


def _gain_overflows(evidence: Evidence, node: int) -> bool:
    """A score passes through G² in some releases, and through w² in the others."""
    whole, left = evidence.sums[node, [G, H]], evidence.rivals[node, [G_LEFT, H_LEFT]]
    g, h = np.array([left, whole - left, whole]).T
    weights = np.divide(g, h + evidence.rules.reg_lambda, out=np.zeros(3), where=h > 0)
    squares = g * g if evidence.case.dialect.float32_scores else weights * weights
    scores = g * weights
    return bool(max(*squares, scores[0] + scores[1], scores[2]) > FLOAT32_MAX)
