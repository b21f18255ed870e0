"""Telling two classes apart, which are labelled 0 and 1."""

import math

from ..arithmetic.float32 import Float32
from ..arithmetic.libm import log
from ..method.data import Dataset
from ..method.losses import Derivatives, log_loss_derivatives, logit, squared_error_derivatives
from ..parameters import Parameters
from .base import ANY_NUMBER, BINARY, Requirement, ScalarObjective, TextbookObjective, times
from .metric import Metric

LEAST_HESSIAN = Float32(1e-16)
LEAST_SHARE = Float32(1e-6)  # of a class, in the intercept
LEAST_PROBABILITY = 1e-16  # so that a sure mistake scores 36.84, and not infinity
LEAST_NORMAL = 2.0**-126  # the least float32 that has all its digits


class Logistic(TextbookObjective):
    """`binary:logistic` and `reg:logistic`: log loss on the probability p = sigmoid(m)."""

    label_range = (0, 1)
    score_requirement = Requirement("in [0, 1]", lambda score, params: 0 <= score <= 1)

    def derivatives(self, label: float, margin: float) -> Derivatives:
        return log_loss_derivatives(label, margin)

    def margin_of(self, prediction: float) -> float:
        if not 0 < prediction < 1:
            raise ValueError(f"The intercept {prediction} has no finite margin; set base_score.")
        return logit(prediction)

    def prediction_of(self, margin: float) -> float:
        return self.dialect.sigmoid(margin)

    def default_metric(self) -> str:
        return "rmse" if self.params.objective == "reg:logistic" else "logloss"


class XGBoostLogistic(Logistic):
    """Log loss in xgboost, which guards against probabilities of 0 and 1."""

    def derivatives(self, label: float, margin: float) -> Derivatives:
        """Floor h, which rounds to 0 once the model is sure."""
        probability = Float32(self.dialect.sigmoid(margin))
        return probability - label, max(probability * (1 - probability), LEAST_HESSIAN)

    def margin_of(self, prediction: float) -> float:
        """Keep the probability away from 0 and 1.

        >>> round(XGBoostLogistic().margin_of(0), 1)
        -13.8
        """
        clamped = Float32(max(LEAST_SHARE, min(prediction, 1 - LEAST_SHARE)))
        return -log(1 / clamped - 1)

    def estimate(self, data: Dataset) -> float:
        """`fits_intercepts_to_losses`: a step on squared error gives the mean under any weights."""
        if not (self.is_scaled() and self.dialect.fits_intercepts_to_losses):
            return self.mean_unless_scaled(data)
        rows = zip(data.labels, self.weights(data), strict=True)
        derivatives = [times(squared_error_derivatives(y, Float32(0)), u) for y, u in rows]
        return self.step(self.stored(derivatives))


class LogisticRaw(Logistic):
    """`binary:logitraw`: the same loss, but its predictions and its intercept are margins."""

    score_requirement = ANY_NUMBER

    def estimate(self, data: Dataset) -> float:
        return float(super().margin_of(super().estimate(data)))

    def margin_of(self, prediction: float) -> float:
        return prediction

    def prediction_of(self, margin: float) -> float:
        return margin


class XGBoostLogisticRaw(LogisticRaw, XGBoostLogistic):
    """`binary:logitraw` in xgboost. Before 3.5 it took the mean label for a margin."""

    def estimate(self, data: Dataset) -> float:
        if self.dialect.fits_intercepts_to_losses:
            return super().estimate(data)
        return self.mean_unless_scaled(data)


class LogLoss(Metric):
    """`logloss`: the mean of −y·log p − (1 − y)·log(1 − p).

    >>> LogLoss().term(label=0, prediction=0.75) == math.log(4)
    True
    """

    def term(self, label: float, prediction: float) -> float:
        return label * self.surprise(prediction) + (1 - label) * self.surprise(1 - prediction)

    def surprise(self, probability: float) -> float:
        """Return −log p."""
        return -log(self.number(max(probability, LEAST_PROBABILITY)))


class Hinge(ScalarObjective):
    """`binary:hinge`: the loss max(0, 1 − t·m), where t = ±1. It predicts the class itself."""

    metric = "error"
    label_requirement = BINARY

    def derivatives(self, label: float, margin: float) -> Derivatives:
        """The loss has no curvature, so h = 1 stands in. A row that is right by 1 drops out.

        >>> Hinge().derivatives(label=1, margin=0.5), Hinge().derivatives(label=1, margin=1)
        ((-1, 1), (0, 0))
        """
        sign = 2 * label - 1
        return (-sign, 1) if sign * margin < 1 else (0, 0)

    def estimate(self, data: Dataset) -> float:
        """Return the best constant: the t of the heavier class."""
        share_of_ones = self.mean(data)
        return math.copysign(1, share_of_ones - 0.5) if share_of_ones != 0.5 else 0

    def prediction_of(self, margin: float) -> float:
        return float(margin > 0)


class XGBoostHinge(Hinge):
    """The hinge loss in xgboost. Before 3.5 its intercept took no count, so any label would do."""

    label_requirement = Requirement(
        "0 or 1", lambda y, params: y in (0, 1) or not params.dialect.fits_intercepts_to_losses
    )

    def weighted_derivatives(self, label: float, margin: float, weight: float) -> Derivatives:
        """Leave the least of hessians to a row that has dropped out, whatever its weight."""
        gradient, hessian = self.derivatives(float(label), float(margin))
        return (gradient * weight, weight) if hessian else (0, LEAST_NORMAL)

    def estimate(self, data: Dataset) -> float:
        if self.dialect.fits_intercepts_to_losses:
            return super().estimate(data)
        return self.newton_estimate(data)


class ClassificationError(Metric):
    """`error`, or `error@0.7`: the share of rows on the wrong side of ½, or of that threshold.

    >>> [ClassificationError().term(label=1, prediction=p) for p in (0.6, 0.5)]
    [0, 1]
    """

    suffix = "@t"

    def __init__(self, params: Parameters | None = None, argument: str = "") -> None:
        super().__init__(params)
        self.threshold = self.dialect.read(float(argument.removeprefix("@")) if argument else 0.5)

    def term(self, label: float, prediction: float) -> float:
        return 1 - label if prediction > self.threshold else label
