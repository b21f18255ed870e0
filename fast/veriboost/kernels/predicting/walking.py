"""Following one row at a time from root to leaf: the plain way, for a few rows and for leaf ids."""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.tasks import part
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import where

LARGEST_CODE = 2**24


class Trees(Record):
    """Trees laid end to end. Node ids and category stretches count from each tree's start."""

    nodes: np.ndarray
    node_starts: np.ndarray
    categories: np.ndarray
    category_starts: np.ndarray
    outputs: np.ndarray

    @inlined
    def nodes_of(self, tree: int) -> np.ndarray:
        return self.nodes[self.node_starts[tree] : self.node_starts[tree + 1]]

    @inlined
    def child(self, tree: int, node: np.record, value: np.float32) -> int:
        goes_right = not value < node.value
        if node.categorical:
            listed = self.categories[self.category_starts[tree] :]
            goes_right = _is_listed(listed[node.categories_start : node.categories_stop], value)
        return node.left + where(value == value, goes_right, node.default_left == 0)


@inlined
def _is_listed(codes: np.ndarray, value: np.float32) -> bool:
    if not 0 <= value < LARGEST_CODE or len(codes) == 0:
        return False
    low, size = 0, len(codes)
    while size > 1:
        half = size >> 1
        low, size = where(codes[low + half] <= value, low + half, low), size - half
    return codes[low] == int(value)


class DenseRows(Record):
    values: np.ndarray  # flat
    row_step: int
    column_step: int

    @inlined
    def value(self, row: int, feature: int) -> np.float32:
        return self.values[row * self.row_step + feature * self.column_step]


class CompressedRows(Record):
    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @inlined
    def value(self, row: int, feature: int) -> np.float32:
        low, size = self.starts[row], self.starts[row + 1] - self.starts[row]
        while size > 1:
            half = size >> 1
            low, size = where(self.columns[low + half] <= feature, low + half, low), size - half
        return self.values[low] if size and self.columns[low] == feature else np.float32(np.nan)


Rows = DenseRows | CompressedRows


@inlined
def find_leaf(trees: Trees, tree: int, rows: Rows, row: int) -> int:
    nodes, node = trees.nodes_of(tree), 0
    while nodes[node].left != NO_NODE:
        node = trees.child(tree, nodes[node], rows.value(row, nodes[node].feature))
    return node


@kernel
def walk_margins(
    task: int, thread: int, n_tasks: int, trees: Trees, rows: Rows, margins: np.ndarray
) -> None:
    start, stop = part(len(margins), n_tasks, task)
    for row in range(start, stop):
        for tree in range(len(trees.outputs)):
            leaf = trees.nodes_of(tree)[find_leaf(trees, tree, rows, row)]
            margins[row, trees.outputs[tree]] += leaf.value


@kernel
def walk_leaves(
    task: int, thread: int, n_tasks: int, trees: Trees, rows: Rows, leaves: np.ndarray
) -> None:
    start, stop = part(len(leaves), n_tasks, task)
    for row in range(start, stop):
        for tree in range(len(trees.outputs)):
            leaves[row, tree] = find_leaf(trees, tree, rows, row)
