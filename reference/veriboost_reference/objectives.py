"""The values of the parameter `objective`: each a loss, with all that training needs around it.

These are the paper's. `library.objectives` has xgboost's versions, and `extensions` further ones.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from .method import losses
from .method.data import Dataset, add_up, weighted_mean
from .method.metrics import likeliest_class
from .method.objective import Sums
from .parameters import Parameters

Margins = Sequence[float]  # of one row: one for each output
Gradients = Callable[[Sequence[Margins], Dataset, Parameters], list[list[Sums]]]
RowGradients = Callable[[float, Margins, float], list[Sums]]


def saved_scale(params: Parameters) -> dict[str, dict[str, str]]:
    return {"reg_loss_param": {"scale_pos_weight": f"{float(params.scale_pos_weight):.9g}"}}


def saved_classes(params: Parameters) -> dict[str, dict[str, str]]:
    return {"softmax_multiclass_param": {"num_class": str(params.num_class)}}


@dataclass(frozen=True)
class Rule:
    """What a number must be, in words and as a test."""

    words: str = "a number"
    holds: Callable[[float, Parameters], bool] = lambda number, params: True


PROBABILITY = Rule("in [0, 1]", lambda number, params: 0 <= number <= 1)


@dataclass(frozen=True)
class Objective:
    gradients: Gradients  # g and h, by row and then by output
    intercept: Callable[[Dataset, Parameters], list[float]]  # `base_score`, if none is given
    default_metric: str
    link: Callable[[Sequence[float]], list[float]] = list  # from `base_score` to margins
    transform: Callable[[Margins], list[float]] = list  # from margins to predictions
    decide: Callable[[Margins], float] | None = None  # what `predict` returns in their place
    # What the labels are. Only under "numbers" can they have several columns.
    task: Literal["numbers", "one number", "classes", "intervals", "ranking"] = "numbers"
    label_range: tuple[float, float] = (-math.inf, math.inf)
    label_rule: Rule = field(default_factory=Rule)  # for what a range cannot say
    score_rule: Rule = field(default_factory=Rule)  # for `base_score`
    scales_positives: bool = False  # it obeys `scale_pos_weight`
    alphas: str | None = None  # the parameter that lists its outputs, if one does
    defaults: Mapping[str, float] = field(default_factory=dict)  # where they are not the usual
    metric_suffix: Callable[[Parameters], str] = lambda params: ""  # of the default metric
    sketches_once: bool = False  # approx keeps the first tree's bins
    saved: Callable[[Parameters], dict[str, dict[str, str]]] = lambda params: {}  # in a model file

    @property
    def multiclass(self) -> bool:
        return self.task == "classes"


def row_weights(data: Dataset, params: Parameters) -> list[float]:
    """Multiply the weights of rows labelled 1 by `scale_pos_weight`, if the objective does."""
    scale = params.scale_pos_weight if params.loss.scales_positives else 1
    return [
        params.dialect.rounded(weight * scale if label == 1 else weight)
        for label, weight in zip(data.labels, data.weights, strict=True)
    ]


def row_by_row(of_row: RowGradients) -> Gradients:
    """Extend a rule for one row to the whole table."""
    return lambda margins, data, params: list(
        map(of_row, data.labels, margins, row_weights(data, params))
    )


def with_softmax(objectives: dict[str, Objective]) -> dict[str, Objective]:
    """Add `multi:softmax`, which trains as `multi:softprob` does and predicts a class."""
    return objectives | {
        "multi:softmax": replace(objectives["multi:softprob"], decide=likeliest_class)
    }


def weighted(derivatives: Sequence[tuple[float, float]], weight: float) -> list[Sums]:
    """Return u·g and u·h: a row of weight u counts as u rows.

    >>> weighted([(-3, 1)], weight=2)
    [Sums(gradient=-6, hessian=2)]
    """
    return [Sums(gradient * weight, hessian * weight) for gradient, hessian in derivatives]


def mean_label(data: Dataset, params: Parameters) -> list[float]:
    """Return the intercept of squared error and of log loss: the constant of least loss."""
    weights = row_weights(data, params)
    if not any(weights):
        raise ValueError("scale_pos_weight leaves no row any weight to start from; set base_score.")
    return [weighted_mean(data.labels, weights)]


def finite_logit(probability: float) -> float:
    if not 0 < probability < 1:
        raise ValueError(f"The intercept {probability} has no finite margin; set base_score.")
    return losses.logit(probability)


def log_shares(data: Dataset, params: Parameters) -> list[float]:
    """Return margins, centred on 0, whose softmax is each class's share of the weight."""
    shares = [
        weighted_mean([label == k for label in data.labels], data.weights)
        for k in range(params.num_class)
    ]
    if 0 in shares:
        raise ValueError(f"Class {shares.index(0)} has no weight to start from; set base_score.")
    logs = [math.log(share) for share in shares]
    return [log - add_up(logs) / len(logs) for log in logs]


PAPER_OBJECTIVES = with_softmax(
    {
        "reg:squarederror": Objective(
            row_by_row(lambda y, m, u: weighted([losses.squared_error_derivatives(y, m[0])], u)),
            intercept=mean_label,
            default_metric="rmse",
            scales_positives=True,
            saved=saved_scale,
        ),
        "binary:logistic": Objective(
            row_by_row(lambda y, m, u: weighted([losses.log_loss_derivatives(y, m[0])], u)),
            intercept=mean_label,
            default_metric="logloss",
            link=lambda scores: [finite_logit(scores[0])],
            transform=lambda margins: [losses.sigmoid(margins[0])],
            label_range=(0, 1),
            score_rule=PROBABILITY,
            scales_positives=True,
            saved=saved_scale,
        ),
        "multi:softprob": Objective(
            row_by_row(lambda y, m, u: weighted(losses.softmax_derivatives(y, m), u)),
            intercept=log_shares,
            default_metric="mlogloss",
            transform=losses.softmax,
            task="classes",
            saved=saved_classes,
        ),
    }
)
