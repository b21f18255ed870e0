"""The intercepts of the further losses. Few of them are the best constant, and 3.5 changes most."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from ..extensions.quantiles import expectile_derivatives
from ..method.data import Dataset
from ..method.objective import Sums
from ..parameters import Parameters
from .float32 import Float32, f32
from .losses import newton_step
from .overloads import expm1, log1p


def interpolated_quantile(values: Sequence[float], alpha: float) -> float:
    """Return the value at rank α(n + 1), counting from 1, or the nearest end.

    >>> interpolated_quantile([10, 20, 30], alpha=0.625)
    25.0
    """
    ordered, count = sorted(values), len(values)
    if alpha <= 1 / (count + 1):
        return ordered[0]
    if alpha >= count / (count + 1):
        return ordered[-1]
    rank, fraction = divmod(alpha * (count + 1), 1)
    below, above = ordered[int(rank) - 1], ordered[int(rank)]
    return f32(below + fraction * f32(above - below))


def quantile_3_4(data: Dataset, alpha: float) -> float:
    """Interpolate only if there are no weights. So weights of 1 are not the same as none.

    >>> [quantile_3_4(Dataset([[0], [0]], [10, 20], weights), 0.5) for weights in (None, [1, 1])]
    [15.0, 10]
    """
    if data.sample_weight is None:
        return interpolated_quantile(data.labels, alpha)
    pairs = sorted(zip(data.labels, data.weights, strict=True), key=lambda pair: pair[0])
    ranks = list(accumulate(Float32(weight) for _, weight in pairs))
    return next(y for (y, _), rank in zip(pairs, ranks, strict=True) if rank >= ranks[-1] * alpha)


def step_from_mean(data: Dataset, params: Parameters) -> list[float]:
    """Return the mean, moved by one Newton step: 3.4's stand-in for the median."""
    mean = params.dialect.mean(data)
    gradients = params.loss.gradients([[mean]] * len(data.rows), data, params)
    return [f32(mean + newton_step(params.dialect.total(row[0] for row in gradients)))]


def expectile_steps(data: Dataset, params: Parameters) -> list[float]:
    """Take one Newton step from the mean for each α, and let none fall below the one before."""
    mean, number = params.dialect.mean(data), params.dialect.number
    estimates = []
    for alpha in params.expectile_alpha:
        rows = [
            expectile_derivatives([number(mean) - label], [number(alpha)], weight, slope=1)
            for label, weight in zip(data.labels, data.weights, strict=True)
        ]
        step = newton_step(params.dialect.total(Sums(float(g), float(h)) for g, h in rows))
        estimates.append(params.dialect.rounded(mean + step))
    return list(accumulate(estimates, max))


def mean_in_logs(data: Dataset, params: Parameters) -> list[float]:
    """Return the best constant under squared log error (3.5)."""
    dialect = params.dialect
    logs = [float(log1p(dialect.number(label))) for label in data.labels]
    return [dialect.rounded(expm1(dialect.mean(replace(data, labels=logs))))]


def majority_sign(share_of_ones: float) -> float:
    """Return the best constant under the hinge loss (3.5).

    >>> [majority_sign(share) for share in (0.2, 0.5, 0.6)]
    [-1.0, 0, 1.0]
    """
    return math.copysign(1, share_of_ones - 0.5) if share_of_ones != 0.5 else 0
