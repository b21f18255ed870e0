"""Replacing each value by its code: the number of its feature's cuts at or below it."""

import numpy as np

from veriboost.kernels.histograms.bin_matrix import BinLayout, SparseBins
from veriboost.kernels.readers import BLOCK_FEATURES, BLOCK_ROWS, Columns
from veriboost.kernels.sorting import count_at_most
from veriboost.kernels.tasks import ceil_divide
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, aligned_empty
from veriboost.native.primitives import convert, copy, count_true, load, local, splat, store, where

TASK_ROWS = 2048
TASK_FEATURES = 64
_GROUP = 16  # one vector comparison picks among this many cuts
_GROUPED = _GROUP * _GROUP  # a feature with fewer cuts is searched by vectors


class Binning(Record):
    """The cuts of all features end to end, and the codes to be found, column after column."""

    def __init__(
        self,
        task_rows: int,
        starts: np.ndarray,
        cuts: np.ndarray,
        codes: np.ndarray,
        n_threads: int,
    ) -> None:
        self.task_rows, self.cut_starts, self.cuts, self.codes = task_rows, starts, cuts, codes
        self.blocks = aligned_empty((n_threads, BLOCK_FEATURES, BLOCK_ROWS), np.float32)
        self.padded = aligned_empty((n_threads, BLOCK_FEATURES, _GROUPED), np.float32)

    @inlined
    def inner_cuts(self, feature: int) -> np.ndarray:
        """Return a feature's cuts but the last, for values beyond that belong in its bin too."""
        return self.cuts[self.cut_starts[feature] : self.cut_starts[feature + 1] - 1]


@kernel
def bin_values(task: int, thread: int, columns: Columns, binning: Binning) -> None:
    """Find the codes of some rows of some features. Writes `binning.codes`, and its scratch.

    Reference: `method.sketch.bin_value`, `method.boosting.bin_rows`.
    """
    n_features, size = len(binning.cut_starts) - 1, binning.task_rows
    row_task, feature_task = divmod(task, ceil_divide(n_features, TASK_FEATURES))
    block, padded = binning.blocks[thread], binning.padded[thread]
    last = min((feature_task + 1) * TASK_FEATURES, n_features)
    for first in range(feature_task * TASK_FEATURES, last, BLOCK_FEATURES):
        features, longest = range(first, min(first + BLOCK_FEATURES, last)), 0
        for feature in features:
            longest = max(longest, min(columns.length(feature), (row_task + 1) * size))
            _pad(binning.inner_cuts(feature), padded[feature - first])
        for start in range(row_task * size, longest, BLOCK_ROWS):
            stop = min(start + BLOCK_ROWS, longest)
            columns.read_block(first, last, start, stop, block)
            for feature in features:
                count = min(stop, columns.length(feature)) - start
                if count > 0:
                    codes = binning.codes[columns.start(feature) + start :][:count]
                    cuts, place = binning.inner_cuts(feature), feature - first
                    _find_codes(block[place], cuts, padded[place], codes)


@inlined
def _pad(cuts: np.ndarray, padded: np.ndarray) -> None:
    """Copy the cuts, if they are few enough, with infinities to fill a group. Writes `padded`."""
    if len(cuts) < _GROUPED:
        store(padded, len(cuts) & -_GROUP, splat(np.float32(np.inf), _GROUP))
        copy(cuts, padded)


@inlined
def _find_codes(
    values: np.ndarray, cuts: np.ndarray, padded: np.ndarray, codes: np.ndarray
) -> None:
    """Find the codes of the first values of a block's column. Writes `codes`."""
    missing, counts = len(cuts) + 1, local(np.uint8, BLOCK_ROWS)
    if len(cuts) >= _GROUPED:
        for i in range(len(codes)):
            codes[i] = count_at_most(cuts, values[i]) if values[i] == values[i] else missing
        return
    is_grouped = len(cuts) >= 2 * _GROUP
    _count_steps(values, cuts, _GROUP if is_grouped else 1, counts[: (len(codes) + 63) & -64])
    for i in range(len(codes) if is_grouped else 0):
        counts[i] += count_true(load(padded, counts[i], _GROUP) <= values[i])
    for i in range(len(codes)):
        codes[i] = where(values[i] == values[i], counts[i], missing)


@inlined
def _count_steps(values: np.ndarray, cuts: np.ndarray, step: int, counts: np.ndarray) -> None:
    """Count the cuts at or below each value, rounded down to a multiple of `step`.

    Writes `counts`, whose length is a multiple of 64.
    """
    for start in range(0, len(counts), 64):
        vector, count = load(values, start, 64), splat(np.int32(0), 64)
        for last in range(step - 1, len(cuts), step):
            count = where(vector >= cuts[last], last + 1, count)
        store(counts, start, convert(count, np.uint8))


@kernel
def list_rows(tile: int, thread: int, layout: BinLayout, bins: SparseBins) -> None:
    """Transpose one tile's columns, which are consecutive, into rows.

    Writes `bins.row_starts` and `bins.row_slots`.
    """
    first = layout.section_feature_starts[layout.tile_sections[tile]]
    stop = layout.section_feature_starts[layout.tile_sections[tile + 1]]
    starts = bins.row_starts[tile]
    for entry in range(bins.column_starts[first], bins.column_starts[stop]):
        starts[bins.column_rows[entry] + 1] += 1
    # Each row's end begins at its start, and moves up as the row fills.
    starts[0] = place = bins.column_starts[first]
    for row in range(1, len(starts)):
        starts[row], place = place, place + starts[row]
    for feature in range(first, stop):
        first_slot = layout.features[feature].first_slot
        for entry in range(bins.column_starts[feature], bins.column_starts[feature + 1]):
            end = bins.column_rows[entry] + 1
            bins.row_slots[starts[end]] = first_slot + bins.column_codes[entry]
            starts[end] += 1
