"""Where a tree was allowed to split. The sketches are the one thing borrowed from the engine."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from veriboost.probe import cached_property

from ...models import Tree
from ..inputs.audit_inputs import AuditInputs
from .rows import Columns, strict

EVERY_GAP = np.empty(0)
ABOVE_ALL = np.finfo(np.float64).max


@dataclass(frozen=True, eq=False)
class Cuts:
    """Per feature, the rising cuts. `floors`, the first bins' lower bounds, come with a sketch."""

    of_feature: list[np.ndarray]
    floors: np.ndarray | None = None

    @cached_property
    def _ceilings(self) -> np.ndarray:
        return np.array([cuts[-1] if len(cuts) else np.inf for cuts in self.of_feature])

    def includes(self, feature: int, threshold: float) -> bool:
        cuts = self.of_feature[feature]
        if not len(cuts):
            return True
        nearest = cuts[min(int(cuts.searchsorted(threshold)), len(cuts) - 1)]
        is_floor = self.floors is not None and threshold == self.floors[feature]
        return bool(min(threshold, ABOVE_ALL) == nearest or is_floor)

    def training_thresholds(self, tree: Tree) -> np.ndarray:
        """Training routes by bin, and a value beyond the sketch falls in the outermost one."""
        if self.floors is None:
            return tree.threshold
        thresholds, splits = tree.threshold.copy(), tree.splits
        features = tree.feature[splits]
        thresholds[splits[tree.threshold[splits] == self._ceilings[features]]] = np.inf
        thresholds[splits[tree.threshold[splits] == self.floors[features]]] = -np.inf
        return thresholds


class Binning:
    """Gives each tree's cuts in turn."""

    def __init__(self, inputs: AuditInputs, columns: Columns) -> None:
        self.inputs, self.columns = inputs, columns
        self._lasting: Cuts | None = None

    def cuts_for(self, tree: Tree, hessians: np.ndarray) -> Cuts:
        """`hessians` are 0 for rows left out of the tree's sample."""
        inputs = self.inputs
        if self._lasting:
            return self._lasting
        weights = _sketch_weights(inputs)
        if inputs.method == "exact":
            cuts = Cuts([EVERY_GAP] * inputs.model.n_features)
        elif not inputs.knows_cuts:
            cuts = self._from_thresholds(inputs.model.trees if inputs.method == "hist" else [tree])
        elif inputs.method == "hist":
            cuts = self._from_sketch(*self._sketch(weights, streaming=True))
        else:
            weights = hessians if weights is None else hessians * weights
            if inputs.model.objective == "reg:squarederror":  # its hessian never changes
                self._lasting = self._from_sketch(*self._sketch(weights, streaming=True))
            cuts = self._lasting or self._from_sketch(*self._sketch(weights, streaming=False))
        if inputs.method != "approx":
            self._lasting = cuts
        return cuts

    def _sketch(self, weights: np.ndarray | None, streaming: bool) -> tuple[np.ndarray, np.ndarray]:
        from veriboost.probe import order_free_cuts

        data, params = self.inputs.data, self.inputs.params
        if params["order_free"]:
            among = (data.shard.communicator, data.shard.n_rows) if data.shard else None
            return order_free_cuts(data.features, weights, params["max_bin"], among)
        return self._sketcher.streaming(weights) if streaming else self._sketcher.sorted(weights)

    @cached_property
    def _sketcher(self) -> Any:
        from veriboost.probe import Sketcher

        inputs = self.inputs
        return Sketcher(inputs.data.features, inputs.params["max_bin"], inputs.dialect.name)

    def _from_sketch(self, indptr: np.ndarray, values: np.ndarray) -> Cuts:
        values = np.minimum(values.astype(np.float64), ABOVE_ALL)
        cuts = [values[start + 1 : end] for start, end in pairwise(indptr.tolist())]
        for feature in self.inputs.model.categorical:
            cuts[feature] = EVERY_GAP
        return Cuts(cuts, values[indptr[:-1]])

    def _from_thresholds(self, trees: list[Tree]) -> Cuts:
        """Under a foreign binning only the model's own thresholds are known to be cuts."""
        features = np.concatenate([tree.feature[tree.splits] for tree in trees])
        thresholds = np.concatenate([tree.threshold[tree.splits] for tree in trees])
        thresholds = strict(thresholds, self.inputs)
        cuts = [EVERY_GAP] * self.inputs.model.n_features
        for feature in coarse_features(self.inputs, self.columns):
            own = thresholds[(features == feature) & (np.abs(thresholds) < ABOVE_ALL)]
            cuts[feature] = np.append(np.unique(own), ABOVE_ALL)
        return Cuts(cuts)


def _sketch_weights(inputs: AuditInputs) -> np.ndarray | None:
    weights, n_queries = inputs.data.weights, len(inputs.data.query_starts) - 1
    if weights is None:
        return None
    ranks = inputs.model.objective.startswith("rank:")
    if ranks and inputs.dialect.late_query_weights and n_queries < len(weights):
        weights = np.append(weights[0], weights[:-1])
    return weights.astype(np.float32)


def coarse_features(inputs: AuditInputs, columns: Columns) -> list[int]:
    """Return the numeric features that have more values than bins."""
    if inputs.method == "exact":
        return []
    too_many = inputs.params["max_bin"] + 1
    lowest = inputs.data.allreduce(
        [columns[feature].distinct[:too_many] for feature in range(inputs.model.n_features)],
        lambda ours, theirs: [union[:too_many] for union in map(np.union1d, ours, theirs)],
    )
    return [
        feature
        for feature, values in enumerate(lowest)
        if len(values) == too_many and feature not in inputs.model.categorical
    ]
