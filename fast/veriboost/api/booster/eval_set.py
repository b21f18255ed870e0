"""An evaluation set, with its margins so far and its metrics. It serves one thread at a time."""

from typing import cast

import numpy as np

from veriboost.api.booster.predictor import Predictor
from veriboost.data.cuts import Cuts
from veriboost.data.dataset import Dataset
from veriboost.model.tree import Tree, VectorTree
from veriboost.native.caching import cached_property
from veriboost.objectives.base.metric import Scorer
from veriboost.prediction.forest import TreeAdder
from veriboost.prediction.matrix_bins import MatrixBins
from veriboost.settings.thresholds import COPIED_PREDICTIONS


class EvalSet:
    """A matrix that is scored in every round, with its prediction cache."""

    def __init__(
        self,
        source: Dataset,
        data: Dataset,
        bins: MatrixBins | None,
        margins: np.ndarray,
        scorers: dict[str, Scorer],
    ) -> None:
        self.source = source  # the matrix's data, which any of its setters replaces
        self.data = data
        self.n_rounds = 0  # that the margins hold
        self.by_value = True  # whether they are also what `predict` gives for `data`
        self._bins, self._margins, self._scorers = bins, margins, scorers
        self._same_cuts: Cuts | None = None  # the last that were found to be those of the bins
        self._weights = np.empty(0, np.float32)  # of the trees that they hold, under DART
        self._predictions = np.empty_like(margins)

    def margins(self, predictor: Predictor, grown_on: Cuts | None) -> np.ndarray:
        """Add the rounds that are new, and return the margins, which the caller must not change.

        `grown_on` has the cuts of all those rounds, if they are known.
        """
        model = predictor.model
        if model.tree_weights is not None:
            self._forget_changed_trees(predictor, model.tree_weights)
        bins = self._bins_unlike(grown_on) if self.n_rounds < model.n_rounds else None
        rounds = self.n_rounds, model.n_rounds
        trees = model.trees[model.round_starts[self.n_rounds] :]
        are_plain = model.tree_weights is None and VectorTree not in map(type, trees)
        if grown_on and not bins and are_plain and TreeAdder.suits(self.data.features):
            for tree in trees:
                self._adder.add(cast(Tree, tree))
        else:
            predictor.add_margins(self.data.features, self._margins, rounds, bins)
        self.n_rounds, self.by_value = model.n_rounds, self.by_value and not bins
        return self._margins

    def _forget_changed_trees(self, predictor: Predictor, weights: np.ndarray) -> None:
        """Start again if DART has given other weights to trees that the margins hold."""
        if not np.array_equal(weights[: len(self._weights)], self._weights):
            self._margins[:] = predictor.starting_margins(self.data.n_rows, self.data.base_margin)
            self.n_rounds = 0
        self._weights = weights

    @cached_property
    def _adder(self) -> TreeAdder:
        return TreeAdder(self.data.features, self._margins)

    def _bins_unlike(self, cuts: Cuts | None) -> MatrixBins | None:
        """Trees that were grown on this set's own cuts treat its values as they would its bins."""
        if self._bins is None or cuts is None:
            return self._bins
        if cuts is not self._same_cuts:
            edges = self._bins.cuts.with_lower_bounds(), cuts.with_lower_bounds()
            if not all(map(np.array_equal, *edges)):
                return self._bins
            self._same_cuts = cuts
        return None

    def scores(self, predictor: Predictor, margins: np.ndarray) -> list[tuple[str, float]]:
        if not self._scorers:
            return []
        given = predictor.objective.metric_input(margins, predictor.n_threads)
        if given is not self._margins and not COPIED_PREDICTIONS.exceeded_by(given.size):
            self._predictions[...] = given  # scorers stay bound to an array that they have seen
            given = self._predictions
        # xgboost's values pass through text with 17 decimals.
        return [(metric, round(score(given), 17)) for metric, score in self._scorers.items()]
