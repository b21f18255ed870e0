"""Gradient-based sampling, or minimal variance sampling (Ibragimov and Gusev, 2019).

A row that is already fitted well adds little to G, so little is lost by leaving it out. Each row
is kept with a chance p in proportion to the size of its gradient, and then counts 1/p times. So
the sample's G and H are right on average, and vary less than those of a uniform sample.
"""

from collections.abc import Sequence
from itertools import accumulate
from math import floor, inf

from ..arithmetic.libm import sqrt
from ..method.data import add_up
from ..method.objective import Sums
from .dialect import Dialect

HESSIAN_SHARE = 0.1  # so a row of no gradient is still sampled for the sake of its hessian
LEAST_THRESHOLD = 1e-6


def row_size(outputs: Sequence[Sums], dialect: Dialect) -> float:
    """Return √Σ(g² + h²/10) over the outputs that a tree is fitted to.

    >>> row_size([Sums(3, 0), Sums(-4, 0)], Dialect())
    5.0
    """
    pairs = [(dialect.number(pair.gradient), dialect.number(pair.hessian)) for pair in outputs]
    return sqrt(add_up(g * g + HESSIAN_SHARE * (h * h) for g, h in pairs))


def certain_size(sizes: Sequence[float], budget: int) -> float:
    """Return the size μ from which a row is always kept, such that Σ min(1, size / μ) = budget.

    Bisection finds how many rows lie below μ. They share what the others leave of the budget.

    >>> certain_size([1, 1, 2, 90], budget=2)  # the chances are ¼, ¼, ½ and 1
    4.0
    """
    rising = [*sorted(sizes), inf]
    totals = list(accumulate(rising[:-1]))
    low, high = 0, len(sizes) - 1
    while low <= high:
        last = (low + high) // 2
        left_over = budget - (len(sizes) - 1 - last)
        size = totals[last] / left_over if left_over > 0 else inf
        if left_over > 0 and rising[last] < size <= rising[last + 1]:
            return size
        low, high = (low, last - 1) if size <= rising[last] else (last + 1, high)
    return totals[-1] / budget  # as when too few rows have any size


def keep_chances(rows: Sequence[Sequence[Sums]], subsample: float, dialect: Dialect) -> list[float]:
    """Return each row's chance p, given its g and h for each output.

    >>> keep_chances([[Sums(g, 0)] for g in (1, -1, 2, 90)], subsample=0.5, dialect=Dialect())
    [0.25, 0.25, 0.5, 1]
    """
    budget = floor(dialect.number(subsample) * len(rows))
    sizes = [row_size(outputs, dialect) for outputs in rows]
    threshold = max(certain_size(sizes, budget), LEAST_THRESHOLD) if budget else inf
    chances = [min(size / threshold, 1) for size in sizes]
    if dialect.skips_certain_rows:  # 3.2 takes a row for empty by its first output, and keeps it
        return [1 if row[0] == Sums() else p for row, p in zip(rows, chances, strict=True)]
    return chances


def reweighted(gradients: Sequence[Sums], chances: Sequence[float], dialect: Dialect) -> list[Sums]:
    """Return g/p and h/p, which a row brings to the tree if it is kept.

    >>> reweighted([Sums(-3, 1)], chances=[0.25], dialect=Dialect())
    [Sums(gradient=-12.0, hessian=4.0)]
    """
    counts = [dialect.rounded(1 / chance) if chance > 0 else 0 for chance in chances]
    return [
        Sums(dialect.rounded(pair.gradient * count), dialect.rounded(pair.hessian * count))
        for pair, count in zip(gradients, counts, strict=True)
    ]
