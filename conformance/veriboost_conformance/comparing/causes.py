"""Why two models part: audit each as far as that tree, then set their nodes side by side."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from veriboost.probe import cached_property

from ..auditing import scope
from ..auditing.checks import Progress
from ..auditing.checks.numbers import intercept_findings
from ..auditing.derivation import TreeStatistics, replay
from ..auditing.inputs import AuditInputs
from ..auditing.verdict import investigate
from ..models.model import Model, Tree
from ..report import Cause, Finding, Report
from .differences import NodeDifference

NUMBERS = ("cover", "gain", "leaf")
OTHER_ROWS = Cause("sample", "Another sample: the two trees were fitted to other rows.")


@dataclass(frozen=True)
class Side:
    """One of the two models at the node where they part, with its audit as far as that tree."""

    name: str
    index: int
    tree: Tree
    node: int
    report: Report
    fitting: AuditInputs | None  # inputs from which the model follows, if any were found

    @cached_property
    def stats(self) -> TreeStatistics:
        assert self.fitting is not None
        return next(islice(replay(self.fitting), self.index, None))

    @property
    def note(self) -> str:
        details = [f"{finding}." for finding in self.report.findings[:1]]
        details += [str(self.report.cause)] if self.report.cause else []
        opening = f"The {self.name} model, audited this far: {self.report.verdict}."
        return " ".join([opening, *details])


def cause_outside_the_trees(
    first: AuditInputs, second: Model, findings: list[Finding]
) -> Cause | None:
    """Return the cause if it lies in what the trees were fitted to, and not in the trees."""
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
    """Say whether a model's intercept is, within its bound, the estimate from these inputs."""
    inputs = inputs.with_model(intercept=model.intercept).with_params({"base_score": None})
    inputs = inputs.with_dialect(older_intercepts=False)
    return not scope.unsupported(inputs) and not any(intercept_findings(inputs))


def cause_of(
    difference: NodeDifference, first: AuditInputs, second: AuditInputs, progress: Progress | None
) -> tuple[Cause, list[str]]:
    """Return the cause of a difference between two nodes, and a note on each model's audit."""
    index, tell = difference.tree, progress or (lambda done, total: None)

    def side(name: str, inputs: AuditInputs, node: int, half: int) -> Side:
        so_far = inputs.up_to_tree(index)
        found = investigate(so_far, lambda done, total: tell(half * total + done, 2 * total))
        return Side(name, index, inputs.model.trees[index], node, *found)

    a, b = side("first", first, difference.node_a, 0), side("second", second, difference.node_b, 1)
    fit = a.fitting and b.fitting
    cause = _between_conforming(a, b, difference.field) if fit else _with_failing(a, b)
    return cause, [a.note, b.note]


def _with_failing(a: Side, b: Side) -> Cause:
    """Return the cause where at least one model does not follow from the data."""
    failing = [side for side in (a, b) if side.fitting is None]
    names = {side.report.cause.name if side.report.cause else None for side in failing}
    covers = {side.tree.cover[0] for side in (a, b)}
    fails_here = all([f.tree for f in side.report.findings[:1]] == [a.index] for side in failing)
    if fails_here and names <= {"row_order", "sample"} and (len(failing) == 1 or len(covers) > 1):
        return OTHER_ROWS
    if fails_here and len(failing) == 1:
        message = f"the {failing[0].name} model does not follow from the data, and the other does"
        return Cause("real", f"A real difference: {message}.")
    return Cause("unknown", "This data and these parameters do not account for the two models.")


def _between_conforming(a: Side, b: Side, field: str) -> Cause:
    """Return the freedom that two models used differently, where each follows from the data."""
    if (a.stats.grown_from.kept != b.stats.grown_from.kept).any():
        return OTHER_ROWS
    settings = _other_settings(a, b)
    if field in NUMBERS and (_agree(a, b, field) or not settings):
        return Cause("rounding", "Rounding: both numbers lie within the bound on the derived one.")
    if field not in NUMBERS and (cause := _other_choice(a, b)):
        return cause
    if settings:
        return Cause("real", f"A real difference: the models were trained with {settings}.")
    return Cause("tie", "A tie: within rounding, the node may be split or left a leaf.")


def _other_choice(a: Side, b: Side) -> Cause | None:
    """Return why the two nodes split differently, if a tie, a cut or a sample explains it."""
    tied = not a.tree.is_leaf(a.node) and not b.tree.is_leaf(b.node) and _agree(a, b, "gain")
    # A foreign model's cuts are only known in part, so a tie says more.
    foreign = any(side.stats.inputs.dialect.foreign for side in (a, b))
    if not (tied and foreign) and (cause := _out_of_reach(a, b) or _out_of_reach(b, a)):
        return cause
    message = f"A tie: each split gains {a.stats.gains.value[a.node]:.7g}, within rounding."
    return Cause("tie", message) if tied else None


def _out_of_reach(own: Side, other: Side) -> Cause | None:
    """Say why one model's split was not open to the other, though that searched the node."""
    if own.tree.is_leaf(own.node) or not other.stats.allowed[other.node].any():
        return None
    feature, test = own.tree.feature[own.node], own.tree.test(own.node)
    label = own.stats.inputs.model.feature_label(feature)
    if not other.stats.sampled[other.node, feature]:
        return Cause("sample", f"Another sample: the {other.name} model did not draw {label}.")
    if isinstance(test, tuple):
        return None
    if other.stats.inputs.method == "exact":
        has_cut = own.stats.inputs.method == "exact"
    else:
        has_cut = other.stats.grown_from.cuts.includes(feature, test)
    message = f"the {other.name} model could not split {label} where the {own.name} does"
    return None if has_cut else Cause("cuts", f"Other cuts: {message}.")


def _agree(a: Side, b: Side, field: str) -> bool:
    """Say whether the data gives the two nodes the same number, within the two bounds."""
    (one, its_bound), (other, bound) = (side.stats.derived(field).at(side.node) for side in (a, b))
    return abs(one - other) <= its_bound + bound


def _other_settings(a: Side, b: Side) -> str:
    """List what differs between the two inputs that fit."""
    first, second = a.stats.inputs, b.stats.inputs
    values = {p.name: (p.value, second.params[p.name]) for p in scope.parameters_used(first)}
    values["dialect"] = first.dialect.name, second.dialect.name
    del values["base_score"]  # the intercepts are equal
    found = [f"{name} {one} and {other}" for name, (one, other) in values.items() if one != other]
    for name in ("features", "weights", "base_margin"):
        one, other = getattr(first.data, name), getattr(second.data, name)
        both_given = one is not None and other is not None
        if one is not other and not (both_given and np.array_equal(one, other, equal_nan=True)):
            found.append(f"other {name.replace('_', ' ')}")
    return ", ".join(found)
