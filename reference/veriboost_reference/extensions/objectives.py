"""The further values of `objective`. `library.further_objectives` has each release's changes."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..library import curvatures, intercepts
from ..library.overloads import exp, log
from ..method.data import Dataset
from ..objectives import PAPER_OBJECTIVES, Gradients, Objective, Rule
from ..parameters import Parameters
from . import gradients, losses, quantiles, ranking
from .gradients import weighed
from .targets import with_several_targets

Objectives = dict[str, Objective]
Intercept = Callable[[Dataset, Parameters], list[float]]
Saved = Callable[[Parameters], dict[str, dict[str, str]]]

POSITIVE = Rule("above 0", lambda number, params: number > 0)
BINARY = Rule("0 or 1", lambda label, params: label in (0, 1))
GRADE = Rule(
    "a whole number from 0 to 31 (or ndcg_exp_gain off)",
    lambda label, params: label in range(32) or not params.ndcg_exp_gain,
)
NOT_SET = 2**32 - 1


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return "[" + ",".join(map(as_text, value)) + "]"
    if value is None or isinstance(value, int):
        return str(NOT_SET if value is None else int(value))
    return f"{float(value):.9g}"


def saved(block: str, *names: str, **fixed: str) -> Saved:
    """Return how a model file keeps some parameters: as text, in a block of this name."""
    return lambda params: {block: {name: as_text(getattr(params, name)) for name in names} | fixed}


def constant(score: float) -> Intercept:
    return lambda data, params: [score]


def mean(data: Dataset, params: Parameters) -> list[float]:
    return [params.dialect.mean(data)]


def median(data: Dataset, params: Parameters) -> list[float]:
    return [quantiles.weighted_quantile(data.labels, data.weights, 0.5)]


def label_quantiles(data: Dataset, params: Parameters) -> list[float]:
    return [
        quantiles.weighted_quantile(data.labels, data.weights, a) for a in params.quantile_alpha
    ]


def with_log_link(objective: Objective) -> Objective:
    return replace(
        objective,
        link=lambda scores: [log(scores[0])],
        transform=lambda margins: [exp(margins[0])],
        score_rule=POSITIVE,
    )


def ranker(derivatives: Gradients, metric: str, label_rule: Rule) -> Objective:
    return Objective(
        derivatives,
        intercept=constant(0),
        default_metric=metric,
        metric_suffix=lambda p: f"@{p.num_pair}" if p.lambdarank_pair_method == "topk" else "",
        task="ranking",
        label_rule=label_rule,
        saved=saved(
            "lambdarank_param",
            "lambdarank_normalization",
            "lambdarank_num_pair_per_sample",
            "lambdarank_pair_method",
            "lambdarank_score_normalization",
            "ndcg_exp_gain",
            lambdarank_bias_norm="1",
            lambdarank_unbiased="0",
        ),
    )


LOG_LINKED = {
    "count:poisson": Objective(
        weighed(lambda y, m, _: losses.poisson_derivatives(y, m)),
        intercept=mean,
        default_metric="poisson-nloglik",
        label_range=(0, math.inf),
        saved=saved("poisson_regression_param", "max_delta_step"),
    ),
    "reg:gamma": Objective(
        weighed(lambda y, m, _: losses.gamma_derivatives(y, m)),
        intercept=mean,
        default_metric="gamma-deviance",
        label_rule=POSITIVE,
    ),
    "reg:tweedie": Objective(
        weighed(lambda y, m, p: losses.tweedie_derivatives(y, m, p.tweedie_variance_power)),
        intercept=mean,
        default_metric="tweedie-nloglik",
        metric_suffix=lambda params: f"@{float(params.tweedie_variance_power):g}",
        label_range=(0, math.inf),
        saved=saved("tweedie_regression_param", "tweedie_variance_power"),
    ),
    "survival:cox": Objective(
        gradients.cox, intercept=constant(1), default_metric="cox-nloglik", task="one number"
    ),
    "survival:aft": Objective(
        gradients.aft,
        intercept=constant(0.5),
        default_metric="aft-nloglik",
        task="intervals",
        saved=saved("aft_loss_param", "aft_loss_distribution", "aft_loss_distribution_scale"),
    ),
}

FURTHER = {name: with_log_link(objective) for name, objective in LOG_LINKED.items()} | {
    "reg:squaredlogerror": Objective(
        weighed(lambda y, m, _: curvatures.squared_log_floored(y, m)),
        intercept=intercepts.mean_in_logs,
        default_metric="rmsle",
        label_rule=Rule("above -1", lambda label, params: label > -1),
    ),
    "reg:pseudohubererror": Objective(
        weighed(
            lambda y, m, p: losses.pseudo_huber_derivatives(y, m, p.dialect.number(p.huber_slope))
        ),
        intercept=median,
        default_metric="mphe",
        saved=saved("pseudo_huber_param", "huber_slope"),
    ),
    "binary:hinge": Objective(
        weighed(lambda y, m, _: losses.hinge_derivatives(y, m)),
        intercept=lambda data, params: [intercepts.majority_sign(params.dialect.mean(data))],
        default_metric="error",
        transform=lambda margins: [float(margins[0] > 0)],
        label_rule=BINARY,
    ),
    "reg:absoluteerror": Objective(gradients.absolute, intercept=median, default_metric="mae"),
    "reg:quantileerror": Objective(
        gradients.quantile,
        intercept=label_quantiles,
        default_metric="quantile",
        transform=sorted,  # each is fitted by itself, so they can cross
        task="one number",
        alphas="quantile_alpha",
        saved=saved("quantile_loss_param", "quantile_alpha"),
    ),
    "reg:expectileerror": Objective(
        gradients.expectile,
        intercept=intercepts.expectile_steps,
        default_metric="expectile",
        link=quantiles.expectile_margins,
        transform=quantiles.expectiles,
        task="one number",
        alphas="expectile_alpha",
        saved=saved("expectile_loss_param", "expectile_alpha"),
    ),
    "rank:pairwise": ranker(gradients.lambda_rank(lambda labels, i, j, _: 1), "ndcg", Rule()),
    "rank:ndcg": ranker(gradients.lambda_rank(ranking.ndcg_change), "ndcg", GRADE),
    "rank:map": ranker(
        gradients.lambda_rank(lambda y, i, j, _: ranking.average_precision_change(y, i, j)),
        "map",
        BINARY,
    ),
}


def logistic_relatives(logistic: Objective) -> Objectives:
    """Log loss under two more names: as a regression, and predicting its margins."""
    raw = replace(
        logistic,
        intercept=lambda data, params: logistic.link(logistic.intercept(data, params)),
        link=list,
        transform=list,
        score_rule=Rule(),
    )
    return {"reg:logistic": replace(logistic, default_metric="rmse"), "binary:logitraw": raw}


def every_objective(core: Objectives, further: Objectives) -> Objectives:
    return core | logistic_relatives(core["binary:logistic"]) | further


ALL_PAPER_OBJECTIVES = with_several_targets(every_objective(PAPER_OBJECTIVES, FURTHER))
