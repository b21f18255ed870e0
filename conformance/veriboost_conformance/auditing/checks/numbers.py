"""Does each stored number follow from the node's rows?"""

from collections.abc import Iterator

import numpy as np

from ...models.model import listed, number
from ...report import Finding
from ..derivation.split_kernels import ERROR, GAIN
from ..derivation.statistics import TreeStatistics
from ..inputs.audit_inputs import AuditInputs
from ..objectives import intercepts
from ..objectives.objective import LossInfo
from ..objectives.table import objective_of
from ..rounded import TINY, UNIT, Rounded, bound, total


def agrees(stored: np.ndarray, derived: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """NaN and infinity agree with nothing."""
    with np.errstate(invalid="ignore"):
        return (np.abs(stored - derived) <= allowed) & np.isfinite(stored)


def _mismatch(subject: str, stored: float, derived: float, allowed: float) -> str:
    return f"{subject} is {number(stored)}, but the data gives {derived:.9g} (± {allowed:.2g})"


def number_findings(stats: TreeStatistics) -> Iterator[Finding]:
    tree = stats.tree
    covered = agrees(tree.cover, *stats.covers)
    yield from _misrouted(stats, covered)
    gains = stats.splits[:, GAIN], stats.splits[:, ERROR]
    checks = [
        ("cover", "the cover", tree.nodes, tree.cover, stats.covers),
        ("gain", "the gain", tree.splits, tree.gain, gains),
    ]
    if not _is_light_and_zero(stats):
        checks.append(("leaf", "the leaf value", tree.leaves, tree.value, stats.values))
        if tree.weight is not None and not stats.inputs.dialect.foreign:
            # At a leaf xgboost stores it before or after eta, by release and method.
            weighed = tree.leaves[tree.weight[tree.leaves] != tree.value[tree.leaves]]
            weighed = weighed[~agrees(tree.weight, *stats.values)[weighed]]
            nodes = np.append(tree.splits, weighed)
            checks.append(("weight", "the weight", nodes, tree.weight, stats.weights))
    for check, subject, nodes, stored, (derived, allowed) in checks:
        for node in nodes[~agrees(stored, derived, allowed)[nodes]].tolist():
            message = _mismatch(subject, stored[node], derived[node], allowed[node])
            numbers = stored[node].item(), derived[node].item()
            yield Finding(check, message, stats.index, node, *numbers)


def _is_light_and_zero(stats: TreeStatistics) -> bool:
    """Some releases give a lone root that is lighter than min_child_weight the value 0."""
    tree, dialect = stats.tree, stats.inputs.dialect
    if len(tree.nodes) > 1 or tree.value[0] != 0:
        return False
    cover, allowed = (part[0] for part in stats.covers)
    light = cover - allowed < stats.rules.min_child_weight
    return light and (dialect.zeroes_light_nodes or dialect.foreign)


def _misrouted(stats: TreeStatistics, covered: np.ndarray) -> Iterator[Finding]:
    """Blame the split, not its children, if they share out the right cover in the wrong way."""
    tree = stats.tree
    nodes = tree.splits
    left, right = tree.left[nodes], tree.right[nodes]
    with np.errstate(invalid="ignore"):
        together = tree.cover[left] + tree.cover[right]
    adds_up = agrees(together, stats.covers[0][nodes], 2 * stats.covers[1][nodes])
    for node in nodes[covered[nodes] & adds_up & ~(covered[left] & covered[right])].tolist():
        children = stats.partition.layout.children[node]
        stored, derived = tree.cover[children], stats.covers[0][children]
        message = (
            f"the split {stats.inputs.model.describe_node(tree, node)} shares the cover as "
            f"{derived[0]:.9g} and {derived[1]:.9g}, but its children store "
            f"{number(stored[0])} and {number(stored[1])}"
        )
        yield Finding("routing", message, stats.index, node, stored.tolist(), derived.tolist())


def estimated_intercept(inputs: AuditInputs) -> Rounded:
    objective = objective_of(inputs)
    with np.errstate(all="ignore"):
        return objective.intercept(objective, LossInfo.of(inputs, bounded=True))


def intercept_is_taken_as_given(inputs: AuditInputs) -> bool:
    """The file says that its maker chose the intercept, and the user does not say otherwise."""
    unstated = inputs.params["base_score"] is None
    return unstated and inputs.model.intercept_was_given and not inputs.dialect.foreign


def intercept_findings(inputs: AuditInputs) -> Iterator[Finding]:
    stored, stated = inputs.model.intercept, inputs.params["base_score"]
    if stated is not None:
        values = np.array(stated)
        if len(values) not in (1, len(stored)) or not agrees(stored, values, _ulp(values)).all():
            message = f"the intercept is {listed(stored)}, but base_score is {listed(values)}"
            yield Finding("intercept", message, None, None, stored.tolist(), list(stated))
        return
    if intercept_is_taken_as_given(inputs):
        return
    estimates = [estimated_intercept(inputs), *_older_intercepts(inputs)]
    fits = [agrees(stored, e.value, bound(e) + _ulp(e.value)).ravel() for e in estimates]
    if not any(fit.all() for fit in fits):
        output = int(np.argmin(fits[0]))
        derived, allowed = (
            np.resize(a, len(stored)) for a in (estimates[0].value, bound(estimates[0]))
        )
        subject = "the intercept" + (f" of output {output}" if len(stored) > 1 else "")
        message = _mismatch(subject, stored[output], derived[output], allowed[output])
        yield Finding(
            "intercept", message, None, None, stored[output].item(), derived[output].item()
        )


def _older_intercepts(inputs: AuditInputs) -> list[Rounded]:
    """Releases before 3.2 used 0.5, a Newton step, the mean or the classes' shares."""
    if not inputs.dialect.older_intercepts:
        return []
    objective, info = objective_of(inputs), LossInfo.of(inputs, bounded=True)
    if inputs.model.objective.startswith("multi:"):
        return [info.constant(0.5), intercepts.class_shares(info)]
    if not objective.has_bound:
        return [info.constant(0.5)]
    with np.errstate(all="ignore"):
        step, mean = intercepts.first_step(objective, info), intercepts.mean(objective, info)
        # Before 3.1 several targets shared one intercept, from the mean of their estimates.
        steps = [objective.output(each) for each in (step, _pooled(step))]
    return [info.constant(0.5), *steps, mean, _pooled(mean)]


def _pooled(estimates: Rounded) -> Rounded:
    return (total(estimates, axis=1) / estimates.value.shape[1]).narrow()


def _ulp(values: np.ndarray) -> np.ndarray:
    return 2 * UNIT * np.abs(values) + TINY
