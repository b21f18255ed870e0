"""Losses whose best constant is a median, a quantile or an expectile. r is the residual m − y.

|r| has no curvature for Newton's method to use. So its corner is rounded off, over a width S that
follows the residuals from round to round, and h is that of a parabola which lies above the loss.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from ..library.overloads import exp, expm1, fmax, hypot, log, log1p, tanh
from ..method.data import add_up
from .losses import Derivatives

CORNER_WIDTH = 0.04  # of the quantile loss, as a share of S
LEAST_CURVATURE = 3e-4  # of the quantile loss, as a share of the most
LEAST_GAP = 1e-6  # between two expectiles


def weighted_quantile(values: Sequence[float], weights: Sequence[float], alpha: float) -> float:
    """Return the smallest value that has the share α of the weight at or below it.

    >>> weighted_quantile([10, 20, 30], weights=[1, 1, 6], alpha=0.25)
    20
    """
    pairs = sorted(pair for pair in zip(values, weights, strict=True) if pair[1] > 0)
    ranks = list(accumulate(weight for _, weight in pairs))
    return next(v for (v, _), rank in zip(pairs, ranks, strict=True) if rank >= alpha * ranks[-1])


def absolute_derivatives(residual: float, weight: float, width: float) -> Derivatives:
    """Return g = u·r·c and h = u·c, where c = S / √(S² + r²): least squares, reweighted.

    Far from the corner g levels off at ±S, so each row pulls alike.

    >>> absolute_derivatives(residual=4, weight=1, width=3)
    (2.4, 0.6)
    """
    length = hypot(width, residual)
    curvature = width / length if length > 0 else 1
    return weight * residual * curvature, weight * curvature


def quantile_derivatives(residual: float, alpha: float, width: float) -> Derivatives:
    """Return S times the slope of the pinball loss, with tanh for the step from −α to 1 − α.

    >>> [quantile_derivatives(r, alpha=0.75, width=1)[0] for r in (-10, 0, 10)]
    [-0.75, -0.25, 0.25]
    """
    if width == 0:
        return 0, 0
    x = residual / (CORNER_WIDTH * width)
    curvature = fmax(tanh(x) / x, LEAST_CURVATURE) if x else 1
    return width / 2 * (tanh(x) + 1 - 2 * alpha), 0.5 / CORNER_WIDTH * curvature


def asymmetry(residual: float, alpha: float) -> float:
    """Return the price c of an error: α for a prediction that is too low, else 1 − α.

    The pinball loss is c·|r|, and the expectile loss ½c·r².

    >>> asymmetry(residual=-2, alpha=0.75), asymmetry(residual=2, alpha=0.75)
    (0.75, 0.25)
    """
    return alpha if residual < 0 else 1 - alpha


def softplus(x: float) -> float:
    """Return log(1 + exp(x)), which is positive and has the sigmoid as its slope.

    >>> softplus(1000), softplus(-1000)
    (1000.0, 0.0)
    """
    return x + log1p(exp(-x)) if x > 0 else log1p(exp(x))


def expectiles(margins: Sequence[float]) -> list[float]:
    """Turn margins into predictions that cannot cross: each after the first gives a gap.

    >>> [round(p, 3) for p in expectiles([5, 30, -30])]
    [5, 35.0, 35.0]
    """
    return list(accumulate([margins[0], *(LEAST_GAP + softplus(m) for m in margins[1:])]))


def expectile_margins(predictions: Sequence[float]) -> list[float]:
    """Undo `expectiles`.

    >>> [round(m, 3) for m in expectile_margins(expectiles([5, 2, -1]))]
    [5, 2.0, -1.0]
    """
    margins = [predictions[0]]
    for below, above in pairwise(predictions):
        gap = fmax(above - below - LEAST_GAP, LEAST_GAP)
        margins.append(gap + log(-expm1(-gap)))
    return margins


def expectile_derivatives(
    residuals: Sequence[float], alphas: Sequence[float], weight: float, slope: float
) -> Derivatives:
    """Return g = s·Σ c·r·u and h = s²·Σ c·u for a margin that moves some predictions at rate s.

    >>> expectile_derivatives(residuals=[-2, 4], alphas=[0.25, 0.75], weight=1, slope=0.5)
    (0.25, 0.125)
    """
    prices = [asymmetry(residual, alpha) for residual, alpha in zip(residuals, alphas, strict=True)]
    gradient = add_up(c * r * weight for c, r in zip(prices, residuals, strict=True))
    return slope * gradient, slope * slope * add_up(c * weight for c in prices)
