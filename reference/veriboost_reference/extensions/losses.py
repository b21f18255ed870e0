"""More losses for one label y and one margin m, each by its gradient g and hessian h.

The first three are for quantities that cannot be negative. They predict μ = exp(m), so trees
multiply the prediction instead of adding to it. The losses themselves are in `metrics`.
"""

from ..library.overloads import exp, log1p, sqrt

Derivatives = tuple[float, float]


def poisson_derivatives(label: float, margin: float) -> Derivatives:
    """Differentiate μ − y·m, the loss for a count whose variance equals its mean.

    >>> poisson_derivatives(label=3, margin=0)
    (-2.0, 1.0)
    """
    mean = exp(margin)
    return mean - label, mean


def gamma_derivatives(label: float, margin: float) -> Derivatives:
    """Differentiate y/μ + m, the loss for an amount whose variance grows as μ².

    Only the ratio of the label to the prediction matters:

    >>> gamma_derivatives(label=3, margin=0)
    (-2.0, 3.0)
    """
    ratio = label / exp(margin)
    return 1 - ratio, ratio


def tweedie_derivatives(label: float, margin: float, power: float) -> Derivatives:
    """Differentiate μ^(2−ρ)/(2 − ρ) − y·μ^(1−ρ)/(1 − ρ), for a variance that grows as μ^ρ.

    It lies between Poisson (ρ = 1) and gamma (ρ = 2), and suits amounts that are often 0.

    >>> tweedie_derivatives(label=3, margin=0, power=1.5)
    (-2.0, 2.0)
    """
    falling, rising = exp((1 - power) * margin), exp((2 - power) * margin)
    return rising - label * falling, label * (power - 1) * falling + (2 - power) * rising


def squared_log_derivatives(label: float, margin: float) -> Derivatives:
    """Differentiate ½d², where d = log(1 + m) − log(1 + y). It is concave where d exceeds 1.

    >>> squared_log_derivatives(label=1, margin=1)
    (0.0, 0.25)
    """
    difference = log1p(margin) - log1p(label)
    return difference / (margin + 1), (1 - difference) / ((margin + 1) * (margin + 1))


def pseudo_huber_derivatives(label: float, margin: float, slope: float) -> Derivatives:
    """Differentiate δ²(q − 1), where q = √(1 + r²/δ²) and r = m − y: g = r/q and h = 1/q³.

    The loss is squared near the label and linear far from it, where h all but vanishes.

    >>> pseudo_huber_derivatives(label=0, margin=3, slope=4)  # q = 5/4
    (2.4, 0.512)
    """
    residual = margin - label
    slope_squared, residual_squared = slope * slope, residual * residual
    root = sqrt(1 + residual_squared / slope_squared)
    return residual / root, slope_squared / ((slope_squared + residual_squared) * root)


def hinge_derivatives(label: float, margin: float) -> Derivatives:
    """Differentiate max(0, 1 − t·m), where t = ±1. It has no curvature, so h = 1 stands in.

    A row that is right by a margin of 1 drops out:

    >>> hinge_derivatives(label=1, margin=0.5), hinge_derivatives(label=1, margin=1)
    ((-1, 1), (0, 0))
    """
    sign = 2 * label - 1
    return (-sign, 1) if sign * margin < 1 else (0, 0)
