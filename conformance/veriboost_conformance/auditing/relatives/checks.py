"""The checks that only a relative needs, and the honest reasons why one may fail."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse

from ...models.model import number
from ...report import Cause, Finding
from ..inputs.audit_inputs import AuditInputs
from ..objectives.table import objective_of
from . import losses
from .bins import bins_of, sampled_rows
from .search import DROPPED, TOO_FEW_ROWS
from .settings import Settings
from .statistics import RelativeStatistics

ROWS_PER_CLASH = 10_000  # LightGBM lets bundled features overlap in one row of this many
_OF_THE_SEARCH = {"threshold", "best_split", "direction", "unsplit", "order", "rows", "dropped"}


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
    left, right = stats.counts[[tree.left[node], tree.right[node]]].tolist()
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


def excuse(inputs: AuditInputs, findings: list[Finding], first: list[Finding]) -> Cause | None:
    """Name what the audit cannot know, if it could account for the `first` tree's findings."""
    settings = inputs.relative
    if settings is None or not settings.is_lightgbm:
        return None
    strays = {finding.stored for finding in findings if finding.check == "threshold"}
    if len(strays) > 1 and {finding.check for finding in findings} <= _OF_THE_SEARCH:
        message = (
            "Every stored number follows, but the bins are other ones: the Dataset may have been "
            "built from other rows, or with other parameters."
        )
        return Cause("cuts", message)
    checks = {finding.check for finding in first}
    misread = "count" in checks or checks <= _OF_THE_SEARCH
    if misread and settings["enable_bundle"] and (pair := _clashing_features(inputs, settings)):
        names = " and ".join(map(inputs.model.feature_label, pair))
        message = (
            f"LightGBM may have bundled features such as {names}, and then misreads "
            "the rows that are unusual in both. Train with enable_bundle = false to rule that out."
        )
        return Cause("bundling", message)
    return None


def _clashing_features(inputs: AuditInputs, settings: Settings) -> tuple[int, int] | None:
    """Find two features that LightGBM could bundle, though some rows are unusual in both.

    It allows a few such rows. And where a feature's usual value is not 0, it looks at the wrong
    rows, so that only their numbers count.
    """
    sample, bins = sampled_rows(len(inputs.data), settings), bins_of(inputs, settings)
    unusual = [(own.of_rows != own.implicit) & own.searched for own in bins]
    every = scipy.sparse.csr_array(np.column_stack(unusual), dtype=np.int64)
    clashes, seen = ((rows.T @ rows).toarray() for rows in (every, every[sample]))
    allowed, sizes = len(sample) // ROWS_PER_CLASH, seen.diagonal()
    shifted = np.array([own.implicit != own.cuts.searchsorted(0) for own in bins])
    misjudged = (shifted | shifted[:, None]) & (sizes + sizes[:, None] <= len(sample) + allowed)
    pairs = np.argwhere(np.triu((clashes > 0) & ((seen <= allowed) | misjudged), 1))
    return (int(pairs[0, 0]), int(pairs[0, 1])) if len(pairs) else None
