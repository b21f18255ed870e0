"""Further random choices: columns drawn by weight, and the seed of a round's ranking pairs."""

from collections.abc import Sequence

from ..library.overloads import log
from ..method.sampling import Sampler, sample_size

LEAST_WEIGHT = 1e-6  # so a feature of weight 0 is drawn when no other is left


def race(features: Sequence[int], weights: Sequence[float], uniforms: Sequence[float]) -> list[int]:
    """Order features as if drawn one by one, each time with chances in proportion to weight.

    −log(u) / weight is a random waiting time with the weight as its rate, and the first to arrive
    is drawn first (Efraimidis and Spirakis, 2006). At equal luck, that is the heavier:

    >>> race([0, 1, 2], weights=[1, 0, 5], uniforms=[0.5, 0.5, 0.5])
    [2, 0, 1]
    """
    waits = {
        feature: -log(uniform) / max(weights[feature], LEAST_WEIGHT)
        for feature, uniform in zip(features, uniforms, strict=True)
    }
    return sorted(features, key=lambda feature: waits[feature])


class ExtendedSampler(Sampler):
    """A sampler that obeys `feature_weights`, and seeds the ranking objectives."""

    def columns(self, features: Sequence[int], rate: float) -> list[int]:
        if self.params.feature_weights is None:
            return super().columns(features, rate)
        uniforms = [self.generator.random() for _ in features]
        drawn = race(features, self.params.feature_weights, uniforms)
        return sorted(drawn[: sample_size(rate, len(features))])

    def pair_seed(self, round_: int, num_query: int) -> int:
        """Return the seed of the first query's pairs. The other queries count up from it."""
        return self.generator.getrandbits(32)
