"""Dividing each sorted column into bins of about equal length, and adding up a node's rows in them.

These bins decide nothing about a split. They only let `screening` pass over many entries at once.
"""

import numpy as np

from veriboost.kernels.columns.blocks import Blocks, run_around
from veriboost.kernels.sorting import entry_key, entry_payload
from veriboost.kernels.tasks import ceil_divide
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import clear, convert, load, prefetch, shuffle, splat, store

MAX_BINS = 255  # more would not stay in the nearest cache, and fewer would rule out less
GROUP_SIZE = 8  # features whose codes lie side by side, and are added up in one pass
TERMS = 4  # the sums in a slot: of g, h, |g| and 1
_ROWS_AHEAD = 16


class CoarseBins(Record):
    """Where each bin begins in its column, and each cell's code.

    A feature has a slot for missing values, and then one for each bin. A cell's code is the place
    of its slot among the sums of its group.
    """

    def __init__(self, blocks: Blocks, n_rows: int, max_bins: int) -> None:
        n_groups = ceil_divide(len(blocks.lengths), GROUP_SIZE)
        self.blocks = blocks
        self.counts = np.zeros(n_groups * GROUP_SIZE, np.int64)  # of each feature's bins
        self.starts = np.zeros((len(blocks.lengths), max_bins + 1), np.int32)
        self.is_mixed = np.zeros(self.starts.shape, np.uint8)  # whether a bin has several values
        self.missing_codes = np.zeros(len(self.counts), np.int64)
        self.codes = np.empty((n_groups, n_rows * GROUP_SIZE), np.uint16)

    @inlined
    def group_features(self, group: int) -> range:
        """Return the features that make up a group."""
        return range(group * GROUP_SIZE, min((group + 1) * GROUP_SIZE, len(self.starts)))

    @inlined
    def entries(self, feature: int, index: int) -> np.ndarray:
        """Return the entries of one bin."""
        starts = self.starts[feature]
        return self.blocks.column(feature)[starts[index] : starts[index + 1]]


@kernel
def make_bins(group: int, thread: int, bins: CoarseBins) -> None:
    """Divide the columns of one group. Writes `bins`."""
    codes, code = bins.codes[group], 0
    for place in range(GROUP_SIZE):
        feature = group * GROUP_SIZE + place
        bins.missing_codes[feature], is_real = code, feature < len(bins.starts)
        if not is_real or GROUP_SIZE * bins.blocks.lengths[feature] < len(codes):
            for i in range(place, len(codes), GROUP_SIZE):
                codes[i] = code
        code += TERMS
        for index in range(_divide_column(bins, feature) if is_real else 0):
            entries = bins.entries(feature, index)
            for i in range(len(entries)):
                codes[GROUP_SIZE * entry_payload(entries[i]) + place] = code
            code += TERMS


@inlined
def _divide_column(bins: CoarseBins, feature: int) -> int:
    """Find a feature's bins, and count them. Writes `bins.starts`, `is_mixed` and `counts`."""
    column, starts, count = bins.blocks.column(feature), bins.starts[feature], 0
    while starts[count] < len(column):
        start = starts[count]
        stop = starts[count + 1] = _end_of_bin(column, start, len(starts) - 1 - count)
        bins.is_mixed[feature, count] = entry_key(column[start]) != entry_key(column[stop - 1])
        count += 1
    bins.counts[feature] = count
    return count


@inlined
def _end_of_bin(column: np.ndarray, start: int, n_bins_left: int) -> int:
    """Return where a bin ends. Equal keys stay together, and a long run of them has its own bin."""
    size = ceil_divide(len(column) - start, n_bins_left)
    run_start, run_stop = run_around(column, start + size - 1)
    return run_start if run_start > start and run_stop - run_start >= size else run_stop


@compiled
def add_rows(
    bins: CoarseBins, group: int, rows: np.ndarray, gradients: np.ndarray, sums: np.ndarray
) -> None:
    """Add up some rows by their codes in one group. Writes `sums`, which are that group's."""
    codes, ones = bins.codes[group], splat(np.float32(1), 2)
    is_half_empty = len(bins.group_features(group)) <= GROUP_SIZE // 2
    clear(sums)
    for i in range(len(rows)):
        row = rows[i]
        if i + _ROWS_AHEAD < len(rows):
            prefetch(gradients, 2 * rows[i + _ROWS_AHEAD])
            prefetch(codes, GROUP_SIZE * rows[i + _ROWS_AHEAD])
        pair = load(gradients, 2 * row, 2)
        terms = convert(shuffle(pair, shuffle(abs(pair), ones, (0, 2)), (0, 1, 2, 3)), np.float64)
        for place in range(GROUP_SIZE):
            if place == GROUP_SIZE // 2 and is_half_empty:
                break
            code = codes[GROUP_SIZE * row + place]
            store(sums, code, load(sums, code, TERMS) + terms)
