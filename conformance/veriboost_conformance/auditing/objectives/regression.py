"""The smooth regression losses that have one margin for each label."""

import numpy as np

from ..parameter_table import REAL
from ..rounded import FLOAT32_MAX, Rounded, expm1, hypot, log1p, maximum, sqrt
from .base import (
    EPSILON,
    SCALE_POS_WEIGHT,
    Link,
    LossInfo,
    Objective,
    Pair,
    mean_unless_scaled,
    newton,
)


def squared_error(m: Rounded, info: LossInfo) -> Pair:
    u = info.scaled_weights(logistic=False)
    return (m - info.y) * u, u


def squared_log(m: Rounded, info: LossInfo) -> Pair:
    p = maximum(m, -1 + EPSILON)
    gap, base = log1p(p, info.platform) - log1p(info.y, info.platform), p + 1
    divisor = base if info.dialect.float32_squared_log else base.wide()
    curvature = ((1 - gap) / (divisor * divisor)).narrow()
    return gap / base * info.u, maximum(curvature, EPSILON) * info.u


def squared_log_intercept(info: LossInfo) -> Rounded:
    if info.dialect.fits_intercepts_to_losses:
        return expm1(info.average(log1p(info.y), info.u))
    return newton(info)


def squared_log1p(m: Rounded, info: LossInfo) -> Pair:
    return (m - log1p(info.y, info.platform)) * info.u, info.u


def pseudo_huber(m: Rounded, info: LossInfo) -> Pair:
    r, u, slope = m - info.y, info.u, info.parameter("huber_slope")
    if info.dialect.bounds_newton_steps:
        damping = abs(slope) / hypot(slope, r)
        return r * damping * u, damping * u
    square = slope * slope
    root = sqrt(1 + r * r / square)
    return r / root * u, square / ((square + r * r) * root) * u


_ABOVE_MINUS_ONE = (lambda y: y > -1, "above -1")
_LOG1P = Link(
    "exp(margin) - 1",
    lambda m: np.expm1(m).clip(-1 + 2**-24, FLOAT32_MAX),
    lambda score, dialect: log1p(score, dialect.platform),
    expm1,
)

OBJECTIVES = {
    "reg:squarederror": Objective(
        squared_error,
        mean_unless_scaled,
        parameters=SCALE_POS_WEIGHT,
        derivatives="g = margin - label and h = 1",
        calls_c_library=False,
        has_constant_hessian=True,
    ),
    "reg:squaredlogerror": Objective(
        squared_log, squared_log_intercept, labels=_ABOVE_MINUS_ONE, calls_unknown_function=True
    ),
    "reg:squaredlog1perror": Objective(
        squared_log1p,
        squared_log_intercept,
        _LOG1P,
        _ABOVE_MINUS_ONE,
        derivatives="g = margin - log(1 + label) and h = 1",
        has_constant_hessian=True,
        is_new_in_3_5=True,
    ),
    "reg:pseudohubererror": Objective(
        pseudo_huber, newton, parameters={"huber_slope": (1.0, *REAL)}
    ),
}
