"""Scanning each node's stretch of each column."""

import numpy as np

from veriboost.kernels.bitsets import contains
from veriboost.kernels.columns.partition import (
    Workspace,
    divide_entries,
    find_siblings,
    reset_column,
)
from veriboost.kernels.growing.scan import gain_to_beat, record_split, scan
from veriboost.kernels.growing.state import GrowingTree
from veriboost.kernels.sorting import entry_key, entry_payload, key_of, value_of
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import convert, load, splat, store

SCANNED_AT_ONCE = 512
_HALF = np.float32(0.5)
_MARGIN = np.float32(1e-6)


class Midpoints(Record):
    """Exact's rules, for entries whose keys are values."""

    scans_upward: np.ndarray  # by feature: it has missing values and is not constant

    @inlined
    def scans(self, feature: int, upward: bool, is_complete: bool) -> bool:
        return not upward or self.scans_upward[feature] != 0

    @inlined
    def place(self, best: np.record, leaving: int, arriving: int, is_last: bool) -> None:
        """Put the threshold between the keys that the scan was leaving and arriving at."""
        value, following = value_of(leaving), value_of(arriving)
        if is_last:
            gap = abs(value) + _MARGIN
            best.threshold = value - gap if best.default_left else value + gap
        else:
            middle = (value + following) * _HALF
            best.threshold = value if middle == following else middle
        best.boundary = key_of(best.threshold)


class BinEdges(Record):
    """The rules of hist and approx, for entries whose keys are bins."""

    edge_starts: np.ndarray
    edges: np.ndarray  # each feature's lower bound, then its cuts

    @inlined
    def scans(self, feature: int, upward: bool, is_complete: bool) -> bool:
        return upward or not is_complete

    @inlined
    def place(self, best: np.record, leaving: int, arriving: int, is_last: bool) -> None:
        best.boundary = leaving if best.default_left else leaving + 1
        best.threshold = self.edges[self.edge_starts[best.feature] + best.boundary]


@kernel
def search_columns(
    task: int,
    thread: int,
    tree: GrowingTree,
    work: Workspace,
    thresholds: Midpoints | BinEdges,
    running: np.ndarray,
) -> None:
    """Divide a task's columns between the new nodes, and scan each part while it is in cache."""
    first_new, sums = tree.progress[0].first_new, running[thread]
    for feature in work.blocks.task_features(task):
        if not contains(tree.feature_sets[0], feature):
            continue
        if first_new == 0:
            reset_column(work, feature)
        entries, start = work.blocks.column(feature), 0
        while start < len(entries):
            left, stop = find_siblings(work, entries, start)
            if first_new == 0:
                _search(tree, work, thresholds, 0, feature, start, stop, sums, thread)
            elif left >= first_new and tree.sums[left].searched:
                middle = start + divide_entries(work, entries[start:stop], thread)
                _search(tree, work, thresholds, left, feature, start, middle, sums, thread)
                _search(tree, work, thresholds, left + 1, feature, middle, stop, sums, thread)
            start = stop


@compiled
def _search(
    tree: GrowingTree,
    work: Workspace,
    thresholds: Midpoints | BinEdges,
    node: int,
    feature: int,
    start: int,
    stop: int,
    running: np.ndarray,
    thread: int,
) -> None:
    sums, best = tree.sums[node], tree.found[thread, node - tree.progress[0].first_new]
    if start == stop or not contains(tree.feature_sets[sums.features], feature):
        return
    entries = work.blocks.column(feature)[start:stop]
    for turn in range(2):
        upward = turn == 0
        if not thresholds.scans(feature, upward, len(entries) == sums.stop - sums.start):
            continue
        position = _scan_entries(tree, sums, best, feature, entries, upward, running)
        if position >= 0:
            following = position + (1 if upward else -1)
            is_last = not 0 <= following < len(entries)
            arriving = entry_key(entries[position if is_last else following])
            thresholds.place(best, entry_key(entries[position]), arriving, is_last)
            best.start, best.stop = start, stop


@inlined
def _scan_entries(
    tree: GrowingTree,
    sums: np.record,
    best: np.record,
    feature: int,
    entries: np.ndarray,
    upward: bool,
    running: np.ndarray,
) -> int:
    """Update `best`, and return the last entry of its scanned side, or -1 if it stands."""
    step, position = (1, 0) if upward else (-1, len(entries) - 1)
    pair, winning_start, winning_index = splat(0.0, 2), -1, 0
    for done in range(0, len(entries), SCANNED_AT_ONCE):
        start, count = position, 0
        # A candidate follows each run of equal keys; within a run, the next sums overwrite it.
        for _ in range(min(SCANNED_AT_ONCE, len(entries) - 1 - done)):
            entry = entries[position]
            pair += convert(load(tree.gradients, 2 * entry_payload(entry), 2), np.float64)
            store(running, 2 * count, pair)
            position += step
            count += entry_key(entries[position]) != entry_key(entry)
        if done + SCANNED_AT_ONCE >= len(entries):
            pair += convert(
                load(tree.gradients, 2 * entry_payload(entries[position]), 2), np.float64
            )
            store(running, 2 * count, pair)
            count += 1
        to_beat = gain_to_beat(best, feature)
        k, gain = scan(tree.rules[0], sums, tree.monotone[feature], running, count, upward, to_beat)
        if k >= 0:
            record_split(best, sums, feature, gain, running[2 * k :], upward)
            winning_start, winning_index = start, k
    return _end_of_run(entries, winning_start, step, winning_index) if winning_start >= 0 else -1


@inlined
def _end_of_run(entries: np.ndarray, position: int, step: int, n_skipped: int) -> int:
    while 0 <= position + step < len(entries):
        n_skipped -= entry_key(entries[position + step]) != entry_key(entries[position])
        if n_skipped < 0:
            break
        position += step
    return position
