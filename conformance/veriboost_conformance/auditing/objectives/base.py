"""What an objective consists of, what it computes from, and the intercepts that several share.

An estimated intercept always carries an error bound, as xgboost's changes with its threads.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...dialects import Dialect
from ..inputs import AuditInputs
from ..parameter_table import AMOUNT, Spec
from ..rounded import PARSING, Rounded, given, maximum, size, total, where

EPSILON = 1e-6
LEAST_HESSIAN = 1e-16
SCALE_POS_WEIGHT: dict[str, Spec] = {"scale_pos_weight": (1.0, *AMOUNT)}
NOT_NEGATIVE = (lambda y: y >= 0, "at least 0")

Pair = tuple[Rounded, Rounded]  # g and h


@dataclass(frozen=True)
class Link:
    """How margins relate to predictions and to the intercept that a model file stores."""

    in_words: str = "the margin itself"
    predict: Callable[[np.ndarray], Any] = lambda margins: margins  # both by row and output
    to_margin: Callable[[Rounded, Dialect], Rounded] = lambda intercept, dialect: intercept
    to_intercept: Callable[[Rounded], Rounded] = lambda margin: margin


@dataclass(frozen=True)
class Objective:
    """All that the audit knows of one objective."""

    gradients: Callable[[Rounded, "LossInfo"], Pair]  # at these margins
    intercept: Callable[["LossInfo"], Rounded]  # what xgboost estimates and stores
    link: Link = field(default_factory=Link)
    labels: tuple[Callable[[np.ndarray], np.ndarray], str] = (np.isfinite, "finite")  # valid ones
    parameters: Mapping[str, Spec] = field(default_factory=dict)  # its own
    derivatives: str = ""  # g and h in words, for `explain`
    shares_label: bool = False  # one column of labels serves all the outputs
    n_outputs: int = 0  # if it is always the same
    has_constant_hessian: bool = False  # approx then sketches once
    has_bound: bool = True  # False if its gradients can only be replayed bit for bit
    needs_all_rows: bool = False  # a row's gradient depends on other rows
    calls_c_library: bool = True  # in its gradients, whose last bits then depend on the platform
    calls_unknown_function: bool = False  # such as tanhf, of which only this machine's is known
    is_smoothed: bool = False  # another algorithm in a release without `smooths_quantiles`
    is_new_in_3_5: bool = False  # absent from a release without `has_log1p_and_normal`


class LossInfo:
    """What an objective computes from: the labels, the weights, the parameters and the dialect.

    If `bounded`, every value tracks its rounding error. Otherwise xgboost's bits are replayed.
    """

    def __init__(self, inputs: AuditInputs, objective: Objective, bounded: bool) -> None:
        self.inputs, self.objective, self.bounded = inputs, objective, bounded
        self.data, self.dialect, self.platform = (
            inputs.data,
            inputs.dialect,
            inputs.dialect.platform,
        )
        weights = np.ones(len(self.data)) if self.data.weights is None else self.data.weights
        self.y = given(self.data.labels, bounded)  # (rows, targets)
        self.u = given(weights[:, None], bounded)
        self.pair_seed = 0  # this round's, for a ranking that samples its pairs
        self.position_biases: np.ndarray | None = None  # an unbiased ranking renews them each round

    def parameter(self, name: str) -> Rounded:
        params = self.inputs.params
        value = np.asarray(params[name] if name.endswith("_alpha") else params.real(name), "f4")
        return Rounded(value, PARSING * size(value) if self.bounded else None)

    def constant(self, value: float) -> Rounded:
        return given(value, self.bounded)

    def zeros(self) -> Rounded:
        """Return the margin 0 for every row and output."""
        return given(np.zeros((len(self.data), self.inputs.model.n_outputs)), self.bounded)

    def total(self, terms: Rounded) -> Rounded:
        """Add over the rows, those of other workers too."""
        data, own = self.data, total(terms, axis=0)
        if not data.shard or own.error is None:
            return Rounded(data.allreduce(own.value), own.error)
        merging = 2.0**-52 * data.n_rows_in_all * size(terms.value).sum(axis=0)
        return Rounded(data.allreduce(own.value), data.allreduce(own.error + merging))

    def average(self, values: Rounded, weights: Rounded) -> Rounded:
        return (self.total(values.wide() * weights) / self.total(weights)).narrow()

    def newton_step(self, g: Rounded, h: Rounded) -> Rounded:
        return (-self.total(g) / maximum(self.total(h), EPSILON)).narrow()

    def scales_positives(self, logistic: bool) -> bool:
        """Say whether scale_pos_weight applies. Before 3.5 it reaches squared error and gamma."""
        applies = logistic or not self.dialect.reweights_only_logistic
        return applies and self.inputs.params["scale_pos_weight"] != 1

    def scaled_weights(self, logistic: bool) -> Rounded:
        """Return u, times scale_pos_weight where that applies and the label is 1."""
        if not self.scales_positives(logistic):
            return self.u
        return where(self.y.value == 1, self.u * self.parameter("scale_pos_weight"), self.u)


def mean(info: LossInfo) -> Rounded:
    """Return the weighted mean of the labels."""
    return info.average(info.y, info.u)


def first_step(info: LossInfo) -> Rounded:
    """Return the margin after one Newton step from 0."""
    return info.newton_step(*info.objective.gradients(info.zeros(), info))


def newton(info: LossInfo) -> Rounded:
    """Return the intercept that stands for `first_step`."""
    return info.objective.link.to_intercept(first_step(info))


def mean_unless_scaled(info: LossInfo) -> Rounded:
    return newton(info) if info.scales_positives(logistic=False) else mean(info)
