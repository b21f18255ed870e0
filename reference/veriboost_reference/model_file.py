"""xgboost's JSON model: each tree is a set of arrays indexed by node id."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from .booster import Round
from .extensions.categories import CategorySplit
from .method.tree import Node, walk
from .objectives.registry import find_objective
from .parameters import Parameters

NO_CHILD = -1
NO_INDEX = 2**31 - 1  # the root's parent, and the feature of a pruned node

# Pruning leaves holes among the ids, which the file has to fill.
PRUNED = {
    "base_weights": 0.0,
    "default_left": 1,
    "left_children": NO_CHILD,
    "loss_changes": 0.0,
    "right_children": NO_CHILD,
    "split_conditions": 0.0,
    "split_indices": NO_INDEX,
    "split_type": 0,
    "sum_hessian": 0.0,
}


def base_weight(node: Node, params: Parameters) -> float:
    """Return w; but up to 3.4, hist and approx store η·w at a leaf, unless it is the root."""
    shrinks = params.dialect.shrinks_base_weights and params.tree_method != "exact"
    shrunk = shrinks and node.split is None and node.id != 0
    return node.value if shrunk else node.weight


def node_fields(node: Node, params: Parameters) -> dict[str, float]:
    """Return a node's entry in each array. A leaf keeps its value in place of a threshold."""
    split = node.split
    left, right = [child.id for child in node.children] or [NO_CHILD, NO_CHILD]
    return {
        "base_weights": float(base_weight(node, params)),
        "default_left": int(split.default_left) if split else 0,
        "left_children": left,
        "loss_changes": float(params.dialect.stored_gain(node.gain, params) if split else 0),
        "right_children": right,
        "split_conditions": float(split.threshold if split else node.value),
        "split_indices": split.feature if split else 0,
        "split_type": int(isinstance(split, CategorySplit)),
        "sum_hessian": float(node.cover),
    }


def category_fields(tree: Node) -> dict[str, list[int]]:
    """Lay the sets of all the categorical splits end to end."""
    sets = {
        node.id: sorted(node.split.categories)
        for node in sorted(walk(tree), key=lambda node: node.id)
        if isinstance(node.split, CategorySplit)
    }
    sizes = [len(codes) for codes in sets.values()]
    return {
        "categories": [code for codes in sets.values() for code in codes],
        "categories_nodes": list(sets),
        "categories_segments": list(accumulate(sizes, initial=0))[:-1],
        "categories_sizes": sizes,
    }


def tree_document(tree: Node, tree_id: int, num_feature: int, params: Parameters) -> dict[str, Any]:
    """Return one tree's arrays."""
    fields = {node.id: node_fields(node, params) for node in walk(tree)}
    parents = {child.id: node.id for node in walk(tree) for child in node.children}
    ids = range(max(fields) + 1)
    return {
        **{name: [fields.get(i, PRUNED)[name] for i in ids] for name in PRUNED},
        **category_fields(tree),
        "id": tree_id,
        "parents": [NO_INDEX] + [parents.get(i, 0) for i in ids[1:]],
        "tree_param": {
            "num_deleted": str(len(ids) - len(fields)),
            "num_feature": str(num_feature),
            "num_nodes": str(len(ids)),
            "size_leaf_vector": "1",
        },
    }


def booster_document(
    rounds: Sequence[Round], num_feature: int, params: Parameters
) -> dict[str, Any]:
    """List the trees by round, then by output."""
    trees = [(k, tree) for grown in rounds for k, forest in enumerate(grown) for tree in forest]
    per_round = params.num_output * params.num_parallel_tree
    model = {
        "gbtree_model_param": {
            "num_parallel_tree": str(params.num_parallel_tree),
            "num_trees": str(len(trees)),
        },
        "iteration_indptr": list(range(0, len(trees) + 1, per_round)),
        "tree_info": [output for output, _ in trees],
        "trees": [
            tree_document(tree, tree_id, num_feature, params)
            for tree_id, (_, tree) in enumerate(trees)
        ],
    }
    return {"model": model, "name": "gbtree"}


def model_document(
    rounds: Sequence[Round],
    base_score: Sequence[float],
    num_feature: int,
    attributes: Mapping[str, str],
    params: Parameters,
) -> dict[str, Any]:
    """Return the whole file. Parameters are strings in it, and the intercept is a prediction."""
    learner = {
        "attributes": {**attributes, **params.dialect.attributes},
        "feature_names": [],
        "feature_types": list(params.feature_types),
        "gradient_booster": booster_document(rounds, num_feature, params),
        "learner_model_param": {
            "base_score": "[" + ",".join(f"{float(score):.8E}" for score in base_score) + "]",
            "boost_from_average": str(int(params.base_score is None)),
            "num_class": str(params.num_class),
            "num_feature": str(num_feature),
            "num_target": str(params.num_target),
        },
        "objective": {"name": params.objective, **find_objective(params).saved()},
    }
    return {"learner": learner, "version": list(params.dialect.version)}
