"""The gain that a known release computes for a split, where its every rounding can be followed.

A gain is a difference of scores, so its rounding bound grows with the parent's score and can
cover splits that xgboost tells apart. These narrower limits settle such close calls.
"""

from typing import Any

import numpy as np

from .statistics import TreeStatistics

CORNERS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
FLOAT64_NOISE = 2.0**-48  # of a score: sixteen roundings on each side


def computed_gains(
    stats: TreeStatistics, nodes: np.ndarray, left: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the most that training found, given G and H left of each split.

    With vector leaves, those are by output. The two are equal if sums are exact and scores
    float32. NaN says that there is no telling.
    """
    inputs, parts, whole = stats.inputs, stats.split_parts, stats.sums_by_part[nodes, :, :2]
    if not can_be_followed(stats) or (len(parts) > 1 and inputs.directions.any()):
        return np.full(len(nodes), np.nan), np.full(len(nodes), np.nan)
    left = left.reshape(whole.shape)

    def scores(sums: np.ndarray, is_parent: bool = False) -> np.ndarray:
        """Return the least and the most, by node."""
        each = [_scores(own, nodes, sums[:, i], is_parent) for i, own in enumerate(parts)]
        return np.sum([(own.min(axis=1), own.max(axis=1)) for own in each], axis=0).T

    with np.errstate(all="ignore"):
        a, b, parent = scores(left), scores(whole - left), scores(whole, is_parent=True)
        after = a.min(axis=1) + b.min(axis=1), a.max(axis=1) + b.max(axis=1)
        noise = FLOAT64_NOISE * len(parts) * np.abs(after[1]) if _scores_are_float64(stats) else 0
        least = (after[0] - parent.max(axis=1) - noise).astype(np.float32)
        most = (after[1] - parent.min(axis=1) + noise).astype(np.float32)
        if inputs.dialect.relative_gain_floor:  # a gain within a score's last bit counts as 0
            last_bit = len(parts) * np.finfo(parent.dtype).eps * np.abs(parent).max(axis=1)
            least[least <= last_bit] = 0
    return np.where(np.isfinite(least), least, np.nan), most


def can_be_followed(stats: TreeStatistics) -> bool:
    """Say whether every gradient and parameter is known to its last bit."""
    inputs = stats.inputs
    drifted = map(inputs.params.may_have_drifted, ("lambda", "alpha", "gamma", "max_delta_step"))
    return inputs.dialect.certain and not any(drifted) and not stats.sums[0, 2:].any()


def _scores_are_float64(stats: TreeStatistics) -> bool:
    inputs = stats.inputs
    return inputs.has_vector_leaves or (inputs.dialect.float64_scores and inputs.method != "exact")


def _scores(
    stats: TreeStatistics, nodes: np.ndarray, sums: np.ndarray, is_parent: bool
) -> np.ndarray:
    """Score each node's sums at the four corners of what summation may have made of them.

    While the rounded weight stays the same, a score is monotone in G and in H.
    """
    rules = stats.rules
    g, h = np.moveaxis(sums[:, None] + CORNERS * (rules.g_slack, rules.h_slack), 2, 0)
    shrunk = np.sign(g) * np.maximum(np.abs(g) - rules.reg_alpha, 0)
    w = np.clip(-shrunk / (h + rules.reg_lambda), -rules.max_step, rules.max_step)
    w[h < rules.least_hessian] = 0
    rounded = w.astype(np.float32)
    # A monotone constraint's limits are known only within their error.
    low, high, error = stats.limits[nodes].T[:, :, None]
    free = (low == -rules.max_step) | (rounded > low + error)
    free &= (high == rules.max_step) | (rounded < high - error)
    scores = _score(stats, (g, h, shrunk, w), is_parent)
    scores[~(free & (h > 0) & (rounded == rounded[:, :1])).all(axis=1)] = np.nan
    return scores


def _score(stats: TreeStatistics, numbers: tuple, is_parent: bool) -> Any:
    """Return the score with the roundings of the release."""
    inputs, rules, narrow = stats.inputs, stats.rules, np.float32
    g, h, shrunk, w = numbers
    if rules.has_linear_scores:
        return -narrow(w) * shrunk
    if inputs.dialect.float32_scores:
        if rules.max_step == np.inf and not inputs.params["monotone_constraints"]:
            return narrow(shrunk * shrunk) / narrow(h + rules.reg_lambda)
        g, h, w = narrow(g), narrow(h), narrow(w)
        return -(2 * g * w + (h + narrow(rules.reg_lambda)) * (w * w))
    in_float64 = _scores_are_float64(stats)
    square = w * w
    # With vector leaves, 3.4 rounds the parent's weights and not the children's.
    if (
        not in_float64
        or inputs.directions.any()
        or (is_parent and not inputs.dialect.float64_scores)
    ):
        w, square = narrow(w).astype(np.float64), narrow(w) * narrow(w)
    score = -(2 * g * w + (h + rules.reg_lambda) * square + 2 * rules.reg_alpha * np.abs(w))
    return score if in_float64 else score.astype(narrow)
