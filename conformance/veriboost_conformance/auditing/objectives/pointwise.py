"""Gradients g and hessians h at margins m, in xgboost's order of operations."""

from itertools import accumulate

import numpy as np

from ..rounded import (
    LOG1P,
    SQRT,
    TANH,
    Rounded,
    apply,
    exp,
    hypot,
    maximum,
    side_by_side,
    total,
    where,
    where_negative,
)
from .objective import LossInfo, Pair

EPSILON = 1e-6
LEAST_HESSIAN = 1e-16
LEAST_NORMAL = 2.0**-126


def sigmoid(m: Rounded) -> Rounded:
    return 1 / (exp(-maximum(m, -88.7)) + 1)


def softplus(m: Rounded) -> Rounded:
    return maximum(m, 0) + apply(LOG1P, exp(-abs(m)))


def squared_error(m: Rounded, info: LossInfo) -> Pair:
    u = info.reweighted(logistic=False).u
    return (m - info.y) * u, u


def logistic(m: Rounded, info: LossInfo) -> Pair:
    u = info.reweighted(logistic=True).u
    p = sigmoid(m)
    return (p - info.y) * u, maximum(p * (1 - p), LEAST_HESSIAN) * u


def softmax(m: Rounded, info: LossInfo) -> Pair:
    shift = m.value.max(axis=1, keepdims=True)
    if not info.revised:
        shift = np.maximum(shift, LEAST_NORMAL)
    powers = exp(m - Rounded(shift))
    p = powers / total(powers, axis=1).narrow()
    is_label = info.y.value == np.arange(m.value.shape[1])
    residual = p - Rounded(is_label.astype(np.float32))
    curvature = abs(residual) if info.revised else 2 * p * (1 - p)
    return residual * info.u, maximum(curvature * info.u, LEAST_HESSIAN)


def poisson(m: Rounded, info: LossInfo) -> Pair:
    y, u, mean = info.y, info.u, exp(m)
    if info.revised:
        return (mean - y) * u, (2 * mean + y) * u / 3
    return (mean - y) * u, exp(m + info.parameter("max_delta_step")) * u


def gamma(m: Rounded, info: LossInfo) -> Pair:
    u = info.reweighted(logistic=False).u
    ratio = info.y / exp(m)
    return (1 - ratio) * u, ((2 * ratio + 1) / 3 if info.revised else ratio) * u


def tweedie(m: Rounded, info: LossInfo) -> Pair:
    y, u, rho = info.y, info.u, info.parameter("tweedie_variance_power")
    a, b = exp((1 - rho) * m), exp((2 - rho) * m)
    g = (-y * a + b) * u
    if info.revised:
        return g, (rho * (y * a) + (3 - rho) * b) * u / 3
    return g, (-y * (1 - rho) * a + (2 - rho) * b) * u


def squared_log(m: Rounded, info: LossInfo) -> Pair:
    p = maximum(m, -1 + EPSILON)
    gap, base = apply(LOG1P, p) - apply(LOG1P, info.y), p + 1
    divisor = base if info.revised else base.wide()
    curvature = ((1 - gap) / (divisor * divisor)).narrow()
    return gap / base * info.u, maximum(curvature, EPSILON) * info.u


def pseudo_huber(m: Rounded, info: LossInfo) -> Pair:
    r, u, slope = m - info.y, info.u, info.parameter("huber_slope")
    if info.revised:
        damping = abs(slope) / hypot(slope, r)
        return r * damping * u, damping * u
    square = slope * slope
    root = apply(SQRT, 1 + r * r / square)
    return r / root * u, square / ((square + r * r) * root) * u


def hinge(m: Rounded, info: LossInfo) -> Pair:
    sign = 2 * info.y.wide() - 1
    slack = m * sign - 1
    g = where_negative(slack, (-sign * info.u).narrow(), info.constant(0))
    return g, where_negative(slack, info.u, info.constant(LEAST_NORMAL))


def _residual_scale(r: Rounded, u: Rounded) -> Rounded:
    mean_root = total(u * apply(SQRT, abs(r)), axis=0) / total(u, axis=0)
    return (mean_root * mean_root).narrow()


def absolute_error(m: Rounded, info: LossInfo) -> Pair:
    r, u = m - info.y, info.u
    scale = _residual_scale(r, u)
    distance = hypot(scale, r)
    damping = where(distance.value > 0, scale / distance, 1)
    return u * r * damping, u * damping


def quantile_error(m: Rounded, info: LossInfo) -> Pair:
    r, u, alpha = m - info.y, info.u, info.parameter("quantile_alpha")
    scale, width = _residual_scale(r, u), info.constant(0.04)
    x = r / (width * scale)
    slope = apply(TANH, x)
    g = u * (0.5 * scale * (slope + 1 - 2 * alpha))
    h = u * (0.5 / width * maximum(where(x.value == 0, 1, slope / x), 3e-4))
    active = (scale.value > 0) & (u.value > 0)
    return where(active, g, 0), where(active, h, 0)


def expectile_error(m: Rounded, info: LossInfo) -> Pair:
    """Output j moves expectiles j and above, as each is the one before plus a positive gap."""
    alphas, u = info.parameter("expectile_alpha"), info.u
    margins = [m[:, j : j + 1] for j in range(m.value.shape[1])]
    slopes, curvatures = [], []
    gaps = [EPSILON + softplus(margin) for margin in margins[1:]]
    for j, p in enumerate(accumulate(gaps, initial=margins[0])):
        tilt = where_negative(p - info.y, alphas[j], 1 - alphas[j])
        slopes.append(tilt * (p - info.y) * u)
        curvatures.append(tilt * u)
    g, h = [], []
    for j, margin in enumerate(margins):
        share = info.constant(1) if j == 0 else sigmoid(margin)
        g.append(share * sum(slopes[j + 1 :], slopes[j]))
        h.append(share * share * sum(curvatures[j + 1 :], curvatures[j]))
    return side_by_side(g), side_by_side(h)
