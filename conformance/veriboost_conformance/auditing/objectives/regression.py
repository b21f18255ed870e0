"""The smooth regression losses whose margin is the prediction."""

from ..parameter_table import REAL
from ..rounded import Rounded, expm1, hypot, log1p, maximum, sqrt
from .base import EPSILON, SCALE_POS_WEIGHT, LossInfo, Objective, Pair, mean_unless_scaled, newton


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


def pseudo_huber(m: Rounded, info: LossInfo) -> Pair:
    r, u, slope = m - info.y, info.u, info.parameter("huber_slope")
    if info.dialect.bounds_newton_steps:
        damping = abs(slope) / hypot(slope, r)
        return r * damping * u, damping * u
    square = slope * slope
    root = sqrt(1 + r * r / square)
    return r / root * u, square / ((square + r * r) * root) * u


OBJECTIVES = {
    "reg:squarederror": Objective(
        squared_error,
        mean_unless_scaled,
        parameters=SCALE_POS_WEIGHT,
        derivatives="g = margin - label and h = 1",
        calls_c_library=False,
    ),
    "reg:squaredlogerror": Objective(
        squared_log, squared_log_intercept, labels=(lambda y: y > -1, "above -1")
    ),
    "reg:pseudohubererror": Objective(
        pseudo_huber, newton, parameters={"huber_slope": (1.0, *REAL)}
    ),
}
