"""The intercepts that xgboost estimates, and the links that turn them into margins.

An estimate always carries its error bound: xgboost's own changes with its number of threads.
"""

import numpy as np

from .pointwise import EPSILON
from .problem import Objective, Problem
from .rounded import (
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


def _average(problem: Problem, values: Rounded, weights: Rounded) -> Rounded:
    return (problem.total(values.wide() * weights) / problem.total(weights)).narrow()


def _step(problem: Problem, g: Rounded, h: Rounded) -> Rounded:
    return (-problem.total(g) / maximum(problem.total(h), EPSILON)).narrow()


def mean(objective: Objective, problem: Problem) -> Rounded:
    return _average(problem, problem.y, problem.u)


def first_step(objective: Objective, problem: Problem) -> Rounded:
    """The margin after one Newton step from 0."""
    return _step(problem, *objective.gradients(problem.zeros(), problem))


def newton(objective: Objective, problem: Problem) -> Rounded:
    return objective.output(first_step(objective, problem))


def mean_unless_scaled(objective: Objective, problem: Problem) -> Rounded:
    return (newton if problem.scales_positives(logistic=False) else mean)(objective, problem)


def positive_share(objective: Objective, problem: Problem) -> Rounded:
    if problem.scales_positives(logistic=True) and not problem.revised:
        return newton(objective, problem)
    return mean(objective, problem.reweighted(logistic=True))


def raw_logit(objective: Objective, problem: Problem) -> Rounded:
    share = positive_share(objective, problem)
    return logit(share) if problem.revised else share


def class_shares(problem: Problem) -> Rounded:
    data, n_classes = problem.case.data, problem.case.model.n_outputs
    n_rows = data.n_rows_in_all
    weights = problem.u.value[:, 0].astype(np.float64)
    shares = data.pooled(np.bincount(problem.y.value[:, 0].astype(int), weights, n_classes))
    shares = shares / data.pooled(weights.sum())
    # xgboost adds up each class's weight in float32, which is exact only for a count.
    is_exact = problem.case.params["order_free"] or (data.weights is None and n_rows <= 2**24)
    additions = 0 if is_exact else 2 * n_rows
    return Rounded(shares[None], (additions + 2) * UNIT * shares[None])


def class_log_shares(objective: Objective, problem: Problem) -> Rounded:
    logs, n_classes = log(class_shares(problem) + EPSILON), problem.case.model.n_outputs
    centred = logs - total(logs, axis=1) / n_classes
    return Rounded(centred.value, centred.error + n_classes * UNIT * size(logs.value).max())


def squared_log_mean(objective: Objective, problem: Problem) -> Rounded:
    if not problem.revised:
        return newton(objective, problem)
    return apply(EXPM1, _average(problem, apply(LOG1P, problem.y), problem.u))


def majority(objective: Objective, problem: Problem) -> Rounded:
    one, zero = problem.constant(1), problem.constant(0)
    if not problem.revised:
        return where_negative(-newton(objective, problem), one, zero)
    excess = mean(objective, problem) - 0.5
    return where_negative(-excess, one, where_negative(excess, -one, zero))


def median(objective: Objective, problem: Problem) -> Rounded:
    if problem.revised:
        targets = range(problem.y.value.shape[1])
        return side_by_side([_quantile(problem, target, 0.5) for target in targets])
    start = mean(objective, problem)
    return start + _step(problem, *objective.gradients(problem.zeros() + start, problem))


def quantiles(objective: Objective, problem: Problem) -> Rounded:
    alphas = problem.parameter("quantile_alpha").value
    return side_by_side([_quantile(problem, 0, float(alpha)) for alpha in alphas])


def _quantile(problem: Problem, target: int, alpha: float) -> Rounded:
    """Span the labels that the quantile could be, with its rank off by a rounding."""
    labels, weights = problem.y.value[:, target].astype(np.float64), problem.u.value[:, 0]
    interpolated = problem.case.data.weights is None and not problem.revised
    # With weights, 3.4 accumulates ranks in float32.
    slack = UNIT * (2 if interpolated or problem.revised else 2 * len(labels) + 2)
    ranks = np.clip([alpha - slack, alpha + slack], 0, 1)
    if interpolated:
        low, high = np.quantile(labels, ranks, method="weibull")
    else:
        order = np.argsort(labels)
        running = np.cumsum(weights[order], dtype=np.float64)
        low, high = labels[order[np.searchsorted(running, ranks * running[-1])]]
    error = (high - low) / 2 + 4 * UNIT * size(labels).max()
    return Rounded(np.full((1, 1), (low + high) / 2), np.full((1, 1), error))


def expectiles(objective: Objective, problem: Problem) -> Rounded:
    start, alphas = mean(objective, problem), problem.parameter("expectile_alpha")
    gap = start - problem.y
    weights = where_negative(gap, alphas, 1 - alphas) * problem.u
    steps = start + _step(problem, weights * gap, weights)
    rising = np.maximum.accumulate(steps.value, axis=1)
    return Rounded(rising, np.maximum.accumulate(bound(steps), axis=1))


def cox_step(objective: Objective, problem: Problem) -> Rounded:
    if problem.revised:
        return problem.constant(1)
    g, h = (part.value for part in objective.gradients(problem.zeros(), problem))
    return objective.output(_step(problem, Rounded(g, UNIT * size(g)), Rounded(h, UNIT * size(h))))


def half(objective: Objective, problem: Problem) -> Rounded:
    return problem.constant(0.5)
