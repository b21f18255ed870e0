"""How far a ranking metric would move if two rows of a query changed places."""

import numpy as np

from veriboost.kernels.sorting import entry_payload
from veriboost.native.kernel import inlined
from veriboost.native.layout import Record
from veriboost.native.primitives import Vector, load, splat
from veriboost.objectives.lambdamart.queries import LANES, Query, sort_falling


class Swaps(Record):
    """The changes in one metric, as a record with two compiled formulas."""

    def prepare(self, query: Query) -> float:
        """Fill `query.terms`, and return the number that `changes` needs for the whole query."""
        raise NotImplementedError

    def changes(self, terms: np.ndarray, whole: float, upper: int, lower: int) -> Vector:
        """Return the changes from swapping rank `upper` with each from `lower` on."""
        raise NotImplementedError


class PairwiseSwaps(Swaps):
    """Changes that are all 1, so that every pair counts alike."""

    @inlined
    def prepare(self, query: Query) -> float:
        return 1.0

    @inlined
    def changes(self, terms: np.ndarray, whole: float, upper: int, lower: int) -> Vector:
        return splat(whole, LANES)


class NdcgSwaps(Swaps):
    """The changes in NDCG. Reference: `objectives.ranking.NDCGRanking`."""

    is_exponential: bool
    top: int  # only the ideal order is cut short
    discounts: np.ndarray  # by rank
    inverse_ideals: np.ndarray  # by query; NaN until first needed

    @inlined
    def prepare(self, query: Query) -> float:
        gains = query.terms[0]
        for rank in range(query.size):
            label = query.labels[rank]
            gains[rank] = (1 << int(label)) - 1 if self.is_exponential else label
        if self.inverse_ideals[query.number] != self.inverse_ideals[query.number]:
            best, ideal = sort_falling(query.labels[: query.size], query.sorting), 0.0
            for rank in range(min(self.top, query.size)):
                ideal += self.discounts[rank] * gains[entry_payload(best[rank])]
            self.inverse_ideals[query.number] = 1 / ideal if ideal != 0 else 0.0
        return self.inverse_ideals[query.number]

    @inlined
    def changes(self, terms: np.ndarray, whole: float, upper: int, lower: int) -> Vector:
        gain, discount = terms[0, upper], self.discounts[upper]
        gains, discounts = load(terms[0], lower, LANES), load(self.discounts, lower, LANES)
        before, after = gain * discount + gains * discounts, gains * discount + gain * discounts
        return abs((before - after) * whole)


class PrecisionSwaps(Swaps):
    """The changes in mean average precision. Reference: `objectives.ranking.MAPRanking`.

    The row that moves has another precision, and so has each relevant row that it passes.
    """

    @inlined
    def prepare(self, query: Query) -> float:
        if_relevant, precisions, inverse_ranks = query.terms[0], query.terms[1], query.terms[2]
        hits = total = 0.0
        for rank in range(query.size):
            if_relevant[rank] = (hits + 1) / (rank + 1)
            hits += query.labels[rank]
            total += query.labels[rank] / (rank + 1.0)
            precisions[rank], inverse_ranks[rank] = hits / (rank + 1), total
        return hits

    @inlined
    def changes(self, terms: np.ndarray, whole: float, upper: int, lower: int) -> Vector:
        passed = load(terms[2], lower - 1, LANES) - terms[2, upper]
        return abs(terms[0, upper] - load(terms[1], lower, LANES) + passed) / whole
