"""From a model to its document."""

from typing import Any

import numpy as np

from veriboost.model.ensemble import Model
from veriboost.model.files.categories import write_categories
from veriboost.model.files.trees import write_tree
from veriboost.settings.params import ObjectiveParams
from veriboost.settings.resolving import OBJECTIVE_BLOCKS, PAIRS_BY_DEFAULT


def write_model(model: Model) -> dict[str, Any]:
    learner = {
        "attributes": model.attributes,
        "feature_names": list(model.schema.names or ()),
        "feature_types": list(model.schema.types or ()),
        "gradient_booster": _write_booster(model),
        "learner_model_param": write_sizes(model) | {"base_score": _portable_base_score(model)},
        "objective": write_objective(model.objective) | _blocks_for_old_releases(model.objective),
    }
    return {"learner": learner, "version": list(model.dialect.version)}


def _write_booster(model: Model) -> dict[str, Any]:
    trees = {
        "cats": write_categories(model.schema.categories, model.dialect),
        "gbtree_model_param": write_tree_counts(model),
        "iteration_indptr": model.round_starts,
        "tree_info": [int(tree.output) for tree in model.trees],
        "trees": [write_tree(tree, i, model.n_features) for i, tree in enumerate(model.trees)],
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
    return _shortest(scores[0]) if len(set(scores)) == 1 else spell(scores)


def _blocks_for_old_releases(objective: ObjectiveParams) -> dict[str, Any]:
    """Without these, releases before 2.0 or 3.0 refuse the file. Later ones ignore them."""
    if objective.name.startswith("rank:"):
        return {"lambda_rank_param": {"fix_list_weight": "0", "num_pairsample": "1"}}
    if objective.name == "reg:squaredlogerror":
        return {"reg_loss_param": {"scale_pos_weight": "1"}}
    return {}


def write_objective(objective: ObjectiveParams) -> dict[str, Any]:
    if objective.name not in OBJECTIVE_BLOCKS:
        return {"name": objective.name}
    key, names = OBJECTIVE_BLOCKS[objective.name]
    block = {name: spell(getattr(objective, name)) for name in names}
    if key == "lambdarank_param":
        block |= {"lambdarank_bias_norm": "1", "lambdarank_unbiased": "0"}
        if objective.lambdarank_num_pair_per_sample is None:
            block["lambdarank_num_pair_per_sample"] = str(PAIRS_BY_DEFAULT)
    return {"name": objective.name, key: block}


def spell(value: Any) -> str:
    """A parameter's value as the string that xgboost would store."""
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, float):
        # Without an exponent, a small number comes back exactly through `read_decimal`.
        small = 1e-10 < value < 1e-4
        return f"{value:.19f}" if small else f"{float(np.float32(value)):.9g}"
    if isinstance(value, tuple):
        return f"[{','.join(map(_shortest, value))}]"
    return str(value)


def _shortest(number: float) -> str:
    digits = np.format_float_scientific(np.float32(number), trim="-", exp_digits=1)
    return digits.replace("e+", "E").replace("e", "E")
