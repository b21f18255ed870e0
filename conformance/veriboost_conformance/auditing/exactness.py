"""Whether float64 can add up a set of float32 numbers without rounding."""

import numpy as np
from numpy.typing import ArrayLike


def sums_are_exact(*columns: ArrayLike) -> bool:
    """Say whether, within each column, every sum of values is exact in float64, in any order.

    All values are multiples of q, the lowest set bit among them. So is every partial sum, and
    none exceeds the sum of magnitudes: if that is below 2⁵³·q, each fits in a float64.

    >>> sums_are_exact([0.1, 0.2, 1000.0])
    True
    >>> sums_are_exact([1e-6, 1e6])
    False
    """
    return all(_is_exact(np.asarray(column, np.float32)) for column in columns)


def _is_exact(column: np.ndarray) -> bool:
    magnitudes = np.abs(column[column != 0]).astype(np.float64)
    if not np.isfinite(magnitudes).all():
        return False
    fractions, exponents = np.frexp(magnitudes)
    digits = (fractions * 2**24).astype(np.int64)
    lowest_bits = np.ldexp((digits & -digits).astype(np.float64), exponents - 24)
    return bool(magnitudes.sum() < 2.0**53 * lowest_bits.min(initial=np.inf))
