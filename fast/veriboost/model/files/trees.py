"""The trees of a document, a batch at a time: writing them, and reading their nodes' values."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from veriboost.model.batches import TreeBatch, batch_ranges, boundaries, divided
from veriboost.model.ensemble import Model
from veriboost.model.files.columns import Arrays
from veriboost.model.files.structure import read_structure
from veriboost.model.files.tree_fields import TreeFields
from veriboost.model.schema import MAX_CATEGORIES
from veriboost.model.tree import DELETED, NO_NODE, NO_THRESHOLD, NODE, AnyTree, Tree, VectorTree
from veriboost.settings.values import whole

_ROOT_PARENT = 2**31 - 1
_NO_CATEGORIES = np.empty(0, np.int32)
_NOT_A_NUMBER = "has a threshold or leaf value that is not a number"


def write_trees(batch: TreeBatch, n_features: int) -> dict[str, Any]:
    nodes, n_trees = batch.nodes, len(batch.trees)
    left, parents, features, values, split_type = (
        nodes[field].copy() for field in ("left", "parent", "feature", "value", "categorical")
    )
    categorical = np.flatnonzero(split_type != 0)
    values[categorical[left[categorical] != NO_NODE]] = NO_THRESHOLD  # a pruned split stays listed
    parents[batch.starts[:-1]] = NO_NODE if batch.has_vector_leaves else _ROOT_PARENT
    of_nodes = {
        "left_children": left,
        "right_children": left + (left != NO_NODE),
        "parents": parents,
        "split_indices": features,
        "split_conditions": values,
        "split_type": split_type,
        "default_left": nodes["default_left"],
        "base_weights": nodes["base_weight"],
        "loss_changes": nodes["gain"],
        "sum_hessian": nodes["cover"],
    }
    n_deleted = batch.count_in_trees(np.flatnonzero(features == DELETED))
    columns = {
        "id": list(batch.positions),
        "tree_param": {
            "num_deleted": list(map(str, n_deleted.tolist())),
            "num_feature": [str(n_features)] * n_trees,
            "num_nodes": list(map(str, batch.sizes.tolist())),
            "size_leaf_vector": [str(batch.leaf_size)] * n_trees,
        },
        **{key: Arrays(values, batch.sizes) for key, values in of_nodes.items()},
        **_write_category_sets(batch, categorical),
    }
    return columns | _write_vector_leaves(batch, left) if batch.has_vector_leaves else columns


def _write_category_sets(batch: TreeBatch, places: np.ndarray) -> dict[str, Arrays]:
    counts = batch.count_in_trees(places)
    codes, sizes = batch.category_sets(places)
    set_starts = boundaries(sizes)
    tree_starts = set_starts[boundaries(counts)]
    ids = places - batch.starts[:-1].repeat(counts)
    return {
        "categories_nodes": Arrays(ids.astype(np.int32), counts),
        "categories": Arrays(codes, np.diff(tree_starts)),
        "categories_segments": Arrays(set_starts[:-1] - tree_starts[:-1].repeat(counts), counts),
        "categories_sizes": Arrays(sizes, counts),
    }


def _write_vector_leaves(batch: TreeBatch, left: np.ndarray) -> dict[str, Arrays]:
    leaves = np.flatnonzero(left == NO_NODE)
    n_leaves = batch.count_in_trees(leaves)
    right = left + 1  # but at a leaf, its row of the tree's leaf_weights
    right[leaves] = np.arange(len(leaves)) - boundaries(n_leaves)[:-1].repeat(n_leaves)
    base_weights = [tree.base_weights.ravel() for tree in batch.trees]
    return {
        "right_children": Arrays(right, batch.sizes),
        "leaf_weights": Arrays(batch.leaf_values()[leaves].ravel(), n_leaves * batch.leaf_size),
        "base_weights": Arrays(
            np.concatenate(base_weights), np.array(list(map(len, base_weights)))
        ),
    }


def read_trees(trees: TreeFields, outputs: np.ndarray, model: Model) -> Iterator[AnyTree]:
    """Read trees that have the same keys. `outputs` is for all the model's trees."""
    sizes = trees.parameters("num_nodes", whole(1))
    leaf_sizes = trees.parameters("size_leaf_vector", whole(0), "1").clip(1)
    if "id" in trees:
        misplaced = np.array(trees.values("id", int), object) != trees.positions
        trees.refuse_trees(misplaced, "id is not the tree's position")
    trees.require_integers("left_children", sizes)  # before the sizes ask for any memory
    nodes, roots = np.zeros(sizes.sum(), NODE), boundaries(sizes)
    for start, stop in batch_ranges(leaf_sizes.tolist(), sizes):
        batch, leaf_size = trees[start:stop], int(leaf_sizes[start])
        if leaf_size not in (1, model.n_outputs):
            problem = f"a leaf has {leaf_size} values but the model {model.n_outputs} outputs"
            raise batch.tree(0).fault(problem)
        own = nodes[roots[start] : roots[stop]]
        read_structure(batch, sizes[start:stop], own, model.n_features)
        yield from _read_values(batch, sizes[start:stop], own, leaf_size, outputs)


