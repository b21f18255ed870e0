"""Row sampling at the start of a tree, and the update of the margins at its end.

Under hist and approx, a row that is left out keeps its place with zero gradients. It then still
reaches a leaf, so its margin can be updated from the partition without predicting.
"""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE, GrowingTree, gradient_pair
from veriboost.kernels.growing.steps import add_node
from veriboost.kernels.random import draw
from veriboost.kernels.sorting import count_at_most
from veriboost.kernels.tasks import part
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, struct
from veriboost.native.primitives import clear, convert, copy, load, splat, store, view, where

_MULTIPLIER = 16807
_MODULUS_MASK = 2**63 - 1

# Which gradients one tree fits, and on which rows.
ROW_CHOICE = struct(
    output=np.int64,
    subsample=np.float64,
    state=np.int64,  # of the multiplicative generator, before the first row
    n_kept=np.int64,
)


class RowSample(Record):
    """A round's gradients, of shape (outputs, rows, 2), and the sample that one tree takes of them.

    Each of `ranges` is a task: a start, a stop, and how many rows of the whole table precede it.
    """

    def __init__(self, tree: GrowingTree, gradients: np.ndarray, ranges: np.ndarray) -> None:
        self.tree, self.gradients, self.ranges = tree, gradients, ranges
        self.in_place = np.may_share_memory(gradients, tree.gradients)
        self.choice = np.zeros(1, ROW_CHOICE)
        self.totals = np.zeros((len(ranges), 2))  # G and H of each range
        self.kept = np.ones(len(tree.rows), np.uint8)  # by row; only exact drops any


@kernel
def choose_rows(output: int, _thread: int, choice: np.ndarray, master: np.ndarray) -> None:
    """Begin an output's tree, which spends a draw if rows are sampled.

    Writes `choice` and `master`. Reference: `releases.draws.SamplerV34.rows`.
    """
    choice[0].output = output
    if choice[0].subsample < 1:
        choice[0].state = max(draw(master), 1)


@kernel
def take_rows(task: int, thread: int, sample: RowSample) -> None:
    """Copy one range of an output's gradients into the tree, with zeros for the rows left out.

    Writes `sample.tree.gradients`, `sample.tree.rows` and `sample.totals`.
    Reference: `releases.draws.SamplerV34.rows`.
    """
    tree, choice = sample.tree, sample.choice[0]
    start, stop = sample.ranges[task, 0], sample.ranges[task, 1]
    # A pair moves as one word.
    source, target = view(sample.gradients[choice.output], np.int64), view(tree.gradients, np.int64)
    if choice.subsample < 1:
        state, limit = _advance(choice.state, sample.ranges[task, 2]), choice.subsample * 2.0**63
        for row in range(start, stop):
            state = (state * _MULTIPLIER) & _MODULUS_MASK
            target[row] = where(state < limit, source[row], 0)
    elif not sample.in_place:
        copy(source[start:stop], target[start:])
    for row in range(start, stop):
        tree.rows[row] = row
    _add_up(tree.gradients[2 * start : 2 * stop], sample.totals[task])


@kernel
def take_rows_by_thread(task: int, thread: int, sample: RowSample) -> None:
    """Do `take_rows` as on Windows, where each range is that of one of xgboost's threads.

    Writes `sample.tree.gradients`, `sample.tree.rows` and `sample.totals`.
    Reference: `platforms.windows.Windows.row_coins`.
    """
    tree, choice = sample.tree, sample.choice[0]
    start, stop = sample.ranges[task, 0], sample.ranges[task, 1]
    source, target = view(sample.gradients[choice.output], np.int64), view(tree.gradients, np.int64)
    state, row = _advance(choice.state, start), start
    while row < stop:
        state = (state * _MULTIPLIER) & _MODULUS_MASK
        coin = (state - 1) // 1023
        if coin < 2**53:
            target[row] = where(coin < choice.subsample * 2.0**53, source[row], 0)
            tree.rows[row], row = row, row + 1
    _add_up(tree.gradients[2 * start : 2 * stop], sample.totals[task])


@inlined
def _advance(state: int, n_draws: int) -> int:
    """Jump ahead by squaring, so that every task can start at its own row.

    Reference: `arithmetic.generators.congruential`.
    """
    factor = _MULTIPLIER
    while n_draws:
        state = (state * factor if n_draws & 1 else state) & _MODULUS_MASK
        factor, n_draws = (factor * factor) & _MODULUS_MASK, n_draws >> 1
    return state


@inlined
def _add_up(pairs: np.ndarray, total: np.ndarray) -> None:
    """Add up float32 pairs in float64, eight side by side.

    Writes `total`. Reference: `method.objective.total`.
    """
    running = splat(0.0, 16)
    whole = len(pairs) - len(pairs) % 16
    for i in range(0, whole, 16):
        running += convert(load(pairs, i, 16), np.float64)
    clear(total)
    for lane in range(16):
        total[lane & 1] += running[lane]
    for i in range(whole, len(pairs)):
        total[i & 1] += pairs[i]


@kernel
def drop_rows(_task: int, _thread: int, sample: RowSample, master: np.ndarray, rate: float) -> None:
    """Sample as exact does, from the master generator. Rows left out leave the tree altogether.

    Writes `sample.tree.rows`, `sample.kept`, `sample.choice`, `sample.totals` and `master`.
    Reference: `releases.draws.SamplerV34.rows`.
    """
    tree, count, total = sample.tree, 0, splat(0.0, 2)
    for row in range(len(tree.rows)):
        keep = tree.gradients[2 * row + 1] >= 0
        if keep and rate < 1:
            keep = draw(master) + draw(master) * 2.0**32 < rate * 2.0**64
        sample.kept[row], tree.rows[count] = keep, row
        count += keep
        total += where(keep, gradient_pair(tree.gradients, row), 0)
    sample.choice[0].n_kept = count
    clear(sample.totals)
    store(sample.totals[0], 0, total)


@kernel
def make_root(_task: int, _thread: int, sample: RowSample) -> None:
    """Start the tree afresh, as one leaf that holds the sample.

    Writes `sample.tree`. Reference: `method.growing.new_leaf`.
    """
    g = h = 0.0
    for task in range(len(sample.totals)):
        g, h = g + sample.totals[task, 0], h + sample.totals[task, 1]
    clear(sample.tree.progress)
    add_node(sample.tree, NO_NODE, g, h)
    sample.tree.sums[0].stop = sample.choice[0].n_kept


@kernel
def add_leaves(
    task: int, thread: int, n_tasks: int, sample: RowSample, margins: np.ndarray
) -> None:
    """Add the finished tree's leaves to one range of rows, which stays in cache.

    Writes `margins`, of shape (outputs, rows). Reference: `booster.Booster.update_margins`.
    """
    first_row, stop_row = part(margins.shape[1], n_tasks, task)
    tree, own = sample.tree, margins[sample.choice[0].output]
    for node in range(tree.progress[0].n_nodes):
        if tree.nodes[node].left == NO_NODE:
            rows, value = tree.rows_of(node), tree.nodes[node].value
            for i in range(count_at_most(rows, first_row - 1), count_at_most(rows, stop_row - 1)):
                own[rows[i]] += value
