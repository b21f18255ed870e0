"""What two models show of the cause of their difference, with no data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..models.model import Model
from ..report import Cause, Finding
from .differences import NUMBERS, first_difference
from .names import columns_in_words, share_names

DECIDE = (
    "If that was intended, judge the models on held-out rows. If not, correct it and train again."
)
_ORDER_STEP = "Give each model its columns in its own order. To get one model, train on one order."
_OF_ROUNDS = ("trees", "best_iteration")


def real(clause: object) -> Cause:
    return Cause("real", f"A real difference: {clause}.", DECIDE)


def followed_by(cause: Cause, *sentences: object) -> Cause:
    return replace(cause, message=" ".join(map(str, [cause, *sentences])))


def evident_cause(a: Model, b: Model, findings: list[Finding]) -> Cause | None:
    """Return the cause if it does not lie in how the trees were grown."""
    checks = {finding.check for finding in findings}
    if checks == {"position_bias"}:
        message = "The trees are identical. Only the position biases differ, which predict nothing."
        return Cause("position_bias", message, "None is needed to rely on the predictions.")
    if "width" in checks:
        return real("only one of the models has vector leaves")
    if "scale" in checks and checks <= {"scale", *_OF_ROUNDS}:
        return other_rounds(findings) or real("the same trees have other DART weights")
    same_trees = "intercept" not in checks and all(finding.tree is None for finding in findings)
    # Where training stopped follows from the trees, so they explain more.
    matched = {"intercept", *_OF_ROUNDS, *(["categories"] * same_trees)}
    matched |= {"features", "names"} if share_names(a, b) else set()
    for finding in findings:
        if finding.tree is None and finding.check not in matched:
            return real(finding)
    if not same_trees:
        is_renamed = "names" in checks and not first_difference(_unnamed(a), b)[0]
        return real("the same trees are applied to columns of other names") if is_renamed else None
    if cause := other_rounds(findings):
        return cause
    if columns := columns_in_words(a, b):
        message = f"{columns} Matched by name, their trees are identical."
        return Cause("columns", message, "None is needed, if each model gets its columns by name.")
    message = "The models number their categories differently. By name, their trees are identical."
    return Cause(
        "categories", message, "None is needed, if each model gets its categories by name."
    )


def other_rounds(findings: Sequence[Finding]) -> Cause | None:
    for finding in findings:
        if finding.check in _OF_ROUNDS:
            more = "one model is the other with more rounds"
            return real(more if finding.check == "trees" else finding)
    return None


def other_order(message: str) -> Cause:
    return Cause("columns", message, _ORDER_STEP)


def without_audit(a: Model, b: Model, obstacle: str, next_step: str = "") -> Cause:
    """Return the most that can be said where no audit shows the cause."""
    if _same_but_for_order(a, b):
        return other_order("The trees are identical, but take the columns in another order.")
    leads = [obstacle, columns_in_words(a, b), _as_after_an_update(a, b)]
    if a.version and b.version and a.version[:2] != b.version[:2]:
        one, other = (release_name(model.version) for model in (a, b))
        leads.append(f"They were saved by xgboost {one} and {other}, which may train differently.")
    return Cause("unknown", " ".join(filter(None, leads)), next_step)


def _as_after_an_update(a: Model, b: Model) -> str | None:
    """Say so if the models have the same splits, though their first roots saw other rows."""
    if not a.trees or not b.trees or first_difference(a, b, ignored=NUMBERS)[0]:
        return None
    if np.isclose(a.trees[0].cover[0], b.trees[0].cover[0]) or not len(a.trees[0].splits):
        return None
    return "They have the same splits with other covers, as a model and its refreshed copy do."


def release_name(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version[:2]))


def _same_but_for_order(a: Model, b: Model) -> bool:
    """Say whether some order of unnamed columns makes the trees identical."""
    if share_names(a, b) or len(a.trees) != len(b.trees) or (a.intercept != b.intercept).any():
        return False
    if first_difference(a, b, ignored=["feature"])[0]:
        return False
    pairs = {
        pair
        for one, other in zip(a.trees, b.trees, strict=True)
        for pair in zip(one.feature[one.splits], other.feature[other.splits], strict=True)
    }
    return len(pairs) == len(dict(pairs)) == len({second for _, second in pairs})


def _unnamed(model: Model) -> Model:
    return replace(model, feature_names=[], category_names={})
