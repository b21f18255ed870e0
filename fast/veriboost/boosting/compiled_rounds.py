"""Rounds that run from start to end in compiled code, several in one call.

On a small table, the Python around a round would take a good part of its time, on one thread. The
steps of one tree are also too short to share well there, so with several outputs each thread grows
whole trees instead.
"""

import time
from typing import NamedTuple

import numpy as np

from veriboost.boosting.row_sampling import RowSampler
from veriboost.growers.grower import Grower, make_tree
from veriboost.kernels.bitsets import count_words
from veriboost.kernels.growing.rounds import Rounds, keep_draws, keep_tree, run_rounds, take_draws
from veriboost.model.tree import AnyTree
from veriboost.native.programs import SAME_TASK, Call, Line, Program
from veriboost.native.thread_pool import ThreadPool
from veriboost.objectives.base.gradients import GradientFiller
from veriboost.settings.params import TreeParams
from veriboost.settings.thresholds import (
    COMPILED_ROUND_CELLS,
    COMPILED_ROUND_NODES,
    PARALLEL_TREE_CELLS,
    ROUNDS_AT_ONCE,
)

_ROWS_FOR_A_THREAD = 2**13  # about what it takes to keep one busy within a tree
_SECONDS_AT_ONCE = 0.1  # Ctrl-C is seen only between calls


class Worker(NamedTuple):
    """All that grows one tree at a time."""

    grower: Grower
    row_sampler: RowSampler


def fit_in_a_call(n_cells: int, n_nodes: int, n_categories: int) -> bool:
    """Say whether a round of so many cells ends soon enough, and its trees can all be held."""
    return not (
        COMPILED_ROUND_NODES.exceeded_by(n_nodes * (1 + count_words(n_categories)))
        or COMPILED_ROUND_CELLS.exceeded_by(n_cells)
    )


def grows_side_by_side(
    params: TreeParams, shape: tuple[int, int], n_outputs: int, n_threads: int
) -> bool:
    """Say whether whole trees keep as many threads busy as one tree's steps would.

    Samples by level or node rule it out, since their draws depend on the trees before.
    """
    n_rows, n_features = shape
    if n_outputs == 1 or min(params.colsample_bylevel, params.colsample_bynode) < 1:
        return False
    if PARALLEL_TREE_CELLS.exceeded_by(n_rows * n_features):
        return False
    busy = n_outputs / -(-n_outputs // n_threads)
    return busy >= min(0.8 * n_threads, n_rows / _ROWS_FOR_A_THREAD)


class CompiledRounds:
    """The program of a round, for one worker or for one on each thread.

    No tree may outgrow a worker's arrays.
    """

    def __init__(self, workers: list[Worker], n_outputs: int, pool: ThreadPool) -> None:
        self._workers, self._pool, tree = workers, pool, workers[0].grower.tree
        size = n_outputs * (len(tree.nodes) + tree.split_categories.size)
        capacity = max(min(ROUNDS_AT_ONCE.limit, COMPILED_ROUND_NODES.limit // size), 1)
        self._rounds = Rounds(capacity, n_outputs, tree)
        trees = self._in_turn(n_outputs) if len(workers) == 1 else self._side_by_side(n_outputs)
        self._trees = Program(trees)
        self._n_at_once = 1
        self._use(None)

    def _drawing(self) -> list[Line]:
        grower, row_sampler = self._workers[0]
        return row_sampler.choosing_lines() + grower.sampling_lines()

    def _growing(self, worker: Worker) -> list[Line]:
        return [
            *worker.row_sampler.root_lines(),
            *worker.grower.growing_lines(),
            *worker.row_sampler.leaf_lines(),
            (keep_tree(self._rounds, worker.grower.tree), SAME_TASK),
        ]

    def _growing_from_draws(self, worker: Worker) -> list[Line]:
        take = take_draws(self._rounds, worker.row_sampler.sample)
        return [(take, SAME_TASK), *self._growing(worker)]

    def _in_turn(self, n_outputs: int) -> list[Line]:
        self._tree = Program(self._drawing() + self._growing(self._workers[0]))
        return [(self._tree.job, output) for output in range(n_outputs)]

    def _side_by_side(self, n_outputs: int) -> list[Line]:
        """Make every tree's draws first, in their usual order, and then share out the trees."""
        keep = keep_draws(self._rounds, self._workers[0].row_sampler.sample)
        self._draws = Program([*self._drawing(), (keep, SAME_TASK)])
        self._tree = Program(*map(self._growing_from_draws, self._workers))
        draws = [(self._draws.job, output) for output in range(n_outputs)]
        return [*draws, self._pool.line(self._tree.job, n_outputs)]

    def _use(self, filler: GradientFiller | None) -> None:
        """Start each round with this filler's jobs, or with the gradients as they stand."""
        self._filler = filler
        jobs = filler.jobs if filler else []
        self._gradients = Program([self._pool.line(*job) for job in jobs])
        diverged = filler.problem.has_diverged if filler else np.zeros(1, np.uint8)
        calls = Call(self._gradients.job), diverged, Call(self._trees.job)
        self._job = run_rounds(self._rounds.count, *calls)

    def grow(self, filler: GradientFiller | None, most_rounds: int) -> list[list[AnyTree]]:
        """Grow as many rounds as take about a tenth of a second, and at least one."""
        if filler is not self._filler:
            self._use(filler)
        rounds, start = self._rounds, time.perf_counter()
        n_rounds = min(ROUNDS_AT_ONCE.cap(most_rounds), self._n_at_once, len(rounds.nodes))
        self._pool.run_leader(self._job, n_rounds)
        self._n_at_once = 1 + int(
            n_rounds * _SECONDS_AT_ONCE / (time.perf_counter() - start + 1e-9)
        )
        for grower, _ in self._workers:
            grower.pool.raise_if_failed()
        if filler:
            filler.raise_if_diverged()
        return [
            [
                make_tree(rounds.nodes[i, k, :size], rounds.split_categories[i, k], k)
                for k, size in enumerate(sizes)
            ]
            for i, sizes in enumerate(rounds.n_nodes[:n_rounds].tolist())
        ]
