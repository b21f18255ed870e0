"""DART: boosting with dropout (Rashmi and Gilad-Bachrach, 2015).

In plain boosting the first trees do most of the work, and the later ones mend a few rows each.
DART leaves some trees out while it takes a round's gradients, so the new tree learns their work
too. Together they would then overshoot, so the new tree and the dropped ones are scaled down.
"""

from collections.abc import Collection, Sequence

from ..method.data import add_up
from .dialect import Dialect
from .parameters import ExtendedParameters
from .sampling import ExtendedSampler


def drop_chances(
    weights: Sequence[float], params: ExtendedParameters, dialect: Dialect
) -> list[float]:
    """Return each tree's chance to be dropped: `rate_drop`, or that on average and by weight.

    >>> params = ExtendedParameters(rate_drop=0.5, sample_type="weighted")
    >>> drop_chances([3, 1], params, Dialect())
    [0.75, 0.25]
    """
    if params.sample_type == "uniform":
        return [params.rate_drop] * len(weights)
    expected = dialect.number(params.rate_drop) * len(weights)
    whole = add_up(map(dialect.number, weights))
    return [expected * weight / whole for weight in weights]


def choose_dropped(
    weights: Sequence[float], sampler: ExtendedSampler, dialect: Dialect
) -> list[int]:
    """Toss a coin for each tree, unless the round is skipped. `one_drop` insists on one tree."""
    params = sampler.params
    if params.skip_drop > 0 and sampler.uniform() < params.skip_drop:
        return []
    chances = drop_chances(weights, params, dialect)
    dropped = [i for i, chance in enumerate(chances) if sampler.uniform() < chance]
    if dropped or not params.one_drop or not weights:
        return dropped
    if params.sample_type == "uniform":
        return [sampler.index(len(weights))]
    return [sampler.weighted_index(weights)]


def scaled(
    weights: Sequence[float], dropped: Collection[int], factor: float, dialect: Dialect
) -> list[float]:
    """Multiply the weights of the dropped trees by a factor.

    >>> scaled([1, 1, 0.5], dropped={0, 2}, factor=0.5, dialect=Dialect())
    [0.5, 1, 0.25]
    """
    return [dialect.rounded(w * factor) if i in dropped else w for i, w in enumerate(weights)]


def normalisation(
    num_dropped: int, eta: float, normalize_type: str, dialect: Dialect
) -> tuple[float, float]:
    """Return the factor on the weights of the k dropped trees, and the weight of a new tree.

    The dropped trees add up to some D, and the new tree is about η·D. Under "tree" they get
    k / (k + η) and 1 / (k + η), and under "forest" both get 1 / (1 + η). Either way the sum is D.

    >>> normalisation(3, 1, "tree", Dialect()), normalisation(3, 1, "forest", Dialect())
    ((0.75, 0.25), (0.5, 0.5))
    """
    if num_dropped == 0:
        return 1, 1
    if normalize_type == "forest":
        share = dialect.rounded(1 / (1 + eta))
        return share, share
    whole = dialect.rounded(num_dropped + eta)
    return dialect.rounded(num_dropped / whole), dialect.rounded(1 / whole)
