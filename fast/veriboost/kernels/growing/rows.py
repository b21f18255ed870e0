"""Row sampling at the start of a tree, and the update of the margins at its end.

Under hist and approx, a row that is left out keeps its place with zero gradients. It then still
reaches a leaf, so its margin can be updated from the partition without predicting.
"""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE, GrowingTree, gradient_pair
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
    output=np.int64,  # the first, if the tree has several
    subsample=np.float64,
    state=np.int64,  # of the multiplicative generator, before the first row
    n_kept=np.int64,
    threshold=np.float32,  # under gradient-based sampling, the size that makes a row certain
)


class RowSample(Record):
    """A round's gradients, of shape (outputs, rows, 2), and the sample that one tree takes of them.

    Each of `ranges` is a task: a start, a stop, and how many rows of the whole table precede it.
    """

    def __init__(self, tree: GrowingTree, gradients: np.ndarray, ranges: np.ndarray) -> None:
        self.tree, self.gradients, self.ranges = tree, gradients, ranges
        self.in_place = np.may_share_memory(gradients, tree.gradients)
        self.choice = np.zeros(1, ROW_CHOICE)
        self.totals = np.zeros((len(ranges), 2 * len(tree.target_gradients)))  # each G and H
        self.kept = np.ones(len(tree.rows), np.uint8)  # by row; only exact drops any


@kernel
def choose_rows(output: int, _thread: int, choice: np.ndarray, master: np.ndarray) -> None:
    """Begin an output's tree, which spends a draw if rows are sampled.

    Writes `choice` and `master`. Reference: `releases.draws.SamplerV34.rows`.
    """
    choice[0].output = output
    if choice[0].subsample < 1:
        choice[0].state = max(draw(master), 1)


class Coins(Record):
    """A way to sample one range of rows, by copying the gradients of those that are kept."""

    def take(self, sample: RowSample, task: int, source: np.ndarray, target: np.ndarray) -> None:
        """Copy a range of one target's gradients, with zeros for the rows left out."""
        raise NotImplementedError


class UniformCoins(Coins):
    """One draw for each row. Reference: `releases.draws.SamplerV34.rows`."""

    @inlined
    def take(self, sample: RowSample, task: int, source: np.ndarray, target: np.ndarray) -> None:
        choice, start, stop = sample.choice[0], sample.ranges[task, 0], sample.ranges[task, 1]
        pairs, taken = view(source, np.int64), view(target, np.int64)  # a pair moves as one word
        if choice.subsample < 1:
            state = advance(choice.state, sample.ranges[task, 2])
            limit = choice.subsample * 2.0**63
            for row in range(start, stop):
                state = next_state(state)
                taken[row] = where(state < limit, pairs[row], 0)
        elif not sample.in_place:
            copy(pairs[start:stop], taken[start:])


class CoinsByThread(Coins):
    """Those of Windows, where each range is that of one of xgboost's threads.

    Reference: `platforms.windows.Windows.row_coins`.
    """

    @inlined
    def take(self, sample: RowSample, task: int, source: np.ndarray, target: np.ndarray) -> None:
        choice, row, stop = sample.choice[0], sample.ranges[task, 0], sample.ranges[task, 1]
        pairs, taken = view(source, np.int64), view(target, np.int64)
        state = advance(choice.state, row)
        while row < stop:
            state = next_state(state)
            coin = (state - 1) // 1023
            if coin < 2**53:
                taken[row] = where(coin < choice.subsample * 2.0**53, pairs[row], 0)
                row += 1


@kernel
def take_rows(task: int, thread: int, sample: RowSample, coins: Coins) -> None:
    """Give the tree one range of its sample. Every target keeps the same rows.

    Writes `sample.tree.target_gradients`, `sample.tree.rows` and `sample.totals`.
    """
    tree, start, stop = sample.tree, sample.ranges[task, 0], sample.ranges[task, 1]
    for target in range(len(tree.target_gradients)):
        source = view(sample.gradients[sample.choice[0].output + target], np.float32)
        taken, totals = tree.target_gradients[target], sample.totals[task]
        coins.take(sample, task, source, taken)
        _add_up(taken[2 * start : 2 * stop], totals[2 * target : 2 * target + 2])
    for row in range(start, stop):
        tree.rows[row] = row


@inlined
def next_state(state: int) -> int:
    """Return the next draw of the generator that samples rows."""
    return (state * _MULTIPLIER) & _MODULUS_MASK


@inlined
def advance(state: int, n_draws: int) -> int:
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

    Writes `sample.tree` and `sample.totals`. Reference: `method.growing.new_leaf`.
    """
    totals = sample.totals[0]
    for task in range(1, len(sample.totals)):
        for i in range(len(totals)):
            totals[i] += sample.totals[task, i]
    clear(sample.tree.progress)
    sample.tree.leaves.add_root(sample.tree, totals)
    sample.tree.sums[0].stop = sample.choice[0].n_kept


@kernel
def add_leaves(
    task: int, thread: int, n_tasks: int, sample: RowSample, margins: np.ndarray
) -> None:
    """Add the finished tree's leaves to one range of rows, which stays in cache.

    Writes `margins`, of shape (outputs, rows). Reference: `booster.Booster.update_margins`.
    """
    first_row, stop_row = part(margins.shape[1], n_tasks, task)
    tree = sample.tree
    for node in range(tree.progress[0].n_nodes):
        if tree.nodes[node].left == NO_NODE:
            rows = tree.rows_of(node)
            rows = rows[count_at_most(rows, first_row - 1) : count_at_most(rows, stop_row - 1)]
            for output in range(tree.leaves.n_outputs):
                own = margins[sample.choice[0].output + output]
                value = tree.leaves.value(tree, node, output)
                for i in range(len(rows)):
                    own[rows[i]] += value
