"""Survival analysis by accelerated failure time: log(time) = m + s·z, where z is noise.

A label is a range of times, since for some rows the event is only known to lie within one.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

from ..arithmetic.libm import divide, exp, log
from ..method.data import Dataset, column, weighted_mean
from ..method.losses import Derivatives
from ..parameters import Parameters
from .base import Blocks, Table, times
from .log_link import LogLink
from .metric import Metric

Interval = tuple[float, float]  # equal ends for a known time; from 0, or to infinity, if open

LARGEST_DERIVATIVE = 15
LEAST_HESSIAN = 1e-16
LEAST_LIKELIHOOD = 1e-12


def intervals(data: Dataset) -> Sequence[Interval]:
    """Return the labels, which here are pairs."""
    return cast(Sequence[Interval], data.labels)


@dataclass(frozen=True)
class Point:
    """The noise's distribution Φ at some z, and its first three derivatives."""

    cumulative: float
    density: float = 0
    slope: float = 0
    curvature: float = 0


Distribution = Callable[[float], Point]


def normal(z: float) -> Point:
    """Return the standard normal distribution.

    >>> normal(0).cumulative, round(normal(0).density, 4)
    (0.5, 0.3989)
    """
    density = exp(-z * z / 2) / math.sqrt(2 * math.pi)
    cumulative = (1 + math.erf(z / math.sqrt(2))) / 2
    return Point(cumulative, density, -z * density, (z * z - 1) * density)


def logistic(z: float) -> Point:
    """Return Φ = w / (1 + w), where w = exp(z). Its tails are heavier than the normal's.

    >>> logistic(0)
    Point(cumulative=0.5, density=0.25, slope=0.0, curvature=-0.125)
    """
    w = exp(z)
    if w * w == math.inf:
        return Point(1)
    square = (1 + w) * (1 + w)
    density = w / square
    slope = density * (1 - w) / (1 + w)
    return Point(w / (1 + w), density, slope, density * (w * w - 4 * w + 1) / square)


def extreme(z: float) -> Point:
    """Return Φ = 1 − exp(−w), where w = exp(z). Times then follow a Weibull distribution.

    >>> round(extreme(0).cumulative, 4)
    0.6321
    """
    w = exp(z)
    if w * w == math.inf:
        return Point(1)
    density = w * exp(-w)
    return Point(1 - exp(-w), density, (1 - w) * density, (w * w - 3 * w + 1) * density)


DISTRIBUTIONS = {"normal": normal, "logistic": logistic, "extreme": extreme}


def noise(time: float, margin: float, scale: float) -> float:
    """Return z = (log(time) − m) / s, the noise that would explain a time.

    >>> noise(time=1, margin=3, scale=2)
    -1.5
    """
    return (math.log(time) - margin) / scale if time > 0 else -math.inf


def ends(label: Interval, margin: float, scale: float, distribution: Distribution) -> list[Point]:
    """Return the distribution at the noise of each end of a range."""
    lower, upper = label
    return [
        distribution(noise(lower, margin, scale)) if lower > 0 else Point(0),
        distribution(noise(upper, margin, scale)) if upper < math.inf else Point(1),
    ]


def aft_likelihood(
    label: Interval, margin: float, scale: float, distribution: Distribution
) -> float:
    """Return the density of a known time, or the probability of a range.

    >>> aft_likelihood((1, math.inf), margin=0, scale=1, distribution=normal)
    0.5
    """
    low, high = ends(label, margin, scale, distribution)
    if label[0] == label[1]:
        return high.density / (scale * label[1])
    return high.cumulative - low.cumulative


def aft_derivatives(
    label: Interval, margin: float, scale: float, distribution: Distribution
) -> Derivatives:
    """Differentiate −log L. With primes for derivatives in z, g = L′/sL and h = (L′² − LL″)/(sL)².

    Far out in a tail L rounds to 0, and these are not finite. Under normal noise a known time gives
    squared error on its logarithm:

    >>> [round(d, 9) for d in aft_derivatives((1, 1), margin=3, scale=1, distribution=normal)]
    [3.0, 1.0]
    """
    low, high = ends(label, margin, scale, distribution)
    if label[0] == label[1]:
        level, first, second = high.density, high.slope, high.curvature
        square = scale * scale * level * level
    else:
        level = high.cumulative - low.cumulative
        first, second = high.density - low.density, high.slope - low.slope
        square = (scale * level) * (scale * level)
    return divide(first, scale * level), divide(first * first - level * second, square)


