"""The two searches for splits, each as the jobs that a grower runs in every step."""

from typing import NamedTuple

import numpy as np

from veriboost.data.bins import BinnedData
from veriboost.data.cuts import Cuts
from veriboost.kernels.columns import partition as column_partition
from veriboost.kernels.columns import screening
from veriboost.kernels.columns.blocks import Blocks
from veriboost.kernels.columns.coarse_bins import MAX_BINS, CoarseBins, make_bins
from veriboost.kernels.columns.searching import BinEdges, Midpoints, search_columns
from veriboost.kernels.growing import state
from veriboost.kernels.growing.state import GrowingTree
from veriboost.kernels.histograms import building, partition, planning
from veriboost.kernels.histograms.searching import Scanner, search_section
from veriboost.native.kernel import Job
from veriboost.native.programs import Call
from veriboost.native.thread_pool import get_pool
from veriboost.settings.thresholds import UNSCREENED_ENTRIES

_LEAST_SCREENED_CURVATURE = 1e-3
_MOST_SCREENED_CELLS_PER_ENTRY = 4  # a screen adds up missing cells and unsampled columns too
_BIN_ENTRIES = 256  # the least that a bin of the screen should hold
# Scanning this many entries costs as much as screening one bin, and as starting on one feature.
_ENTRIES_PER_SLOT, _ENTRIES_PER_SEARCH = 3, 32

Phase = tuple[Job, int]  # a job, and the kind of phase whose count says how many tasks it has


class SplitSearch(NamedTuple):
    """The phases that find the new nodes' best splits, and those that then divide their rows."""

    searching: list[Phase]
    partitioning: list[Phase]
    histograms: planning.Histograms | None = None


def histogram_search(tree: GrowingTree, data: BinnedData, distributed: bool = False) -> SplitSearch:
    """Return the search of hist and approx, which scans a histogram of each node."""
    histograms = planning.Histograms(tree, data.layout, data.additions_per_row, distributed)
    rows = partition.Partition(tree, data.layout, data.bins)
    search = search_section(histograms, Scanner(tree, data.layout))
    build = building.build_histograms(histograms, data.bins, Call(search))
    searching = [
        (planning.plan_histograms(histograms), state.SERIAL),
        (build, state.BUILD),
        (search, state.SEARCH),
    ]
    partitioning = [
        (partition.plan_partition(rows), state.SERIAL),
        (partition.divide_piece(rows, data.bins), state.DIVIDE),
        (partition.gather_piece(rows), state.GATHER),
    ]
    return SplitSearch(searching, partitioning, histograms)


def column_search(
    tree: GrowingTree, blocks: Blocks, kept: np.ndarray, n_threads: int, cuts: Cuts | None = None
) -> SplitSearch:
    """Return the search that scans sorted columns: between values, or between bins given cuts.

    `kept` marks the rows that take part in the tree.
    """
    bins = None if cuts else _coarse_bins(tree, blocks, n_threads)
    most_screened = _most_screened(tree, bins) if bins else 0
    columns = column_partition.NodeColumns(tree, blocks, kept, most_screened)
    thresholds = BinEdges(*cuts.with_lower_bounds()) if cuts else _midpoints(blocks, len(kept))
    searching = [
        (column_partition.plan_search(columns), state.SERIAL),
        (search_columns(columns, thresholds), state.SEARCH),
    ]
    partitioning = [
        (column_partition.plan_routing(columns), state.SERIAL),
        (column_partition.route_rows(columns), state.DIVIDE),
    ]
    if bins and isinstance(thresholds, Midpoints):
        screen = screening.Screen(columns, bins, thresholds)
        searching += [
            (screening.search_between_bins(screen), state.BUILD),
            (screening.set_floors(columns), state.SERIAL),
            (screening.search_within_bins(screen), state.SCAN_BINS),
        ]
        partitioning.append((screening.route_by_bins(columns, bins), state.GATHER))
    return SplitSearch(searching, partitioning)


def _coarse_bins(tree: GrowingTree, blocks: Blocks, n_threads: int) -> CoarseBins | None:
    """Return the bins by which exact screens its large nodes, unless it is to scan them whole.

    Where H + λ can come near 0, the order of additions counts, and a whole scan keeps xgboost's.
    """
    rules, n_rows, length = tree.rules[0], len(tree.rows), blocks.lengths.mean()
    is_guarded = rules["reg_lambda"] + rules["min_child_weight"] >= _LEAST_SCREENED_CURVATURE
    n_searched = length * rules["colsample_bytree"] * rules["colsample_bylevel"]
    is_dense = n_searched * _MOST_SCREENED_CELLS_PER_ENTRY >= n_rows
    if not (is_guarded and is_dense and UNSCREENED_ENTRIES.exceeded_by(length)):
        return None
    bins = CoarseBins(blocks, n_rows, int(np.clip(length // _BIN_ENTRIES, 4, MAX_BINS)))
    get_pool(n_threads).run(make_bins(bins), len(bins.codes))
    return bins


def _most_screened(tree: GrowingTree, bins: CoarseBins) -> int:
    """Return the most nodes whose bins cost less to screen than their entries to scan."""
    cost = _ENTRIES_PER_SLOT * bins.counts.sum() + _ENTRIES_PER_SEARCH * len(bins.starts)
    return int(np.clip(bins.blocks.lengths.sum() // cost, 2, len(tree.nodes)))


def _midpoints(blocks: Blocks, n_rows: int) -> Midpoints:
    """Exact scans a feature upward only if it has missing values and is not constant."""
    upward = (blocks.lengths > 0) & (blocks.lengths < n_rows)
    starts, lengths = blocks.starts[:-1][upward], blocks.lengths[upward]
    upward[upward] = blocks.entries[starts] >> 32 != blocks.entries[starts + lengths - 1] >> 32
    return Midpoints(upward)
