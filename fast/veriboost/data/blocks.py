"""Sorting the columns into blocks, once for each data set."""

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.data.reading import read_columns
from veriboost.kernels.columns.blocks import Blocks, sort_columns
from veriboost.kernels.sorting import Sorter
from veriboost.native.thread_pool import get_pool
from veriboost.settings.thresholds import INSERTION_SORT_ENTRIES, NARROW_DIGIT_ENTRIES

_MOST_TASKS = 512
_LEAST_TASK_ENTRIES = 2048


def sorted_blocks(data: Dataset, n_threads: int) -> Blocks:
    """Return each feature's present values in rising order, with their rows."""
    if "blocks" not in data.derived:
        columns, starts = read_columns(data)
        blocks = Blocks(
            entries=np.empty(starts[-1], np.int64),
            starts=starts,
            lengths=np.empty(data.n_features, np.int64),
            task_starts=_balance_tasks(starts),
        )
        job = sort_columns(columns, blocks, Sorter(n_threads, np.diff(starts).max()))
        get_pool(n_threads).run(job, len(blocks.task_starts) - 1)
        for threshold in (INSERTION_SORT_ENTRIES, NARROW_DIGIT_ENTRIES):
            threshold.record(blocks.lengths.max())
        data.derived["blocks"] = blocks
    return data.derived["blocks"]


def _balance_tasks(starts: np.ndarray) -> np.ndarray:
    size = max(starts[-1] // _MOST_TASKS, _LEAST_TASK_ENTRIES)
    inner = np.searchsorted(starts, np.arange(size, starts[-1], size))
    return np.unique([0, *inner, len(starts) - 1])
