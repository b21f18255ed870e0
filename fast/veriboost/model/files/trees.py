"""One tree of a document: writing it, and reading the values and categories of its nodes."""

from typing import Any

import numpy as np

from veriboost.model.ensemble import AnyTree, VectorTree, category_set
from veriboost.model.files.fields import Fields
from veriboost.model.files.structure import tree_param
from veriboost.model.schema import MAX_CATEGORIES
from veriboost.model.tree import DELETED, NO_NODE, Tree
from veriboost.settings.values import whole

_ROOT_PARENT = 2**31 - 1
_NO_THRESHOLD = np.float32(1e-45)  # at a categorical split, and at a vector leaf
_NO_CATEGORIES = np.empty(0, np.int32)


def write_tree(tree: AnyTree, index: int, n_features: int) -> dict[str, Any]:
    nodes = tree.nodes
    leaves = nodes["left"] == NO_NODE
    parents = nodes["parent"].copy()
    parents[0] = _ROOT_PARENT
    document = {
        "id": index,
        "tree_param": {
            "num_deleted": str(np.count_nonzero(nodes["feature"] == DELETED)),
            "num_feature": str(n_features),
            "num_nodes": str(len(nodes)),
            "size_leaf_vector": "1",
        },
        "left_children": nodes["left"],
        "right_children": nodes["left"] + ~leaves,
        "parents": parents,
        "split_indices": nodes["feature"],
        "split_conditions": np.where(nodes["categorical"], _NO_THRESHOLD, nodes["value"]),
        "split_type": nodes["categorical"],
        "default_left": nodes["default_left"],
        "base_weights": nodes["base_weight"],
        "loss_changes": nodes["gain"],
        "sum_hessian": nodes["cover"],
        **_write_category_sets(tree),
    }
    if isinstance(tree, VectorTree):
        parents[0] = NO_NODE
        document["tree_param"]["size_leaf_vector"] = str(tree.leaf_values.shape[1])
        document["right_children"][leaves] = np.arange(np.count_nonzero(leaves))
        document["leaf_weights"] = tree.leaf_values[leaves].ravel()
        document["base_weights"] = tree.base_weights.ravel()
    return document


def _write_category_sets(tree: AnyTree) -> dict[str, Any]:
    (ids,) = tree.nodes["categorical"].nonzero()
    sets = [category_set(tree, node) for node in ids.tolist()]
    sizes = np.array([len(codes) for codes in sets], np.int64)
    return {
        "categories_nodes": ids.astype(np.int32),
        "categories": np.concatenate([_NO_CATEGORIES, *sets]),
        "categories_segments": sizes.cumsum() - sizes,
        "categories_sizes": sizes,
    }


def read_tree(tree: Fields, nodes: np.ndarray, output: int, n_outputs: int) -> AnyTree:
    """Fill in the nodes that `read_structures` gave."""
    n_nodes = len(nodes)
    leaf_size = tree_param(tree).parameter("size_leaf_vector", whole(0), "1")
    nodes["value"] = tree.floats("split_conditions", n_nodes)
    nodes["default_left"] = tree.integers("default_left", n_nodes) != 0
    categories = _read_category_sets(tree, nodes)
    if leaf_size > 1:
        if leaf_size != n_outputs:
            raise tree.fault(f"a leaf has {leaf_size} values but the model {n_outputs} outputs")
        return _read_vector_leaves(tree, nodes, categories, leaf_size)
    nodes["base_weight"] = tree.floats("base_weights", n_nodes)
    _refuse_any(tree, _unusable_values(nodes), "has a threshold or leaf value that is not a number")
    nodes["gain"] = tree.floats("loss_changes", n_nodes)
    nodes["cover"] = tree.floats("sum_hessian", n_nodes)
    return Tree(nodes, categories, output)


def _unusable_values(nodes: np.ndarray) -> np.ndarray:
    """Mark the NaNs that no training leaves behind, and which therefore mean a damaged file."""
    diverged = (nodes["left"] == NO_NODE) & ~np.isfinite(nodes["base_weight"])
    # Old releases wrote NaN as the threshold of a categorical split.
    unused = (nodes["categorical"] != 0) | (nodes["feature"] == DELETED)
    return np.isnan(nodes["value"]) & ~diverged & ~unused


def _refuse_any(tree: Fields, wrong: np.ndarray, problem: str) -> None:
    if wrong.any():
        raise tree.fault(f"node {wrong.argmax()} {problem}")


def _read_category_sets(tree: Fields, nodes: np.ndarray) -> np.ndarray:
    """Mark the categorical splits in `nodes`, and return their codes."""
    if "split_type" not in tree:
        return _NO_CATEGORIES
    categorical = tree.integers("split_type", len(nodes)) != 0
    if not categorical.any():
        return _NO_CATEGORIES
    ids = tree.integers("categories_nodes")
    if not np.array_equal(ids, np.flatnonzero(categorical)):
        raise tree.fault("categories_nodes does not list the categorical splits")
    codes = tree.integers("categories")
    sizes = tree.integers("categories_sizes", len(ids))
    starts = tree.integers("categories_segments", len(ids))
    fits = ((sizes >= 0) & (sizes <= len(codes))).all() and sizes.sum() == len(codes)
    if not (fits and np.array_equal(starts, sizes.cumsum() - sizes)):
        raise tree.fault("categories_segments and categories_sizes do not divide up categories")
    if ((codes < 0) | (codes >= MAX_CATEGORIES)).any():
        raise tree.fault(f"a category code is outside 0 to {MAX_CATEGORIES - 1}")
    nodes["categorical"] = categorical & (nodes["left"] != NO_NODE)
    nodes["categories_start"][ids] = starts
    nodes["categories_stop"][ids] = starts + sizes
    return codes[np.lexsort((codes, np.repeat(ids, sizes)))].astype(np.int32)


def _read_vector_leaves(
    tree: Fields, nodes: np.ndarray, categories: np.ndarray, size: int
) -> VectorTree:
    n_nodes = len(nodes)
    leaves = nodes["left"] == NO_NODE
    base_weights = tree.floats("base_weights", n_nodes * size).reshape(n_nodes, size)
    values = np.zeros_like(base_weights)
    if "leaf_weights" in tree:
        table = tree.floats("leaf_weights", int(leaves.sum()) * size).reshape(-1, size)
        rows = tree.integers("right_children")
        _refuse_any(tree, leaves & ((rows < 0) | (rows >= len(table))), "has no leaf_weights")
        values[leaves] = table[rows[leaves]]
    else:  # before xgboost 3.2
        values[leaves] = base_weights[leaves]
    nodes["value"][leaves] = _NO_THRESHOLD
    unusable = _unusable_values(nodes) | np.isnan(values).any(axis=1)
    _refuse_any(tree, unusable, "has a threshold or leaf value that is not a number")
    for field, key in (("gain", "loss_changes"), ("cover", "sum_hessian")):
        if key in tree:
            nodes[field] = tree.floats(key, n_nodes)
    return VectorTree(nodes, categories, values, base_weights)
