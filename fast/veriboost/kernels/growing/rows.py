"""The rows' part in a tree: their gradients and their sample at the start, margins at the end."""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE, GrowingTree
from veriboost.kernels.growing.steps import add_node
from veriboost.kernels.random import draw
from veriboost.kernels.tasks import part, task_rows
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import struct
from veriboost.native.primitives import clear, convert, copy, load, splat, store, view, where

_MULTIPLIER = 16807
_MODULUS_MASK = 2**63 - 1

# How one tree sees the rows.
ROW_CHOICE = struct(
    output=np.int64,
    subsample=np.float64,
    state=np.int64,  # of the multiplicative generator, before the first row
    n_kept=np.int64,
    in_place=np.bool_,  # whether the tree's gradients are the round's own
)


@inlined
def add_up(pairs: np.ndarray, total: np.ndarray) -> None:
    """Add up float32 pairs in float64, eight side by side."""
    running = splat(0.0, 16)
    whole = len(pairs) - len(pairs) % 16
    for i in range(0, whole, 16):
        running += convert(load(pairs, i, 16), np.float64)
    clear(total)
    for lane in range(16):
        total[lane & 1] += running[lane]
    for i in range(whole, len(pairs)):
        total[i & 1] += pairs[i]


@inlined
def _advance(state: int, n_draws: int) -> int:
    """Jump ahead by squaring, so that every task can start at its own row."""
    factor = _MULTIPLIER
    while n_draws:
        state = (state * factor if n_draws & 1 else state) & _MODULUS_MASK
        factor, n_draws = (factor * factor) & _MODULUS_MASK, n_draws >> 1
    return state


@kernel
def take_rows(
    task: int,
    thread: int,
    tree: GrowingTree,
    gradients: np.ndarray,
    choices: np.ndarray,
    stretches: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Copy one output's gradients into the tree, with zeros for the rows left out.

    A stretch is a start, a stop, and the number of rows before it, those of other workers too.
    """
    choice, start, stop = choices[0], stretches[task, 0], stretches[task, 1]
    # A pair moves as one word.
    source, target = view(gradients[choice.output], np.int64), view(tree.gradients, np.int64)
    if choice.subsample < 1:
        state, limit = _advance(choice.state, stretches[task, 2]), choice.subsample * 2.0**63
        for row in range(start, stop):
            state = (state * _MULTIPLIER) & _MODULUS_MASK
            target[row] = where(state < limit, source[row], 0)
    elif not choice.in_place:
        copy(source[start:stop], target[start:])
    for row in range(start, stop):
        tree.rows[row] = row
    add_up(tree.gradients[2 * start : 2 * stop], totals[task])


@kernel
def drop_rows(
    _task: int,
    _thread: int,
    tree: GrowingTree,
    generator: np.ndarray,
    subsample: float,
    choices: np.ndarray,
    totals: np.ndarray,
    kept: np.ndarray,
) -> None:
    """Sample as exact does, from the master generator. Rows left out leave the tree altogether."""
    count = 0
    total = splat(0.0, 2)
    for row in range(len(tree.rows)):
        keep = tree.gradients[2 * row + 1] >= 0
        if keep and subsample < 1:
            keep = draw(generator) + draw(generator) * 2.0**32 < subsample * 2.0**64
        kept[row], tree.rows[count] = keep, row
        count += keep
        total += where(keep, convert(load(tree.gradients, 2 * row, 2), np.float64), 0)
    choices[0].n_kept = count
    clear(totals)
    store(totals[0], 0, total)


@kernel
def plant_root(
    _task: int, _thread: int, tree: GrowingTree, choices: np.ndarray, totals: np.ndarray
) -> None:
    g = h = 0.0
    for task in range(len(totals)):
        g, h = g + totals[task, 0], h + totals[task, 1]
    clear(tree.progress)
    add_node(tree, NO_NODE, g, h)
    tree.sums[0].stop = choices[0].n_kept


@compiled
def count_below(rows: np.ndarray, row: int) -> int:
    """Return how many of these rising row numbers are less than `row`."""
    low, high = 0, len(rows)
    while low < high:
        middle = (low + high) >> 1
        is_below = rows[middle] < row
        low, high = where(is_below, middle + 1, low), where(is_below, high, middle)
    return low


@kernel
def add_leaves(
    task: int, thread: int, tree: GrowingTree, n_tasks: int, choices: np.ndarray, totals: np.ndarray
) -> None:
    """Add the leaves to one range of rows, which stays in cache. `totals` is (outputs, rows)."""
    first_row, stop_row = part(totals.shape[1], n_tasks, task)
    own = totals[choices[0].output]
    for node in range(tree.progress[0].n_nodes):
        if tree.nodes[node].left == NO_NODE:
            rows, value = tree.rows_of(node), tree.nodes[node].value
            for i in range(count_below(rows, first_row), count_below(rows, stop_row)):
                own[rows[i]] += value


@kernel
def add_round(task: int, thread: int, leaves: np.ndarray, margins: np.ndarray) -> None:
    """Move a round's leaves, (outputs, rows), into the margins, (rows, outputs)."""
    start, stop = task_rows(len(margins), task)
    for first in range(start, stop, 128):
        for output in range(len(leaves)):
            for row in range(first, min(first + 128, stop)):
                margins[row, output] += leaves[output, row]
                leaves[output, row] = 0
