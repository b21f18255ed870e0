"""The audit: from its arguments to a verdict."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..report import Cause, Finding, Report, Verdict
from . import scope
from .derivation.replay import Diverged, replay
from .derivation.row_kernels import G, H
from .derivation.rows import Columns
from .exactness import sums_are_exact
from .inputs.case import Case, open_case
from .judging.builds import examine_as_built
from .judging.causes import diagnose
from .judging.claims import judge_claims
from .judging.examination import MOST_FINDINGS, Examination, Progress, examine
from .judging.structure import structure_findings

NEGLIGIBLE_CHANCE = 1e-9


def audit(
    model: Any,
    X: Any,
    y: Any,
    params: Any = None,
    *,
    sample_weight: Any = None,
    base_margin: Any = None,
    qid: Any = None,
    label_bounds: Any = None,
    missing: float | None = None,
    dialect: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Check, node by node and without retraining, that a model follows from its data.

    `model` is a path, a Booster or a fitted estimator. `params` is the dict it was trained with,
    or a parsed `save_config()`; a booster or estimator that was trained here brings its own.
    `dialect` overrides the release named in the model; "foreign" suits any other implementation.
    `progress` is called with the number of trees done and their total. Bad input raises
    `InputError`. Dask collections are audited where they lie, through Dask's current client and
    without calls of `progress`.
    """
    rows = {
        "y": y,
        "sample_weight": sample_weight,
        "base_margin": base_margin,
        "qid": qid,
        "label_bounds": label_bounds,
    }
    options: dict[str, Any] = {"missing": missing, "dialect": dialect}
    if hasattr(X, "__dask_graph__"):
        from .partitioned import audit_on_dask

        return audit_on_dask(model, X, params, rows, options)
    return audit_case(open_case(model, X, params=params, **rows, **options), progress)


def audit_case(case: Case, progress: Progress | None = None) -> Report:
    report = investigate(case, progress)[0]
    return judge_claims(report, case) if report.ok else report


def investigate(case: Case, progress: Progress | None = None) -> tuple[Report, Case | None]:
    """Return the report, and the case, this or a changed one, that the model was seen to fit."""
    if reasons := scope.obstacles(case):
        cause = Cause("unsupported", f"Cannot audit: {'; '.join(reasons)}.")
        return _without_data(case, cause), None
    columns = Columns(case.data.features)
    if case.samples_rows and not case.knows_samples:
        return _unknown_rows(case, columns), None
    examination = examine_as_built(case, columns, progress)
    if case.samples_columns and not case.knows_samples:
        examination.gaps.append("Rival splits on other columns: the column samples are unknown.")
    if examination.findings:
        return _failure(examination)
    if examination.gaps:
        cause = Cause("unchecked", f"Too little could be checked. {examination.gaps[0]}")
        return _report(examination, Verdict.INCONCLUSIVE, cause), None
    return _report(examination, Verdict.CONFORMS, None), examination.case


def _failure(examination: Examination) -> tuple[Report, Case | None]:
    case, diagnosis = examination.case, diagnose(examination)
    verdict, cause = Verdict.VIOLATES, diagnosis.cause
    if diagnosis.excused or not case.params.stated:
        verdict = Verdict.INCONCLUSIVE
        cause = cause or Cause("defaults", scope.assumed_defaults(case))
    return _report(examination, verdict, cause), diagnosis.fitting


def _report(examination: Examination, verdict: Verdict, cause: Cause | None) -> Report:
    return Report(
        verdict,
        examination.findings[:MOST_FINDINGS],
        cause,
        examination.trees,
        examination.nodes,
        examination.case.dialect.label,
        scope.parameters_used(examination.case),
        [note for note in scope.notes(examination) if not cause or note != cause.message],
        scope.not_checked(examination),
    )


def _without_data(case: Case, cause: Cause) -> Report:
    """The limits and constraints can still be proved from the trees."""
    trees = range(len(case.model.trees))
    findings = [finding for index in trees for finding in structure_findings(case, index)]
    proved = findings and case.params.stated
    return Report(
        Verdict.VIOLATES if proved else Verdict.INCONCLUSIVE,
        findings[:MOST_FINDINGS],
        None if proved else cause,
        dialect=case.dialect.label,
        parameters=scope.parameters_used(case),
        not_checked=[f"Every number and every choice of split. {cause}"],
    )


def _unknown_rows(case: Case, columns: Columns) -> Report:
    """Without the samples, the data can still show that there were none."""
    rate, weights = case.params["subsample"], case.data.weights
    rows = case.data.pooled(len(case.data) if weights is None else np.count_nonzero(weights))
    if rows * len(case.model.trees) * math.log(rate) < math.log(NEGLIGIBLE_CHANCE):
        whole = examine(case.with_params({"subsample": 1.0}), columns, to_first_failure=True)
        if not whole.findings and not whole.gaps:
            message = f"every tree was fitted to all the rows, but subsample is {rate}"
            whole = replace(
                whole, case=case, findings=[Finding("subsample", message, 0, 0, 1, rate)]
            )
            return _report(whole, Verdict.VIOLATES, Cause("subsample", "No row was left out."))
    message = "The rows were sampled by an unknown generator; an audit needs subsample = 1."
    return _without_data(case, Cause("sample", message))


def conforms_on_a_second_look(model: Any, X: Any, y: Any, params: Any, **keywords: Any) -> bool:
    """Audit a model for following its dialect, where the plain audit cannot say that it does.

    A leaf that the allowance for summation swamps must hold the value of its own rows.
    A midpoint that the exact method rounded out of its gap is judged as the split of that gap.
    """
    return audit_case(replace(open_case(model, X, y, params, **keywords), second_look=True)).ok


def model_sums_are_exact(
    model: Any, X: Any, y: Any, params: Any = None, *, tree: int | None = None, **keywords: Any
) -> bool:
    """Say whether float64 adds up one tree's gradients exactly, or else every tree's.

    Takes `audit`'s arguments. A training that the audit cannot follow counts as exact, as
    nothing shows that it is not.
    """
    case = open_case(model, X, y, params, **keywords)
    if scope.obstacles(case):
        return True
    try:
        for evidence, _ in replay(case):
            terms = evidence.setting.terms
            if tree in (None, evidence.index) and not sums_are_exact(terms[:, G], terms[:, H]):
                return False
            if tree == evidence.index:
                break
    except Diverged:
        return False
    return True
