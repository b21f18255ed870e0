"""Predicting blocks of rows. Each row still adds its leaves in tree order, rounding each time.

In a tree's top levels, 128 rows answer every node's question at once, and the answers select among
the exits. That is more comparisons than a walk makes, but none waits for another.
"""

import numpy as np

from veriboost.kernels.predicting.keys import KeySource
from veriboost.kernels.predicting.packing import LANES, MISSING_RIGHT, PackedTrees
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record, aligned_empty
from veriboost.native.primitives import Vector, load, store, where

_LEVELS_BETWEEN_DROPS = 6


class Block(Record):
    """The block of rows that each thread is working on, and the margins of all rows."""

    def __init__(
        self, packed: PackedTrees, margins: np.ndarray, task_rows: int, n_threads: int
    ) -> None:
        shape = n_threads, packed.block_rows
        self.packed, self.margins, self.task_rows = packed, margins, task_rows
        key_shape = n_threads, len(packed.columns), packed.column_size
        keys = aligned_empty(key_shape, packed.top_keys.dtype)
        goes_last = packed.columns["way"] == MISSING_RIGHT
        keys[:] = np.where(goes_last, ~packed.first_key, packed.first_key)[:, None]  # all missing
        self.keys = keys.reshape(n_threads, -1)
        self.totals = aligned_empty((n_threads, margins.shape[1], packed.block_rows), np.float32)
        self.choices = aligned_empty((n_threads, 8 * LANES), np.int8)  # eight vectors of exits
        self.active = aligned_empty(shape, np.int32)  # the rows that may not be at a leaf yet
        self.nodes = aligned_empty(shape, np.int32)  # where each of those is


@kernel
def predict_blocks(task: int, thread: int, source: KeySource, block: Block) -> None:
    """Add every tree's leaf to one task's rows, a block at a time.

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
        for tree in range(len(packed.trees.outputs)):
            _add_tree(block, tree, count, thread)
        for output in range(len(totals)):
            for i in range(count):
                margins[start + i, output] = totals[output, i]
        source.empty(packed, start, start + count, keys)


@inlined
def _add_tree(block: Block, tree: int, count: int, thread: int) -> None:
    """Take a block's rows through one tree. Writes `block.totals`."""
    packed, keys, choices = block.packed, block.keys[thread], block.choices[thread]
    totals = block.totals[thread, packed.trees.outputs[tree]]
    shape, nodes = packed.shapes[tree], block.nodes[thread][:count]
    if shape.is_categorical:
        for i in range(count):
            nodes[i] = 0
    else:
        exits, values = packed.exits[tree], packed.exit_values[tree]
        for first in range(0, count, LANES):
            _pass_top(packed, tree, keys[first:], choices)
            if shape.below:
                for i in range(min(LANES, count - first)):
                    nodes[first + i] = exits[choices[i]]
            else:
                for i in range(min(LANES, count - first)):
                    totals[first + i] += values[choices[i]]
    if shape.below:
        _descend(block, tree, nodes, totals, thread)


@inlined
def _pass_top(packed: PackedTrees, tree: int, keys: np.ndarray, choices: np.ndarray) -> None:
    """Find each row's exit from the top levels, choosing from the bottom up.

    Writes `choices`, whose first vector ends as the result.
    """
    top = keys, packed.top_columns[tree], packed.top_keys[tree]
    width = 1 << (packed.shapes[tree].top - 3)
    for i in range(width):  # three levels stay in registers
        at = width + i
        left, right = _choose_of_four(top, 2 * at, 0), _choose_of_four(top, 2 * at + 1, 4)
        store(choices, i * LANES, where(_goes_left(top, at), left, right) + 8 * i)
    while width > 1:
        width >>= 1
        for i in range(width):
            left = load(choices, 2 * i * LANES, LANES)
            right = load(choices, (2 * i + 1) * LANES, LANES)
            store(choices, i * LANES, where(_goes_left(top, width + i), left, right))


@inlined
def _goes_left(top: tuple[np.ndarray, ...], position: int) -> Vector:
    """Say for each row whether it goes left at one position of the top levels."""
    keys, columns, limits = top
    return load(keys, columns[position], LANES) <= limits[position]


@inlined
def _choose_of_four(top: tuple[np.ndarray, ...], position: int, first: int) -> Vector:
    """Return each row's exit among the four that lie two levels below a position."""
    left = where(_goes_left(top, 2 * position), np.int8(first), first + 1)
    right = where(_goes_left(top, 2 * position + 1), np.int8(first + 2), first + 3)
    return where(_goes_left(top, position), left, right)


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
