"""The shortest way from one numpy row to its prediction, which is how a server asks."""

import numpy as np

from veriboost.kernels.predicting.single_row import SingleRow, predict_row
from veriboost.objectives import Objective
from veriboost.prediction.forest import Forest

# Types whose values all pass through a float64 unchanged.
ROW_TYPES = frozenset(map(np.dtype, ["f8", "f4", "f2", "i4", "i2", "i1", "u4", "u2", "u1", "?"]))


class RowPredictor:
    """A predictor for single rows, with buffers of its own. It serves one thread at a time."""

    def __init__(
        self, forest: Forest, n_features: int, intercepts: np.ndarray, objective: Objective
    ) -> None:
        buffers = SingleRow(forest.trees, n_features, intercepts)
        self._given, self._margins = buffers.given, buffers.margins
        self._n_infinite, self._walk = buffers.n_infinite.data, predict_row(buffers).run
        self._transform = objective.bind_predict(self._margins)

    def predict(self, row: np.ndarray, output_margin: bool) -> np.ndarray | None:
        """Return a table with one row, to be copied before the next call; None for a bad row."""
        self._given[...] = row
        self._walk()
        if self._n_infinite[0]:
            return None
        return self._margins if output_margin else self._transform()
