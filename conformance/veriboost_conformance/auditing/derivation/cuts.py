"""The thresholds at which a tree was allowed to split. The sketches are the engine's."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from veriboost.probe import Sketcher, cached_property, order_free_cuts

from ...models import Tree
from ..inputs import AuditInputs, Data
from ..objectives import OBJECTIVES
from .bin_tables import BinTable, bin_tables
from .rows import strict

EVERY_GAP = np.empty(0)
ABOVE_ALL = np.finfo(np.float64).max
SKETCHES_KEPT = 2
WIDEST_FAIR_BIN = 4  # in shares of 1 / max_bin


@dataclass(frozen=True, eq=False)
class Cuts:
    """The candidate thresholds of every feature, for one tree."""

    of_feature: list[np.ndarray]  # rising, or empty if every gap between values is a candidate
    floors: np.ndarray | None = None  # the first bins' lower bounds, which come with a sketch
    # Where the cuts are not known: by feature, values between any two of which there must be one.
    fair_edges: dict[int, np.ndarray] = field(default_factory=dict)

    def tables(self, data: Data) -> list[BinTable]:
        """Return the data's bins under these cuts, which all the trees that use them share."""
        if data not in self._tables:
            self._tables[data] = bin_tables(data, self.of_feature)
        return self._tables[data]

    @cached_property
    def _tables(self) -> dict[Data, list[BinTable]]:
        return {}

    @cached_property
    def _ceilings(self) -> np.ndarray:
        return np.array([cuts[-1] if len(cuts) else np.inf for cuts in self.of_feature])

    def includes(self, feature: int, threshold: float) -> bool:
        """Say whether a threshold is a candidate."""
        cuts = self.of_feature[feature]
        if not len(cuts):
            return True
        nearest = cuts[min(int(cuts.searchsorted(threshold)), len(cuts) - 1)]
        is_floor = self.floors is not None and threshold == self.floors[feature]
        return bool(min(threshold, ABOVE_ALL) == nearest or is_floor)

    def training_thresholds(self, tree: Tree) -> np.ndarray:
        """Return thresholds that route values as training does, by bin.

        A value beyond the sketch falls in the outermost one.
        """
        if self.floors is None:
            return tree.threshold
        thresholds, splits = tree.threshold.copy(), tree.splits
        features = tree.feature[splits]
        thresholds[splits[tree.threshold[splits] == self._ceilings[features]]] = np.inf
        thresholds[splits[tree.threshold[splits] == self.floors[features]]] = -np.inf
        return thresholds

    def rounded_thresholds(self, tree: Tree) -> np.ndarray:
        """Return thresholds that route each value as the tree routes the lower end of its bin."""
        thresholds = tree.threshold.copy()
        for node in tree.splits.tolist():
            feature, threshold = tree.feature[node], tree.threshold[node]
            inner = self.of_feature[feature][:-1]
            if self.floors is not None and threshold <= self.floors[feature]:
                thresholds[node] = -np.inf
            else:
                thresholds[node] = inner[inner >= threshold].min(initial=np.inf)
        return thresholds


