"""Column blocks, as in the XGBoost paper: each feature's present values, sorted once."""

import numpy as np

from veriboost.kernels.readers import Columns
from veriboost.kernels.sorting import (
    Sorter,
    count_at_most,
    entry_key,
    entry_payload,
    key_of,
    make_entry,
    value_of,
)
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record


class Blocks(Record):
    """The sorted columns, laid end to end. A column with missing values leaves a gap after it."""

    entries: np.ndarray  # a value's key and its row: see kernels.sorting
    starts: np.ndarray
    lengths: np.ndarray
    task_starts: np.ndarray  # features grouped into tasks of about equal size

    @inlined
    def column(self, feature: int) -> np.ndarray:
        """Return a feature's entries."""
        start = self.starts[feature]
        return self.entries[start : start + self.lengths[feature]]

    @inlined
    def task_features(self, task: int) -> range:
        """Return the features that make up a task."""
        return range(self.task_starts[task], self.task_starts[task + 1])


@compiled
def run_of(column: np.ndarray, key: int) -> tuple[int, int]:
    """Return the start and stop of the entries with this key, or twice the place where they fit."""
    below = count_at_most(column, make_entry(key, 0) - 1)
    return below, count_at_most(column, make_entry(key, -1))


@inlined
def run_around(column: np.ndarray, position: int) -> tuple[int, int]:
    """Return the start and stop of the entries that have the same key as this one."""
    key = entry_key(column[position])
    is_first = position == 0 or entry_key(column[position - 1]) != key
    is_last = position + 1 == len(column) or entry_key(column[position + 1]) != key
    return (position, position + 1) if is_first and is_last else run_of(column, key)


@kernel
def sort_columns(task: int, thread: int, columns: Columns, blocks: Blocks, sorter: Sorter) -> None:
    """Sort the present values of one task's columns.

    Writes `blocks.entries` and `blocks.lengths`.
    """
    for feature in blocks.task_features(task):
        entries = blocks.entries[blocks.starts[feature] :]
        count = 0
        for i in range(columns.length(feature)):
            value = columns.value(feature, i)
            entries[count] = make_entry(key_of(value), columns.row(feature, i))
            count += value == value
        blocks.lengths[feature] = count
        sorter.sort(entries[:count], thread)


@kernel
def bin_entries(
    task: int, thread: int, blocks: Blocks, cut_starts: np.ndarray, cuts: np.ndarray, binned: Blocks
) -> None:
    """Copy one task's columns, with the number of its bin in place of each key.

    Writes `binned.entries`. Reference: `method.sketch.bin_value`.
    """
    for feature in blocks.task_features(task):
        source, target = blocks.column(feature), binned.column(feature)
        inner, code = cuts[cut_starts[feature] : cut_starts[feature + 1] - 1], 0
        for i in range(len(source)):
            while code < len(inner) and inner[code] <= value_of(entry_key(source[i])):
                code += 1
            target[i] = make_entry(code, entry_payload(source[i]))
