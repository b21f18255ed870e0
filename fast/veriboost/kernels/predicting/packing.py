"""Rewriting trees for prediction on blocks of rows.

A block holds one column of keys for each way that the trees read a feature. A value's key is its
rank among the column's thresholds, which usually fits a byte and compares with each threshold just
as the value does. A missing value gets the first or the last rank, whichever goes its way.

A tree's first numeric splits are its *top*, and the nodes just below those are its *exits*, which
are numbered from left to right. The top's splits are listed depth first. Whatever lies deeper is
followed step by step.
"""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.predicting.walking import Trees
from veriboost.kernels.sorting import count_at_most, key_of
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, aligned_empty, struct
from veriboost.native.primitives import lowest_bit, where
from veriboost.settings.thresholds import CACHED_TREE_NODES, TOP_SPLITS

LANES = 256  # rows that pass a tree's top at once
LEAST_BYTE = -128
TABLE_UNIT = 16  # the length of a table for `look_up` is a multiple of this
MISSING_RIGHT, MISSING_LEFT, CATEGORY = range(3)  # the ways of reading a feature
N_WAYS = 3
# A categorical split has a route for: missing, a value that is no code, each code, larger codes.
FIRST_CODE = 2
_NUMERIC_ROUTES = (0, 1)
_DEEP_BLOCK_BYTES = 2**18  # of keys, in a block for large trees

# A column's thresholds form a search tree with `levels` levels, which lies at `start`. Its root has
# position 1, and the children of n are 2n and 2n + 1.
_COLUMN = struct(feature=np.int32, way=np.int32, start=np.int32, levels=np.int32, first=np.int32)
# A row goes right if its key in the column exceeds the step's. A leaf sends all rows to itself.
_STEP = struct(column=np.uint32, key=np.int32, left=np.uint32, value=np.float32)
# A split of the top. `right` is where its right side's exits begin, counted from its own first exit
# and from LEAST_BYTE. `advance` leads from that exit to the next split's first, and at last to 0.
_SPLIT = struct(column=np.uint32, key=np.int16, right=np.int8, advance=np.int8)
# Where a node stands while its tree is packed. Its first exit and its place in the list of splits
# hold for the top and the exits, whose `depth` is 0. Further down, `depth` counts from the exit.
_PLACE = struct(depth=np.int32, n_exits=np.int32, first_exit=np.int32, listed=np.int32)
_ROUTE = struct(start=np.int32, last=np.int32)  # a node's range of `goes_right`
# A tree's top lies at `start` of the splits and of the exits. `below` counts the deeper levels.
_SHAPE = struct(start=np.int64, n_splits=np.int32, below=np.int32, is_categorical=np.bool_)
_COUNTS = struct(tests=np.int64, routes=np.int64, most_routes=np.int64)


class Survey(Record):
    """What must be known of all the trees before any is packed. `survey_trees` fills it in."""

    def __init__(self, trees: Trees) -> None:
        self.trees = trees
        self.tests = np.empty(len(trees.nodes), np.int64)  # each split's `_test_of`
        self.counts = np.zeros(1, _COUNTS)


@inlined
def _test_of(node: np.record) -> int:
    """Return an integer that sorts splits by column, which is its high half, and threshold."""
    way = where(node.categorical != 0, CATEGORY, node.default_left)
    threshold = where(node.categorical != 0, 0, key_of(node.value))
    return ((node.feature * N_WAYS + way) << 32) + 2**31 + threshold


@inlined
def _count_routes(categories: np.ndarray, node: np.record) -> int:
    """Return the length of a categorical split's table of routes."""
    is_empty = node.categories_start == node.categories_stop
    return FIRST_CODE + 2 + (0 if is_empty else categories[node.categories_stop - 1])


