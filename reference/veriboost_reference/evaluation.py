"""The values of the parameter `eval_metric`, put together from `method.metrics`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .method import metrics
from .method.data import Dataset, add_up, column, weighted_mean
from .parameters import Parameters

Predictions = Sequence[Sequence[float]]  # by row, then by output
Score = Callable[[Predictions, Dataset, Parameters], float]
Term = Callable[[float, Sequence[float], Parameters], float]


@dataclass(frozen=True)
class Metric:
    score: Score
    maximize: bool = False
    multiclass: bool | None = False  # None if it suits either kind of objective


def mean_of(term: Term) -> Score:
    """Return the weighted mean of a term. xgboost has the terms in single precision."""

    def score(predictions: Predictions, data: Dataset, params: Parameters) -> float:
        number = params.dialect.reported
        terms = (
            float(number(term(number(label), [number(p) for p in prediction], params)) * weight)
            for label, prediction, weight in zip(
                data.labels, predictions, data.weights, strict=True
            )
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


def auc(predictions: Predictions, data: Dataset, params: Parameters) -> float:
    """Return the area, or among many classes the mean area, each class by its weight."""
    if not params.loss.multiclass:
        return metrics.auc(data.labels, column(predictions, 0), data.weights)
    areas = metrics.one_against_rest(metrics.auc, data.labels, predictions, data.weights)
    if any(math.isnan(area) for area in areas):
        return math.nan
    return weighted_mean([areas[int(label)] for label in data.labels], data.weights)


def aucpr(predictions: Predictions, data: Dataset, params: Parameters) -> float:
    """Return the area, or among many classes the plain mean of their areas."""
    if not params.loss.multiclass:
        return metrics.aucpr(data.labels, column(predictions, 0), data.weights)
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
        multiclass=True,
    ),
    "merror": Metric(mean_of(lambda y, p, _: metrics.likeliest_class(p) != y), multiclass=True),
    "auc": Metric(auc, maximize=True, multiclass=None),
    "aucpr": Metric(aucpr, maximize=True, multiclass=None),
}

METRICS_WITH_ARGUMENT = {"error": error_at}  # written as in "error@0.7"


def find_metric(name: str) -> Metric:
    family, _, argument = name.partition("@")
    try:
        return METRICS_WITH_ARGUMENT[family](float(argument)) if argument else METRICS[name]
    except (KeyError, ValueError):
        known = ", ".join(METRICS)
        raise ValueError(f"eval_metric {name!r} is not supported; choose from {known}.") from None
