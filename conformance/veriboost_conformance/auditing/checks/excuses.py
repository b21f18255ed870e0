"""Two ways in which a faithful copy of xgboost fails to pass, told apart from other faults.

The exact method can choose a split well, and then store it at a midpoint outside its gap. And a
leaf can be too light to check. Neither changes a verdict: they set the report's `obstacles`.
"""

from dataclasses import replace

import numpy as np

from ...report import Finding, Obstacle
from ..derivation import Candidate, TreeStatistics
from ..derivation.split_kernels import DOUBTFUL
from ..rounded import FLOAT32_MAX
from .numbers import number_findings
from .splits import winning_gains

# These judge a split by the rows that its threshold parts, and not by the gap that was chosen.
_BY_ROWS = {"gain", "threshold", "best_split", "direction", "tie"}
_BY_ROWS |= {"gamma", "min_child_weight", "empty"}


def midpoint_failed(stats: TreeStatistics, node: int | None) -> bool:
    """Say whether a threshold is a float32 midpoint that overflowed or fell on its lower end."""
    if node is None or node not in stats.tree.splits:
        return False
    values = stats.inputs.data.columns[stats.tree.feature[node]].distinct
    threshold = np.float32(stats.tree.threshold[node])
    if np.isinf(threshold):
        return bool(np.count_nonzero(values * np.sign(threshold) > FLOAT32_MAX / 4) > 1)
    return threshold in values and np.nextafter(threshold, np.float32(np.inf)) in values


def only_the_midpoint_is_wrong(stats: TreeStatistics, finding: Finding) -> bool:
    """Say whether a finding's split would pass, had its threshold stayed in its gap."""
    node = finding.node
    if node is None or finding.check not in _BY_ROWS:
        return False
    if stats.inputs.method != "exact" or stats.inputs.updates or not midpoint_failed(stats, node):
        return False
    splits = stats.candidates(node, stats.tree.feature[node])
    return any(_is_stored(stats, node, s) and _would_pass(stats, node, s) for s in splits)


def _is_stored(stats: TreeStatistics, node: int, split: Candidate) -> bool:
    """Say whether the exact method would store a candidate as this node's split."""
    default_left, rows = stats.tree.default_left[node], stats.partition.rows_at(node)
    has_missing = np.isnan(stats.inputs.data.features[rows, split.feature]).any()
    if has_missing and split.default_left != default_left:
        return False
    gap = np.array(stats.gap(node, split), np.float32)
    passed, following = gap[::-1] if default_left else gap
    with np.errstate(over="ignore"):
        middle = (passed + following) * 0.5
    stored = passed if middle == following else middle
    return bool(np.isfinite(gap).all()) and stored == stats.tree.threshold[node]


def _would_pass(stats: TreeStatistics, node: int, split: Candidate) -> bool:
    (needed,) = winning_gains(stats, np.array([node]))
    has_its_gain = abs(stats.tree.gain[node] - split.gain) <= split.error < np.inf
    return split.status >= DOUBTFUL and has_its_gain and split.gain + split.error >= needed


def unbounded_leaves(stats: TreeStatistics) -> list[Obstacle]:
    """Return the kind of each leaf so light that the allowance for summation admits any value."""
    bounds = np.max([part.weights.bound for part in stats.leaf_parts + stats.split_parts], axis=0)
    leaves = stats.tree.leaves[~np.isfinite(bounds[stats.tree.leaves])].tolist()
    kinds = dict.fromkeys(_true_leaves(stats) if leaves else (), Obstacle.LIGHT_LEAF)
    kinds |= {leaf: Obstacle.EMPTY_LEAF for leaf in leaves if not stats.counts[leaf]}
    return [kinds.get(leaf, Obstacle.UNBOUNDED_LEAF) for leaf in leaves]


@np.errstate(invalid="ignore")
def _true_leaves(stats: TreeStatistics) -> set[int]:
    """Return the leaves that follow from their own rows with no allowance for summation."""
    tree = stats.tree
    strict = replace(stats, grown_from=replace(stats.grown_from, held_to_exact_sums=True))
    # The gain above such a leaf has no bound either. Both its true and its stored value must win.
    above = tree.splits[~np.isfinite(stats.gains.bound[tree.splits])]
    if not (np.minimum(strict.gains.most, tree.gain)[above] >= winning_gains(stats, above)).all():
        return set()
    bounds = np.max([part.weights.bound for part in strict.leaf_parts], axis=0)
    checkable = tree.leaves[((strict.counts > 0) & np.isfinite(bounds))[tree.leaves]]
    return set(checkable.tolist()) - {finding.node for finding in number_findings(strict)}
