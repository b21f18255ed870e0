"""The checks that only a relative needs, and the honest reasons why one may fail."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse

from ...models.model import number
from ...report import Cause, Finding
from ..gradients.objectives import objective_of
from ..inputs.case import Case
from . import losses
from .bins import bins_of, sampled_rows
from .evidence import RelativeEvidence
from .search import DROPPED, TOO_FEW_ROWS
from .settings import Settings

ROWS_PER_CLASH = 10_000  # LightGBM lets bundled features overlap in one row of this many
_OF_THE_SEARCH = {"threshold", "best_split", "direction", "unsplit", "order", "rows", "dropped"}


def intercept_findings(case: Case) -> Iterator[Finding]:
    settings = case.relative
    objective_of(case)  # refuses labels that do not suit it
    if settings is None or settings.is_lightgbm:
        return  # LightGBM's was worked out from the data in the first place
    stored = case.model.intercept
    derived, allowed = losses.intercept(case.model, case.data, settings)
    for output in np.flatnonzero(~(np.abs(stored - derived) <= allowed))[:1]:
        numbers = stored[output].item(), derived[output].item()
        message = "the intercept is {}, but the data gives {}".format(*numbers)
        yield Finding("intercept", message, None, None, *numbers)


def tree_findings(evidence: RelativeEvidence) -> Iterator[Finding]:
    tree, index, counts = evidence.tree, evidence.index, evidence.counts
    if tree.counts is not None:
        for node in tree.nodes[(tree.counts != counts)[tree.nodes]].tolist():
            stored, derived = tree.counts[node].item(), counts[node].item()
            message = f"the node stores {stored:,.0f} rows, but {derived:,} reach it"
            yield Finding("count", message, index, node, stored, derived)
    for node in tree.splits.tolist():
        yield from _split_findings(evidence, node)


def _split_findings(evidence: RelativeEvidence, node: int) -> Iterator[Finding]:
    tree, index, settings = evidence.tree, evidence.index, evidence.settings
    feature, rule = int(tree.feature[node]), settings.row_rule
    label = evidence.case.model.feature_label(feature)
    left, right = evidence.counts[[tree.left[node], tree.right[node]]].tolist()
    if evidence.permissions[node] == TOO_FEW_ROWS:
        guessed = ", by LightGBM's estimate from the hessians" if settings.is_lightgbm else ""
        message = f"{left:,} and {right:,} rows are too few for {rule} = {settings[rule]}{guessed}"
        yield Finding("rows", message, index, node, min(left, right), settings[rule])
    if evidence.permissions[node] == DROPPED:
        message = f"LightGBM drops {label} above this node, where it has no split worth making"
        yield Finding("dropped", message, index, node, feature)
    habit = evidence.habitual_direction(node, tree.threshold[node], left)
    if not evidence.bins[feature].has_missing and tree.default_left[node] != habit:
        side = "left" if habit else "right"
        message = f"{label} is never missing, so at {number(tree.threshold[node])} it goes {side}"
        yield Finding("direction", message, index, node, not habit, habit)


def excuse(case: Case, findings: list[Finding], first: list[Finding]) -> Cause | None:
    """Name what the audit cannot know, if it could account for the `first` tree's findings."""
    settings = case.relative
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
    if misread and settings["enable_bundle"] and (pair := _clashing_features(case, settings)):
        names = " and ".join(map(case.model.feature_label, pair))
        message = (
            f"LightGBM may have bundled features such as {names}, and then misreads "
            "the rows that are unusual in both. Train with enable_bundle = false to rule that out."
        )
        return Cause("bundling", message)
    return None


def _clashing_features(case: Case, settings: Settings) -> tuple[int, int] | None:
    """Find two features that LightGBM could bundle, though some rows are unusual in both.

    It allows a few such rows. And where a feature's usual value is not 0, it looks at the wrong
    rows, so that only their numbers count.
    """
    sample, bins = sampled_rows(len(case.data), settings), bins_of(case, settings)
    unusual = [(own.of_rows != own.implicit) & own.searched for own in bins]
    every = scipy.sparse.csr_array(np.column_stack(unusual), dtype=np.int64)
    clashes, seen = ((rows.T @ rows).toarray() for rows in (every, every[sample]))
    allowed, sizes = len(sample) // ROWS_PER_CLASH, seen.diagonal()
    shifted = np.array([own.implicit != own.cuts.searchsorted(0) for own in bins])
    misjudged = (shifted | shifted[:, None]) & (sizes + sizes[:, None] <= len(sample) + allowed)
    pairs = np.argwhere(np.triu((clashes > 0) & ((seen <= allowed) | misjudged), 1))
    return (int(pairs[0, 0]), int(pairs[0, 1])) if len(pairs) else None
