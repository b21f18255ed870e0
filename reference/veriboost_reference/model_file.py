"""xgboost's JSON model: each tree is a set of arrays indexed by node id."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from .extensions.categories import NO_THRESHOLD, CategorySplit
from .extensions.ensemble import Ensemble, Term, VectorNode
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


def node_fields(node: Node, is_shrunk: bool, params: Parameters) -> dict[str, float]:
    """Return a node's entry in each array. A leaf keeps its value in place of a threshold."""
    split = node.split
    left, right = [child.id for child in node.children] or [NO_CHILD, NO_CHILD]
    return {
        "base_weights": float(node.value if is_shrunk else node.weight),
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


def tree_document(term: Term, tree_id: int, num_feature: int, params: Parameters) -> dict[str, Any]:
    """Return one tree's arrays."""
    tree = term.tree
    fields = {node.id: node_fields(node, node.id in term.shrunk, params) for node in walk(tree)}
    parents = {child.id: node.id for node in walk(tree) for child in node.children}
    ids = range(max(fields) + 1)
    document = {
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
    return with_vector_fields(document, term) if isinstance(tree, VectorNode) else document


def with_vector_fields(document: dict[str, Any], term: Term) -> dict[str, Any]:
    """Lay the vectors end to end. A leaf's place among the leaves stands for its right child."""
    nodes = sorted((n for n in walk(term.tree) if isinstance(n, VectorNode)), key=lambda n: n.id)
    leaves = [node for node in nodes if node.split is None]
    weights = [node.values if node.id in term.shrunk else node.weights for node in nodes]
    for place, leaf in enumerate(leaves):
        document["right_children"][leaf.id] = place
        document["split_conditions"][leaf.id] = NO_THRESHOLD
    document["parents"][0] = NO_CHILD
    document["tree_param"]["size_leaf_vector"] = str(len(leaves[0].values))
    return document | {
        "base_weights": [float(weight) for vector in weights for weight in vector],
        "leaf_weights": [float(value) for leaf in leaves for value in leaf.values],
    }


def booster_document(ensemble: Ensemble, num_feature: int, params: Parameters) -> dict[str, Any]:
    """List the trees by round, then by output, and their weights if they have any."""
    terms, weights = ensemble.terms, {"weight_drop": list(map(float, ensemble.weights))}
    model = {
        "gbtree_model_param": {
            "num_parallel_tree": str(params.num_parallel_tree),
            "num_trees": str(len(terms)),
        },
        "iteration_indptr": list(accumulate(map(len, ensemble.rounds), initial=0)),
        "tree_info": [term.output for term in terms],
        "trees": [tree_document(term, i, num_feature, params) for i, term in enumerate(terms)],
    }
    if params.is_dart_booster:
        return {"gbtree": {"model": model, "name": "gbtree"}, "name": "dart", **weights}
    return {"model": {**model, **weights} if ensemble.weights else model, "name": "gbtree"}


def model_document(
    ensemble: Ensemble,
    base_score: Sequence[float],
    num_feature: int,
    attributes: Mapping[str, str],
    learned: Mapping[str, Sequence[float]],
    params: Parameters,
) -> dict[str, Any]:
    """Return the whole file. Parameters are strings in it, and the intercept is a prediction."""
    learner = {
        "attributes": {**attributes, **params.dialect.attributes},
        "feature_names": [],
        "feature_types": list(params.feature_types),
        "gradient_booster": booster_document(ensemble, num_feature, params),
        "learner_model_param": {
            "base_score": "[" + ",".join(f"{float(score):.8E}" for score in base_score) + "]",
            "boost_from_average": str(int(params.base_score is None)),
            "num_class": str(params.num_class),
            "num_feature": str(num_feature),
            "num_target": str(params.num_target),
        },
        "objective": {"name": params.objective, **find_objective(params).saved(), **learned},
    }
    return {"learner": learner, "version": list(params.dialect.version)}
