"""Predictions in the shapes that xgboost gives them."""

from dataclasses import replace
from typing import Any

import numpy as np

from veriboost.api.booster.single_row import RowPredictor
from veriboost.data.batches import in_one_array
from veriboost.data.dataset import Dataset, Features
from veriboost.model.ensemble import Model
from veriboost.model.tree import Tree, VectorTree
from veriboost.objectives import Objective
from veriboost.prediction.forest import Forest
from veriboost.prediction.matrix_bins import MatrixBins
from veriboost.prediction.vector_forest import make_forest
from veriboost.settings.errors import XGBoostError, mistyped

Rounds = tuple[int, int]  # the first, and one past the last

ALL_ROUNDS = (0, 0)  # as users say it
_RANGES_KEPT = 4
_TREES_PER_FOREST = 100  # as costly to join and pack as a forest is to set up


def read_range(iteration_range: Any) -> Rounds:
    try:
        begin, end = (0, 0) if iteration_range is None else iteration_range
        return begin.__index__(), end.__index__()
    except (TypeError, ValueError, AttributeError):
        raise mistyped("iteration_range", "a pair of integers", iteration_range) from None


class Predictor:
    """A model ready to predict. It stays valid while rounds are added, but no other change."""

    def __init__(self, model: Model, objective: Objective, n_threads: int) -> None:
        self.model = model
        self.objective = objective
        self.n_threads = n_threads
        self._intercepts = objective.base_margin(model.intercepts())[None, :]
        self._forests: dict[Rounds, Forest] = {}
        self._n_joined = 0  # trees, into forests of their own, since the latest round was added
        self._idle: list[RowPredictor] = []

    def for_longer(self, model: Model) -> "Predictor":
        """The predictor of a model that is this one with more rounds, and perhaps new weights."""
        if model.tree_weights is not None:
            return Predictor(model, self.objective, self.n_threads)
        longer = object.__new__(Predictor)
        longer.__dict__ = self.__dict__ | {"model": model, "_n_joined": 0}
        return longer

    def without(self, dropped: np.ndarray) -> "Predictor":
        """The predictor that gives these trees no weight."""
        if self.model.tree_weights is None or not len(dropped):
            return self
        weights = self.model.tree_weights.copy()
        weights[dropped] = 0
        return self.for_longer(replace(self.model, tree_weights=weights))

    def rounds(self, iteration_range: Any) -> Rounds:
        """Check a user's range, in which an end of 0 means the last round."""
        n_rounds = len(self.model.round_starts) - 1
        if iteration_range is ALL_ROUNDS or iteration_range is None:
            return 0, n_rounds
        begin, end = read_range(iteration_range)
        end = end or n_rounds
        if not 0 <= begin <= end <= n_rounds:
            raise XGBoostError(
                f"iteration_range ({begin}, {end}) does not lie in the model's {n_rounds} rounds."
            )
        return begin, end

    def starting_margins(self, n_rows: int, base_margin: np.ndarray | None) -> np.ndarray:
        if base_margin is None:
            return self._intercepts.repeat(n_rows, 0)
        if base_margin.shape[1] != self.model.n_outputs:
            raise XGBoostError(
                f"base_margin has {base_margin.shape[1]} values for each row, "
                f"but the model has {self.model.n_outputs} outputs."
            )
        return base_margin.copy()

    def add_margins(
        self,
        features: Features,
        margins: np.ndarray,
        rounds: Rounds,
        bins: MatrixBins | None = None,
    ) -> None:
        if rounds[0] < rounds[1]:
            forest, trees = (self._join(rounds, bins), None) if bins else self._covering(rounds)
            forest.add_margins(features, margins, self.n_threads, trees)

    def margins(self, data: Dataset, bins: MatrixBins | None) -> np.ndarray:
        """The margins after all rounds."""
        margins = self.starting_margins(data.n_rows, data.base_margin)
        self.add_margins(data.features, margins, (0, self.model.n_rounds), bins)
        return margins

    def values(
        self,
        features: Features,
        base_margin: np.ndarray | None,
        rounds: Rounds,
        output_margin: bool,
        strict_shape: bool,
    ) -> np.ndarray:
        margins = self.starting_margins(features.shape[0], base_margin)
        self.add_margins(features, margins, rounds)
        return self.shaped(margins, output_margin, strict_shape)

    def shaped(self, margins: np.ndarray, output_margin: bool, strict_shape: bool) -> np.ndarray:
        """What was asked for, from margins that may be overwritten."""
        result = margins if output_margin else self.objective.predict(margins, self.n_threads)
        return result if strict_shape or result.shape[1] > 1 else result.ravel()

    def row_values(
        self, row: np.ndarray, rounds: Rounds, output_margin: bool, strict_shape: bool
    ) -> np.ndarray | None:
        """`values` for an unchecked row of the right width, or None if that must do it."""
        try:
            worker: RowPredictor | None = self._idle.pop()
        except IndexError:
            worker = None
        if worker is None or worker.rounds != rounds:
            worker = self._row_predictor(rounds, worker)
        if worker is None:
            return None
        result = worker.predict(row, output_margin, strict_shape)
        self._idle.append(worker)
        return result

    def _row_predictor(self, rounds: Rounds, worker: RowPredictor | None) -> RowPredictor | None:
        """A predictor for these rounds, if one pays: the given one, if it has their trees."""
        forest, trees = self._covering(rounds)
        if (scalar := forest.with_scalar_leaves(trees)) is None:
            return None
        forest, trees = scalar
        if worker is None or worker.forest is not forest:
            worker = RowPredictor(forest, self._intercepts, self.objective)
        worker.select(rounds, trees)
        return worker

    def leaves(self, features: Features, rounds: Rounds, strict_shape: bool) -> np.ndarray:
        model = self.model
        trees = model.trees[self._from_the_start(rounds, "pred_leaf")]
        shapes = [Tree(tree.nodes, tree.categories, 0) for tree in trees]
        scalar = model.tree_weights is None and all(isinstance(tree, Tree) for tree in trees)
        forest = self._forest(rounds) if scalar else Forest(shapes, model.n_features)
        leaves = forest.leaves(features, self.n_threads)
        if not strict_shape:
            return leaves.ravel() if len(trees) == 1 else leaves
        if VectorTree in map(type, trees):
            raise XGBoostError("pred_leaf has no strict_shape for trees with vector leaves.")
        per_row = rounds[1], model.n_outputs, model.num_parallel_tree
        if np.prod(per_row) != len(trees):
            raise XGBoostError("strict_shape needs every round to have the same trees per output.")
        return leaves.reshape(len(leaves), *per_row)

    def contributions(
        self,
        features: Features,
        base_margin: np.ndarray | None,
        rounds: Rounds,
        *,
        pairs: bool,
        approximate: bool,
        strict_shape: bool,
    ) -> np.ndarray:
        """Each feature's, or each pair's, share of the margin."""
        self._from_the_start(rounds, "pred_interactions" if pairs else "pred_contribs")
        intercepts = self.starting_margins(features.shape[0], base_margin)
        forest = self._forest(rounds)
        features = in_one_array(features, forest.trees.nodes)
        shares = forest.explainer.shares(
            features, intercepts, self.n_threads, pairs=pairs, approximate=approximate
        )
        return shares if strict_shape or self.model.n_outputs > 1 else shares[:, 0]

    def _from_the_start(self, rounds: Rounds, request: str) -> slice:
        if rounds[0]:
            raise XGBoostError(f"With {request}, iteration_range must start at 0.")
        return slice(self.model.round_starts[rounds[1]])

    def _covering(self, rounds: Rounds) -> tuple[Forest, range]:
        """A forest that has these rounds, and their trees in it.

        Each range gets its own, until those have cost as much as one for the whole model.
        """
        whole, forests = (0, self.model.n_rounds), self._forests
        has_paid = self._n_joined >= len(self.model.trees)
        if whole in forests or (has_paid and rounds not in forests):
            forest, (begin, end) = self._forest(whole), rounds
        else:
            forest, begin, end = self._forest(rounds), 0, rounds[1] - rounds[0]
        return forest, range(forest.round_starts[begin], forest.round_starts[end])

    def _forest(self, rounds: Rounds) -> Forest:
        forest = self._forests.get(rounds)
        if forest is None:
            forest = self._join(rounds)
            self._n_joined += len(forest.trees.outputs) + _TREES_PER_FOREST
            # A new dict, since other threads may be reading the old one.
            self._forests = dict([*self._forests.items(), (rounds, forest)][-_RANGES_KEPT:])
        return forest

    def _join(self, rounds: Rounds, bins: MatrixBins | None = None) -> Forest:
        model = self.model
        starts = model.round_starts[rounds[0] : rounds[1] + 1]
        chosen, first = model.trees[starts[0] : starts[-1]], starts[0]
        weights = None if model.tree_weights is None else model.tree_weights[first : starts[-1]]
        return make_forest(
            chosen, model.n_features, weights, bins, [start - first for start in starts]
        )
