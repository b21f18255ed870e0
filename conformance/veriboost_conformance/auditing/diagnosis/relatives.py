"""The reasons why an honest LightGBM model can fail the audit."""

import numpy as np
import scipy.sparse

from ...report import Cause
from ..checks import CheckResults
from ..inputs import AuditInputs, RelativeParameters
from ..relatives.bins import bins_of, sampled_rows

ROWS_PER_CLASH = 10_000  # LightGBM lets bundled features overlap in one row of this many
_OF_THE_SEARCH = {"threshold", "best_split", "direction", "unsplit", "order", "rows", "dropped"}


def excuse(failed: CheckResults) -> Cause | None:
    """Name what the audit cannot know, if that could account for the first tree that fails."""
    inputs, settings, findings = failed.inputs, failed.inputs.relative, failed.findings
    if settings is None or not settings.is_lightgbm:
        return None
    strays = {finding.stored for finding in findings if finding.check == "threshold"}
    if len(strays) > 1 and {finding.check for finding in findings} <= _OF_THE_SEARCH:
        message = (
            "Every stored number follows, but the bins are other ones: the Dataset may have been "
            "built from other rows, or with other parameters."
        )
        return Cause("cuts", message)
    misread = "count" in failed.first_checks or failed.first_checks <= _OF_THE_SEARCH
    if misread and settings["enable_bundle"] and (pair := _clashing_features(inputs, settings)):
        names = " and ".join(map(inputs.model.feature_label, pair))
        message = (
            f"LightGBM may have bundled features such as {names}, and then misreads "
            "the rows that are unusual in both. Train with enable_bundle = false to rule that out."
        )
        return Cause("bundling", message)
    return None


def _clashing_features(inputs: AuditInputs, settings: RelativeParameters) -> tuple[int, int] | None:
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
