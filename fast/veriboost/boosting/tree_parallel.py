"""Tree-level parallelism: growing a round's trees side by side, each on one thread.

On a small table the steps of one tree are too short to share well, but with several outputs whole
trees are there to share.
"""

import numpy as np

from veriboost.boosting.row_sampling import RowSampler
from veriboost.growers.grower import Grower, make_tree
from veriboost.kernels.bitsets import count_words
from veriboost.kernels.growing.tree_parallel import (
    THE_OUTPUT,
    Round,
    keep_tree,
    run_program,
    take_draws,
)
from veriboost.model.tree import Tree
from veriboost.native.kernel import Job
from veriboost.native.thread_pool import ThreadPool
from veriboost.settings.params import TreeParams
from veriboost.settings.thresholds import (
    PARALLEL_ROUND_CELLS,
    PARALLEL_TREE_CELLS,
    PARALLEL_TREE_NODES,
)

_ROWS_FOR_A_THREAD = 2**13  # about what it takes to keep one busy within a tree


def can_draw_first(params: TreeParams, n_parallel: int) -> bool:
    """Say whether a round's random draws can all be made before its trees grow."""
    draws_while_growing = min(params.colsample_bylevel, params.colsample_bynode) < 1
    return params.tree_method == "hist" and n_parallel == 1 and not draws_while_growing


def fits(n_nodes: int, n_categories: int) -> bool:
    """Say whether all of a round's trees can be held at once."""
    return not PARALLEL_TREE_NODES.exceeded_by(n_nodes * (1 + count_words(n_categories)))


def pays(shape: tuple[int, int], n_outputs: int, n_threads: int) -> bool:
    """Say whether whole trees keep as many threads busy as one tree's steps would."""
    n_rows, n_features = shape
    cells = n_rows * n_features
    if n_outputs == 1 or PARALLEL_TREE_CELLS.exceeded_by(cells):
        return False
    if PARALLEL_ROUND_CELLS.exceeded_by(cells * n_outputs):
        return False
    busy = n_outputs / -(-n_outputs // n_threads)
    return busy >= min(0.8 * n_threads, n_rows / _ROWS_FOR_A_THREAD)


class TreeParallelGrower:
    """A grower and a row sampler for each of a pool's threads. No tree may outgrow their arrays."""

    def __init__(
        self, workers: list[tuple[Grower, RowSampler]], n_outputs: int, pool: ThreadPool
    ) -> None:
        self._workers, self._pool = workers, pool
        self._round = Round(n_outputs, workers[0][0].tree)
        self._programs = [self._program(*worker) for worker in workers]  # keeps the jobs alive
        lines = [[(job.entry, job.arguments, task) for job, task in p] for p in self._programs]
        self._job = run_program(pool.job_slot, np.array(lines, np.int64))

    def _program(self, grower: Grower, row_sampler: RowSampler) -> list[tuple[Job, int]]:
        return [
            (take_draws(self._round, row_sampler.sample), THE_OUTPUT),
            *row_sampler.make_root_jobs(),
            *grower.grow_jobs(),
            *row_sampler.add_leaves_jobs(),
            (keep_tree(self._round, grower.tree), THE_OUTPUT),
        ]

    def grow(self) -> list[Tree]:
        """Make every tree's draws first, in their usual order, and then grow the trees."""
        round_, (grower, row_sampler) = self._round, self._workers[0]
        for output in range(len(round_.choices)):
            round_.choices[output] = row_sampler.choose_rows(output)
            grower.sample_features()
            round_.feature_sets[output] = grower.tree.feature_sets[0]
        self._pool.run(self._job, len(round_.choices))
        for grower, _ in self._workers:
            grower.pool.raise_if_failed()
        return [
            make_tree(round_.nodes[output, :n_nodes], round_.split_categories[output], output)
            for output, n_nodes in enumerate(round_.n_nodes.tolist())
        ]
