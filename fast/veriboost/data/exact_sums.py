"""Sums that do not depend on the order of their terms.

Numbers that are whole multiples of one power of two add up exactly in float64, as long as every
sum stays below 2**53 of those steps.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from veriboost.data.communicator import Communicator

if TYPE_CHECKING:
    from fractions import Fraction


def grid_step(largest: np.ndarray, n_terms: int) -> np.ndarray:
    """Return the step on which `n_terms` numbers up to `largest` add up to under 2**52 steps."""
    return np.ldexp(1.0, np.frexp(largest)[1] + n_terms.bit_length() - 52)


def exact_sums(groups: Iterable[np.ndarray], communicator: Communicator) -> np.ndarray:
    """Add up each group of terms, over all workers, and round the results once to float64."""
    return communicator.sum(np.array([_exact_total(terms) for terms in groups], object)).astype(
        float
    )


def _exact_total(terms: np.ndarray) -> "Fraction | float":
    """Add up what lies on a grid, then what that left over on a finer one, and so on."""
    from fractions import Fraction

    rest, total = terms.astype(float), Fraction(0)
    while largest := np.abs(rest).max(initial=0):
        if not np.isfinite(largest):
            return float(rest.sum())
        step = grid_step(largest, len(rest))
        on_grid = np.rint(rest / step) * step
        total += Fraction(on_grid.sum())
        rest -= on_grid
    return total
