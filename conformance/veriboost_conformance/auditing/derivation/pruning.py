"""Grow back what the exact method pruned.

It grows a tree in full and then cuts from the bottom, so a leaf whose best split falls short
of gamma is right only if nothing below that split reaches gamma either.
"""

from dataclasses import replace

import numpy as np

from ...models.model import LEAF, Tree
from .sampling import Sampler
from .split_kernels import DOUBTFUL
from .statistics import TreeStatistics

MOST_TRIALS = 100  # each is a pass over the rows

Gap = tuple[float, float, float]  # a feature, and its values on either side of a threshold


def regrow(stats: TreeStatistics, sampler: Sampler) -> None:
    """Fill in `stats.pruned`. This also spends the draws for the levels that pruning removed."""
    inputs, found = stats.inputs, stats.pruned
    if not inputs.prunes_afterwards or inputs.has_unknown_columns:
        return
    deepest = inputs.max_depth - 1
    if (known := stats.tree.depth_before_pruning) is not None and inputs.knows_samples:
        for depth in range(int(min(known, deepest)) + 1):
            sampler.node_columns(depth)
        if inputs.params["colsample_bylevel"] < 1:
            deepest = min(known, deepest)
    _grow_best_splits(stats, sampler, deepest)
    for leaf in found.tied & set(found.gains_below):
        tried: list[Gap] = []
        if _reaches_gamma_past_ties(stats, leaf, sampler, deepest, tried):
            found.tied.remove(leaf)
            if any(_midpoint_may_fail(stats, gap) for gap in tried):
                found.failed_midpoints.add(leaf)
        else:
            del found.gains_below[leaf]


def _may_grow(stats: TreeStatistics, node: int, deepest: float) -> bool:
    """Say whether a node's best split would have been made, and then pruned if nothing held it."""
    floor, gamma = stats.inputs.dialect.gain_floor, stats.inputs.gamma
    return floor < _least_gain(stats, node) < gamma and stats.tree.depths[node] < deepest


def _least_gain(stats: TreeStatistics, node: int) -> float:
    return stats.rivals.gain[node] - stats.rivals.error[node]


def _midpoint_may_fail(stats: TreeStatistics, gap: Gap) -> bool:
    """Say whether a gap's float32 midpoint may lie outside it.

    It can overflow. Between adjacent floats it fails the upward scan, made for missing values.
    """
    feature, (below, above) = int(gap[0]), np.array(gap[1:], np.float32)
    if not np.isfinite([below, above]).all():
        return False
    with np.errstate(over="ignore"):
        middle = (below + above) * 0.5
    if middle in (below, above):
        return bool(np.isnan(stats.inputs.data.features[:, feature]).any())
    return bool(np.isinf(middle))


def _grow_best_splits(stats: TreeStatistics, sampler: Sampler, deepest: float) -> None:
    """Grow below all the leaves at once, taking any one of the splits that tie."""
    found, origins = stats.pruned, {leaf: leaf for leaf in stats.tree.leaves.tolist()}
    while growing := [node for node in origins if _may_grow(stats, node, deepest)]:
        best, first_child = stats.rivals, len(stats.tree.left)
        for node in growing:
            if best.runner_up[node] >= _least_gain(stats, node):
                found.tied.add(origins[node])
            if _midpoint_may_fail(stats, (best.feature[node], best.below[node], best.above[node])):
                found.failed_midpoints.add(origins[node])
        origins = {first_child + i: origins[growing[i // 2]] for i in range(2 * len(growing))}
        thresholds = best.below if stats.inputs.model.equal_goes_left else best.above
        splits = best.feature[growing], thresholds[growing], best.missing_left[growing]
        stats = _grown(stats, growing, splits, sampler)
        for node, leaf in origins.items():
            if _least_gain(stats, node) >= stats.inputs.gamma:
                found.gains_below.setdefault(leaf, stats.rivals.gain[node])


def _reaches_gamma_past_ties(
    stats: TreeStatistics, node: int, sampler: Sampler, deepest: float, tried: list[Gap]
) -> bool:
    """Say whether a gain that reaches gamma lies at or below a node, however ties are broken."""
    least = _least_gain(stats, node)
    if not _may_grow(stats, node, deepest):
        return least >= stats.inputs.gamma
    children = range(len(stats.tree.left), len(stats.tree.left) + 2)
    for feature in np.flatnonzero(stats.allowed[node]).tolist():
        for split in stats.candidates(node, feature):
            if split.status < DOUBTFUL or split.gain + split.error < least:
                continue
            if len(tried) == MOST_TRIALS:
                return False
            tried.append((feature, *stats.gap(node, split)))
            grown = _grown(stats, [node], (feature, split.test, split.default_left), sampler)
            if not any(
                _reaches_gamma_past_ties(grown, c, sampler, deepest, tried) for c in children
            ):
                return False
    return True


def _grown(
    stats: TreeStatistics, leaves: list[int], splits: tuple, sampler: Sampler
) -> TreeStatistics:
    """Split leaves at these features, thresholds and defaults, and search only their children."""
    old, (features, thresholds, defaults) = stats.tree, splits
    size, extra = len(old.left), 2 * len(leaves)

    def extended(array: np.ndarray, at_leaves: np.ndarray, filler: int = 0) -> np.ndarray:
        result = np.append(array, np.full(extra, filler, array.dtype))
        result[leaves] = at_leaves
        return result

    lefts = np.arange(size, size + extra, 2)
    tree: Tree = replace(
        old,
        left=extended(old.left, lefts, LEAF),
        right=extended(old.right, lefts + 1, LEAF),
        feature=extended(old.feature, features),
        threshold=extended(old.threshold, thresholds),
        default_left=extended(old.default_left, defaults),
    )
    sampled = np.zeros((size + extra, stats.inputs.model.n_features), bool)
    for node in sorted(range(size, size + extra), key=tree.depths.__getitem__):
        sampled[node, sampler.node_columns(tree.depths[node])] = True
    return replace(stats, partition=stats.grown_from.partition_rows(tree), sampled=sampled)
