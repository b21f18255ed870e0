"""The best split of a categorical feature: one category against the rest, or a cut in sorted ones.

`bins` is the feature's histogram, with a G and an H for each category. A split's bit set holds the
categories that go right.
"""

import numpy as np

from veriboost.kernels.bitsets import include
from veriboost.kernels.growing.best_split import SCAN_PADDING, Search, update_best_split
from veriboost.kernels.growing.scores import leaf_weight
from veriboost.kernels.growing.state import GrowingTree
from veriboost.kernels.sorting import Sorter, entry_payload, key_of, make_entry
from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record, aligned_rows
from veriboost.native.primitives import clear, load, splat, store


class NoCategories(Record):
    """The stand-in when all features are numeric, so that the code below is not compiled."""

    @inlined
    def search(self, tree: GrowingTree, at: Search, bins: np.ndarray) -> None:
        """Do nothing."""


class Categories(Record):
    """The scratch space for searching categorical features, one row for each thread."""

    def __init__(self, n_threads: int, most_bins: int) -> None:
        self.running = aligned_rows(n_threads, 4 * most_bins + SCAN_PADDING, np.float64)
        self.order = aligned_rows(n_threads, most_bins, np.int64)
        self.sorter = Sorter(n_threads, self.order.shape[1])

    @compiled
    def search(self, tree: GrowingTree, at: Search, bins: np.ndarray) -> None:
        """Try a few categories one by one, and many in sorted runs.

        Writes `tree.best` and `tree.best_categories`.
        Reference: `extensions.task.ExtendedTask.partitions`.
        """
        if len(bins) // 2 < tree.rules[0].max_cat_to_onehot:
            _search_one_hot(tree, at, bins, self.running[at.thread])
        else:
            order = self.order[at.thread][: len(bins) // 2]
            _fill_sort_keys(tree.rules[0], bins, order)
            self.sorter.sort(order, at.thread)
            _search_runs(tree, at, bins, order, self.running[at.thread])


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
def _search_one_hot(tree: GrowingTree, at: Search, bins: np.ndarray, right: np.ndarray) -> None:
    """Try each category alone on the right, first without the missing values and then with them.

    Writes `right`, `tree.best` and `tree.best_categories`.
    Reference: `extensions.categories.one_against_rest`.
    """
    present = splat(0.0, 2)
    for i in range(0, len(bins), 2):
        present += load(bins, i, 2)
    right[0], right[1] = tree.sums[at.node].g, tree.sums[at.node].h
    missing = load(right, 0, 2) - present
    for i in range(0, len(bins), 2):
        store(right, 2 * i, load(bins, i, 2))
        store(right, 2 * i + 2, load(bins, i, 2) + missing)
    k = update_best_split(tree, at, right, len(bins), False)
    if k >= 0:
        tree.best_of(at.node, at.thread).default_left = k % 2 == 0
        include(_new_category_set(tree, at), k // 2)


@inlined
def _fill_sort_keys(rules: np.record, bins: np.ndarray, order: np.ndarray) -> None:
    """Pair each category with the weight that it is sorted by.

    Writes `order`. Reference: `extensions.dialect.Dialect.category_key`.
    """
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
def _search_runs(
    tree: GrowingTree, at: Search, bins: np.ndarray, order: np.ndarray, running: np.ndarray
) -> None:
    """Grow the right side from the lightest category, then the left side from the heaviest.

    Writes `running`, `tree.best` and `tree.best_categories`.
    Reference: `extensions.categories.runs`.
    """
    count = min(len(order), tree.rules[0].max_cat_threshold) - 1
    for turn in range(2):
        is_left, pair = turn == 1, splat(0.0, 2)
        for k in range(count):
            pair += load(bins, 2 * entry_payload(order[len(order) - 1 - k if is_left else k]), 2)
            store(running, 2 * k, pair)
        k = update_best_split(tree, at, running, count, is_left)
        if k >= 0:
            categories = _new_category_set(tree, at)
            for i in range(len(order) - 1 - k if is_left else k + 1):
                include(categories, entry_payload(order[i]))
