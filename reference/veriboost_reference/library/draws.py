"""The order in which xgboost spends its random numbers. It differs by version and by method."""

from collections.abc import Iterator, Sequence
from itertools import repeat

from ..extensions.sampling import ExtendedSampler, race
from ..method.sampling import TreeColumns, sample_size
from ..parameters import Parameters
from .float32 import Float32
from .generator import DividingTwister, MersenneTwister, congruential


class Sampler34(ExtendedSampler):
    """One master generator seeds a new one for each sample. A rate of 1 draws nothing."""

    def __init__(self, params: Parameters) -> None:
        self.params = params
        self.master = MersenneTwister(params.seed)

    def start_round(self, round_: int) -> None:
        if self.params.seed_per_iteration:
            self.master = MersenneTwister(127 * self.params.seed + round_)

    def rows(self, count: int) -> list[int]:
        rate = self.params.subsample
        if rate == 1:
            return list(range(count))
        if self.params.tree_method == "exact":
            return [i for i in range(count) if self.master.uniform() < rate]
        coins = congruential(self.master.draw())
        return [i for i in range(count) if next(coins) < rate]

    def shuffler(self) -> MersenneTwister:
        return DividingTwister(self.master.draw())

    def race_generator(self) -> MersenneTwister:
        return self.shuffler()

    def columns(self, features: Sequence[int], rate: float) -> list[int]:
        if rate == 1:
            return list(features)
        size = sample_size(Float32(rate), len(features))
        if self.params.feature_weights is None:
            return sorted(self.shuffler().shuffled(features)[:size])
        generator = self.race_generator()
        uniforms = [generator.uniform_single() for _ in features]
        return sorted(race(features, self.params.feature_weights, uniforms)[:size])

    def pair_seed(self, round_: int, num_query: int) -> int:
        return self.master.draw()

    def tree_columns(self, num_feature: int) -> list[int]:
        return self.columns(range(num_feature), self.params.colsample_bytree)

    def start_tree(self, num_row: int, num_feature: int) -> tuple[list[int], list[int]]:
        if self.params.tree_method == "approx":
            columns = self.tree_columns(num_feature)
            return self.rows(num_row), columns
        return self.rows(num_row), self.tree_columns(num_feature)

    def forest(self, num_row: int, num_feature: int) -> Iterator[tuple[list[int], TreeColumns]]:
        """Under approx, parallel trees share one sample. Only their nodes' columns differ."""
        samples = super().forest(num_row, num_feature)
        if self.params.tree_method == "approx":
            return repeat(next(samples), self.params.num_parallel_tree)
        return samples


class Sampler35(Sampler34):
    """The draws are those of 3.4, but a newer C++ library turns them into integers."""

    def shuffler(self) -> MersenneTwister:
        return MersenneTwister(self.master.draw())


class Sampler32(Sampler34):
    """Columns have a generator of their own: one for each tree under exact, else one for good."""

    column_generator: MersenneTwister | None = None

    def shuffler(self) -> MersenneTwister:
        assert self.column_generator is not None  # start_tree has made it
        return self.column_generator

    def race_generator(self) -> MersenneTwister:
        """Columns drawn by weight do not use the columns' own generator."""
        return self.master

    def pair_seed(self, round_: int, num_query: int) -> int:
        """The pairs do not depend on `seed`."""
        return (round_ + 1) * num_query

    def start_tree(self, num_row: int, num_feature: int) -> tuple[list[int], list[int]]:
        if self.params.tree_method == "exact":
            rows = self.rows(num_row)
            self.column_generator = super().shuffler()
            return rows, self.tree_columns(num_feature)
        if self.column_generator is None:
            self.column_generator = super().shuffler()  # even if no column is ever sampled
            if self.params.tree_method == "hist":
                self.tree_columns(num_feature)  # drawn and thrown away
        return super().start_tree(num_row, num_feature)
