"""Further random choices: the samples of a forest, columns by weight, and what others draw."""

from collections.abc import Iterator, Sequence

from ..arithmetic.libm import log
from ..method.sampling import Sampler, TreeColumns, sample_size
from .parameters import ExtendedParameters

LEAST_WEIGHT = 1e-6  # so a feature of weight 0 is drawn when no other is left


def weighted_order(
    features: Sequence[int], weights: Sequence[float], uniforms: Sequence[float]
) -> list[int]:
    """Order features as if drawn one by one, each time with chances in proportion to weight.

    −log(u) / weight is a random waiting time with the weight as its rate, and the first to arrive
    is drawn first (Efraimidis and Spirakis, 2006). At equal luck, that is the heavier:

    >>> weighted_order([0, 1, 2], weights=[1, 0, 5], uniforms=[0.5, 0.5, 0.5])
    [2, 0, 1]
    """
    waits = {
        feature: -log(uniform) / max(weights[feature], LEAST_WEIGHT)
        for feature, uniform in zip(features, uniforms, strict=True)
    }
    return sorted(features, key=lambda feature: waits[feature])


class ExtendedSampler(Sampler):
    """A sampler that serves forests, obeys `feature_weights` and draws for the other extensions."""

    params: ExtendedParameters
    row_chances: Sequence[float] | None = None  # for the next forest, in place of `subsample`

    def start_round(self, round_: int) -> None:
        """With `seed_per_iteration`, make a round's samples independent of the rounds before it."""
        if self.params.seed_per_iteration:
            self.generator.seed(f"{self.params.seed} {round_}")

    def forest(self, num_row: int, num_feature: int) -> Iterator[tuple[list[int], TreeColumns]]:
        """Yield a sample for each of the `num_parallel_tree` trees, as its turn comes."""
        for _ in range(self.params.num_parallel_tree):
            rows, columns = self.start_tree(num_row, num_feature)
            yield rows, TreeColumns(self, columns)

    def rows(self, count: int) -> list[int]:
        """Toss a coin for each row, at a chance of its own if it has one."""
        if self.row_chances is None:
            return super().rows(count)
        return [i for i, chance in enumerate(self.row_chances) if self.uniform() < chance]

    def columns(self, features: Sequence[int], rate: float) -> list[int]:
        """Draw a fixed share of the features, by their weights if they have any."""
        if self.params.feature_weights is None:
            return super().columns(features, rate)
        uniforms = [self.generator.random() for _ in features]
        drawn = weighted_order(features, self.params.feature_weights, uniforms)
        return sorted(drawn[: sample_size(rate, len(features))])

    def pair_seed(self, num_query: int) -> int:
        """Return the seed of the first query's pairs. The other queries count up from it."""
        return self.generator.getrandbits(32)

    def uniform(self) -> float:
        """Return a number between 0 and 1."""
        return self.generator.random()

    def index(self, count: int) -> int:
        """Return one of the first `count` whole numbers."""
        return self.generator.randrange(count)

    def weighted_index(self, weights: Sequence[float]) -> int:
        """Return the index of a weight, with chances in proportion to the weights."""
        return self.generator.choices(range(len(weights)), weights)[0]

    def normals(self) -> Iterator[float]:
        """Yield numbers from the standard normal distribution."""
        while True:
            yield self.generator.gauss()