@kernel
def survey_trees(_task: int, _thread: int, survey: Survey) -> None:
    """List the splits' tests, and count their routes. Writes `survey`."""
    trees, counts, n_tests = survey.trees, survey.counts[0], 0
    for tree in range(len(trees.outputs)):
        for i in range(trees.node_starts[tree], trees.node_starts[tree + 1]):
            node = trees.nodes[i]
            survey.tests[n_tests] = _test_of(node)
            n_tests += node.left != NO_NODE
            if node.categorical and node.left != NO_NODE:
                n_routes = _count_routes(trees.categories[trees.category_starts[tree] :], node)
                counts.routes += n_routes
                counts.most_routes = max(counts.most_routes, n_routes)
    counts.tests = n_tests


class Ranking(Record):
    """The columns that the trees read, and their distinct tests. `pack_trees` adds thresholds."""

    def __init__(self, tests: np.ndarray) -> None:
        tests = np.sort(tests) if len(tests) else np.zeros(1, np.int64)  # leaves read column 0
        self.tests = tests[_run_starts(tests)]
        readings = self.tests >> 32
        firsts = _run_starts(readings)
        self.counts = np.append(firsts[1:], len(readings)) - firsts
        self.owners = np.arange(len(firsts)).repeat(self.counts)  # each test's column
        self.columns = columns = np.empty(len(firsts), _COLUMN)
        levels = np.frexp(self.counts)[1]
        sizes = np.maximum(1 << levels, TABLE_UNIT)
        stops = sizes.cumsum()
        columns["feature"], columns["way"] = np.divmod(readings[firsts], N_WAYS)
        columns["start"], columns["levels"], columns["first"] = stops - sizes, levels, firsts
        self.thresholds = aligned_empty(int(stops[-1]), np.float32)
        self.thresholds[:] = np.inf


def _run_starts(rising: np.ndarray) -> np.ndarray:
    is_first = np.ones(len(rising), bool)
    np.not_equal(rising[1:], rising[:-1], out=is_first[1:])
    return is_first.nonzero()[0]


