"""What an objective sees: labels, weights and its own parameters."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..inputs.case import Case
from .rounded import PARSING, Rounded, given, size, total, where

Pair = tuple[Rounded, Rounded]


@dataclass(frozen=True)
class Problem:
    """`bounded` says whether errors are tracked, rather than xgboost's bits replayed."""

    case: Case
    bounded: bool
    y: Rounded  # (n, targets)
    u: Rounded  # the rows' weights, (n, 1)
    pair_seed: int = 0  # for a ranking that samples its pairs

    @classmethod
    def of(cls, case: Case, bounded: bool) -> "Problem":
        weights = np.ones(len(case.data)) if case.data.weights is None else case.data.weights
        y, u = given(case.data.labels, bounded), given(weights[:, None], bounded)
        return cls(case, bounded, y, u)

    @property
    def revised(self) -> bool:
        return self.case.dialect.revised_objectives

    def parameter(self, name: str) -> Rounded:
        params = self.case.params
        value = np.asarray(params[name] if name.endswith("_alpha") else params.real(name), "f4")
        return Rounded(value, PARSING * size(value) if self.bounded else None)

    def constant(self, value: float) -> Rounded:
        return given(value, self.bounded)

    def zeros(self) -> Rounded:
        return given(np.zeros((len(self.case.data), self.case.model.n_outputs)), self.bounded)

    def total(self, terms: Rounded) -> Rounded:
        """Add over the rows, those of other workers too."""
        data, own = self.case.data, total(terms, axis=0)
        if not data.spread or own.error is None:
            return Rounded(data.pooled(own.value), own.error)
        pooling = 2.0**-52 * data.n_rows_in_all * size(terms.value).sum(axis=0)
        return Rounded(data.pooled(own.value), data.pooled(own.error + pooling))

    def scales_positives(self, logistic: bool) -> bool:
        """Before 3.5, scale_pos_weight reaches squared error and gamma too."""
        return self.case.params["scale_pos_weight"] != 1 and (logistic or not self.revised)

    def reweighted(self, logistic: bool) -> "Problem":
        if not self.scales_positives(logistic):
            return self
        scaled = self.u * self.parameter("scale_pos_weight")
        return replace(self, u=where(self.y.value == 1, scaled, self.u))


@dataclass(frozen=True)
class Objective:
    gradients: Callable[[Rounded, Problem], Pair]
    intercept: Callable[["Objective", Problem], Rounded]  # what xgboost estimates and stores
    link: Callable[[Rounded], Rounded] = lambda stored: stored  # from that to a margin
    output: Callable[[Rounded], Rounded] = lambda margin: margin
    labels: tuple[Callable[[np.ndarray], np.ndarray], str] = (np.isfinite, "finite")
    parameters: tuple[str, ...] = ()
    has_bound: bool = True  # False if it can only be replayed
