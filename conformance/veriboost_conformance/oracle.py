"""The installed xgboost as the standard, and the three cases in which identity cannot be asked."""

import bisect
import platform
import sys
from dataclasses import replace
from typing import Any

import xgboost

from .auditing import audit, model_sums_are_exact
from .comparing import compare
from .dataset import Dataset
from .models import Model, read_model
from .report import Report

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


def train(data: Dataset, params: dict[str, Any], rounds: int, **keywords: Any) -> xgboost.Booster:
    """Train on one thread: on more, xgboost's multiclass intercept depends on their number."""
    return xgboost.train({**params, "nthread": 1}, data.dmatrix(xgboost), rounds, **keywords)


def hold_to_xgboost(model: Any, standard: Any, data: Dataset, params: dict[str, Any]) -> Report:
    """Compare a model with xgboost's. Where xgboost has no single answer, audit it instead."""
    ours, theirs = read_model(model), read_model(standard)
    comparison = compare(ours, theirs)
    # Rounding cannot change the number of trees, which an audit does not check.
    if comparison.ok or len(ours.trees) != len(theirs.trees):
        return comparison
    evidence = (data.features, data.labels, params)
    so_far = _up_to_tree(theirs, comparison.findings[0].tree or 0)
    reason = caveat()
    if reason is None and not model_sums_are_exact(so_far, *evidence, **data.extras):
        reason = "Float64 cannot add these gradients exactly, so the order of additions matters"
    if reason is None:
        return comparison
    report = audit(ours, *evidence, **data.extras)
    note = f"{reason}: the model is not xgboost's ({comparison.findings[0]}), and was audited."
    return replace(report, notes=[note, *report.notes])


def _up_to_tree(model: Model, index: int) -> Model:
    """Drop the rounds after this tree's: their sums cannot explain a difference in it."""
    starts = model.round_starts[: bisect.bisect_right(model.round_starts, index) + 1]
    return replace(model, trees=model.trees[: starts[-1]], round_starts=starts)
