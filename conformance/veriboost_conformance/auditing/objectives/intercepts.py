"""The intercepts that xgboost estimates, and the links that turn them into margins.

An estimate always carries its error bound: xgboost's own changes with its number of threads.
"""

import numpy as np

from ..rounded import (
    EXPM1,
    LOG,
    LOG1P,
    UNIT,
    Rounded,
    apply,
    bound,
    maximum,
    side_by_side,
    size,
    total,
    where_negative,
)
from .objective import LossInfo, Objective
from .pointwise import EPSILON


def logit(p: Rounded) -> Rounded:
    inside = -maximum(-maximum(p, EPSILON), -(1 - np.float32(EPSILON)).item())
    return -apply(LOG, 1 / inside - 1)


def log(mean: Rounded) -> Rounded:
    return apply(LOG, mean)


def floored_log(mean: Rounded) -> Rounded:
    return log(maximum(mean, EPSILON))


def expectile_link(stored: Rounded) -> Rounded:
    gaps = maximum(stored[:, 1:] - stored[:, :-1] - EPSILON, EPSILON)
    return side_by_side([stored[:, :1], gaps + log(-apply(EXPM1, -gaps))])


def _average(info: LossInfo, values: Rounded, weights: Rounded) -> Rounded:
    return (info.total(values.wide() * weights) / info.total(weights)).narrow()


def _step(info: LossInfo, g: Rounded, h: Rounded) -> Rounded:
    return (-info.total(g) / maximum(info.total(h), EPSILON)).narrow()


def mean(objective: Objective, info: LossInfo) -> Rounded:
    return _average(info, info.y, info.u)


def first_step(objective: Objective, info: LossInfo) -> Rounded:
    """The margin after one Newton step from 0."""
    return _step(info, *objective.gradients(info.zeros(), info))


def newton(objective: Objective, info: LossInfo) -> Rounded:
    return objective.output(first_step(objective, info))


def mean_unless_scaled(objective: Objective, info: LossInfo) -> Rounded:
    return (newton if info.scales_positives(logistic=False) else mean)(objective, info)


def positive_share(objective: Objective, info: LossInfo) -> Rounded:
    if info.scales_positives(logistic=True) and not info.revised:
        return newton(objective, info)
    return mean(objective, info.reweighted(logistic=True))


def raw_logit(objective: Objective, info: LossInfo) -> Rounded:
    share = positive_share(objective, info)
    return logit(share) if info.revised else share


def class_shares(info: LossInfo) -> Rounded:
    data, n_classes = info.inputs.data, info.inputs.model.n_outputs
    n_rows = data.n_rows_in_all
    weights = info.u.value[:, 0].astype(np.float64)
    shares = data.allreduce(np.bincount(info.y.value[:, 0].astype(int), weights, n_classes))
    shares = shares / data.allreduce(weights.sum())
    # xgboost adds up each class's weight in float32, which is exact only for a count.
    is_exact = info.inputs.params["order_free"] or (data.weights is None and n_rows <= 2**24)
    additions = 0 if is_exact else 2 * n_rows
    return Rounded(shares[None], (additions + 2) * UNIT * shares[None])


def class_log_shares(objective: Objective, info: LossInfo) -> Rounded:
    logs, n_classes = log(class_shares(info) + EPSILON), info.inputs.model.n_outputs
    centred = logs - total(logs, axis=1) / n_classes
    return Rounded(centred.value, centred.error + n_classes * UNIT * size(logs.value).max())


def squared_log_mean(objective: Objective, info: LossInfo) -> Rounded:
    if not info.revised:
        return newton(objective, info)
    return apply(EXPM1, _average(info, apply(LOG1P, info.y), info.u))


def majority(objective: Objective, info: LossInfo) -> Rounded:
    one, zero = info.constant(1), info.constant(0)
    if not info.revised:
        return where_negative(-newton(objective, info), one, zero)
    excess = mean(objective, info) - 0.5
    return where_negative(-excess, one, where_negative(excess, -one, zero))


def median(objective: Objective, info: LossInfo) -> Rounded:
    if info.revised:
        targets = range(info.y.value.shape[1])
        return side_by_side([_quantile(info, target, 0.5) for target in targets])
    start = mean(objective, info)
    return start + _step(info, *objective.gradients(info.zeros() + start, info))


def quantiles(objective: Objective, info: LossInfo) -> Rounded:
    alphas = info.parameter("quantile_alpha").value
    return side_by_side([_quantile(info, 0, float(alpha)) for alpha in alphas])


def _quantile(info: LossInfo, target: int, alpha: float) -> Rounded:
    """Span the labels that the quantile could be, with its rank off by a rounding."""
    labels, weights = info.y.value[:, target].astype(np.float64), info.u.value[:, 0]
    interpolated = info.inputs.data.weights is None and not info.revised
    # With weights, 3.4 accumulates ranks in float32.
    slack = UNIT * (2 if interpolated or info.revised else 2 * len(labels) + 2)
    ranks = np.clip([alpha - slack, alpha + slack], 0, 1)
    if interpolated:
        low, high = np.quantile(labels, ranks, method="weibull")
    else:
        order = np.argsort(labels)
        running = np.cumsum(weights[order], dtype=np.float64)
        low, high = labels[order[np.searchsorted(running, ranks * running[-1])]]
    error = (high - low) / 2 + 4 * UNIT * size(labels).max()
    return Rounded(np.full((1, 1), (low + high) / 2), np.full((1, 1), error))


def expectiles(objective: Objective, info: LossInfo) -> Rounded:
    start, alphas = mean(objective, info), info.parameter("expectile_alpha")
    gap = start - info.y
    weights = where_negative(gap, alphas, 1 - alphas) * info.u
    steps = start + _step(info, weights * gap, weights)
    rising = np.maximum.accumulate(steps.value, axis=1)
    return Rounded(rising, np.maximum.accumulate(bound(steps), axis=1))


def cox_step(objective: Objective, info: LossInfo) -> Rounded:
    if info.revised:
        return info.constant(1)
    g, h = (part.value for part in objective.gradients(info.zeros(), info))
    return objective.output(_step(info, Rounded(g, UNIT * size(g)), Rounded(h, UNIT * size(h))))


def half(objective: Objective, info: LossInfo) -> Rounded:
    return info.constant(0.5)
