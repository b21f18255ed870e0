"""The best split of a categorical feature: one code against the rest, or a cut in sorted codes."""

import numpy as np

from veriboost.kernels.bitsets import include
from veriboost.kernels.growing.scan import gain_to_beat, record_split, scan
from veriboost.kernels.growing.scores import leaf_weight
from veriboost.kernels.growing.state import GrowingTree
from veriboost.kernels.sorting import entry_payload, key_of, make_entry, sort_entries
from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record
from veriboost.native.primitives import clear, load, splat, store


class NoCategories(Record):
    """Stands in when all features are numeric, so that the code below is not compiled."""

    @inlined
    def search(
        self, tree: GrowingTree, node: int, feature: int, bins: np.ndarray, thread: int
    ) -> None:
        return


class CategoryScratch(Record):
    """One row for each thread."""

    running: np.ndarray
    order: np.ndarray
    spare: np.ndarray
    counters: np.ndarray

    @compiled
    def search(
        self, tree: GrowingTree, node: int, feature: int, bins: np.ndarray, thread: int
    ) -> None:
        if len(bins) // 2 < tree.rules[0].max_cat_to_onehot:
            _search_single_codes(tree, node, feature, bins, self.running[thread], thread)
        else:
            order = self.order[thread][: len(bins) // 2]
            _fill_sort_keys(tree.rules[0], bins, order)
            sort_entries(order, self.spare[thread], self.counters[thread])
            _search_sorted_codes(tree, node, feature, bins, order, self.running[thread], thread)


@inlined
def _search_single_codes(
    tree: GrowingTree, node: int, feature: int, bins: np.ndarray, right: np.ndarray, thread: int
) -> None:
    """Try each code alone on the right, first without the missing values and then with them."""
    sums, place = tree.sums[node], node - tree.progress[0].first_new
    best, present = tree.found[thread, place], splat(0.0, 2)
    for i in range(0, len(bins), 2):
        present += load(bins, i, 2)
    right[0], right[1] = sums.g, sums.h
    missing = load(right, 0, 2) - present
    for i in range(0, len(bins), 2):
        store(right, 2 * i, load(bins, i, 2))
        store(right, 2 * i + 2, load(bins, i, 2) + missing)
    sign, to_beat = tree.monotone[feature], gain_to_beat(best, feature)
    k, gain = scan(tree.rules[0], sums, sign, right, len(bins), False, to_beat)
    if k >= 0:
        record_split(best, sums, feature, gain, right[2 * k :], False)
        best.categorical, best.default_left = True, k % 2 == 0
        clear(tree.found_categories[thread, place])
        include(tree.found_categories[thread, place], k // 2)


@inlined
def _fill_sort_keys(rules: np.record, bins: np.ndarray, order: np.ndarray) -> None:
    for code in range(len(order)):
        g, h = bins[2 * code], bins[2 * code + 1]
        if not h > 0:
            weight = np.float32(0)
        elif rules.sorts_categories_by_ratio:
            weight = np.float32(-g / h)
        else:
            weight = leaf_weight(rules, g, h, np.float32(-np.inf), np.float32(np.inf))
        order[code] = make_entry(key_of(weight), code)


@inlined
def _search_sorted_codes(
    tree: GrowingTree,
    node: int,
    feature: int,
    bins: np.ndarray,
    order: np.ndarray,
    running: np.ndarray,
    thread: int,
) -> None:
    """Grow the right side from the lightest code, then the left side from the heaviest."""
    rules, sums, place = tree.rules[0], tree.sums[node], node - tree.progress[0].first_new
    best, count = tree.found[thread, place], min(len(order), rules.max_cat_threshold) - 1
    for turn in range(2):
        is_left, pair = turn == 1, splat(0.0, 2)
        for k in range(count):
            pair += load(bins, 2 * entry_payload(order[len(order) - 1 - k if is_left else k]), 2)
            store(running, 2 * k, pair)
        to_beat = gain_to_beat(best, feature)
        k, gain = scan(rules, sums, tree.monotone[feature], running, count, is_left, to_beat)
        if k >= 0:
            record_split(best, sums, feature, gain, running[2 * k :], is_left)
            best.categorical = True
            clear(tree.found_categories[thread, place])
            for i in range(len(order) - 1 - k if is_left else k + 1):
                include(tree.found_categories[thread, place], entry_payload(order[i]))
