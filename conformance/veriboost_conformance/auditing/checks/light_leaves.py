"""Leaves so light that the allowance for summation would let them have any value."""

from dataclasses import replace

import numpy as np

from ..derivation.split_kernels import ERROR, GAIN
from ..derivation.statistics import TreeStatistics
from .numbers import number_findings
from .splits import winning_gains


def true_leaves(stats: TreeStatistics) -> set[int]:
    """Return the leaves that follow from their own rows with no allowance for summation."""
    strict = replace(stats, grown_from=replace(stats.grown_from, held_to_exact_sums=True))
    if not _unbounded_splits_win(stats, strict):
        return set()
    leaves = stats.tree.leaves
    checkable = leaves[(strict.counts[leaves] > 0) & np.isfinite(strict.weights[1][leaves])]
    return set(checkable.tolist()) - {finding.node for finding in number_findings(strict)}


def _unbounded_splits_win(stats: TreeStatistics, strict: TreeStatistics) -> bool:
    """The gain above such a leaf has no bound. Both its true and its stored value must win."""
    tree = stats.tree
    nodes = tree.splits[~np.isfinite(stats.splits[tree.splits, ERROR])]
    true, needed = strict.splits[nodes], winning_gains(stats, nodes)
    return bool((np.minimum(true[:, GAIN] + true[:, ERROR], tree.gain[nodes]) >= needed).all())
