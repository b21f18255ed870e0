"""The sorted sketch, which approx repeats for every tree over columns that were sorted once."""

import numpy as np

from veriboost.kernels.columns.blocks import Blocks
from veriboost.kernels.cuts.results import CutResults
from veriboost.kernels.cuts.summaries import ENTRY, capacity, prune, prune_around_heavy, set_entry
from veriboost.kernels.sorting import entry_key, entry_payload, value_of
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record


class SortedSketch(Record):
    """The sorted columns, their rows' weights, and a row of scratch space for each thread."""

    def __init__(self, blocks: Blocks, weights: np.ndarray, max_bin: int, n_threads: int) -> None:
        longest = int(blocks.lengths.max())
        self.blocks, self.weights = blocks, weights
        self.ranks = np.empty((n_threads, longest + 1), np.float64)
        self.keys = np.empty((n_threads, longest), np.int32)
        self.summaries = np.empty((n_threads, 2, min(max_bin, longest) + 3), ENTRY)


@kernel
def sketch_blocks(task: int, thread: int, sketch: SortedSketch, results: CutResults) -> None:
    """Find the cuts of one task's features. Writes `results`, and the scratch in `sketch`.

    Reference: `releases.cuts.sorted_edges_by_rank`, `releases.cuts.sorted_edges_by_pruning`.
    """
    blocks, ranks, keys = sketch.blocks, sketch.ranks[thread], sketch.keys[thread]
    summary, pruned = sketch.summaries[thread, 0], sketch.summaries[thread, 1]
    for feature in blocks.task_features(task):
        entries, column = blocks.column(feature), results.columns[feature]
        if len(entries) == 0:
            continue
        column.n_present = len(entries)
        column.largest = value_of(entry_key(entries[len(entries) - 1]))
        if results.categorical[feature]:
            continue
        n_distinct, n_weighted = _rank_values(entries, sketch.weights, ranks, keys)
        length = _thin(ranks, keys[:n_distinct], results, summary)
        if results.by_pruning:
            size = capacity(len(entries), 2 / results.max_bin)[0]
            length = prune_around_heavy(summary[:length], size, pruned)
        else:
            length = prune(summary[:length], results.stream_size(n_weighted)[0], pruned)
        results.finish(feature, pruned[:length])


@inlined
def _rank_values(
    entries: np.ndarray, weights: np.ndarray, ranks: np.ndarray, keys: np.ndarray
) -> tuple[int, int]:
    """List the distinct keys. Return their number, and that of the entries that have any weight.

    Value i's weight runs from ranks[i] to ranks[i + 1]. Writes `ranks` and `keys`.
    Reference: `method.sketch.summarise`.
    """
    latest, index, n_weighted = entry_key(entries[0]), 0, 0
    ranks[0] = rank = 0.0
    for i in range(len(entries)):
        key, weight = entry_key(entries[i]), weights[entry_payload(entries[i])]
        index += key != latest
        n_weighted += weight != 0
        rank += weight
        ranks[index + 1], keys[index], latest = rank, key, key
    return index + 1, n_weighted


@inlined
def _thin(ranks: np.ndarray, keys: np.ndarray, results: CutResults, summary: np.ndarray) -> int:
    """Keep the first value to reach each multiple of the weight per bin, and the largest.

    Writes `summary`. Reference: `releases.summaries.thin`.
    """
    keep_all = len(keys) <= results.max_bin and not results.by_pruning
    kept, goal = 0, 0.0
    for i in range(len(keys)):
        has_room = kept < results.max_bin  # once weights overflow, every rank meets every goal
        if (ranks[i + 1] >= goal and has_room) or keep_all or i == len(keys) - 1:
            low, high = ranks[i], ranks[i + 1]
            set_entry(summary[kept], value_of(keys[i]), low, high, high - low)
            kept += 1
            goal = np.float64(np.float32(kept * ranks[len(keys)] / results.max_bin))
    return kept
