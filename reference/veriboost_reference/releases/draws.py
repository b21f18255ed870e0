"""The order in which xgboost spends its random numbers. It differs by release and by method."""

from collections.abc import Iterator, Sequence
from itertools import repeat

from ..arithmetic.float32 import Float32
from ..arithmetic.generators import MersenneTwister
from ..extensions.parameters import ExtendedParameters
from ..extensions.sampling import ExtendedSampler, weighted_order
from ..method.sampling import TreeColumns, sample_size
from ..platforms import Linux


class SamplerV34(ExtendedSampler):
    """The sampler of 3.4: one master generator seeds a new one for each sample."""

    def __init__(self, params: ExtendedParameters, platform: Linux) -> None:
        self.params = params
        self.platform = platform
        self.master = self.twister(params.seed)
        self.round = 0

    def twister(self, seed: int) -> MersenneTwister:
        """Return a generator that draws as this release does on this platform."""
        return self.platform.shuffler(seed, by_division=True)

    def start_round(self, round_: int) -> None:
        """With `seed_per_iteration`, seed the master afresh."""
        self.round = round_
        if self.params.seed_per_iteration:
            self.master = self.twister(127 * self.params.seed + round_)

    def rows(self, count: int) -> list[int]:
        """Toss a coin for each row, unless all are kept. Only exact tosses with the master."""
        rate = self.params.subsample
        if rate == 1:
            return list(range(count))
        if self.params.tree_method == "exact":
            return [i for i in range(count) if self.master.uniform() < rate]
        seed = self.master.draw()
        if self.row_chances is not None:
            return self.rows_by_chance(self.row_chances, self.platform.single_coins(seed))
        coins = self.platform.row_coins(seed, count)
        return [i for i, coin in enumerate(coins) if coin < rate]

    def rows_by_chance(self, chances: Sequence[float], coins: Iterator[float]) -> list[int]:
        """Keep each row whose coin does not exceed its chance."""
        return [i for i, chance in enumerate(chances) if next(coins) <= chance]

    def shuffler(self) -> MersenneTwister:
        """Return the generator that shuffles the columns for one sample."""
        return self.twister(self.master.draw())

    def weighted_generator(self) -> MersenneTwister:
        """Return the generator that draws the columns by weight for one sample."""
        return self.shuffler()

    def columns(self, features: Sequence[int], rate: float) -> list[int]:
        """Put the features in a random order and keep the first ones, unless all are kept."""
        if rate == 1:
            return list(features)
        size = sample_size(Float32(rate), len(features))
        if self.params.feature_weights is None:
            return sorted(self.shuffler().shuffled(features)[:size])
        generator = self.weighted_generator()
        uniforms = [generator.uniform_single() for _ in features]
        return sorted(weighted_order(features, self.params.feature_weights, uniforms)[:size])

    def pair_seed(self, num_query: int) -> int:
        """Draw the seed of a round's ranking pairs from the master too."""
        return self.master.draw()

    def uniform(self) -> float:
        return self.master.uniform()

    def index(self, count: int) -> int:
        return self.master.index(count)

    def weighted_index(self, weights: Sequence[float]) -> int:
        return self.master.weighted_index(weights)

    def normals(self) -> Iterator[float]:
        """Yield normal numbers from a generator of their own."""
        generator = self.twister(self.master.draw())
        while True:
            yield from generator.normal_pair()

    def tree_columns(self, num_feature: int) -> list[int]:
        """Draw the columns of one tree."""
        return self.columns(range(num_feature), self.params.colsample_bytree)

    def start_tree(self, num_row: int, num_feature: int) -> tuple[list[int], list[int]]:
        """Draw the rows before the columns, but under approx the other way round."""
        if self.params.tree_method == "approx":
            columns = self.tree_columns(num_feature)
            return self.rows(num_row), columns
        return self.rows(num_row), self.tree_columns(num_feature)

    def forest(self, num_row: int, num_feature: int) -> Iterator[tuple[list[int], TreeColumns]]:
        """Under approx, give parallel trees one sample. Only their nodes' columns differ."""
        samples = super().forest(num_row, num_feature)
        if self.params.tree_method == "approx":
            return repeat(next(samples), self.params.num_parallel_tree)
        return samples


class SamplerV35(SamplerV34):
    """The sampler of 3.5: the same draws, which a newer C++ library turns into integers."""

    def twister(self, seed: int) -> MersenneTwister:
        """Scale a draw to a range by multiplication, where 3.4 `draws_by_division`."""
        return self.platform.shuffler(seed, by_division=False)


class SamplerV32(SamplerV34):
    """The sampler of 3.2, in which columns have a generator of their own."""

    column_generator: MersenneTwister | None = None

    def shuffler(self) -> MersenneTwister:
        """`lasting_column_generator`: one serves a whole tree under exact, and else all trees."""
        assert self.column_generator is not None  # start_tree has made it
        return self.column_generator

    def weighted_generator(self) -> MersenneTwister:
        """Draw by weight from the master, and not from the columns' own generator."""
        return self.master

    def rows_by_chance(self, chances: Sequence[float], coins: Iterator[float]) -> list[int]:
        """`skips_certain_rows`: a row that is sure to be kept takes no coin."""
        return [i for i, chance in enumerate(chances) if chance == 1 or next(coins) <= chance]

    def pair_seed(self, num_query: int) -> int:
        """`seeds_pairs_by_round`: the pairs do not depend on `seed`."""
        return (self.round + 1) * num_query

    def start_tree(self, num_row: int, num_feature: int) -> tuple[list[int], list[int]]:
        """Make the columns' generator when it is due, and then draw as 3.4 does."""
        if self.params.tree_method == "exact":
            rows = self.rows(num_row)
            self.column_generator = super().shuffler()
            return rows, self.tree_columns(num_feature)
        if self.column_generator is None:
            self.column_generator = super().shuffler()  # even if no column is ever sampled
            if self.params.tree_method == "hist":
                self.tree_columns(num_feature)  # drawn and thrown away
        return super().start_tree(num_row, num_feature)
