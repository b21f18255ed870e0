"""Choosing the best among one feature's candidate splits of a node.

Every tree method ends its search here. It hands over the running sums of a scan: for each
candidate in turn, the G and H of the side that the scan has passed. The other side is what remains
of the node, missing values included.

Most candidates are far from the best so far. A test without divisions proves that, eight at a
time, and only the rest get their exact gain. The test errs only on the side of letting a candidate
through, so it never changes the result.
"""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.growing.scores import LANES, gains
from veriboost.kernels.growing.state import GrowingTree
from veriboost.native.kernel import compiled, inlined
from veriboost.native.primitives import (
    Vector,
    bits,
    load,
    lowest_bit,
    reinterpret,
    shuffle,
    splat,
    store,
    where,
)

SCAN_PADDING = 2 * LANES  # doubles past the last candidate that may be overwritten
_EVENS = (0, 2, 4, 6, 8, 10, 12, 14)
_ODDS = (1, 3, 5, 7, 9, 11, 13, 15)
_SWAP_HALVES = (4, 5, 6, 7, 0, 1, 2, 3)
_SWAP_PAIRS = (2, 3, 0, 1, 6, 7, 4, 5)
_SWAP_NEIGHBOURS = (1, 0, 3, 2, 5, 4, 7, 6)
# No dialect's rounding lifts a score this far above T(G)²/(H + λ), unless float32 underflows.
_SLACK = 2e-6
_UNDERFLOW = 1e-30


class Search(NamedTuple):
    """The search of one node's splits on one feature, and the thread that does it."""

    node: int
    feature: int
    thread: int


@compiled
def update_best_split(
    tree: GrowingTree, at: Search, sums: np.ndarray, count: int, scanned_is_left: bool
) -> int:
    """Keep the first candidate of highest gain and return its index, or -1 if the best one stands.

    The caller then fills in the threshold. Writes `tree.best`, and the padding of `sums`.
    Reference: `method.splits.best_split`.
    """
    rules, node, best = tree.rules[0], tree.sums[at.node], tree.best_of(at.node, at.thread)
    store(sums, 2 * count, splat(np.nan, SCAN_PADDING))
    winner, to_beat = -1, gain_to_beat(best, at.feature)
    needed = needed_score(rules, node, to_beat)
    total_g, total_h = node.g, node.h
    reg_lambda, reg_alpha, least = rules.reg_lambda, rules.screening_alpha, rules.min_other_hessian
    for start in range(0, count, LANES):
        g, h = candidates_from(sums, start)
        other_h = total_h - h
        curvature, other_curvature = h + reg_lambda, other_h + reg_lambda
        square, other_square = _shrunk_square(g, reg_alpha), _shrunk_square(total_g - g, reg_alpha)
        numerator = square * other_curvature + other_square * curvature
        hopeful = numerator >= needed * curvature * other_curvature
        if reg_lambda < _UNDERFLOW or least == 0:
            hopeful |= (curvature < _UNDERFLOW) | (other_curvature < _UNDERFLOW)
        if bits(hopeful & (h >= least) & (other_h >= least)):
            exact = gains(rules, node, tree.monotone[at.feature], g, h, scanned_is_left)
            if bits(exact > to_beat):
                to_beat = greatest(exact)
                winner = start + lowest_bit(bits(exact == to_beat))
                needed = needed_score(rules, node, to_beat)
    if winner >= 0:
        best.gain, best.feature, best.categorical = to_beat, at.feature, False
        _set_sides(best, node, sums[2 * winner], sums[2 * winner + 1], scanned_is_left)
    return winner


@inlined
def candidates_from(sums: np.ndarray, start: int) -> tuple[Vector, Vector]:
    """Return the G and the H of eight candidates."""
    low, high = load(sums, 2 * start, LANES), load(sums, 2 * start + LANES, LANES)
    return shuffle(low, high, _EVENS), shuffle(low, high, _ODDS)


@inlined
def gain_to_beat(best: np.record, feature: int) -> np.float32:
    """Return what a feature's gain must exceed.

    Ties go to the lower feature, whichever thread came first. Such a feature need only exceed the
    float just below the best gain.
    """
    wins_ties = best.gain > 0 and feature < best.feature
    return reinterpret(np.int32(reinterpret(best.gain, np.int32) - wins_ties), np.float32)


@inlined
def needed_score(rules: np.record, node: np.record, to_beat: np.float32) -> float:
    """Return a score that two children must reach between them to have any hope."""
    needed = node.score + to_beat - _SLACK * (abs(node.score) + to_beat)
    return needed if needed > _UNDERFLOW * max(1.0, node.h + rules.reg_lambda) else 0.0


@inlined
def _shrunk_square(g: Vector, reg_alpha: float) -> Vector:
    """Return T(G)², where T moves G towards zero by α."""
    if reg_alpha != 0:
        g = abs(g) - reg_alpha
        g = where(g > 0, g, 0)
    return g * g


@inlined
def _larger(first: Vector, second: Vector) -> Vector:
    """Return the larger value in each lane."""
    return where(first > second, first, second)


@inlined
def greatest(vector: Vector) -> np.float32:
    """Return the greatest of eight lanes."""
    vector = _larger(vector, shuffle(vector, vector, _SWAP_HALVES))
    vector = _larger(vector, shuffle(vector, vector, _SWAP_PAIRS))
    return _larger(vector, shuffle(vector, vector, _SWAP_NEIGHBOURS))[0]


@inlined
def _set_sides(best: np.record, node: np.record, g: float, h: float, scanned_is_left: bool) -> None:
    """Give one side the scanned sums, and the other the rest with the missing. Writes `best`."""
    best.default_left = not scanned_is_left
    if scanned_is_left:
        best.left_g, best.left_h, best.right_g, best.right_h = g, h, node.g - g, node.h - h
    else:
        best.left_g, best.left_h, best.right_g, best.right_h = node.g - g, node.h - h, g, h
