"""Regression on a normal distribution, whose margins are the mean and the log variance."""

import math

from ..rounded import FLOAT32_MAX, Rounded, exp, log, maximum, side_by_side
from .base import LossInfo, Objective, Pair, mean

_NOISE = 2.0**-23  # is added to each squared residual
_LARGEST_LOG = math.log(FLOAT32_MAX)
_LARGEST_DERIVATIVE = math.sqrt(FLOAT32_MAX) / 2


def normal(m: Rounded, info: LossInfo) -> Pair:
    """Work in float64, and shrink g and h alike where either is too large for a gain."""
    r, u = m[:, :1].wide() - info.y, info.u
    precision = exp(maximum(-maximum(m[:, 1:].wide(), -_LARGEST_LOG), -_LARGEST_LOG))
    z = (r * r + _NOISE) * precision
    g = side_by_side([u * r * precision, u * ((1 - z) / 2)])
    h = side_by_side([u * precision, u * ((1 + 2 * z) / 6)])
    scale = _LARGEST_DERIVATIVE / maximum(maximum(abs(g), h), _LARGEST_DERIVATIVE)
    return (g * scale).narrow(), (h * scale).narrow()


def mean_and_log_variance(info: LossInfo) -> Rounded:
    gap = info.y.wide() - (centre := mean(info))
    variance = info.total(info.u * gap * gap) / info.total(info.u)
    return side_by_side([centre, log(variance + _NOISE).narrow()])


OBJECTIVES = {
    "reg:normal": Objective(
        normal, mean_and_log_variance, shares_label=True, n_outputs=2, is_new_in_3_5=True
    )
}
