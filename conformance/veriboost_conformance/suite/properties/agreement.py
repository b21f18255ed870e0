"""The comparison with xgboost's model, which every differential property starts with."""

from ... import oracle
from ...comparing import compare
from ...report import Report
from .. import coverage
from ..assertions import NotIdentical, describe
from ..implementations import Fitted, Implementation, fit_built_in
from ..problem import Problem


def identical_pair(implementation: Implementation, problem: Problem) -> tuple[Fitted, Fitted]:
    """Train an implementation and xgboost, require the same model of both, and return the two."""
    ours = implementation.fit(problem)
    return ours, require_identical(ours, problem)


def require_identical(ours: Fitted, problem: Problem) -> Fitted:
    """Require a model to be xgboost's, and return xgboost's.

    Where xgboost has no single answer, the failure brings the audit of our model with it.
    """
    theirs = fit_built_in("xgboost", problem)
    coverage.count(coverage.COMPARED)
    report: Report = compare(ours.model, theirs.model)
    if report.ok:
        coverage.count(coverage.IDENTICAL)
        coverage.count_reach(theirs.model, problem)
        return theirs
    message, data, params = describe(report), problem.data, problem.params
    if ambiguity := oracle.find_ambiguity(report.findings[0], theirs.model, data, params):
        report = oracle.audit_on(ours.model, data, params)
        message += f"\n{ambiguity}. The audit of our model says {describe(report)}"
    if report.ok:
        coverage.count(coverage.AUDITED)
        coverage.count_reach(theirs.model, problem)
    reason = ambiguity.name if ambiguity else None
    raise NotIdentical(message, problem, ours.model, report, theirs.model, reason)
