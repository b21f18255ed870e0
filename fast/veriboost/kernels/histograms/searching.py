"""The search of a node's histogram for its best split.

A task takes one section of one pair of siblings. It finishes their histograms and scans them at
once, while they are in cache.
"""

import numpy as np

from veriboost.kernels.bitsets import contains
from veriboost.kernels.growing.best_split import SCAN_PADDING, Search
from veriboost.kernels.growing.state import NO_NODE, GrowingTree
from veriboost.kernels.histograms.bin_matrix import NONE, BinLayout, Slots, slots_of
from veriboost.kernels.histograms.building import add_chunks
from veriboost.kernels.histograms.categories import category_search
from veriboost.kernels.histograms.planning import Histograms
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record, aligned_rows
from veriboost.native.primitives import load, shuffle, splat, store

# Of two vectors of four pairs, the four that end one pair and two pairs before the last.
_BACK_ONE = (6, 7, 8, 9, 10, 11, 12, 13)
_BACK_TWO = (4, 5, 6, 7, 8, 9, 10, 11)


class Scanner(Record):
    """The scratch space for scanning a tree's histograms, by thread and target."""

    def __init__(self, tree: GrowingTree, layout: BinLayout) -> None:
        shape = len(tree.best), tree.leaves.n_targets
        most_bins = int(layout.features["n_bins"].max())
        self.tree, self.layout = tree, layout
        self.slots = aligned_rows(shape, 2 * most_bins + 2, np.float64)  # of one member
        self.upward = aligned_rows(shape, 2 * most_bins + SCAN_PADDING, np.float64)
        self.downward = aligned_rows(shape, 2 * most_bins + SCAN_PADDING, np.float64)
        self.categories = category_search(layout, shape, most_bins)


@kernel
def search_section(task: int, thread: int, histograms: Histograms, scanner: Scanner) -> None:
    """Finish one section of two siblings' histograms, the second by subtraction, and search both.

    Writes `histograms` and `scanner.tree.best`. Reference: `method.growing.propose`.
    """
    layout = histograms.layout
    turn, section = divmod(task, len(layout.section_tiles))
    pair, tile = histograms.pairs[histograms.order[turn]], layout.section_tiles[section]
    start = layout.section_slots[section] - layout.tile_slots[tile]
    stop = layout.section_slots[section + 1] - layout.tile_slots[tile]
    built = histograms.built_tile(pair, tile, thread)
    if pair.n_chunks:
        add_chunks(histograms, pair, section, Slots(built.histogram, built.first + start))
    _search_features(scanner, section, pair.built, built, thread)
    if pair.derived != NO_NODE:
        derived = Slots(histograms.cache[pair.derived_place], layout.tile_slots[tile])
        for target in range(len(built.histogram)):
            rest, part = (
                slots_of(derived, target, start, stop),
                slots_of(built, target, start, stop),
            )
            for i in range(len(rest)):
                rest[i] -= part[i]
        _search_features(scanner, section, pair.derived, derived, thread)


@compiled
def _search_features(scanner: Scanner, section: int, node: int, tile: Slots, thread: int) -> None:
    """Search each of a section's features that the node may use, given their tile's histogram.

    Writes `scanner.tree.best`.
    """
    tree, layout, totals = scanner.tree, scanner.layout, scanner.tree.sums[node]
    if totals.h < tree.rules[0].min_split_hessian:
        return
    allowed = tree.feature_sets[totals.features]
    starts = layout.section_feature_starts
    for i in range(starts[section], starts[section + 1]):
        at = Search(node, layout.section_features[i], thread)
        if not contains(allowed, at.feature):
            continue
        feature = layout.features[at.feature]
        slots = Slots(tile.histogram, tile.first + feature.first_slot)
        if feature.member != NONE:
            for target in range(tree.leaves.n_targets):
                _unbundle(scanner, at, slots_of(slots, target, 0, feature.n_codes), target)
            slots = Slots(scanner.slots[thread], 0)
        if feature.categorical:
            scanner.categories.search(tree, at, slots, feature.n_bins)
        else:
            _search_bins(scanner, at, slots)


