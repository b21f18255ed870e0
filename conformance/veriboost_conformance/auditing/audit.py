"""The audit: from its arguments to a verdict."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..report import Cause, Finding, Obstacle, Report, Verdict
from . import scope
from .checks.builds import check_either_build
from .checks.results import MOST_FINDINGS, CheckResults, Progress, check_model
from .checks.rounds import check_rounds_and_dialect
from .checks.structure import structure_findings
from .derivation.replay import Diverged, replay
from .derivation.row_kernels import G, H
from .derivation.rows import Columns
from .diagnosis.causes import diagnose
from .exactness import sums_are_exact
from .inputs.audit_inputs import AuditInputs, read_inputs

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
    return run_audit(read_inputs(model, X, params=params, **rows, **options), progress)


def run_audit(inputs: AuditInputs, progress: Progress | None = None) -> Report:
    report = investigate(inputs, progress)[0]
    whole = check_rounds_and_dialect(
        replace(report, verdict=Verdict.CONFORMS, _obstacles=frozenset()), inputs
    )
    if report.ok:
        return whole
    return replace(report, _obstacles=report.obstacles | whole.obstacles)


def investigate(
    inputs: AuditInputs, progress: Progress | None = None
) -> tuple[Report, AuditInputs | None]:
    """Return the report, and the case, this or a changed one, that the model was seen to fit."""
    if reasons := scope.obstacles(inputs):
        cause = Cause("unsupported", f"Cannot audit: {'; '.join(reasons)}.")
        return _without_data(inputs, cause), None
    columns = Columns(inputs.data.features)
    if inputs.samples_rows and not inputs.knows_samples:
        return _unknown_rows(inputs, columns), None
    results = check_either_build(inputs, columns, progress)
    if inputs.samples_columns and not inputs.knows_samples:
        results.gaps.append("Rival splits on other columns: the column samples are unknown.")
        results.obstacles.add(Obstacle.OTHER)
    if results.findings:
        return _failure(results)
    if results.gaps:
        cause = Cause("unchecked", f"Too little could be checked. {results.gaps[0]}")
        return _report(results, Verdict.INCONCLUSIVE, cause), None
    return _report(results, Verdict.CONFORMS, None), results.inputs


def _failure(results: CheckResults) -> tuple[Report, AuditInputs | None]:
    inputs, diagnosis = results.inputs, diagnose(results)
    verdict, cause = Verdict.VIOLATES, diagnosis.cause
    if diagnosis.excused or not inputs.params.stated:
        verdict = Verdict.INCONCLUSIVE
        cause = cause or Cause("defaults", scope.assumed_defaults(inputs))
    return _report(results, verdict, cause), diagnosis.fitting


def _report(results: CheckResults, verdict: Verdict, cause: Cause | None) -> Report:
    return Report(
        verdict,
        results.findings[:MOST_FINDINGS],
        cause,
        results.trees,
        results.nodes,
        results.inputs.dialect.label,
        scope.parameters_used(results.inputs),
        [note for note in scope.notes(results) if not cause or note != cause.message],
        scope.not_checked(results),
        frozenset(results.obstacles),
    )


def _without_data(inputs: AuditInputs, cause: Cause) -> Report:
    """The limits and constraints can still be proved from the trees."""
    trees = range(len(inputs.model.trees))
    findings = [finding for index in trees for finding in structure_findings(inputs, index)]
    proved = findings and inputs.params.stated
    return Report(
        Verdict.VIOLATES if proved else Verdict.INCONCLUSIVE,
        findings[:MOST_FINDINGS],
        None if proved else cause,
        dialect=inputs.dialect.label,
        parameters=scope.parameters_used(inputs),
        not_checked=[f"Every number and every choice of split. {cause}"],
    )


def _unknown_rows(inputs: AuditInputs, columns: Columns) -> Report:
    """Without the samples, the data can still show that there were none."""
    rate, weights = inputs.params["subsample"], inputs.data.weights
    rows = inputs.data.allreduce(len(inputs.data) if weights is None else np.count_nonzero(weights))
    if rows * len(inputs.model.trees) * math.log(rate) < math.log(NEGLIGIBLE_CHANCE):
        whole = check_model(inputs.with_params({"subsample": 1.0}), columns, to_first_failure=True)
        if not whole.findings and not whole.gaps:
            message = f"every tree was fitted to all the rows, but subsample is {rate}"
            whole = replace(
                whole, inputs=inputs, findings=[Finding("subsample", message, 0, 0, 1, rate)]
            )
            return _report(whole, Verdict.VIOLATES, Cause("subsample", "No row was left out."))
    message = "The rows were sampled by an unknown generator; an audit needs subsample = 1."
    return _without_data(inputs, Cause("sample", message))


def conforms_with_known_defects(model: Any, X: Any, y: Any, params: Any, **keywords: Any) -> bool:
    """Audit a model for following its dialect, where the plain audit cannot say that it does.

    A leaf that the allowance for summation swamps must hold the value of its own rows.
    A midpoint that the exact method rounded out of its gap is judged as the split of that gap.
    """
    return audit(model, X, y, params, **keywords).obstacles <= {
        Obstacle.LIGHT_LEAF,
        Obstacle.MIDPOINT,
    }


def model_sums_are_exact(
    model: Any, X: Any, y: Any, params: Any = None, *, tree: int | None = None, **keywords: Any
) -> bool:
    """Say whether float64 adds up one tree's gradients exactly, or else every tree's.

    Takes `audit`'s arguments. A training that the audit cannot follow counts as exact, as
    nothing shows that it is not.
    """
    inputs = read_inputs(model, X, y, params, **keywords)
    if scope.obstacles(inputs):
        return True
    try:
        for stats, _ in replay(inputs):
            terms = stats.grown_from.terms
            if tree in (None, stats.index) and not sums_are_exact(terms[:, G], terms[:, H]):
                return False
            if tree == stats.index:
                break
    except Diverged:
        return False
    return True
