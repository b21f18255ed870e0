"""DART: the trees that each round leaves out, and the weights that follow from that."""

from typing import NamedTuple

import numpy as np

from ..inputs import AuditInputs
from .twister import MersenneTwister


class Scales(NamedTuple):
    """The weights of a model's trees in one round, in float32."""

    during: np.ndarray  # of the earlier trees, for this round's gradients: 0 for a dropped one
    after: np.ndarray  # of those and the round's own


def draw_scales(
    inputs: AuditInputs, scales: np.ndarray, n_new: int, generator: MersenneTwister
) -> Scales:
    """Drop some of the trees that have these weights, and then make room for `n_new` more."""
    dropped = _dropped_trees(inputs, scales, generator)
    during, after = scales.copy(), np.append(scales, np.ones(n_new, np.float32))
    if len(dropped):
        factor, new = _normalisation(inputs, len(dropped), n_new)
        during[dropped], after[dropped], after[len(scales) :] = 0, scales[dropped] * factor, new
    return Scales(during, after)


def _dropped_trees(
    inputs: AuditInputs, scales: np.ndarray, generator: MersenneTwister
) -> np.ndarray:
    params, count, none = inputs.params, len(scales), np.empty(0, int)
    draws = inputs.weighs_trees and (count or inputs.dialect.has_dart_booster)
    if not draws or (params["skip_drop"] and generator.fractions(1)[0] < params.real("skip_drop")):
        return none
    chances, by_weight = np.float32(params.real("rate_drop")), params["sample_type"] == "weighted"
    if by_weight and count:
        chances = chances * np.float32(count) * scales / scales.cumsum()[-1]
    dropped = np.flatnonzero(generator.fractions(count) < chances)
    if len(dropped) or not (params["one_drop"] and count):
        return dropped
    return np.array([generator.by_weight(scales) if by_weight else generator.index(count)])


def _normalisation(inputs: AuditInputs, n_dropped: int, n_new: int) -> tuple[np.float32, ...]:
    """Return the factor for the dropped trees' weights, and the weight of each new tree."""
    eta = np.float32(inputs.params.real("eta") / (n_new if inputs.dialect.has_dart_booster else 1))
    if inputs.params["normalize_type"] == "forest":
        return (np.float32(1 / (1 + float(eta))),) * 2
    total = float(np.float32(n_dropped) + eta)
    return np.float32(n_dropped / total), np.float32(1 / total)
