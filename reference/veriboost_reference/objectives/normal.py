"""Regression on a normal distribution. One margin is its mean μ, and the other its log variance s.

The loss is the negative log-likelihood ½(log 2π + s + z), where z = (μ − y)²/exp(s).
"""

import math
from collections.abc import Sequence

from ..arithmetic.libm import exp, log
from ..extensions.order_free import LARGEST_FLOAT32
from ..method.data import Dataset, add_up
from ..method.losses import Derivatives
from ..method.objective import Sums
from .base import Objective, Table, times
from .metric import Metric

NOISE = 2**-23  # is added to each squared residual, or a perfect fit would drive s to −∞
LARGEST_LOG = math.log(LARGEST_FLOAT32)
LARGEST_DERIVATIVE = math.sqrt(LARGEST_FLOAT32) / 2  # so that a gain can square it


def limited(derivatives: Derivatives) -> Derivatives:
    """Shrink g and h alike if either is too large, which keeps the step −g/h.

    >>> limited((-3, 1))
    (-3.0, 1.0)
    """
    gradient, hessian = derivatives
    return times(derivatives, LARGEST_DERIVATIVE / max(abs(gradient), hessian, LARGEST_DERIVATIVE))


class Normal(Objective):
    """`reg:normal`. All its arithmetic is in double precision."""

    metric = "normal-nloglik"
    labels = "one number"
    outputs = 2
    needs_rule = "has_log1p_and_normal"

    def derivatives(
        self, label: float, margins: Sequence[float], weight: float
    ) -> list[Derivatives]:
        """Return a row's g and h for μ, and then for s.

        The true hessian for s is z/2, under which a small z would take a step without bound.
        With (1 + 2z)/6, which is the same at z = 1, every step lies between −3 and 3/2.

        >>> [(round(g, 3), round(h, 3)) for g, h in Normal().derivatives(2, [0, 0], weight=1)]
        [(-2.0, 1.0), (-1.5, 1.5)]
        """
        mean, log_variance = map(float, margins)
        residual, weight = mean - float(label), float(weight)
        precision = exp(min(max(-log_variance, -LARGEST_LOG), LARGEST_LOG))
        z = (residual * residual + NOISE) * precision
        for_mean = weight * residual * precision, weight * precision
        return [limited(for_mean), limited(times(((1 - z) / 2, (1 + 2 * z) / 6), weight))]

    def gradients(self, margins: Table, data: Dataset) -> list[list[Sums]]:
        by_row = map(self.derivatives, data.labels, margins, data.weights)
        return [self.stored(output) for output in zip(*by_row, strict=True)]

    def intercept(self, data: Dataset) -> list[float]:
        """Return the labels' mean, and the logarithm of their variance."""
        mean = self.mean(data)
        gaps, weights = [float(y) - mean for y in data.labels], list(map(float, data.weights))
        add = math.fsum if self.params.order_free else self.dialect.long_sum
        variance = add([u * gap * gap for gap, u in zip(gaps, weights, strict=True)]) / add(weights)
        return [mean, self.dialect.rounded(log(variance + NOISE))]


class NormalNegLogLik(Metric):
    """`normal-nloglik`: the mean of the loss. Even a row of weight 0 can make it NaN."""

    labels = ("one number",)

    def suits_outputs(self) -> bool:
        return self.params.num_output == 2

    def loss(self, label: float, mean: float, log_variance: float) -> float:
        """Return one row's loss. z comes by way of logarithms, lest the square overflow.

        >>> round(NormalNegLogLik().loss(label=1, mean=0, log_variance=0), 3)
        1.419
        """
        z = exp(2 * log(abs(label - mean)) - log_variance) if label != mean else 0
        return (math.log(2 * math.pi) + log_variance + z) / 2

    def score(self, predictions: Table, data: Dataset) -> float:
        rows = zip(data.labels, predictions, data.weights, strict=True)
        weighted = (float(self.loss(*map(self.number, [y, *p])) * u) for y, p, u in rows)
        return add_up(weighted) / add_up(data.weights)
