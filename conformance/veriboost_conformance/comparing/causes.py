"""Why two models part: audit each as far as that tree, then set their nodes side by side."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from veriboost.probe import cached_property

from ..auditing import scope
from ..auditing.audit import investigate
from ..auditing.checks.numbers import intercept_findings
from ..auditing.checks.results import Progress
from ..auditing.derivation.replay import replay
from ..auditing.derivation.split_kernels import ERROR, GAIN
from ..auditing.derivation.statistics import TreeStatistics
from ..auditing.inputs.audit_inputs import AuditInputs
from ..models.model import LEAF, Model
from ..report import Cause, Finding, Report
from .differences import NodeDifference

NUMBERS = ("cover", "gain", "leaf")


@dataclass(frozen=True)
class Side:
    """One model at the node in question. `fitting` is a case from which it follows, if any."""

    name: str
    model: Model
    tree: int
    node: int
    report: Report
    fitting: AuditInputs | None

    @cached_property
    def stats(self) -> TreeStatistics:
        assert self.fitting is not None
        return next(islice(replay(self.fitting), self.tree, None))[0]

    @property
    def feature(self) -> int | None:
        tree = self.model.trees[self.tree]
        return None if tree.left[self.node] == LEAF else int(tree.feature[self.node])

    def derived(self, field: str) -> tuple[float, float]:
        """Return what the data gives for one of the node's numbers, and its rounding bound."""
        stats = self.stats
        gains = stats.splits[:, GAIN], stats.splits[:, ERROR]
        values, bounds = {"cover": stats.covers, "gain": gains, "leaf": stats.values}[field]
        return values[self.node], bounds[self.node]


def cause_outside_the_trees(
    first: AuditInputs, second: Model, findings: list[Finding]
) -> Cause | None:
    """A difference in what the trees were fitted to comes before any between them."""
    basic = [finding for finding in findings if finding.check not in ("trees", "intercept")]
    if len(basic) > 1:  # where training stopped follows from the trees, so they explain more
        basic = [finding for finding in basic if finding.check != "best_iteration"]
    if basic and basic[0].tree is None:
        return Cause("real", f"A real difference: {basic[0]}.")
    if any(finding.check == "intercept" for finding in findings):
        if _estimates_intercept(first, first.model) and _estimates_intercept(first, second):
            return Cause("rounding", "Rounding: each intercept is the estimate, within its bound.")
        return Cause("real", "A real difference: the models start from other intercepts.")
    if not basic:
        return Cause("real", "A real difference: one model is the other with more rounds.")
    return None


def _estimates_intercept(inputs: AuditInputs, model: Model) -> bool:
    unvouched = replace(inputs.model, intercept=model.intercept, intercept_was_given=False)
    dialect = replace(inputs.dialect, older_intercepts=False)
    inputs = replace(inputs, model=unvouched, dialect=dialect)
    return not scope.obstacles(inputs) and not any(intercept_findings(inputs))


def cause_of(
    difference: NodeDifference, first: AuditInputs, second: AuditInputs, progress: Progress | None
) -> tuple[Cause, list[str]]:
    """Return the cause, and a note on each model's audit."""
    tree = difference.tree
    a = _side("first", first.up_to_tree(tree), tree, difference.node_a, _half(progress, 0))
    b = _side("second", second.up_to_tree(tree), tree, difference.node_b, _half(progress, 1))
    fit = a.fitting and b.fitting
    cause = _between_conforming(a, b, difference.field) if fit else _with_failing(a, b)
    return cause, [_note(a), _note(b)]


def _side(name: str, inputs: AuditInputs, tree: int, node: int, progress: Progress | None) -> Side:
    return Side(name, inputs.model, tree, node, *investigate(inputs, progress))


def _half(progress: Progress | None, half: int) -> Progress | None:
    if progress is None:
        return None
    return lambda done, total: progress(half * total + done, 2 * total)


def _note(side: Side) -> str:
    report = side.report
    details = [f"{finding}." for finding in report.findings[:1]]
    details += [str(report.cause)] if report.cause else []
    return " ".join([f"The {side.name} model, audited this far: {report.verdict}.", *details])


