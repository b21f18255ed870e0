"""An evaluation set, with its margins so far and its metrics."""

import numpy as np

from veriboost.api.predictor import Predictor
from veriboost.data.batches import Batches
from veriboost.data.dataset import Dataset
from veriboost.metrics import Scorer
from veriboost.model.tree import Tree
from veriboost.prediction.following import MOST_WALKS, Follower


class Watched:
    def __init__(
        self, source: Dataset, data: Dataset, predictor: Predictor, scorers: dict[str, Scorer]
    ) -> None:
        self.source = source  # the matrix's data, which any of its setters replaces
        self.data = data
        self._predictor, self._scorers = predictor, scorers
        self._margins = predictor.starting_margins(data.n_rows, data.base_margin)
        self._predictions = np.empty_like(self._margins)
        in_batches = isinstance(data.features, Batches)
        self._follower = None if in_batches else Follower(data.features, self._margins)
        self._n_rounds = 0

    def margins(self) -> np.ndarray:
        """Add the rounds that are new, and return the margins, which the caller must not change."""
        model = self._predictor.model
        new = model.trees[model.round_starts[self._n_rounds] :]
        plain = [tree for tree in new if isinstance(tree, Tree) and model.tree_weights is None]
        if (
            self._follower
            and len(plain) == len(new)
            and 0 < len(new) * self.data.n_rows <= MOST_WALKS
        ):
            self._follower.add(plain)
        else:
            rounds = self._n_rounds, model.n_rounds
            self._predictor.add_margins(self.data.features, self._margins, rounds)
        self._n_rounds = model.n_rounds
        return self._margins

    def scores(self, margins: np.ndarray) -> list[tuple[str, float]]:
        if not self._scorers:
            return []
        given = self._predictor.objective.metric_input(margins, self._predictor.n_threads)
        if given is not margins and given.size <= MOST_WALKS:
            self._predictions[...] = given  # scorers stay bound to an array that they have seen
            given = self._predictions
        # xgboost's values pass through text with 17 decimals.
        return [(metric, round(score(given), 17)) for metric, score in self._scorers.items()]
