"""The two searches for splits, each as the jobs that a grower runs in every step."""

from typing import NamedTuple

import numpy as np

from veriboost.data.bins import BinnedData
from veriboost.data.cuts import Cuts
from veriboost.kernels.columns import partition as column_partition
from veriboost.kernels.columns.blocks import Blocks
from veriboost.kernels.columns.searching import BinEdges, Midpoints, search_columns
from veriboost.kernels.growing import state
from veriboost.kernels.growing.state import GrowingTree
from veriboost.kernels.histograms import building, partition
from veriboost.kernels.histograms.searching import Scanner, search_histograms
from veriboost.native.kernel import Job

Phase = tuple[Job, int]  # a job, and the kind of phase whose count says how many tasks it has


class SplitSearch(NamedTuple):
    """The phases that find the new nodes' best splits, and those that then divide their rows."""

    searching: list[Phase]
    partitioning: list[Phase]
    histograms: building.Histograms | None = None


def histogram_search(tree: GrowingTree, data: BinnedData, distributed: bool = False) -> SplitSearch:
    """Return the search of hist and approx, which scans a histogram of each node."""
    histograms = building.Histograms(tree, data.layout, data.additions_per_row, distributed)
    rows = partition.Partition(tree, data.layout)
    searching = [
        (building.plan_histograms(histograms), state.SERIAL),
        (building.build_chunk(histograms, data.bins), state.BUILD),
        (building.add_chunks(histograms), state.REDUCE),
        (search_histograms(histograms, data.bins, Scanner(tree, data.layout)), state.SEARCH),
    ]
    partitioning = [
        (partition.plan_partition(rows), state.SERIAL),
        (partition.divide_piece(rows, data.bins), state.DIVIDE),
        (partition.gather_piece(rows), state.GATHER),
    ]
    return SplitSearch(searching, partitioning, histograms)


def column_search(
    tree: GrowingTree, blocks: Blocks, kept: np.ndarray, cuts: Cuts | None = None
) -> SplitSearch:
    """Return the search that scans sorted columns: between values, or between bins given cuts.

    `kept` marks the rows that take part in the tree.
    """
    columns = column_partition.NodeColumns(tree, blocks, kept)
    thresholds = BinEdges(*cuts.with_lower_bounds()) if cuts else _midpoints(blocks, len(kept))
    searching = [
        (column_partition.plan_search(columns), state.SERIAL),
        (search_columns(columns, thresholds), state.SEARCH),
    ]
    partitioning = [
        (column_partition.plan_routing(tree), state.SERIAL),
        (column_partition.route_rows(tree, columns), state.DIVIDE),
    ]
    return SplitSearch(searching, partitioning)


def _midpoints(blocks: Blocks, n_rows: int) -> Midpoints:
    """Exact scans a feature upward only if it has missing values and is not constant."""
    upward = (blocks.lengths > 0) & (blocks.lengths < n_rows)
    starts, lengths = blocks.starts[:-1][upward], blocks.lengths[upward]
    upward[upward] = blocks.entries[starts] >> 32 != blocks.entries[starts + lengths - 1] >> 32
    return Midpoints(upward)
