"""The shortest way from one numpy row to its prediction, which is how a server asks."""

import numpy as np

from veriboost.kernels.predicting.single_row import (
    FIRST_TREE,
    N_INFINITE,
    STOP_TREE,
    TRANSFORMS,
    SingleRow,
    predict_row,
)
from veriboost.native.kernel import OUT_OF_BOUNDS
from veriboost.objectives import Objective
from veriboost.prediction.forest import Forest

# Types whose values all pass through a float64 unchanged.
ROW_TYPES = frozenset(map(np.dtype, ["f8", "f4", "f2", "i4", "i2", "i1", "u4", "u2", "u1", "?"]))


class RowPredictor:
    """A predictor for single rows, with buffers of its own. It serves one thread at a time."""

    def __init__(self, forest: Forest, intercepts: np.ndarray, objective: Objective) -> None:
        self.forest, self.rounds = forest, (0, 0)
        self._margins = margins = intercepts.copy()
        self._shaped = margins if margins.size > 1 else margins[0]
        kernel = objective.output_kernel
        self._transform = kernel(1, margins, objective.library) if kernel else None
        self._finish = None if self._transform else objective.predict
        buffers = SingleRow(forest.compact, intercepts, margins, self._transform)
        self._given, self._words, self._job = (
            buffers.given,
            buffers.words.data,
            predict_row(buffers),
        )
        self._run = self._job.prepared()

    def select(self, rounds: tuple[int, int], trees: range) -> None:
        """Predict with these rounds from now on, which are these trees of the forest."""
        self.rounds, self._words[FIRST_TREE], self._words[STOP_TREE] = (
            rounds,
            trees.start,
            trees.stop,
        )

    def predict(
        self, row: np.ndarray, output_margin: bool, strict_shape: bool
    ) -> np.ndarray | None:
        """Return the prediction for a table with one row, or None for a bad row."""
        self._given[...] = row
        self._words[TRANSFORMS] = not output_margin
        if self._run() > 0:
            raise IndexError(OUT_OF_BOUNDS)
        if self._words[N_INFINITE]:
            return None
        if self._finish and not output_margin:
            result = self._finish(self._margins, 1)
            if result is not self._margins:
                return result if strict_shape or result.size > 1 else result.ravel()
        return self._margins.copy() if strict_shape else self._shaped.copy()
