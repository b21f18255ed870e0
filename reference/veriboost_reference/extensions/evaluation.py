"""The further values of `eval_metric`, and all metrics over several outputs or within queries."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..evaluation import METRICS, Metric, Predictions, Score, error_at, has_numbers, mean_of
from ..library.overloads import divide, exp, log
from ..method.data import Dataset, add_up, column, weighted_mean
from ..objectives import Rule
from ..parameters import Parameters
from . import metrics, survival
from .objectives import BINARY, GRADE
from .ranking import best_first, queries
from .targets import by_target

DEFAULT_TOP = 32


def of_numbers(term: Callable[[float, float], float]) -> Metric:
    return Metric(mean_of(lambda y, p, _: term(y, p[0])))


def rmsle(predictions: Predictions, data: Dataset, params: Parameters) -> float:
    return math.sqrt(of_numbers(metrics.squared_log_difference).score(predictions, data, params))


def tweedie_at(power: float) -> Metric:
    if not 1 <= power < 2:
        raise ValueError(power)
    return Metric(
        mean_of(lambda y, p, params: metrics.tweedie_surprise(y, p[0], params.dialect.read(power)))
    )


def over_alphas(term: Callable[[float, float, float], float], name: str) -> Metric:
    """Return the mean of a term over the outputs, each at its α from the parameter of this name."""

    def of_output(output: int, alpha: float) -> Score:
        return mean_of(lambda y, p, params: term(y, p[output], params.dialect.number(alpha)))

    def score(predictions: Predictions, data: Dataset, params: Parameters) -> float:
        alphas = getattr(params, name)
        means = (of_output(*pair)(predictions, data, params) for pair in enumerate(alphas))
        return add_up(means) / len(alphas)

    return Metric(score, suits=lambda p: has_numbers(p) and len(getattr(p, name)) == p.num_output)


def of_intervals(term: Callable[[survival.Interval, float, Parameters], float]) -> Metric:
    """Return the weighted mean of a term, which is given the margin and not the predicted time."""

    def score(margins: Predictions, data: Dataset, params: Parameters) -> float:
        rows = zip(survival.intervals(data), column(margins, 0), strict=True)
        return weighted_mean([term(label, margin, params) for label, margin in rows], data.weights)

    return Metric(score, suits=lambda params: params.loss.task == "intervals")


def cox_surprise(hazards: Predictions, data: Dataset, params: Parameters) -> float:
    return metrics.cox_surprise(data.labels, [params.dialect.number(row[0]) for row in hazards])


def aft_surprise(label: survival.Interval, margin: float, params: Parameters) -> float:
    """xgboost passes the model's scale to this metric only if `eval_metric` names it."""
    forgets = params.metric_by_default and params.dialect.default_metric_forgets_scale
    scale = 1 if forgets else params.aft_loss_distribution_scale
    noise_law = survival.DISTRIBUTIONS[params.aft_loss_distribution]
    likelihood = survival.aft_likelihood(label, margin, scale, noise_law)
    return -log(max(likelihood, metrics.LEAST_LIKELIHOOD))


def has_one_number(params: Parameters) -> bool:
    return has_numbers(params) and params.num_output == 1


def over_queries(
    of_query: Callable[[list[float], Parameters], float], label_rule: Rule, hopeless: float
) -> Metric:
    """Return the weighted mean over queries. One without a relevant row scores `hopeless`.

    Under ndcg, 3.2 and 3.4 do not weigh that score. They raise if the mean then exceeds 1.
    """

    def score(predictions: Predictions, data: Dataset, params: Parameters) -> float:
        scores, groups = column(predictions, 0), queries(data)
        if any(data.weights[i] != data.weights[rows[0]] for rows in groups for i in rows):
            raise ValueError("A ranking metric needs equal weights within each query.")
        values = [of_query([data.labels[i] for i in best_first(g, scores)], params) for g in groups]
        weights = [data.weights[rows[0]] for rows in groups]
        is_ndcg = label_rule is GRADE
        unweighed = is_ndcg and not params.dialect.weighs_hopeless_queries
        terms = (
            hopeless * (1 if unweighed else weight) if math.isnan(value) else value * weight
            for value, weight in zip(values, weights, strict=True)
        )
        return min(add_up(terms) / add_up(weights), 1)

    return Metric(score, maximize=True, suits=has_one_number, label_rule=label_rule)


