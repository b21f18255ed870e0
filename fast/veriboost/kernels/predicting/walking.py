"""Following rows from root to leaf: the plain way, for a few rows and for leaf ids."""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.readers import Rows
from veriboost.kernels.sorting import count_at_most
from veriboost.kernels.tasks import part
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import local, where

LARGEST_CODE = 2**24  # of a category; float32 cannot tell larger ones apart
_WALKERS = 32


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


class Walks(Record):
    """Rows to take through a range of trees, and the table for what they reach."""

    trees: Trees
    first_tree: int
    stop_tree: int
    rows: Rows
    out: np.ndarray  # float32: margins to add to, or the ids of leaves by row and tree
    gives_ids: bool


@kernel
def walk_rows(task: int, thread: int, n_tasks: int, walks: Walks) -> None:
    """Find the leaves of one task's rows, tree after tree.

    Writes `walks.out`. Reference: `method.boosting.add_trees`.
    """
    trees, out, (start, stop) = walks.trees, walks.out, part(len(walks.out), n_tasks, task)
    tree_of, row_of = local(np.int32, _WALKERS), local(np.int32, _WALKERS)
    leaves, n_walks = (
        local(np.int32, _WALKERS),
        (walks.stop_tree - walks.first_tree) * (stop - start),
    )
    tree, row = walks.first_tree, start
    for n_done in range(0, n_walks, _WALKERS):
        count = min(_WALKERS, n_walks - n_done)
        for i in range(count):
            tree_of[i], row_of[i] = tree, row
            tree, row = (tree, row + 1) if row + 1 < stop else (tree + 1, start)
        _find_leaves(walks, tree_of, row_of, leaves[:count])
        for i in range(count):
            if walks.gives_ids:
                out[row_of[i], tree_of[i]] = leaves[i]
            else:
                leaf = trees.nodes_of(tree_of[i])[leaves[i]]
                out[row_of[i], trees.outputs[tree_of[i]]] += leaf.value


@kernel
def walk_to_vectors(
    task: int, thread: int, n_tasks: int, walks: Walks, vectors: np.ndarray
) -> None:
    """Do `walk_rows` for vector leaves. `vectors` has a row for each node. Writes `walks.out`."""
    out, (start, stop) = walks.out, part(len(walks.out), n_tasks, task)
    tree_of, row_of = local(np.int32, _WALKERS), local(np.int32, _WALKERS)
    leaves = local(np.int32, _WALKERS)
    for first_row in range(start, stop, _WALKERS):
        count = min(_WALKERS, stop - first_row)
        for tree in range(walks.first_tree, walks.stop_tree):
            for i in range(count):
                tree_of[i], row_of[i] = tree, first_row + i
            _find_leaves(walks, tree_of, row_of, leaves[:count])
            for i in range(count):
                margins, leaf = (
                    out[first_row + i],
                    vectors[walks.trees.node_starts[tree] + leaves[i]],
                )
                for output in range(len(margins)):
                    margins[output] += leaf[output]


@inlined
def _find_leaves(walks: Walks, tree_of: np.ndarray, row_of: np.ndarray, leaves: np.ndarray) -> None:
    """Make some walks. All take one step before any takes the next, so that loads overlap.

    Writes `leaves`. Reference: `method.tree.find_leaf`.
    """
    trees, roots, moves = walks.trees, local(np.int64, _WALKERS), 0
    for i in range(len(leaves)):
        leaves[i], roots[i] = 0, trees.node_starts[tree_of[i]]
        moves |= trees.nodes[roots[i]].left != NO_NODE
    while moves:
        moves = 0
        for i in range(len(leaves)):
            node = trees.nodes[roots[i] + leaves[i]]
            if node.left != NO_NODE:
                child = trees.child(tree_of[i], node, walks.rows.value(node.feature, row_of[i]))
                leaves[i] = child
                moves |= trees.nodes[roots[i] + child].left != NO_NODE
