"""What is left to judge once every tree conforms: their number, and the rules applied to them."""

from dataclasses import replace

from ...document import counted
from ...report import Cause, Finding, Report, Verdict
from ..inputs.audit_inputs import AuditInputs


def check_rounds_and_dialect(passed: Report, inputs: AuditInputs) -> Report:
    """A file's own word excuses nothing, as whoever changed the trees could have written it."""
    if finding := _rounds_finding(inputs):
        failed = replace(passed, verdict=Verdict.VIOLATES, findings=[finding])
        if inputs.model.best_iteration is None or inputs.model.n_rounds > finding.expected:
            return failed
        message = "The model says that it stopped early: state early_stopping_rounds if it did."
        return replace(failed, verdict=Verdict.INCONCLUSIVE, cause=Cause("defaults", message))
    if inputs.dialect.self_declared:
        message = (
            f"The model conforms to the wider rules of {inputs.model.declared_dialect!r}, which "
            "only its own file asks for: state the dialect 'foreign' to accept them."
        )
        return replace(passed, verdict=Verdict.INCONCLUSIVE, cause=Cause("dialect", message))
    return passed


def rounds_are_fixed(inputs: AuditInputs) -> bool:
    params = inputs.params
    may_stop = params["early_stopping_rounds"] or params["callbacks"]
    return params["num_boost_round"] is not None and not may_stop


def _rounds_finding(inputs: AuditInputs) -> Finding | None:
    model, stated = inputs.model, inputs.params["num_boost_round"]
    # A random forest's n_estimators counts the trees of its one round.
    if stated is None or (model.n_rounds, inputs.params["num_parallel_tree"]) == (1, stated):
        return None
    for verb, rounds in (("has", model.n_rounds), ("predicts with", model.n_rounds_used)):
        if rounds > stated or (rounds < stated and rounds_are_fixed(inputs)):
            message = (
                f"the model {verb} {counted(rounds, 'round')}, but the parameters say {stated}"
            )
            return Finding("rounds", message, None, None, rounds, stated)
    return None
