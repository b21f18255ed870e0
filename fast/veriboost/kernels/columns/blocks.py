"""Column blocks: each feature's present values, sorted once, with their row numbers."""

import numpy as np

from veriboost.kernels.readers import Columns
from veriboost.kernels.sorting import (
    entry_key,
    entry_payload,
    key_of,
    make_entry,
    sort_entries,
    value_of,
)
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record


class Blocks(Record):
    entries: np.ndarray  # see kernels.sorting
    starts: np.ndarray
    lengths: np.ndarray
    task_starts: np.ndarray  # features grouped into tasks of about equal size

    @inlined
    def column(self, feature: int) -> np.ndarray:
        start = self.starts[feature]
        return self.entries[start : start + self.lengths[feature]]

    @inlined
    def task_features(self, task: int) -> range:
        return range(self.task_starts[task], self.task_starts[task + 1])


@kernel
def sort_columns(
    task: int,
    thread: int,
    columns: Columns,
    blocks: Blocks,
    spare: np.ndarray,
    counters: np.ndarray,
) -> None:
    """Fill the entries and lengths of `blocks`."""
    for feature in blocks.task_features(task):
        entries = blocks.entries[blocks.starts[feature] :]
        count = 0
        for i in range(columns.length(feature)):
            value = columns.value(feature, i)
            entries[count] = make_entry(key_of(value), columns.row(feature, i))
            count += value == value
        blocks.lengths[feature] = count
        sort_entries(entries[:count], spare[thread], counters[thread])


@kernel
def bin_entries(
    task: int, thread: int, blocks: Blocks, cut_starts: np.ndarray, cuts: np.ndarray, binned: Blocks
) -> None:
    """Copy the entries with bins in place of their values."""
    for feature in blocks.task_features(task):
        source, target = blocks.column(feature), binned.column(feature)
        inner, code = cuts[cut_starts[feature] : cut_starts[feature + 1] - 1], 0
        for i in range(len(source)):
            while code < len(inner) and inner[code] <= value_of(entry_key(source[i])):
                code += 1
            target[i] = make_entry(code, entry_payload(source[i]))
