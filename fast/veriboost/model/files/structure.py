"""The shape of a document's trees, proved sound because kernels check no index themselves."""

from functools import partial

import numpy as np

from veriboost.model.batches import boundaries
from veriboost.model.files.tree_fields import TreeFields
from veriboost.model.tree import DELETED, NO_NODE, NODE


def read_structure(trees: TreeFields, sizes: np.ndarray, n_features: int) -> np.ndarray:
    """The trees' nodes, end to end, with their children, parents and features."""
    left, right = trees.integers("left_children", sizes), trees.integers("right_children", sizes)
    feature = trees.integers("split_indices", sizes)
    roots = boundaries(sizes)[:-1].astype(np.int32)  # only now are the sizes those of arrays
    root, size = roots.repeat(sizes), sizes.astype(np.int32).repeat(sizes)
    ids, splits = np.arange(len(left), dtype=np.int32) - root, left != NO_NODE
    refuse = partial(trees.refuse_nodes, sizes)

    outside = (left < 0) | (left >= size) | (right < 0) | (right >= size)
    refuse(splits & outside, "has a child outside the tree's {size} nodes")
    circular = (left <= ids) | (right <= ids)  # with children after their parent, no cycle can be
    refuse(splits & circular, "has itself or an earlier node as a child")
    refuse(splits & (right != left + 1), "has a right child that is not left + 1")
    unknown = (feature < 0) | (feature >= n_features)
    refuse(splits & unknown, f"splits on a feature beyond the model's {n_features}")

    places = np.flatnonzero(splits)
    left_children = (root + left)[places].astype(np.intp)
    n_parents = np.bincount(left_children, minlength=len(left))
    n_parents[1:] += n_parents[:-1]  # the right children
    n_parents[roots] = 1
    refuse(n_parents > 1, "has two parents")
    deleted = n_parents == 0
    refuse(deleted & (feature != DELETED), "has no parent and is not marked as deleted")

    parent = trees.integers("parents", sizes).clip(0, size - 1)  # kept for deleted nodes only
    parent[left_children] = parent[left_children + 1] = ids[places]
    parent[roots] = NO_NODE
    nodes = np.zeros(len(left), NODE)
    nodes["left"], nodes["parent"], nodes["feature"] = left, parent, feature
    nodes["feature"][unknown & ~deleted] = 0  # otherwise a pruned split keeps its own
    return nodes
