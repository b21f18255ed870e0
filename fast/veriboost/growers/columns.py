"""Split search over sorted column blocks: for exact, and for bins too many for histograms."""

from dataclasses import replace

import numpy as np

from veriboost.data.cuts import Cuts
from veriboost.growers.grower import Phase
from veriboost.kernels.columns import partition, searching
from veriboost.kernels.columns.blocks import Blocks, bin_entries
from veriboost.kernels.growing.scan import SCAN_PADDING
from veriboost.kernels.growing.state import DIVIDE, SEARCH, SERIAL, GrowingTree
from veriboost.native.layout import aligned_empty
from veriboost.native.thread_pool import get_pool


class ColumnSearch:
    def __init__(
        self, tree: GrowingTree, blocks: Blocks, kept: np.ndarray, cuts: Cuts | None
    ) -> None:
        """Search between the blocks' values, or between their bins if there are cuts."""
        n_rows, n_threads = len(tree.rows), len(tree.found)
        self._tree = tree
        self._work = partition.Workspace(
            pristine=blocks,
            blocks=replace(
                blocks, entries=np.empty_like(blocks.entries), lengths=blocks.lengths.copy()
            ),
            kept=kept,
            goes_left=np.empty(n_rows, np.uint8),
            node_of_row=np.empty(n_rows, np.int32),
            spare=np.empty((n_threads, blocks.lengths.max() + 8), np.int64),
        )
        self._thresholds: searching.Midpoints | searching.BinEdges
        if cuts is None:
            self._thresholds = searching.Midpoints(_scans_upward(blocks, n_rows))
        else:
            self._thresholds = searching.BinEdges(*cuts.with_lower_bounds())

    def searching(self) -> list[Phase]:
        tree, work = self._tree, self._work
        running = aligned_empty(
            (len(tree.found), 2 * searching.SCANNED_AT_ONCE + 2 * SCAN_PADDING), float
        )
        return [
            (partition.plan_search(tree, work), SERIAL),
            (searching.search_columns(tree, work, self._thresholds, running), SEARCH),
        ]

    def partitioning(self) -> list[Phase]:
        return [
            (partition.plan_routing(self._tree), SERIAL),
            (partition.route_rows(self._tree, self._work), DIVIDE),
        ]


def binned_blocks(blocks: Blocks, cuts: Cuts, n_threads: int) -> Blocks:
    """Return the blocks with bins in place of values."""
    binned = replace(blocks, entries=np.empty_like(blocks.entries))
    job = bin_entries(blocks, cuts.starts, cuts.values, binned)
    get_pool(n_threads).run(job, len(blocks.task_starts) - 1)
    return binned


def _scans_upward(blocks: Blocks, n_rows: int) -> np.ndarray:
    result = (blocks.lengths > 0) & (blocks.lengths < n_rows)
    starts, lengths = blocks.starts[:-1][result], blocks.lengths[result]
    result[result] = blocks.entries[starts] >> 32 != blocks.entries[starts + lengths - 1] >> 32
    return result
