"""Poisson, gamma and Tweedie regression, whose margin is the logarithm of the prediction."""

import numpy as np

from ...dialects import Dialect
from ..parameter_table import AMOUNT, Spec, within
from ..rounded import Rounded, exp, log, maximum
from . import base
from .base import EPSILON, NOT_NEGATIVE, SCALE_POS_WEIGHT, Link, LossInfo, Objective, Pair


def _log_score(score: Rounded, dialect: Dialect) -> Rounded:
    return log(maximum(score, EPSILON) if dialect.floors_log_scores else score, dialect.platform)


LOG = Link("exp(margin)", np.exp, _log_score, exp)


def poisson(m: Rounded, info: LossInfo) -> Pair:
    y, u, mean = info.y, info.u, exp(m, info.platform)
    if info.dialect.bounds_newton_steps:
        return (mean - y) * u, (2 * mean + y) * u / 3
    return (mean - y) * u, exp(m + info.parameter("max_delta_step"), info.platform) * u


def gamma(m: Rounded, info: LossInfo) -> Pair:
    u, ratio = info.scaled_weights(logistic=False), info.y / exp(m, info.platform)
    return (1 - ratio) * u, ((2 * ratio + 1) / 3 if info.dialect.bounds_newton_steps else ratio) * u


def tweedie(m: Rounded, info: LossInfo) -> Pair:
    y, u, rho = info.y, info.u, info.parameter("tweedie_variance_power")
    a, b = exp((1 - rho) * m, info.platform), exp((2 - rho) * m, info.platform)
    g = (-y * a + b) * u
    if info.dialect.bounds_newton_steps:
        return g, (rho * (y * a) + (3 - rho) * b) * u / 3
    return g, (-y * (1 - rho) * a + (2 - rho) * b) * u


_STEP: dict[str, Spec] = {"max_delta_step": (0.0, *AMOUNT)}
_POWER: dict[str, Spec] = {"tweedie_variance_power": (1.5, within(1, 2), "a number from 1 to 2")}
_POSITIVE = (lambda y: y > 0, "above 0")

OBJECTIVES = {
    "count:poisson": Objective(poisson, base.mean, LOG, NOT_NEGATIVE, _STEP),
    "reg:gamma": Objective(gamma, base.mean_unless_scaled, LOG, _POSITIVE, SCALE_POS_WEIGHT),
    "reg:tweedie": Objective(tweedie, base.mean, LOG, NOT_NEGATIVE, _POWER),
}
