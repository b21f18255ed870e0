"""Exact's search of large nodes, which scans only the bins that could hold the best split.

First each node's rows are added up by bin, and the best gain between two bins becomes the node's
*floor*. A bin's sums also bound the G and H of every candidate inside it, and so its gain. Only the
bins whose bound reaches the floor are *hopeful*. Their entries are collected by node, and scanned.

A bin's scan starts from the sums of the bins before it, and ends on those with its own added. No
candidate's sums therefore depend on which bins were passed over, and the floor is met again.
"""

import numpy as np

from veriboost.kernels.columns import partition
from veriboost.kernels.columns.blocks import run_of
from veriboost.kernels.columns.coarse_bins import (
    GROUP_SIZE,
    TERMS,
    CoarseBins,
    add_rows,
)
from veriboost.kernels.columns.partition import NodeColumns
from veriboost.kernels.columns.searching import Midpoints, is_searched, scan_entries
from veriboost.kernels.growing.best_split import Search, needed_score, update_best_split
from veriboost.kernels.sorting import count_at_most, entry_key, entry_payload
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, aligned_rows
from veriboost.native.primitives import Vector, bits, clear, load, local, splat, store, where

_ULP = 2.0**-52
CORNERS = np.array([[-1.0, 1, -1, 1], [-1, -1, 1, 1]])  # of a box: the signs for G and for H


class Screen(Record):
    """The sums of the new nodes in each bin, and each thread's scratch space."""

    def __init__(self, work: NodeColumns, bins: CoarseBins, thresholds: Midpoints) -> None:
        n_threads, n_nodes = len(work.spare), work.most_screened
        self.work, self.bins, self.thresholds = work, bins, thresholds
        self.slot_starts = TERMS * np.append(0, np.cumsum(bins.counts + 1))
        self.sums = aligned_rows(n_nodes, self.slot_starts[-1], np.float64)
        self.corners = CORNERS
        # These are indexed by `partition.new_node_of`, and `hopeful` by bin before that.
        self.hopeful = aligned_rows(n_threads, int(bins.counts.max()) * (n_nodes + 1), np.uint8)
        self.has_hope = aligned_rows(n_threads, n_nodes + 1, np.uint8)

    @inlined
    def bin_sums(self, at: Search) -> np.ndarray:
        """Return a node's sums in a feature's bins, without those of its missing values."""
        sums = self.sums[at.node - self.work.tree.progress[0].first_new]
        return sums[self.slot_starts[at.feature] + TERMS : self.slot_starts[at.feature + 1]]


@inlined
def _in_scan_order(count: int, upward: bool) -> range:
    """Return the numbers of so many bins, in the order in which a scan meets them."""
    return range(0 if upward else count - 1, count if upward else -1, 1 if upward else -1)


@kernel
def search_between_bins(task: int, thread: int, screen: Screen) -> None:
    """Add up one node's rows for one group of features, and try the splits between the bins.

    Writes `screen.sums`, `screen.work.running` and the tree's `best`.
    """
    tree, bins, running = screen.work.tree, screen.bins, screen.work.running[thread]
    place, group = divmod(task, len(bins.codes))
    node, is_added = tree.progress[0].first_new + place, False
    for feature in bins.group_features(group):
        at, count = Search(node, feature, thread), bins.counts[feature]
        if not is_searched(tree, at):
            continue
        if not is_added:
            starts, is_added = screen.slot_starts[group * GROUP_SIZE :], True
            slots = screen.sums[place][starts[0] : starts[GROUP_SIZE]]
            add_rows(bins, group, tree.rows_of(node), tree.gradients, slots)
        for turn in range(0 if screen.thresholds.scans(feature, True, False) else 1, 2):
            sums, pair = screen.bin_sums(at), splat(0.0, 2)
            for i in range(count):
                pair += load(sums, TERMS * (i if turn == 0 else count - 1 - i), 2)
                store(running, 2 * i, pair)
            update_best_split(tree, at, running, count, turn == 0)


@kernel
def set_floors(_task: int, _thread: int, work: NodeColumns) -> None:
    """Take the best gain that any thread has found as a node's floor, and start its search afresh.

    Writes the floors as the gains of the tree's `splits`, and clears its `best`.
    """
    tree, progress = work.tree, work.tree.progress[0]
    for node in range(progress.first_new, progress.n_nodes if work.level[0].is_screened else 0):
        floor = np.float32(0)
        for thread in range(len(tree.best)):
            floor = max(floor, tree.best_of(node, thread).gain)
            clear(tree.best_of(node, thread))
        tree.splits[node].gain = floor


