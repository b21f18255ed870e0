"""The search of a node's histogram for its best split.

A task takes one section of one pair of siblings. It finishes their histograms and scans them at
once, while they are in cache.
"""

import numpy as np

from veriboost.kernels.bitsets import contains
from veriboost.kernels.growing.best_split import SCAN_PADDING, Search, update_best_split
from veriboost.kernels.growing.state import NO_NODE, GrowingTree
from veriboost.kernels.histograms.bin_matrix import NONE, BinLayout
from veriboost.kernels.histograms.building import add_chunks
from veriboost.kernels.histograms.categories import Categories, NoCategories
from veriboost.kernels.histograms.planning import Histograms, tile_of
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record, aligned_rows
from veriboost.native.primitives import load, shuffle, splat, store

# Of two vectors of four pairs, the four that end one pair and two pairs before the last.
_BACK_ONE = (6, 7, 8, 9, 10, 11, 12, 13)
_BACK_TWO = (4, 5, 6, 7, 8, 9, 10, 11)


class Scanner(Record):
    """The scratch space for scanning a tree's histograms, one row for each thread."""

    def __init__(self, tree: GrowingTree, layout: BinLayout) -> None:
        n_threads, most_bins = len(tree.best), int(layout.features["n_bins"].max())
        self.tree, self.layout = tree, layout
        self.slots = aligned_rows(n_threads, 2 * most_bins + 2, np.float64)  # of one member
        self.upward = aligned_rows(n_threads, 2 * most_bins + SCAN_PADDING, np.float64)
        self.downward = aligned_rows(n_threads, 2 * most_bins + SCAN_PADDING, np.float64)
        has_categories = layout.features["categorical"].any()
        self.categories = Categories(n_threads, most_bins) if has_categories else NoCategories()


@kernel
def search_section(task: int, thread: int, histograms: Histograms, scanner: Scanner) -> None:
    """Finish one section of two siblings' histograms, the second by subtraction, and search both.

    Writes `histograms` and `scanner.tree.best`. Reference: `method.growing.propose`.
    """
    layout = histograms.layout
    turn, section = divmod(task, len(layout.section_tiles))
    pair, tile = histograms.pairs[histograms.order[turn]], layout.section_tiles[section]
    start = 2 * (layout.section_slots[section] - layout.tile_slots[tile])
    stop = 2 * (layout.section_slots[section + 1] - layout.tile_slots[tile])
    built = histograms.built_tile(pair, tile, thread)
    if pair.n_chunks:
        add_chunks(histograms, pair, section, built[start:stop])
    _search_features(scanner, section, pair.built, built, thread)
    if pair.derived != NO_NODE:
        derived = tile_of(layout, histograms.cache[pair.derived_place], tile)
        for i in range(start, stop):
            derived[i] -= built[i]
        _search_features(scanner, section, pair.derived, derived, thread)


@compiled
def _search_features(
    scanner: Scanner, section: int, node: int, sums: np.ndarray, thread: int
) -> None:
    """Search each of a section's features that the node may use. `sums` is their tile's histogram.

    A node that is too light for two children has no allowed split. Writes `scanner.tree.best`.
    """
    tree, layout, totals = scanner.tree, scanner.layout, scanner.tree.sums[node]
    if totals.h < 2 * tree.rules[0].min_child_weight:
        return
    allowed = tree.feature_sets[totals.features]
    starts = layout.section_feature_starts
    for i in range(starts[section], starts[section + 1]):
        at = Search(node, layout.section_features[i], thread)
        if not contains(allowed, at.feature):
            continue
        feature = layout.features[at.feature]
        slots = sums[2 * feature.first_slot :]
        if feature.member != NONE:
            _unbundle(layout, feature, slots, totals, scanner.slots[thread])
            slots = scanner.slots[thread]
        if feature.categorical:
            scanner.categories.search(tree, at, slots[: 2 * feature.n_bins])
        else:
            _search_bins(scanner, at, slots)


@inlined
def _unbundle(
    layout: BinLayout, feature: np.record, bundle: np.ndarray, totals: np.record, slots: np.ndarray
) -> None:
    """Add up a bundle's histogram into that of one member. Writes `slots`.

    Every row is in exactly one slot, so the slot with the most codes is the node minus the others.
    """
    starts, listed = layout.list_starts[feature.first_list :], splat(0.0, 2)
    for slot in range(feature.n_bins + feature.has_missing):
        pair = splat(0.0, 2)
        for i in range(starts[slot], starts[slot + 1]):
            pair += load(bundle, 2 * layout.listed_codes[i], 2)
        store(slots, 2 * slot, pair)
        listed += pair
    slots[2 * feature.implied_slot] = totals.g - listed[0]
    slots[2 * feature.implied_slot + 1] = totals.h - listed[1]


@inlined
def _search_bins(scanner: Scanner, at: Search, slots: np.ndarray) -> None:
    """Try every way to part a node's rows by one numeric feature, whose histogram is `slots`.

    The upward scan leaves missing values on the right. If the node has any, a downward scan leaves
    them on the left. Writes `scanner.tree.best`. Reference: `method.splits.candidates`,
    `method.splits.scan_directions`, `method.splits.bin_edge`.
    """
    tree, feature = scanner.tree, scanner.layout.features[at.feature]
    totals, n_bins, running = tree.sums[at.node], feature.n_bins, scanner.upward[at.thread]
    in_order = tree.rules[0].adds_in_order
    _scan(slots, n_bins, running, in_order)
    present = load(running, 2 * n_bins - 2, 2)
    has_rest = present[0] != totals.g or present[1] != totals.h  # missing values, or a residue
    for turn in range(1 + (has_rest and (feature.has_missing or in_order))):
        upward = turn == 0
        if not upward and in_order:
            _scan_downward(slots, n_bins, running)
        elif not upward:
            below, running = running, scanner.downward[at.thread]
            for k in range(n_bins - 1):
                store(running, 2 * k, present - load(below, 2 * (n_bins - 2 - k), 2))
            store(running, 2 * n_bins - 2, present)
        k = update_best_split(tree, at, running, n_bins, upward)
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
