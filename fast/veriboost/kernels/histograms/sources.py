"""Binned features, dense or sparse, behind the one interface that histogram search uses.

A histogram is a row of slots, each a G and an H. It is cut into tiles, which are built and searched
apart, so that wide data gives many tasks and each task's slots stay in cache.
"""

import numpy as np

from veriboost.kernels.growing.rows import count_below
from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record, struct
from veriboost.native.primitives import Vector, convert, load, prefetch, store, view

NONE = -1
_ROWS_AHEAD = 24  # below the root, rows lie scattered and must be asked for early

FEATURE = struct(
    first_slot=np.int64,  # of its lane, within the tile
    first_cut=np.int64,
    lower_bound=np.float32,
    n_bins=np.int32,
    lane=np.int32,
    n_codes=np.int32,  # of its lane
    bundle=np.int32,  # its row of `slot_of_code`, or NONE if it has a lane to itself
    first_list=np.int32,  # where its slots' lists of codes begin, if it shares a lane
    implied_slot=np.int32,  # the slot found by subtraction, if it shares a lane
    has_missing=np.bool_,
    categorical=np.bool_,
)


class BinLayout(Record):
    """Where each feature's bins lie in a histogram, and the thresholds that they stand for."""

    features: np.ndarray  # FEATURE
    cuts: np.ndarray
    tile_slots: np.ndarray  # where each tile begins
    tile_features: np.ndarray  # the features in order of tile, then of index
    tile_feature_starts: np.ndarray
    slot_of_code: np.ndarray
    list_starts: np.ndarray
    listed_codes: np.ndarray


@inlined
def _add(histogram: np.ndarray, slot: int, pair: Vector) -> None:
    store(histogram, 2 * slot, load(histogram, 2 * slot, 2) + pair)


@inlined
def _pair(gradients: np.ndarray, row: int) -> Vector:
    return convert(load(gradients, 2 * row, 2), np.float64)


@inlined
def _place(out: np.ndarray, i: int, n_left: int, row: int, goes_left: int) -> int:
    """Put the i-th row at the front or the back of `out`, without a branch."""
    out[n_left] = out[len(out) - 1 - i + n_left] = row
    return n_left + goes_left


class DenseBins(Record):
    """Every cell's code, kept twice: by row for histograms, and by lane for partitioning."""

    tiles: np.ndarray  # (tiles, rows, width)
    lanes: np.ndarray  # (lanes, rows)
    lane_slots: np.ndarray  # each lane's first slot within its tile

    @compiled
    def accumulate(
        self, tile: int, rows: np.ndarray, gradients: np.ndarray, histogram: np.ndarray
    ) -> None:
        """Add the rows' gradients to one tile's slots."""
        table = self.tiles[tile]
        width = table.shape[1]
        slots = self.lane_slots[tile * width : min((tile + 1) * width, len(self.lanes))]
        memory, row_bytes = view(table, np.uint8), len(view(table[0], np.uint8))
        for i in range(len(rows)):
            coming = rows[min(i + _ROWS_AHEAD, len(rows) - 1)]
            prefetch(memory, coming * row_bytes)
            prefetch(memory, (coming + 1) * row_bytes - 1)
            prefetch(gradients, 2 * coming)
            codes, pair = table[rows[i]], _pair(gradients, rows[i])
            for lane in range(len(slots)):
                _add(histogram, slots[lane] + codes[lane], pair)

    @compiled
    def divide(self, lane: int, goes_left: np.ndarray, rows: np.ndarray, out: np.ndarray) -> int:
        """Put the rows whose code goes left at the front of `out`, and count them.

        The others go to the back, in reverse order.
        """
        codes, n_left = self.lanes[lane], 0
        for i in range(len(rows)):
            n_left = _place(out, i, n_left, rows[i], goes_left[codes[rows[i]]])
        return n_left


class SparseBins(Record):
    """The present cells only, kept twice as well. Missing values have no slot."""

    row_starts: np.ndarray  # (tiles, rows + 1)
    row_slots: np.ndarray
    column_starts: np.ndarray
    column_rows: np.ndarray
    column_codes: np.ndarray

    @compiled
    def accumulate(
        self, tile: int, rows: np.ndarray, gradients: np.ndarray, histogram: np.ndarray
    ) -> None:
        starts, slots = self.row_starts[tile], self.row_slots
        for i in range(len(rows)):
            prefetch(starts, rows[min(i + _ROWS_AHEAD, len(rows) - 1)])
            coming = rows[min(i + _ROWS_AHEAD // 3, len(rows) - 1)]
            prefetch(slots, starts[coming])
            prefetch(slots, starts[coming + 1] - 1)
            prefetch(gradients, 2 * coming)
            pair = _pair(gradients, rows[i])
            for entry in range(starts[rows[i]], starts[rows[i] + 1]):
                _add(histogram, slots[entry], pair)

    @compiled
    def divide(self, lane: int, goes_left: np.ndarray, rows: np.ndarray, out: np.ndarray) -> int:
        start, stop = self.column_starts[lane], self.column_starts[lane + 1]
        entry = start + count_below(self.column_rows[start:stop], rows[0] if len(rows) else 0)
        n_left = 0
        for i in range(len(rows)):
            while entry < stop and self.column_rows[entry] < rows[i]:
                entry += 1
            is_present = entry < stop and self.column_rows[entry] == rows[i]
            code = self.column_codes[entry] if is_present else len(goes_left) - 1
            n_left = _place(out, i, n_left, rows[i], goes_left[code])
        return n_left


Bins = DenseBins | SparseBins
