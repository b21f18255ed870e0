"""Rewriting trees for prediction on blocks of rows.

A block holds one column of keys for each way that the trees read a feature. A value's key is its
rank among the column's thresholds, which usually fits a byte; a missing value gets the first or the
last rank. The top levels of a tree, its crown, become a complete binary tree; whatever lies below
is followed step by step.
"""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.predicting.walking import Trees
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, struct

MISSING_RIGHT, MISSING_LEFT, CATEGORY = range(3)  # the ways of reading a feature
N_WAYS = 3
LEAST_CROWN, FULL_CROWN = 3, 6
CROWN_SIZE = 2**FULL_CROWN
# A categorical split's routes: missing, a value that is no code, each code, then larger codes.
FIRST_CODE = 2
NUMERIC_ROUTES = (0, 1)

# A row goes right if its key in the column exceeds the step's. A leaf sends all rows to itself.
STEP = struct(column=np.uint32, key=np.int32, left=np.uint32, value=np.float32)
ROUTE = struct(start=np.int32, last=np.int32)
SHAPE = struct(crown=np.int32, below=np.int32, is_categorical=np.bool_)
FAN = 16  # one vector comparison picks among this many thresholds
COLUMN = struct(feature=np.int32, way=np.int32, start=np.int32, count=np.int32)


class PackedTrees(Record):
    first_key: int  # that of rank 0. Keys use the whole range of their type
    block_rows: int
    column_size: int  # the distance between columns of a block
    columns: np.ndarray  # COLUMN, each with its stretch of `thresholds`
    thresholds: np.ndarray  # rising, then infinite up to a multiple of FAN
    fan_ends: np.ndarray  # by column: every FANth threshold
    shapes: np.ndarray  # SHAPE by tree: the levels in its crown, and those left to follow
    crown_columns: np.ndarray  # by tree and position; the root is 1, and n has children 2n, 2n + 1
    crown_keys: np.ndarray
    exits: np.ndarray  # the nodes below the crown
    exit_values: np.ndarray
    steps: np.ndarray  # STEP by node
    routes: np.ndarray  # ROUTE by node, a stretch of `goes_right`
    goes_right: np.ndarray


@kernel
def pack_tree(
    tree: int,
    thread: int,
    trees: Trees,
    node_columns: np.ndarray,
    node_ranks: np.ndarray,
    packed: PackedTrees,
    scratch: np.ndarray,
) -> None:
    first, nodes, shape = trees.node_starts[tree], trees.nodes_of(tree), packed.shapes[tree]
    depths, steps, deepest = scratch[thread], packed.steps[first:], 0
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
                _route_categories(
                    trees, tree, node, packed.goes_right[packed.routes[first + i].start :]
                )
    shape.crown = min(max(deepest, LEAST_CROWN), FULL_CROWN)
    shape.below = deepest if shape.is_categorical else max(deepest - FULL_CROWN, 0)
    _fill_crown(packed, tree, steps, scratch[thread])


@inlined
def _route_categories(trees: Trees, tree: int, node: np.record, goes_right: np.ndarray) -> None:
    goes_right[0] = node.default_left == 0
    for i in range(node.categories_start, node.categories_stop):
        goes_right[FIRST_CODE + trees.categories[trees.category_starts[tree] + i]] = 1


@inlined
def _fill_crown(packed: PackedTrees, tree: int, steps: np.ndarray, node_at: np.ndarray) -> None:
    shape = packed.shapes[tree]
    node_at[1] = 0
    for position in range(1, 1 << shape.crown):
        step = steps[node_at[position]]
        packed.crown_columns[tree, position] = step.column
        packed.crown_keys[tree, position] = step.key
        node_at[2 * position] = step.left
        node_at[2 * position + 1] = step.left + (step.left != node_at[position])
    for i in range(1 << shape.crown):
        node = node_at[(1 << shape.crown) + i]
        packed.exits[tree, i], packed.exit_values[tree, i] = node, steps[node].value