def _with_failing(a: Side, b: Side) -> Cause:
    failing = [side for side in (a, b) if side.fitting is None]
    names = {side.report.cause.name if side.report.cause else None for side in failing}
    covers = {side.model.trees[side.tree].cover[0] for side in (a, b)}
    fails_here = all(
        side.report.findings and side.report.findings[0].tree == a.tree for side in failing
    )
    if fails_here and names <= {"row_order", "sample"} and (len(failing) == 1 or len(covers) > 1):
        return Cause("sample", "Another sample: the two trees were fitted to other rows.")
    if fails_here and len(failing) == 1:
        message = f"the {failing[0].name} model does not follow from the data, and the other does"
        return Cause("real", f"A real difference: {message}.")
    return Cause("unknown", "This data and these parameters do not account for the two models.")


def _between_conforming(a: Side, b: Side, field: str) -> Cause:
    """Each model follows from the data, so look for the freedom that they used differently."""
    if (a.stats.grown_from.kept != b.stats.grown_from.kept).any():
        return Cause("sample", "Another sample: the two trees were fitted to other rows.")
    settings = _other_settings(a, b)
    if field in NUMBERS and (_agree(a, b, field) or not settings):
        return Cause("rounding", "Rounding: both numbers lie within the bound on the derived one.")
    if field not in NUMBERS and (cause := _other_choice(a, b)):
        return cause
    if settings:
        return Cause("real", f"A real difference: the models were trained with {settings}.")
    return Cause("tie", "A tie: within rounding, the node may be split or left a leaf.")


def _other_choice(a: Side, b: Side) -> Cause | None:
    tied = a.feature is not None and b.feature is not None and _agree(a, b, "gain")
    # A foreign model's cuts are only known in part, so a tie says more.
    foreign = any(side.stats.inputs.dialect.foreign for side in (a, b))
    if not (tied and foreign) and (cause := _out_of_reach(a, b) or _out_of_reach(b, a)):
        return cause
    message = f"A tie: each split gains {a.derived('gain')[0]:.7g}, within rounding."
    return Cause("tie", message) if tied else None


def _out_of_reach(own: Side, other: Side) -> Cause | None:
    """Say why one model's split was not open to the other, though that searched the node."""
    if own.feature is None or not other.stats.allowed[other.node].any():
        return None
    label = own.model.feature_label(own.feature)
    if not other.stats.sampled[other.node, own.feature]:
        return Cause("sample", f"Another sample: the {other.name} model did not draw {label}.")
    if not _has_cut(other, own):
        message = f"the {other.name} model could not split {label} where the {own.name} does"
        return Cause("cuts", f"Other cuts: {message}.")
    return None


def _has_cut(side: Side, other: Side) -> bool:
    """Say whether the other model's threshold was open to this one."""
    tree, cuts = other.model.trees[other.tree], side.stats.grown_from.cuts
    if other.node in tree.categories:
        return True
    if side.stats.inputs.method == "exact":
        return other.stats.inputs.method == "exact"
    return cuts.includes(tree.feature[other.node], tree.threshold[other.node])


def _agree(a: Side, b: Side, field: str) -> bool:
    (first, first_bound), (second, second_bound) = a.derived(field), b.derived(field)
    return bool(abs(first - second) <= first_bound + second_bound)


def _other_settings(a: Side, b: Side) -> str:
    """List what differs between the two cases that fit."""
    first, second = a.stats.inputs, b.stats.inputs
    values = {p.name: (p.value, second.params[p.name]) for p in scope.parameters_used(first)}
    values["dialect"] = first.dialect.name, second.dialect.name
    del values["base_score"]  # the intercepts are equal
    found = [f"{name} {one} and {other}" for name, (one, other) in values.items() if one != other]
    for name in ("features", "weights", "base_margin"):
        one, other = getattr(first.data, name), getattr(second.data, name)
        if (one is None) != (other is None) or (
            one is not None and not np.array_equal(one, other, equal_nan=True)
        ):
            found.append(f"other {name.replace('_', ' ')}")
    return ", ".join(found)
