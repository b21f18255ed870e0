"""Regression on counts and amounts: Poisson, gamma and Tweedie. Each predicts exp(margin).

Under `bounds_newton_steps` their hessians are *blended*: moved a third of the way from the true
one to that of a perfect fit, which keeps each step short.
"""

import math
from typing import Any

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.kernels.c_library import CLibrary
from veriboost.native.kernel import inlined
from veriboost.native.primitives import Real
from veriboost.objectives.base.float32 import ONE, THREE, TWO, ZERO, apply_exp, logf
from veriboost.objectives.base.gradients import Derivatives, Loss, Point
from veriboost.objectives.base.means import LEAST_PROBABILITY, Term, mean_of
from veriboost.objectives.base.metric import Argument
from veriboost.objectives.base.objective import WEIGHTED, Draws, Objective, reweights
from veriboost.objectives.base.rows import labels_of
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError, warn
from veriboost.settings.params import Block

_LEAST_AMOUNT = np.float32(1e-6)


class LogLink(Objective):
    """An objective whose margin is the logarithm of its prediction."""

    output_kernel = apply_exp
    accepts_score_of_0 = False

    def base_margin(self, base_score: np.ndarray) -> np.ndarray:
        least = base_score.min()
        if not (least > 0 or (least == 0 and self.accepts_score_of_0)):
            raise XGBoostError(f"{self.params.name} needs base_score above 0, not {least:g}.")
        if self.accepts_score_of_0 and self.dialect.floors_log_scores:
            return logf(np.maximum(base_score, _LEAST_AMOUNT), self.library)
        if least == 0:
            warn(
                f"Under {self.params.name} a base_score of 0, the mean of labels that are all 0, "
                "predicts 0 whatever the trees add; set base_score."
            )
        return logf(base_score, self.library)


class PoissonLoss(Loss):
    """Poisson's derivatives, with the hessian taken at the far end of the longest step.

    Reference: `objectives.log_link.XGBoostPoisson`.
    """

    max_delta_step: np.float32

    def exponents(self) -> list[tuple[Real, Real]]:
        return [(1, 0), (1, self.max_delta_step)]

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        mean, mean_ahead = at.exponentials
        return (mean - at.label) * at.weight, mean_ahead * at.weight


class BlendedPoissonLoss(Loss):
    """Poisson's derivatives, blended. Reference: `objectives.log_link.XGBoostPoisson`."""

    def exponents(self) -> list[tuple[Real, Real]]:
        return [(1, 0)]

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        mean = at.exponentials[0]
        return (mean - at.label) * at.weight, (TWO * mean + at.label) * at.weight / THREE


class _NonNegative(LogLink):
    """An objective for labels that may be 0."""

    accepts_score_of_0 = True

    def check(self, data: Dataset) -> None:
        self.require_labels(data, labels_of(data) >= 0, "of 0 or more")

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        return self.label_mean(data)


class Poisson(_NonNegative):
    """`count:poisson`, for counts."""

    default_metric = "poisson-nloglik"
    block = Block("poisson_regression_param", ("max_delta_step",))

    @staticmethod
    def tree_defaults(dialect: Dialect) -> dict[str, Any]:
        return {"max_delta_step": dialect.poisson_max_delta_step}

    def loss(self, data: Dataset) -> Loss:
        if self.dialect.bounds_newton_steps:
            return BlendedPoissonLoss()
        return PoissonLoss(np.float32(self.params.max_delta_step))


class GammaLoss(Loss):
    """The derivatives of gamma regression. Reference: `objectives.log_link.XGBoostGamma`."""

    scale_pos_weight: np.float32
    is_blended: bool

    def exponents(self) -> list[tuple[Real, Real]]:
        return [(1, 0)]

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        weight = at.weight * self.scale_pos_weight if at.label == 1 else at.weight
        ratio = at.label / at.exponentials[0]
        curvature = (TWO * ratio + ONE) / THREE if self.is_blended else ratio
        return (ONE - ratio) * weight, curvature * weight


