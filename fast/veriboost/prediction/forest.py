"""A sequence of trees, ready to predict."""

from collections.abc import Sequence

import numpy as np

from veriboost.data.batches import Batches, in_one_array
from veriboost.data.dataset import Features
from veriboost.data.reading import read_rows
from veriboost.kernels.predicting.single_row import CompactTrees, compact_trees
from veriboost.kernels.predicting.walking import Trees, Walks, walk_rows
from veriboost.model.tree import NO_NODE, NODE, Tree
from veriboost.native.caching import cached_property
from veriboost.native.kernel import Kernel
from veriboost.native.thread_pool import get_pool
from veriboost.prediction.blocks import BlockPredictor
from veriboost.prediction.matrix_bins import MatrixBins
from veriboost.prediction.shap import Explainer
from veriboost.settings.thresholds import WALKED_ROWS, WALKS_BEFORE_PACKING

_WALKS_PER_TASK = 2048


class Forest:
    """Trees laid end to end. It walks them for a few rows, and packs them once that pays."""

    def __init__(
        self,
        trees: Sequence[Tree],
        n_features: int,
        tree_weights: np.ndarray | None = None,
        bins: MatrixBins | None = None,
        round_starts: Sequence[int] = (),
    ) -> None:
        self._n_features, self.round_starts = n_features, round_starts
        self.trees = _join(trees)
        self._n_trees = len(trees)
        self._walks = 0
        if bins:
            bins.move_thresholds(self.trees.nodes)
        if tree_weights is not None:
            nodes = self.trees.nodes
            weights = np.repeat(
                np.asarray(tree_weights, np.float32), np.diff(self.trees.node_starts)
            )
            np.multiply(nodes["value"], weights, out=nodes["value"], where=nodes["left"] == NO_NODE)

    def add_margins(
        self, features: Features, margins: np.ndarray, n_threads: int, trees: range | None = None
    ) -> None:
        """Add the leaves of some trees, or of all, to `margins`: float32 (rows, outputs)."""
        trees = range(self._n_trees) if trees is None else trees
        if isinstance(features, Batches):
            first, stop = self.trees.node_starts[[trees.start, trees.stop]]
            for rows, batch in features.for_trees(self.trees.nodes[first:stop]):
                self.add_margins(batch, margins[rows], n_threads, trees)
        else:
            self._add(features, margins, n_threads, trees)

    def _add(self, features: Features, margins: np.ndarray, n_threads: int, trees: range) -> None:
        if WALKED_ROWS.exceeded_by(len(margins)):
            self._walks += len(margins) * len(trees)
            pays = WALKS_BEFORE_PACKING.exceeded_by(self._walks - len(self.trees.nodes))
            if pays and self._blocks:
                self._blocks.add_margins(features, margins, n_threads, trees)
                return
        run_walks(
            Walks(self.trees, trees.start, trees.stop, read_rows(features), margins, False),
            n_threads,
        )

    def with_scalar_leaves(self, trees: range) -> "tuple[Forest, range] | None":
        """Return a forest of ordinary trees and those that stand for these, unless too many do."""
        return self, trees

    def leaves(self, features: Features, n_threads: int) -> np.ndarray:
        """Return the id of each row's leaf in each tree."""
        features = in_one_array(features, self.trees.nodes)
        leaves = np.empty((features.shape[0], self._n_trees), np.float32)
        run_walks(Walks(self.trees, 0, self._n_trees, read_rows(features), leaves, True), n_threads)
        return leaves

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.trees, self._n_features)

    @cached_property
    def compact(self) -> CompactTrees:
        """The trees as single rows walk them."""
        compact = CompactTrees(self.trees, self._n_features)
        compact_trees(compact).run()
        return compact

    @cached_property
    def _blocks(self) -> BlockPredictor | None:
        return BlockPredictor.of(self.trees)


class TreeAdder:
    """Adds one tree after another to a few rows' margins, with a job that is bound only once."""

    def __init__(self, features: Features, margins: np.ndarray) -> None:
        self._rows, self._margins = read_rows(features), margins
        self._bind(0, 0)

    @staticmethod
    def suits(features: Features) -> bool:
        """Say whether there are so few rows that binding a job would cost as much as running it."""
        return not isinstance(features, Batches) and features.shape[0] <= _WALKS_PER_TASK

    def _bind(self, n_nodes: int, n_categories: int) -> None:
        self._room = room = Trees(
            nodes=np.empty(n_nodes, NODE),
            node_starts=np.array([0, n_nodes]),
            categories=np.empty(n_categories, np.int32),
            category_starts=np.array([0, n_categories]),
            outputs=np.zeros(1, np.int64),
        )
        self._bytes = room.nodes.view(np.uint8)  # which numpy copies far sooner than records
        self._job = walk_rows(1, Walks(room, 0, 1, self._rows, self._margins, False))

    def add(self, tree: Tree) -> None:
        if len(tree.nodes) > len(self._room.nodes) or len(tree.categories) > len(
            self._room.categories
        ):
            self._bind(2 * len(tree.nodes), 2 * len(tree.categories))
        self._bytes[: tree.nodes.nbytes] = np.frombuffer(tree.nodes, np.uint8)
        self._room.categories[: len(tree.categories)] = tree.categories
        self._room.outputs[0] = tree.output
        self._job.run()


def run_walks(walks: Walks, n_threads: int, walk: Kernel = walk_rows, *more: np.ndarray) -> None:
    n_rows, n_trees = len(walks.out), walks.stop_tree - walks.first_tree
    n_tasks = max(1, min(n_rows, n_rows * n_trees // _WALKS_PER_TASK, 1024))
    get_pool(n_threads if n_tasks > 1 else 1).run(walk(n_tasks, walks, *more), n_tasks)


def _join(trees: Sequence[Tree]) -> Trees:
    # Joining bytes is many times quicker than numpy's joining of structured arrays.
    nodes = np.frombuffer(bytearray().join([tree.nodes for tree in trees]), NODE)
    return Trees(
        nodes=nodes,
        node_starts=np.cumsum([0, *(len(tree.nodes) for tree in trees)]),
        categories=np.concatenate([np.empty(0, np.int32), *(tree.categories for tree in trees)]),
        category_starts=np.cumsum([0, *(len(tree.categories) for tree in trees)]),
        outputs=np.array([tree.output for tree in trees], np.int64),
    )
