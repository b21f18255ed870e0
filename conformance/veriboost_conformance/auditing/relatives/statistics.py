"""The statistics of one tree of LightGBM or scikit-learn."""

from dataclasses import dataclass

import numpy as np
from veriboost.probe import cached_property

from ..derivation import Candidate, Derived, TreeStatistics
from ..derivation.row_kernels import G, H
from ..derivation.split_kernels import LEGAL, Rivals, Rules, no_rivals
from ..inputs import RelativeParameters
from .bins import Bins
from .search import PRINTED, REPEAT, ROWS, Search, as_reported, search

HESSIAN_PADDING = 4e-15  # both libraries keep a denominator from 0


@dataclass(eq=False)
class RelativeStatistics(TreeStatistics):
    """`TreeStatistics` with a relative's own conventions for what is stored and what is legal.

    An override calls the plain function of its base: `super()` would cache the base's value.
    """

    settings: RelativeParameters
    bins: list[Bins]
    intercept: tuple[float, float]  # what the leaves still hold of it, and its error

    @cached_property
    def rules(self) -> Rules:
        rules, printed = TreeStatistics.rules.func(self), PRINTED * self.settings.is_lightgbm
        g_slack = rules.g_slack + printed * rules.reg_alpha
        h_slack = rules.h_slack + printed * (rules.reg_lambda + rules.min_child_weight)
        return rules._replace(g_slack=g_slack, h_slack=h_slack + HESSIAN_PADDING)

    def is_weightless(self, node: int) -> bool:
        """Say whether a node weighs 0. A root does in scikit-learn, and as a leaf in LightGBM."""
        return node == 0 and not (self.settings.is_lightgbm and len(self.tree.splits))

    @cached_property
    def gains(self) -> Derived:
        return Derived(*as_reported(self, self.settings, *TreeStatistics.gains.func(self)))

    @cached_property
    def covers(self) -> Derived:
        if not self.settings.is_lightgbm:
            return Derived(self.counts.astype(np.float64), np.zeros(len(self.counts)))
        if self.is_weightless(0):
            return Derived(np.zeros(1), np.zeros(1))
        h, allowed = TreeStatistics.covers.func(self)
        return Derived(h, allowed + PRINTED * h)

    @cached_property
    def weights(self) -> Derived:
        w, allowed = (part.copy() for part in TreeStatistics.weights.func(self))
        if self.is_weightless(0):
            w[0] = allowed[0] = 0.0
        return Derived(w, allowed)

    @cached_property
    def values(self) -> Derived:
        values, allowed = TreeStatistics.values.func(self)
        printed = PRINTED * self.settings.is_lightgbm * np.abs(values)  # eta has six digits
        return Derived(values + self.intercept[0], allowed + printed + self.intercept[1])

    @property
    def rivals(self) -> Rivals:
        return self._searched[0]

    @property
    def permissions(self) -> np.ndarray:
        """The status of each stored split under the relative's own rules."""
        return self._searched[1]

    @cached_property
    def _searched(self) -> tuple[Rivals, np.ndarray]:
        tree = self.tree
        best = Rivals(*no_rivals(len(tree.left)).T)
        permissions = np.full(len(tree.left), LEGAL)
        for feature in np.flatnonzero(self.allowed.any(axis=0)).tolist():
            bins = self.bins[feature]
            found = search(self, bins, self.settings)
            self._keep_best(best, found, feature)
            own = tree.splits[tree.feature[tree.splits] == feature]
            directions = (tree.default_left[own] & bins.has_missing).astype(int)
            cuts = bins.cuts[:-1].searchsorted(tree.threshold[own])
            permissions[own] = found.permission[own, directions, cuts]
        return best, permissions

    def _keep_best(self, best: Rivals, found: Search, feature: int) -> None:
        """Keep each node's best rival: the legal one whose gain has the highest lower bound."""
        legal = (found.status == LEGAL) & self.allowed[:, feature, None, None]
        least = np.where(legal, found.gains - found.errors, -np.inf).reshape(len(legal), -1)
        for node in np.flatnonzero(least.max(axis=1) > best.gain - best.error).tolist():
            place = node, *divmod(least[node].argmax(), legal.shape[2])
            best.gain[node], best.error[node] = found.gains[place], found.errors[place]
            best.below[node] = best.above[node] = self.bins[feature].cuts[place[2]]
            best.feature[node] = feature
            best.missing_left[node] = self._missing_left(found, feature, place)

    def _missing_left(self, found: Search, feature: int, place: tuple) -> bool:
        node, direction, cut = place
        bins = self.bins[feature]
        if bins.has_missing:
            return bool(direction)
        return self.default_without_missing(node, bins.cuts[cut], found.left[place][ROWS])

    def default_without_missing(self, node: int, threshold: float, rows_left: float) -> bool:
        """Say whether missing values go left on a feature that had none in training."""
        is_larger = 2 * rows_left > self.counts[node]
        return bool(threshold >= 0 if self.settings.is_lightgbm else is_larger)

    def candidates(self, node: int, feature: int) -> list[Candidate]:
        cuts, found = self.bins[feature].cuts, search(self, self.bins[feature], self.settings)
        places = [(node, d, cut) for cut, d in np.argwhere(found.status[node].T != REPEAT).tolist()]
        # With no missing value at this node, the two directions are one split: keep the freer.
        by_rows = {
            tuple(found.left[place][[ROWS, G, H]]): place
            for place in sorted(places, key=found.status.__getitem__)
        }
        return [
            Candidate(
                feature,
                float(cuts[place[2]]),
                self._missing_left(found, feature, place),
                float(found.gains[place]),
                float(found.errors[place]),
                int(found.status[place]),
                (float(g), float(h)),
            )
            for (_, g, h), place in sorted(by_rows.items(), key=lambda item: item[1][2])
        ]
