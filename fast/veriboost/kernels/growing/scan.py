"""The scan for the best split among running sums.

Most candidates are far from the best so far. A test without divisions proves that, eight at a
time, and only the rest get their exact gain.
"""

import numpy as np

from veriboost.kernels.growing.scores import LANES, gains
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

SCAN_PADDING = 2 * LANES  # doubles past the last candidate that a scan may overwrite
_EVENS = (0, 2, 4, 6, 8, 10, 12, 14)
_ODDS = (1, 3, 5, 7, 9, 11, 13, 15)
# No dialect's rounding lifts a score this far above T(G)²/(H + λ), unless float32 underflows.
_SLACK = 2e-6
_UNDERFLOW = 1e-30


@compiled
def scan(
    rules: np.record,
    node: np.record,
    sign: int,
    sums: np.ndarray,
    count: int,
    scanned_is_left: bool,
    to_beat: np.float32,
) -> tuple[int, np.float32]:
    """Return the first candidate with the greatest gain, or -1 if none exceeds `to_beat`.

    `sums` holds each candidate's G and H of one side. `sign` is the monotone constraint.
    """
    store(sums, 2 * count, splat(np.nan, SCAN_PADDING))
    best = -1
    needed = _needed_score(rules, node, to_beat)
    total_g, total_h = node.g, node.h
    reg_lambda, reg_alpha = rules.reg_lambda, rules.screening_alpha
    least = rules.min_other_hessian
    for start in range(0, count, LANES):
        low, high = load(sums, 2 * start, LANES), load(sums, 2 * start + LANES, LANES)
        g, h = shuffle(low, high, _EVENS), shuffle(low, high, _ODDS)
        other_h = total_h - h
        curvature, other_curvature = h + reg_lambda, other_h + reg_lambda
        numerator = (
            _shrunk_square(g, reg_alpha) * other_curvature
            + _shrunk_square(total_g - g, reg_alpha) * curvature
        )
        hopeful = numerator >= needed * curvature * other_curvature
        if reg_lambda < _UNDERFLOW or least == 0:
            hopeful |= (curvature < _UNDERFLOW) | (other_curvature < _UNDERFLOW)
        if bits(hopeful & (h >= least) & (other_h >= least)):
            exact = gains(rules, node, sign, g, h, scanned_is_left)
            if bits(exact > to_beat):
                to_beat = _greatest(exact)
                best = start + lowest_bit(bits(exact == to_beat))
                needed = _needed_score(rules, node, to_beat)
    return best, to_beat


@inlined
def _shrunk_square(g: Vector, reg_alpha: float) -> Vector:
    if reg_alpha != 0:
        g = abs(g) - reg_alpha
        g = where(g > 0, g, 0)
    return g * g


@inlined
def _needed_score(rules: np.record, node: np.record, to_beat: np.float32) -> float:
    """Return a score that two children must reach between them to have any hope."""
    needed = node.score + to_beat - _SLACK * (abs(node.score) + to_beat)
    return needed if needed > _UNDERFLOW * max(1.0, node.h + rules.reg_lambda) else 0.0


_SWAP_HALVES = (4, 5, 6, 7, 0, 1, 2, 3)
_SWAP_PAIRS = (2, 3, 0, 1, 6, 7, 4, 5)
_SWAP_NEIGHBOURS = (1, 0, 3, 2, 5, 4, 7, 6)


@inlined
def _larger(first: Vector, second: Vector) -> Vector:
    return where(first > second, first, second)


@inlined
def _greatest(vector: Vector) -> np.float32:
    vector = _larger(vector, shuffle(vector, vector, _SWAP_HALVES))
    vector = _larger(vector, shuffle(vector, vector, _SWAP_PAIRS))
    return _larger(vector, shuffle(vector, vector, _SWAP_NEIGHBOURS))[0]


@inlined
def gain_to_beat(best: np.record, feature: int) -> np.float32:
    """Return what a feature must exceed. Ties go to the lower feature, whichever came first."""
    wins_ties = best.gain > 0 and feature < best.feature
    return reinterpret(np.int32(reinterpret(best.gain, np.int32) - wins_ties), np.float32)


@compiled
def record_split(
    best: np.record,
    node: np.record,
    feature: int,
    gain: np.float32,
    sums: np.ndarray,
    scanned_is_left: bool,
) -> None:
    """Note a new best, whose scanned side has `sums`. Missing values join the other side."""
    g, h = sums[0], sums[1]
    best.gain, best.feature = gain, feature
    best.default_left, best.categorical = not scanned_is_left, False
    if scanned_is_left:
        best.left_g, best.left_h, best.right_g, best.right_h = g, h, node.g - g, node.h - h
    else:
        best.left_g, best.left_h, best.right_g, best.right_h = node.g - g, node.h - h, g, h