class PackedTrees(Record):
    """Trees in the form that blocks of rows pass through. `pack_trees` fills it in."""

    def __init__(self, trees: Trees, ranking: Ranking, n_routes: int, key_bits: int) -> None:
        n_trees, n_nodes, columns = len(trees.outputs), len(trees.nodes), ranking.columns
        self.trees, self.columns, self.thresholds = trees, columns, ranking.thresholds
        self.first_key = -(2 ** (key_bits - 1))  # that of rank 0; keys use their type's whole range
        self.block_rows = LANES
        if CACHED_TREE_NODES.exceeded_by(n_nodes / n_trees):
            self.block_rows *= min(max(_DEEP_BLOCK_BYTES // (LANES * len(columns)), 1), 16)
        # An odd number of cache lines between the columns of a block spreads them over the cache.
        self.column_size = self.block_rows + 64
        largest = int((trees.node_starts[1:] - trees.node_starts[:-1]).max())
        self.most_splits = TOP_SPLITS.cap(largest // 2)
        room = min(n_nodes // 2, n_trees * self.most_splits) + n_trees * TABLE_UNIT
        self.shapes, self.splits = np.zeros(n_trees, _SHAPE), np.empty(room, _SPLIT)
        self.exits, self.exit_values = np.empty(room, np.int32), aligned_empty(room, np.float32)
        self.steps, self.routes = np.empty(n_nodes, _STEP), np.empty(n_nodes, _ROUTE)
        self.goes_right = np.zeros(len(_NUMERIC_ROUTES) + n_routes, np.uint8)
        self.goes_right[: len(_NUMERIC_ROUTES)] = _NUMERIC_ROUTES
        self.places = np.empty(largest, _PLACE)


@inlined
def table_size(n_splits: int) -> int:
    """Return the room that the exits of a top take."""
    return (n_splits // TABLE_UNIT + 1) * TABLE_UNIT


@kernel
def pack_trees(_task: int, _thread: int, packed: PackedTrees, ranking: Ranking) -> None:
    """Rewrite every tree. Writes `packed`."""
    start, route_start = 0, len(_NUMERIC_ROUTES)
    for tree in range(len(packed.shapes)):
        shape = packed.shapes[tree]
        shape.start = start
        _write_steps(packed, tree, ranking)
        _choose_top(packed, tree)
        _write_top(packed, tree)
        start += table_size(shape.n_splits)
        if shape.is_categorical:
            route_start = _write_routes(packed, tree, route_start)


@inlined
def _write_steps(packed: PackedTrees, tree: int, ranking: Ranking) -> None:
    """Restate a tree's nodes in keys, and enter its thresholds in the columns. Writes `packed`."""
    nodes, steps = packed.trees.nodes_of(tree), packed.steps[packed.trees.node_starts[tree] :]
    for i in range(len(nodes)):
        node, step = nodes[i], steps[i]
        step.column, step.key, step.left, step.value = 0, ~packed.first_key, i, node.value
        if node.left != NO_NODE:
            test = count_at_most(ranking.tests, _test_of(node)) - 1
            column = packed.columns[ranking.owners[test]]
            rank = test - column.first
            step.column = ranking.owners[test] * packed.column_size
            step.key, step.left = packed.first_key + rank, node.left
            position = (rank + 1 + (1 << column.levels)) >> (lowest_bit(rank + 1) + 1)
            packed.thresholds[column.start + position] = node.value


@inlined
def _choose_top(packed: PackedTrees, tree: int) -> None:
    """Choose a tree's top, and count the exits under each of its splits. Writes `packed`."""
    nodes, shape, places = packed.trees.nodes_of(tree), packed.shapes[tree], packed.places
    for i in range(len(nodes)):
        places[i].depth, places[i].n_exits = min(i, 1), 1  # a pruned node is no exit
    for i in range(len(nodes)):
        node, depth = nodes[i], places[i].depth
        if node.left != NO_NODE:
            is_top = depth == 0 and shape.n_splits < packed.most_splits and not node.categorical
            places[node.left].depth = places[node.left + 1].depth = 0 if is_top else depth + 1
            places[i].n_exits += is_top
            shape.n_splits += is_top
            shape.below = max(shape.below, places[node.left].depth)
            shape.is_categorical |= node.categorical != 0
    for i in range(len(nodes) - 1, -1, -1):
        if places[i].n_exits > 1:
            places[i].n_exits = places[nodes[i].left].n_exits + places[nodes[i].left + 1].n_exits


@inlined
def _write_top(packed: PackedTrees, tree: int) -> None:
    """List the splits and the exits of a tree's top. Writes `packed`."""
    first, stop = packed.trees.node_starts[tree], packed.trees.node_starts[tree + 1]
    shape, places = packed.shapes[tree], packed.places
    splits = packed.splits[shape.start : shape.start + shape.n_splits]
    places[0].first_exit = places[0].listed = 0
    for i in range(stop - first):
        step, place = packed.steps[first + i], places[i]
        if place.n_exits > 1:
            split, left, right = splits[place.listed], places[step.left], places[step.left + 1]
            split.column, split.key = step.column, step.key
            split.right, split.advance = LEAST_BYTE + left.n_exits, -place.first_exit
            left.first_exit, right.first_exit = place.first_exit, place.first_exit + left.n_exits
            left.listed, right.listed = place.listed + 1, place.listed + left.n_exits
        elif place.depth == 0:
            packed.exits[shape.start + place.first_exit] = i
            packed.exit_values[shape.start + place.first_exit] = step.value
    for i in range(len(splits) - 1):
        splits[i].advance -= splits[i + 1].advance


@inlined
def _write_routes(packed: PackedTrees, tree: int, start: int) -> int:
    """Give a tree's nodes their routes, from `start` on, and return the end. Writes `packed`."""
    trees = packed.trees
    nodes, routes = trees.nodes_of(tree), packed.routes[trees.node_starts[tree] :]
    categories = trees.categories[trees.category_starts[tree] :]
    for i in range(len(nodes)):
        node, route = nodes[i], routes[i]
        route.start, route.last = 0, 1
        if node.categorical and node.left != NO_NODE:
            route.start, route.last = start, _count_routes(categories, node) - 1
            packed.goes_right[start] = node.default_left == 0
            for listed in range(node.categories_start, node.categories_stop):
                packed.goes_right[start + FIRST_CODE + categories[listed]] = 1
            start += route.last + 1
    return start