class Binning:
    """The source of each tree's cuts, which only approx makes anew for every tree."""

    def __init__(self, inputs: AuditInputs) -> None:
        self.inputs = inputs
        self._lasting: Cuts | None = None

    def cuts_for(self, tree: Tree, hessians: np.ndarray) -> Cuts:
        """Return the next tree's cuts. `hessians` are 0 for rows left out of its sample."""
        if self._lasting:
            return self._lasting
        inputs, weights = self.inputs, _sketch_weights(self.inputs)
        lasts = inputs.method != "approx"
        if inputs.method == "exact" or inputs.updates:
            cuts = Cuts([EVERY_GAP] * inputs.model.n_features)
        elif not inputs.knows_cuts:
            cuts = self._from_thresholds(
                inputs.model.trees[inputs.first_tree :] if lasts else [tree]
            )
            cuts = replace(cuts, fair_edges=self._fair_edges(weights, None if lasts else hessians))
        elif inputs.method == "hist":
            cuts = self._shared_sketch(weights)
        else:
            with np.errstate(over="ignore"):
                weights = hessians if weights is None else hessians * weights
            lasts = OBJECTIVES[inputs.model.objective].has_constant_hessian
            cuts = self._from_sketch(*self._sketch(weights, streaming=lasts))
        self._lasting = cuts if lasts else None
        return cuts

    def _shared_sketch(self, weights: np.ndarray | None) -> Cuts:
        """Return hist's cuts, which a diagnosis would otherwise sketch for each of its trials."""
        inputs, dialect, kept = self.inputs, self.inputs.dialect, self.inputs.sketches
        rules = dialect.name, dialect.platform.name, dialect.late_query_weights
        key = inputs.data, inputs.params["max_bin"], inputs.params["order_free"], rules
        kept[key] = kept.pop(key, None) or self._from_sketch(*self._sketch(weights, streaming=True))
        if len(kept) > SKETCHES_KEPT:
            del kept[next(iter(kept))]
        return kept[key]

    def _sketch(self, weights: np.ndarray | None, streaming: bool) -> tuple[np.ndarray, np.ndarray]:
        if self.inputs.params["order_free"]:
            return self._quantiles(weights)
        sketch: Any = self._sketcher.streaming if streaming else self._sketcher.sorted
        return sketch(weights)

    def _quantiles(self, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        data = self.inputs.data
        among = (data.shard.communicator, data.shard.n_rows) if data.shard else None
        return order_free_cuts(data.features, weights, self.inputs.params["max_bin"], among)

    def _fair_edges(
        self, weights: np.ndarray | None, hessians: np.ndarray | None
    ) -> dict[int, np.ndarray]:
        """Return, for each feature with many values, ranges that any fair binning must cut.

        A binning is fair if its bins are roughly even by some measure that makes sense: rows,
        weights or, under approx, hessians. So each range is several bins wide by all of them.
        """
        if not (features := coarse_features(self.inputs)):
            return {}
        measures = [None, *(measure for measure in (weights, hessians) if measure is not None)]
        if len(measures) == 3:
            measures.append(np.prod(measures[1:], axis=0))  # type: ignore[arg-type]
        quantiles = [self._from_sketch(*self._quantiles(m)).of_feature for m in measures]
        return {f: _common_ranges([each[f][:-1] for each in quantiles]) for f in features}

    @cached_property
    def _sketcher(self) -> Sketcher:
        inputs, build = self.inputs, (self.inputs.dialect.name, self.inputs.dialect.platform.name)
        return Sketcher(inputs.data.features, inputs.params["max_bin"], *build)

    def _from_sketch(self, indptr: np.ndarray, values: np.ndarray) -> Cuts:
        values = np.minimum(values.astype(np.float64), ABOVE_ALL)
        cuts = [values[start + 1 : end] for start, end in pairwise(indptr.tolist())]
        for feature in self.inputs.model.categorical:
            cuts[feature] = EVERY_GAP
        return Cuts(cuts, values[indptr[:-1]])

    def _from_thresholds(self, trees: list[Tree]) -> Cuts:
        """Return the model's own thresholds, the only known cuts of a foreign binning."""
        features = np.concatenate([tree.feature[tree.splits] for tree in trees])
        thresholds = np.concatenate([tree.threshold[tree.splits] for tree in trees])
        thresholds = strict(thresholds, self.inputs.model)
        cuts = [EVERY_GAP] * self.inputs.model.n_features
        for feature in coarse_features(self.inputs):
            own = thresholds[(features == feature) & (np.abs(thresholds) < ABOVE_ALL)]
            cuts[feature] = np.append(np.unique(own), ABOVE_ALL)
        return Cuts(cuts)


def _common_ranges(quantiles: list[np.ndarray]) -> np.ndarray:
    """Return edges that are WIDEST_FAIR_BIN steps apart, or more, in each list of quantiles."""
    edges = [min(each.min(initial=np.inf) for each in quantiles)]
    while True:
        places = [each.searchsorted(edges[-1]) + WIDEST_FAIR_BIN for each in quantiles]
        if any(place >= len(each) for place, each in zip(places, quantiles, strict=True)):
            return np.array(edges)
        edges.append(max(each[place] for place, each in zip(places, quantiles, strict=True)))


def _sketch_weights(inputs: AuditInputs) -> np.ndarray | None:
    weights, n_queries = inputs.data.weights, len(inputs.data.query_starts) - 1
    if weights is None:
        return None
    ranks = inputs.model.objective.startswith("rank:")
    if ranks and inputs.dialect.late_query_weights and n_queries < len(weights):
        weights = np.append(weights[0], weights[:-1])
    return weights.astype(np.float32)


def coarse_features(inputs: AuditInputs) -> list[int]:
    """Return the numeric features that have more values than bins."""
    if inputs.method == "exact" or inputs.updates:
        return []
    too_many = inputs.params["max_bin"] + 1
    lowest = inputs.data.allreduce(
        [column.distinct[:too_many] for column in inputs.data.columns],
        lambda ours, theirs: [union[:too_many] for union in map(np.union1d, ours, theirs)],
    )
    return [
        feature
        for feature, values in enumerate(lowest)
        if len(values) == too_many and feature not in inputs.model.categorical
    ]
