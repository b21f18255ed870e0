"""Rewriting trees for prediction on blocks of rows.

A block holds one column of keys for each way that the trees read a feature. A value's key is its
rank among the column's thresholds, which usually fits a byte and compares with each threshold just
as the value does. A missing value gets the first or the last rank, whichever goes its way.

The top levels of a tree become a complete binary tree, in which the root has position 1 and the
children of n are 2n and 2n + 1. Its exits are the nodes just below. Whatever lies deeper is
followed step by step.
"""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.predicting.walking import Trees
from veriboost.kernels.sorting import GROUP
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, struct
from veriboost.settings.thresholds import CACHED_TREE_NODES

LANES = 128  # rows that pass a tree's top levels at once
MISSING_RIGHT, MISSING_LEFT, CATEGORY = range(3)  # the ways of reading a feature
N_WAYS = 3
# A categorical split has a route for: missing, a value that is no code, each code, larger codes.
FIRST_CODE = 2
_NUMERIC_ROUTES = (0, 1)
_LEAST_TOP, _MOST_TOP = 3, 6  # levels
_MOST_EXITS = 2**_MOST_TOP
_DEEP_BLOCK_BYTES = 2**18  # of keys, in a block for large trees

COLUMN = struct(feature=np.int32, way=np.int32, start=np.int32, count=np.int32)
# A row goes right if its key in the column exceeds the step's. A leaf sends all rows to itself.
_STEP = struct(column=np.uint32, key=np.int32, left=np.uint32, value=np.float32)
_ROUTE = struct(start=np.int32, last=np.int32)  # a node's range of `goes_right`
_SHAPE = struct(top=np.int32, below=np.int32, is_categorical=np.bool_)  # counted in levels


class Ranking(NamedTuple):
    """The columns that the trees read, and where each node's threshold stands in its column."""

    columns: np.ndarray  # COLUMN, each with its range of `thresholds`
    thresholds: np.ndarray  # rising, then infinite up to a whole group
    node_columns: np.ndarray
    node_ranks: np.ndarray


class PackedTrees(Record):
    """Trees in the form that blocks of rows pass through. `pack_tree` fills it in."""

    def __init__(
        self, trees: Trees, ranking: Ranking, n_routes: np.ndarray, key_type: type[np.signedinteger]
    ) -> None:
        n_trees, n_nodes, columns = len(trees.outputs), len(trees.nodes), ranking.columns
        self.trees, self.columns, self.thresholds = trees, columns, ranking.thresholds
        ends = np.minimum(np.arange(1, GROUP + 1) * GROUP - 1, columns["count"][:, None])
        self.group_ends = ranking.thresholds[columns["start"][:, None] + ends]  # by column
        self.first_key = np.iinfo(key_type).min  # that of rank 0; keys use their type's whole range
        self.block_rows = LANES
        if CACHED_TREE_NODES.exceeded_by(n_nodes / n_trees):
            self.block_rows *= int(np.clip(_DEEP_BLOCK_BYTES // (LANES * len(columns)), 1, 32))
        # An odd number of cache lines between the columns of a block spreads them over the cache.
        self.column_size = self.block_rows + 64
        self.shapes = np.zeros(n_trees, _SHAPE)
        self.top_columns = np.empty((n_trees, _MOST_EXITS), np.uint32)  # by tree and position
        self.top_keys = np.empty((n_trees, _MOST_EXITS), key_type)
        self.exits = np.empty((n_trees, _MOST_EXITS), np.int32)
        self.exit_values = np.empty((n_trees, _MOST_EXITS), np.float32)
        self.steps, self.routes = np.empty(n_nodes, _STEP), np.zeros(n_nodes, _ROUTE)
        stops = len(_NUMERIC_ROUTES) + np.cumsum(n_routes)
        self.routes["start"] = np.where(n_routes, stops - n_routes, 0)
        self.routes["last"] = np.where(n_routes, n_routes - 1, 1)
        self.goes_right = np.zeros(stops[-1], np.uint8)
        self.goes_right[: len(_NUMERIC_ROUTES)] = _NUMERIC_ROUTES
        self.scratch = np.empty(max(np.diff(trees.node_starts).max(), 2 * _MOST_EXITS), np.int32)


@kernel
def pack_tree(
    tree: int, _thread: int, packed: PackedTrees, node_columns: np.ndarray, node_ranks: np.ndarray
) -> None:
    """Rewrite one tree. Only one thread may run this at a time. Writes `packed`."""
    first, nodes = packed.trees.node_starts[tree], packed.trees.nodes_of(tree)
    depths, steps, shape, deepest = packed.scratch, packed.steps[first:], packed.shapes[tree], 0
    for i in range(len(nodes)):
        depths[i] = 0
    for i in range(len(nodes)):
        node, step = nodes[i], steps[i]
        step.left, step.value, step.key = i, node.value, ~packed.first_key
        step.column = node_columns[first + i] * packed.column_size
        if node.left != NO_NODE:
            step.left, step.key = node.left, packed.first_key + node_ranks[first + i]
            depths[node.left] = depths[node.left + 1] = depths[i] + 1
            deepest = max(deepest, depths[i] + 1)
            if node.categorical:
                shape.is_categorical = True
                _route_categories(packed, tree, node, packed.routes[first + i].start)
    shape.top = min(max(deepest, _LEAST_TOP), _MOST_TOP)
    shape.below = deepest if shape.is_categorical else max(deepest - _MOST_TOP, 0)
    _fill_top(packed, tree, steps)


@inlined
def _route_categories(packed: PackedTrees, tree: int, node: np.record, start: int) -> None:
    """Fill in the routes of a categorical split. Writes `packed.goes_right`."""
    categories = packed.trees.categories[packed.trees.category_starts[tree] :]
    packed.goes_right[start] = node.default_left == 0
    for i in range(node.categories_start, node.categories_stop):
        packed.goes_right[start + FIRST_CODE + categories[i]] = 1


@inlined
def _fill_top(packed: PackedTrees, tree: int, steps: np.ndarray) -> None:
    """Lay out a tree's top levels, repeating a leaf in all positions below it. Writes `packed`."""
    n_exits, node_at = 1 << packed.shapes[tree].top, packed.scratch
    node_at[1] = 0
    for position in range(1, n_exits):
        step = steps[node_at[position]]
        packed.top_columns[tree, position], packed.top_keys[tree, position] = step.column, step.key
        node_at[2 * position] = step.left
        node_at[2 * position + 1] = step.left + (step.left != node_at[position])
    for i in range(n_exits):
        node = node_at[n_exits + i]
        packed.exits[tree, i], packed.exit_values[tree, i] = node, steps[node].value
