"""From a model to its document."""

from typing import Any

from veriboost.model.batches import in_batches
from veriboost.model.ensemble import Model
from veriboost.model.files.categories import write_categories
from veriboost.model.files.columns import ObjectsToWrite
from veriboost.model.files.trees import write_trees
from veriboost.objectives import make_objective
from veriboost.settings.values import shortest, spell


def write_model(model: Model) -> dict[str, Any]:
    objective = make_objective(model.objective, model.dialect)
    learner = {
        "attributes": model.attributes,
        "feature_names": list(model.schema.names or ()),
        "feature_types": list(model.schema.types or ()),
        "gradient_booster": _write_booster(model),
        "learner_model_param": write_sizes(model) | {"base_score": _portable_base_score(model)},
        "objective": objective.saved(model.objective_state)
        | dict(objective.blocks_for_old_releases),
    }
    return {"learner": learner, "version": list(model.dialect.version)}


def _write_booster(model: Model) -> dict[str, Any]:
    batches = ((len(b.trees), write_trees(b, model.n_features)) for b in in_batches(model.trees))
    trees = {
        "cats": write_categories(model.schema.categories, model.dialect),
        "gbtree_model_param": write_tree_counts(model),
        "iteration_indptr": model.round_starts,
        "tree_info": [int(tree.output) for tree in model.trees],
        "trees": ObjectsToWrite(len(model.trees), batches),
    }
    gbtree = {"name": "gbtree", "model": trees}
    if model.tree_weights is None:
        return gbtree
    # Every release reads this form. Up to 3.2 they load the newer one and ignore its weights.
    return {"name": "dart", "gbtree": gbtree, "weight_drop": list(model.tree_weights)}


def write_tree_counts(model: Model) -> dict[str, str]:
    return {"num_parallel_tree": str(model.num_parallel_tree), "num_trees": str(len(model.trees))}


def write_sizes(model: Model) -> dict[str, str]:
    return {
        "base_score": spell(tuple(model.intercepts().tolist())),
        "boost_from_average": spell(model.boost_from_average),
        "num_class": str(model.objective.num_class),
        "num_feature": str(model.n_features),
        "num_target": str(model.n_targets),
    }


def _portable_base_score(model: Model) -> str:
    """A lone number where one will do: releases before 3.1 silently read a list as 0.5."""
    scores = model.base_score
    return shortest(scores[0]) if len(set(scores)) == 1 else spell(scores)
