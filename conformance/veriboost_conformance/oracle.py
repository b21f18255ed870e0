"""The installed xgboost as the standard, and the cases in which identity cannot be asked."""

import platform
import sys
from dataclasses import replace
from typing import Any

import xgboost

from .auditing import audit, conforms_with_known_defects, model_sums_are_exact
from .comparing import compare
from .dataset import Dataset
from .report import Finding, Report

VERSION: str = xgboost.__version__
_RELEASE = tuple(int(part) for part in VERSION.split(".")[:2])
DIALECT = "3.2" if _RELEASE < (3, 3) else "3.4" if _RELEASE < (3, 5) else "3.5"


def caveat() -> str | None:
    """Say why this installation of xgboost may not compute what its dialect describes."""
    if sys.platform != "linux" or platform.machine() != "x86_64":
        return "Away from x86-64 Linux, xgboost samples and rounds in other ways"
    if "{}.{}".format(*_RELEASE) != DIALECT:
        return f"xgboost {VERSION} has no dialect of its own, and {DIALECT} is the nearest"
    return None


def draws_other_columns(params: dict[str, Any]) -> bool:
    """The dialects before 3.5 shuffle as PyPI's `xgboost` does, which is built with GCC 10."""
    compiler = xgboost.build_info().get("GCC_VERSION", [0])[0]
    rates = [float(params.get(f"colsample_by{scope}") or 1) for scope in ("tree", "level", "node")]
    return DIALECT != "3.5" and compiler > 10 and min(rates) < 1


def train(data: Dataset, params: dict[str, Any], rounds: int, **keywords: Any) -> xgboost.Booster:
    """Train on one thread: on more, xgboost's multiclass intercept depends on their number."""
    return xgboost.train({**params, "nthread": 1}, data.dmatrix(xgboost), rounds, **keywords)


def hold_to_xgboost(model: Any, standard: Any, data: Dataset, params: dict[str, Any]) -> Report:
    """Compare a model with xgboost's. Where xgboost has no single answer, audit it instead."""
    comparison = compare(model, standard)
    if comparison.ok:
        return comparison
    reason = _reason_to_audit(comparison.findings[0], standard, data, params)
    if reason is None:
        return comparison
    report = audit_on(model, data, params)
    note = f"{reason}: the model is not xgboost's ({comparison.findings[0]}), and was audited."
    return replace(report, notes=[note, *report.notes])


def audit_on(model: Any, data: Dataset, params: dict[str, Any], **keywords: Any) -> Report:
    X, y, params = _evidence(data, params)
    return audit(model, X, y, params, **data.extras, **keywords)


def follows_its_dialect(model: Any, data: Dataset, params: dict[str, Any]) -> bool:
    return conforms_with_known_defects(model, *_evidence(data, params), **data.extras)


def breaks_constraints(standard: Any, data: Dataset, params: dict[str, Any]) -> set[int | None]:
    """Return the trees in which xgboost breaks interaction constraints, as in approx forests."""
    if params.get("tree_method") != "approx" or "interaction_constraints" not in params:
        return set()
    findings = audit_on(standard, data, params).findings
    return {finding.tree for finding in findings if finding.check == "interaction"}


def _reason_to_audit(
    difference: Finding, standard: Any, data: Dataset, params: dict[str, Any]
) -> str | None:
    tree = difference.tree
    if tree is None:  # no sum explains a lost tree, and an audit would not notice it
        return caveat() if difference.check == "intercept" else None
    if tree in breaks_constraints(standard, data, params):
        return "xgboost's own tree breaks the interaction constraints"
    if not model_sums_are_exact(standard, *_evidence(data, params), tree=tree, **data.extras):
        return "Float64 cannot add this tree's gradients exactly, so the order of additions matters"
    if draws_other_columns(params):
        return "This build of xgboost, like xgboost-cpu, draws some column samples in another way"
    return caveat()


def _evidence(data: Dataset, params: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    if data.feature_weights is not None:
        params = params | {"feature_weights": data.feature_weights.tolist()}
    return data.features, data.labels, params
