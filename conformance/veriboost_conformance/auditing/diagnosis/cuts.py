"""Thresholds that are not among the cuts of the data, which is the commonest real cause.

The model was then trained on other values than those given, and most other findings follow.
"""

from dataclasses import replace

import numpy as np

from ...document import counted
from ...report import Cause, Finding
from ..checks import CheckResults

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


def cuts_at_absent_values(results: CheckResults) -> bool:
    """Say whether most stray thresholds are numbers that their column does not even hold."""
    data = results.inputs.data
    is_held = [
        finding.stored in data.columns[feature].distinct
        for feature, findings in stray_thresholds(results).items()
        for finding in findings
    ]
    n_held = np.count_nonzero(data.allreduce(np.array(is_held, int)))
    return bool(2 * n_held < len(is_held))


def other_values(results: CheckResults) -> Cause | None:
    """Name the features whose thresholds are not the data's. A lone one may be a changed node."""
    strays = stray_thresholds(results)
    if sum(map(len, strays.values())) < 2:
        return None
    labels = [*map(results.inputs.model.feature_label, strays)]
    named = ", ".join(labels[:_MOST_NAMED]) + " and others" * (len(labels) > _MOST_NAMED)
    return Cause(
        "cuts",
        f"The thresholds on {named} are not those of this data: the model was probably trained "
        "on other values there, on other rows, or with another max_bin or tree_method.",
    )
