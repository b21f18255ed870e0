"""Trees' nodes as people read them, for dumps, tables and pictures."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from veriboost.model.batches import TreeBatch, boundaries, divided, in_batches
from veriboost.model.schema import Schema
from veriboost.model.tree import NO_NODE, AnyTree
from veriboost.native.caching import cached_property


class Nodes:
    """Some nodes of a batch, with an array for each thing that is shown of them."""

    def __init__(self, batch: TreeBatch, places: np.ndarray, depths: np.ndarray) -> None:
        self.places, self.depths = places, depths[places]
        self.ids = places - batch.roots[places]
        self.covers = batch.nodes["cover"][places]


class Leaves(Nodes):
    """Leaves, each with a row of one value or of one for each output."""

    def __init__(self, batch: TreeBatch, places: np.ndarray, depths: np.ndarray) -> None:
        super().__init__(batch, places, depths)
        self.values = batch.leaf_values()[places]


class Splits(Nodes):
    """Splits, each stated as a question with a child for yes and one for no."""

    def __init__(
        self, batch: TreeBatch, places: np.ndarray, depths: np.ndarray, schema: Schema
    ) -> None:
        super().__init__(batch, places, depths)
        nodes = batch.nodes.take(places)
        self.gains, self.features, self.thresholds = nodes["gain"], nodes["feature"], nodes["value"]
        # Only the features that are used are looked up, since a model may have millions.
        used, self.name_indices = np.unique(self.features, return_inverse=True)
        self.names = list(map(schema.name, used.tolist()))
        kinds = np.array([schema.types[f] if schema.types else "q" for f in used.tolist()], str)
        self.categorical = nodes["categorical"] != 0
        self.indicator = self._by_feature(kinds == "i") & ~self.categorical
        self.integral = self._by_feature(kinds == "int") & ~self.categorical
        self.integral &= np.isfinite(self.thresholds)
        codes, sizes = batch.category_sets(places[self.categorical])
        self.category_sets: list[list[int]] = divided(codes.tolist(), boundaries(sizes))
        default_left = nodes["default_left"] != 0
        # xgboost reads an indicator's question as: is the value present?
        yes_is_right = self.categorical | (self.indicator & default_left)
        self.left = nodes["left"]
        self.yes, self.no = self.left + yes_is_right, self.left + ~yes_is_right
        self.missing = self.left + ~default_left

    def _by_feature(self, of_used: np.ndarray) -> np.ndarray:
        return of_used[self.name_indices]

    def spelled_names(self, spell: Callable[[str], str] = str) -> list[str]:
        return self._by_feature(np.array(list(map(spell, self.names)), object)).tolist()

    def integral_thresholds(self) -> list[int]:
        return list(map(math.ceil, self.thresholds[self.integral].tolist()))


class Listing:
    """The nodes of a batch that can be reached from their roots, which deleted nodes cannot."""

    def __init__(self, batch: TreeBatch, schema: Schema) -> None:
        self.batch = batch
        is_split = batch.nodes["left"] != NO_NODE
        self._left = batch.nodes["left"] + batch.roots
        self.depths = np.full(len(is_split), -1)
        self._levels: list[np.ndarray] = []  # the places of the splits at each depth
        level = batch.starts[:-1]
        while len(level):
            self.depths[level] = len(self._levels)
            self._levels.append(level.compress(is_split[level]))
            level = self._left[self._levels[-1]]
            level = np.concatenate([level, level + 1])
        reached = self.depths >= 0
        self.leaves = Leaves(batch, np.flatnonzero(reached & ~is_split), self.depths)
        self.splits = Splits(batch, np.flatnonzero(reached & is_split), self.depths, schema)

    @cached_property
    def ranks(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's rank and each tree's first, going depth first with left before right."""
        left, roots = self._left, self.batch.starts[:-1]
        sizes = np.ones(len(left), np.int64)  # of the branch that starts at each node
        for level in reversed(self._levels):
            sizes[level] = 1 + sizes[left[level]] + sizes[left[level] + 1]
        ranks, tree_starts = np.zeros_like(sizes), boundaries(sizes[roots])
        ranks[roots] = tree_starts[:-1]
        for level in self._levels:
            children = left[level]
            ranks[children] = ranks[level] + 1
            ranks[children + 1] = ranks[children] + sizes[children]
        return ranks, tree_starts

    def depth_first(self, of_splits: list[Any], of_leaves: list[Any]) -> list[list[Any]]:
        """Merge an item for each split and one for each leaf into a list for each tree."""
        ranks, tree_starts = self.ranks
        items = np.empty(tree_starts[-1], object)
        items[ranks[self.splits.places]] = np.fromiter(of_splits, object, len(of_splits))
        items[ranks[self.leaves.places]] = np.fromiter(of_leaves, object, len(of_leaves))
        return divided(items.tolist(), tree_starts)


def listings(trees: Sequence[AnyTree], schema: Schema) -> Iterator[Listing]:
    return (Listing(batch, schema) for batch in in_batches(trees))
