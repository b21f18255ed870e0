"""Predicting blocks of rows. Each row still adds its leaves in tree order, rounding each time.

In a crown, 128 rows answer every node's question at once, and the answers select among the exits.
That is more comparisons than a walk makes, but none waits for another.
"""

import numpy as np

from veriboost.kernels.predicting.packing import (
    CATEGORY,
    FAN,
    FIRST_CODE,
    MISSING_LEFT,
    N_WAYS,
    PackedTrees,
)
from veriboost.kernels.predicting.walking import LARGEST_CODE, DenseRows, Trees
from veriboost.kernels.sorting import count_at_most
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import Vector, count_true, load, local, store, where

LANES = 128
_LEVELS_BETWEEN_DROPS = 6


@inlined
def _key(packed: PackedTrees, index: int, value: np.float32) -> int:
    column = packed.columns[index]
    if _has_fan(column):
        return _key_by_fan(packed, index, value)
    if column.way == CATEGORY:
        rank = FIRST_CODE + int(value) if 0 <= value < LARGEST_CODE else int(value == value)
        return min(packed.first_key + rank, ~packed.first_key)
    thresholds = packed.thresholds[column.start : column.start + column.count]
    return _key_of_rank(packed, column, value, count_at_most(thresholds, value))


@inlined
def _has_fan(column: np.record) -> bool:
    return column.way != CATEGORY and column.count < FAN * FAN


@inlined
def _key_by_fan(packed: PackedTrees, index: int, value: np.float32) -> int:
    column = packed.columns[index]
    rank = FAN * count_true(load(packed.fan_ends[index], 0, FAN) <= value)
    rank += count_true(load(packed.thresholds[column.start :], rank, FAN) <= value)
    return _key_of_rank(packed, column, value, rank)


@inlined
def _key_of_rank(packed: PackedTrees, column: np.record, value: np.float32, rank: int) -> int:
    goes_last = (value != value) & (column.way != MISSING_LEFT)
    return where(goes_last, ~packed.first_key, packed.first_key + rank)


class DenseBlocks(Record):
    rows: DenseRows

    @inlined
    def fill(self, packed: PackedTrees, start: int, stop: int, keys: np.ndarray) -> None:
        staged = local(np.int32, LANES)  # writing here, LLVM knows that the column stays as it is
        for first in range(start, stop, LANES):
            count = min(LANES, stop - first)
            for column in range(len(packed.columns)):
                feature = packed.columns[column].feature
                if _has_fan(packed.columns[column]):  # the usual case gets a loop without branches
                    for i in range(count):
                        staged[i] = _key_by_fan(packed, column, self.rows.value(first + i, feature))
                else:
                    for i in range(count):
                        staged[i] = _key(packed, column, self.rows.value(first + i, feature))
                out = keys[column * packed.column_size + first - start :]
                for i in range(count):
                    out[i] = staged[i]

    @inlined
    def empty(self, packed: PackedTrees, start: int, stop: int, keys: np.ndarray) -> None:
        return


class SparseBlocks(Record):
    """Between blocks every key is missing, so that the work follows the entries."""

    starts: np.ndarray
    features: np.ndarray
    values: np.ndarray
    columns: np.ndarray  # by feature and way: one more than the block's column, or 0

    @inlined
    def fill(self, packed: PackedTrees, start: int, stop: int, keys: np.ndarray) -> None:
        _scatter(self, packed, start, stop, keys, np.float32(0))

    @inlined
    def empty(self, packed: PackedTrees, start: int, stop: int, keys: np.ndarray) -> None:
        _scatter(self, packed, start, stop, keys, np.float32(np.nan))


@compiled
def _scatter(
    rows: SparseBlocks,
    packed: PackedTrees,
    start: int,
    stop: int,
    keys: np.ndarray,
    addend: np.float32,
) -> None:
    for row in range(start, stop):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            columns = rows.columns[rows.features[entry]]
            if columns[0] | columns[1] | columns[2]:
                for way in range(N_WAYS):
                    if columns[way]:
                        place = (columns[way] - 1) * packed.column_size + row - start
                        keys[place] = _key(packed, columns[way] - 1, rows.values[entry] + addend)


class BlockScratch(Record):
    """One row for each thread."""

    keys: np.ndarray
    totals: np.ndarray  # (outputs, block rows)
    choices: np.ndarray  # eight vectors
    nodes: np.ndarray  # where each of the active rows is
    active: np.ndarray  # the rows of the block that may not be at a leaf yet