def ranking_metric(name: str) -> Metric:
    """Read a name such as "ndcg", "map@5" or "ndcg@5-", where "-" gives hopeless queries 0."""
    family, at, argument = name.removesuffix("-").partition("@")
    top, hopeless = int(argument) if at else DEFAULT_TOP, 0 if name.endswith("-") else 1
    if top < 1:
        raise ValueError(top)
    return {
        "ndcg": over_queries(lambda y, p: metrics.ndcg(y, top, p.ndcg_exp_gain), GRADE, hopeless),
        "map": over_queries(lambda y, _: metrics.average_precision(y, top), BINARY, hopeless),
        "pre": over_queries(lambda y, _: metrics.precision(y, top), BINARY, hopeless),
    }[family]


def auc_within_queries(scores: Sequence[float], data: Dataset) -> float:
    """Return the plain mean over the queries of three rows or more. One of weight 0 scores 0."""
    groups = [best_first(rows, data.labels) for rows in queries(data) if len(rows) >= 3]
    areas = [
        metrics.concordance([scores[i] for i in rows]) if data.weights[rows[0]] else 0
        for rows in groups
    ]
    return divide(add_up(areas), len(areas))


def over_outputs(name: str, score: Score) -> Score:
    """Extend a metric of one output: areas are averaged, and all else pools the outputs' terms."""

    def extended(predictions: Predictions, data: Dataset, params: Parameters) -> float:
        if name in ("auc", "aucpr") and data.qid is not None:
            if name == "aucpr":
                raise ValueError("eval_metric 'aucpr' is not supported within queries.")
            return auc_within_queries(column(predictions, 0), data)
        if params.num_target == 1 or name in ("quantile", "expectile"):
            return score(predictions, data, params)
        targets = by_target(data) * (params.num_target // params.num_label_column)
        values = [
            score([[row[output]] for row in predictions], target, params)
            for output, target in enumerate(targets)
        ]
        if name in ("rmse", "rmsle"):
            return math.sqrt(add_up(value**2 for value in values) / len(values))
        return add_up(values) / len(values)

    return extended


EVERY_METRIC = METRICS | {
    "rmsle": Metric(rmsle),
    "mphe": Metric(
        mean_of(lambda y, p, params: params.dialect.pseudo_huber(y, p[0], params.huber_slope))
    ),
    "poisson-nloglik": Metric(
        mean_of(lambda y, p, params: params.dialect.poisson_surprise(y, p[0]))
    ),
    "gamma-nloglik": of_numbers(metrics.gamma_surprise),
    "gamma-deviance": of_numbers(metrics.gamma_deviance),
    "quantile": over_alphas(metrics.pinball, "quantile_alpha"),
    "expectile": over_alphas(metrics.lopsided_square, "expectile_alpha"),
    "cox-nloglik": Metric(cox_surprise, suits=has_one_number),
    "aft-nloglik": of_intervals(aft_surprise),
    "interval-regression-accuracy": of_intervals(lambda y, m, _: y[0] <= exp(m) <= y[1]),
}
WITH_ARGUMENT = {"error": error_at, "tweedie-nloglik": tweedie_at}  # as in "error@0.7"


def find_metric(name: str) -> Metric:
    family, _, argument = name.partition("@")
    try:
        if name in EVERY_METRIC:
            metric = EVERY_METRIC[name]
        elif family in WITH_ARGUMENT:
            metric = WITH_ARGUMENT[family](float(argument))
        else:
            metric = ranking_metric(name)
    except (KeyError, ValueError):
        known = ", ".join([*EVERY_METRIC, "tweedie-nloglik@ρ", "ndcg@k", "map@k", "pre@k"])
        raise ValueError(f"eval_metric {name!r} is not supported; choose from {known}.") from None
    return replace(metric, score=over_outputs(name, metric.score))
