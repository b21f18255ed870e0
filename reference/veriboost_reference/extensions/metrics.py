"""The metrics that go with the further losses. p is a prediction and y a label."""

import math
from collections.abc import Sequence
from itertools import combinations, groupby

from ..library.overloads import divide, exp, fmax, lgamma, log, log1p, sqrt
from ..method.data import add_up
from .quantiles import asymmetry
from .ranking import dcg

LEAST_COUNT = 1e-16
LEAST_AMOUNT = 1e-6
LEAST_LIKELIHOOD = 1e-12


def squared_log_difference(label: float, prediction: float) -> float:
    """Return (log(1 + p) − log(1 + y))². `rmsle` is the square root of its mean.

    >>> squared_log_difference(label=0, prediction=math.e - 1)
    1.0
    """
    difference = log1p(prediction) - log1p(label)
    return difference * difference


def pseudo_huber(label: float, prediction: float, slope: float) -> float:
    """Return δ²(√(1 + (p − y)²/δ²) − 1), the term of `mphe`.

    >>> pseudo_huber(label=0, prediction=3, slope=4)
    4.0
    """
    scaled = (prediction - label) / slope
    return slope * slope * (sqrt(1 + scaled * scaled) - 1)


def poisson_surprise(label: float, prediction: float) -> float:
    """Return log(y!) + p − y·log p, the term of `poisson-nloglik`.

    >>> poisson_surprise(label=0, prediction=2)
    2.0
    """
    mean = fmax(prediction, LEAST_COUNT)
    return lgamma(label + 1) + mean - label * log(mean)


def gamma_surprise(label: float, prediction: float) -> float:
    """Return y/p + log p, the term of `gamma-nloglik`.

    >>> gamma_surprise(label=3, prediction=1)
    3.0
    """
    rate = 1 / fmax(prediction, LEAST_AMOUNT)
    return label * rate - log(rate)


def gamma_deviance(label: float, prediction: float) -> float:
    """Return 2(log(p/y) + y/p − 1): twice the surprise beyond that of a perfect prediction.

    >>> gamma_deviance(label=3, prediction=3)
    0.0
    """
    y, p = label + LEAST_AMOUNT, prediction + LEAST_AMOUNT
    return 2 * (log(divide(p, y)) + divide(y, p) - 1)


def tweedie_surprise(label: float, prediction: float, power: float) -> float:
    """Return p^(2−ρ)/(2 − ρ) − y·p^(1−ρ)/(1 − ρ), the term of `tweedie-nloglik@ρ`.

    >>> tweedie_surprise(label=3, prediction=1, power=1.5)
    8.0
    """
    margin = log(prediction)
    falling = divide(label * exp((1 - power) * margin), 1 - power)
    return exp((2 - power) * margin) / (2 - power) - falling


def pinball(label: float, prediction: float, alpha: float) -> float:
    """Return c·|p − y|, the term of `quantile`.

    >>> pinball(label=10, prediction=6, alpha=0.75)
    3.0
    """
    return asymmetry(prediction - label, alpha) * abs(prediction - label)


def lopsided_square(label: float, prediction: float, alpha: float) -> float:
    """Return c·(p − y)², the term of `expectile`.

    >>> lopsided_square(label=10, prediction=6, alpha=0.75)
    12.0
    """
    return pinball(label, prediction, alpha) * abs(prediction - label)


def cox_surprise(labels: Sequence[float], hazards: Sequence[float]) -> float:
    """Return the mean over events of −log(the row's hazard / that of all rows still at risk).

    >>> cox_surprise(labels=[1, -2], hazards=[1, 1]) == math.log(2)
    True
    """
    rows = sorted(zip(labels, hazards, strict=True), key=lambda row: abs(row[0]))
    at_risk = add_up(float(hazard) for hazard in hazards)
    terms = []
    for _, group in groupby(rows, key=lambda row: abs(row[0])):
        tied = list(group)
        terms += [log(at_risk) - float(log(hazard)) for label, hazard in tied if label > 0]
        at_risk -= add_up(float(hazard) for _, hazard in tied)
    return divide(add_up(terms), len(terms))


# The rest judge one query, from its labels in the model's order. NaN says that no row is relevant.


def ndcg(labels: Sequence[float], top: int, exponential: bool) -> float:
    """Return the DCG of the top rows, as a share of the best possible.

    >>> ndcg([0, 0, 2], top=3, exponential=True)
    0.5
    """
    ideal = dcg(sorted(labels, reverse=True)[:top], exponential)
    return dcg(labels[:top], exponential) / ideal if ideal > 0 else math.nan


def precision(labels: Sequence[float], top: int) -> float:
    """Return the share of the top rows that are relevant.

    >>> precision([1, 0, 1], top=2)
    0.5
    """
    return add_up(labels[:top]) / len(labels[:top])


def average_precision(labels: Sequence[float], top: int) -> float:
    """Return Σ precision at each relevant top row, over as many of those as there could be.

    >>> average_precision([0, 1, 0, 1], top=4)
    0.5
    """
    precisions = [precision(labels, rank + 1) for rank, label in enumerate(labels[:top]) if label]
    return add_up(precisions) / min(top, add_up(labels)) if any(labels) else math.nan


def concordance(scores: Sequence[float]) -> float:
    """Return the share of pairs that are in order, for scores that are sorted by falling label.

    This is `auc` within a query. A tie counts half, and pairs of equal labels count too.

    >>> concordance([3, 1, 1, 2, 0])
    0.75
    """
    pairs = list(combinations(scores, 2))
    return add_up((first > second) + (first == second) / 2 for first, second in pairs) / len(pairs)
