"""The loop that grows a tree, whichever way its splits are searched."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from veriboost.kernels.bitsets import count_words
from veriboost.kernels.growing import state, steps
from veriboost.kernels.growing.features import (
    FeatureSampler,
    sample_node_features,
    sample_tree_features,
)
from veriboost.kernels.growing.state import SERIAL, GrowingTree
from veriboost.kernels.sorting import SORT_COUNTERS
from veriboost.model.tree import Tree
from veriboost.native.kernel import Job
from veriboost.native.layout import aligned_empty
from veriboost.native.thread_pool import ThreadPool
from veriboost.settings.params import TreeParams

Phase = tuple[Job, int]  # a job, and the kind of phase whose count says how many tasks it has

_EVERY_STEP = 2**62
_NO_CATEGORIES = np.empty(0, np.int32)
_CELLS_BETWEEN_PAUSES = 2**28  # Python sees Ctrl-C only between calls of a kernel


class Search(Protocol):
    """How a tree method finds splits and divides rows."""

    def searching(self) -> list[Phase]: ...

    def partitioning(self) -> list[Phase]: ...


def make_growth(
    rules: np.ndarray,
    params: TreeParams,
    shape: tuple[int, int],
    capacity: int,
    n_categories: int,
    n_threads: int,
) -> GrowingTree:
    """Make room for a tree of `capacity` nodes. Memory that stays unused is never touched."""
    n_rows, n_features = shape
    category_words = count_words(n_categories)
    n_sets = 1 + capacity * samples_nodes(params)
    feature_sets = np.empty((n_sets, count_words(n_features)), np.int64)
    feature_sets[0] = -1
    return GrowingTree(
        rules=rules,
        progress=np.zeros(1, state.PROGRESS),
        task_counts=np.ones(state.GATHER + 1, np.int64),
        gradients=aligned_empty(2 * n_rows, np.float32),
        rows=aligned_empty(n_rows, np.uint32),
        spare_rows=aligned_empty(n_rows, np.uint32),
        monotone=np.array(params.monotone_constraints or np.zeros(n_features), np.int8),
        feature_sets=feature_sets,
        nodes=np.empty(capacity, state.NODE),
        sums=np.empty(capacity, state.SUMS),
        splits=np.empty(capacity, state.SPLIT),
        split_categories=np.empty((capacity, category_words), np.int64),
        found=np.empty((n_threads, capacity), state.SPLIT),
        found_categories=np.empty((n_threads, min(capacity, 512), category_words), np.int64),
        queue=np.empty(capacity, np.int64),
        splitting=np.empty(capacity, np.int32),
    )


def samples_nodes(params: TreeParams) -> bool:
    """Return whether nodes of one tree can differ in their features."""
    samples = min(params.colsample_bylevel, params.colsample_bynode) < 1
    return samples or bool(params.interaction_constraints)


def make_sampler(
    tree: GrowingTree,
    groups: Sequence[Sequence[int]],
    feature_weights: np.ndarray | None,
    master: np.ndarray,
    generator: np.ndarray,
) -> FeatureSampler:
    n_features, n_words = len(tree.monotone), tree.feature_sets.shape[1]
    members = np.zeros((len(groups), 64 * n_words), bool)
    for row, group in zip(members, groups, strict=True):
        row[list(group)] = True
    return FeatureSampler(
        master=master,
        generator=generator,
        weights=np.empty(0, np.float32) if feature_weights is None else feature_weights,
        groups=np.packbits(members, axis=1, bitorder="little").view("<i8"),
        level_sets=np.empty_like(tree.feature_sets),
        every_feature=np.full(n_words, -1),
        spare_sets=np.empty((2, n_words), np.int64),
        items=np.empty(n_features, np.int64),
        spare=np.empty(n_features, np.int64),
        counters=np.empty(SORT_COUNTERS, np.uint32),
    )


class Steps:
    """Phases that run in turn, over and over, without coming back to Python."""

    def __init__(self, tree: GrowingTree, phases: list[Phase], pool: ThreadPool) -> None:
        self.tree, self.phases, self._pool = tree, phases, pool
        table = np.array([(job.entry, job.arguments, kind) for job, kind in phases], np.int64)
        self.job = steps.run_steps(pool.job_slot, tree, table)

    def run(self, n_steps: int = 1) -> None:
        self._pool.direct(self.job, n_steps)


class Grower:
    def __init__(
        self, tree: GrowingTree, sampler: FeatureSampler, params: TreeParams, pool: ThreadPool
    ) -> None:
        self.tree, self.pool = tree, pool
        self._opening = [(steps.open_nodes(tree), SERIAL)]
        if samples_nodes(params):
            self._opening.append((sample_node_features(tree, sampler), SERIAL))
        self._splitting = [(steps.split_nodes(tree), SERIAL)]
        self._finish = steps.finish_tree(tree)
        self._sample = sample_tree_features(tree, sampler) if params.colsample_bytree < 1 else None
        self._steps_at_once = max(
            1, _CELLS_BETWEEN_PAUSES // max(len(tree.rows) * len(tree.monotone), 1)
        )

    def sample_features(self) -> None:
        if self._sample:
            self._sample.run()

    def phases(self, search: Search) -> list[Phase]:
        return self._opening + search.searching() + self._splitting + search.partitioning()

    def use(self, search: Search) -> None:
        self._steps = Steps(self.tree, self.phases(search), self.pool)

    def grow(self, output: int) -> Tree | None:
        """Grow from the planted root. Return None if the tree outgrew its room."""
        finished = self.tree.progress["finished"]
        while not finished[0]:
            self._steps.run(self._steps_at_once)
        return self.finish(output)

    def finish(self, output: int) -> Tree | None:
        progress = self.tree.progress[0]
        if progress["out_of_room"]:
            return None
        self._finish.run()
        return make_tree(self.tree.nodes[: progress["n_nodes"]], self.tree.split_categories, output)

    def growing(self) -> list[tuple[Job, int]]:
        """Return the jobs of `grow`, each with its task, for a kernel to run."""
        return [(self._steps.job, _EVERY_STEP), (self._finish, 0)]


def make_tree(grown: np.ndarray, split_categories: np.ndarray, output: int) -> Tree:
    # Copying as bytes is many times quicker than copying field by field.
    nodes = grown.view(np.uint8).copy().view(state.NODE)
    if split_categories.size == 0:
        return Tree(nodes, _NO_CATEGORIES, output)
    (chosen,) = np.nonzero(nodes["categorical"])
    words = split_categories[chosen].view(np.uint8)
    owners, codes = np.nonzero(np.unpackbits(words, axis=1, bitorder="little"))
    bounds = np.searchsorted(owners, np.arange(len(chosen) + 1))
    nodes["categories_start"][chosen], nodes["categories_stop"][chosen] = bounds[:-1], bounds[1:]
    return Tree(nodes, codes.astype(np.int32), output)
