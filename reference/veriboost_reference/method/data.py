"""The table to learn from: rows of feature values, each with a label and a weight."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

Row = Sequence[float]


@dataclass(frozen=True)
class Dataset:
    """Rows and their labels. A missing feature value is NaN.

    `base_margin` gives each row a starting margin (one per class, if there are several) in place
    of the model's intercept. `qid` is for ranking: the query that each row answers.
    """

    rows: Sequence[Row]
    labels: Sequence[float]
    sample_weight: Sequence[float] | None = None
    base_margin: Sequence[float] | Sequence[Sequence[float]] | None = None
    qid: Sequence[int] | None = None

    @property
    def weights(self) -> Sequence[float]:
        """How many times each row counts: once, unless `sample_weight` says otherwise."""
        return [1] * len(self.rows) if self.sample_weight is None else self.sample_weight

    @property
    def num_feature(self) -> int:
        return len(self.rows[0])


def is_missing(value: float) -> bool:
    """Say whether a row lacks this value."""
    return math.isnan(value)


def column(rows: Sequence[Row], feature: int) -> list[float]:
    """Return one feature's value in every row."""
    return [row[feature] for row in rows]


def add_up(terms: Iterable[float]) -> float:
    """Add from left to right. The built-in `sum` rounds differently in Python 3.11 and 3.12."""
    total: float = 0
    for term in terms:
        total += term
    return total


def weighted_mean(values: Sequence[float], weights: Sequence[float]) -> float:
    """Return Σ weight·value / Σ weight.

    >>> weighted_mean([10, 20], weights=[3, 1])
    12.5
    """
    total = add_up(value * weight for value, weight in zip(values, weights, strict=True))
    return total / add_up(weights)
