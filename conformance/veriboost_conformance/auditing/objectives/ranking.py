"""LambdaMART ranking, in which each pair of unequal labels in a query pulls its rows apart."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...platforms import GNU, LLVM, MICROSOFT
from ..c_library import ExpFormula, exp_formula, expf
from ..compiling import compiled
from ..inputs import AuditInputs
from ..parameter_table import AMOUNT, COUNT, SWITCH, Spec, choice
from ..rounded import UNIT, Rounded
from .base import NOT_NEGATIVE, LossInfo, Objective, Pair

PAIRWISE, NDCG, MAP = range(3)  # in the order of OBJECTIVES
NOT_SET = 2**32 - 1  # xgboost's mark for a number of pairs that nobody gave
MODULUS = 2**31 - 1  # of the generator that samples pairs
MOST_SAMPLED_POSITIONS = 32  # that have a bias, if pairs are sampled
NEGLIGIBLE = 1e-16

kernel = compiled(error_model="numpy")


class Ranking(NamedTuple):
    """The parameters of a ranking objective, as the kernels take them."""

    metric: int
    sampled: bool
    k: int
    exponential_gain: bool
    normalise: bool
    normalise_scores: bool
    cpp_library: int


def samples_pairs(inputs: AuditInputs) -> bool:
    ranks = inputs.model.objective.startswith("rank:")
    return ranks and inputs.params["lambdarank_pair_method"] == "mean"


def is_unbiased(inputs: AuditInputs) -> bool:
    return inputs.model.objective.startswith("rank:") and inputs.params["lambdarank_unbiased"]


def _pairs_per_row(inputs: AuditInputs) -> int:
    k = inputs.params["lambdarank_num_pair_per_sample"]
    return k if k != NOT_SET else 1 if samples_pairs(inputs) else 32


def n_biased_positions(inputs: AuditInputs) -> int:
    """Return how many of a query's first rows have a position bias."""
    if not is_unbiased(inputs):
        return 0
    longest = int(np.diff(inputs.data.query_starts).max())
    return min(longest, MOST_SAMPLED_POSITIONS) if samples_pairs(inputs) else _pairs_per_row(inputs)


def lambda_rank(m: Rounded, info: LossInfo) -> Pair:
    inputs, params, biases = info.inputs, info.inputs.params, info.position_biases
    if biases is None:  # positions that no row has are all alike, so one stands for them
        biases = np.ones((2, min(n_biased_positions(inputs), len(inputs.data) + 1)))
    rules = Ranking(
        list(OBJECTIVES).index(inputs.model.objective),
        samples_pairs(inputs),
        _pairs_per_row(inputs),
        params["ndcg_exp_gain"],
        params["lambdarank_normalization"],
        params["lambdarank_score_normalization"],
        info.platform.cpp_library,
    )
    starts, u = inputs.data.query_starts, info.u.value
    rows, formula = (m.value[:, 0], info.y.value[:, 0], starts), exp_formula(info.platform)
    *found, costs = _all_queries(*rows, rules, info.pair_seed, formula, biases)
    if biases.size:
        info.position_biases = _renewed(biases, costs, 1 / (1 + params["lambdarank_bias_norm"]))
    mean_to_one = np.float32((len(starts) - 1) / np.cumsum(u[starts[:-1]], dtype=np.float64)[-1])
    g, h, error = (each[:, None] * u * mean_to_one for each in found)
    return Rounded(g, error if info.bounded else None), Rounded(h, error if info.bounded else None)


@kernel
def _renewed(biases: np.ndarray, costs: np.ndarray, power: float) -> np.ndarray:
    """Return each position's cost relative to the first's, unless that has none."""
    renewed = biases.copy()
    for side in range(2):
        for position in range(biases.shape[1] if costs[side, 0] >= NEGLIGIBLE else 0):
            renewed[side, position] = math.pow(costs[side, position] / costs[side, 0], power)
    return renewed