def _read_values(
    trees: TreeFields, sizes: np.ndarray, nodes: np.ndarray, leaf_size: int, outputs: np.ndarray
) -> Iterator[AnyTree]:
    """Fill in the rest of the nodes, and return the trees."""
    starts = boundaries(sizes)
    nodes["value"] = trees.floats("split_conditions", sizes)
    nodes["default_left"] = trees.flags("default_left", sizes)
    categories = _read_category_sets(trees, sizes, nodes)
    for field, key in (("gain", "loss_changes"), ("cover", "sum_hessian")):
        if leaf_size == 1 or key in trees:
            nodes[field] = trees.floats(key, sizes)
    if leaf_size > 1:
        values = divided(_read_vector_leaves(trees, sizes, nodes, leaf_size), starts)
        weights = _read_base_weights(trees, sizes, leaf_size)
        return map(VectorTree, divided(nodes, starts), categories, values, weights)
    nodes["base_weight"] = trees.floats("base_weights", sizes)
    trees.refuse_nodes(sizes, _unusable_values(nodes), _NOT_A_NUMBER)
    return map(Tree, divided(nodes, starts), categories, outputs[trees.positions].tolist())


def _unusable_values(nodes: np.ndarray) -> np.ndarray:
    """Mark the NaNs that no training leaves behind, and which therefore mean a damaged file."""
    unusable = np.isnan(nodes["value"])
    suspects = nodes[unusable]
    diverged = (suspects["left"] == NO_NODE) & ~np.isfinite(suspects["base_weight"])
    # Old releases wrote NaN as the threshold of a categorical split.
    unused = (suspects["categorical"] != 0) & (suspects["left"] != NO_NODE)
    unused |= suspects["feature"] == DELETED
    unusable[unusable] = ~diverged & ~unused
    return unusable


def _read_category_sets(
    trees: TreeFields, sizes: np.ndarray, nodes: np.ndarray
) -> Iterator[np.ndarray]:
    """Mark the categorical splits in `nodes`, and return each tree's codes."""
    places = np.flatnonzero("split_type" in trees and trees.flags("split_type", sizes))
    if not len(places):
        return repeat(_NO_CATEGORIES)
    roots = boundaries(sizes)
    counts = np.diff(places.searchsorted(roots))
    ids = places - roots[:-1].repeat(counts)
    codes, starts, set_sizes = _read_sets(trees[counts > 0], counts[counts > 0], ids)
    nodes["categorical"][places] = True
    nodes["categories_start"][places] = starts
    nodes["categories_stop"][places] = starts + set_sizes
    # Each set's number goes above its codes, so that one sort orders every set.
    keys = np.sort(np.arange(len(places)).repeat(set_sizes) * MAX_CATEGORIES + codes)
    codes = (keys & (MAX_CATEGORIES - 1)).astype(np.int32)
    return iter(divided(codes, boundaries(set_sizes)[boundaries(counts)]))


def _read_sets(trees: TreeFields, counts: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return all the codes, and each set's start within its tree and its size.

    Each of these trees has some categorical splits: `counts` says how many, and `ids` which.
    """
    firsts = boundaries(counts)[:-1]
    listed, n_listed = trees.integer_arrays("categories_nodes")
    unlisted = n_listed != counts
    if not unlisted.any():
        unlisted = np.logical_or.reduceat(listed != ids, firsts)
    trees.refuse_trees(unlisted, "categories_nodes does not list the categorical splits")
    codes, n_codes = trees.integer_arrays("categories")
    sizes = trees.integers("categories_sizes", counts)
    starts = trees.integers("categories_segments", counts)
    expected = boundaries(sizes)[:-1] - boundaries(n_codes)[:-1].repeat(counts)
    wrong = (sizes < 0) | (sizes > len(codes)) | (starts != expected)
    trees.refuse_trees(
        np.logical_or.reduceat(wrong, firsts) | (np.add.reduceat(sizes, firsts) != n_codes),
        "categories_segments and categories_sizes do not divide up categories",
    )
    outside = np.flatnonzero((codes < 0) | (codes >= MAX_CATEGORIES))
    trees.refuse_trees(
        np.diff(outside.searchsorted(boundaries(n_codes))) > 0,
        f"a category code is outside 0 to {MAX_CATEGORIES - 1}",
    )
    return codes, starts, sizes


def _read_vector_leaves(
    trees: TreeFields, sizes: np.ndarray, nodes: np.ndarray, leaf_size: int
) -> np.ndarray:
    """Return each node's leaf values. Writes `nodes`."""
    leaves = nodes["left"] == NO_NODE
    values = np.zeros((len(nodes), leaf_size), np.float32)
    if "leaf_weights" in trees:
        n_leaves = np.add.reduceat(leaves, boundaries(sizes)[:-1], dtype=np.int64)
        table = trees.floats("leaf_weights", n_leaves * leaf_size).reshape(-1, leaf_size)
        rows = trees.integers("right_children", sizes)
        outside = (rows < 0) | (rows >= n_leaves.repeat(sizes))
        trees.refuse_nodes(sizes, leaves & outside, "has no leaf_weights")
        values[leaves] = table[rows[leaves] + boundaries(n_leaves)[:-1].repeat(n_leaves)]
    else:  # before xgboost 3.2
        weights = trees.floats("base_weights", sizes * leaf_size)
        values[leaves] = weights.reshape(values.shape)[leaves]
    nodes["value"][leaves] = NO_THRESHOLD
    trees.refuse_nodes(sizes, _unusable_values(nodes) | np.isnan(values).any(axis=1), _NOT_A_NUMBER)
    return values


def _read_base_weights(trees: TreeFields, sizes: np.ndarray, leaf_size: int) -> list[np.ndarray]:
    """Return each tree's, with a row for each node. After a projection the rows are shorter."""
    weights, lengths = trees.float_arrays("base_weights")
    wrong = (lengths % sizes != 0) | (lengths < sizes) | (lengths > sizes * leaf_size)
    trees.refuse_trees(wrong, "base_weights does not have a vector for each node")
    parts = divided(weights, boundaries(lengths))
    return [part.reshape(size, -1) for part, size in zip(parts, sizes.tolist(), strict=True)]
