"""From a document to a model, or to one sentence on what is wrong with it."""

from typing import Any

import numpy as np

from veriboost.model.ensemble import Model
from veriboost.model.files.categories import read_categories
from veriboost.model.files.columns import StoredObjects
from veriboost.model.files.fields import Fields
from veriboost.model.files.tree_fields import with_the_same_keys
from veriboost.model.files.trees import read_trees
from veriboost.model.schema import FEATURE_TYPES, Schema
from veriboost.objectives import OBJECTIVES, Objective
from veriboost.settings import values
from veriboost.settings.dialects import DIALECTS, Dialect
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import ObjectiveParams
from veriboost.settings.parsing import READERS
from veriboost.settings.resolving import objective_params


def read_model(document: Any, default_dialect: Dialect) -> Model:
    if isinstance(document, list):
        raise XGBoostError("it is a list, as dump_model writes; only save_model's files load.")
    top = Fields(document, "the file")
    if "Model" in top:  # a snapshot of xgboost's, with the configuration beside the model
        top = top.child("Model")
    learner = top.child("learner")
    sizes = learner.child("learner_model_param")
    model = Model(
        dialect=read_dialect(top) or default_dialect,
        objective=_read_objective(learner.child("objective"), sizes),
        n_features=sizes.parameter("num_feature", values.whole(0)),
        n_targets=sizes.parameter("num_target", READERS["num_target"], "1"),
        base_score=sizes.parameter("base_score", READERS["base_score"]),
        boost_from_average=sizes.parameter("boost_from_average", values.flag, "0"),
        attributes=_read_attributes(learner.child("attributes")),
    )
    if len(model.base_score) not in (1, model.n_outputs):
        raise sizes.fault(
            f"base_score has {len(model.base_score)} values for {model.n_outputs} outputs"
        )
    model.objective_state = _read_objective_state(learner.child("objective"))
    booster = learner.child("gradient_booster")
    ensemble = _ensemble_of(booster)
    _read_trees(ensemble, model)
    model.round_starts = _read_round_starts(ensemble, model)
    model.tree_weights = _read_tree_weights(
        booster if "weight_drop" in booster else ensemble, len(model.trees)
    )
    model.schema = _read_schema(learner, ensemble, model.n_features)
    return model


def read_dialect(top: Fields) -> Dialect | None:
    """The dialect of the release that wrote a document, if veriboost has it."""
    release = tuple(top.integers("version")[:2]) if "version" in top else None
    return next((known for known in DIALECTS.values() if known.version[:2] == release), None)


def _read_objective(objective: Fields, sizes: Fields) -> ObjectiveParams:
    params = {"objective": objective.get("name", str)}
    key, names = OBJECTIVES.get(params["objective"], Objective).block
    if key in objective:
        block = objective.child(key)
        params |= {name: block.parameter(name, READERS[name]) for name in names if name in block}
    params["num_class"] = sizes.parameter("num_class", READERS["num_class"])
    return objective_params(params, ObjectiveParams())


def _read_objective_state(objective: Fields) -> dict[str, np.ndarray]:
    keys = OBJECTIVES.get(objective.get("name", str), Objective).state_keys
    return {key: objective.floats(key) for key in keys if key in objective}


def _read_attributes(attributes: Fields) -> dict[str, str]:
    return {key: attributes.get(key, str) for key in attributes.content}


def _ensemble_of(booster: Fields) -> Fields:
    name = booster.get("name", str)
    if name not in ("gbtree", "dart"):
        raise XGBoostError(f"its booster, {name!r:.40}, is not supported; only tree models are.")
    return (booster.child("gbtree") if name == "dart" else booster).child("model")


def _read_trees(ensemble: Fields, model: Model) -> None:
    counts = ensemble.child("gbtree_model_param")
    model.num_parallel_tree = counts.parameter("num_parallel_tree", values.whole(1), "1")
    n_trees = counts.parameter("num_trees", values.whole(0))
    trees = ensemble.get("trees")
    if not isinstance(trees, list | StoredObjects):
        raise ensemble.fault("trees is not a list")
    if len(trees) != n_trees:
        raise ensemble.fault(f"trees has {len(trees)} entries instead of {n_trees}")
    outputs = ensemble.integers("tree_info", n_trees)
    for index in np.flatnonzero((outputs < 0) | (outputs >= model.n_outputs)):
        raise ensemble.fault(f"tree {index} adds to output {outputs[index]} of {model.n_outputs}")
    for alike in with_the_same_keys(trees):
        model.trees += read_trees(alike, outputs, model)


def _read_round_starts(ensemble: Fields, model: Model) -> list[int]:
    n_trees = len(model.trees)
    if "iteration_indptr" in ensemble:
        starts = ensemble.integers("iteration_indptr").tolist()
    else:  # before xgboost 2.0
        starts = list(range(0, n_trees + 1, model.num_parallel_tree * model.n_outputs))
    if starts[:1] != [0] or starts[-1] != n_trees or starts != sorted(starts):
        raise ensemble.fault(f"the {n_trees} trees do not divide into rounds")
    return starts


def _read_tree_weights(holder: Fields, n_trees: int) -> np.ndarray | None:
    if "weight_drop" not in holder:
        return None
    weights = holder.floats("weight_drop", n_trees)
    if not np.isfinite(weights).all():
        raise holder.fault("weight_drop is not finite")
    return weights


def _read_schema(learner: Fields, ensemble: Fields, n_features: int) -> Schema:
    names, types = learner.strings("feature_names"), learner.strings("feature_types")
    for key, items in (("feature_names", names), ("feature_types", types)):
        if n_features and len(items) not in (0, n_features):
            raise learner.fault(f"{key} has {len(items)} entries instead of {n_features}")
    if not set(types) <= set(FEATURE_TYPES):
        raise learner.fault(f"feature_types may only hold {', '.join(FEATURE_TYPES)}")
    categories = read_categories(ensemble.child("cats"), n_features) if "cats" in ensemble else None
    return Schema(names or None, types or None, categories)
