"""Starting a tree from a sample of the rows, and adding its leaves to their margins."""

import numpy as np

from veriboost.boosting.gradient_based import GradientSampler
from veriboost.boosting.randomness import Randomness
from veriboost.data.batches import Shard
from veriboost.growers.rules import adds_in_order
from veriboost.kernels.growing import rows
from veriboost.kernels.growing.state import GrowingTree
from veriboost.kernels.tasks import MIN_TASK_ROWS, count_row_tasks, task_rows
from veriboost.native.programs import SAME_TASK, Line
from veriboost.native.thread_pool import ThreadPool
from veriboost.settings.dialects import Dialect
from veriboost.settings.params import TreeParams
from veriboost.settings.thresholds import ONE_TASK_ROWS

_ROWS_IN_CACHE = 2**15


class RowSampler:
    """The jobs that pass over all rows for one tree: its sample, its root and its margin update.

    `margins`, of shape (outputs, rows), is where `add_leaves` adds.
    """

    def __init__(
        self,
        tree: GrowingTree,
        gradients: np.ndarray,
        margins: np.ndarray,
        params: TreeParams,
        dialect: Dialect,
        randomness: Randomness,
        pool: ThreadPool,
        shard: Shard | None,
    ) -> None:
        n_rows = len(tree.rows)
        self._pool, self._shard = pool, shard
        subsample = float(np.float32(params.subsample))
        ranges = _ranges(shard.sizes, shard.first_rows) if shard else _ranges([n_rows], [0])
        if by_thread := _samples_by_thread(params, dialect):
            ranges = _thread_ranges(n_rows, dialect.platform.threads)
        self.sample = sample = rows.RowSample(tree, gradients, ranges)
        self._in_order = adds_in_order(params)
        self._by_gradient = GradientSampler(sample, dialect) if params.samples_by_gradient else None
        coins = rows.CoinsByThread() if by_thread else rows.UniformCoins()
        self._take = rows.take_rows(sample, self._by_gradient.coins if self._by_gradient else coins)
        self._root = rows.make_root(sample)
        self._drop = None
        if params.tree_method == "exact":
            self._drop = rows.drop_rows(sample, randomness.master, subsample)
        sample.choice[0] = 0, 1.0 if self._drop else subsample, 0, n_rows, 0
        self._choose = rows.choose_rows(sample.choice, randomness.master)
        ONE_TASK_ROWS.record(n_rows)
        wanted = max(pool.size, n_rows // _ROWS_IN_CACHE)
        self._n_updates = max(1, min(n_rows // MIN_TASK_ROWS, wanted))
        self._add = rows.add_leaves(self._n_updates, sample, margins)

    def make_root(self, output: int, bins: np.ndarray | None) -> None:
        """Sample the rows, and make the root from their gradients for this output.

        Where the order of additions counts, the gradients are added up by these `bins` first.
        """
        totals = self.sample.totals
        self._choose.run(output)
        if self._by_gradient:
            self._by_gradient.toss(self._pool)
        self._take_rows(bins)
        if self._drop:
            self._drop.run()
        if self._shard:
            totals[0], totals[1:] = self._shard.communicator.sum(totals.sum(axis=0)), 0
        self._root.run()

    def remake_root(self) -> None:
        """Start another tree from the same rows, and the same samples of columns by level."""
        progress = self.sample.tree.progress
        n_levels = progress[0]["n_levels"]
        self._take_rows(None)
        self._root.run()
        progress["n_levels"] = n_levels

    def _take_rows(self, bins: np.ndarray | None) -> None:
        totals = self.sample.totals
        self._pool.run(self._take, len(totals))
        if self._in_order:  # unlike `sum`, `bincount` and `cumsum` add one term after another
            pairs = self.sample.tree.target_gradients
            terms = pairs.reshape(len(pairs), -1, 2).transpose(0, 2, 1).reshape(2 * len(pairs), -1)
            by_bin = terms if bins is None else [np.bincount(bins, each) for each in terms]
            totals[0], totals[1:] = np.cumsum(by_bin, axis=1, dtype=np.float64)[:, -1], 0

    def add_leaves(self) -> None:
        self._pool.run(self._add, self._n_updates)

    def choosing_lines(self) -> list[Line]:
        """Return the draws of `make_root` as lines of a program, whose task is the output."""
        return [(self._choose, SAME_TASK)]

    def root_lines(self) -> list[Line]:
        """Return the rest of `make_root` under hist, as lines of a program."""
        return [self._pool.line(self._take, len(self.sample.totals)), (self._root, 0)]

    def leaf_lines(self) -> list[Line]:
        """Return `add_leaves` as lines of a program."""
        return [self._pool.line(self._add, self._n_updates)]


def _samples_by_thread(params: TreeParams, dialect: Dialect) -> bool:
    """Say whether xgboost's sample depends on where each of its threads starts."""
    if params.samples_by_gradient:
        return dialect.skips_certain_rows
    is_sampled = params.subsample < 1 and params.tree_method != "exact"
    return dialect.platform.samples_rows_by_thread and is_sampled


def _thread_ranges(n_rows: int, n_threads: int) -> np.ndarray:
    """Share the rows as xgboost does among its threads, the last of which takes the rest."""
    starts = np.arange(n_threads if n_threads <= n_rows else 1) * (n_rows // n_threads)
    return np.column_stack([starts, np.append(starts[1:], n_rows), starts])


def _ranges(sizes: list[int], first_rows: list[int]) -> np.ndarray:
    """Cut partitions into the tasks of `take_rows`."""
    ranges, offset = [], 0
    for size, first_row in zip(sizes, first_rows, strict=True):
        for task in range(count_row_tasks(size)):
            start, stop = task_rows(size, task)
            ranges.append((offset + start, offset + stop, first_row + start))
        offset += size
    return np.array(ranges or [(0, 0, 0)], np.int64)
