"""The check that, of several splits that gain the same, a tree has the one that xgboost takes.

Tied splits part the training rows equally well, but they part new rows differently. xgboost keeps
the first that it meets, so under a known dialect the choice is determined: see `search_order`.
"""

from collections.abc import Iterator

import numpy as np

from ...report import Finding
from ..derivation import TreeStatistics
from ..derivation.computed_gains import can_be_followed, computed_gains


def tie_findings(stats: TreeStatistics) -> Iterator[Finding]:
    """Yield the splits that xgboost would not have taken, although none gains more."""
    if not stats.inputs.ties_are_known:
        return
    model, tree = stats.inputs.model, stats.tree

    def finding(node: int, why: str) -> Finding:
        return Finding("tie", f"{model.describe_node(tree, node)} {why}", stats.index, node)

    for node in _preempted(stats)[0].tolist():
        yield finding(node, f"ties with {_earlier_split(stats, node)}, which xgboost meets first")
    if can_be_followed(stats):
        for node in np.flatnonzero(stats.earlier.has_other_set).tolist():
            yield finding(node, "is not the set of categories that xgboost makes of these rows")
    for node in tree.splits[~tree.default_left[tree.splits]].tolist():
        if not stats.grown_from.scans_upward(tree.feature[node]):
            yield finding(node, "would send missing values left under exact")


def count_open_ties(stats: TreeStatistics) -> int:
    """Count the splits at which inexact sums leave xgboost's choice open."""
    return _preempted(stats)[1] if stats.inputs.ties_are_known else 0


def _preempted(stats: TreeStatistics) -> tuple[np.ndarray, int]:
    """Return the splits that surely tie with an earlier one, and count those that may."""
    earlier, tree = stats.earlier, stats.tree
    nodes = tree.splits[(earlier.gain + earlier.error >= stats.gains.least)[tree.splits]]
    nodes = nodes[stats.rival_gains.least[nodes] <= stats.gains.most[nodes]]  # or it is beaten
    if not len(nodes):
        return nodes, 0
    least, most = computed_gains(stats, nodes, stats.search.earlier_sums[nodes])
    own_least, own_most = computed_gains(stats, nodes, stats.sums_by_part[tree.left[nodes], :, :2])
    # The same exact sums give the same gain, however a release rounds it.
    is_same = (earlier.has_same_sums[nodes] > 0) & stats.sums_are_exact
    is_preempted = is_same | (least >= own_most)
    return nodes[is_preempted], int(np.count_nonzero(~is_preempted & ~(most < own_least)))


def _earlier_split(stats: TreeStatistics, node: int) -> str:
    """Describe the earlier split of a node, at the threshold that xgboost would store."""
    earlier, model = stats.earlier, stats.inputs.model
    feature, missing_left = int(earlier.feature[node]), bool(earlier.missing_left[node])
    if feature in model.categorical:
        return f"another split on {model.feature_label(feature)}"
    threshold = stats.threshold(feature, earlier.below[node], earlier.above[node])
    if missing_left:  # a downward scan enters a gap from above
        cuts = stats.grown_from.cuts.of_feature[feature]
        threshold = cuts[cuts < earlier.above[node]].max(initial=threshold)
    missing_left |= not stats.grown_from.scans_upward(feature)
    return model.describe_split(feature, threshold, missing_left)
