"""From validated inputs to a report: check the model, diagnose a failure, and give the verdict."""

import math
from dataclasses import replace

import numpy as np

from ..document import counted
from ..report import Cause, Finding, Obstacle, Report, Verdict
from . import scope
from .checks import CheckResults, Progress, check_any_build, check_model
from .checks.model import MOST_FINDINGS
from .checks.structure import structure_findings
from .diagnosis.causes import diagnose
from .diagnosis.cuts import with_other_cuts_first
from .inputs import AuditInputs
from .stopping import Stopping, check_stopping

NEGLIGIBLE_CHANCE = 1e-9
STATE_THEM = (
    "State the training parameters with --params FILE (in Python, params), and audit again."
)


def run_audit(inputs: AuditInputs, progress: Progress | None = None) -> Report:
    """Check the trees and, if they all conform, their number and the rules applied to them.

    A file's own word excuses nothing, as whoever changed the trees could have written it.
    """
    (report, fitting), model = investigate(inputs, progress), inputs.model
    finding = _rounds_finding(inputs)
    if report.ok and fitting and fitting.held_out:
        report = _with_stopping(report, check_stopping(fitting, fitting.held_out))
    if model.load_fault:
        return _unloadable(report, model.load_fault)
    if not finding and not inputs.dialect.self_declared:
        return report
    if not report.ok:
        return replace(report, _obstacles=report.obstacles | {Obstacle.OTHER})
    if not finding:
        message = (
            f"The model conforms to the wider rules of {model.declared_dialect!r}, which only "
            "its own file asks for: state the dialect 'foreign' to accept them."
        )
        return replace(report, verdict=Verdict.INCONCLUSIVE, cause=Cause("dialect", message))
    failed = replace(report, verdict=Verdict.VIOLATES, findings=[finding])
    if model.best_iteration is None or model.n_rounds > finding.expected:
        return failed
    message = "The model says that it stopped early: state early_stopping_rounds if it did."
    return replace(failed, verdict=Verdict.INCONCLUSIVE, cause=Cause("defaults", message))


def _with_stopping(report: Report, stopping: Stopping) -> Report:
    """Add to a pass what the held-out rows say of the best round."""
    findings, excuse = stopping
    if excuse:
        return replace(report, verdict=Verdict.INCONCLUSIVE, findings=findings, cause=excuse)
    if not findings:
        return report
    cause = Cause(
        "stopping",
        f"The trees conform, but the stopping does not follow from eval_set: {findings[0]}.",
        "Make sure that eval_set, its weights and eval_metric are those of the training.",
    )
    return replace(report, verdict=Verdict.VIOLATES, findings=findings, cause=cause)


def _unloadable(report: Report, fault: str) -> Report:
    """Fail a file that xgboost cannot load, whatever its trees are like."""
    findings = [*report.findings, Finding("file", f"xgboost cannot load the file: {fault}")]
    obstacles = frozenset({Obstacle.OTHER})
    return replace(report, verdict=Verdict.VIOLATES, findings=findings, _obstacles=obstacles)


def _rounds_finding(inputs: AuditInputs) -> Finding | None:
    model, stated = inputs.model, inputs.params["num_boost_round"]
    # A random forest's n_estimators counts the trees of its one round.
    if stated is None or (
        model.n_rounds - inputs.first_round,
        inputs.params["num_parallel_tree"],
    ) == (1, stated):
        return None
    stated += inputs.first_round
    for verb, rounds in (("has", model.n_rounds), ("predicts with", model.n_rounds_used)):
        if rounds > stated or (rounds < stated and scope.rounds_are_fixed(inputs)):
            message = (
                f"the model {verb} {counted(rounds, 'round')}, but the parameters say {stated}"
            )
            return Finding("rounds", message, None, None, rounds, stated)
    return None


def investigate(
    inputs: AuditInputs, progress: Progress | None
) -> tuple[Report, AuditInputs | None]:
    """Return the report on the trees, and the inputs (these or changed ones) that they fit."""
    if reasons := scope.unsupported(inputs):
        cause = Cause("unsupported", f"Cannot audit: {'; '.join(reasons)}.")
        return _without_data(inputs, cause), None
    if inputs.samples_rows and not inputs.knows_samples:
        return _unknown_rows(inputs), None
    results = check_any_build(inputs, progress)
    if inputs.has_unknown_columns:
        results.add_gap("Rival splits on other columns: the column samples are unknown.")
    if results.findings:
        diagnosis = diagnose(results, progress)
        if not diagnosis.excused and inputs.params.stated:
            # For a fault in a lone node, no cause was looked for.
            blamed = diagnosis.cause or (None if results.is_one_node else Cause("unknown", ""))
            return _report(results, Verdict.VIOLATES, blamed), diagnosis.fitting
        cause = diagnosis.cause or Cause("defaults", scope.assumed_defaults(inputs), STATE_THEM)
        return _report(results, Verdict.INCONCLUSIVE, cause), diagnosis.fitting
    if results.gaps:
        cause = Cause("unchecked", f"Too little could be checked. {results.gaps[0]}")
        return _report(results, Verdict.INCONCLUSIVE, cause), None
    return _report(results, Verdict.CONFORMS, None), results.inputs


def _report(results: CheckResults, verdict: Verdict, cause: Cause | None) -> Report:
    findings = with_other_cuts_first(results)[:MOST_FINDINGS]
    if cause and cause.name == "unknown":
        cause = replace(cause, message=f"{cause.message} First finding: {findings[0]}.".lstrip())
    return Report(
        verdict,
        findings,
        cause,
        results.trees,
        results.nodes,
        results.inputs.dialect.label,
        scope.parameters_used(results.inputs),
        [note for note in scope.notes(results) if not cause or note != cause.message],
        scope.not_checked(results),
        frozenset(results.obstacles),
        **scope.build(results.inputs),
    )


def _without_data(inputs: AuditInputs, cause: Cause) -> Report:
    """Report on the limits and constraints alone, which can be proved from the trees."""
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


def _unknown_rows(inputs: AuditInputs) -> Report:
    """Report on a model whose row samples are unknown. The data can still show that it had none."""
    rate, data = inputs.params["subsample"], inputs.data
    rows = data.allreduce(len(data) if data.weights is None else np.count_nonzero(data.weights))
    if rows * len(inputs.model.trees) * math.log(rate) < math.log(NEGLIGIBLE_CHANCE):
        whole = check_model(inputs.with_params({"subsample": 1.0}), to_first_failure=True)
        if not whole.findings and not whole.gaps:
            message = f"every tree was fitted to all the rows, but subsample is {rate}"
            whole.inputs, whole.findings = inputs, [Finding("subsample", message, 0, 0, 1, rate)]
            return _report(whole, Verdict.VIOLATES, Cause("subsample", "No row was left out."))
    message = "The rows were sampled by an unknown generator; an audit needs subsample = 1."
    return _without_data(inputs, Cause("sample", message))
