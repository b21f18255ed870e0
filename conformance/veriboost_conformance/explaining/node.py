"""Pick out of a tree's statistics what bears on one node, and rank the ways to split it."""

from dataclasses import dataclass

import numpy as np
from veriboost.probe import cached_property

from ..auditing.derivation import Candidate, TreeStatistics
from ..auditing.derivation.split_kernels import AGAINST_CONSTRAINT, LEGAL, TOO_LIGHT
from ..auditing.relatives.search import DROPPED, TOO_FEW_ROWS
from ..auditing.relatives.statistics import RelativeStatistics
from ..models import Tree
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
    """Return a node's cover and its leaf value or gain, with nothing derived beside them."""
    found = {"cover": tree.cover} | ({} if tree.is_leaf(node) else {"gain": tree.gain})
    for own in tree.components if tree.is_leaf(node) else ():
        found[_name("leaf", tree, own)] = own.value
    return {name: Number(float(values[node])) for name, values in found.items()}


def _name(kind: str, tree: Tree, component: Tree) -> str:
    return kind if tree.vectors is None else f"{kind} {component.output}"


@dataclass(frozen=True, eq=False)
class NodeDetails:
    """All that the audit knows of one node, with every way to split it."""

    stats: TreeStatistics
    node: int
    findings: list[Finding]  # the audit's, at this node

    @cached_property
    def rows(self) -> np.ndarray:
        return self.stats.partition.rows_at(self.node)

    def is_weightless(self, node: int) -> bool:
        return isinstance(self.stats, RelativeStatistics) and self.stats.is_weightless(node)

    def sums(self, node: int) -> tuple[float, float]:
        """Return G and H of any node of the tree."""
        return tuple(self.stats.sums[node, :2].tolist())

    @cached_property
    def numbers(self) -> dict[str, Number]:
        """The node's stored numbers, each beside the derived one."""
        stats, node, tree = self.stats, self.node, self.stats.tree
        found = [("cover", stats), *[("gain", stats)] * bool(self.chosen)]
        if not self.chosen:
            found += [("leaf", part) for part in stats.leaf_parts]
        elif not stats.inputs.dialect.foreign:
            found += [("weight", p) for p in stats.split_parts if p.tree.weight is not None]
        return {
            kind if own is stats else _name(kind, tree, own.tree): Number(
                float(own.tree.stored(kind)[node]), *own.derived(kind).at(node)
            )
            for kind, own in found
        }

    @cached_property
    def candidates(self) -> list[list[Candidate]]:
        """By feature, every split of this node."""
        stats, features = self.stats, range(self.stats.inputs.model.n_features)
        return [[] if stats.inputs.updates else stats.candidates(self.node, f) for f in features]

    @cached_property
    def chosen(self) -> Candidate | None:
        """The stored split, with the gain that the data gives it. A leaf has none."""
        stats, tree, node = self.stats, self.stats.tree, self.node
        if tree.is_leaf(node):
            return None
        split = int(tree.feature[node]), tree.test(node), bool(tree.default_left[node])
        status, left_sums = int(stats.status[node]), self.sums(tree.left[node])
        return Candidate(*split, *stats.gains.at(node), status, left_sums)

    @cached_property
    def matching_candidate(self) -> Candidate | None:
        """The candidate that parts the rows as the stored split does, perhaps side for side."""
        if self.chosen is None:
            return None
        own = self.candidates[self.chosen.feature]
        sums = np.array([candidate.left_sums for candidate in own]).reshape(-1, 2)
        slack = self.stats.rules.g_slack, self.stats.rules.h_slack
        for child in self.stats.tree.children[self.node]:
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
        """The stored split and its rivals, each with its outcome."""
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
        """Say whether a candidate is the stored split, but for categories that no row here has."""
        own = self.matching_candidate
        return (candidate.feature, candidate.left_sums) == (own and (own.feature, own.left_sums))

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
