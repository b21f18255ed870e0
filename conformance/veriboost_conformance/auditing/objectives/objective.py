"""What an objective sees: labels, weights and its own parameters."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..inputs.audit_inputs import AuditInputs
from ..rounded import PARSING, Rounded, given, size, total, where

Pair = tuple[Rounded, Rounded]


@dataclass(frozen=True)
class LossInfo:
    """`bounded` says whether errors are tracked, rather than xgboost's bits replayed."""

    inputs: AuditInputs
    bounded: bool
    y: Rounded  # (n, targets)
    u: Rounded  # the rows' weights, (n, 1)
    pair_seed: int = 0  # for a ranking that samples its pairs

    @classmethod
    def of(cls, inputs: AuditInputs, bounded: bool) -> "LossInfo":
        weights = np.ones(len(inputs.data)) if inputs.data.weights is None else inputs.data.weights
        y, u = given(inputs.data.labels, bounded), given(weights[:, None], bounded)
        return cls(inputs, bounded, y, u)

    @property
    def revised(self) -> bool:
        return self.inputs.dialect.revised_objectives

    def parameter(self, name: str) -> Rounded:
        params = self.inputs.params
        value = np.asarray(params[name] if name.endswith("_alpha") else params.real(name), "f4")
        return Rounded(value, PARSING * size(value) if self.bounded else None)

    def constant(self, value: float) -> Rounded:
        return given(value, self.bounded)

    def zeros(self) -> Rounded:
        return given(np.zeros((len(self.inputs.data), self.inputs.model.n_outputs)), self.bounded)

    def total(self, terms: Rounded) -> Rounded:
        """Add over the rows, those of other workers too."""
        data, own = self.inputs.data, total(terms, axis=0)
        if not data.shard or own.error is None:
            return Rounded(data.allreduce(own.value), own.error)
        pooling = 2.0**-52 * data.n_rows_in_all * size(terms.value).sum(axis=0)
        return Rounded(data.allreduce(own.value), data.allreduce(own.error + pooling))

    def scales_positives(self, logistic: bool) -> bool:
        """Before 3.5, scale_pos_weight reaches squared error and gamma too."""
        return self.inputs.params["scale_pos_weight"] != 1 and (logistic or not self.revised)

    def reweighted(self, logistic: bool) -> "LossInfo":
        if not self.scales_positives(logistic):
            return self
        scaled = self.u * self.parameter("scale_pos_weight")
        return replace(self, u=where(self.y.value == 1, scaled, self.u))


@dataclass(frozen=True)
class Objective:
    gradients: Callable[[Rounded, LossInfo], Pair]
    intercept: Callable[["Objective", LossInfo], Rounded]  # what xgboost estimates and stores
    link: Callable[[Rounded], Rounded] = lambda stored: stored  # from that to a margin
    output: Callable[[Rounded], Rounded] = lambda margin: margin
    labels: tuple[Callable[[np.ndarray], np.ndarray], str] = (np.isfinite, "finite")
    parameters: tuple[str, ...] = ()
    has_bound: bool = True  # False if it can only be replayed