def cancelling_sum(info: LossInfo) -> Rounded:
    """Return the intercept. Each pair's gradients cancel, so only their sums' rounding is left.

    At margin 0 a pair's |g| equals its h, and a row's sum takes one rounding per pair.
    """
    pairs = np.diff(info.data.query_starts).max()
    k = info.inputs.params["lambdarank_num_pair_per_sample"]
    pairs *= k if samples_pairs(info.inputs) and k != NOT_SET else 1
    return Rounded(np.zeros((1, 1)), np.full((1, 1), (pairs + 4) * UNIT))


@kernel
def _all_queries(
    m: np.ndarray,
    y: np.ndarray,
    starts: np.ndarray,
    rules: Ranking,
    seed: int,
    formula: ExpFormula | None,
    biases: np.ndarray,
) -> tuple:
    """Return what `_query` does for every row, before the weights, and each position's costs."""
    g, h, error = np.empty_like(m), np.empty_like(m), np.empty_like(m)
    costs = np.zeros_like(biases)
    for query in range(len(starts) - 1):
        rows = starts[query] + np.argsort(-m[starts[query] : starts[query + 1]], kind="mergesort")
        if rules.sampled:
            pairs = _sampled_pairs(y[rows], rules, (seed + query) % 2**32 % MODULUS or 1)
        else:
            pairs = [(i, j) for i in range(min(rules.k, len(rows))) for j in range(i, len(rows))]
        own = np.zeros((2, min(len(rows), biases.shape[1])))
        by_position = rows - starts[query], biases, own
        g[rows], h[rows], error[rows] = _query(m[rows], y[rows], pairs, rules, formula, by_position)
        for position in range(own.shape[1]):
            costs[0, position] += own[0, position]
            costs[1, position] += own[1, position]
    return g, h, error, costs


@kernel
def _sampled_pairs(y: np.ndarray, rules: Ranking, state: int) -> list:
    """Return pairs that give each row k partners among the rows of other labels."""
    by_label = np.argsort(-y, kind="mergesort")
    pairs = []
    start = 0
    while start < len(y):
        equals = int(np.sum(y == y[by_label[start]]))
        others = len(y) - equals
        for draw in range(rules.k * equals if others else 0):
            state, partner = _draw_below(state, others, rules.cpp_library)
            partner += equals if partner >= start else 0
            pairs.append((by_label[start + draw % equals], by_label[partner]))
        start += equals
    return pairs


@kernel
def _draw_below(state: int, limit: int, cpp_library: int) -> tuple[int, int]:
    """Return the generator's next state, and a whole number from 0 up to `limit`."""
    span = 1  # the least power of two that reaches the limit
    while span < limit:
        span *= 2
    while limit > 1 or cpp_library != LLVM:
        state = state * 48271 % MODULUS
        word = state - 1
        if cpp_library == GNU:
            drawn, is_fair = word // ((MODULUS - 2) // limit), True
        elif cpp_library == MICROSOFT:
            drawn, is_fair = word * limit >> 30, word * limit % 2**30 >= 2**30 % limit
        else:
            drawn, is_fair = word % span, word < (MODULUS - 1) // span * span
        if is_fair and drawn < limit:
            return state, drawn
    return state, 0


