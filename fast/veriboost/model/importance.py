"""How much a model relies on each feature."""

import numpy as np

from veriboost.kernels.importance import TOTALS, add_splits
from veriboost.model.batches import in_batches
from veriboost.model.ensemble import Model
from veriboost.settings.values import one_of

KINDS = ("weight", "gain", "cover", "total_gain", "total_cover")


class Importances:
    """The totals of each feature's splits, from which every kind of importance follows."""

    def __init__(self, model: Model) -> None:
        self.n_trees = len(model.trees)
        totals = np.zeros(model.n_features, TOTALS)
        for batch in in_batches(model.trees):
            waiting = np.empty(batch.sizes.max(), np.int64)
            add_splits(batch.nodes, batch.starts[:-1], waiting, totals).run()
        self._used = np.flatnonzero(totals["weight"])
        self._totals = totals[self._used]

    def scores(self, kind: str) -> tuple[np.ndarray, np.ndarray]:
        """The features that are split on, and the float32 score of each."""
        kind = one_of("importance_type", kind, KINDS)
        scores = self._totals[kind.removeprefix("total_")].astype(np.float32)
        if kind in ("gain", "cover"):
            scores /= self._totals["weight"].astype(np.float32)
        return self._used, scores
