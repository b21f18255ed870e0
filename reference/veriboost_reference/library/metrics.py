"""The two metrics whose terms 3.5 works out in double precision, and rounds once."""

import math

from ..extensions.metrics import poisson_surprise


def poisson_surprise_in_double(label: float, prediction: float) -> float:
    return poisson_surprise(float(label), float(prediction))


def pseudo_huber_in_double(label: float, prediction: float, slope: float) -> float:
    """Write δ²(q − 1) as r² / (q + 1), which loses no digits when the residual r is small.

    >>> pseudo_huber_in_double(label=0, prediction=3, slope=4)  # q = 5/4
    4.0
    """
    residual = float(prediction) - float(label)
    return residual * residual / (math.hypot(1, residual / slope) + 1)
