"""Giving a booster other parameters, or another model."""

from dataclasses import replace
from typing import Any

import numpy as np

from veriboost.api.booster import checks
from veriboost.api.booster.snapshot import Snapshot, TrainingState
from veriboost.api.threads import platform_of
from veriboost.boosting.tree_methods import cut_parameters
from veriboost.model.ensemble import DEFAULT_BASE_SCORE, Model
from veriboost.objectives import OBJECTIVES, Objective, make_metric, make_objective
from veriboost.settings import parsing, resolving
from veriboost.settings.dialects import DIALECTS
from veriboost.settings.errors import XGBoostError, warn
from veriboost.settings.params import DROPOUT, OBJECTIVE, TREE, ObjectiveParams

# Parameters that a model stores. Once set, the model alone holds them.
_STORED = {
    "base_score",
    "boost_from_average",
    "booster",
    "dialect",
    "num_parallel_tree",
    "num_target",
}
_UPDATE = {"process_type", "updater"}
_RESET_BY_LOADING = (TREE.keys() | DROPOUT.keys() | _UPDATE) - {"order_free", "multi_strategy"}


def without_data(now: Snapshot) -> Snapshot:
    """The booster as xgboost has it after saving and loading, which also ends an update."""
    randomness = now.randomness
    # xgboost 3.2 keeps the column generator with the data. Order-free training never breaks off.
    if randomness and not now.params.get("order_free"):
        randomness = randomness.without_column_generator()
    return Snapshot(now.model, without_update(now.params), randomness)


def without_update(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in _UPDATE}


def with_model(now: Snapshot, model: Model) -> Snapshot:
    params = now.params
    if now.model.n_features or not model.dialect.defers_params:
        params = {name: params[name] for name in params.keys() - _RESET_BY_LOADING}
    randomness = without_data(now).randomness
    return _with_trees_set_aside(Snapshot(model, params, randomness))


def _with_trees_set_aside(now: Snapshot) -> Snapshot:
    """An update starts from no trees, and each of its rounds brings some back."""
    if now.params.get("process_type") != "update" or now.unsaved.trees_to_update:
        return now
    if now.model.tree_weights is not None and now.model.trees:
        raise XGBoostError("process_type='update' does not support a model that DART has trained.")
    unsaved = now.unsaved._replace(trees_to_update=now.model.trees)
    return Snapshot(now.model.keep_rounds(range(0)), now.params, now.randomness, unsaved)


def configured(now: Snapshot, new: dict[str, Any]) -> Snapshot:
    """The snapshot with these parsed parameters."""
    if "objective" in new and now.is_fitted and not now.training:
        now, new = _with_objective_named(now, new)
    params = now.params | {name: new[name] for name in new.keys() - _STORED}
    if "eval_metric" in new:
        names = now.params.get("eval_metric", ()) + new["eval_metric"]
        params["eval_metric"] = tuple(dict.fromkeys(names))
    keeps_platform = platform_of(params) == now.model.dialect.platform
    if now.training and new.keys() <= parsing.GROWTH_ONLY and keeps_platform:
        return retuned(now, now.training, params)
    if new.get("num_class", 0) > 1 and "objective" not in params and not now.is_fitted:
        new = new | {"objective": "multi:softmax"}
    model = _with_params(now, new)
    make_objective(model.objective, model.dialect)
    for name in new.get("eval_metric", ()):
        make_metric(name, model.objective, model.dialect)
    randomness = now.randomness if model.dialect.name == now.model.dialect.name else None
    if randomness and params.get("seed", 0) != now.params.get("seed", 0):
        randomness = randomness.copy()
        randomness.reseed(params["seed"])
    return _with_trees_set_aside(Snapshot(model, params, randomness, now.unsaved))


def _with_objective_named(now: Snapshot, new: dict[str, Any]) -> tuple[Snapshot, dict[str, Any]]:
    """A loaded model forgets what was stated. So an objective that is named brings its defaults."""
    named, model = OBJECTIVES.get(new["objective"], Objective), now.model
    new = {name: value for name, value in named.tree_defaults(model.dialect).items() if value} | new
    if resolving.objective_params(new, model.objective).name == model.objective.name:
        return now, new
    objective = ObjectiveParams(model.objective.name, num_class=model.objective.num_class)
    params = {
        name: now.params[name] for name in now.params if name in TREE or name not in OBJECTIVE
    }
    unsaved = now.unsaved._replace(objective_state={})
    return Snapshot(replace(model, objective=objective), params, now.randomness, unsaved), new


def retuned(now: Snapshot, training: TrainingState, params: dict[str, Any]) -> Snapshot:
    """Change how trees grow without losing the training margins: schedules do it each round."""
    now = now.with_changes(params=params)
    tree = now.tree_params()
    checks.check_growth(training.data, tree, now.model, now.objective, training.matrix._n_batches)
    training.matrix._prepare_training(training.data, tree, now.model.dialect)
    cuts = training.cuts if cut_parameters(tree) == cut_parameters(training.tree) else None
    return now.with_changes(training=training._replace(tree=tree, cuts=cuts))


def _with_params(now: Snapshot, params: dict[str, Any]) -> Model:
    """The model with those parameters that it stores."""
    old = now.model
    model = replace(
        old,
        dialect=DIALECTS[params.get("dialect", old.dialect.name)],
        objective=resolving.objective_params(params, old.objective),
        n_targets=params.get("num_target", old.n_targets),
        boost_from_average=params.get("boost_from_average", old.boost_from_average),
    )
    n_parallel = params.get("num_parallel_tree", old.num_parallel_tree)
    if not now.is_fitted:
        model.num_parallel_tree = n_parallel
    elif n_parallel != old.num_parallel_tree:
        warn(
            f"num_parallel_tree={n_parallel} is not used; the model keeps {old.num_parallel_tree}."
        )
    if "base_score" in params:
        model.base_score = params["base_score"] or (DEFAULT_BASE_SCORE,)
        model.boost_from_average = False
    if model.dialect.has_dart_booster and "booster" in params:
        model.tree_weights = _weights_under(params["booster"], model, now.is_fitted)
    if now.is_fitted and model.n_outputs != old.n_outputs:
        raise XGBoostError(
            f"The parameters ask for {model.n_outputs} outputs, "
            f"but the model has trees for {old.n_outputs}."
        )
    if model.n_features:
        checks.check_base_score(model, model.n_outputs)
    return model


def _weights_under(booster: str, model: Model, is_fitted: bool) -> np.ndarray | None:
    """The trees' weights where DART is a booster of its own. To have any is to be that booster."""
    if (booster == "dart") == (model.tree_weights is not None):
        return model.tree_weights
    if is_fitted:
        raise XGBoostError(
            f"In dialect {model.dialect.name}, booster={booster!r} would discard the trees, which "
            "come from the other booster; leave it out, or use 3.4 or later."
        )
    return np.empty(0, np.float32) if booster == "dart" else None
