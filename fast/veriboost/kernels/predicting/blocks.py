"""Predicting blocks of rows. Each row still adds its leaves in tree order, rounding each time.

In a tree's top, 256 rows answer each split's question at once. That is more comparisons than a walk
makes, but each serves a whole vector of rows.
"""

import numpy as np

from veriboost.kernels.predicting.keys import KeySource
from veriboost.kernels.predicting.packing import LANES, LEAST_BYTE, PackedTrees, table_size
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record, aligned_empty
from veriboost.native.primitives import (
    Vector,
    convert,
    load,
    local,
    look_up,
    reinterpret,
    splat,
    store,
    where,
)

_LEVELS_BETWEEN_DROPS = 6
_ADDED_ROWS = 64  # get their leaves' values at once


class Block(Record):
    """The block of rows that each thread is working on, and the margins of all rows."""

    def __init__(
        self,
        packed: PackedTrees,
        trees: range,
        keys: np.ndarray,
        margins: np.ndarray,
        task_rows: int,
    ) -> None:
        n_threads = len(keys)
        self.packed, self.first_tree, self.stop_tree = packed, trees.start, trees.stop
        self.keys, self.margins, self.task_rows = keys.reshape(n_threads, -1), margins, task_rows
        self.totals = aligned_empty((n_threads, margins.shape[1], packed.block_rows), np.float32)
        self.totals[:] = 0  # vectors add to the rows past a block's end too
        shape = n_threads, packed.block_rows
        self.active = np.empty(shape, np.int32)  # the rows that may not be at a leaf yet
        self.nodes = np.empty(shape, np.int32)  # where each of those is


@kernel
def predict_blocks(task: int, thread: int, source: KeySource, block: Block) -> None:
    """Add the leaves of a range of trees to one task's rows, a block at a time.

    Writes `block.margins`. Reference: `method.boosting.add_trees`.
    """
    packed, margins = block.packed, block.margins
    keys, totals = block.keys[thread], block.totals[thread]
    last = min((task + 1) * block.task_rows, len(margins))
    for start in range(task * block.task_rows, last, packed.block_rows):
        count = min(packed.block_rows, last - start)
        source.fill(packed, start, start + count, keys)
        for output in range(len(totals)):
            for i in range(count):
                totals[output, i] = margins[start + i, output]
        for tree in range(block.first_tree, block.stop_tree):
            _add_tree(block, tree, count, thread)
        for output in range(len(totals)):
            for i in range(count):
                margins[start + i, output] = totals[output, i]
        source.empty(packed, start, start + count, keys)


@inlined
def _add_tree(block: Block, tree: int, count: int, thread: int) -> None:
    """Take a block's rows through one tree. Writes `block.totals`."""
    packed, exits = block.packed, local(np.uint8, LANES)
    totals = block.totals[thread, packed.trees.outputs[tree]]
    shape, nodes = packed.shapes[tree], block.nodes[thread][:count]
    splits = packed.splits[shape.start : shape.start + shape.n_splits]
    values = packed.exit_values[shape.start : shape.start + table_size(shape.n_splits)]
    for first in range(0, count, LANES):
        store(exits, 0, _pass_top(splits, block.keys[thread][first:]))
        if shape.below:
            for i in range(min(LANES, count - first)):
                nodes[first + i] = packed.exits[shape.start + exits[i]]
        else:
            for i in range(0, min(LANES, count - first), _ADDED_ROWS):
                leaves = look_up(values, convert(load(exits, i, _ADDED_ROWS), np.int32))
                store(totals, first + i, load(totals, first + i, _ADDED_ROWS) + leaves)
    if shape.below:
        _descend(block, tree, nodes, totals, thread)


@inlined
def _pass_top(splits: np.ndarray, keys: np.ndarray) -> Vector:
    """Return the number of each row's exit from a tree's top.

    A row carries the first exit under the node where it stands, counted from that of the split in
    hand. So the rows at the split have the least byte. Those further right are past all its exits,
    and so are those further left, whose bytes have wrapped around. A maximum thus moves no others.
    """
    exits = splat(np.int8(LEAST_BYTE), LANES)
    for i in range(len(splits)):
        split = splits[i]
        moved = where(exits > split.right, exits, split.right)
        exits = where(load(keys, split.column, LANES) > split.key, moved, exits) - split.advance
    return reinterpret(exits - LEAST_BYTE, np.uint8)


@compiled
def _descend(block: Block, tree: int, nodes: np.ndarray, totals: np.ndarray, thread: int) -> None:
    """Take all rows down level by level, now and then dropping those that have reached a leaf.

    Writes `nodes`, `totals` and `block.active`.
    """
    packed, keys, active = block.packed, block.keys[thread], block.active[thread]
    first, shape = packed.trees.node_starts[tree], packed.shapes[tree]
    steps, routes = packed.steps[first:], packed.routes[first:]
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
            n_active = _drop_done(steps, nodes[:n_active], active, totals)
    for i in range(n_active):
        totals[active[i]] += steps[nodes[i]].value


@inlined
def _drop_done(steps: np.ndarray, nodes: np.ndarray, active: np.ndarray, totals: np.ndarray) -> int:
    """Add the leaves that rows have reached, and return how many other rows there are.

    Writes `nodes`, `active` and `totals`.
    """
    n_kept = 0
    for i in range(len(nodes)):
        node, row = nodes[i], active[i]
        goes_on = steps[node].left != node
        totals[row] = where(goes_on, totals[row], totals[row] + steps[node].value)
        nodes[n_kept], active[n_kept] = node, row
        n_kept += goes_on
    return n_kept
