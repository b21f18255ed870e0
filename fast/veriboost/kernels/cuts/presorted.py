"""The sorted sketch, which approx repeats for every tree over columns that were sorted once.

An entry's rank is the sum of the weights before it, added in order. One pass over a column keeps
only the rank at the start of each *stretch* of a few entries, from which the others follow.
"""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.columns.blocks import Blocks, run_around
from veriboost.kernels.cuts.results import CutResults
from veriboost.kernels.cuts.summaries import ENTRY, capacity, prune, prune_around_heavy, set_entry
from veriboost.kernels.sorting import entry_key, entry_payload, value_of
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import prefetch

_STRETCH = 8
_ENTRIES_AHEAD = 256


class SortedSketch(Record):
    """The sorted columns, their rows' weights, and a row of scratch space for each thread."""

    def __init__(self, blocks: Blocks, weights: np.ndarray, max_bin: int, n_threads: int) -> None:
        longest = int(blocks.lengths.max())
        self.blocks, self.weights = blocks, weights
        self.ranks = np.empty((n_threads, 2, longest // _STRETCH + 1), np.float64)
        self.summaries = np.empty((n_threads, 2, min(max_bin, longest) + 3), ENTRY)


class RankedColumn(NamedTuple):
    """A sorted column with its rows' weights, and each stretch's first and highest rank."""

    entries: np.ndarray
    weights: np.ndarray
    firsts: np.ndarray
    peaks: np.ndarray  # a custom objective can give negative weights


@kernel
def sketch_blocks(task: int, thread: int, sketch: SortedSketch, results: CutResults) -> None:
    """Find the cuts of one task's features. Writes `results`, and the scratch in `sketch`.

    Reference: `releases.cuts.sorted_edges_by_rank`, `releases.cuts.sorted_edges_by_pruning`.
    """
    blocks, ranks = sketch.blocks, sketch.ranks[thread]
    summary, pruned = sketch.summaries[thread, 0], sketch.summaries[thread, 1]
    for feature in blocks.task_features(task):
        entries, column = blocks.column(feature), results.columns[feature]
        if len(entries) == 0:
            continue
        column.n_present = len(entries)
        column.largest = value_of(entry_key(entries[len(entries) - 1]))
        if results.categorical[feature]:
            continue
        ranked = RankedColumn(entries, sketch.weights, ranks[0], ranks[1])
        n_weighted = _rank_stretches(ranked)
        length = _thin(ranked, results, summary)
        if results.by_pruning:
            size = capacity(len(entries), 2 / results.max_bin)[0]
            length = prune_around_heavy(summary[:length], size, pruned)
        else:
            length = prune(summary[:length], results.stream_size(n_weighted)[0], pruned)
        results.finish(feature, pruned[:length])


@inlined
def _rank_stretches(column: RankedColumn) -> int:
    """Add up the weights, and count those that are not 0. Writes `column.firsts` and `peaks`."""
    entries, n_whole = column.entries, len(column.entries) // _STRETCH
    rank, n_weighted = 0.0, 0
    for stretch in range(n_whole):
        prefetch(entries, stretch * _STRETCH + _ENTRIES_AHEAD)
        column.firsts[stretch], peak = rank, -np.inf
        for i in range(_STRETCH):
            weight = column.weights[entry_payload(entries[stretch * _STRETCH + i])]
            n_weighted += weight != 0
            rank += weight
            peak = rank if rank > peak else peak
        column.peaks[stretch] = peak
    column.firsts[n_whole], column.peaks[n_whole] = rank, np.inf
    for i in range(n_whole * _STRETCH, len(entries)):
        n_weighted += column.weights[entry_payload(entries[i])] != 0
    return n_weighted


@compiled
def _rank_at(column: RankedColumn, position: int) -> float:
    """Return the weight before this position. Reference: `method.sketch.summarise`."""
    rank = column.firsts[position // _STRETCH]
    for i in range(position & -_STRETCH, position):
        rank += column.weights[entry_payload(column.entries[i])]
    return rank


@inlined
def _first_to_reach(column: RankedColumn, goal: float, start: int) -> int:
    """Return the first entry from `start` whose weight brings the sum to the goal, or the last."""
    entries = column.entries
    for stretch in range(start // _STRETCH, len(entries) // _STRETCH + 1):
        if column.peaks[stretch] >= goal:
            rank = column.firsts[stretch]
            for i in range(stretch * _STRETCH, min((stretch + 1) * _STRETCH, len(entries))):
                rank += column.weights[entry_payload(entries[i])]
                if rank >= goal and i >= start:
                    return i
    return len(entries) - 1


@inlined
def _has_few_values(entries: np.ndarray, limit: int) -> bool:
    """Say whether the column has no more distinct values than the limit."""
    start = count = 0
    while start < len(entries) and count < limit:
        start, count = run_around(entries, start)[1], count + 1
    return start == len(entries)


@inlined
def _thin(column: RankedColumn, results: CutResults, summary: np.ndarray) -> int:
    """Keep the first value to reach each multiple of the weight per bin, and the largest.

    Writes `summary`. Reference: `releases.summaries.thin`.
    """
    entries, total = column.entries, _rank_at(column, len(column.entries))
    keep_all = not results.by_pruning and _has_few_values(entries, results.max_bin)
    kept, goal, stop = 0, 0.0, 0
    while stop < len(entries):
        position = len(entries) - 1
        if kept < results.max_bin:  # once weights overflow, every rank meets every goal
            position = stop if keep_all else _first_to_reach(column, goal, stop)
        start, stop = run_around(entries, position)
        low, high = _rank_at(column, start), _rank_at(column, stop)
        if high >= goal or keep_all or stop == len(entries):
            set_entry(summary[kept], value_of(entry_key(entries[start])), low, high, high - low)
            kept += 1
            goal = np.float64(np.float32(kept * total / results.max_bin))
    return kept
