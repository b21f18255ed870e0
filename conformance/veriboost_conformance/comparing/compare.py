"""The comparison of two models."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..models import Model, read_model
from ..report import Report, Verdict
from . import differences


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
    report, difference = _without_data(a, b)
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


def _without_data(a: Model, b: Model) -> tuple[Report, differences.NodeDifference | None]:
    findings = list(differences.model_differences(a, b))
    trees, nodes, difference = 0, 0, None
    for index, pair in enumerate(zip(a.trees, b.trees, strict=False)):
        difference, compared = differences.first_node_difference(index, *pair)
        trees, nodes = trees + 1, nodes + compared
        if difference:
            findings.append(differences.describe(difference, a, b))
            break
    verdict = Verdict.DIFFERS if findings else Verdict.IDENTICAL
    unchecked = list(differences.one_sided_names(a, b))
    return Report(verdict, findings, trees=trees, nodes=nodes, not_checked=unchecked), difference
