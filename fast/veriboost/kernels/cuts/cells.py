"""Two passes over a long column that spare the search for true quantiles most of its sorting.

A cell is the range of keys that agree in all but their lowest `bits`. `steps` are the rows' weights
as whole numbers, and are all 1 if the array is empty. `data.quantiles` has the search.
"""

import numpy as np

from veriboost.kernels.sorting import HASH_FACTOR, key_of
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import Vector, clear

_MARK_BITS = 16


@kernel
def weigh_cells(
    _task: int, _thread: int, values: np.ndarray, steps: np.ndarray, bits: int, weights: np.ndarray
) -> None:
    """Add up the weight in every cell there can be, from the lowest key up. Writes `weights`."""
    clear(weights)
    for i in range(len(values)):
        if values[i] == values[i]:
            weights[(key_of(values[i]) + 2**31) >> bits] += int(steps[i]) if len(steps) else 1


@inlined
def _mark_of(key: Vector, bits: int) -> Vector:
    """Hash a key's cell to a place among the marks."""
    return ((key >> bits) * HASH_FACTOR >> (64 - _MARK_BITS)) & (2**_MARK_BITS - 1)


class Sieve(Record):
    """A hashed set of the cells that begin at the keys `wanted`. It has false positives."""

    def __init__(self, wanted: np.ndarray, bits: int) -> None:
        self.bits, self.n_kept = bits, np.zeros(1, np.int64)
        self.marks = np.zeros(2**_MARK_BITS, np.uint8)
        self.marks[_mark_of(wanted.astype(np.int64), bits)] = 1


@kernel
def sift(_task: int, _thread: int, values: np.ndarray, steps: np.ndarray, sieve: Sieve) -> None:
    """Move to the front the values and steps that lie in the wanted cells, and a few others.

    The caller drops those others later. Writes `values`, `steps` and `sieve.n_kept`.
    """
    marks, bits, count = sieve.marks, sieve.bits, 0
    for i in range(len(values)):
        value = values[count] = values[i]
        if len(steps):
            steps[count] = steps[i]
        count += int(marks[_mark_of(key_of(value), bits)])
    sieve.n_kept[0] = count
