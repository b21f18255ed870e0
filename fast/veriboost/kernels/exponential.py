"""The C library's `expf`, bit for bit, several times as fast.

`expf` works in float64 and rounds once. So does this, sixteen at a time. The two can round
differently only next to the midpoint of two floats, and there the library itself is asked.
"""

import math

import numpy as np

from veriboost.kernels.c_library import CLibrary
from veriboost.kernels.tasks import part
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.primitives import Vector, bits, convert, load, lowest_bit, reinterpret, store

_LANES = 16
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the low bits
_LOG_2 = math.log(2)
_TAYLOR = tuple(1 / math.factorial(power) for power in range(9, -1, -1))
_DOUBT = 2.0**-32  # above each library's relative error before rounding (1.0e-10) plus ours (1e-11)
_NORMAL_RANGE = 80


@compiled
def exponentiate(values: np.ndarray, library: CLibrary) -> None:
    """Replace float32 values by their exponentials. Writes `values`.

    A result stands only if the two ends of its interval of doubt round to the same float.
    Reference: `arithmetic.libm.call`.
    """
    whole = len(values) - len(values) % _LANES
    for start in range(0, whole, _LANES):
        x = load(values, start, _LANES)
        result = _exp(convert(x, np.float64))
        rounded = convert(result * (1 - _DOUBT), np.float32)
        is_sure = (rounded == convert(result * (1 + _DOUBT), np.float32)) & (abs(x) < _NORMAL_RANGE)
        store(values, start, rounded)
        doubtful = bits(~is_sure)
        while doubtful:
            values[start + lowest_bit(doubtful)] = library.exp(x[lowest_bit(doubtful)])
            doubtful &= doubtful - 1
    for i in range(whole, len(values)):
        values[i] = library.exp(values[i])


@inlined
def _exp(x: Vector) -> Vector:
    """Return 2^k · e^r, where x = k·log 2 + r."""
    shifted = x * (1 / _LOG_2) + _ROUNDER
    remainder = x - (shifted - _ROUNDER) * _LOG_2
    # The even and the odd powers are added up apart, which halves the wait for each product.
    square = remainder * remainder
    odd, even = square * _TAYLOR[0] + _TAYLOR[2], square * _TAYLOR[1] + _TAYLOR[3]
    for i in range(4, len(_TAYLOR), 2):
        odd, even = odd * square + _TAYLOR[i], even * square + _TAYLOR[i + 1]
    series = odd * remainder + even
    power = reinterpret(shifted, np.int64) << 52
    return reinterpret(reinterpret(series, np.int64) + power, np.float64)


@kernel
def take_logarithms(
    task: int, thread: int, n_tasks: int, values: np.ndarray, library: CLibrary
) -> None:
    """Replace one task's part of the values by their logarithms. Writes `values`."""
    start, stop = part(len(values), n_tasks, task)
    for i in range(start, stop):
        values[i] = library.log(values[i])
