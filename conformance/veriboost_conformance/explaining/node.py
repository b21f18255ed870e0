"""Pick out of the audit's evidence what bears on one node, and rank the ways to split it."""

from dataclasses import dataclass

import numpy as np
from veriboost.probe import cached_property

from ..auditing.derivation.row_kernels import G, H
from ..auditing.derivation.split_kernels import (
    AGAINST_CONSTRAINT,
    ERROR,
    GAIN,
    LEGAL,
    STATUS,
    TOO_LIGHT,
)
from ..auditing.derivation.statistics import Candidate, TreeStatistics
from ..auditing.relatives.search import DROPPED, TOO_FEW_ROWS
from ..auditing.relatives.statistics import RelativeStatistics
from ..models.model import LEAF, Tree
from ..report import Finding
from .results import Number, Split

RIVALS_LISTED = 8
BARRED_LISTED = 4
_BROKEN_RULES = {
    TOO_LIGHT: "min_child_weight",
    AGAINST_CONSTRAINT: "monotone_constraints",
    TOO_FEW_ROWS: "rows",
    DROPPED: "dropped",
}


def stored_numbers(tree: Tree, node: int) -> dict[str, Number]:
    arrays = {"cover": tree.cover, "leaf": tree.value}
    if tree.left[node] != LEAF:
        arrays = {"cover": tree.cover, "gain": tree.gain}
    return {name: Number(float(array[node])) for name, array in arrays.items()}


@dataclass(frozen=True, eq=False)
class NodeDetails:
    stats: TreeStatistics
    node: int
    findings: list[Finding]  # the audit's, at this node

    @property
    def is_leaf(self) -> bool:
        return self.stats.tree.left[self.node] == LEAF

    @cached_property
    def rows(self) -> np.ndarray:
        return self.stats.partition.rows_at(self.node)

    def is_weightless(self, node: int) -> bool:
        return isinstance(self.stats, RelativeStatistics) and self.stats.is_weightless(node)

    def sums(self, node: int) -> tuple[float, float]:
        return float(self.stats.sums[node, G]), float(self.stats.sums[node, H])

    @cached_property
    def numbers(self) -> dict[str, Number]:
        stats, node, tree = self.stats, self.node, self.stats.tree
        stored = stored_numbers(tree, node)
        if not self.is_leaf and tree.weight is not None and not stats.inputs.dialect.foreign:
            stored["weight"] = Number(float(tree.weight[node]))
        derived = {
            "cover": stats.covers,
            "leaf": stats.values,
            "weight": stats.weights,
            "gain": (stats.splits[:, GAIN], stats.splits[:, ERROR]),
        }
        return {
            name: Number(number.stored, *(float(part[node]) for part in derived[name]))
            for name, number in stored.items()
        }

    @cached_property
    def candidates(self) -> list[list[Candidate]]:
        """By feature, every split of this node."""
        features = range(self.stats.inputs.model.n_features)
        return [self.stats.candidates(self.node, feature) for feature in features]

    @cached_property
    def chosen(self) -> Candidate | None:
        """The stored split, with the gain that the data gives it."""
        if self.is_leaf:
            return None
        tree, node = self.stats.tree, self.node
        gain, error, status = self.stats.splits[node, [GAIN, ERROR, STATUS]].tolist()
        test = tree.categories.get(node, float(tree.threshold[node]))
        split = int(tree.feature[node]), test, bool(tree.default_left[node])
        return Candidate(*split, gain, error, int(status), self.sums(tree.left[node]))

    @cached_property
    def matching_candidate(self) -> Candidate | None:
        """The candidate that parts the rows as the stored split does, perhaps side for side."""
        if self.chosen is None:
            return None
        own = self.candidates[self.chosen.feature]
        sums = np.array([candidate.left_sums for candidate in own]).reshape(-1, 2)
        slack = self.stats.rules.g_slack, self.stats.rules.h_slack
        for child in (self.stats.tree.left[self.node], self.stats.tree.right[self.node]):
            same = np.flatnonzero((np.abs(sums - self.sums(child)) <= slack).all(axis=1))
            if len(same):
                return own[same[0]]
        return None

    @cached_property
    def rivals(self) -> list[tuple[Candidate, str]]:
        """By falling gain: each feature's best other split, and barred ones that gain more."""
        best, barred = [], []
        for own in self.candidates:
            others = [candidate for candidate in own if not self._is_stored(candidate)]
            best += _strongest([c for c in others if not self.barred_by(c)], 1)
            barred += _strongest([c for c in others if self.barred_by(c)], 1)
        winners = [self.chosen] if self.chosen else _strongest(best, 1)
        barred = [c for c in barred if all(c.gain > winner.gain for winner in winners)]
        listed = _strongest(best, RIVALS_LISTED) + _strongest(barred, BARRED_LISTED)
        return [(c, self._outcome(c)) for c in _strongest(listed, len(listed))]

    @cached_property
    def ranking(self) -> list[tuple[Candidate, str]]:
        return [(self.chosen, "chosen"), *self.rivals] if self.chosen else self.rivals

    @property
    def splits(self) -> list[Split]:
        return [Split(c.feature, c.test, c.default_left, c.gain, why) for c, why in self.ranking]

    def barred_by(self, candidate: Candidate) -> str | None:
        """Name the rule that bars a split. A node that was never searched drew no columns."""
        stats, place = self.stats, (self.node, candidate.feature)
        shallow = stats.tree.depths[self.node] < stats.inputs.max_depth
        if shallow and stats.sampled[self.node].any():
            if not stats.sampled[place]:
                return "colsample"
            if not stats.allowed[place]:
                return "interaction_constraints"
        if candidate.status == LEGAL:
            return None
        return _BROKEN_RULES.get(candidate.status, "rounding")

    def _is_stored(self, candidate: Candidate) -> bool:
        """Sets that differ only in categories that no row here has are one split."""
        matching_candidate = self.matching_candidate
        return matching_candidate is not None and (
            (candidate.feature, candidate.left_sums)
            == (matching_candidate.feature, matching_candidate.left_sums)
        )

    def _outcome(self, candidate: Candidate) -> str:
        if rule := self.barred_by(candidate):
            return rule
        if self.chosen is None:
            return "legal"
        lead = self.chosen.gain - candidate.gain
        if abs(lead) <= self.chosen.error + candidate.error:
            return "tied"
        return "lower" if lead > 0 else "higher"


def _strongest(candidates: list[Candidate], count: int) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.gain)[:count]
