"""The shortest way from one numpy row to its prediction, which is how a server asks."""

import numpy as np

from veriboost.kernels.predicting.single_row import compact_nodes, predict_row
from veriboost.objectives import Objective
from veriboost.prediction.forest import Forest

# Types whose values all pass through a float64 unchanged.
ROW_TYPES = frozenset(map(np.dtype, ["f8", "f4", "f2", "i4", "i2", "i1", "u4", "u2", "u1", "?"]))


class RowPredictor:
    """Kernels bound once to buffers of their own. It serves one thread at a time."""

    def __init__(
        self, forest: Forest, n_features: int, intercepts: np.ndarray, objective: Objective
    ) -> None:
        self._row = np.empty((1, n_features))
        self._margins = intercepts.copy()
        n_infinite = np.zeros(1, np.int64)
        self._n_infinite = n_infinite.data
        trees = forest.trees
        scratch = np.empty(n_features, np.float32), np.empty(len(trees.outputs), np.int64)
        outputs = self._margins[0], n_infinite
        self._walk = predict_row(
            trees, compact_nodes(trees), self._row[0], intercepts[0], *scratch, *outputs
        ).run
        self._transform = objective.bind_predict(self._margins)

    def predict(self, row: np.ndarray, output_margin: bool) -> np.ndarray | None:
        """Return a table with one row, to be copied before the next call; None for a bad row."""
        self._row[...] = row
        self._walk()
        if self._n_infinite[0]:
            return None
        return self._margins if output_margin else self._transform()
