"""Thresholds that are not among the cuts of the data, which is the commonest real cause.

The model was then trained on other values than those given, and most other findings follow.
"""

from dataclasses import replace

import numpy as np

from ...document import counted
from ...models import Tree
from ...report import Cause, Finding
from ..checks import CheckResults
from ..checks.numbers import covers_agree, number_findings
from ..derivation import TreeStatistics
from ..derivation.row_kernels import H
from ..inputs import AuditInputs
from .parameters import regrown, solved_from_leaves

_MOST_NAMED = 5


def stray_thresholds(results: CheckResults) -> dict[int, list[Finding]]:
    """Return, by feature, the findings on thresholds that no earlier fault can account for.

    hist's cuts depend on the data alone. The other methods' depend on the trees before.
    """
    inputs, strays = results.inputs, dict[int, list[Finding]]()
    for finding in results.findings if inputs.method == "hist" else results.first_findings:
        if finding.check == "threshold" and finding.tree is not None and not inputs.relative:
            feature = int(inputs.model.trees[finding.tree].feature[finding.node])
            if feature not in inputs.model.categorical:
                strays.setdefault(feature, []).append(finding)
    return strays


def with_other_cuts_first(results: CheckResults) -> list[Finding]:
    """Return the findings, starting with the first stray threshold of each feature.

    Under exact a threshold depends on the rows at its node, so parents stay before children.
    """
    strays = {} if results.inputs.method == "exact" else stray_thresholds(results)
    firsts = []
    for feature, (first, *others) in strays.items():
        label = results.inputs.model.feature_label(feature)
        message = f"{first.message}, as it is no cut of {label} in this data"
        more = f", and nor are {counted(len(others), 'more threshold')}" * bool(others)
        firsts.append(replace(first, message=message + more))
    moved = {id(findings[0]) for findings in strays.values()}
    return firsts + [finding for finding in results.findings if id(finding) not in moved]


def named(inputs: AuditInputs, features: list[int]) -> str:
    labels = map(inputs.model.feature_label, features[:_MOST_NAMED])
    return ", ".join(labels) + f" and {len(features) - _MOST_NAMED} more" * (
        len(features) > _MOST_NAMED
    )


def thresholds_of(inputs: AuditInputs, feature: int) -> np.ndarray:
    """Return a feature's thresholds, but for those that may only part off its missing values."""
    found, column = inputs.model.thresholds.get(feature, np.empty(0)), inputs.data.columns[feature]
    has_missing = inputs.data.allreduce(column.rank_starts[-1] > column.rank_starts[-2])
    return found[1:-1] if has_missing else found


def absent_thresholds(inputs: AuditInputs) -> dict[int, np.ndarray]:
    """Return, by feature, the thresholds that are no values of the data, as cuts always are."""
    absent, data = {}, inputs.data
    for feature in () if inputs.earlier else inputs.model.thresholds:  # whose data was another
        own = thresholds_of(inputs, feature)
        holders = data.allreduce(np.isin(own, data.columns[feature].distinct).astype(int))
        if not holders.all() and data.allreduce(len(data.columns[feature].distinct)):
            absent[feature] = own[holders == 0]
    return absent


def _mostly_absent(inputs: AuditInputs, absent: dict[int, np.ndarray]) -> list[int]:
    """Return the features that lack most of their thresholds. A few may be changed nodes."""
    return [f for f in absent if 2 * len(absent[f]) > max(len(thresholds_of(inputs, f)), 2)]


def goes_left(tree: Tree, node: int, values: np.ndarray) -> np.ndarray:
    """Say which of these values of a split's feature it sends left."""
    codes = tree.categories.get(node)
    passes = values < tree.threshold[node] if codes is None else ~np.isin(values, codes)
    return np.where(np.isnan(values), tree.default_left[node], passes)


def other_scale(failed: CheckResults, stats: TreeStatistics) -> Cause | None:
    """See whether a tree follows from the data once its thresholds are moved."""
    inputs, absent = failed.inputs, absent_thresholds(failed.inputs)
    moved = _mostly_absent(inputs, absent)
    if inputs.data.shard or not moved or covers_agree(stats)[stats.tree.nodes].all():
        return None
    tree = replace(stats.tree, threshold=_thresholds_by_covers(stats, {*absent}))
    again = replace(stats, partition=stats.grown_from.partition_rows(tree))
    changes = ({}, *solved_from_leaves(again))
    if all(any(number_findings(regrown(again, change))) for change in changes):
        return None
    node = tree.splits[(tree.threshold != stats.tree.threshold)[tree.splits]][0]
    stored, here = (
        inputs.model.condition(tree.feature[node], t.test(node)) for t in (stats.tree, tree)
    )
    message = (
        f"The model saw {named(inputs, moved)} scaled or otherwise transformed: every number of "
        f"tree {stats.index} follows once its thresholds are moved, such as {stored} to {here}."
    )
    step = "Transform the data as for training, or audit the fitted Pipeline on the raw data."
    return Cause("cuts", message, step)


def _thresholds_by_covers(stats: TreeStatistics, features: set[int]) -> np.ndarray:
    """Going down a tree, move each threshold on these features to where its left cover is met."""
    tree, data = stats.tree, stats.inputs.data
    h, moved = stats.grown_from.terms[:, H], replace(tree, threshold=tree.threshold.copy())
    rows = {0: np.arange(len(h))}
    for node in tree.splits.tolist():
        here, feature = rows.pop(node), tree.feature[node]
        if feature in features:
            column = data.columns[feature]
            *sums, missing = np.bincount(
                column.ranks[here], h[here], len(column.distinct) + 1
            ).tolist()
            below = np.cumsum([missing * tree.default_left[node], *sums])
            place = np.abs(below - tree.cover[tree.left[node]]).argmin()
            moved.threshold[node] = np.append(column.distinct, np.inf)[place]
        left = goes_left(moved, node, data.features[here, feature])
        rows[tree.left[node]], rows[tree.right[node]] = here[left], here[~left]
    return moved.threshold


def other_values(failed: CheckResults) -> Cause | None:
    """Name the features whose thresholds the data lacks."""
    inputs = failed.inputs
    absent = {} if inputs.method == "exact" else absent_thresholds(inputs)
    if not _mostly_absent(inputs, absent):
        return None
    feature = max(absent, key=lambda f: len(absent[f]))
    message = (
        f"The model splits {named(inputs, [*absent])} at values that this data does not hold, such "
        f"as {inputs.model.condition(feature, absent[feature][0])}."
    )
    return Cause("cuts", message, "Find out how those columns were made for training.")
