"""A model's trees in batches, each laid end to end.

numpy costs more for a call than for the nodes of one tree, so files, dumps and importances work on
many trees at once. A batch is small enough to stay in cache from one call to the next.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from veriboost.model.tree import NODE, AnyTree, VectorTree
from veriboost.native.caching import cached_property
from veriboost.settings.thresholds import BATCH_NODES


class TreeBatch:
    """Consecutive trees of one kind. A node's *place* is its index in `nodes`."""

    def __init__(self, trees: Sequence[Any], positions: range, sizes: np.ndarray) -> None:
        self.trees, self.positions, self.sizes = trees, positions, sizes
        self.starts = boundaries(sizes)
        self.has_vector_leaves = isinstance(trees[0], VectorTree)
        self.leaf_size = trees[0].leaf_values.shape[1] if self.has_vector_leaves else 1
        # Joining bytes skips numpy's slow comparison of one structured type per tree.
        self.nodes = np.frombuffer(b"".join([tree.nodes.tobytes() for tree in trees]), NODE)

    @cached_property
    def roots(self) -> np.ndarray:
        """The place of each node's root."""
        return self.starts[:-1].repeat(self.sizes)

    def count_in_trees(self, places: np.ndarray) -> np.ndarray:
        """How many of these rising places each tree has."""
        return np.diff(places.searchsorted(self.starts))

    def leaf_values(self) -> np.ndarray:
        """A row for each node, with one value or with one for each output."""
        if self.has_vector_leaves:
            return np.concatenate([tree.leaf_values for tree in self.trees])
        return self.nodes["value"][:, None]

    def category_sets(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The codes that go right at these categorical splits, end to end, and each set's size."""
        if not len(places):
            return np.empty(0, np.int32), np.empty(0, np.int64)
        codes = [tree.categories for tree in self.trees]
        starts = self.nodes["categories_start"][places].astype(np.int64)
        sizes = self.nodes["categories_stop"][places] - starts
        starts += boundaries(list(map(len, codes)))[self.starts.searchsorted(places, "right") - 1]
        picks = np.arange(sizes.sum()) + (starts - boundaries(sizes)[:-1]).repeat(sizes)
        return np.concatenate(codes)[picks], sizes


def in_batches(trees: Sequence[AnyTree]) -> Iterator[TreeBatch]:
    sizes = np.array([len(tree.nodes) for tree in trees], np.int64)
    for start, stop in batch_ranges(map(type, trees), sizes):
        yield TreeBatch(trees[start:stop], range(start, stop), sizes[start:stop])


def batch_ranges(kinds: Iterable[Any], sizes: np.ndarray) -> Iterator[tuple[int, int]]:
    """Divide trees of these kinds and sizes into batches."""
    starts = boundaries(sizes)
    edges = set(boundaries([len(list(run)) for _, run in groupby(kinds)]).tolist())
    if BATCH_NODES.exceeded_by(starts[-1]):
        edges.update(np.flatnonzero(np.diff(starts // BATCH_NODES.limit)) + 1)
    return pairwise(sorted(map(int, edges)))


def boundaries(sizes: Any) -> np.ndarray:
    """Where pieces of these sizes start when they lie end to end, and where the last one ends."""
    edges = np.zeros(len(sizes) + 1, np.int64)
    edges[1:] = sizes
    return edges.cumsum()


def divided(items: Any, edges: np.ndarray) -> list[Any]:
    """The slices of a sequence from each edge to the next."""
    return [items[start:stop] for start, stop in pairwise(edges.tolist())]
