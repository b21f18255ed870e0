"""Sampling: each tree sees some of the rows, and each node some of the columns.

Trees that see different data make different mistakes, which partly cancel in the sum.
"""

import math
import random
from collections.abc import Sequence

from .parameters import TreeParameters


def sample_size(rate: float, count: int) -> int:
    """Return how many of `count` columns to keep: the share rounded down, but at least one.

    >>> sample_size(0.5, 7), sample_size(0.1, 7)
    (3, 1)
    """
    return max(1, math.floor(rate * count))


class Sampler:
    """The random choices of one training run."""

    def __init__(self, params: TreeParameters) -> None:
        self.params = params
        self.generator = random.Random(params.seed)

    def rows(self, count: int) -> list[int]:
        """Toss a coin for each row, which keeps it with probability `subsample`."""
        return [i for i in range(count) if self.generator.random() < self.params.subsample]

    def columns(self, features: Sequence[int], rate: float) -> list[int]:
        """Draw a fixed share of the features, without replacement."""
        return sorted(self.generator.sample(features, sample_size(rate, len(features))))

    def start_tree(self, num_row: int, num_feature: int) -> tuple[list[int], list[int]]:
        """Return the rows and the columns of the next tree."""
        return self.rows(num_row), self.columns(range(num_feature), self.params.colsample_bytree)


class TreeColumns:
    """A tree's column samples, which nest: the tree's holds each level's, and that each node's."""

    def __init__(self, sampler: Sampler, of_tree: Sequence[int]) -> None:
        self.sampler = sampler
        self.of_tree = of_tree
        self.of_level: dict[int, list[int]] = {}

    def for_node(self, depth: int) -> list[int]:
        """Draw a node's columns from its level's, which the level's first node draws."""
        params = self.sampler.params
        if depth not in self.of_level:
            self.of_level[depth] = self.sampler.columns(self.of_tree, params.colsample_bylevel)
        return self.sampler.columns(self.of_level[depth], params.colsample_bynode)
