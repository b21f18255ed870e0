"""Regression on quantities that cannot be negative: Poisson, gamma and Tweedie.

They predict μ = exp(m), so trees multiply the prediction instead of adding to it. They differ in
how the noise grows with μ. For all three the mean label is the best constant.

Where μ is far from the label, the step −g/h can be enormous. A release that `bounds_newton_steps`
moves h a third of the way to another curvature, after which no step exceeds 3.
"""

import math

from ..arithmetic.libm import divide, exp, fmax, lgamma, log
from ..extensions.dialect import Dialect
from ..method.data import Dataset
from ..method.losses import Derivatives
from ..parameters import Parameters
from .base import POSITIVE, Blocks, ScalarObjective, times
from .metric import Metric

LEAST_COUNT = 1e-16
LEAST_AMOUNT = 1e-6


class LogLink(ScalarObjective):
    """An objective whose margin is the logarithm of its prediction."""

    score_requirement = POSITIVE
    can_estimate_zero = False

    def margin_of(self, prediction: float) -> float:
        """`floors_log_scores`: keep the margin finite, even if every label is 0."""
        floors = self.can_estimate_zero and self.dialect.floors_log_scores
        return log(fmax(prediction, LEAST_AMOUNT) if floors else prediction)

    def prediction_of(self, margin: float) -> float:
        return exp(margin)


class Poisson(LogLink):
    """`count:poisson`: the loss μ − y·m, for a count whose variance equals its mean."""

    metric = "poisson-nloglik"
    label_range = (0, math.inf)
    can_estimate_zero = True

    def derivatives(self, label: float, margin: float) -> Derivatives:
        """Return g = μ − y and h = μ.

        >>> Poisson().derivatives(label=3, margin=0)
        (-2.0, 1.0)
        """
        mean = exp(margin)
        return mean - label, mean

    def saved(self) -> Blocks:
        return self.block("poisson_regression_param", "max_delta_step")


class XGBoostPoisson(Poisson):
    """Poisson regression in xgboost."""

    def weighted_derivatives(self, label: float, margin: float, weight: float) -> Derivatives:
        """Move h towards the label. Before 3.5, take it at the far end of the longest step."""
        gradient, mean = self.derivatives(label, margin)
        if self.dialect.bounds_newton_steps:
            return gradient * weight, (2 * mean + label) * weight / 3
        return times((gradient, exp(margin + self.params.max_delta_step)), weight)

    @classmethod
    def defaults(cls, dialect: Dialect) -> dict[str, float]:
        return {"max_delta_step": dialect.poisson_max_delta_step}

    def saved(self) -> Blocks:
        return {} if self.dialect.bounds_newton_steps else super().saved()


class PoissonNegLogLik(Metric):
    """`poisson-nloglik`: the mean of log(y!) + p − y·log p.

    >>> PoissonNegLogLik().term(label=0, prediction=2)
    2.0
    """

    def term(self, label: float, prediction: float) -> float:
        if self.dialect.float64_losses:
            label, prediction = float(label), float(prediction)
        mean = fmax(prediction, LEAST_COUNT)
        return lgamma(label + 1) + mean - label * log(mean)


class Gamma(LogLink):
    """`reg:gamma`: the loss y/μ + m, for an amount whose variance grows as μ²."""

    metric = "gamma-deviance"
    label_requirement = POSITIVE

    def derivatives(self, label: float, margin: float) -> Derivatives:
        """Return g = 1 − y/μ and h = y/μ. Only the ratio of the label to the prediction matters.

        >>> Gamma().derivatives(label=3, margin=0)
        (-2.0, 3.0)
        """
        ratio = label / exp(margin)
        return 1 - ratio, ratio


class XGBoostGamma(Gamma):
    """Gamma regression in xgboost. Before 3.5 it obeyed `scale_pos_weight`."""

    def derivatives(self, label: float, margin: float) -> Derivatives:
        """Move h towards 1, its value at a perfect prediction."""
        gradient, ratio = super().derivatives(label, margin)
        return gradient, (2 * ratio + 1) / 3 if self.dialect.bounds_newton_steps else ratio

    def scales_positives(self) -> bool:
        return not self.dialect.reweights_only_logistic

    def estimate(self, data: Dataset) -> float:
        return self.mean_unless_scaled(data)


class GammaNegLogLik(Metric):
    """`gamma-nloglik`: the mean of y/p + log p.

    >>> GammaNegLogLik().term(label=3, prediction=1)
    3.0
    """

    def term(self, label: float, prediction: float) -> float:
        rate = 1 / fmax(prediction, LEAST_AMOUNT)
        return label * rate - log(rate)


class GammaDeviance(Metric):
    """`gamma-deviance`: the mean of 2(log(p/y) + y/p − 1), which is 0 for a perfect prediction.

    >>> GammaDeviance().term(label=3, prediction=3)
    0.0
    """

    def term(self, label: float, prediction: float) -> float:
        y, p = label + LEAST_AMOUNT, prediction + LEAST_AMOUNT
        return 2 * (log(divide(p, y)) + divide(y, p) - 1)


class Tweedie(LogLink):
    """`reg:tweedie`: the loss μ^(2−ρ)/(2 − ρ) − y·μ^(1−ρ)/(1 − ρ), for a variance of μ^ρ.

    It lies between Poisson (ρ = 1) and gamma (ρ = 2), and suits amounts that are often 0.
    """

    label_range = (0, math.inf)
    can_estimate_zero = True

    def derivatives(self, label: float, margin: float) -> Derivatives:
        """Return g = μ^(2−ρ) − y·μ^(1−ρ), and its derivative.

        >>> Tweedie().derivatives(label=3, margin=0)  # at the default, ρ = 1.5
        (-2.0, 2.0)
        """
        power = self.params.tweedie_variance_power
        falling, rising = exp((1 - power) * margin), exp((2 - power) * margin)
        return rising - label * falling, label * (power - 1) * falling + (2 - power) * rising

    def default_metric(self) -> str:
        return f"tweedie-nloglik@{float(self.params.tweedie_variance_power):g}"

    def saved(self) -> Blocks:
        return self.block("tweedie_regression_param", "tweedie_variance_power")


class XGBoostTweedie(Tweedie):
    """Tweedie regression in xgboost."""

    def weighted_derivatives(self, label: float, margin: float, weight: float) -> Derivatives:
        """Move h as for Poisson at ρ = 1, and as for gamma at ρ = 2."""
        if not self.dialect.bounds_newton_steps:
            return super().weighted_derivatives(label, margin, weight)
        power = self.params.tweedie_variance_power
        falling, rising = label * exp((1 - power) * margin), exp((2 - power) * margin)
        return (rising - falling) * weight, (power * falling + (3 - power) * rising) * weight / 3


class TweedieNegLogLik(Metric):
    """`tweedie-nloglik@ρ`: the mean of the Tweedie loss.

    >>> TweedieNegLogLik(argument="@1.5").term(label=3, prediction=1)
    8.0
    """

    suffix = "@ρ"

    def __init__(self, params: Parameters | None = None, argument: str = "") -> None:
        super().__init__(params)
        power = float(argument.removeprefix("@"))
        if not 1 <= power < 2:
            raise ValueError(power)
        self.power = self.dialect.read(power)

    def term(self, label: float, prediction: float) -> float:
        margin, power = log(prediction), self.power
        falling = divide(label * exp((1 - power) * margin), 1 - power)
        return exp((2 - power) * margin) / (2 - power) - falling
