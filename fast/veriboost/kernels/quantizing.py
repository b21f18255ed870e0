"""Rounding gradients to a grid on which float64 adds them up exactly, for `order_free`.

`gradients` is float32 of shape (outputs, rows, 2). Each task takes some rows of one output.
"""

import numpy as np

from veriboost.kernels.tasks import count_row_tasks, task_rows
from veriboost.native.kernel import inlined, kernel
from veriboost.native.primitives import view

_MAGNITUDE = 2**31 - 1


@inlined
def _task_pairs(gradients: np.ndarray, task: int) -> tuple[int, np.ndarray]:
    """Return a task's output, and the g and h of its rows in turn."""
    output, index = divmod(task, count_row_tasks(gradients.shape[1]))
    start, stop = task_rows(gradients.shape[1], index)
    return output, view(gradients[output][start:stop], np.float32)


@kernel
def find_largest(task: int, thread: int, gradients: np.ndarray, largest: np.ndarray) -> None:
    """Find the bits of the greatest |g| and |h|. Writes `largest`.

    As integers, the bits of NaN exceed all others, so no NaN goes unnoticed.
    """
    words = view(_task_pairs(gradients, task)[1], np.int32)
    g = h = np.int32(0)
    for i in range(len(words) >> 1):
        g = max(g, np.int32(words[2 * i] & _MAGNITUDE))
        h = max(h, np.int32(words[2 * i + 1] & _MAGNITUDE))
    largest[task, 0], largest[task, 1] = g, h


@kernel
def round_to_grid(task: int, thread: int, gradients: np.ndarray, steps: np.ndarray) -> None:
    """Round to whole steps, by adding and taking away a float64 whose last bit is worth one.

    A positive hessian keeps at least one step, as xgboost floors its own. Writes `gradients`.
    Reference: `extensions.order_free.gradients_on_grid`.
    """
    output, pairs = _task_pairs(gradients, task)
    least = steps[output, 1]
    g_offset, h_offset = 1.5 * 2.0**52 * steps[output, 0], 1.5 * 2.0**52 * least
    for i in range(len(pairs) >> 1):
        g, h = pairs[2 * i], pairs[2 * i + 1]
        nearest = (h + h_offset) - h_offset
        pairs[2 * i] = (g + g_offset) - g_offset
        pairs[2 * i + 1] = least if (h > 0) & (nearest < least) else nearest
