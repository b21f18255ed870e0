"""The installed xgboost as the test oracle, and the cases in which it has no single answer."""

from dataclasses import replace
from typing import Any

import xgboost
from veriboost.probe import unpatched_xgboost
from veriboost_reference.dialects import RELEASES
from veriboost_reference.inputs.installed import release_of

from .auditing import model_sums_are_exact
from .auditing.reading.arguments import read_inputs
from .auditing.verdict import run_audit
from .comparing import compare
from .dataset import Dataset
from .dialects import DIALECTS
from .platforms import HOST, HOST_IS_MEASURED
from .report import Cause, Finding, Obstacle, Report

VERSION: str = xgboost.__version__
# The dialect of that release, or else the next one after it, or else the newest.
_NAMES = [release.name for release in RELEASES]
DIALECT = next((name for name in _NAMES if release_of(name) >= release_of(VERSION)), _NAMES[-1])
RULES = DIALECTS[DIALECT]


def is_before(release: str) -> bool:
    """Say whether the installed xgboost's dialect is that of a release before this one."""
    return release_of(DIALECT) < release_of(release)


def caveat() -> str | None:
    """Say why this installation of xgboost may not compute what its dialect describes."""
    if not HOST_IS_MEASURED:
        return "Away from x86-64 Linux and Windows, xgboost may round in other ways"
    if release_of(VERSION) != release_of(DIALECT):
        return f"xgboost {VERSION} has no dialect of its own, and {DIALECT} is the nearest"
    return None


def with_same_rows(params: dict[str, Any]) -> dict[str, Any]:
    """Return parameters that sample the rows of `train`, which may take one thread."""
    by_gradient = params.get("sampling_method") == "gradient_based"
    by_thread = HOST.samples_rows_by_thread or (by_gradient and RULES.skips_certain_rows)
    depends = by_thread and float(params.get("subsample") or 1) < 1
    return params | {"nthread": 1} if depends else params


@unpatched_xgboost()
def train(data: Dataset, params: dict[str, Any], rounds: int, **keywords: Any) -> xgboost.Booster:
    """Train on one thread: on more, xgboost's multiclass intercept depends on their number."""
    return xgboost.train({**params, "nthread": 1}, data.dmatrix(xgboost), rounds, **keywords)


def hold_to_xgboost(
    model: Any, standard: Any, data: Dataset, params: dict[str, Any], **keywords: Any
) -> Report:
    """Compare a model with xgboost's. Where xgboost has no single answer, audit it instead."""
    comparison = compare(model, standard)
    if comparison.ok:
        return comparison
    ambiguity = find_ambiguity(comparison.findings[0], standard, data, params, **keywords)
    if ambiguity is None:
        return comparison
    report = audit_on(model, data, params, **keywords)
    note = f"{ambiguity}: the model is not xgboost's ({comparison.findings[0]}), and was audited."
    return replace(report, notes=[note, *report.notes])


def audit_on(model: Any, data: Dataset, params: dict[str, Any], **keywords: Any) -> Report:
    """Audit a model on a `Dataset`. It has just been trained, so its version is the true one."""
    X, y, params = _arguments(data, params)
    inputs = read_inputs(model, X, y, params, **data.extras, **keywords, may_be_restamped=False)
    return run_audit(inputs)


def passes_but_for_rounding(report: Report) -> bool:
    """Say whether an audit would pass, but for the quirks that an order of additions can meet.

    Those are a leaf without rows, a very light leaf that holds its own rows' numbers, and a best
    split whose midpoint was rounded out of its gap.
    """
    return report.obstacles <= {Obstacle.EMPTY_LEAF, Obstacle.LIGHT_LEAF, Obstacle.MIDPOINT}


def find_ambiguity(
    difference: Finding, standard: Any, data: Dataset, params: dict[str, Any], **keywords: Any
) -> Cause | None:
    """Say why a right model could differ from xgboost's, `standard`, at this place, if it could.

    The keywords are the audit's.
    """
    tree = difference.tree
    installation = Cause("installation", reason) if (reason := caveat()) else None
    if tree is None:  # no sum explains a lost tree, and an audit would not notice it
        return installation if difference.check == "intercept" else None
    if _breaks_constraints(standard, tree, data, params, **keywords):
        return Cause("interaction", "xgboost's own tree breaks the interaction constraints")
    keywords |= data.extras
    if not model_sums_are_exact(standard, *_arguments(data, params), tree=tree, **keywords):
        why = "Float64 cannot add this tree's gradients exactly, so the order of additions matters"
        return Cause("sums", why)
    if _draws_other_columns(params):
        why = "This build of xgboost, like xgboost-cpu, draws some column samples in another way"
        return Cause("compiler", why)
    return installation


def _breaks_constraints(
    standard: Any, tree: int, data: Dataset, params: dict[str, Any], **keywords: Any
) -> bool:
    """Say whether a tree of xgboost's breaks the interaction constraints, as in approx forests."""
    if params.get("tree_method") != "approx" or "interaction_constraints" not in params:
        return False
    findings = audit_on(standard, data, params, **keywords).findings
    return any((finding.check, finding.tree) == ("interaction", tree) for finding in findings)


def _draws_other_columns(params: dict[str, Any]) -> bool:
    """The dialects before 3.5 shuffle as PyPI's `xgboost` does, which is built with GCC 10."""
    compiler = xgboost.build_info().get("GCC_VERSION", [0])[0]
    rates = [float(params.get(f"colsample_by{scope}") or 1) for scope in ("tree", "level", "node")]
    return is_before("3.5") and compiler > 10 and min(rates) < 1


def _arguments(data: Dataset, params: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """Return the audit's X, y and params. It takes feature weights as a parameter."""
    if data.feature_weights is not None:
        params = params | {"feature_weights": data.feature_weights.tolist()}
    return data.features, data.labels, params
