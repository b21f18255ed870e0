"""The shape of a document's trees, proved sound because kernels check no index themselves.

All the trees are checked at once, since numpy costs more for each call than for each node.
"""

from itertools import pairwise

import numpy as np

from veriboost.model.files.fields import Fields
from veriboost.model.tree import DELETED, NO_NODE, NODE
from veriboost.settings.values import whole


class _EndToEnd:
    """The nodes of several trees in one sequence."""

    def __init__(self, trees: list[Fields]) -> None:
        self._trees = trees
        self.sizes = [tree_param(tree).parameter("num_nodes", whole(1)) for tree in trees]

    def integers(self, key: str) -> np.ndarray:
        pairs = zip(self._trees, self.sizes, strict=True)
        return np.concatenate([tree.integers(key, size) for tree, size in pairs])

    def refuse_any(self, wrong: np.ndarray, problem: str) -> None:
        """Raise for the first wrong node. The problem may use {size}, that of the node's tree."""
        if wrong.any():
            node = int(wrong.argmax())
            for tree, size in zip(self._trees, self.sizes, strict=True):
                if node < size:
                    raise tree.fault(f"node {node} {problem.format(size=size)}")
                node -= size


def tree_param(tree: Fields) -> Fields:
    return Fields(tree.get("tree_param", dict), tree.place)


def read_structures(documents: list[Fields], n_features: int) -> list[np.ndarray]:
    """Each tree's nodes, with their children, parents and features."""
    if not documents:
        return []
    trees = _EndToEnd(documents)
    left, right = trees.integers("left_children"), trees.integers("right_children")
    feature = trees.integers("split_indices")
    starts = np.cumsum([0, *trees.sizes])  # only now are the sizes known to be those of arrays
    root, size = starts[:-1].repeat(trees.sizes), np.repeat(trees.sizes, trees.sizes)
    ids, splits = np.arange(len(left)) - root, left != NO_NODE

    outside = (left < 0) | (left >= size) | (right < 0) | (right >= size)
    trees.refuse_any(splits & outside, "has a child outside the tree's {size} nodes")
    circular = (left <= ids) | (right <= ids)  # with children after their parent, no cycle can be
    trees.refuse_any(splits & circular, "has itself or an earlier node as a child")
    trees.refuse_any(splits & (right != left + 1), "has a right child that is not left + 1")
    unknown = (feature < 0) | (feature >= n_features)
    trees.refuse_any(splits & unknown, f"splits on a feature beyond the model's {n_features}")

    children = np.concatenate([(root + left)[splits], (root + right)[splits]])
    n_parents = np.bincount(children, minlength=len(left))
    n_parents[starts[:-1]] = 1
    trees.refuse_any(n_parents > 1, "has two parents")
    deleted = n_parents == 0
    trees.refuse_any(deleted & (feature != DELETED), "has no parent and is not marked as deleted")

    nodes = np.zeros(len(left), NODE)
    nodes["left"] = left
    nodes["feature"] = np.where(unknown & ~deleted, 0, feature)  # a pruned split keeps its own
    nodes["parent"] = trees.integers("parents").clip(0, size - 1)  # kept for deleted nodes only
    nodes["parent"][children] = np.tile(ids[splits], 2)
    nodes["parent"][starts[:-1]] = NO_NODE
    return [nodes[start:stop] for start, stop in pairwise(starts.tolist())]
