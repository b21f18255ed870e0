"""Metrics judge predictions; unlike losses, they need no derivatives.

Most are a weighted mean of a term for each row. The two areas depend on the rows' order by score.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from .data import add_up

LEAST_PROBABILITY = 1e-16  # so that a sure mistake costs 36.84, not infinity

Area = Callable[[Sequence[float], Sequence[float], Sequence[float]], float]


def squared_difference(label: float, prediction: float) -> float:
    """Return (p − y)². `rmse` is the square root of its mean.

    >>> squared_difference(label=10, prediction=7)
    9
    """
    return (prediction - label) * (prediction - label)


def absolute_difference(label: float, prediction: float) -> float:
    """Return |p − y|, the term of `mae`.

    >>> absolute_difference(label=10, prediction=7)
    3
    """
    return abs(prediction - label)


def relative_difference(label: float, prediction: float) -> float:
    """Return |(p − y) / y|, the term of `mape`. It is not finite at a label of 0.

    >>> relative_difference(label=10, prediction=7), relative_difference(label=0, prediction=7)
    (0.3, inf)
    """
    return abs((prediction - label) / label if label else prediction * math.inf)


def surprise(probability: float, log: Callable[[float], float] = math.log) -> float:
    """Return −log p. For the probability of the true class, it is the term of `mlogloss`.

    >>> surprise(0.25) == math.log(4), round(surprise(0), 2)
    (True, 36.84)
    """
    return -log(max(probability, LEAST_PROBABILITY))


def cross_entropy(
    label: float, probability: float, log: Callable[[float], float] = math.log
) -> float:
    """Return −y·log p − (1 − y)·log(1 − p), the term of `logloss`.

    >>> cross_entropy(label=0, probability=0.75) == math.log(4)
    True
    """
    return label * surprise(probability, log) + (1 - label) * surprise(1 - probability, log)


def misclassified(label: float, probability: float, threshold: float) -> float:
    """Return the term of `error`: 1 if the row is on the wrong side of the threshold.

    >>> misclassified(1, 0.6, threshold=0.5), misclassified(1, 0.5, threshold=0.5)
    (0, 1)
    """
    return 1 - label if probability > threshold else label


def likeliest_class(scores: Sequence[float]) -> int:
    """Return the first class of highest score. `merror` counts the rows where it is wrong.

    >>> likeliest_class([0.2, 0.4, 0.4])
    1
    """
    return scores.index(max(scores))


def roc_points(
    labels: Sequence[float], scores: Sequence[float], weights: Sequence[float]
) -> list[tuple[float, float]]:
    """Lower a threshold past each score, and total the false and true positives above it.

    >>> roc_points(labels=[1, 0, 1], scores=[0.9, 0.4, 0.4], weights=[1, 1, 1])
    [(0, 0), (0, 1), (1, 2)]
    """
    false: float = 0
    true: float = 0
    points = {math.inf: (false, true)}
    for score, label, weight in sorted(zip(scores, labels, weights, strict=True), reverse=True):
        false, true = false + (1 - label) * weight, true + label * weight
        points[score] = (false, true)
    return list(points.values())


def auc(labels: Sequence[float], scores: Sequence[float], weights: Sequence[float]) -> float:
    """Return the area under the ROC curve: the chance that a positive outscores a negative.

    Of these two pairs, one is in order and one is tied, which counts half:

    >>> auc(labels=[1, 0, 1], scores=[0.9, 0.4, 0.4], weights=[1, 1, 1])
    0.75
    """
    points = roc_points(labels, scores, weights)
    negatives, positives = points[-1]
    if negatives <= 0 or positives <= 0:
        return math.nan
    area = add_up((f2 - f1) * (t1 + t2) / 2 for (f1, t1), (f2, t2) in pairwise(points))
    return area / (negatives * positives)


def precision_integral(start: tuple[float, float], end: tuple[float, float]) -> float:
    """Integrate the precision t / (t + f) over t, along a straight step between two ROC points.

    On the step t + f = a·t + b, and the integral of t / (a·t + b) is (t − (b/a)·log(a·t + b)) / a.

    >>> precision_integral((0, 0), (2, 2))  # precision ½ throughout
    1.0
    """
    (f1, t1), (f2, t2) = start, end
    if t1 == t2:
        return 0
    slope = (f2 - f1) / (t2 - t1)
    a, b = 1 + slope, f1 - slope * t1
    if b == 0:
        return (t2 - t1) / a
    growth = ((t2 - t1) + (f2 - f1)) / (t1 + f1)  # of a·t + b; log1p keeps a small one's digits
    return (t2 - t1 - b / a * math.log1p(growth)) / a


def aucpr(labels: Sequence[float], scores: Sequence[float], weights: Sequence[float]) -> float:
    """Return the area under precision against recall.

    >>> aucpr(labels=[1, 0, 0, 0], scores=[0.5, 0.5, 0.5, 0.5], weights=[1, 1, 1, 1])
    0.25
    """
    points = roc_points(labels, scores, weights)
    negatives, positives = points[-1]
    if negatives <= 0 or positives <= 0:
        return math.nan
    return add_up(precision_integral(*step) for step in pairwise(points)) / positives


def one_against_rest(
    area: Area,
    labels: Sequence[float],
    probabilities: Sequence[Sequence[float]],
    weights: Sequence[float],
) -> list[float]:
    """Return each class's area, with the other classes as its negatives.

    >>> one_against_rest(auc, [0, 1], [[0.6, 0.4], [0.3, 0.7]], weights=[1, 1])
    [1.0, 1.0]
    """
    return [
        area([label == k for label in labels], scores, weights)
        for k, scores in enumerate(zip(*probabilities, strict=True))
    ]
