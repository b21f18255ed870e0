"""Rounding gradients to a grid on which float64 adds them up exactly.

Each task takes one stretch of one output's (g, h) pairs.
"""

import numpy as np

from veriboost.kernels.tasks import count_row_tasks, task_rows
from veriboost.native.kernel import inlined, kernel
from veriboost.native.primitives import clear, convert, load, shuffle, splat, store, view, where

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


@kernel
def round_to_grid(task: int, thread: int, gradients: np.ndarray, offsets: np.ndarray) -> None:
    """Round in place, by adding and taking away a float64 whose last bit is worth one step."""
    output, pairs = _stretch(gradients, task)
    pair = load(offsets[output], 0, 2)
    offset = shuffle(pair, pair, _EIGHT_TIMES)
    whole = len(pairs) - len(pairs) % 16
    for i in range(0, whole, 16):
        wide = convert(load(pairs, i, 16), np.float64)
        store(pairs, i, convert((wide + offset) - offset, np.float32))
    for i in range(whole, len(pairs)):
        pairs[i] = (pairs[i] + offsets[output, i & 1]) - offsets[output, i & 1]
