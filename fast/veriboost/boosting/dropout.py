"""DART: which trees a round leaves out of its margins, and how all are weighed afterwards."""

import numpy as np

from veriboost.boosting.randomness import Randomness
from veriboost.kernels.random import distributions_of, draw_below, draw_uniforms
from veriboost.model.ensemble import Model
from veriboost.settings.dialects import Dialect
from veriboost.settings.params import DropoutParams, TreeParams

NONE_DROPPED = np.empty(0, np.int64)


def current_weights(model: Model, params: DropoutParams) -> np.ndarray | None:
    """Return the weights of a model's trees, or None if training it needs none."""
    if model.dialect.has_dart_booster or (model.tree_weights is not None and model.trees):
        return model.tree_weights
    return np.ones(len(model.trees), np.float32) if params.drops else None


def drop_trees(
    weights: np.ndarray, params: DropoutParams, dialect: Dialect, randomness: Randomness
) -> np.ndarray:
    """Draw the positions of the trees to leave out.

    Reference: `extensions.dropout.choose_dropped`.
    """
    if not (len(weights) or dialect.has_dart_booster):
        return NONE_DROPPED
    if params.skip_drop and _uniforms(1, dialect, randomness)[0] < params.skip_drop:
        return NONE_DROPPED
    if not len(weights):
        return NONE_DROPPED
    chances = rate = np.float32(params.rate_drop)
    if params.sample_type == "weighted":
        with np.errstate(all="ignore"):  # `cumsum` adds one term after another, as xgboost does
            chances = rate * np.float32(len(weights)) * weights / weights.cumsum()[-1]
    dropped = np.flatnonzero(_uniforms(len(weights), dialect, randomness) < chances)
    if len(dropped) or not params.one_drop:
        return dropped
    if params.sample_type == "weighted":
        return np.array([_pick_by_weight(weights, dialect, randomness)])
    pick = np.empty(1, np.int64)
    draw_below(distributions_of(dialect), randomness.master, pick).run(len(weights))
    return pick


def _uniforms(count: int, dialect: Dialect, randomness: Randomness) -> np.ndarray:
    uniforms = np.empty(count)
    draw_uniforms(distributions_of(dialect), randomness.master, uniforms).run()
    return uniforms


def _pick_by_weight(weights: np.ndarray, dialect: Dialect, randomness: Randomness) -> int:
    """Choose as `std::discrete_distribution` does. Given no choice, GNU's spends no draw."""
    if len(weights) == 1 and dialect.platform.cpp_library == "gnu":
        return 0
    with np.errstate(all="ignore"):
        shares = weights / weights.cumsum(dtype=np.float64)[-1]
    return int(shares.cumsum()[:-1].searchsorted(_uniforms(1, dialect, randomness)[0]))


def normalized(
    weights: np.ndarray, dropped: np.ndarray, n_new: int, params: TreeParams, dialect: Dialect
) -> np.ndarray:
    """Return the weights after a round that left out some trees and added `n_new`.

    Reference: `extensions.dropout.normalisation`.
    """
    n_dropped = len(dropped)
    eta = np.float32(params.eta / (n_new if dialect.has_dart_booster else 1))
    if params.dropout.normalize_type == "forest":
        factor = new = 1 / (1 + float(eta))
    else:
        total = float(np.float32(n_dropped) + eta) if n_dropped else 1
        factor, new = n_dropped / total, 1 / total
    weights = np.append(weights, np.full(n_new, new if n_dropped else 1, np.float32))
    weights[dropped] *= np.float32(factor)
    return weights
