"""Replacing each value by its code: the number of its feature's cuts at or below it."""

import numpy as np

from veriboost.kernels.histograms.bin_matrix import BinLayout, SparseBins
from veriboost.kernels.readers import Columns
from veriboost.kernels.sorting import GROUP, count_at_most, count_by_groups
from veriboost.kernels.tasks import ceil_divide
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import copy, load, local, where

TASK_ROWS = 2048
TASK_FEATURES = 64
_GROUPED = GROUP * GROUP  # a feature with fewer cuts is searched by vectors
_PADDED = _GROUPED + GROUP


class Binning(Record):
    """The cuts of all features end to end, and the codes to be found, column after column."""

    task_rows: int
    cut_starts: np.ndarray
    cuts: np.ndarray
    codes: np.ndarray


@kernel
def bin_values(task: int, thread: int, columns: Columns, binning: Binning) -> None:
    """Find the codes of one block of rows and features. Writes `binning.codes`.

    Reference: `method.sketch.bin_value`, `method.boosting.bin_rows`.
    """
    starts, size, padded = binning.cut_starts, binning.task_rows, local(np.float32, _PADDED)
    row_block, feature_block = divmod(task, ceil_divide(len(starts) - 1, TASK_FEATURES))
    first = feature_block * TASK_FEATURES
    for feature in range(first, min(first + TASK_FEATURES, len(starts) - 1)):
        block = range(row_block * size, min((row_block + 1) * size, columns.length(feature)))
        # The last cut bounds the last bin, but values beyond it belong there too.
        cuts = binning.cuts[starts[feature] : starts[feature + 1] - 1]
        codes, missing = binning.codes[columns.start(feature) :], len(cuts) + 1
        if len(cuts) < _GROUPED:
            _pad(cuts, padded)
            group_ends = load(padded, _GROUPED, GROUP)
            for i in block:
                value = columns.value(feature, i)
                code = count_by_groups(group_ends, padded, value)
                codes[i] = where(value == value, code, missing)
        else:
            for i in block:
                value = columns.value(feature, i)
                codes[i] = count_at_most(cuts, value) if value == value else missing


@inlined
def _pad(cuts: np.ndarray, padded: np.ndarray) -> None:
    """Lay out the cuts for `count_by_groups`, followed by their groups' ends. Writes `padded`."""
    for i in range(_GROUPED):
        padded[i] = np.inf
    copy(cuts, padded)
    for group in range(GROUP):
        padded[_GROUPED + group] = padded[GROUP * group + GROUP - 1]


@kernel
def list_rows(tile: int, thread: int, layout: BinLayout, bins: SparseBins) -> None:
    """Transpose one tile's columns, which are consecutive, into rows.

    Writes `bins.row_starts` and `bins.row_slots`.
    """
    first, stop = layout.tile_feature_starts[tile], layout.tile_feature_starts[tile + 1]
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