@kernel
def predict_blocks(
    task: int,
    thread: int,
    task_rows: int,
    trees: Trees,
    packed: PackedTrees,
    source: DenseBlocks | SparseBlocks,
    scratch: BlockScratch,
    margins: np.ndarray,
) -> None:
    keys, totals = scratch.keys[thread], scratch.totals[thread]
    last = min((task + 1) * task_rows, len(margins))
    for start in range(task * task_rows, last, packed.block_rows):
        count = min(packed.block_rows, last - start)
        source.fill(packed, start, start + count, keys)
        for output in range(len(totals)):
            for i in range(count):
                totals[output, i] = margins[start + i, output]
        for tree in range(len(trees.outputs)):
            _add_tree(trees, packed, tree, count, scratch, thread)
        for output in range(len(totals)):
            for i in range(count):
                margins[start + i, output] = totals[output, i]
        source.empty(packed, start, start + count, keys)


@inlined
def _add_tree(
    trees: Trees, packed: PackedTrees, tree: int, count: int, scratch: BlockScratch, thread: int
) -> None:
    keys, totals = scratch.keys[thread], scratch.totals[thread, trees.outputs[tree]]
    shape, nodes = packed.shapes[tree], scratch.nodes[thread][:count]
    if shape.is_categorical:
        for i in range(count):
            nodes[i] = 0
    else:
        exits, values, choices = (
            packed.exits[tree],
            packed.exit_values[tree],
            scratch.choices[thread],
        )
        for first in range(0, count, LANES):
            _pass_crown(packed, tree, keys[first:], choices)
            if shape.below:
                for i in range(min(LANES, count - first)):
                    nodes[first + i] = exits[choices[i]]
            else:
                for i in range(min(LANES, count - first)):
                    totals[first + i] += values[choices[i]]
    if shape.below:
        _descend(
            packed, trees.node_starts[tree], shape, keys, nodes, scratch.active[thread], totals
        )


@inlined
def _pass_crown(packed: PackedTrees, tree: int, keys: np.ndarray, choices: np.ndarray) -> None:
    """Leave each row's exit at the front of `choices`. It is chosen from the bottom up."""
    columns, limits = packed.crown_columns[tree], packed.crown_keys[tree]
    width = 1 << (packed.shapes[tree].crown - 3)
    for i in range(width):  # three levels stay in registers
        top = width + i
        left = _choose_of_four(keys, columns, limits, 2 * top, 0)
        right = _choose_of_four(keys, columns, limits, 2 * top + 1, 4)
        store(
            choices, i * LANES, where(_goes_left(keys, columns, limits, top), left, right) + 8 * i
        )
    while width > 1:
        width >>= 1
        for i in range(width):
            left, right = (
                load(choices, 2 * i * LANES, LANES),
                load(choices, (2 * i + 1) * LANES, LANES),
            )
            store(
                choices, i * LANES, where(_goes_left(keys, columns, limits, width + i), left, right)
            )


@inlined
def _goes_left(keys: np.ndarray, columns: np.ndarray, limits: np.ndarray, position: int) -> Vector:
    return load(keys, columns[position], LANES) <= limits[position]


@inlined
def _choose_of_four(
    keys: np.ndarray, columns: np.ndarray, limits: np.ndarray, position: int, first: int
) -> Vector:
    left = where(_goes_left(keys, columns, limits, 2 * position), np.int8(first), first + 1)
    right = where(
        _goes_left(keys, columns, limits, 2 * position + 1), np.int8(first + 2), first + 3
    )
    return where(_goes_left(keys, columns, limits, position), left, right)


@compiled
def _descend(
    packed: PackedTrees,
    first_node: int,
    shape: np.record,
    keys: np.ndarray,
    nodes: np.ndarray,
    active: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Take all rows down level by level, now and then dropping those that have reached a leaf."""
    steps, routes = packed.steps[first_node:], packed.routes[first_node:]
    n_active, levels_left = len(nodes), shape.below
    for row in range(n_active):
        active[row] = row
    while n_active and levels_left:
        for _ in range(min(levels_left, _LEVELS_BETWEEN_DROPS)):
            levels_left -= 1
            if shape.is_categorical:
                for i in range(n_active):
                    step, route = steps[nodes[i]], routes[nodes[i]]
                    place = min(max(keys[step.column + active[i]] - step.key, 0), route.last)
                    nodes[i] = step.left + packed.goes_right[route.start + place]
            else:
                for i in range(n_active):
                    step = steps[nodes[i]]
                    nodes[i] = step.left + (keys[step.column + active[i]] > step.key)
        if levels_left:
            n_active = _drop_arrivals(steps, nodes[:n_active], active, totals)
    for i in range(n_active):
        totals[active[i]] += steps[nodes[i]].value


@inlined
def _drop_arrivals(
    steps: np.ndarray, nodes: np.ndarray, active: np.ndarray, totals: np.ndarray
) -> int:
    """Add the leaves that rows have reached, and return how many other rows there are."""
    n_kept = 0
    for i in range(len(nodes)):
        node, row = nodes[i], active[i]
        goes_on = steps[node].left != node
        totals[row] = where(goes_on, totals[row], totals[row] + steps[node].value)
        nodes[n_kept], active[n_kept] = node, row
        n_kept += goes_on
    return n_kept
