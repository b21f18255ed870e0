"""From parsed parameters to what the engine is told, with the checks that span several."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from veriboost.settings import parsing
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError, warn
from veriboost.settings.params import ObjectiveParams, TreeParams

_RENAMED_OBJECTIVES = {"reg:linear": "reg:squarederror"}
PAIRS_BY_DEFAULT = 2**32 - 1  # how xgboost spells "not set"

_WEIGHTED = ("reg_loss_param", ("scale_pos_weight",))
_SOFTMAX = ("softmax_multiclass_param", ("num_class",))
_RANKING = (
    "lambdarank_param",
    (
        "lambdarank_pair_method",
        "lambdarank_num_pair_per_sample",
        "lambdarank_normalization",
        "lambdarank_score_normalization",
        "ndcg_exp_gain",
    ),
)
# For each objective that has parameters: their block in a model file, and their names.
OBJECTIVE_BLOCKS: dict[str, tuple[str, tuple[str, ...]]] = {
    "reg:squarederror": _WEIGHTED,
    "reg:logistic": _WEIGHTED,
    "reg:gamma": _WEIGHTED,
    "binary:logistic": _WEIGHTED,
    "binary:logitraw": _WEIGHTED,
    "multi:softmax": _SOFTMAX,
    "multi:softprob": _SOFTMAX,
    "count:poisson": ("poisson_regression_param", ("max_delta_step",)),
    "reg:tweedie": ("tweedie_regression_param", ("tweedie_variance_power",)),
    "reg:pseudohubererror": ("pseudo_huber_param", ("huber_slope",)),
    "reg:quantileerror": ("quantile_loss_param", ("quantile_alpha",)),
    "reg:expectileerror": ("expectile_loss_param", ("expectile_alpha",)),
    "survival:aft": ("aft_loss_param", ("aft_loss_distribution", "aft_loss_distribution_scale")),
    "rank:pairwise": _RANKING,
    "rank:ndcg": _RANKING,
    "rank:map": _RANKING,
}
_METRIC_BLOCKS = {
    "mphe": OBJECTIVE_BLOCKS["reg:pseudohubererror"],
    "quantile": OBJECTIVE_BLOCKS["reg:quantileerror"],
    "expectile": OBJECTIVE_BLOCKS["reg:expectileerror"],
    "aft-nloglik": OBJECTIVE_BLOCKS["survival:aft"],
    "ndcg": ("lambdarank_param", ("ndcg_exp_gain",)),
}


def metric_block(metric: str) -> tuple[str, tuple[str, ...]]:
    """A metric's block in a configuration, and the names of its parameters. Most have none."""
    return _METRIC_BLOCKS.get(metric.partition("@")[0].removesuffix("-"), ("", ()))


def objective_params(params: Mapping[str, Any], stored: ObjectiveParams) -> ObjectiveParams:
    """Lay `params` over the objective that a model already has."""
    name = params.get("objective", stored.name)
    given = {key: params[key] for key in params.keys() & parsing.OBJECTIVE.keys()}
    if given.get("lambdarank_num_pair_per_sample") == PAIRS_BY_DEFAULT:
        given["lambdarank_num_pair_per_sample"] = None
    return replace(stored, name=_RENAMED_OBJECTIVES.get(name, name), **given)


def tree_params(
    params: Mapping[str, Any],
    dialect: Dialect,
    n_features: int,
    feature_names: Sequence[str] | None,
) -> TreeParams:
    given = {key: params[key] for key in params.keys() & parsing.TREE.keys()}
    if given.get("tree_method") == "auto":
        del given["tree_method"]
    if params.get("objective") == "count:poisson":
        given.setdefault("max_delta_step", dialect.poisson_max_delta_step)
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
    resolved = TreeParams(**given)
    if resolved.tree_method == "exact":
        _check_exact(resolved)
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


def warn_of_unused(params: Mapping[str, Any], objective: ObjectiveParams, tree: TreeParams) -> None:
    """Tell the user of real parameters that this objective or tree method never reads."""
    used = {"num_class", "max_delta_step", *OBJECTIVE_BLOCKS.get(objective.name, ("", ()))[1]}
    for metric in params.get("eval_metric", ()):
        used.update(metric_block(metric)[1])
    for name in sorted(params.keys() & parsing.OBJECTIVE.keys() - used):
        if params[name] != getattr(ObjectiveParams, name):
            warn(f"The parameter {name!r} is not used by {objective.name}.")
    if tree.tree_method == "exact":
        for name in ("grow_policy", "max_leaves", "max_bin"):
            if getattr(tree, name) != getattr(TreeParams, name):
                warn(f"The parameter {name!r} is not used by tree_method='exact'.")