@kernel
def search_within_bins(feature: int, thread: int, screen: Screen) -> None:
    """Search one feature's hopeful bins in every new node.

    Writes `screen.work.n_hopeful`, the scratch in `screen`, and the tree's `best`.
    Reference: `method.growing.propose`.
    """
    tree, places, has_hope = screen.work.tree, screen.work.places[thread], screen.has_hope[thread]
    before_new = tree.progress[0].first_new - 1
    width = tree.progress[0].n_nodes - before_new
    clear(screen.hopeful[thread][: width * screen.bins.counts[feature]])
    # Each node's entries are followed by a spare place, for those that it does not keep.
    places[0], total = 0, 1
    for new in range(1, width):
        at = Search(before_new + new, feature, thread)
        has_hope[new], n_entries = _mark_hopeful(screen, at, screen.hopeful[thread][new:], width)
        places[new], total = total, total + n_entries + 1
    screen.work.n_hopeful[feature] = total - width
    _collect_hopeful(screen, feature, thread, width)
    for new in range(1, width):
        if has_hope[new]:
            entries = screen.work.spare[thread][places[new - 1] + 1 : places[new]]
            at, marks = Search(before_new + new, feature, thread), screen.hopeful[thread][new:]
            for turn in range(0 if screen.thresholds.scans(feature, True, False) else 1, 2):
                _scan_hopeful(screen, at, entries, marks, width, turn == 0)


