"""Trees with vector leaves, ready to predict."""

from collections.abc import Sequence
from itertools import chain
from typing import cast

import numpy as np

from veriboost.data.dataset import Features
from veriboost.data.reading import read_rows
from veriboost.kernels.predicting.walking import Walks, walk_to_vectors
from veriboost.model.tree import AnyTree, Tree, VectorTree
from veriboost.native.caching import cached_property
from veriboost.prediction.forest import Forest, run_walks
from veriboost.prediction.matrix_bins import MatrixBins
from veriboost.prediction.shap import Explainer
from veriboost.settings.thresholds import EXPANDED_OUTPUTS, WALKS_BEFORE_PACKING

_WALKS_PER_EXPANDED_NODE = 3  # what it costs to copy a node for one output, and to pack that


def make_forest(
    trees: Sequence[AnyTree],
    n_features: int,
    tree_weights: np.ndarray | None = None,
    bins: MatrixBins | None = None,
    round_starts: Sequence[int] = (),
) -> Forest:
    """Return the forest for trees of either kind, or of both."""
    kinds, rest = set(map(type, trees)), (n_features, tree_weights, bins, round_starts)
    if kinds == {VectorTree}:
        return VectorForest(cast(list[VectorTree], trees), *rest)
    return (
        _expanded(trees, *rest) if VectorTree in kinds else Forest(cast(list[Tree], trees), *rest)
    )


def _expanded(
    trees: Sequence[AnyTree],
    n_features: int,
    tree_weights: np.ndarray | None,
    bins: MatrixBins | None,
    round_starts: Sequence[int] = (),
) -> Forest:
    """Return a forest with an ordinary tree for each output of each tree."""
    parts = [tree.per_output() for tree in trees]
    sizes = [len(part) for part in parts]
    weights = None if tree_weights is None else tree_weights.repeat(sizes)
    starts = np.cumsum([0, *sizes])[list(round_starts)].tolist()
    return Forest(list(chain.from_iterable(parts)), n_features, weights, bins, starts)


class VectorForest(Forest):
    """A forest that walks each tree once for all outputs.

    If the outputs are few and the rows many, it is quicker to pack a tree for each output.
    """

    def __init__(
        self,
        trees: Sequence[VectorTree],
        n_features: int,
        tree_weights: np.ndarray | None,
        bins: MatrixBins | None,
        round_starts: Sequence[int],
    ) -> None:
        shapes = [Tree(tree.nodes, tree.categories, 0) for tree in trees]
        super().__init__(shapes, n_features, None, bins, round_starts)
        self._arguments = trees, n_features, tree_weights, bins
        self._vectors = np.concatenate([tree.leaf_values for tree in trees])
        if tree_weights is not None:
            self._vectors *= tree_weights.repeat(np.diff(self.trees.node_starts))[:, None]

    @cached_property
    def _by_output(self) -> Forest:
        return _expanded(*self._arguments)

    @cached_property
    def explainer(self) -> Explainer:
        return self._by_output.explainer

    def with_scalar_leaves(self, trees: range) -> tuple[Forest, range] | None:
        n_outputs = self._vectors.shape[1]
        if EXPANDED_OUTPUTS.exceeded_by(n_outputs):
            return None
        return self._by_output, range(trees.start * n_outputs, trees.stop * n_outputs)

    def _add(self, features: Features, margins: np.ndarray, n_threads: int, trees: range) -> None:
        self._walks += len(margins) * len(trees)
        cost = _WALKS_PER_EXPANDED_NODE * self._vectors.size
        pays = WALKS_BEFORE_PACKING.exceeded_by(self._walks - cost)
        if pays and (scalar := self.with_scalar_leaves(trees)):
            scalar[0].add_margins(features, margins, n_threads, scalar[1])
        else:
            walks = Walks(self.trees, trees.start, trees.stop, read_rows(features), margins, False)
            run_walks(walks, n_threads, walk_to_vectors, self._vectors)
