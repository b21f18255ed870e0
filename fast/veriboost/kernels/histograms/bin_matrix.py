"""The binned table, dense or sparse, behind the one interface that histogram search uses.

A dense table has one column of codes for each bundle. Most bundles are a single feature; see
`kernels.bins.bundling` for the others. A histogram is a float64 array with a slot for every code of
every bundle, and a slot is a G followed by an H. Consecutive bundles form a tile. Tiles are built
and searched apart, so that wide data gives many tasks and each task's slots stay in cache.
"""

import numpy as np

from veriboost.kernels.growing.state import gradient_pair
from veriboost.kernels.readers import SparseColumns
from veriboost.kernels.sorting import count_at_most
from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record, struct
from veriboost.native.primitives import Vector, convert, load, local, prefetch, store
from veriboost.settings.thresholds import ONE_TILE_BUNDLES

NONE = -1
TILE_BUNDLES = ONE_TILE_BUNDLES.limit
CODES_AT_ONCE = 16  # so a tile must be readable this far past its end
_ROWS_AHEAD = 24  # below the root, rows lie scattered and must be asked for early
_ROWS_LOCATED = 4  # a vector that was only just stored is slow to read in parts
_RING_SIZE = 2 * _ROWS_LOCATED * TILE_BUNDLES

# Where one feature is found, among the cuts, the bundles and the slots.
FEATURE = struct(
    first_slot=np.int64,  # of its bundle, within the tile
    first_cut=np.int64,
    lower_bound=np.float32,
    n_bins=np.int32,
    bundle=np.int32,
    n_codes=np.int32,  # of its bundle
    member=np.int32,  # its row of `slot_of_code`, or NONE if it has a bundle to itself
    first_list=np.int32,  # where its slots' lists of codes begin, if it shares a bundle
    implied_slot=np.int32,  # the slot found by subtraction, if it shares a bundle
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
    slot_of_code: np.ndarray  # by member of a shared bundle and its code: the member's own slot
    list_starts: np.ndarray  # the inverse of that: the codes behind each of a member's slots
    listed_codes: np.ndarray


@inlined
def _add(histogram: np.ndarray, place: int, pair: Vector) -> None:
    """Add a row's g and h to one slot. Writes `histogram`."""
    store(histogram, place, load(histogram, place, 2) + pair)


@inlined
def _add_to_places(histogram: np.ndarray, places: np.ndarray, count: int, pair: Vector) -> None:
    """Add a row to its slots, in runs of constant lengths that LLVM unrolls. Writes `histogram`."""
    if count >= 16:
        places = _add_run(histogram, places, 16, pair)
    if count == 32:
        places = _add_run(histogram, places, 16, pair)
    if count & 8:
        places = _add_run(histogram, places, 8, pair)
    if count & 4:
        places = _add_run(histogram, places, 4, pair)
    if count & 2:
        places = _add_run(histogram, places, 2, pair)
    if count & 1:
        _add(histogram, places[0], pair)


@inlined
def _add_run(histogram: np.ndarray, places: np.ndarray, length: int, pair: Vector) -> np.ndarray:
    """Add a row to its next few slots, and return the places that remain. Writes `histogram`."""
    for i in range(np.int64(length)):
        _add(histogram, places[i], pair)
    return places[length:]


class DenseBins(Record):
    """Every cell's code, kept twice: by row for histograms, and by bundle for partitioning."""

    width: int  # bundles in a tile; the last tile may use fewer
    tiles: np.ndarray  # each tile's codes, row after row
    bundles: np.ndarray  # (bundles, rows)
    bundle_slots: np.ndarray  # (tiles, TILE_BUNDLES): each bundle's first slot within its tile

    @compiled
    def accumulate(
        self, tile: int, rows: np.ndarray, gradients: np.ndarray, histogram: np.ndarray
    ) -> None:
        """Add the rows' gradients to one tile's slots.

        Each row's places are worked out a few rows early, into a small ring. Writes `histogram`.
        Reference: `method.splits.histogram`.
        """
        codes, width = self.tiles[tile], self.width
        n_bundles = min(width, len(self.bundles) - tile * width)
        ring, turn = local(np.uint32, _RING_SIZE), 0
        for i in range(-_ROWS_LOCATED, len(rows)):
            if i + _ROWS_AHEAD < len(rows):
                coming = rows[i + _ROWS_AHEAD]
                prefetch(codes, coming * width)
                prefetch(codes, coming * width + width - 1)
                prefetch(gradients, 2 * coming)
            if i + _ROWS_LOCATED < len(rows):
                self.locate(tile, rows[i + _ROWS_LOCATED], ring[turn ^ (_RING_SIZE // 2) :])
            if i >= 0:
                _add_to_places(histogram, ring[turn:], n_bundles, gradient_pair(gradients, rows[i]))
            turn = (turn + TILE_BUNDLES) & (_RING_SIZE - 1)

    @inlined
    def locate(self, tile: int, row: int, places: np.ndarray) -> None:
        """Work out where in the histogram each of a row's codes adds. Writes `places`."""
        for first in range(0, TILE_BUNDLES, CODES_AT_ONCE):
            codes = load(self.tiles[tile], row * self.width + first, CODES_AT_ONCE)
            slots = convert(codes, np.uint32) + load(self.bundle_slots[tile], first, CODES_AT_ONCE)
            store(places, first, slots + slots)
            if self.width <= CODES_AT_ONCE:
                break

    @compiled
    def mark(self, bundle: int, goes_left: np.ndarray, rows: np.ndarray, marks: np.ndarray) -> None:
        """Note for each of the rows whether its code goes left. Writes `marks`."""
        codes = self.bundles[bundle]
        for i in range(len(rows)):
            marks[i] = goes_left[codes[rows[i]]]


class SparseBins(Record):
    """The codes of the present cells, kept by row and by column. Missing values have no slot."""

    def __init__(
        self, columns: SparseColumns, codes: np.ndarray, shape: tuple[int, int], slot_type: np.dtype
    ) -> None:
        self.column_starts, self.column_rows = columns.starts, columns.rows
        self.column_codes = codes
        self.row_starts = np.zeros(shape, np.int64)  # (tiles, rows + 1)
        self.row_slots = np.empty(len(codes), slot_type)  # counted within the tile

    @compiled
    def accumulate(
        self, tile: int, rows: np.ndarray, gradients: np.ndarray, histogram: np.ndarray
    ) -> None:
        """Add the rows' gradients to one tile's slots.

        Writes `histogram`. Reference: `method.splits.histogram`.
        """
        starts, slots = self.row_starts[tile], self.row_slots
        for i in range(len(rows)):
            prefetch(starts, rows[min(i + _ROWS_AHEAD, len(rows) - 1)])
            coming = rows[min(i + _ROWS_AHEAD // 3, len(rows) - 1)]
            prefetch(slots, starts[coming])
            prefetch(slots, starts[coming + 1] - 1)
            prefetch(gradients, 2 * coming)
            pair = gradient_pair(gradients, rows[i])
            for entry in range(starts[rows[i]], starts[rows[i] + 1]):
                _add(histogram, 2 * slots[entry], pair)

    @compiled
    def mark(self, bundle: int, goes_left: np.ndarray, rows: np.ndarray, marks: np.ndarray) -> None:
        """Note for each of the rows, which rise, whether its code goes left. Writes `marks`."""
        start, stop = self.column_starts[bundle], self.column_starts[bundle + 1]
        entry = start + count_at_most(self.column_rows[start:stop], rows[0] - 1 if len(rows) else 0)
        for i in range(len(rows)):
            while entry < stop and self.column_rows[entry] < rows[i]:
                entry += 1
            is_present = entry < stop and self.column_rows[entry] == rows[i]
            code = self.column_codes[entry] if is_present else len(goes_left) - 1
            marks[i] = goes_left[code]


BinMatrix = DenseBins | SparseBins
