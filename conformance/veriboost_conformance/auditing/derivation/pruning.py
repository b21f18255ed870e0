"""Grow back what the exact method pruned.

It grows a tree in full and then cuts from the bottom, so a leaf whose best split falls short
of gamma is right only if nothing below that split reaches gamma either.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ...models.model import LEAF, Tree
from .sampling import Sampler
from .split_kernels import ABOVE, BELOW, DOUBTFUL, ERROR, FEATURE, GAIN, MISSING_LEFT, RUNNER_UP
from .statistics import TreeStatistics

MOST_TRIALS = 100  # each is a pass over the rows

Gap = tuple[float, float, float]  # a feature, and its values on either side of a threshold


@dataclass
class PrunedSplits:
    """By leaf of the stored tree: a gain found below it, or a tie that hides what lay below."""

    gains_below: dict[int, float] = field(default_factory=dict)
    tied: set[int] = field(default_factory=set)
    failed_midpoints: set[int] = field(default_factory=set)  # which may have misled xgboost


def regrow(stats: TreeStatistics, sampler: Sampler) -> PrunedSplits:
    """This also spends the draws for the levels that pruning removed."""
    inputs = stats.inputs
    if not inputs.prunes_afterwards or (inputs.samples_columns and not inputs.knows_samples):
        return PrunedSplits()
    deepest = inputs.max_depth - 1
    if (known := stats.tree.depth_before_pruning) is not None and inputs.knows_samples:
        for depth in range(int(min(known, deepest)) + 1):
            sampler.node_columns(depth)
        if inputs.params["colsample_bylevel"] < 1:
            deepest = min(known, deepest)
    found = _by_best_splits(stats, sampler, deepest)
    for leaf in found.tied & set(found.gains_below):
        tried: list[Gap] = []
        if _reaches_gamma_past_ties(stats, leaf, sampler, deepest, tried):
            found.tied.remove(leaf)
            if any(_midpoint_may_fail(stats, gap) for gap in tried):
                found.failed_midpoints.add(leaf)
        else:
            del found.gains_below[leaf]
    return found


def _may_grow(stats: TreeStatistics, node: int, deepest: float) -> bool:
    """Say whether a node's best split would have been made, and then pruned if nothing held it."""
    inputs, least = stats.inputs, stats.rivals[node, GAIN] - stats.rivals[node, ERROR]
    weak = inputs.dialect.gain_floor < least < inputs.params.real("gamma")
    return weak and stats.tree.depths[node] < deepest


def _holds(stats: TreeStatistics, node: int) -> bool:
    gain, error = stats.rivals[node, [GAIN, ERROR]]
    return gain - error >= stats.inputs.params.real("gamma")


def _midpoint_may_fail(stats: TreeStatistics, gap: Gap) -> bool:
    """It overflows, or between adjacent floats fails a scan upward, made for missing values."""
    feature, (below, above) = int(gap[0]), np.array(gap[1:], np.float32)
    if not np.isfinite([below, above]).all():
        return False
    with np.errstate(over="ignore"):
        middle = (below + above) * 0.5
    if middle in (below, above):
        return bool(np.isnan(stats.inputs.data.features[:, feature]).any())
    return bool(np.isinf(middle))


def _by_best_splits(stats: TreeStatistics, sampler: Sampler, deepest: float) -> PrunedSplits:
    """Grow below all the leaves at once, taking any one of the splits that tie."""
    found = PrunedSplits()
    origins = {leaf: leaf for leaf in stats.tree.leaves.tolist()}
    while growing := [node for node in origins if _may_grow(stats, node, deepest)]:
        best, first_child = stats.rivals[growing], len(stats.tree.left)
        ties = best[:, RUNNER_UP] >= best[:, GAIN] - best[:, ERROR]
        found.tied.update(origins[node] for node, tie in zip(growing, ties, strict=True) if tie)
        for node, gap in zip(growing, best[:, [FEATURE, BELOW, ABOVE]], strict=True):
            if _midpoint_may_fail(stats, gap):
                found.failed_midpoints.add(origins[node])
        origins = {first_child + i: origins[growing[i // 2]] for i in range(2 * len(growing))}
        thresholds = best[:, BELOW] if stats.inputs.model.equal_goes_left else best[:, ABOVE]
        splits = best[:, FEATURE], thresholds, best[:, MISSING_LEFT]
        stats = _grown(stats, growing, splits, sampler)
        for node, leaf in origins.items():
            if _holds(stats, node):
                found.gains_below.setdefault(leaf, stats.rivals[node, GAIN])
    return found


def _reaches_gamma_past_ties(
    stats: TreeStatistics, node: int, sampler: Sampler, deepest: float, tried: list[Gap]
) -> bool:
    """Say whether a gain that reaches gamma lies at or below a node, however ties are broken."""
    if not _may_grow(stats, node, deepest):
        return _holds(stats, node)
    least = stats.rivals[node, GAIN] - stats.rivals[node, ERROR]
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
