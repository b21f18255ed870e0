"""Tallies: how a column's weight is spread over cells, exactly and so that two can be merged.

A float32 is read as an integer key of the same order. A cell is a range of 2**bits keys. Weights
are whole numbers of steps, and an empty array of steps counts each value once.
"""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.cuts import cells
from veriboost.kernels.sorting import ordered


class Tally(NamedTuple):
    """The cells of a column that hold any weight, and how much each holds."""

    keys: np.ndarray  # int32: where each cell begins, rising
    weights: np.ndarray  # int64; never 0
    n_present: int = 0
    greatest: float = -np.inf  # of all present values, whatever their weight

    def take(self, chosen: np.ndarray) -> "Tally":
        return self._replace(keys=self.keys[chosen], weights=self.weights[chosen])

    def values(self) -> np.ndarray:
        return ordered(self.keys).view(np.float32)


NOTHING = Tally(np.empty(0, np.int32), np.empty(0, np.int64))


def tally(values: np.ndarray, steps: np.ndarray, bits: int) -> Tally:
    """Tally a column, which may be reordered."""
    n_cells = 2 ** (32 - bits)
    cell_by_cell = 16 * len(values) > n_cells  # or else sorting is quicker
    found = _weigh(values, steps, bits) if cell_by_cell else _sort(values, steps, bits)
    n_present = int(np.count_nonzero(values == values))
    return Tally(*found, n_present, np.fmax.reduce(values, initial=-np.inf) + 0)


def tally_within(
    values: np.ndarray, steps: np.ndarray, bits: int, wanted: np.ndarray, wanted_bits: int
) -> Tally:
    """Tally only the values that lie in wider cells, which begin at the keys `wanted`."""
    steps, sieve = steps.copy(), cells.Sieve(wanted, wanted_bits)
    cells.sift(values, steps, sieve).run()
    found = Tally(*_sort(values[: sieve.n_kept[0]], steps[: sieve.n_kept[0]], bits))
    return found.take(np.isin(found.keys & np.int32(-(2**wanted_bits)), wanted))


def merge(first: Tally, second: Tally) -> Tally:
    keys = np.concatenate([first.keys, second.keys])
    order = keys.argsort(kind="stable")
    running = np.concatenate([first.weights, second.weights])[order].cumsum()
    n_present, greatest = first.n_present + second.n_present, max(first.greatest, second.greatest)
    return Tally(*_add_runs(keys[order], running), n_present, greatest)


def _weigh(values: np.ndarray, steps: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    weights = np.empty(2 ** (32 - bits), np.int64)
    cells.weigh_cells(values, steps, bits, weights).run()
    (filled,) = (weights > 0).nonzero()
    return ((filled << bits) - 2**31).astype(np.int32), weights[filled]


def _sort(values: np.ndarray, steps: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    values += np.float32(0)  # turns -0.0 into 0.0
    if len(steps):
        entries = ordered(values.view(np.int32)).astype(np.int64) << 32 | steps.view(np.uint32)
        entries = np.sort(entries[(values == values) & (steps > 0)])
        keys = (entries >> 32).astype(np.int32)
        running = entries.astype(np.uint32).view(np.float32).astype(np.int64).cumsum()
    else:
        values.sort()
        keys = ordered(values[: values.searchsorted(np.float32(np.nan))].view(np.int32))
        running = np.arange(1, len(keys) + 1)
    return _add_runs(keys & np.int32(-(2**bits)), running)


def _add_runs(keys: np.ndarray, running: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys and their weights, from the running weight."""
    is_last = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_last[:-1])
    (lasts,) = is_last.nonzero()
    weights = running[lasts]
    weights[1:] -= weights[:-1].copy()
    return keys[lasts], weights
