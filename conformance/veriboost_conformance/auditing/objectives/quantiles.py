"""Absolute error, quantile error and expectile error. The first two are smoothed near 0."""

from itertools import accumulate

import numpy as np

from ...dialects import Dialect
from ...platforms import Platform
from .. import rounded
from ..parameter_table import several, within
from ..rounded import UNIT, Rounded, bound, maximum, side_by_side, total, where, where_negative
from .base import EPSILON, Link, LossInfo, Objective, Pair, mean
from .classification import sigmoid


def _residual_scale(r: Rounded, u: Rounded) -> Rounded:
    """Return the typical size of the residuals, which sets the width of the smoothing."""
    mean_root = total(u * rounded.sqrt(abs(r)), axis=0) / total(u, axis=0)
    return (mean_root * mean_root).narrow()


def absolute_error(m: Rounded, info: LossInfo) -> Pair:
    r, u = m - info.y, info.u
    scale = _residual_scale(r, u)
    distance = rounded.hypot(scale, r)
    damping = where(distance.value > 0, scale / distance, 1)
    return u * r * damping, u * damping


def median(info: LossInfo) -> Rounded:
    """Return each target's median, or before 3.5 one Newton step towards it from the mean."""
    if info.dialect.fits_intercepts_to_losses:
        return side_by_side([_quantile(info, t, 0.5) for t in range(info.y.value.shape[1])])
    start = mean(info)
    return start + info.newton_step(*absolute_error(info.zeros() + start, info))


def quantile_error(m: Rounded, info: LossInfo) -> Pair:
    r, u, alpha = m - info.y, info.u, info.parameter("quantile_alpha")
    scale, width = _residual_scale(r, u), info.constant(0.04)
    x = r / (width * scale)
    slope = rounded.tanh(x, info.platform)
    g = u * (0.5 * scale * (slope + 1 - 2 * alpha))
    h = u * (0.5 / width * maximum(where(x.value == 0, 1, slope / x), 3e-4))
    active = (scale.value > 0) & (u.value > 0)
    return where(active, g, 0), where(active, h, 0)


def quantiles(info: LossInfo) -> Rounded:
    alphas = info.parameter("quantile_alpha").value
    return side_by_side([_quantile(info, 0, float(alpha)) for alpha in alphas])


def _quantile(info: LossInfo, target: int, alpha: float) -> Rounded:
    """Span the labels that the quantile could be, with its rank off by a rounding."""
    labels, weights = info.y.value[:, target].astype(np.float64), info.u.value[:, 0]
    fitted = info.dialect.fits_intercepts_to_losses
    interpolated = info.data.weights is None and not fitted
    # With weights, 3.4 accumulates ranks in float32.
    slack = UNIT * (2 if interpolated or fitted else 2 * len(labels) + 2)
    ranks = np.clip([alpha - slack, alpha + slack], 0, 1)
    if interpolated:
        low, high = np.quantile(labels, ranks, method="weibull")
    else:
        order = np.argsort(labels)
        running = np.cumsum(weights[order], dtype=np.float64)
        low, high = labels[order[np.searchsorted(running, ranks * running[-1])]]
    error = (high - low) / 2 + 4 * UNIT * np.abs(labels).max()
    return Rounded(np.full((1, 1), (low + high) / 2), np.full((1, 1), error))


def _softplus(m: Rounded, platform: Platform) -> Rounded:
    return maximum(m, 0) + rounded.log1p(rounded.exp(-abs(m), platform), platform)


def expectile_error(m: Rounded, info: LossInfo) -> Pair:
    """Output j moves expectiles j and above, as each is the one before plus a positive gap."""
    alphas, u = info.parameter("expectile_alpha"), info.u
    margins = [m[:, j : j + 1] for j in range(m.value.shape[1])]
    slopes, curvatures = [], []
    gaps = [EPSILON + _softplus(margin, info.platform) for margin in margins[1:]]
    for j, p in enumerate(accumulate(gaps, initial=margins[0])):
        tilt = where_negative(p - info.y, alphas[j], 1 - alphas[j])
        slopes.append(tilt * (p - info.y) * u)
        curvatures.append(tilt * u)
    g, h = [], []
    for j, margin in enumerate(margins):
        share = info.constant(1) if j == 0 else sigmoid(margin, info.platform)
        g.append(share * sum(slopes[j + 1 :], slopes[j]))
        h.append(share * share * sum(curvatures[j + 1 :], curvatures[j]))
    return side_by_side(g), side_by_side(h)


def expectiles(info: LossInfo) -> Rounded:
    """Return one Newton step from the mean for each expectile, kept in rising order."""
    start, alphas = mean(info), info.parameter("expectile_alpha")
    gap = start - info.y
    weights = where_negative(gap, alphas, 1 - alphas) * info.u
    steps = start + info.newton_step(weights * gap, weights)
    rising = np.maximum.accumulate(steps.value, axis=1)
    return Rounded(rising, np.maximum.accumulate(bound(steps), axis=1))


def _expectile_margins(stored: Rounded, dialect: Dialect) -> Rounded:
    gaps = maximum(stored[:, 1:] - stored[:, :-1] - EPSILON, EPSILON)
    logs = rounded.log(-rounded.expm1(-gaps, dialect.platform), dialect.platform)
    return side_by_side([stored[:, :1], gaps + logs])


_ALPHAS = (), several(within(0, 1)), "one or more numbers from 0 to 1"
_RISING_GAPS = Link(
    "the first margin, with 1e-6 + log(1 + exp(margin)) added for each further one",
    lambda m: np.hstack([m[:, :1], 1e-6 + np.logaddexp(0, m[:, 1:])]).cumsum(axis=1),
    _expectile_margins,
)

OBJECTIVES = {
    "reg:absoluteerror": Objective(absolute_error, median, needs_all_rows=True, is_smoothed=True),
    "reg:quantileerror": Objective(
        quantile_error,
        quantiles,
        Link("the margins, in rising order", np.sort),
        parameters={"quantile_alpha": _ALPHAS},
        shares_label=True,
        needs_all_rows=True,
        calls_unknown_function=True,
        is_smoothed=True,
    ),
    "reg:expectileerror": Objective(
        expectile_error,
        expectiles,
        _RISING_GAPS,
        parameters={"expectile_alpha": _ALPHAS},
        shares_label=True,
        calls_unknown_function=True,
    ),
}
