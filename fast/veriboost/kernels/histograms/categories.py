"""The best split of a categorical feature: one category against the rest, or a cut in sorted ones.

`bins` is the feature's histogram, with a slot for each category. A split's bit set holds the
categories that go right.
"""

import numpy as np

from veriboost.kernels.bitsets import include
from veriboost.kernels.growing.best_split import SCAN_PADDING, Search
from veriboost.kernels.growing.scores import unbounded_weight
from veriboost.kernels.growing.state import GrowingTree
from veriboost.kernels.histograms.bin_matrix import BinLayout, Slots, slots_of
from veriboost.kernels.sorting import Sorter, entry_payload, key_of, make_entry
from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record, aligned_rows
from veriboost.native.primitives import clear, load, reinterpret, splat, store


class NoCategories(Record):
    """The stand-in when all features are numeric, so that the code below is not compiled."""

    @inlined
    def search(self, tree: GrowingTree, at: Search, bins: Slots, n_codes: int) -> None:
        """Do nothing."""


class Categories(Record):
    """The scratch space for searching categorical features, by thread and target."""

    def __init__(self, shape: tuple[int, int], most_bins: int) -> None:
        self.running = aligned_rows(shape, 4 * most_bins + SCAN_PADDING, np.float64)
        self.order = aligned_rows(shape[0], most_bins, np.int64)
        self.sorter = Sorter(shape[0], self.order.shape[1])

    @compiled
    def search(self, tree: GrowingTree, at: Search, bins: Slots, n_codes: int) -> None:
        """Try a few categories one by one, and many in sorted runs.

        Writes `tree.best` and `tree.best_categories`.
        Reference: `extensions.task.ExtendedTask.partitions`.
        """
        if n_codes < tree.rules[0].max_cat_to_onehot:
            _search_one_hot(tree, at, bins, n_codes, self.running[at.thread])
        else:
            order = self.order[at.thread][:n_codes]
            self.sort(tree, at, bins, order)
            _search_runs(tree, at, bins, order, self.running[at.thread])

    @inlined
    def sort(self, tree: GrowingTree, at: Search, bins: Slots, order: np.ndarray) -> None:
        """List the categories by their weights, as the payloads of entries. Writes `order`."""
        own = slots_of(bins, 0, 0, len(order))
        for code in range(len(order)):
            weight = _sorting_weight(tree.rules[0], own[2 * code], own[2 * code + 1])
            order[code] = make_entry(key_of(weight), code)
        self.sorter.sort(order, at.thread)


class VectorCategories(Categories):
    """Those of a tree with several targets, where a category has a vector of weights."""

    def __init__(self, shape: tuple[int, int], most_bins: int) -> None:
        super().__init__(shape, most_bins)
        self.keys = aligned_rows(shape[0], most_bins, np.float64)

    @inlined
    def sort(self, tree: GrowingTree, at: Search, bins: Slots, order: np.ndarray) -> None:
        """List the categories by the dot products of their weights with the node's.

        An entry holds half of such a float64, so there is a sort for each half. Writes `order`.
        Reference: `extensions.vector_leaves.shared_category_keys`.
        """
        rules, keys = tree.rules[0], self.keys[at.thread][: len(order)]
        clear(keys)
        for target in range(tree.leaves.n_targets):
            g, h = tree.leaves.totals(tree, at.node, target)
            weight, own = _sorting_weight(rules, g, h), slots_of(bins, target, 0, len(order))
            for code in range(len(order)):
                keys[code] += weight * _sorting_weight(rules, own[2 * code], own[2 * code + 1])
        for half in range(2):
            for i in range(len(order)):
                code = entry_payload(order[i]) if half else i
                key = reinterpret(keys[code], np.int64)
                key ^= (key >> 63) & (2**63 - 1)  # it now orders as the float does
                order[i] = make_entry(key >> 32 if half else key - 2**31, code)
            self.sorter.sort(order, at.thread)


def category_search(
    layout: BinLayout, shape: tuple[int, int], most_bins: int
) -> Categories | NoCategories:
    """Return the search for so many threads and targets."""
    if not layout.features["categorical"].any():
        return NoCategories()
    return (VectorCategories if shape[1] > 1 else Categories)(shape, most_bins)


@inlined
def _new_category_set(tree: GrowingTree, at: Search) -> np.ndarray:
    """Mark the new best split as categorical, and return its set, emptied.

    Writes `tree.best` and `tree.best_categories`.
    """
    tree.best_of(at.node, at.thread).categorical = True
    categories = tree.best_categories[at.thread, at.node - tree.progress[0].first_new]
    clear(categories)
    return categories


@inlined
def _search_one_hot(
    tree: GrowingTree, at: Search, bins: Slots, n_codes: int, running: np.ndarray
) -> None:
    """Try each category alone on the right, first without the missing values and then with them.

    Writes `running`, `tree.best` and `tree.best_categories`.
    Reference: `extensions.categories.one_against_rest`.
    """
    for target in range(len(running)):
        own, right, present = slots_of(bins, target, 0, n_codes), running[target], splat(0.0, 2)
        for i in range(0, len(own), 2):
            present += load(own, i, 2)
        right[0], right[1] = tree.leaves.totals(tree, at.node, target)
        missing = load(right, 0, 2) - present
        for i in range(0, len(own), 2):
            store(right, 2 * i, load(own, i, 2))
            store(right, 2 * i + 2, load(own, i, 2) + missing)
    k = tree.leaves.update_best_split(tree, at, running, 2 * n_codes, False)
    if k >= 0:
        tree.best_of(at.node, at.thread).default_left = k % 2 == 0
        include(_new_category_set(tree, at), k // 2)


@inlined
def _sorting_weight(rules: np.record, g: float, h: float) -> np.float32:
    """Return the weight that sorts a category.

    Reference: `extensions.dialect.Dialect.category_key`.
    """
    if not h > 0:
        return np.float32(0)
    if rules.sorts_categories_by_ratio:
        return np.float32(-g / h)
    return unbounded_weight(rules, g, h)


@inlined
def _search_runs(
    tree: GrowingTree, at: Search, bins: Slots, order: np.ndarray, running: np.ndarray
) -> None:
    """Grow the right side from the lightest category, then the left side from the heaviest.

    Writes `running`, `tree.best` and `tree.best_categories`.
    Reference: `extensions.categories.runs`.
    """
    count = min(len(order), tree.rules[0].max_cat_threshold) - 1
    for turn in range(2):
        is_left = turn == 1
        for target in range(len(running)):
            own, pair = slots_of(bins, target, 0, len(order)), splat(0.0, 2)
            for k in range(count):
                pair += load(own, 2 * entry_payload(order[len(order) - 1 - k if is_left else k]), 2)
                store(running[target], 2 * k, pair)
        k = tree.leaves.update_best_split(tree, at, running, count, is_left)
        if k >= 0:
            categories = _new_category_set(tree, at)
            for i in range(len(order) - 1 - k if is_left else k + 1):
                include(categories, entry_payload(order[i]))
