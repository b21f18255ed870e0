"""The values of the parameter `eval_metric`, put together from `method.metrics`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .method import metrics
from .method.data import Dataset, add_up, column, weighted_mean
from .objectives import Rule
from .parameters import Parameters

Predictions = Sequence[Sequence[float]]  # by row, then by output
Score = Callable[[Predictions, Dataset, Parameters], float]
Term = Callable[[float, Sequence[float], Parameters], float]


def has_numbers(params: Parameters) -> bool:
    """Say whether each prediction is a number, with a label of its own to be held against."""
    return params.loss.task not in ("classes", "intervals")


def has_classes(params: Parameters) -> bool:
    return params.loss.multiclass


def has_either(params: Parameters) -> bool:
    return has_numbers(params) or has_classes(params)


@dataclass(frozen=True)
class Metric:
    score: Score
    maximize: bool = False
    suits: Callable[[Parameters], bool] = has_numbers
    label_rule: Rule = field(default_factory=Rule)


def mean_of(term: Term) -> Score:
    """Return the weighted mean of a term. xgboost has the terms in single precision."""

    def score(predictions: Predictions, data: Dataset, params: Parameters) -> float:
        number = params.dialect.number
        terms = (
            float(number(term(number(label), [number(p) for p in prediction], params)) * weight)
            for label, prediction, weight in zip(
                data.labels, predictions, data.weights, strict=True
            )
            if weight or params.dialect.scores_weightless_rows
        )
        return add_up(terms) / add_up(data.weights)

    return score


def rmse(predictions: Predictions, data: Dataset, params: Parameters) -> float:
    mean_square = mean_of(lambda y, p, _: metrics.squared_difference(y, p[0]))
    return math.sqrt(mean_square(predictions, data, params))


def error_at(threshold: float) -> Metric:
    return Metric(
        mean_of(lambda y, p, params: metrics.misclassified(y, p[0], params.dialect.read(threshold)))
    )


def binary_area(
    area: metrics.Area, predictions: Predictions, data: Dataset, params: Parameters
) -> float:
    """Count each row as a positive of weight y·w and a negative of weight (1 − y)·w.

    xgboost has these weights in single precision, but for the negative of the best score.
    """
    scores, number = column(predictions, 0), params.dialect.number
    rows = list(zip(data.labels, data.weights, strict=True))
    positives = [float(number(y) * w) for y, w in rows]
    negatives = [float((1 - number(y)) * w) for y, w in rows]
    best = scores.index(max(scores))
    negatives[best] = (1 - data.labels[best]) * data.weights[best]
    return area([1] * len(rows) + [0] * len(rows), scores + scores, positives + negatives)


def auc(predictions: Predictions, data: Dataset, params: Parameters) -> float:
    """Return the area, or among many classes the mean area, each class by its weight."""
    if not params.loss.multiclass:
        return binary_area(metrics.auc, predictions, data, params)
    areas = metrics.one_against_rest(metrics.auc, data.labels, predictions, data.weights)
    if any(math.isnan(area) for area in areas):
        return math.nan
    return weighted_mean([areas[int(label)] for label in data.labels], data.weights)


def aucpr(predictions: Predictions, data: Dataset, params: Parameters) -> float:
    """Return the area, or among many classes the plain mean of their areas."""
    if not params.loss.multiclass:
        return binary_area(metrics.aucpr, predictions, data, params)
    areas = metrics.one_against_rest(metrics.aucpr, data.labels, predictions, data.weights)
    return add_up(areas) / len(areas)


METRICS = {
    "rmse": Metric(rmse),
    "mae": Metric(mean_of(lambda y, p, _: metrics.absolute_difference(y, p[0]))),
    "mape": Metric(mean_of(lambda y, p, _: metrics.relative_difference(y, p[0]))),
    "logloss": Metric(
        mean_of(lambda y, p, params: metrics.cross_entropy(y, p[0], params.dialect.log))
    ),
    "error": error_at(0.5),
    "mlogloss": Metric(
        mean_of(lambda y, p, params: metrics.surprise(p[int(y)], params.dialect.log)),
        suits=has_classes,
    ),
    "merror": Metric(mean_of(lambda y, p, _: metrics.likeliest_class(p) != y), suits=has_classes),
    "auc": Metric(auc, maximize=True, suits=has_either),
    "aucpr": Metric(aucpr, maximize=True, suits=has_either),
}
