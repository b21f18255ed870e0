"""Rounding gradients to a grid on which float64 adds them up exactly.

Each task takes one stretch of one output's (g, h) pairs.
"""

import numpy as np

from veriboost.kernels.tasks import count_row_tasks, task_rows
from veriboost.native.kernel import inlined, kernel
from veriboost.native.primitives import (
    Vector,
    clear,
    convert,
    load,
    shuffle,
    splat,
    store,
    view,
    where,
)

_MAGNITUDE = 2**31 - 1
_EIGHT_TIMES = (0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1)


@inlined
def _stretch(gradients: np.ndarray, task: int) -> tuple[int, np.ndarray]:
    output, index = divmod(task, count_row_tasks(gradients.shape[1]))
    start, stop = task_rows(gradients.shape[1], index)
    return output, view(gradients[output], np.float32)[2 * start : 2 * stop]


@kernel
def find_largest(task: int, thread: int, gradients: np.ndarray, largest: np.ndarray) -> None:
    """Write the bits of the greatest |g| and |h|. As integers, those of NaN exceed all others."""
    words, result = view(_stretch(gradients, task)[1], np.int32), largest[task]
    greatest = splat(np.int32(0), 16)
    whole = len(words) - len(words) % 16
    for i in range(0, whole, 16):
        sizes = load(words, i, 16) & _MAGNITUDE
        greatest = where(sizes > greatest, sizes, greatest)
    clear(result)
    for lane in range(16):
        result[lane & 1] = max(result[lane & 1], greatest[lane])
    for i in range(whole, len(words)):
        result[i & 1] = max(result[i & 1], words[i] & _MAGNITUDE)


@inlined
def _rounded(pairs: Vector, offset: Vector, least: Vector) -> Vector:
    """Add and take away a float64 whose last bit is worth one step."""
    wide = convert(pairs, np.float64)
    nearest = (wide + offset) - offset
    return convert(where((wide > 0) & (nearest < least), least, nearest), np.float32)


@kernel
def round_to_grid(task: int, thread: int, gradients: np.ndarray, steps: np.ndarray) -> None:
    """Round in place. A positive hessian keeps at least one step, as xgboost floors its own."""
    output, pairs = _stretch(gradients, task)
    step = load(steps[output], 0, 2)
    offset, least = 1.5 * 2.0**52 * step, shuffle(splat(0.0, 2), step, (0, 3))
    offsets, leasts = shuffle(offset, offset, _EIGHT_TIMES), shuffle(least, least, _EIGHT_TIMES)
    whole = len(pairs) - len(pairs) % 16
    for i in range(0, whole, 16):
        store(pairs, i, _rounded(load(pairs, i, 16), offsets, leasts))
    for i in range(whole, len(pairs), 2):
        store(pairs, i, _rounded(load(pairs, i, 2), offset, least))
