"""The values of the parameter `objective`: each a loss, with all that training needs around it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from .library import losses as library
from .library.float32 import f32
from .method import losses
from .method.data import Dataset, add_up, weighted_mean
from .method.metrics import likeliest_class
from .method.objective import Sums, total
from .parameters import Parameters

Margins = Sequence[float]  # of one row: one for each output
Gradients = Callable[[Sequence[Margins], Dataset, Parameters], list[list[Sums]]]
RowGradients = Callable[[float, Margins, float], list[Sums]]


def saved_scale(params: Parameters) -> dict[str, dict[str, str]]:
    return {"reg_loss_param": {"scale_pos_weight": f"{float(params.scale_pos_weight):.9g}"}}


def saved_classes(params: Parameters) -> dict[str, dict[str, str]]:
    return {"softmax_multiclass_param": {"num_class": str(params.num_class)}}


@dataclass(frozen=True)
class Objective:
    gradients: Gradients  # g and h, by row and then by output
    intercept: Callable[[Dataset, Parameters], list[float]]  # `base_score`, if none is given
    default_metric: str
    link: Callable[[float], float] = lambda score: score  # from `base_score` to a margin
    transform: Callable[[Margins], list[float]] = list  # from margins to predictions
    decide: Callable[[Margins], float] | None = None  # what `predict` returns in their place
    label_range: tuple[float, float] = (-math.inf, math.inf)
    multiclass: bool = False
    sketches_once: bool = False  # approx keeps the first tree's bins
    saved: Callable[[Parameters], dict[str, dict[str, str]]] = saved_scale  # in a model file


def row_weights(data: Dataset, params: Parameters) -> list[float]:
    """Multiply the weights of rows labelled 1 by `scale_pos_weight`, except among many classes."""
    scale = 1 if params.loss.multiclass else params.scale_pos_weight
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


# The paper. An intercept is the constant prediction of least loss.


def weighted(derivatives: Sequence[tuple[float, float]], weight: float) -> list[Sums]:
    return [Sums(gradient * weight, hessian * weight) for gradient, hessian in derivatives]


def mean_label(data: Dataset, params: Parameters) -> list[float]:
    return [weighted_mean(data.labels, row_weights(data, params))]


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
        ),
        "binary:logistic": Objective(
            row_by_row(lambda y, m, u: weighted([losses.log_loss_derivatives(y, m[0])], u)),
            intercept=mean_label,
            default_metric="logloss",
            link=finite_logit,
            transform=lambda margins: [losses.sigmoid(margins[0])],
            label_range=(0, 1),
        ),
        "multi:softprob": Objective(
            row_by_row(lambda y, m, u: weighted(losses.softmax_derivatives(y, m), u)),
            intercept=log_shares,
            default_metric="mlogloss",
            transform=losses.softmax,
            multiclass=True,
            saved=saved_classes,
        ),
    }
)


# xgboost.


def newton_intercept(data: Dataset, params: Parameters) -> list[float]:
    """Return the prediction after one Newton step from a margin of 0."""
    gradients = params.loss.gradients([[0.0]] * len(data.rows), data, params)
    return params.loss.transform([library.newton_step(total(row[0] for row in gradients))])


def mean_unless_scaled(data: Dataset, params: Parameters) -> list[float]:
    if abs(f32(params.scale_pos_weight - 1)) > f32(1e-6):
        return newton_intercept(data, params)
    return [library.label_mean(data)]


XGBOOST_OBJECTIVES = with_softmax(
    {
        "reg:squarederror": replace(
            PAPER_OBJECTIVES["reg:squarederror"],
            gradients=row_by_row(library.squared_error_gradients),
            intercept=mean_unless_scaled,
            sketches_once=True,
        ),
        "binary:logistic": replace(
            PAPER_OBJECTIVES["binary:logistic"],
            gradients=row_by_row(library.log_loss_gradients),
            intercept=mean_unless_scaled,
            link=library.clamped_logit,
            transform=lambda margins: [library.capped_sigmoid(margins[0])],
        ),
        "multi:softprob": replace(
            PAPER_OBJECTIVES["multi:softprob"],
            gradients=row_by_row(library.softmax_gradients),
            intercept=lambda data, params: library.centred_log_shares(data, params.num_class),
            transform=lambda margins: library.shifted_softmax(margins, shift=max(margins)),
        ),
    }
)
