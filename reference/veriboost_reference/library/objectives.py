"""Squared error, log loss and softmax, as each release of xgboost has them."""

from dataclasses import replace

from ..method.data import Dataset
from ..objectives import PAPER_OBJECTIVES, row_by_row, with_softmax
from ..parameters import Parameters
from . import losses
from .float32 import f32


def newton_intercept(data: Dataset, params: Parameters) -> list[float]:
    """Return the prediction after one Newton step from a margin of 0."""
    gradients = params.loss.gradients([[0.0]] * len(data.rows), data, params)
    sums = params.dialect.total(row[0] for row in gradients)
    return params.loss.transform([losses.newton_step(sums)])


def is_scaled(params: Parameters) -> bool:
    return params.loss.scales_positives and abs(f32(params.scale_pos_weight - 1)) > f32(1e-6)


def mean_unless_scaled(data: Dataset, params: Parameters) -> list[float]:
    return newton_intercept(data, params) if is_scaled(params) else [params.dialect.mean(data)]


def scaled_mean(data: Dataset, params: Parameters) -> list[float]:
    """Return the mean under the scaled weights, as a Newton step on squared error (3.5)."""
    if not is_scaled(params):
        return [params.dialect.mean(data)]
    gradients = row_by_row(losses.squared_error_gradients)([[0.0]] * len(data.rows), data, params)
    return [losses.newton_step(params.dialect.total(row[0] for row in gradients))]


XGBOOST_OBJECTIVES = with_softmax(
    {
        "reg:squarederror": replace(
            PAPER_OBJECTIVES["reg:squarederror"],
            gradients=row_by_row(losses.squared_error_gradients),
            intercept=mean_unless_scaled,
            sketches_once=True,
        ),
        "binary:logistic": replace(
            PAPER_OBJECTIVES["binary:logistic"],
            gradients=row_by_row(losses.log_loss_gradients),
            intercept=mean_unless_scaled,
            link=lambda scores: [losses.clamped_logit(scores[0])],
            transform=lambda margins: [losses.capped_sigmoid(margins[0])],
        ),
        "multi:softprob": replace(
            PAPER_OBJECTIVES["multi:softprob"],
            gradients=row_by_row(losses.softmax_gradients),
            intercept=losses.centred_log_shares,
            transform=lambda margins: losses.shifted_softmax(margins, shift=max(margins)),
        ),
    }
)

XGBOOST_3_5_OBJECTIVES = with_softmax(
    {
        "reg:squarederror": replace(
            XGBOOST_OBJECTIVES["reg:squarederror"], scales_positives=False, saved=lambda params: {}
        ),
        "binary:logistic": replace(XGBOOST_OBJECTIVES["binary:logistic"], intercept=scaled_mean),
        "multi:softprob": replace(
            XGBOOST_OBJECTIVES["multi:softprob"],
            gradients=row_by_row(losses.softmax_residual_gradients),
        ),
    }
)
