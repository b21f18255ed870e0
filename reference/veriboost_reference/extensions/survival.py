"""Survival analysis: the label is a time, but for some rows it is only known to lie in a range."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import cast

from ..library.overloads import divide, exp
from ..method.data import Dataset
from .losses import Derivatives

# Cox's proportional hazards. A row's hazard is exp(m) times one that all rows share. A positive
# label is the time of an event; any other says that the row left the study at |y|.


def cox_derivatives(
    labels: Sequence[float], margins: Sequence[float], all_at_risk: float
) -> list[Derivatives]:
    """Differentiate Σ (log D − m) over the events, for rows that are in order of time.

    D is Σ exp(m) over the rows still at risk, and starts as `all_at_risk`. At each event a row at
    risk had the chance p = exp(m)/D of being the one. So g = Σ p − [it was], and h = Σ p(1 − p).

    Of events at the same time, xgboost shows a row only those up to its own place in the order.

    >>> cox_derivatives(labels=[1, -2], margins=[0, 0], all_at_risk=2)
    [(-0.5, 0.25), (0.5, 0.25)]
    """
    at_risk, inverses, inverse_squares = all_at_risk, 0.0, 0.0
    derivatives = []
    for _, tied in groupby(zip(labels, margins, strict=True), key=lambda row: abs(row[0])):
        leaving = 0.0
        for label, margin in tied:
            hazard, is_event = exp(margin), label > 0
            if is_event:
                inverses += divide(1, at_risk)
                inverse_squares += divide(1, at_risk * at_risk)
            chances = hazard * inverses
            derivatives.append((chances - is_event, chances - hazard * hazard * inverse_squares))
            leaving += hazard
        at_risk -= leaving
    return derivatives


# Accelerated failure time: log(time) = m + s·z, where z is noise. A label is a range of times.

Interval = tuple[float, float]  # equal ends for a known time; from 0, or to infinity, if open


def intervals(data: Dataset) -> Sequence[Interval]:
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


def aft_likelihood(label: Interval, margin: float, scale: float, noise_law: Distribution) -> float:
    """Return the density of a known time, or the probability of a range.

    >>> aft_likelihood((1, math.inf), margin=0, scale=1, noise_law=normal)
    0.5
    """
    low, high = ends(label, margin, scale, noise_law)
    if label[0] == label[1]:
        return high.density / (scale * label[1])
    return high.cumulative - low.cumulative


def aft_derivatives(
    label: Interval, margin: float, scale: float, noise_law: Distribution
) -> Derivatives:
    """Differentiate −log L. With primes for derivatives in z, g = L′/sL and h = (L′² − LL″)/(sL)².

    Far out in a tail L rounds to 0, and these are not finite. Under normal noise a known time gives
    squared error on its logarithm:

    >>> [round(d, 9) for d in aft_derivatives((1, 1), margin=3, scale=1, noise_law=normal)]
    [3.0, 1.0]
    """
    low, high = ends(label, margin, scale, noise_law)
    if label[0] == label[1]:
        level, first, second = high.density, high.slope, high.curvature
        square = scale * scale * level * level
    else:
        level = high.cumulative - low.cumulative
        first, second = high.density - low.density, high.slope - low.slope
        square = (scale * level) * (scale * level)
    return divide(first, scale * level), divide(first * first - level * second, square)
