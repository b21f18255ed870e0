"""The comparison with xgboost's model, which every differential property starts with."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ... import oracle
from ...comparing import compare
from ...models import Model, Tree
from ...report import Finding, Report, Verdict
from .. import coverage
from ..assertions import NotIdentical, describe, mismatch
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
    if ours.earlier and problem.earlier:
        require_identical(ours.earlier, problem.earlier)
    theirs = fit_built_in("xgboost", problem)
    coverage.count(coverage.COMPARED)
    report = compare_all(ours.model, theirs.model)
    if report.ok:
        coverage.count(coverage.IDENTICAL)
        coverage.count_reach(theirs.model, problem)
        return theirs
    message, data, params = describe(report), problem.data, problem.params
    first, start = report.findings[0], ours.start
    if ambiguity := oracle.find_ambiguity(first, theirs.model, data, params, xgb_model=start):
        report = oracle.audit_on(ours.model, data, params, xgb_model=start)
        message += f"\n{ambiguity}. The audit of our model says {describe(report)}"
    if report.ok:
        coverage.count(coverage.AUDITED)
        coverage.count_reach(theirs.model, problem)
    reason = ambiguity.name if ambiguity else None
    raise NotIdentical(message, problem, ours.model, report, theirs.model, reason, start=start)


def compare_all(ours: Model, theirs: Model) -> Report:
    """Compare two models, and then what `compare` passes over since no prediction depends on it."""
    report = compare(ours, theirs)
    findings = list(_unused_differences(ours, theirs)) if report.ok else []
    return replace(report, verdict=Verdict.DIFFERS, findings=findings) if findings else report


def _unused_differences(ours: Model, theirs: Model) -> Iterator[Finding]:
    for index, pair in enumerate(zip(ours.trees, theirs.trees, strict=True)):
        found, expected = (_base_weights(tree) for tree in pair)
        if message := mismatch("the base weights, level by level,", found, expected, 0):
            yield Finding("weight", message, index)
    if len(ours.position_biases) != len(theirs.position_biases):
        yield Finding("position_bias", "only one of the models has position biases")


def _base_weights(tree: Tree) -> np.ndarray:
    weights = tree.weight if tree.vectors is None else tree.weight_vectors
    return np.array(weights, np.float32)[tree.nodes]
