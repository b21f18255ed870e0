"""Copying a large table of floats, with every thread and in one pass."""

import numpy as np

from veriboost.kernels.tasks import part
from veriboost.native.kernel import kernel
from veriboost.native.thread_pool import get_pool

CELLS_PER_TASK = 2**19  # a huge page of the copy, which its first writer has to clear


@kernel
def _convert_cells(
    task: int,
    thread: int,
    source: np.ndarray,
    missing: np.float32,
    target: np.ndarray,
    n_infinite: np.ndarray,
) -> None:
    """Convert one task's cells, and count the infinite. Writes `target` and `n_infinite`."""
    start, stop = part(len(source), len(n_infinite), task)
    source, target = source[start:stop], target[start:stop]
    count = 0
    for i in range(len(source)):
        value = np.float32(source[i])
        value = np.float32(np.nan) if value == missing else value
        count += abs(value) == np.float32(np.inf)
        target[i] = value
    n_infinite[task] = count


def convert_table(
    table: np.ndarray, missing: np.float32, n_threads: int
) -> tuple[np.ndarray, bool]:
    """Return a contiguous table as float32 with NaN for `missing`, and whether none is infinite."""
    converted = np.empty_like(table, np.float32)
    n_infinite = np.empty(-(-table.size // CELLS_PER_TASK), np.int64)
    job = _convert_cells(table.ravel("K"), missing, converted.ravel("K"), n_infinite)
    get_pool(n_threads).run(job, len(n_infinite))
    return converted, not n_infinite.any()
