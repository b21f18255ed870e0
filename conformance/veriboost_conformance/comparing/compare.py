"""The comparison of two models."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..models import Model, read_model
from ..report import Verdict
from .differences import (
    bias_differences,
    describe,
    first_difference,
    model_differences,
    one_sided_names,
)
from .evident import evident_cause, without_audit
from .predictions import prediction_change
from .results import Comparison

if TYPE_CHECKING:
    from ..auditing.inputs import AuditInputs


def compare(
    model_a: Any,
    model_b: Any,
    X: Any = None,
    y: Any = None,
    params: Any = None,
    *,
    progress: Callable[[int, int], object] | None = None,
    **keywords: Any,
) -> Comparison:
    """Say whether two models are identical, and if not, give the first node that differs.

    Features are matched by name. Given any rows `X`, the report says how far their predictions
    move. Given the training data, as `audit` takes it, it also searches for the cause. The keywords
    are the audit's: `sample_weight`, `base_margin`, `qid`, `label_bounds`, `missing`, `dialect` and
    `xgb_model`.
    """
    a, b = read_model(model_a), read_model(model_b)
    report = _of_models(a, b)
    if X is None:
        for name, value in {"y": y, "params": params, **keywords}.items():
            if value is not None:
                raise InputError(f"{name} serves to explain a difference, which needs X too.")
        return _with_cause(report, a, b)

    # Only now, as they bring numba.
    from .causes import cause_from_audits
    from .reading import read_first, read_second

    audits = a.library == b.library == "xgboost"
    evidence = X, y if audits else None, params
    first = read_first(a, b, *evidence, **keywords)
    try:
        second = read_second(first, b, *evidence, **keywords)
    except InputError as error:
        obstacle = f"The data does not suit the second model. {error}"
        return _with_cause(_unmeasured(report, obstacle), a, b, obstacle)
    report = _measured(report, {"first": (model_a, first), "second": (model_b, second)})
    if report.ok or report.cause or not first.data.has_labels:
        return _with_cause(report, a, b)
    cause, notes = cause_from_audits(first, second, report.findings, progress)
    return replace(report, cause=cause, notes=report.notes + notes)


def _of_models(a: Model, b: Model) -> Comparison:
    difference, compared = first_difference(a, b)
    findings = [*model_differences(a, b), *([describe(difference, a, b)] if difference else [])]
    findings = findings or [*bias_differences(a, b)]  # which follow from the trees
    has_steps = a.steps is not None or b.steps is not None
    steps = ["The steps before the trees, in a pipeline."] * has_steps
    return Comparison(
        Verdict.DIFFERS if findings else Verdict.IDENTICAL,
        findings,
        evident_cause(a, b, findings) if findings else None,
        len(compared),
        sum(compared),
        not_checked=[*one_sided_names(a, b), *steps],
    )


def _with_cause(report: Comparison, a: Model, b: Model, obstacle: str = "") -> Comparison:
    """Finish a report for which the models cannot be audited."""
    if report.ok or report.cause:
        return report
    step = "" if a.library == b.library == "xgboost" else "Audit each model on its training data."
    cause = without_audit(a, b, obstacle, step)
    return replace(report, cause=cause) if cause.message or step else report


def _measured(report: Comparison, sides: dict[str, tuple[Any, "AuditInputs"]]) -> Comparison:
    """Add the change in the predictions. As in xgboost, a `Booster` ignores `best_iteration`."""
    from ..predicting import predictions

    notes, tables = [], []
    try:
        for name, (source, inputs) in sides.items():
            model = inputs.model
            used = min(model.n_rounds_used, model.n_rounds)
            rounds = model.n_rounds if hasattr(source, "save_raw") else used
            if rounds < model.n_rounds:
                notes.append(f"The {name} model predicts up to its best_iteration, {rounds - 1}.")
            tables.append(predictions(inputs, rounds))
        objectives = {inputs.model.objective for _, inputs in sides.values()}
        change = prediction_change(tables[0], tables[1], objectives)
    except InputError as error:
        return _unmeasured(report, str(error))
    return replace(report, prediction_change=change, notes=notes)


def _unmeasured(report: Comparison, reason: str) -> Comparison:
    return replace(report, not_checked=[*report.not_checked, f"The predictions. {reason}"])
