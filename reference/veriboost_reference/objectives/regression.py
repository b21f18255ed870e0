"""Regression on any number: squared error, and two losses that mind large errors less."""

import math
from dataclasses import replace

from ..arithmetic.float32 import Float32
from ..arithmetic.libm import expm1, fmax, hypot, log1p, sqrt
from ..extensions.order_free import LARGEST_FLOAT32
from ..method.data import Dataset
from ..method.losses import Derivatives, squared_error_derivatives
from .base import Blocks, Requirement, ScalarObjective, Table, TextbookObjective
from .metric import Metric
from .quantiles import weighted_quantile

LEAST_MARGIN = -1 + 1e-6  # under squared log error
LEAST_HESSIAN = 1e-6


class SquaredError(TextbookObjective):
    """`reg:squarederror`: the loss ½(y − m)²."""

    metric = "rmse"

    def derivatives(self, label: float, margin: float) -> Derivatives:
        return squared_error_derivatives(label, margin)


class XGBoostSquaredError(SquaredError):
    """Squared error in xgboost, which knows that its hessians never change."""

    sketches_once = True

    def scales_positives(self) -> bool:
        return not self.dialect.reweights_only_logistic

    def estimate(self, data: Dataset) -> float:
        return self.mean_unless_scaled(data)


class RootMeanSquaredError(Metric):
    """`rmse`: the square root of the mean of (p − y)²."""

    def term(self, label: float, prediction: float) -> float:
        return (prediction - label) * (prediction - label)

    def score(self, predictions: Table, data: Dataset) -> float:
        return math.sqrt(super().score(predictions, data))


class MeanAbsolutePercentageError(Metric):
    """`mape`: the mean of |(p − y) / y|, which is not finite at a label of 0.

    >>> [MeanAbsolutePercentageError().term(label, prediction=7) for label in (10, 0)]
    [0.3, inf]
    """

    def term(self, label: float, prediction: float) -> float:
        return abs((prediction - label) / label if label else prediction * math.inf)


class SquaredLogError(ScalarObjective):
    """`reg:squaredlogerror`: the loss ½d², where d = log(1 + m) − log(1 + y)."""

    metric = "rmsle"
    label_requirement = Requirement("above -1", lambda label, params: label > -1)

    def derivatives(self, label: float, margin: float) -> Derivatives:
        """Keep m above −1, and h above 0: the loss is concave where d exceeds 1.

        >>> SquaredLogError().derivatives(1, margin=1), SquaredLogError().derivatives(0, 100)[1]
        ((0.0, 0.25), 1e-06)
        """
        margin = fmax(margin, LEAST_MARGIN)
        difference = log1p(margin) - log1p(label)
        hessian = self.over_square(1 - difference, margin + 1)
        return difference / (margin + 1), fmax(hessian, LEAST_HESSIAN)

    def over_square(self, dividend: float, root: float) -> float:
        """Divide by the square of a number."""
        return dividend / (root * root)

    def estimate(self, data: Dataset) -> float:
        """Return the best constant: the mean of log(1 + y), taken back."""
        logs = [float(log1p(self.number(label))) for label in data.labels]
        return self.dialect.rounded(
            min(expm1(self.mean(replace(data, labels=logs))), LARGEST_FLOAT32)
        )


class XGBoostSquaredLogError(SquaredLogError):
    """Squared log error in xgboost, which has had the formulas above since 3.5."""

    def over_square(self, dividend: float, root: float) -> float:
        if self.dialect.float32_squared_log:
            return super().over_square(dividend, root)
        return Float32(super().over_square(float(dividend), float(root)))

    def estimate(self, data: Dataset) -> float:
        if self.dialect.fits_intercepts_to_losses:
            return super().estimate(data)
        return self.newton_estimate(data)


class SquaredLog1pError(SquaredLogError):
    """`reg:squaredlog1perror`: the same loss with m = log(1 + p), in which it is a parabola."""

    score_requirement = SquaredLogError.label_requirement
    needs_rule = "has_log1p_and_normal"

    def derivatives(self, label: float, margin: float) -> Derivatives:
        return squared_error_derivatives(log1p(label), margin)

    def margin_of(self, prediction: float) -> float:
        return log1p(prediction)

    def prediction_of(self, margin: float) -> float:
        return expm1(margin)


class XGBoostSquaredLog1pError(SquaredLog1pError):
    """That loss in xgboost, which knows that its hessians never change."""

    sketches_once = True

    def prediction_of(self, margin: float) -> float:
        """Keep p finite and above −1, however it rounds, so that `rmsle` can take it."""
        return min(max(expm1(margin), -1 + 2**-24), LARGEST_FLOAT32)


class RootMeanSquaredLogError(RootMeanSquaredError):
    """`rmsle`: `rmse` between log(1 + p) and log(1 + y)."""

    def term(self, label: float, prediction: float) -> float:
        return super().term(log1p(label), log1p(prediction))


class PseudoHuber(ScalarObjective):
    """`reg:pseudohubererror`: the loss δ²(q − 1), where q = √(1 + r²/δ²) and r = m − y.

    It is squared within about δ, the `huber_slope`, of the label, and linear further out.
    """

    metric = "mphe"

    def derivatives(self, label: float, margin: float) -> Derivatives:
        """Return g = r/q and h = 1/q³. Far from the label h all but vanishes.

        >>> from veriboost_reference.parameters import Parameters
        >>> PseudoHuber(Parameters(huber_slope=4)).derivatives(label=0, margin=3)  # q = 5/4
        (2.4, 0.512)
        """
        residual, slope = margin - label, self.number(self.params.huber_slope)
        slope_squared, residual_squared = slope * slope, residual * residual
        root = sqrt(1 + residual_squared / slope_squared)
        return residual / root, slope_squared / ((slope_squared + residual_squared) * root)

    def estimate(self, data: Dataset) -> float:
        """Return the median, which is the best constant for a small δ."""
        return weighted_quantile(data.labels, data.weights, 0.5)

    def saved(self) -> Blocks:
        return self.block("pseudo_huber_param", "huber_slope")


class XGBoostPseudoHuber(PseudoHuber):
    """The pseudo-Huber loss in xgboost."""

    def derivatives(self, label: float, margin: float) -> Derivatives:
        """`bounds_newton_steps`: h = 1/q is that of a parabola which lies above the loss.

        A lone row then steps onto its label, and not far beyond it.
        """
        if not self.dialect.bounds_newton_steps:
            return super().derivatives(label, margin)
        residual, slope = margin - label, self.params.huber_slope
        hessian = abs(slope) / hypot(slope, residual)
        return residual * hessian, hessian

    def estimate(self, data: Dataset) -> float:
        return self.newton_estimate(data)


class MeanPseudoHuberError(Metric):
    """`mphe`: the mean of the pseudo-Huber loss."""

    def term(self, label: float, prediction: float) -> float:
        """Return δ²(q − 1), or with `float64_losses` r²/(q + 1), which loses fewer digits."""
        slope = self.params.huber_slope
        if self.dialect.float64_losses:
            residual = float(prediction) - float(label)
            return residual * residual / (math.hypot(1, residual / slope) + 1)
        scaled = (prediction - label) / slope
        return slope * slope * (sqrt(1 + scaled * scaled) - 1)
