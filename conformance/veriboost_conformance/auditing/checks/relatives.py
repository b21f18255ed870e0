"""The checks that only a model of LightGBM or scikit-learn needs."""

from collections.abc import Iterator

import numpy as np

from ...models.model import number
from ...report import Finding
from ..inputs import AuditInputs
from ..objectives import objective_of
from ..relatives import losses
from ..relatives.search import DROPPED, TOO_FEW_ROWS
from ..relatives.statistics import RelativeStatistics


def intercept_findings(inputs: AuditInputs) -> Iterator[Finding]:
    settings = inputs.relative
    objective_of(inputs)  # refuses labels that do not suit it
    if settings is None or settings.is_lightgbm:
        return  # LightGBM's was worked out from the data in the first place
    stored = inputs.model.intercept
    derived, allowed = losses.intercept(inputs.model, inputs.data, settings)
    for output in np.flatnonzero(~(np.abs(stored - derived) <= allowed))[:1]:
        numbers = stored[output].item(), derived[output].item()
        message = "the intercept is {}, but the data gives {}".format(*numbers)
        yield Finding("intercept", message, None, None, *numbers)


def tree_findings(stats: RelativeStatistics) -> Iterator[Finding]:
    tree, index, counts = stats.tree, stats.index, stats.counts
    if tree.counts is not None:
        for node in tree.nodes[(tree.counts != counts)[tree.nodes]].tolist():
            stored, derived = tree.counts[node].item(), counts[node].item()
            message = f"the node stores {stored:,.0f} rows, but {derived:,} reach it"
            yield Finding("count", message, index, node, stored, derived)
    for node in tree.splits.tolist():
        yield from _split_findings(stats, node)


def _split_findings(stats: RelativeStatistics, node: int) -> Iterator[Finding]:
    tree, index, settings = stats.tree, stats.index, stats.settings
    feature, rule = int(tree.feature[node]), settings.row_rule
    label = stats.inputs.model.feature_label(feature)
    left, right = stats.counts[tree.children[node]].tolist()
    if stats.permissions[node] == TOO_FEW_ROWS:
        guessed = ", by LightGBM's estimate from the hessians" if settings.is_lightgbm else ""
        message = f"{left:,} and {right:,} rows are too few for {rule} = {settings[rule]}{guessed}"
        yield Finding("rows", message, index, node, min(left, right), settings[rule])
    if stats.permissions[node] == DROPPED:
        message = f"LightGBM drops {label} above this node, where it has no split worth making"
        yield Finding("dropped", message, index, node, feature)
    expected = stats.default_without_missing(node, tree.threshold[node], left)
    if not stats.bins[feature].has_missing and tree.default_left[node] != expected:
        side = "left" if expected else "right"
        message = f"{label} is never missing, so at {number(tree.threshold[node])} it goes {side}"
        yield Finding("direction", message, index, node, not expected, expected)
