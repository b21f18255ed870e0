"""Predicting as xgboost does from a QuantileDMatrix, where a value is its bin's lower edge."""

import numpy as np

from veriboost.data.batches import Batches
from veriboost.data.cuts import Cuts
from veriboost.data.dataset import Dataset
from veriboost.data.reading import categorical_flags
from veriboost.kernels.sorting import pair_keys
from veriboost.model.tree import NO_NODE


class MatrixBins:
    """The edges of a QuantileDMatrix's bins.

    Moving a model's thresholds to these edges has the effect of rounding every value, for less
    work.
    """

    def __init__(self, data: Dataset, cuts: Cuts) -> None:
        self.cuts = cuts
        self._is_numeric = ~categorical_flags(data).astype(bool)
        starts, self._edges = cuts.with_lower_bounds()
        self._lasts = starts[1:] - 1
        features = np.arange(data.n_features).repeat(np.diff(starts))
        self._keys = pair_keys(features, np.where(self._is_numeric[features], self._edges, 0))
        # The outermost bins take in all that lies beyond. Batches are read back from their bins.
        if not isinstance(data.features, Batches):
            self._edges[starts[:-1]], self._edges[self._lasts] = -np.inf, np.inf

    def move_thresholds(self, nodes: np.ndarray) -> None:
        """Raise each threshold to an edge, so that a bin goes the way that its lower edge does."""
        (splits,) = np.nonzero((nodes["left"] != NO_NODE) & (nodes["categorical"] == 0))
        splits = splits[self._is_numeric[nodes["feature"][splits]]]
        features = nodes["feature"][splits]
        places = np.searchsorted(self._keys, pair_keys(features, nodes["value"][splits]))
        nodes["value"][splits] = self._edges[np.minimum(places, self._lasts[features])]
