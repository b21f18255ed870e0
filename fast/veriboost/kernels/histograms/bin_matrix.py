"""The binned table, dense or sparse, behind the one interface that histogram search uses.

A dense table has one column of codes for each bundle. Most bundles are a single feature; see
`kernels.bins.bundling` for the others. A histogram is a float64 table with a row for each target,
of which an ordinary tree has one. A row has a slot for every code of every bundle, and a slot is a
G followed by an H. Consecutive bundles form a tile. Tiles are built apart, so that wide data gives
many tasks and each task's slots stay in cache. A tile's bundles are grouped again into sections,
which are searched apart.
"""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.growing.state import ROWS_AHEAD, gradient_pair
from veriboost.kernels.readers import SparseColumns
from veriboost.kernels.sorting import count_at_most
from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record, struct
from veriboost.native.primitives import Vector, convert, load, local, prefetch, store
from veriboost.settings.thresholds import ONE_TILE_BUNDLES

NONE = -1
TILE_BUNDLES = ONE_TILE_BUNDLES.limit
CODES_AT_ONCE = 16  # so a tile must be readable this far past its end
_ROWS_LOCATED = 8  # a vector that was only just stored is slow to read in parts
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
    tile_sections: np.ndarray  # each tile's first section
    section_tiles: np.ndarray
    section_slots: np.ndarray  # where each section begins
    section_features: np.ndarray  # the features in order of section, then of index
    section_feature_starts: np.ndarray
    slot_of_code: np.ndarray  # by member of a shared bundle and its code: the member's own slot
    list_starts: np.ndarray  # the inverse of that: the codes behind each of a member's slots
    listed_codes: np.ndarray


class Slots(NamedTuple):
    """The slots of a histogram from one place on, such as the start of a tile or of a feature."""

    histogram: np.ndarray
    first: int


@inlined
def slots_of(slots: Slots, target: int, start: int, stop: int) -> np.ndarray:
    """Return a range of one target's slots."""
    return slots.histogram[target][2 * (slots.first + start) : 2 * (slots.first + stop)]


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


@inlined
def _ring_entry(ring: np.ndarray, i: int) -> np.ndarray:
    """Return where the places of a node's row number `i` wait."""
    return ring[(i * TILE_BUNDLES) & (_RING_SIZE - 1) :]


@inlined
def _locate(codes: np.ndarray, width: int, low: Vector, high: Vector, places: np.ndarray) -> None:
    """Work out where each of a row's codes adds, from its bundle's first slot. Writes `places`."""
    slots = convert(load(codes, 0, CODES_AT_ONCE), np.uint32) + low
    store(places, 0, slots + slots)
    if width > CODES_AT_ONCE:
        slots = convert(load(codes, CODES_AT_ONCE, CODES_AT_ONCE), np.uint32) + high
        store(places, CODES_AT_ONCE, slots + slots)


class DenseBins(Record):
    """Every cell's code, kept twice: by row for histograms, and by bundle for partitioning."""

    width: int  # bundles in a tile; the last tile may use fewer
    tiles: np.ndarray  # each tile's codes, row after row
    bundles: np.ndarray  # (bundles, rows)
    bundle_slots: np.ndarray  # (tiles, TILE_BUNDLES): each bundle's first slot within its tile

    @inlined
    def accumulate(
        self, tile: int, rows: np.ndarray, gradients: np.ndarray, histogram: np.ndarray
    ) -> None:
        """Add the gradients of all but the last `ROWS_AHEAD` rows to one tile's slots.

        Each row's places are worked out a few rows early, into a small ring. Writes `histogram`.
        Reference: `method.splits.histogram`.
        """
        codes, width, n_rows = self.tiles[tile], self.width, len(rows) - ROWS_AHEAD
        n_bundles = min(width, len(self.bundles) - tile * width)
        low = load(self.bundle_slots[tile], 0, CODES_AT_ONCE)
        high = load(self.bundle_slots[tile], CODES_AT_ONCE, CODES_AT_ONCE)
        ring = local(np.uint32, _RING_SIZE)
        for i in range(_ROWS_LOCATED if n_rows else 0):
            _locate(codes[rows[i] * width :], width, low, high, _ring_entry(ring, i))
        for i in range(n_rows):
            coming, near = rows[i + ROWS_AHEAD], i + _ROWS_LOCATED
            prefetch(codes, coming * width)
            prefetch(codes, coming * width + width - 1)
            prefetch(gradients, 2 * coming)
            _locate(codes[rows[near] * width :], width, low, high, _ring_entry(ring, near))
            pair = gradient_pair(gradients, rows[i])
            _add_to_places(histogram, _ring_entry(ring, i), n_bundles, pair)

    @inlined
    def codes_by_row(self, feature: np.record, rows: np.ndarray, spare: np.ndarray) -> np.ndarray:
        """Return the codes of a feature's bundle, indexed by row."""
        return self.bundles[feature.bundle]

    def spare_codes(self) -> np.ndarray:
        return np.empty(0, self.bundles.dtype)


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
        """Add the gradients of all but the last `ROWS_AHEAD` rows to one tile's slots.

        Writes `histogram`. Reference: `method.splits.histogram`.
        """
        starts, slots = self.row_starts[tile], self.row_slots
        for i in range(len(rows) - ROWS_AHEAD):
            prefetch(starts, rows[i + ROWS_AHEAD // 2])
            coming = rows[i + ROWS_AHEAD // 6]
            prefetch(slots, starts[coming])
            prefetch(slots, starts[coming + 1] - 1)
            prefetch(gradients, 2 * coming)
            pair = gradient_pair(gradients, rows[i])
            for entry in range(starts[rows[i]], starts[rows[i] + 1]):
                _add(histogram, 2 * slots[entry], pair)

    @compiled
    def codes_by_row(self, feature: np.record, rows: np.ndarray, spare: np.ndarray) -> np.ndarray:
        """Return `spare`, in which these rows, which rise, now have their codes of a feature."""
        start, stop = self.column_starts[feature.bundle], self.column_starts[feature.bundle + 1]
        entry = start + count_at_most(self.column_rows[start:stop], rows[0] - 1 if len(rows) else 0)
        for i in range(len(rows)):
            while entry < stop and self.column_rows[entry] < rows[i]:
                entry += 1
            is_present = entry < stop and self.column_rows[entry] == rows[i]
            spare[rows[i]] = self.column_codes[entry] if is_present else feature.n_bins
        return spare

    def spare_codes(self) -> np.ndarray:
        return np.empty(self.row_starts.shape[1], self.column_codes.dtype)


BinMatrix = DenseBins | SparseBins
