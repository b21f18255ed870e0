"""From parsed parameters to what the engine is told, with the checks that span several."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import (
    DROPOUT,
    OBJECTIVE,
    TREE,
    DropoutParams,
    ObjectiveParams,
    TreeParams,
)

_RENAMED_OBJECTIVES = {"reg:linear": "reg:squarederror"}


def objective_params(params: Mapping[str, Any], stored: ObjectiveParams) -> ObjectiveParams:
    """Lay `params` over the objective that a model already has."""
    name = params.get("objective", stored.name)
    given = {key: params[key] for key in params.keys() & OBJECTIVE.keys()}
    return replace(stored, name=_RENAMED_OBJECTIVES.get(name, name), **given)


def dropout_params(params: Mapping[str, Any]) -> DropoutParams:
    return DropoutParams(**{key: params[key] for key in params.keys() & DROPOUT.keys()})


def tree_params(
    params: Mapping[str, Any],
    dialect: Dialect,
    n_features: int,
    feature_names: Sequence[str] | None,
) -> TreeParams:
    """Pick out the trees' parameters, with constraints that go by position."""
    given = {key: params[key] for key in params.keys() & TREE.keys()}
    if given.get("tree_method") == "auto":
        del given["tree_method"]
    given.setdefault("max_cat_to_onehot", dialect.default_max_cat_to_onehot)
    if given.get("monotone_constraints") is not None:
        given["monotone_constraints"] = _directions(
            given["monotone_constraints"], n_features, feature_names
        )
    if "interaction_constraints" in given:
        given["interaction_constraints"] = tuple(
            tuple(_position("interaction", item, n_features, feature_names) for item in group)
            for group in given["interaction_constraints"]
        )
    resolved = TreeParams(
        **given,
        in_order=params.get("in_order", False),
        dropout=dropout_params(params),
        updaters=params.get("updater", ()),
    )
    if resolved.tree_method == "exact" and not resolved.updaters:
        _check_exact(resolved)
    if resolved.order_free:
        _check_order_free(resolved)
    return resolved


def _directions(
    given: tuple[int, ...] | dict[str, int], n_features: int, names: Sequence[str] | None
) -> tuple[int, ...]:
    if not given:
        return ()
    if isinstance(given, dict):
        by_position = {_position("monotone", key, n_features, names): given[key] for key in given}
        return tuple(by_position.get(feature, 0) for feature in range(n_features))
    if len(given) > n_features:
        raise XGBoostError(
            f"monotone_constraints has {len(given)} entries, but the data has {n_features} columns."
        )
    return given + (0,) * (n_features - len(given))


def _position(kind: str, feature: int | str, n_features: int, names: Sequence[str] | None) -> int:
    if isinstance(feature, str):
        if feature not in (names or ()):
            raise XGBoostError(
                f"{kind}_constraints names {feature!r}, which is not a feature name of the data."
            )
        return (names or ()).index(feature)
    if feature >= n_features:
        raise XGBoostError(
            f"{kind}_constraints names column {feature}, but the data has {n_features} columns."
        )
    return feature


def _check_exact(params: TreeParams) -> None:
    if params.max_depth == 0:
        raise XGBoostError("tree_method='exact' needs a max_depth of 1 or more.")
    if params.colsample_bynode != 1:
        raise XGBoostError("tree_method='exact' does not support colsample_bynode.")
    if params.samples_by_gradient:
        raise XGBoostError("tree_method='exact' does not support gradient_based sampling.")


def _check_order_free(params: TreeParams) -> None:
    if params.samples_by_gradient or params.multi_projection_ratio < 1:
        what = "gradient_based sampling" if params.samples_by_gradient else "multi_projection_ratio"
        raise XGBoostError(
            f"{what} is not supported with order_free or on Dask, "
            "because its gradients cannot be added up exactly."
        )