@kernel
def _query(
    m: np.ndarray,
    y: np.ndarray,
    pairs: list,
    rules: Ranking,
    formula: ExpFormula | None,
    by_position: tuple,
) -> tuple:
    """Return g and h of one query, whose rows are in rank order, and what another `expf` moves.

    That moves a pair's terms by at most 16 roundings of its change. No sum exceeds that of the
    row's changes, and each is rounded twice for every pair.
    `by_position` has each row's position in the data, the biases, and the costs, which it writes.
    """
    positions, biases, costs = by_position
    g, h, changes, n_pairs = np.zeros_like(m), np.zeros_like(m), np.zeros(len(m)), np.zeros(len(m))
    labels = y.astype(np.float64)
    gains = 2.0**labels - 1 if rules.exponential_gain else labels
    discounts = np.array([1 / math.log2(rank + 2.0) for rank in range(len(y))])
    ideal = (np.sort(gains)[::-1] * discounts)[: len(y) if rules.sampled else rules.k].sum()
    inverse_ideal = 1 / ideal if ideal else 0.0
    hits, precisions = np.cumsum(labels), np.cumsum(labels / np.arange(1, len(y) + 1))
    pull = 0.0
    for first, second in pairs:
        if y[first] == y[second]:
            continue
        a, b = (first, second) if y[first] > y[second] else (second, first)
        change = 1.0
        if rules.metric == NDCG:
            kept = gains[a] * discounts[a] + gains[b] * discounts[b]
            swapped = gains[b] * discounts[a] + gains[a] * discounts[b]
            change = abs((kept - swapped) * inverse_ideal)
        elif rules.metric == MAP:
            change = _precision_change(min(a, b), max(a, b), a < b, hits, precisions)
        gap = m[a] - m[b]
        if rules.normalise_scores and m[0] != m[-1]:
            change /= abs(gap) + 0.01
        one = np.float32(1)
        p = np.float64(one / (expf(min(-gap, np.float32(88.7)), formula) + one))
        bias = 1.0
        if max(positions[a], positions[b]) < costs.shape[1]:
            cost = math.log(1 / (1 - p)) * change
            bias = _charge_pair(positions[a], positions[b], cost, biases, costs)
        slope = np.float32((p - 1) * change / bias)
        curvature = np.float32(max(p * (1 - p), NEGLIGIBLE) * change * 2 / bias)
        g[a], g[b], h[a], h[b] = g[a] + slope, g[b] - slope, h[a] + curvature, h[b] + curvature
        for row in (a, b):
            changes[row], n_pairs[row] = changes[row] + change / bias, n_pairs[row] + 1
        pull -= 2 * np.float64(slope)
    factor = np.float32(1)
    if rules.normalise and (rules.sampled or pull > 0):
        factor = np.float32(1 / rules.k if rules.sampled else math.log2(1 + pull) / pull)
    return g * factor, h * factor, (16 + 2 * n_pairs) * UNIT * changes * factor


@kernel
def _charge_pair(
    better: int, worse: int, cost: float, biases: np.ndarray, costs: np.ndarray
) -> float:
    """Add a pair's cost to its two positions' `costs`, and return what its terms are divided by."""
    upper, lower = biases[0, better], biases[1, worse]
    if lower >= NEGLIGIBLE:
        costs[0, better] += cost / lower
    if upper >= NEGLIGIBLE:
        costs[1, worse] += cost / upper
    return upper * lower if upper >= NEGLIGIBLE and lower >= NEGLIGIBLE else 1.0


@kernel
def _precision_change(
    i: int, j: int, upper_is_relevant: bool, hits: np.ndarray, precisions: np.ndarray
) -> float:
    """Return how far the average precision moves if the rows at ranks i < j swap."""
    between = precisions[j - 1] - precisions[i]
    if upper_is_relevant:
        return abs((hits[i] / (i + 1) - hits[j] / (j + 1) + between) / hits[-1])
    return abs((hits[j] / (j + 1) - (hits[i] + 1) / (i + 1) - between) / hits[-1])


_PARAMETERS: dict[str, Spec] = {
    "lambdarank_pair_method": ("topk", *choice("topk", "mean")),
    "lambdarank_num_pair_per_sample": (NOT_SET, *COUNT),
    "lambdarank_normalization": (True, *SWITCH),
    "lambdarank_score_normalization": (True, *SWITCH),
    "ndcg_exp_gain": (True, *SWITCH),
    "lambdarank_unbiased": (False, *SWITCH),
    "lambdarank_bias_norm": (1.0, *AMOUNT),
}
_PAIRWISE = Objective(
    lambda_rank, cancelling_sum, parameters=_PARAMETERS, has_bound=False, needs_all_rows=True
)

OBJECTIVES = {
    "rank:pairwise": _PAIRWISE,
    "rank:ndcg": replace(_PAIRWISE, labels=NOT_NEGATIVE),
    "rank:map": replace(_PAIRWISE, labels=(lambda y: (y == 0) | (y == 1), "0 or 1")),
}
