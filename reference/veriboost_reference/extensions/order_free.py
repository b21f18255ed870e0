"""`order_free`: a model that does not depend on the order of the rows. xgboost has no such mode.

Order enters xgboost's models twice: its sketch is an approximation, and each addition rounds. Here
cuts are the true quantiles, and no sum rounds before its end.
"""

import math
from collections.abc import Iterable, Sequence

from ..arithmetic.float32 import f32
from ..arithmetic.overflow import DivergedError
from ..method.data import Dataset
from ..method.objective import Sums
from ..method.sketch import WeightedValue, summarise

LARGEST_FLOAT32 = (2 - 2**-23) * 2**127


def grid_step(terms: Sequence[float]) -> float:
    """Return a power of two of which no sum of these terms can reach 2⁵² times.

    Double precision holds every such multiple, so terms on this grid add up without rounding.

    >>> grid_step([-3, 1, 0.1]) == 4 * 4 / 2**52  # the terms are under 4, and fewer than 4
    True
    """
    if not all(map(math.isfinite, terms)):
        raise DivergedError("A gradient is not finite, so no sum can be exact.")
    _, exponent = math.frexp(max(map(abs, terms)))
    return 2.0 ** (exponent + len(terms).bit_length() - 52)


def on_grid(terms: Sequence[float]) -> list[float]:
    """Round each term to the nearest multiple of the step. Only the very small ones move.

    >>> on_grid([2.0**40, 0.5, 0.001])
    [1099511627776.0, 0.5, 0.001953125]
    """
    step = grid_step(terms)
    return [round(term / step) * step for term in terms]


def weights_on_grid(weights: Sequence[float]) -> list[float]:
    """Round likewise, but leave every row that has any weight at least one step of it.

    >>> on_grid([1, 1e-30])[1], weights_on_grid([1, 1e-30])[1] == grid_step([1, 1e-30])
    (0.0, True)
    """
    step, pairs = grid_step(weights), zip(weights, on_grid(weights), strict=True)
    return [max(rounded, step) if weight > 0 else rounded for weight, rounded in pairs]


def true_quantiles(column: Sequence[WeightedValue], max_bin: int) -> list[float]:
    """Cut at the value that takes the running weight past k/`max_bin` of the whole, for each k.

    A value that does so twice gets a bin to itself, as does every value if there is room.
    Weights must be whole numbers.

    >>> true_quantiles([(value, 1) for value in range(20)], max_bin=4)
    [5, 10, 15]
    >>> true_quantiles(list(zip(range(6), [1, 1, 20, 1, 1, 1])), max_bin=4)
    [2, 3]
    """
    summary = summarise((value, weight) for value, weight in column if weight > 0)
    if len(summary) <= max_bin:
        return [entry.value for entry in summary[1:]]
    whole = summary[-1].high
    places = [
        next(i for i, entry in enumerate(summary) if entry.high * max_bin > k * whole)
        for k in range(max_bin)
    ]
    chosen = {*places, *(place + 1 for place in places if places.count(place) > 1)}
    return [entry.value for i, entry in enumerate(summary) if i in chosen and i > 0]


def gradients_on_grid(gradients: Sequence[Sums]) -> list[Sums]:
    """Round one output's gradients to one grid, and its hessians to another."""
    slopes = on_grid([pair.gradient for pair in gradients])
    curvatures = weights_on_grid([pair.hessian for pair in gradients])
    return list(map(Sums, slopes, curvatures))


def in_steps(weights: Sequence[float]) -> list[int]:
    """Count each weight in steps of the weights' own grid, as `true_quantiles` needs them."""
    finite = [min(weight, LARGEST_FLOAT32) for weight in weights]
    step = grid_step(finite)
    return [int(weight / step) for weight in weights_on_grid(finite)]


# The intercepts keep their formulas. `math.fsum` adds exactly, and rounds once.


def exact_mean(data: Dataset) -> float:
    """Return Σ weight·label / Σ weight.

    >>> exact_mean(Dataset([[0]] * 3, labels=[2.0**60, 3, -(2.0**60)]))
    1.0
    """
    products = [label * weight for label, weight in zip(data.labels, data.weights, strict=True)]
    return f32(math.fsum(products) / math.fsum(data.weights))


def exact_total(parts: Iterable[Sums]) -> Sums:
    """Return G and H."""
    pairs = list(parts)
    return Sums(math.fsum(s.gradient for s in pairs), math.fsum(s.hessian for s in pairs))
