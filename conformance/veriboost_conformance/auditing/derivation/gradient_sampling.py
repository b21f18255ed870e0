"""Gradient-based sampling: a row's chance grows with its gradient, and it is weighed to match.

Every step is float32, as in xgboost.
"""

import numpy as np

from ...platforms import MICROSOFT
from ..compiling import compiled
from ..inputs import AuditInputs
from ..rounded import FLOAT32_MAX
from .row_kernels import G, H

HESSIAN_SHARE = np.float32(0.1)  # of a row's size
LEAST_THRESHOLD = np.float32(1e-6)


class GradientSample:
    """Each row's chance to be in one tree's sample, given the terms of each of its outputs."""

    @np.errstate(all="ignore")
    def __init__(self, inputs: AuditInputs, columns: list[np.ndarray]) -> None:
        squares = (t[:, G] * t[:, G] + HESSIAN_SHARE * (t[:, H] * t[:, H]) for t in columns)
        sizes = np.sqrt(sum(squares))
        wanted = int(np.float32(len(sizes)) * np.float32(inputs.params.real("subsample")))
        threshold = _threshold(np.sort(sizes), wanted) if wanted else np.float32(np.inf)
        self._chances = sizes / max(threshold, LEAST_THRESHOLD)
        self._truncates = inputs.dialect.platform.cpp_library == MICROSOFT  # its draws, to 24 bits
        self._skipped = np.zeros(len(sizes), bool)
        if inputs.dialect.skips_certain_rows:
            self._skipped = (self._chances >= 1) | ~columns[0][:, [G, H]].any(axis=1)

    def factors(self, seed: int, threads: int) -> np.ndarray:
        """Return what each row's g and h are multiplied by: 0 if it is left out."""
        return _factors(self._chances, self._skipped, (seed, threads), self._truncates)


def _threshold(rising: np.ndarray, wanted: int) -> np.float32:
    """Return the size from which a row is certain, such that the chances add up to `wanted`.

    Rounding can let several places qualify, so this bisects as xgboost does.
    """
    totals, count = rising.cumsum(), len(rising)
    low, high = 0, count - 1
    while low <= high:
        last = (low + high) // 2  # of the rows that are not certain
        open_places = np.float32(wanted) - np.float32(count - 1 - last)
        size = totals[last] / open_places if open_places > 0 else np.inf
        if size <= rising[last]:
            high = last - 1
        elif size <= (rising[last + 1] if last + 1 < count else FLOAT32_MAX):
            return np.float32(size)
        else:
            low = last + 1
    return totals[-1] / np.float32(wanted)


@compiled(error_model="numpy")
def _factors(chances: np.ndarray, skipped: np.ndarray, start: tuple, truncates: bool) -> np.ndarray:
    """Each thread starts the generator as if every row before its own had spent a draw."""
    seed, threads = start
    factors, step, mask = np.ones_like(chances), np.uint64(16807), np.uint64(2**63 - 1)
    count, share, unskipped = len(chances), len(chances) // threads, np.uint64(seed)
    for thread in range(threads):
        state = unskipped
        for row in range(thread * share, count if thread == threads - 1 else (thread + 1) * share):
            unskipped = unskipped * step & mask
            if skipped[row]:
                continue
            state, chance = state * step & mask, chances[row]
            drawn = min(np.float32(state) * np.float32(2.0**-63), np.float32(1 - 2**-24))
            if truncates:
                drawn = np.float32(state >> np.uint64(39)) * np.float32(2.0**-24)
            if not chance >= 1:
                factors[row] = np.float32(1) / chance if 0 < chance >= drawn else 0
    return factors
