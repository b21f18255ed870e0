"""Unbiased LambdaMART: how likely each position was to be clicked or passed over, whatever it held.

A position is a row's place in its query as the data gives it. Each pair's gradients are divided by
the biases of its two positions, and the biases are estimated again from what the pairs cost.
"""

import math

import numpy as np

from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import Vector, clear, load, local, store
from veriboost.objectives.lambdamart.queries import LANES, Queries, Query

_LEAST = 1e-16
_THREE_VECTORS = 3 * LANES


class NoBias(Record):
    """The stand-in for ordinary ranking, so that the code below is not compiled."""

    @inlined
    def corrected(
        self,
        query: Query,
        ranks: tuple[int, int, int],
        chance: Vector,
        change: Vector,
        terms: Vector,
    ) -> Vector:
        """Return the terms as they are."""
        return terms


class PositionBias(Record):
    """The biases of the first positions, which a model file calls `ti+` and `tj-`.

    Reference: `extensions.position_bias.PositionBias`.
    """

    of_better: np.ndarray
    of_worse: np.ndarray
    costs: np.ndarray  # (rows, 2): what a row's pairs cost when it is the better, and the worse
    totals: np.ndarray  # (positions, 2): the same over all queries
    exponent: float

    @inlined
    def corrected(
        self,
        query: Query,
        ranks: tuple[int, int, int],
        chance: Vector,
        change: Vector,
        terms: Vector,
    ) -> Vector:
        """Divide the gradients and hessians of some pairs by their biases. Writes `self.costs`.

        `ranks` has the upper rank, the first lower one, and how many pairs there are.
        """
        (upper, lower, count), lanes = ranks, local(np.float64, _THREE_VECTORS)
        store(lanes, 0, chance)
        store(lanes, LANES, change)
        for i in range(LANES):
            lanes[2 * LANES + i] = 1
        for i in range(count):
            label, other = query.labels[upper], query.labels[lower + i]
            better, worse = query.rows[upper], query.rows[lower + i]
            if label < other:
                better, worse = worse, better
            if label != other and max(better, worse) - query.first_row < len(self.of_better):
                cost = math.log(1 / (1 - lanes[i])) * lanes[LANES + i]
                lanes[2 * LANES + i] = self._charge(query.first_row, better, worse, cost)
        divisors = load(lanes, 2 * LANES, LANES)
        return terms[0] / divisors, terms[1] / divisors

    @inlined
    def _charge(self, first_row: int, better: int, worse: int, cost: float) -> float:
        """Add a pair's cost to both its rows, and return its bias. Writes `self.costs`."""
        clicked, passed = self.of_better[better - first_row], self.of_worse[worse - first_row]
        if passed >= _LEAST:
            self.costs[better, 0] += cost / passed
        if clicked >= _LEAST:
            self.costs[worse, 1] += cost / clicked
        return clicked * passed if clicked >= _LEAST and passed >= _LEAST else 1.0


@kernel
def estimate_bias(_task: int, _thread: int, bias: PositionBias, queries: Queries) -> None:
    """Set each position's biases from its costs, relative to the first's. Writes `bias`.

    Reference: `extensions.position_bias.refitted`.
    """
    totals, costs = bias.totals, bias.costs
    clear(totals)
    for number in range(len(queries.starts) - 1):
        start, stop = queries.starts[number], queries.starts[number + 1]
        for position in range(min(stop - start, len(totals))):
            for side in range(2):
                totals[position, side] += costs[start + position, side]
                costs[start + position, side] = 0
    for side in range(2):
        biases = bias.of_worse if side else bias.of_better
        for position in range(len(totals) if totals[0, side] >= _LEAST else 0):
            biases[position] = math.pow(totals[position, side] / totals[0, side], bias.exponent)
