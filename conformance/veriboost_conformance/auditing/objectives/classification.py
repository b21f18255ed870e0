"""Log loss for two classes and for several, and the hinge loss."""

from dataclasses import replace

import numpy as np
import scipy.special

from ...platforms import HOST, Platform
from ..parameter_table import COUNT
from ..rounded import UNIT, Rounded, exp, log, maximum, size, total, where_negative
from . import base
from .base import EPSILON, LEAST_HESSIAN, SCALE_POS_WEIGHT, Link, LossInfo, Objective, Pair

LEAST_NORMAL = 2.0**-126


def sigmoid(m: Rounded, platform: Platform = HOST) -> Rounded:
    return 1 / (exp(-maximum(m, -88.7), platform) + 1)


def logit(p: Rounded, platform: Platform = HOST) -> Rounded:
    inside = -maximum(-maximum(p, EPSILON), -(1 - np.float32(EPSILON)).item())
    return -log(1 / inside - 1, platform)


def logistic(m: Rounded, info: LossInfo) -> Pair:
    u, p = info.scaled_weights(logistic=True), sigmoid(m, info.platform)
    return (p - info.y) * u, maximum(p * (1 - p), LEAST_HESSIAN) * u


def positive_share(info: LossInfo) -> Rounded:
    if info.scales_positives(logistic=True) and not info.dialect.reweights_only_logistic:
        return base.newton(info)
    return info.average(info.y, info.scaled_weights(logistic=True))


def raw_logit(info: LossInfo) -> Rounded:
    share = positive_share(info)
    return logit(share) if info.dialect.fits_intercepts_to_losses else share


def softmax(m: Rounded, info: LossInfo) -> Pair:
    by_error, shift = info.dialect.softmax_hessian_is_error, m.value.max(axis=1, keepdims=True)
    powers = exp(m - Rounded(shift if by_error else np.maximum(shift, LEAST_NORMAL)), info.platform)
    p = powers / total(powers, axis=1).narrow()
    is_label = info.y.value == np.arange(m.value.shape[1])
    residual = p - Rounded(is_label.astype(np.float32))
    curvature = abs(residual) if by_error else 2 * p * (1 - p)
    return residual * info.u, maximum(curvature * info.u, LEAST_HESSIAN)


def class_shares(info: LossInfo) -> Rounded:
    """Return each class's share of the weight."""
    data, n_classes, n_rows = info.data, info.inputs.model.n_outputs, info.data.n_rows_in_all
    weights = info.u.value[:, 0].astype(np.float64)
    shares = data.allreduce(np.bincount(info.y.value[:, 0].astype(int), weights, n_classes))
    shares = shares / data.allreduce(weights.sum())
    # xgboost adds up each class's weight in float32, which is exact only for a count.
    is_exact = info.inputs.params["order_free"] or (data.weights is None and n_rows <= 2**24)
    additions = 0 if is_exact else 2 * n_rows
    return Rounded(shares[None], (additions + 2) * UNIT * shares[None])


def centred_log_shares(info: LossInfo) -> Rounded:
    logs, n_classes = log(class_shares(info) + EPSILON), info.inputs.model.n_outputs
    centred = logs - total(logs, axis=1) / n_classes
    return Rounded(centred.value, centred.error + n_classes * UNIT * size(logs.value).max())


def hinge(m: Rounded, info: LossInfo) -> Pair:
    sign = 2 * info.y.wide() - 1
    slack = m * sign - 1
    g = where_negative(slack, (-sign * info.u).narrow(), info.constant(0))
    return g, where_negative(slack, info.u, info.constant(LEAST_NORMAL))


def majority(info: LossInfo) -> Rounded:
    """Return the hinge loss's intercept, which stands for the class of more weight."""
    one, zero = info.constant(1), info.constant(0)
    if not info.dialect.fits_intercepts_to_losses:
        return where_negative(-base.newton(info), one, zero)
    excess = base.mean(info) - 0.5
    return where_negative(-excess, one, where_negative(excess, -one, zero))


_LOGISTIC = Objective(
    logistic,
    positive_share,
    Link(
        "1 / (1 + exp(-margin))",
        scipy.special.expit,
        lambda p, dialect: logit(p, dialect.platform),
        sigmoid,
    ),
    labels=(lambda y: (y >= 0) & (y <= 1), "from 0 to 1"),
    parameters=SCALE_POS_WEIGHT,
    derivatives="g = p - label and h = p * (1 - p), where p = 1 / (1 + exp(-margin))",
)
_SOFTMAX = Objective(
    softmax, centred_log_shares, parameters={"num_class": (0, *COUNT)}, shares_label=True
)
_SIGN = Link("1 if the margin is above 0, else 0", lambda margins: margins > 0)
_PROBABILITIES = Link("the softmax of the margins", lambda m: scipy.special.softmax(m, axis=1))
_CLASS = Link("the class of the largest margin", lambda m: m.argmax(axis=1, keepdims=True))

OBJECTIVES = {
    "binary:logistic": _LOGISTIC,
    "reg:logistic": _LOGISTIC,
    "binary:logitraw": replace(_LOGISTIC, intercept=raw_logit, link=Link()),
    "binary:hinge": Objective(hinge, majority, _SIGN, calls_c_library=False),
    "multi:softprob": replace(_SOFTMAX, link=_PROBABILITIES),
    "multi:softmax": replace(_SOFTMAX, link=_CLASS),
}
