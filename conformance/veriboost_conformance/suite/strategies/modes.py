"""The parameters of xgboost's other ways to train trees, and what the release allows beside each.

A problem names the ways that it uses. "projection" acts only beside "vector_leaves".
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from hypothesis import strategies as st

from ... import oracle
from ..capabilities import CONSTRAINTS
from .choices import optionally, pick, seldom

MODES = ["dropout", "gradient_sampling", "vector_leaves", "projection"]
STARTS = ["update", "continued"]  # from an earlier model

_RULES = oracle.RULES
_CLASHES = [{"update", "continued"}, {"update", "vector_leaves"}]
if _RULES.has_dart_booster:  # later, only the model that is updated must be without dropout
    _CLASHES.append({"update", "dropout"})
if _RULES.limits_vector_leaves:
    _CLASHES += [{"vector_leaves", other} for other in ("categorical", "dropout", *CONSTRAINTS)]
_NEED_BINS = {"categorical", "gradient_sampling"}

_DROPS = optionally(
    one_drop=[True],
    skip_drop=[0.3, 0.5],
    sample_type=["weighted"],
    normalize_type=["forest"],
)
_UPDATERS = ["refresh", "prune", "refresh,prune", "refresh,prune", "prune,refresh"]


def compatible(features: Iterable[str]) -> list[str]:
    """Leave out each feature that xgboost does not combine with one before it."""
    kept: list[str] = []
    for feature in features:
        if not any({feature, other} in _CLASHES for other in kept):
            kept.append(feature)
    return kept


def allowed_methods(methods: Sequence[str], used: Collection[str]) -> Sequence[str]:
    """Return those of the tree methods that have all these features."""
    if "vector_leaves" in used:
        return ["hist"]
    return [method for method in methods if method != "exact" or _NEED_BINS.isdisjoint(used)]


def mode_parameters(draw: st.DrawFn, used: Collection[str], outputs: int) -> dict[str, Any]:
    """Draw the parameters of the ways that are used, for a model with this many outputs."""
    params: dict[str, Any] = {}
    if "dropout" in used:
        params |= {"rate_drop": pick(draw, [0.5, 1, 0.2, 0]), **draw(_DROPS)}
        if _RULES.has_dart_booster or seldom(draw, 3):
            params["booster"] = "dart"
    if "gradient_sampling" in used:
        params["sampling_method"] = "gradient_based"
        params["subsample"] = pick(draw, [0.5, 0.9, 0.75, 0.29, 0.1])
    if "vector_leaves" in used:
        params["multi_strategy"] = "multi_output_tree"
        may_project = _RULES.has_multi_projection and "monotone_constraints" not in used
        if "projection" in used and may_project and outputs > 1:
            params["multi_projection_ratio"] = pick(draw, [0.5, 0.7, 0.99])
    if "unbiased" in used:
        params["lambdarank_unbiased"] = True
    if not {"dropout", "gradient_sampling", "projection"}.isdisjoint(used):
        params["seed"] = draw(st.integers(0, 2**31))
    return params


def earlier_features(draw: st.DrawFn, used: Collection[str]) -> list[str]:
    """Draw what the earlier model used. It can lack a way of training that the later one has."""
    optional = [*MODES, *CONSTRAINTS]
    if _RULES.has_dart_booster:  # which cannot be changed
        optional.remove("dropout")
    barred = ["dropout"] if "update" in used else []
    kept = [name for name in used if name not in barred]
    return [name for name in kept if name not in optional or not seldom(draw, 4)]


def going_on(draw: st.DrawFn, params: dict[str, Any], used: Collection[str]) -> dict[str, Any]:
    """Return the parameters for a training that starts from a model, which has the intercept."""
    params = {name: value for name, value in params.items() if name != "base_score"}
    if "update" not in used:
        return params
    params |= {"process_type": "update", "updater": pick(draw, _UPDATERS)}
    if "refresh" in params["updater"] and not _RULES.refresh_ignores_monotone:
        params.pop("monotone_constraints", None)
    if "prune" in params["updater"]:
        params |= {"gamma": pick(draw, [1, 0, 0.25, 4, 30]), "max_depth": pick(draw, [6, 1, 2])}
    return params | ({"refresh_leaf": False} if seldom(draw, 4) else {})
