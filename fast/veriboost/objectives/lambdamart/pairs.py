"""LambdaMART: each pair of a query's rows pulls its better row up and its worse row down.

Pairs are valued a vector at a time, but each row's pulls add up in float32 in xgboost's order.
"""

import math

import numpy as np

from veriboost.kernels.c_library import CLibrary
from veriboost.kernels.exponential import exponentiate
from veriboost.kernels.random import MINSTD_MODULUS, Distributions
from veriboost.kernels.sorting import entry_key, entry_payload
from veriboost.kernels.tasks import ceil_divide
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import Vector, convert, load, splat, store, where
from veriboost.objectives.base.float32 import LARGEST_EXPONENT, ONE, ZERO
from veriboost.objectives.base.gradients import Problem
from veriboost.objectives.lambdamart.position_bias import NoBias, PositionBias
from veriboost.objectives.lambdamart.queries import LANES, Queries, Query, sort_falling
from veriboost.objectives.lambdamart.swaps import Swaps

_LEAST_CURVATURE = 1e-16
_LEAST_DISTANCE = 0.01


class Pairing(Record):
    """A way to choose the pairs of a query, with the formula for one pair's gradients.

    Reference: `objectives.ranking.pair_derivatives`.
    """

    swaps: Swaps
    count: int  # lambdarank_num_pair_per_sample
    favours_near_ties: bool  # lambdarank_score_normalization
    normalises: bool
    seed: np.ndarray  # this round's, for those that draw
    distributions: Distributions
    library: CLibrary
    bias: PositionBias | NoBias

    def add_pulls(self, query: Query, whole: float) -> float:
        """Add up the rows' gradients and hessians, and return the factor that normalises them."""
        raise NotImplementedError

    @inlined
    def pulls(
        self, query: Query, whole: float, ranks: tuple[int, int, int], odds: Vector
    ) -> tuple[Vector, Vector]:
        """Return the gradients and hessians that one rank gets from some in a row below it.

        `ranks` has the upper rank, the first lower one, and how many of those count.
        """
        upper, lower, _ = ranks
        label, labels = query.labels[upper], load(query.labels, lower, LANES)
        change = self.swaps.changes(query.terms, whole, upper, lower)
        if self.favours_near_ties and query.margins[0] != query.margins[query.size - 1]:
            distance = abs(query.margins[upper] - load(query.margins, lower, LANES))
            change = change / (convert(distance, np.float64) + _LEAST_DISTANCE)
        chance = convert(ONE / (odds + ONE), np.float64)
        curvature = chance * (1 - chance)
        curvature = where(curvature < _LEAST_CURVATURE, _LEAST_CURVATURE, curvature)
        terms = (chance - 1) * change, curvature * change * 2
        terms = self.bias.corrected(query, ranks, chance, change, terms)
        gradient, hessian = convert(terms[0], np.float32), convert(terms[1], np.float32)
        is_better, is_worse = labels < label, labels > label
        signed = where(is_better, gradient, where(is_worse, -gradient, ZERO))
        return signed, where(is_better | is_worse, hessian, ZERO)


@inlined
def _log_odds(query: Query, upper: int, lower: int) -> Vector:
    """Return the model's log odds against each pair's being in its right order."""
    lead = query.margins[upper] - load(query.margins, lower, LANES)
    against = where(load(query.labels, lower, LANES) < query.labels[upper], -lead, lead)
    return where(against > LARGEST_EXPONENT, LARGEST_EXPONENT, against)


class TopPairs(Pairing):
    """The pairs of each of the top `count` rows with every row below it.

    Reference: `objectives.ranking.top_pairs`.
    """

    @inlined
    def add_pulls(self, query: Query, whole: float) -> float:
        odds, gradients, hessians = query.pairs[0], query.pairs[1], query.pairs[2]
        total = 0.0
        for upper in range(min(self.count, query.size - 1)):
            n_below = query.size - upper - 1
            for i in range(0, n_below, LANES):
                store(odds, i, _log_odds(query, upper, upper + 1 + i))
            exponentiate(odds[: ceil_divide(n_below, LANES) * LANES], self.library)
            for i in range(0, n_below, LANES):
                lower = upper + 1 + i
                ranks = upper, lower, min(LANES, n_below - i)
                gradient, hessian = self.pulls(query, whole, ranks, load(odds, i, LANES))
                store(gradients, i, gradient)
                store(hessians, i, hessian)
                store(query.gradients, lower, load(query.gradients, lower, LANES) - gradient)
                store(query.hessians, lower, load(query.hessians, lower, LANES) + hessian)
            own_gradient, own_hessian = query.gradients[upper], query.hessians[upper]
            for i in range(n_below):
                own_gradient += gradients[i]
                own_hessian += hessians[i]
                total += abs(gradients[i])
            query.gradients[upper], query.hessians[upper] = own_gradient, own_hessian
        return math.log2(1 + 2 * total) / (2 * total) if total > 0 else 1.0


class RandomPairs(Pairing):
    """The pairs of each row with `count` partners, drawn from the rows of other labels.

    Reference: `objectives.ranking.random_pairs`.
    """

    @inlined
    def add_pulls(self, query: Query, whole: float) -> float:
        by_label = sort_falling(query.labels[: query.size], query.sorting)
        state = max((self.seed[0] + query.number) % 2**32 % MINSTD_MODULUS, 1)
        stop = 0
        while stop < query.size:
            start = stop
            while stop < query.size and entry_key(by_label[stop]) == entry_key(by_label[start]):
                stop += 1
            n_others = query.size - (stop - start)
            for _ in range(self.count if n_others else 0):
                for own in range(start, stop):
                    state, other = self.distributions.draw_partner(state, n_others)
                    other += where(other < start, 0, stop - start)
                    first, second = entry_payload(by_label[own]), entry_payload(by_label[other])
                    self.add_pull(query, whole, min(first, second), max(first, second))
        return 1 / self.count

    @inlined
    def add_pull(self, query: Query, whole: float, upper: int, lower: int) -> None:
        odds = splat(self.library.exp(_log_odds(query, upper, lower)[0]), LANES)
        gradient, hessian = self.pulls(query, whole, (upper, lower, 1), odds)
        query.gradients[upper] += gradient[0]
        query.gradients[lower] -= gradient[0]
        query.hessians[upper] += hessian[0]
        query.hessians[lower] += hessian[0]


@kernel
def ranking_gradients(
    task: int,
    thread: int,
    problem: Problem,
    queries: Queries,
    pairing: Pairing,
    weight_scale: np.float32,
) -> None:
    """Find the gradients of one task's queries.

    Writes `problem.gradients`, `problem.has_diverged`, the scratch arrays of `queries`,
    `NdcgSwaps.inverse_ideals` and `PositionBias.costs`.
    Reference: `objectives.ranking.PairwiseRanking`.
    """
    first, last = queries.task_starts[task], queries.task_starts[task + 1]
    for number in range(first, last):
        query = queries.ranked(problem, number, thread)
        factor = pairing.add_pulls(query, pairing.swaps.prepare(query))
        scale, weight = np.float32(factor if pairing.normalises else 1), problem.weight_of(number)
        for rank in range(query.size):
            gradient = query.gradients[rank] * scale * weight * weight_scale
            hessian = query.hessians[rank] * scale * weight * weight_scale
            problem.put(query.rows[rank], 0, gradient, hessian)
    problem.note_divergence(queries.starts[first], queries.starts[last])