@inlined
def _unbundle(scanner: Scanner, at: Search, bundle: np.ndarray, target: int) -> None:
    """Add up a bundle's histogram into that of one member. Writes `scanner.slots`.

    Every row is in exactly one slot, so the slot with the most codes is the node minus the others.
    """
    layout, slots = scanner.layout, scanner.slots[at.thread, target]
    feature = layout.features[at.feature]
    starts, listed = layout.list_starts[feature.first_list :], splat(0.0, 2)
    for slot in range(feature.n_bins + feature.has_missing):
        pair = splat(0.0, 2)
        for i in range(starts[slot], starts[slot + 1]):
            pair += load(bundle, 2 * layout.listed_codes[i], 2)
        store(slots, 2 * slot, pair)
        listed += pair
    g, h = scanner.tree.leaves.totals(scanner.tree, at.node, target)
    slots[2 * feature.implied_slot] = g - listed[0]
    slots[2 * feature.implied_slot + 1] = h - listed[1]


@inlined
def _search_bins(scanner: Scanner, at: Search, slots: Slots) -> None:
    """Try every way to part a node's rows by one numeric feature, whose histogram is `slots`.

    The upward scan leaves missing values on the right. If the node has any, a downward scan leaves
    them on the left. Writes `scanner.tree.best`. Reference: `method.splits.candidates`,
    `method.splits.scan_directions`, `method.splits.bin_edge`.
    """
    tree, feature = scanner.tree, scanner.layout.features[at.feature]
    n_bins, running = feature.n_bins, scanner.upward[at.thread]
    in_order, has_rest = tree.rules[0].adds_in_order, False  # missing values, or a residue
    for target in range(len(running)):
        _scan(slots_of(slots, target, 0, n_bins), n_bins, running[target], in_order)
        g, h = tree.leaves.totals(tree, at.node, target)
        has_rest |= running[target, 2 * n_bins - 2] != g or running[target, 2 * n_bins - 1] != h
    for turn in range(1 + (has_rest and (feature.has_missing or in_order))):
        upward = turn == 0
        if not upward:
            below, running = running, scanner.downward[at.thread]
            for target in range(len(running)):
                if in_order:
                    _scan_downward(slots_of(slots, target, 0, n_bins), n_bins, running[target])
                else:
                    _reverse_scan(below[target], n_bins, running[target])
        k = tree.leaves.update_best_split(tree, at, running, n_bins, upward)
        if k >= 0:
            best = tree.best_of(at.node, at.thread)
            best.boundary = k + 1 if upward else n_bins - 1 - k
            best.threshold = feature.lower_bound
            if best.boundary > 0:
                best.threshold = scanner.layout.cuts[feature.first_cut + best.boundary - 1]


@inlined
def _scan(slots: np.ndarray, n_bins: int, running: np.ndarray, in_order: bool) -> None:
    """Find the sums of G and H up to each bin. Each is the one four bins back, plus the four since.

    Under `in_order` it is the one before, plus the bin. Writes `running`.
    Reference: `method.splits.scan`.
    """
    last_ones = last_twos = totals = splat(0.0, 8)
    whole = 0 if in_order else n_bins & ~3
    for i in range(0, 2 * whole, 8):
        ones = load(slots, i, 8)
        twos = ones + shuffle(last_ones, ones, _BACK_ONE)
        totals += twos + shuffle(last_twos, twos, _BACK_TWO)
        store(running, i, totals)
        last_ones, last_twos = ones, twos
    pair = shuffle(totals, totals, (6, 7))
    for i in range(2 * whole, 2 * n_bins, 2):
        pair += load(slots, i, 2)
        store(running, i, pair)


@inlined
def _scan_downward(slots: np.ndarray, n_bins: int, running: np.ndarray) -> None:
    """Find the sums of G and H from the last bin down to each, in order. Writes `running`."""
    pair = splat(0.0, 2)
    for k in range(n_bins):
        pair += load(slots, 2 * (n_bins - 1 - k), 2)
        store(running, 2 * k, pair)


@inlined
def _reverse_scan(upward: np.ndarray, n_bins: int, running: np.ndarray) -> None:
    """Find the same sums by subtracting those of the upward scan. Writes `running`."""
    present = load(upward, 2 * n_bins - 2, 2)
    for k in range(n_bins - 1):
        store(running, 2 * k, present - load(upward, 2 * (n_bins - 2 - k), 2))
    store(running, 2 * n_bins - 2, present)
