"""The loop that grows a tree, whichever way its splits are searched."""

import numpy as np

from veriboost.growers.searches import Phase, SplitSearch
from veriboost.kernels.growing import steps
from veriboost.kernels.growing.features import FeatureSampler, sample_for_nodes, sample_for_tree
from veriboost.kernels.growing.state import NODE, SERIAL, GrowingTree
from veriboost.kernels.growing.vector_leaves import VectorLeaves, fit_leaves
from veriboost.model.tree import AnyTree, Tree, VectorTree
from veriboost.native.programs import Line
from veriboost.native.thread_pool import ThreadPool
from veriboost.settings.thresholds import CELLS_BETWEEN_PAUSES

_EVERY_STEP = 2**62
_NO_CATEGORIES = np.empty(0, np.int32)


class Steps:
    """Phases that run in turn, over and over, without coming back to Python."""

    def __init__(self, tree: GrowingTree, phases: list[Phase], pool: ThreadPool) -> None:
        self.tree, self.phases, self._pool = tree, phases, pool
        table = np.array([(job.entry, job.arguments, kind) for job, kind in phases], np.int64)
        self.job = steps.run_steps(pool.job_slot, tree, table)

    def run(self, n_steps: int = 1) -> None:
        self._pool.run_leader(self.job, n_steps)


class Grower:
    """The jobs that grow one tree after another in the same arrays, from root to last leaf."""

    def __init__(self, tree: GrowingTree, sampler: FeatureSampler, pool: ThreadPool) -> None:
        self.tree, self.pool = tree, pool
        rules = tree.rules[0]
        self._opening = [(steps.open_nodes(tree), SERIAL)]
        if rules["samples_nodes"]:
            self._opening.append((sample_for_nodes(tree, sampler), SERIAL))
        self._splitting = [(steps.split_nodes(tree), SERIAL)]
        self._finish = steps.finish_tree(tree)
        self._sample = sample_for_tree(tree, sampler) if rules["colsample_bytree"] < 1 else None
        n_cells = max(len(tree.rows) * len(tree.monotone), 1)
        self._steps_at_once = (
            1
            if CELLS_BETWEEN_PAUSES.exceeded_by(n_cells)
            else CELLS_BETWEEN_PAUSES.limit // n_cells
        )

    def sample_features(self) -> None:
        """Draw the next tree's features."""
        if self._sample:
            self._sample.run()

    def use(self, search: SplitSearch) -> None:
        """Grow the next trees with this search."""
        phases = self._opening + search.searching + self._splitting + search.partitioning
        self._steps = Steps(self.tree, phases, self.pool)

    def grow(self, output: int) -> AnyTree | None:
        """Grow a tree from its root. Return None if it needs more nodes than the arrays hold."""
        finished = self.tree.progress["finished"]
        while not finished[0]:
            self._advance()
        progress = self.tree.progress[0]
        if progress["is_full"]:
            return None
        self._finish.run()
        tree = make_tree(self.tree.nodes[: progress["n_nodes"]], self.tree.split_categories, output)
        leaves = self.tree.leaves
        return self._with_vectors(tree, leaves) if isinstance(leaves, VectorLeaves) else tree

    def _with_vectors(self, tree: Tree, leaves: VectorLeaves) -> VectorTree:
        if leaves.n_targets < leaves.n_outputs:
            self.pool.run(fit_leaves(self.tree, leaves), leaves.n_outputs)
        values, weights = (
            each[: len(tree.nodes)].copy() for each in (leaves.values, leaves.weights)
        )
        return VectorTree(tree.nodes, tree.categories, values, weights)

    def _advance(self) -> None:
        self._steps.run(self._steps_at_once)

    def sampling_lines(self) -> list[Line]:
        """Return `sample_features` as lines of a program."""
        return [(self._sample, 0)] if self._sample else []

    def growing_lines(self) -> list[Line]:
        """Return `grow` as lines of a program."""
        return [(self._steps.job, _EVERY_STEP), (self._finish, 0)]


def make_tree(grown: np.ndarray, split_categories: np.ndarray, output: int) -> Tree:
    """Copy a finished tree out of its grower's arrays, with its bit sets as lists of categories."""
    # Copying as bytes is many times quicker than copying field by field.
    nodes = grown.view(np.uint8).copy().view(NODE)
    if split_categories.size == 0:
        return Tree(nodes, _NO_CATEGORIES, output)
    (chosen,) = np.nonzero(nodes["categorical"])
    words = split_categories[chosen].view(np.uint8)
    owners, codes = np.nonzero(np.unpackbits(words, axis=1, bitorder="little"))
    bounds = np.searchsorted(owners, np.arange(len(chosen) + 1))
    nodes["categories_start"][chosen], nodes["categories_stop"][chosen] = bounds[:-1], bounds[1:]
    return Tree(nodes, codes.astype(np.int32), output)
