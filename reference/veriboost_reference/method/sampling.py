"""Sampling: each tree sees some of the rows, and each node some of the columns.

Trees that see different data make different mistakes, which partly cancel in the sum.
"""

import math
import random
from collections.abc import Iterator, Sequence

from ..parameters import Parameters


def sample_size(rate: float, count: int) -> int:
    """Return how many of `count` columns to keep: the share rounded down, but at least one.

    >>> sample_size(0.5, 7), sample_size(0.1, 7)
    (3, 1)
    """
    return max(1, math.floor(rate * count))


class Sampler:
    """The random choices of one training run. xgboost makes them in `library.draws`."""

    def __init__(self, params: Parameters) -> None:
        self.params = params
        self.generator = random.Random(params.seed)

    def start_round(self, round_: int) -> None:
        """With `seed_per_iteration`, a round's samples do not depend on the rounds before it."""
        if self.params.seed_per_iteration:
            self.generator.seed(f"{self.params.seed} {round_}")

    def rows(self, count: int) -> list[int]:
        """Toss a coin for each row, which keeps it with probability `subsample`."""
        return [i for i in range(count) if self.generator.random() < self.params.subsample]

    def columns(self, features: Sequence[int], rate: float) -> list[int]:
        """Draw a fixed share of the features, without replacement."""
        return sorted(self.generator.sample(features, sample_size(rate, len(features))))

    def start_tree(self, num_row: int, num_feature: int) -> tuple[list[int], list[int]]:
        """Return the rows and the columns of the next tree."""
        return self.rows(num_row), self.columns(range(num_feature), self.params.colsample_bytree)

    def forest(self, num_row: int, num_feature: int) -> Iterator[tuple[list[int], "TreeColumns"]]:
        """Yield a sample for each of the `num_parallel_tree` trees, as its turn comes."""
        for _ in range(self.params.num_parallel_tree):
            rows, columns = self.start_tree(num_row, num_feature)
            yield rows, TreeColumns(self, columns)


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
