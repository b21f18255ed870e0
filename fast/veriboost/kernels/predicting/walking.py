"""Following one row at a time from root to leaf: the plain way, for a few rows and for leaf ids."""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.readers import Rows
from veriboost.kernels.sorting import count_at_most
from veriboost.kernels.tasks import part
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import where

LARGEST_CODE = 2**24  # of a category; float32 cannot tell larger ones apart


class Trees(Record):
    """Trees laid end to end. Node ids and ranges of categories count from each tree's start."""

    nodes: np.ndarray  # NODE
    node_starts: np.ndarray
    categories: np.ndarray  # those that go right, rising within each split
    category_starts: np.ndarray
    outputs: np.ndarray  # by tree: the margin that it adds to

    @inlined
    def nodes_of(self, tree: int) -> np.ndarray:
        """Return one tree's nodes."""
        return self.nodes[self.node_starts[tree] : self.node_starts[tree + 1]]

    @inlined
    def child(self, tree: int, node: np.record, value: np.float32) -> int:
        """Return the child that a value goes to.

        Reference: `method.tree.Split.goes_left`, `extensions.categories.CategorySplit.goes_left`.
        """
        goes_right = not value < node.value
        if node.categorical:
            listed = self.categories[self.category_starts[tree] :]
            listed = listed[node.categories_start : node.categories_stop]
            count = count_at_most(listed, int(value)) if 0 <= value < LARGEST_CODE else 0
            goes_right = count > 0 and listed[count - 1] == int(value)
        return node.left + where(value == value, goes_right, node.default_left == 0)


@inlined
def find_leaf(trees: Trees, tree: int, rows: Rows, row: int) -> int:
    """Return the id of the leaf that a row ends in. Reference: `method.tree.find_leaf`."""
    nodes, node = trees.nodes_of(tree), 0
    while nodes[node].left != NO_NODE:
        node = trees.child(tree, nodes[node], rows.value(nodes[node].feature, row))
    return node


@kernel
def walk_margins(
    task: int, thread: int, n_tasks: int, trees: Trees, rows: Rows, margins: np.ndarray
) -> None:
    """Add every tree's leaf to one task's rows.

    Writes `margins`. Reference: `method.boosting.add_trees`.
    """
    start, stop = part(len(margins), n_tasks, task)
    for row in range(start, stop):
        for tree in range(len(trees.outputs)):
            leaf = trees.nodes_of(tree)[find_leaf(trees, tree, rows, row)]
            margins[row, trees.outputs[tree]] += leaf.value


@kernel
def walk_leaves(
    task: int, thread: int, n_tasks: int, trees: Trees, rows: Rows, leaves: np.ndarray
) -> None:
    """Find the id of each of one task's rows' leaves.

    Writes `leaves`, of shape (rows, trees). Reference: `method.tree.find_leaf`.
    """
    start, stop = part(len(leaves), n_tasks, task)
    for row in range(start, stop):
        for tree in range(len(trees.outputs)):
            leaves[row, tree] = find_leaf(trees, tree, rows, row)
