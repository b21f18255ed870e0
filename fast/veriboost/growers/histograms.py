"""Split search over histograms, for hist and approx."""

import numpy as np

from veriboost.data.bins import Binned
from veriboost.growers.grower import Phase
from veriboost.kernels.growing.scan import SCAN_PADDING
from veriboost.kernels.growing.state import (
    BUILD,
    DIVIDE,
    GATHER,
    REDUCE,
    SEARCH,
    SERIAL,
    GrowingTree,
)
from veriboost.kernels.histograms import building, partition
from veriboost.kernels.histograms.categories import CategoryScratch, NoCategories
from veriboost.kernels.histograms.searching import SearchScratch, search_histograms
from veriboost.kernels.sorting import SORT_COUNTERS
from veriboost.kernels.tasks import MAX_TASKS
from veriboost.native.layout import aligned_empty

_CACHE_BYTES = 2**28
_MOST_PLACES = 1024
_MOST_FAMILIES = 514  # two for each node of a step, and the margin that planning leaves


class HistogramSearch:
    def __init__(self, tree: GrowingTree, binned: Binned, distributed: bool = False) -> None:
        self._tree, self._layout, self._bins = tree, binned.layout, binned.bins
        self._n_threads = len(tree.found)
        self.histograms = _make_histograms(binned, len(tree.rows), len(tree.nodes), distributed)

    def searching(self) -> list[Phase]:
        return self.building() + self.scanning()

    def building(self) -> list[Phase]:
        tree, layout, histograms = self._tree, self._layout, self.histograms
        return [
            (building.plan_histograms(tree, layout, histograms), SERIAL),
            (building.build_chunk(tree, layout, histograms, self._bins), BUILD),
            (building.add_chunks(histograms), REDUCE),
        ]

    def scanning(self) -> list[Phase]:
        layout, most_bins = self._layout, int(self._layout.features["n_bins"].max())
        scratch = SearchScratch(
            tiles=self._doubles(2 * int(np.diff(layout.tile_slots).max())),
            slots=self._doubles(2 * most_bins + 2),
            upward=self._doubles(2 * most_bins + SCAN_PADDING),
            downward=self._doubles(2 * most_bins + SCAN_PADDING),
        )
        categories = self._category_scratch(most_bins)
        job = search_histograms(
            self._tree, layout, self.histograms, self._bins, scratch, categories
        )
        return [(job, SEARCH)]

    def partitioning(self) -> list[Phase]:
        tree, layout = self._tree, self._layout
        most_codes = int(layout.features["n_codes"].max())
        division = partition.Division(
            pieces=np.empty(MAX_TASKS + _MOST_FAMILIES, partition.PIECE),
            marks=aligned_empty(len(tree.rows), np.uint8),
            lane_orders=partition.LANE_ORDERS,
            routes=aligned_empty((2 * self._n_threads, _whole_lines(most_codes + 1)), np.uint8),
        )
        return [
            (partition.plan_partition(tree, division.pieces), SERIAL),
            (partition.divide_piece(tree, layout, self._bins, division), DIVIDE),
            (partition.gather_piece(tree, division), GATHER),
        ]

    def _doubles(self, count: int) -> np.ndarray:
        return aligned_empty((self._n_threads, _whole_lines(count)), np.float64)

    def _category_scratch(self, most_bins: int) -> CategoryScratch | NoCategories:
        if not self._layout.features["categorical"].any():
            return NoCategories()
        return CategoryScratch(
            running=self._doubles(4 * most_bins + SCAN_PADDING),
            order=self._doubles(most_bins).view(np.int64),
            spare=self._doubles(most_bins).view(np.int64),
            counters=np.empty((self._n_threads, SORT_COUNTERS), np.uint32),
        )


def _whole_lines(count: int) -> int:
    """Round up, so that no two threads' rows share a cache line."""
    return (count + 63) // 64 * 64


def _make_histograms(
    binned: Binned, n_rows: int, capacity: int, distributed: bool
) -> building.Histograms:
    n_slots, n_tiles = int(binned.layout.tile_slots[-1]), len(binned.layout.tile_slots) - 1
    size = _whole_lines(2 * n_slots)
    n_places = int(np.clip(_CACHE_BYTES // (8 * size), 2, min(_MOST_PLACES, capacity // 2 + 1)))
    # When distributed, even a small family needs a chunk.
    n_families = min(n_places, _MOST_FAMILIES) if distributed else _MOST_FAMILIES
    break_even_rows = int(n_slots / binned.additions_per_row) + 1
    # A chunk is planned for at least eight times that many rows, and on average is half full.
    n_chunks = min(2 * MAX_TASKS // n_tiles, n_rows // (4 * break_even_rows) + 1)
    n_chunks += n_families * distributed
    return building.Histograms(
        break_even_rows=break_even_rows,
        distributed=distributed,
        plan=np.zeros(1, building.PLAN),
        families=np.empty(n_families, building.FAMILY),
        chunked=np.empty(_MOST_FAMILIES, np.int32),
        chunk_families=np.empty(n_chunks, np.int32),
        chunks=aligned_empty((n_chunks, size), np.float64),
        pool=aligned_empty((n_places, size), np.float64),
        owners=np.empty(n_places, np.int32),
        places=np.empty(capacity, np.int32),
    )
