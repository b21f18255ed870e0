"""The bound on how far a float64 sum of float32 numbers can be from their true sum."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np


def summation_error(
    terms: np.ndarray,
    inexact: np.ndarray | bool = False,
    allreduce: Callable[[Any], Any] = lambda own: own,
) -> float:
    """Bound the error of a float64 sum of any of these terms, each used once, in any order.

    No partial sum exceeds A, the sum of magnitudes. Let q be float64's spacing at A: multiples
    of q add up exactly. Only a term off that grid brings bits that can be lost. Joining two
    sums that both hold such bits loses at most q/2. Adding multiples of q to one loses at most
    q in all, as each rounding moves its lowest bit up. So each such term costs at most 3q.
    Terms marked `inexact` stand for float64 numbers, and count as off the grid.
    `allreduce` adds what other workers find in their terms.

    >>> summation_error(np.float32([0.1, 0.2, 1000.0]))
    0.0
    >>> summation_error(np.float32([1e-6, 1e6])) > 0
    True
    """
    magnitude = allreduce(float(np.abs(terms).sum(dtype=np.float64)))
    if not math.isfinite(magnitude):
        return math.inf
    spacing = math.ulp(max(magnitude, 2.0**-149))
    steps = terms.astype(np.float64) / spacing
    return 3 * spacing * allreduce(int(np.count_nonzero((steps != np.rint(steps)) | inexact)))
