"""The metrics `auc` and `aucpr`: areas under curves, which only the order of the scores decides."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise

from ..arithmetic.libm import divide
from ..extensions.queries import best_first, queries
from ..method.data import Dataset, add_up, column, weighted_mean
from .base import Table
from .metric import Metric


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


def concordance(scores: Sequence[float]) -> float:
    """Return the share of pairs that are in order, for scores that are sorted by falling label.

    This is `auc` within a query. A tie counts half, and pairs of equal labels count too.

    >>> concordance([3, 1, 1, 2, 0])
    0.75
    """
    pairs = list(combinations(scores, 2))
    return add_up((first > second) + (first == second) / 2 for first, second in pairs) / len(pairs)


class AUC(Metric):
    """`auc`: the area under the ROC curve, for two classes, for many, or within queries."""

    labels = (*Metric.labels, "classes")
    maximize = True
    area = staticmethod(auc)

    def score(self, predictions: Table, data: Dataset) -> float:
        if data.qid is not None:
            return self.score_queries(column(predictions, 0), data)
        if self.params.num_class > 1:
            return self.score_classes(self.class_areas(predictions, data), data)
        return super().score(predictions, data)

    def score_output(self, predictions: Sequence[float], data: Dataset) -> float:
        """Count each row as a positive of weight y·u and a negative of weight (1 − y)·u.

        xgboost has these weights in single precision, but for the negative of the best score.
        """
        rows = list(zip(data.labels, data.weights, strict=True))
        positives = [float(self.number(y) * u) for y, u in rows]
        negatives = [float((1 - self.number(y)) * u) for y, u in rows]
        best = predictions.index(max(predictions))
        negatives[best] = (1 - data.labels[best]) * data.weights[best]
        labels = [1] * len(rows) + [0] * len(rows)
        return self.area(labels, [*predictions, *predictions], positives + negatives)

    def class_areas(self, probabilities: Table, data: Dataset) -> list[float]:
        """Return each class's area, with the other classes as its negatives."""
        return [
            self.area([label == k for label in data.labels], column(probabilities, k), data.weights)
            for k in range(self.params.num_class)
        ]

    def score_classes(self, areas: Sequence[float], data: Dataset) -> float:
        """Return the mean area, each class by its weight."""
        if any(math.isnan(area) for area in areas):
            return math.nan
        return weighted_mean([areas[int(label)] for label in data.labels], data.weights)

    def score_queries(self, scores: Sequence[float], data: Dataset) -> float:
        """Return the plain mean over queries of three rows or more. One of weight 0 scores 0."""
        groups = [best_first(rows, data.labels) for rows in queries(data) if len(rows) >= 3]
        areas = [
            concordance([scores[i] for i in rows]) if data.weights[rows[0]] else 0
            for rows in groups
        ]
        return divide(add_up(areas), len(areas))


class AUCPR(AUC):
    """`aucpr`: the area under precision against recall."""

    area = staticmethod(aucpr)

    def score_classes(self, areas: Sequence[float], data: Dataset) -> float:
        """Return the plain mean of the areas."""
        return add_up(areas) / len(areas)

    def score_queries(self, scores: Sequence[float], data: Dataset) -> float:
        raise ValueError("eval_metric 'aucpr' is not supported within queries.")
