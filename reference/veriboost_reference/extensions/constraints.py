"""Constraints: a prediction that only rises with some feature, and features kept apart.

Both are enforced tree by tree, and so hold for the sum.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..method.objective import Penalty, Sums, leaf_objective

Fit = tuple[Sums, float]  # a leaf's sums, and the weight that it is given
SplitFit = tuple[Fit, Fit, Fit]  # those of a left child, a right child and their parent


@dataclass(frozen=True)
class Bounds:
    """The weights that are open to the leaves below a node."""

    low: float = -math.inf
    high: float = math.inf

    def clamp(self, weight: float) -> float:
        """Return the best weight within the bounds: on a parabola, the nearest to the best of all.

        >>> Bounds(0, 2).clamp(5)
        2
        """
        return max(self.low, min(weight, self.high))


def in_order(direction: int, left_weight: float, right_weight: float) -> bool:
    """Say whether two children respect a feature that rises (1), falls (−1) or is free (0).

    >>> [in_order(direction, left_weight=3, right_weight=5) for direction in (1, -1, 0)]
    [True, False, True]
    """
    return direction * (right_weight - left_weight) >= 0


def divide_bounds(bounds: Bounds, direction: int, middle: float) -> tuple[Bounds, Bounds]:
    """Return the bounds of two children.

    That the children are in order is not enough, as their descendants could cross. So one side
    must stay below a weight between the two, and the other above it.

    >>> divide_bounds(Bounds(0, 10), direction=-1, middle=4)
    (Bounds(low=4, high=10), Bounds(low=0, high=4))
    """
    lower, upper = Bounds(bounds.low, middle), Bounds(middle, bounds.high)
    return {1: (lower, upper), -1: (upper, lower), 0: (bounds, bounds)}[direction]


def bounded_gain(left: Fit, right: Fit, parent: Fit, penalty: Penalty) -> float:
    """Return the fall in the objective, less γ, at weights that need not be the best.

    Free weights of ±3 would gain 18:

    >>> bounded_gain((Sums(6, 2), -1), (Sums(-6, 2), 1), (Sums(0, 4), 0), Penalty())
    10.0
    """
    children = leaf_objective(*left, penalty) + leaf_objective(*right, penalty)
    return leaf_objective(*parent, penalty) - children - penalty.gamma


def may_interact(feature: int, above: Collection[int], groups: Sequence[Collection[int]]) -> bool:
    """Say whether a path may go on to a feature: different features must all share one group.

    >>> groups = [{0, 1}, {1, 2}]
    >>> may_interact(2, above={1}, groups=groups), may_interact(2, above={0, 1}, groups=groups)
    (True, False)
    """
    path = {feature, *above}
    return len(path) == 1 or any(path <= set(group) for group in groups)
