"""The comparison of two models."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..models import read_model
from ..report import Report, Verdict
from .differences import describe, first_difference, model_differences, one_sided_names


def compare(
    model_a: Any,
    model_b: Any,
    X: Any = None,
    y: Any = None,
    params: Any = None,
    *,
    progress: Callable[[int, int], object] | None = None,
    **keywords: Any,
) -> Report:
    """Say whether two models are identical, and if not, give the first node that differs.

    Given the training data, as `audit` takes it, the report also has a cause. Its name is "tie",
    "rounding", "cuts", "sample" or "real", or "unknown" if the data explains neither model.
    The keywords are the audit's: `sample_weight`, `base_margin`, `qid`, `label_bounds`, `missing`
    and `dialect`.
    """
    a, b = read_model(model_a), read_model(model_b)
    difference, compared = first_difference(a, b)
    findings = [*model_differences(a, b), *([describe(difference, a, b)] if difference else [])]
    verdict, unchecked = Verdict.DIFFERS if findings else Verdict.IDENTICAL, one_sided_names(a, b)
    report = Report(verdict, findings, None, len(compared), sum(compared), not_checked=[*unchecked])
    if X is None:
        for name, value in {"y": y, "params": params, **keywords}.items():
            if value is not None:
                raise InputError(f"{name} serves to explain a difference, which needs X too.")
        return report

    # Only now, as they bring numba.
    from ..auditing.reading.arguments import read_inputs
    from .causes import cause_of, cause_outside_the_trees

    if {a.library, b.library} != {"xgboost"}:
        raise InputError("Only for xgboost's models can data explain a difference: leave it out.")
    first = read_inputs(a, X, y, params, **keywords)
    if report.ok:
        return report
    cause = cause_outside_the_trees(first, b, report.findings)
    if cause or difference is None:
        return replace(report, cause=cause)
    second = read_inputs(b, X, y, params, **keywords)
    cause, notes = cause_of(difference, first, second, progress)
    return replace(report, cause=cause, notes=notes)
