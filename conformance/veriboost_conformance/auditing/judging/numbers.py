"""Does each stored number follow from the node's rows?"""

from collections.abc import Iterator

import numpy as np

from ...models.model import listed, number
from ...report import Finding
from ..derivation.evidence import Evidence
from ..derivation.split_kernels import ERROR, GAIN
from ..gradients import intercepts
from ..gradients.objectives import objective_of
from ..gradients.problem import Problem
from ..gradients.rounded import TINY, UNIT, Rounded, bound, total
from ..inputs.case import Case


def agrees(stored: np.ndarray, derived: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """NaN and infinity agree with nothing."""
    with np.errstate(invalid="ignore"):
        return (np.abs(stored - derived) <= allowed) & np.isfinite(stored)


def _mismatch(subject: str, stored: float, derived: float, allowed: float) -> str:
    return f"{subject} is {number(stored)}, but the data gives {derived:.9g} (± {allowed:.2g})"


def number_findings(evidence: Evidence) -> Iterator[Finding]:
    tree = evidence.tree
    covered = agrees(tree.cover, *evidence.covers)
    yield from _misrouted(evidence, covered)
    gains = evidence.splits[:, GAIN], evidence.splits[:, ERROR]
    checks = [
        ("cover", "the cover", tree.nodes, tree.cover, evidence.covers),
        ("gain", "the gain", tree.splits, tree.gain, gains),
    ]
    if not _is_light_and_zero(evidence):
        checks.append(("leaf", "the leaf value", tree.leaves, tree.value, evidence.values))
        if tree.weight is not None and not evidence.case.dialect.foreign:
            # At a leaf xgboost stores it before or after eta, by release and method.
            weighed = tree.leaves[tree.weight[tree.leaves] != tree.value[tree.leaves]]
            weighed = weighed[~agrees(tree.weight, *evidence.values)[weighed]]
            nodes = np.append(tree.splits, weighed)
            checks.append(("weight", "the weight", nodes, tree.weight, evidence.weights))
    for check, subject, nodes, stored, (derived, allowed) in checks:
        for node in nodes[~agrees(stored, derived, allowed)[nodes]].tolist():
            message = _mismatch(subject, stored[node], derived[node], allowed[node])
            numbers = stored[node].item(), derived[node].item()
            yield Finding(check, message, evidence.index, node, *numbers)


def _is_light_and_zero(evidence: Evidence) -> bool:
    """Some releases give a lone root that is lighter than min_child_weight the value 0."""
    tree, dialect = evidence.tree, evidence.case.dialect
    if len(tree.nodes) > 1 or tree.value[0] != 0:
        return False
    cover, allowed = (part[0] for part in evidence.covers)
    light = cover - allowed < evidence.rules.min_child_weight
    return light and (dialect.light_weight_is_zero or dialect.foreign)


def _misrouted(evidence: Evidence, covered: np.ndarray) -> Iterator[Finding]:
    """Blame the split, not its children, if they share out the right cover in the wrong way."""
    tree = evidence.tree
    nodes = tree.splits
    left, right = tree.left[nodes], tree.right[nodes]
    with np.errstate(invalid="ignore"):
        together = tree.cover[left] + tree.cover[right]
    adds_up = agrees(together, evidence.covers[0][nodes], 2 * evidence.covers[1][nodes])
    for node in nodes[covered[nodes] & adds_up & ~(covered[left] & covered[right])].tolist():
        children = evidence.placement.layout.children[node]
        stored, derived = tree.cover[children], evidence.covers[0][children]
        message = (
            f"the split {evidence.case.model.describe_node(tree, node)} shares the cover as "
            f"{derived[0]:.9g} and {derived[1]:.9g}, but its children store "
            f"{number(stored[0])} and {number(stored[1])}"
        )
        yield Finding("routing", message, evidence.index, node, stored.tolist(), derived.tolist())


def estimated_intercept(case: Case) -> Rounded:
    objective = objective_of(case)
    with np.errstate(all="ignore"):
        return objective.intercept(objective, Problem.of(case, bounded=True))


def intercept_is_taken_as_given(case: Case) -> bool:
    """The file says that its maker chose the intercept, and the user does not say otherwise."""
    unstated = case.params["base_score"] is None
    return unstated and case.model.intercept_was_given and not case.dialect.foreign


def intercept_findings(case: Case) -> Iterator[Finding]:
    stored, stated = case.model.intercept, case.params["base_score"]
    if stated is not None:
        values = np.array(stated)
        if len(values) not in (1, len(stored)) or not agrees(stored, values, _ulp(values)).all():
            message = f"the intercept is {listed(stored)}, but base_score is {listed(values)}"
            yield Finding("intercept", message, None, None, stored.tolist(), list(stated))
        return
    if intercept_is_taken_as_given(case):
        return
    estimates = [estimated_intercept(case), *_older_intercepts(case)]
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


def _older_intercepts(case: Case) -> list[Rounded]:
    """Releases before 3.2 used 0.5, a Newton step, the mean or the classes' shares."""
    if not case.dialect.older_intercepts:
        return []
    objective, problem = objective_of(case), Problem.of(case, bounded=True)
    if case.model.objective.startswith("multi:"):
        return [problem.constant(0.5), intercepts.class_shares(problem)]
    if not objective.has_bound:
        return [problem.constant(0.5)]
    with np.errstate(all="ignore"):
        step, mean = intercepts.first_step(objective, problem), intercepts.mean(objective, problem)
        # Before 3.1 several targets shared one intercept, from the mean of their estimates.
        steps = [objective.output(each) for each in (step, _pooled(step))]
    return [problem.constant(0.5), *steps, mean, _pooled(mean)]


def _pooled(estimates: Rounded) -> Rounded:
    return (total(estimates, axis=1) / estimates.value.shape[1]).narrow()


def _ulp(values: np.ndarray) -> np.ndarray:
    return 2 * UNIT * np.abs(values) + TINY
