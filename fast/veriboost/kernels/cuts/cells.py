"""The two quick looks at a long column that spare order-free cuts most of their sorting.

A cell is the range of keys that agree in all but their lowest `bits`. Empty `steps` are all 1.
"""

import numpy as np

from veriboost.kernels.sorting import key_of
from veriboost.native.kernel import inlined, kernel
from veriboost.native.primitives import clear

MARK_BITS = 16


@kernel
def weigh_cells(
    _task: int, _thread: int, values: np.ndarray, steps: np.ndarray, bits: int, weights: np.ndarray
) -> None:
    """Write the weight of every cell there can be, from the lowest key up."""
    clear(weights)
    for i in range(len(values)):
        if values[i] == values[i]:
            weights[(key_of(values[i]) + 2**31) >> bits] += int(steps[i]) if len(steps) else 1


@inlined
def _mark_of(key: int, bits: int) -> int:
    return ((key >> bits) * 0x2545F4914F6CDD1D >> (64 - MARK_BITS)) & (2**MARK_BITS - 1)


@kernel
def sift(
    _task: int,
    _thread: int,
    values: np.ndarray,
    steps: np.ndarray,
    bits: int,
    wanted: np.ndarray,
    marks: np.ndarray,
    n_kept: np.ndarray,
) -> None:
    """Move to the front the values and steps that lie in the wanted cells, and a few others."""
    clear(marks)
    for i in range(len(wanted)):
        marks[_mark_of(wanted[i], bits)] = 1
    count = 0
    for i in range(len(values)):
        value = values[count] = values[i]
        if len(steps):
            steps[count] = steps[i]
        count += marks[_mark_of(key_of(value), bits)]
    n_kept[0] = count