def aft_limits(label: Interval, margin: float, scale: float, distribution: str) -> Derivatives:
    """Return what g and h tend to, far out in a tail.

    >>> aft_limits((1, 1), margin=-1000, scale=2, distribution="normal")
    (-inf, 0.25)
    """
    lower, upper = label
    too_early = any(noise(time, margin, scale) > 0 for time in label if time < math.inf)
    if (lower == 0) if too_early else (upper == math.inf):  # towards an open end, all is well
        return 0, 0
    match distribution, too_early:
        case "normal", _:
            return -math.inf if too_early else math.inf, 1 / (scale * scale)
        case "extreme", True:
            return -math.inf, math.inf
        case _:
            return -1 / scale if too_early else 1 / scale, 0


def aft_clipped(label: Interval, margin: float, scale: float, distribution: str) -> Derivatives:
    """Return g and h, each replaced by its limit if it is not finite, and kept within ±15.

    >>> aft_clipped((1, 1), margin=-1000, scale=2, distribution="normal")
    (-15, 0.25)
    """
    computed = aft_derivatives(label, margin, scale, DISTRIBUTIONS[distribution])
    limits = aft_limits(label, margin, scale, distribution)
    gradient, hessian = (
        value if math.isfinite(value) else limit
        for value, limit in zip(computed, limits, strict=True)
    )
    clipped_gradient = max(-LARGEST_DERIVATIVE, min(gradient, LARGEST_DERIVATIVE))
    return clipped_gradient, max(LEAST_HESSIAN, min(hessian, LARGEST_DERIVATIVE))


class AFT(LogLink):
    """`survival:aft`: −log of the likelihood of the label. It predicts a time."""

    metric = "aft-nloglik"
    labels = "intervals"

    def all_derivatives(self, margins: Sequence[float], data: Dataset) -> list[Derivatives]:
        """Work in double precision, and round only to weigh the row."""
        scale, name = self.params.aft_loss_distribution_scale, self.params.aft_loss_distribution
        derivatives = []
        for label, margin, weight in zip(intervals(data), margins, data.weights, strict=True):
            gradient, hessian = aft_clipped(label, margin, scale, name)
            derivatives.append(times((self.number(gradient), self.number(hessian)), weight))
        return derivatives

    def estimate(self, data: Dataset) -> float:
        """Return ½, as xgboost does. It estimates nothing from the labels."""
        return 0.5

    def saved(self) -> Blocks:
        return self.block("aft_loss_param", "aft_loss_distribution", "aft_loss_distribution_scale")


class AFTNegLogLik(Metric):
    """`aft-nloglik`: the mean of the loss. Like the next metric, it is given margins."""

    labels = ("intervals",)

    def score(self, predictions: Table, data: Dataset) -> float:
        """xgboost passes the model's scale to this metric only if `eval_metric` names it."""
        forgets = self.params.metric_by_default and self.dialect.is_release
        scale = 1 if forgets else self.params.aft_loss_distribution_scale
        distribution = DISTRIBUTIONS[self.params.aft_loss_distribution]
        rows = zip(intervals(data), column(predictions, 0), strict=True)
        likelihoods = [aft_likelihood(label, margin, scale, distribution) for label, margin in rows]
        return weighted_mean([-log(max(p, LEAST_LIKELIHOOD)) for p in likelihoods], data.weights)


class IntervalAccuracy(Metric):
    """`interval-regression-accuracy`: the share of predicted times that lie in their range."""

    labels = ("intervals",)

    def __init__(self, params: Parameters | None = None, argument: str = "") -> None:
        super().__init__(params)
        self.maximize = not self.dialect.minimises_ams_and_intervals

    def score(self, predictions: Table, data: Dataset) -> float:
        rows = zip(intervals(data), column(predictions, 0), strict=True)
        return weighted_mean([low <= exp(m) <= high for (low, high), m in rows], data.weights)
