"""The search of a node's sorted entries for its best split: algorithms 1 and 3 of the paper."""

import numpy as np

from veriboost.kernels.bitsets import contains
from veriboost.kernels.columns import partition
from veriboost.kernels.columns.partition import SCANNED_AT_ONCE, NodeColumns
from veriboost.kernels.growing.best_split import Search, update_best_split
from veriboost.kernels.growing.state import GrowingTree, gradient_pair
from veriboost.kernels.sorting import entry_key, entry_payload, key_of, value_of
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import load, splat, store

_HALF = np.float32(0.5)
_MARGIN = np.float32(1e-6)


class Midpoints(Record):
    """Where exact scans and puts its thresholds, for entries whose keys are values."""

    scans_upward: np.ndarray  # by feature: it has missing values and is not constant

    @inlined
    def scans(self, feature: int, upward: bool, is_complete: bool) -> bool:
        """Say whether to scan this way. Reference: `releases.common.XGBoost.scan_directions`."""
        return not upward or self.scans_upward[feature] != 0

    @inlined
    def place(self, best: np.record, passed: int, following: int, is_last: bool) -> None:
        """Put the threshold between the key that the scan has passed and the following one.

        Writes `best`. Reference: `method.splits.threshold`.
        """
        value, beyond = value_of(passed), value_of(following)
        if is_last:
            gap = abs(value) + _MARGIN
            best.threshold = value - gap if best.default_left else value + gap
        else:
            middle = (value + beyond) * _HALF
            best.threshold = value if middle == beyond else middle
        best.boundary = key_of(best.threshold)


class BinEdges(Record):
    """Where hist and approx scan and put their thresholds, for entries whose keys are bins."""

    edge_starts: np.ndarray
    edges: np.ndarray  # each feature's lower bound, then its cuts

    @inlined
    def scans(self, feature: int, upward: bool, is_complete: bool) -> bool:
        """Say whether to scan this way. Downward adds nothing if no value is missing.

        Reference: `method.splits.scan_directions`.
        """
        return upward or not is_complete

    @inlined
    def place(self, best: np.record, passed: int, following: int, is_last: bool) -> None:
        """Put the threshold at the edge by which the scan leaves a bin.

        Writes `best`. Reference: `method.splits.bin_edge`.
        """
        best.boundary = passed if best.default_left else passed + 1
        best.threshold = self.edges[self.edge_starts[best.feature] + best.boundary]


Thresholds = Midpoints | BinEdges


@kernel
def search_columns(task: int, thread: int, work: NodeColumns, thresholds: Thresholds) -> None:
    """Divide a task's columns between the new nodes, and search each part while it is in cache.

    Writes `work.blocks` and `work.tree.best`. Reference: `method.growing.propose`.
    """
    tree, first_new = work.tree, work.tree.progress[0].first_new
    for feature in work.blocks.task_features(task):
        if not contains(tree.feature_sets[0], feature):
            continue
        if work.level[0].groups_afresh:
            partition.group_column(work, feature, thread)
        entries, start = work.blocks.column(feature), 0
        while start < len(entries):
            left, stop = partition.find_siblings(work, entries, start)
            if first_new == 0:
                _search(work, thresholds, Search(0, feature, thread), start, stop)
            elif left >= first_new and tree.sums[left].searched:
                middle = start + partition.divide_entries(work, entries[start:stop], thread)
                _search(work, thresholds, Search(left, feature, thread), start, middle)
                _search(work, thresholds, Search(left + 1, feature, thread), middle, stop)
            start = stop


@inlined
def is_searched(tree: GrowingTree, at: Search) -> bool:
    """Say whether a node may split on a feature."""
    own = tree.feature_sets[tree.sums[at.node].features]
    return contains(tree.feature_sets[0], at.feature) and contains(own, at.feature)


@compiled
def _search(work: NodeColumns, thresholds: Thresholds, at: Search, start: int, stop: int) -> None:
    """Try every way to part a node's rows by one feature, whose entries are `start` to `stop`.

    Writes `work.tree.best`. Reference: `method.splits.candidates`.
    """
    sums, best = work.tree.sums[at.node], work.tree.best_of(at.node, at.thread)
    if start == stop or not is_searched(work.tree, at):
        return
    entries = work.blocks.column(at.feature)[start:stop]
    for turn in range(2):
        upward = turn == 0
        if not thresholds.scans(at.feature, upward, len(entries) == sums.stop - sums.start):
            continue
        position = scan_entries(work, at, entries, work.running[0][:0], upward)
        if position >= 0:
            following = position + (1 if upward else -1)
            is_last = not 0 <= following < len(entries)
            next_key = entry_key(entries[position if is_last else following])
            thresholds.place(best, entry_key(entries[position]), next_key, is_last)
            best.start, best.stop = start, stop


@inlined
def scan_entries(
    work: NodeColumns, at: Search, entries: np.ndarray, ends: np.ndarray, upward: bool
) -> int:
    """Pass the entries one by one, and offer the running sums after each distinct key as a split.

    `ends` has the sums before the first entry and after the last, or is empty for a whole scan.
    Return the last entry on the scanned side of a new best split, or -1 if the old one stands.
    Writes `work.running` and `work.tree.best`. Reference: `method.splits.scan`.
    """
    gradients, running = work.tree.gradients, work.running[at.thread]
    step, position = (1, 0) if upward else (-1, len(entries) - 1)
    pair, winning_start, winning_index = load(ends, 0, 2) if len(ends) else splat(0.0, 2), -1, 0
    for done in range(0, len(entries), SCANNED_AT_ONCE):
        start, count = position, 0
        # A candidate follows each run of equal keys; within a run, the next sums overwrite it.
        for _ in range(min(SCANNED_AT_ONCE, len(entries) - 1 - done)):
            entry = entries[position]
            pair += gradient_pair(gradients, entry_payload(entry))
            store(running, 2 * count, pair)
            position += step
            count += entry_key(entries[position]) != entry_key(entry)
        if done + SCANNED_AT_ONCE >= len(entries):
            pair += gradient_pair(gradients, entry_payload(entries[position]))
            store(running, 2 * count, load(ends, 2, 2) if len(ends) else pair)
            count += 1
        k = update_best_split(work.tree, at, running, count, upward)
        if k >= 0:
            winning_start, winning_index = start, k
    return _end_of_run(entries, winning_start, step, winning_index) if winning_start >= 0 else -1


@inlined
def _end_of_run(entries: np.ndarray, position: int, step: int, n_skipped: int) -> int:
    """Skip some runs of equal keys from `position`, and return the last entry of the next."""
    while 0 <= position + step < len(entries):
        n_skipped -= entry_key(entries[position + step]) != entry_key(entries[position])
        if n_skipped < 0:
            break
        position += step
    return position
