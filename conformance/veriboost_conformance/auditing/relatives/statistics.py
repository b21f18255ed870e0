"""What the data says about one of a relative's trees."""

from dataclasses import dataclass

import numpy as np
from veriboost.probe import cached_property

from ..derivation.row_kernels import G, H
from ..derivation.split_kernels import (
    ABOVE,
    BELOW,
    ERROR,
    FEATURE,
    GAIN,
    LEGAL,
    MISSING_LEFT,
    STORED_ABOVE,
    WEIGHTLESS,
    Rules,
)
from ..derivation.statistics import Candidate, TreeStatistics
from .bins import Bins
from .search import REPEAT, ROWS, Search, as_reported, search
from .settings import PRINTED, Settings

HESSIAN_PADDING = 4e-15  # both libraries keep a denominator from 0


@dataclass(frozen=True, eq=False)
class RelativeStatistics(TreeStatistics):
    settings: Settings
    bins: list[Bins]
    intercept: tuple[float, float]  # what the leaves still hold of it, and its error

    @cached_property
    def rules(self) -> Rules:
        rules, printed = super().rules, PRINTED * self.settings.is_lightgbm
        return rules._replace(
            g_slack=rules.g_slack + printed * rules.reg_alpha,
            h_slack=rules.h_slack
            + printed * (rules.reg_lambda + rules.min_child_weight)
            + HESSIAN_PADDING,
        )

    def is_weightless(self, node: int) -> bool:
        """A root weighs 0: always in scikit-learn, and in LightGBM if it stays a leaf."""
        return node == 0 and not (self.settings.is_lightgbm and len(self.tree.splits))

    @cached_property
    def splits(self) -> np.ndarray:
        table = super().splits.copy()
        reported = as_reported(self, self.settings, table[:, GAIN], table[:, ERROR])
        table[:, GAIN], table[:, ERROR] = reported
        return table

    @cached_property
    def covers(self) -> tuple[np.ndarray, np.ndarray]:
        if not self.settings.is_lightgbm:
            return self.counts.astype(np.float64), np.zeros(len(self.counts))
        if self.is_weightless(0):
            return np.zeros(1), np.zeros(1)
        h, allowed = super().covers
        return h, allowed + PRINTED * h

    @cached_property
    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        w, allowed = (part.copy() for part in super().weights)
        if self.is_weightless(0):
            w[0] = allowed[0] = 0.0
        return w, allowed

    @cached_property
    def values(self) -> tuple[np.ndarray, np.ndarray]:
        values, allowed = super().values
        printed = PRINTED * self.settings.is_lightgbm * np.abs(values)  # eta has six digits
        return values + self.intercept[0], allowed + printed + self.intercept[1]

    @property
    def rivals(self) -> np.ndarray:
        return self._searched[0]

    @property
    def permissions(self) -> np.ndarray:
        """The status of each stored split under the relative's own rules."""
        return self._searched[1]

    @cached_property
    def _searched(self) -> tuple[np.ndarray, np.ndarray]:
        tree = self.tree
        best = np.zeros((len(tree.left), STORED_ABOVE + 1))
        best[:, [GAIN, WEIGHTLESS]] = -np.inf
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

    def _keep_best(self, best: np.ndarray, found: Search, feature: int) -> None:
        """The best rival is the legal one whose gain has the highest lower bound."""
        legal = (found.status == LEGAL) & self.allowed[:, feature, None, None]
        least = np.where(legal, found.gains - found.errors, -np.inf).reshape(len(best), -1)
        nodes = np.flatnonzero(least.max(axis=1) > best[:, GAIN] - best[:, ERROR])
        directions, cuts = np.unravel_index(least[nodes].argmax(axis=1), legal.shape[1:])
        best[nodes, GAIN] = found.gains[nodes, directions, cuts]
        best[nodes, ERROR] = found.errors[nodes, directions, cuts]
        best[nodes, BELOW] = best[nodes, ABOVE] = self.bins[feature].cuts[cuts]
        best[nodes, FEATURE] = feature
        best[nodes, MISSING_LEFT] = [
            self._missing_left(found, feature, place)
            for place in zip(nodes, directions, cuts, strict=True)
        ]

    def _missing_left(self, found: Search, feature: int, place: tuple) -> bool:
        node, direction, cut = place
        bins = self.bins[feature]
        if bins.has_missing:
            return bool(direction)
        return self.default_without_missing(node, bins.cuts[cut], found.left[place][ROWS])

    def default_without_missing(self, node: int, threshold: float, rows_left: float) -> bool:
        """Say whether missing values go left on a feature that had none in training."""
        return bool(
            threshold >= 0 if self.settings.is_lightgbm else 2 * rows_left > self.counts[node]
        )

    def candidates(self, node: int, feature: int) -> list[Candidate]:
        cuts, found = self.bins[feature].cuts, search(self, self.bins[feature], self.settings)
        places = [(node, d, cut) for cut, d in np.argwhere(found.status[node].T != REPEAT).tolist()]
        # With no missing value at this node, the two directions are one split: keep the freer.
        by_rows = {
            (found.left[place][ROWS], found.left[place][G], found.left[place][H]): place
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