class Gamma(LogLink):
    """`reg:gamma`, for positive amounts."""

    default_metric = "gamma-deviance"
    block = WEIGHTED
    is_scale_free = True

    def check(self, data: Dataset) -> None:
        self.require_labels(data, labels_of(data) > 0, "above 0")

    def check_start(self, data: Dataset, intercepts: np.ndarray, is_estimated: bool) -> None:
        self.warn_of_scale_pos_weight()

    def loss(self, data: Dataset) -> Loss:
        return GammaLoss(self.regression_scale, self.dialect.bounds_newton_steps)

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        if not reweights(self.regression_scale):
            return self.label_mean(data)
        score = super().estimate_base_score(data, draws)
        if not score.all():
            raise XGBoostError(
                "With scale_pos_weight, reg:gamma's intercept underflows on labels this small; "
                "leave out scale_pos_weight, which is for classification."
            )
        return score


class TweedieLoss(Loss):
    """The Tweedie loss's derivatives. Reference: `objectives.log_link.XGBoostTweedie`."""

    power: np.float32
    is_blended: bool

    def exponents(self) -> list[tuple[Real, Real]]:
        return [(1 - self.power, 0), (2 - self.power, 0)]

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        power, (falling, rising) = self.power, at.exponentials
        gradient = (rising - at.label * falling) * at.weight
        if self.is_blended:
            curvature = power * (at.label * falling) + (THREE - power) * rising
            return gradient, curvature * at.weight / THREE
        return gradient, (at.label * (power - ONE) * falling + (TWO - power) * rising) * at.weight


class Tweedie(_NonNegative):
    """`reg:tweedie`, for amounts that are often 0."""

    block = Block("tweedie_regression_param", ("tweedie_variance_power",))

    @property
    def default_metric(self) -> str:  # type: ignore[override]
        return f"tweedie-nloglik@{self.params.tweedie_variance_power:g}"

    def loss(self, data: Dataset) -> Loss:
        power = np.float32(self.params.tweedie_variance_power)
        return TweedieLoss(power, self.dialect.bounds_newton_steps)


class PoissonTerm(Term):
    """The term of `poisson-nloglik`. Reference: `objectives.log_link.PoissonNegLogLik`."""

    one: Real  # its type sets the precision

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> Real:
        mean = self.one * max(p[k], LEAST_PROBABILITY)
        log_factorial = ZERO if y * (y - ONE) == 0 else math.lgamma(y + self.one)
        return log_factorial + mean - math.log(mean) * y


class GammaTerm(Term):
    """The term of `gamma-nloglik`. Reference: `objectives.log_link.GammaNegLogLik`."""

    library: CLibrary

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        rate = ONE / max(p[k], _LEAST_AMOUNT)
        return y * rate - self.library.log(rate)


class GammaDevianceTerm(Term):
    """The term of `gamma-deviance`. Reference: `objectives.log_link.GammaDeviance`."""

    library: CLibrary

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        mean, label = p[k] + _LEAST_AMOUNT, y + _LEAST_AMOUNT
        return TWO * (self.library.log(mean / label) + label / mean - ONE)


class TweedieTerm(Term):
    """The term of `tweedie-nloglik`. Reference: `objectives.log_link.TweedieNegLogLik`."""

    power: np.float32
    library: CLibrary

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        low, high, log_mean = ONE - self.power, TWO - self.power, self.library.log(p[k])
        return self.library.exp(high * log_mean) / high - y * self.library.exp(low * log_mean) / low


OBJECTIVES = {"count:poisson": Poisson, "reg:gamma": Gamma, "reg:tweedie": Tweedie}
METRICS = {
    "poisson-nloglik": mean_of(lambda r: PoissonTerm(r.one)),
    "gamma-nloglik": mean_of(lambda r: GammaTerm(r.library)),
    "gamma-deviance": mean_of(lambda r: GammaDevianceTerm(r.library)),
    "tweedie-nloglik": mean_of(
        lambda r: TweedieTerm(np.float32(r.argument), r.library),
        argument=Argument("a variance power from 1 to below 2", lambda p: 1 <= p < 2, True),
    ),
}