@inlined
def _mark_hopeful(screen: Screen, at: Search, marks: np.ndarray, width: int) -> tuple[bool, int]:
    """Mark a node's hopeful bins. Return whether it has any, and how many entries to collect.

    A bin of one value needs no entries, since its only candidate is its end. Writes `marks`, at
    steps of `width`.
    """
    tree, sums, has_hope, n_entries = screen.work.tree, screen.bin_sums(at), False, 0
    if not is_searched(tree, at):
        return False, 0
    rules, node, is_mixed = tree.rules[0], tree.sums[at.node], screen.bins.is_mixed[at.feature]
    needed = needed_score(rules, node, tree.splits[at.node].gain)
    for turn in range(0 if screen.thresholds.scans(at.feature, True, False) else 1, 2):
        passed = splat(0.0, 2)
        for index in _in_scan_order(len(sums) // TERMS, turn == 0):
            own = load(sums, TERMS * index, TERMS)
            g, h = bound_candidates(screen.corners, passed, own, is_mixed[index] != 0)
            if _may_reach(rules, node, g, h, needed) and own[3] > 0 and not marks[index * width]:
                marks[index * width], has_hope = 1, True
                n_entries += int(own[3]) * is_mixed[index]
            passed += load(sums, TERMS * index, 2)
    return has_hope, n_entries


@inlined
def bound_candidates(
    corners: np.ndarray, passed: Vector, own: Vector, is_mixed: bool
) -> tuple[Vector, Vector]:
    """Return the four corners of a box that holds the G and H of every candidate in a bin.

    G falls at most by the bin's negative gradients and rises at most by its positive ones. H only
    rises. Each of the bin's n rows is added once in its sums and once in its scan, with an error
    of at most half an ulp each time. Four more ulps cover the operations here.
    """
    if not is_mixed:
        return splat(passed[0] + own[0], 4), splat(passed[1] + own[1], 4)
    error = (own[3] + 4) * _ULP
    g_radius = own[2] / 2 + error * (abs(passed[0]) + own[2])
    h_radius = own[1] / 2 + error * (passed[1] + own[1])
    g = passed[0] + own[0] / 2 + load(corners[0], 0, 4) * g_radius
    return g, passed[1] + own[1] / 2 + load(corners[1], 0, 4) * h_radius


@inlined
def _may_reach(rules: np.record, node: np.record, g: Vector, h: Vector, needed: float) -> bool:
    """Say whether children could reach a score, if one has its sums in the box with these corners.

    T(G)²/(H + λ) is convex, so the sum for both children is greatest at a corner.
    """
    curvature, other_curvature = _curvature(rules, node, h), _curvature(rules, node, node.h - h)
    numerator = _square(rules, g) * other_curvature + _square(rules, node.g - g) * curvature
    return bits(~(numerator < needed * curvature * other_curvature)) != 0


@inlined
def _curvature(rules: np.record, node: np.record, h: Vector) -> Vector:
    """Return H + λ for the nearest H that leaves both children heavy enough."""
    least = rules.min_child_weight
    h = where(h > node.h - least, node.h - least, h)
    return where(h < least, least, h) + rules.reg_lambda


@inlined
def _square(rules: np.record, g: Vector) -> Vector:
    """Return T(G)², where T moves G towards zero by α."""
    shrunk = abs(g) - rules.screening_alpha
    return where(shrunk < 0, 0, shrunk * shrunk)


@inlined
def _collect_hopeful(screen: Screen, feature: int, thread: int, width: int) -> None:
    """Copy each node's entries from its hopeful bins, in order.

    Writes `screen.work.spare`, and moves `screen.work.places` from their starts to their ends.
    """
    work, bins = screen.work, screen.bins
    for index in range(bins.counts[feature]):
        marks, n_marked = screen.hopeful[thread][index * width :], 0
        for new in range(width):
            n_marked += marks[new]
        if n_marked and bins.is_mixed[feature, index]:
            entries = bins.entries(feature, index)
            partition.distribute(work, entries, marks, work.places[thread], work.spare[thread])


@inlined
def _scan_hopeful(
    screen: Screen, at: Search, entries: np.ndarray, marks: np.ndarray, width: int, upward: bool
) -> None:
    """Scan a node's hopeful bins one way. `entries` are those collected from them.

    Writes `screen.work.running` and the tree's `best`. Reference: `method.splits.candidates`.
    """
    sums, ends, passed = screen.bin_sums(at), local(np.float64, 4), splat(0.0, 2)
    has_won, key = False, 0
    for index in _in_scan_order(len(sums) // TERMS, upward):
        store(ends, 0, passed)
        passed += load(sums, TERMS * index, 2)
        if not marks[index * width]:
            continue
        store(ends, 2, passed)
        own = screen.bins.entries(at.feature, index)[:1]
        if screen.bins.is_mixed[at.feature, index]:
            count = int(sums[TERMS * index + 3])
            middle = count if upward else len(entries) - count
            own, entries = (
                (entries[:middle], entries[middle:])
                if upward
                else (entries[middle:], entries[:middle])
            )
        position = scan_entries(screen.work, at, own, ends, upward)
        if position >= 0:
            has_won, key = True, entry_key(own[position])
    if has_won:
        _place_threshold(screen, at, key, upward)


@inlined
def _place_threshold(screen: Screen, at: Search, passed: int, upward: bool) -> None:
    """Find the node's next key after the one that the scan has passed. Writes the tree's `best`."""
    column, node_of_row = screen.bins.blocks.column(at.feature), screen.work.node_of_row
    start, stop = run_of(column, passed)
    position, step = (stop, 1) if upward else (start - 1, -1)
    while 0 <= position < len(column) and node_of_row[entry_payload(column[position])] != at.node:
        position += step
    is_last = not 0 <= position < len(column)
    following = passed if is_last else entry_key(column[position])
    best = screen.work.tree.best_of(at.node, at.thread)
    screen.thresholds.place(best, passed, following, is_last)


@kernel
def route_by_bins(task: int, thread: int, work: NodeColumns, bins: CoarseBins) -> None:
    """Do what `route_rows` does, for a split whose column is not grouped by node.

    Writes `work.goes_left`, and what `partition.send_rows` writes.
    """
    node = work.tree.splitting[task]
    split, rows, goes_left = work.tree.splits[node], work.tree.rows_of(node), work.goes_left
    column, starts = bins.blocks.column(split.feature), bins.starts[split.feature]
    n_below = run_of(column, split.boundary)[0]
    n_bins_below = count_at_most(starts[: bins.counts[split.feature] + 1], n_below) - 1
    group, place = divmod(split.feature, GROUP_SIZE)
    codes, missing = bins.codes[group], bins.missing_codes[split.feature]
    last_left, default_left = missing + TERMS * n_bins_below, split.default_left
    for i in range(len(rows)):
        code = codes[GROUP_SIZE * rows[i] + place]
        goes_left[rows[i]] = where(code == missing, default_left, code <= last_left)
    for i in range(starts[n_bins_below], n_below):  # the threshold divides this bin
        if work.node_of_row[entry_payload(column[i])] == node:
            goes_left[entry_payload(column[i])] = True
    partition.send_rows(work, node)
