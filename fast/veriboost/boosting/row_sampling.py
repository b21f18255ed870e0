"""Starting a tree from a sample of the rows, and adding its leaves to their margins."""

import numpy as np

from veriboost.boosting.randomness import Randomness
from veriboost.data.batches import Shard
from veriboost.kernels.growing import rows
from veriboost.kernels.growing.state import GrowingTree
from veriboost.kernels.tasks import MIN_TASK_ROWS, count_row_tasks, task_rows
from veriboost.native.kernel import Job
from veriboost.native.thread_pool import ThreadPool
from veriboost.settings.params import TreeParams

_ROWS_IN_CACHE = 2**17


class RowSampler:
    def __init__(
        self,
        tree: GrowingTree,
        gradients: np.ndarray,
        leaves: np.ndarray,
        params: TreeParams,
        randomness: Randomness,
        pool: ThreadPool,
        shard: Shard | None,
    ) -> None:
        """`leaves`, of shape (outputs, rows), is where `add_leaves` adds."""
        n_rows = len(tree.rows)
        self._tree, self._randomness, self._pool = tree, randomness, pool
        self._subsample = float(np.float32(params.subsample))
        self._communicator = shard.communicator if shard else None
        stretches = (
            _stretches(shard.sizes, shard.first_rows) if shard else _stretches([n_rows], [0])
        )
        self._totals = np.zeros((len(stretches), 2))
        self.choices = np.zeros(1, rows.ROW_CHOICE)
        self.kept = np.ones(n_rows, np.uint8)
        self._take = rows.take_rows(tree, gradients, self.choices, stretches, self._totals)
        self._root = rows.plant_root(tree, self.choices, self._totals)
        self._drop = None
        if params.tree_method == "exact":
            self._drop = rows.drop_rows(
                tree, randomness.master, self._subsample, self.choices, self._totals, self.kept
            )
        self._n_ranges = max(
            1, min(n_rows // MIN_TASK_ROWS, max(pool.size, n_rows // _ROWS_IN_CACHE))
        )
        self._add = rows.add_leaves(tree, self._n_ranges, self.choices, leaves)
        self._in_place = np.may_share_memory(gradients, tree.gradients)

    def choose_rows(self, output: int) -> tuple[int, float, int, int, bool]:
        """Return a ROW_CHOICE, which spends a draw if rows are sampled."""
        rate = 1.0 if self._drop else self._subsample
        state = (self._randomness.draw() or 1) if rate < 1 else 0
        return output, rate, state, len(self.kept), self._in_place

    def plant(self, output: int) -> None:
        """Sample the rows, and make the root from their gradients for this output."""
        self.choices[0] = self.choose_rows(output)
        self._pool.run(self._take, len(self._totals))
        if self._drop:
            self._drop.run()
        if self._communicator:
            self._totals[0], self._totals[1:] = self._communicator.sum(self._totals.sum(axis=0)), 0
        self._root.run()

    def replant(self) -> None:
        """Start another tree from the same rows, and the same samples of columns by level."""
        n_levels = self._tree.progress[0]["n_levels"]
        self._pool.run(self._take, len(self._totals))
        self._root.run()
        self._tree.progress["n_levels"] = n_levels

    def add_leaves(self) -> None:
        self._pool.run(self._add, self._n_ranges)

    def planting(self) -> list[tuple[Job, int]]:
        """Return the jobs of `plant` under hist, each with its task, for a kernel to run."""
        return [*((self._take, task) for task in range(len(self._totals))), (self._root, 0)]

    def adding_leaves(self) -> list[tuple[Job, int]]:
        return [(self._add, task) for task in range(self._n_ranges)]


def _stretches(sizes: list[int], first_rows: list[int]) -> np.ndarray:
    """Cut partitions into the tasks of `take_rows`."""
    stretches, offset = [], 0
    for size, first_row in zip(sizes, first_rows, strict=True):
        for task in range(count_row_tasks(size)):
            start, stop = task_rows(size, task)
            stretches.append((offset + start, offset + stop, first_row + start))
        offset += size
    return np.array(stretches or [(0, 0, 0)], np.int64)
