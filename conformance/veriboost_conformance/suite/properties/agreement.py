"""The step that every differential property shares."""

from typing import Any

import numpy as np
from hypothesis import reject

from ... import oracle
from ...auditing.checks.results import ROWLESS, SWAMPED
from ...auditing.diagnosis.defects import (
    CARRIED_CONSTRAINTS,
    ENDED_TREE,
    FAILED_MIDPOINT,
    OVERFLOWED_GAIN,
)
from ...ledger import defects, quirks
from ...ledger.entry import Example
from ...models import Model
from ...report import Cause, Report
from .. import coverage
from ..assertions import count, count_excuse, require, require_ok
from ..implementations import Fitted, Implementation, built_in
from ..problem import Problem

_CHECKS_OF_SUMS = ("intercept", "cover", "routing", "weight", "leaf")


def agree(ours: Fitted, problem: Problem) -> Fitted | None:
    """Hold a model to xgboost's, and return that if it is identical."""
    theirs = built_in("xgboost").fit(problem)
    count(coverage.COMPARED)
    report = oracle.hold_to_xgboost(ours.model, theirs.model, problem.data, problem.params)
    if _is_left_to_rounding(report, ours.model, theirs.model, problem):
        count(coverage.UNDECIDED)
        reject()
    require_ok(report)
    is_identical = report.verdict == "identical"
    count(coverage.IDENTICAL if is_identical else coverage.AUDITED)
    if not is_identical and oracle.breaks_constraints(theirs.model, problem.data, problem.params):
        count_excuse(defects.a_forest_breaks_interaction_constraints)
    coverage.count_reach(theirs.model, problem)
    return theirs if is_identical else None


def _is_left_to_rounding(report: Report, ours: Model, theirs: Model, problem: Problem) -> bool:
    """Say whether a model that the audit does not pass is neither shown right nor shown wrong."""
    if not _defies_the_audit(report, ours):
        return False
    if _defies_the_audit(oracle.audit_on(theirs, problem.data, problem.params), theirs):
        return True
    if _only_rowless_leaves_defy_the_audit(report, ours):
        count_excuse(quirks.rounding_fills_an_empty_side)
        return True
    if oracle.follows_its_dialect(ours, problem.data, problem.params):
        light_side = quirks.rounding_empties_a_light_side
        count_excuse(entry_for(FAILED_MIDPOINT, problem) if report.findings else light_side)
        return True
    return False


def _defies_the_audit(report: Report, model: Model) -> bool:
    """A defect of xgboost's can spoil a tree's splits, but never its covers and leaves."""
    is_spoilt = report.cause in (FAILED_MIDPOINT, OVERFLOWED_GAIN, ENDED_TREE)
    checks = {finding.check for finding in report.findings}
    return is_undecided(report, model) or (is_spoilt and checks.isdisjoint(_CHECKS_OF_SUMS))


def entry_for(defect: Cause, problem: Problem) -> Example:
    """Return the ledger's example of a defect of xgboost's that the audit has named."""
    if defect == CARRIED_CONSTRAINTS:
        return defects.a_forest_breaks_interaction_constraints
    if defect == OVERFLOWED_GAIN:
        return defects.huge_labels_grow_no_tree
    if defect == ENDED_TREE:
        return quirks.a_child_without_hessian_blocks_its_node
    overflows = (abs(problem.table) > np.finfo(np.float32).max / 2).any()
    return quirks.a_midpoint_overflows if overflows else quirks.adjacent_floats_leave_a_child_empty


def _only_rowless_leaves_defy_the_audit(report: Report, model: Model) -> bool:
    """Which of two orders of addition makes such a leaf is chance, so xgboost's may have none."""
    gaps = " ".join(report.not_checked)
    return is_undecided(report, model) and ROWLESS in gaps and SWAMPED not in gaps


def is_undecided(report: Report, model: Model) -> bool:
    """Say whether an audit found nothing wrong in any tree, but met sums that rounding swamps."""
    is_clean = not report.findings and report.trees == len(model.trees)
    return is_clean and report.verdict == "inconclusive"


def identical_pair(implementation: Implementation, problem: Problem) -> tuple[Fitted, Fitted]:
    """For properties of what follows from a model, which need the same model on both sides."""
    ours = implementation.fit(problem)
    return ours, agree(ours, problem) or reject()


def require_equal(what: str, ours: Any, theirs: Any) -> None:
    require_within(what, ours, theirs, 0)


def require_within(what: str, ours: Any, expected: Any, bound: Any) -> None:
    """Require two arrays to agree, NaN with NaN, and name the first place where they do not."""
    ours, expected = np.asarray(ours, float), np.asarray(expected, float)
    require(ours.shape == expected.shape, f"{what} have shape {ours.shape}, not {expected.shape}")
    with np.errstate(invalid="ignore"):
        is_close = np.isfinite(expected) & (abs(ours - expected) <= bound)
    is_right = is_close | (ours == expected) | (np.isnan(ours) & np.isnan(expected))
    if not is_right.all():
        place = tuple(np.argwhere(~is_right)[0].tolist())
        require(False, f"{what} at {list(place)}: {ours[place]} in place of {expected[place]}")
