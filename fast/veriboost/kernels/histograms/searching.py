"""Finishing a family's histograms, tile by tile, and scanning them while they are in cache."""

import numpy as np

from veriboost.kernels.bitsets import contains
from veriboost.kernels.growing.scan import gain_to_beat, record_split, scan
from veriboost.kernels.growing.state import NO_NODE, GrowingTree
from veriboost.kernels.histograms.bin_matrix import NONE, BinLayout, BinMatrix
from veriboost.kernels.histograms.building import Histograms, tile_of
from veriboost.kernels.histograms.categories import CategoryScratch, NoCategories
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import clear, copy, load, shuffle, splat, store

# Of two vectors of four pairs, the four that end one pair and two pairs before the last.
_BACK_ONE = (6, 7, 8, 9, 10, 11, 12, 13)
_BACK_TWO = (4, 5, 6, 7, 8, 9, 10, 11)


class SearchScratch(Record):
    """One row for each thread."""

    tiles: np.ndarray
    slots: np.ndarray  # one feature's, taken out of a shared lane
    upward: np.ndarray  # running sums
    downward: np.ndarray


@kernel
def search_histograms(
    task: int,
    thread: int,
    tree: GrowingTree,
    layout: BinLayout,
    histograms: Histograms,
    bins: BinMatrix,
    scratch: SearchScratch,
    categories: CategoryScratch | NoCategories,
) -> None:
    tile, index = divmod(task, histograms.plan[0].n_families)
    family = histograms.families[index]
    built = scratch.tiles[thread][: 2 * (layout.tile_slots[tile + 1] - layout.tile_slots[tile])]
    if family.built_place != NONE:
        built = tile_of(layout, histograms.pool[family.built_place], tile)
    if family.n_chunks == 0:
        clear(built)
        bins.accumulate(tile, tree.rows_of(family.built), tree.gradients, built)
    else:
        copy(tile_of(layout, histograms.chunks[family.first_chunk], tile), built)
    _search_tile(tree, layout, tile, family.built, built, scratch, categories, thread)
    if family.derived != NO_NODE:
        derived = tile_of(layout, histograms.pool[family.derived_place], tile)
        for i in range(len(derived)):
            derived[i] -= built[i]
        _search_tile(tree, layout, tile, family.derived, derived, scratch, categories, thread)


@compiled
def _search_tile(
    tree: GrowingTree,
    layout: BinLayout,
    tile: int,
    node: int,
    histogram: np.ndarray,
    scratch: SearchScratch,
    categories: CategoryScratch | NoCategories,
    thread: int,
) -> None:
    sums = tree.sums[node]
    if sums.h < 2 * tree.rules[0].min_child_weight:
        return
    allowed = tree.feature_sets[sums.features]
    for i in range(layout.tile_feature_starts[tile], layout.tile_feature_starts[tile + 1]):
        index = layout.tile_features[i]
        if not contains(allowed, index):
            continue
        feature = layout.features[index]
        slots = histogram[2 * feature.first_slot :]
        if feature.bundle != NONE:
            _take_apart(layout, feature, slots, sums, scratch.slots[thread])
            slots = scratch.slots[thread]
        if feature.categorical:
            categories.search(tree, node, index, slots[: 2 * feature.n_bins], thread)
        else:
            _search_bins(tree, layout, node, index, slots, scratch, thread)


@inlined
def _take_apart(
    layout: BinLayout, feature: np.record, lane: np.ndarray, sums: np.record, slots: np.ndarray
) -> None:
    """Add up a shared lane's codes into one feature's slots."""
    starts, listed = layout.list_starts[feature.first_list :], splat(0.0, 2)
    for slot in range(feature.n_bins + feature.has_missing):
        pair = splat(0.0, 2)
        for i in range(starts[slot], starts[slot + 1]):
            pair += load(lane, 2 * layout.listed_codes[i], 2)
        store(slots, 2 * slot, pair)
        listed += pair
    slots[2 * feature.implied_slot] = sums.g - listed[0]
    slots[2 * feature.implied_slot + 1] = sums.h - listed[1]


@inlined
def _cumulate(slots: np.ndarray, n_bins: int, running: np.ndarray) -> None:
    """Write running sums. Each is the one four bins back, plus the four bins since."""
    last_ones = last_twos = totals = splat(0.0, 8)
    whole = n_bins & ~3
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
def _search_bins(
    tree: GrowingTree,
    layout: BinLayout,
    node: int,
    index: int,
    slots: np.ndarray,
    scratch: SearchScratch,
    thread: int,
) -> None:
    """Scan upward, with missing values on the right, then downward if the node has any."""
    rules, sums, feature = tree.rules[0], tree.sums[node], layout.features[index]
    best = tree.found[thread, node - tree.progress[0].first_new]
    n_bins, running = feature.n_bins, scratch.upward[thread]
    _cumulate(slots, n_bins, running)
    present = load(running, 2 * n_bins - 2, 2)
    has_missing = feature.has_missing and (present[0] != sums.g or present[1] != sums.h)
    for turn in range(1 + has_missing):
        upward = turn == 0
        if not upward:
            below, running = running, scratch.downward[thread]
            for k in range(n_bins - 1):
                store(running, 2 * k, present - load(below, 2 * (n_bins - 2 - k), 2))
            store(running, 2 * n_bins - 2, present)
        to_beat = gain_to_beat(best, index)
        k, gain = scan(rules, sums, tree.monotone[index], running, n_bins, upward, to_beat)
        if k >= 0:
            record_split(best, sums, index, gain, running[2 * k :], upward)
            best.boundary = k + 1 if upward else n_bins - 1 - k
            best.threshold = feature.lower_bound
            if best.boundary > 0:
                best.threshold = layout.cuts[feature.first_cut + best.boundary - 1]
