"""The checks that each stored number follows from the rows: those of nodes, and the intercept."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...models.model import listed, number
from ...report import Finding
from ..derivation import TreeStatistics
from ..inputs import AuditInputs
from ..objectives import base, classification, loss_info
from ..rounded import FLOAT32_MAX, TINY, UNIT, Rounded, bound, total


def agrees(stored: np.ndarray, derived: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Say where stored numbers lie within the bound. NaN and infinity agree with nothing."""
    with np.errstate(invalid="ignore"):
        return (np.abs(stored - derived) <= allowed) & np.isfinite(stored)


def covers_agree(stats: TreeStatistics) -> np.ndarray:
    """Say of each node whether its cover follows. Float32 holds a sum beyond its range as inf."""
    stored, (covers, allowed) = stats.tree.cover, stats.covers
    return agrees(stored, covers, allowed) | (
        np.isposinf(stored) & (covers + allowed > FLOAT32_MAX)
    )


def _mismatch(check: str, subject: str, place: tuple, stored: float, derived: tuple) -> Finding:
    (tree, node), (value, allowed) = place, derived
    message = f"{subject} is {number(stored)}, but the data gives {value:.9g} (± {allowed:.2g})"
    return Finding(check, message, tree, node, float(stored), float(value))


def number_findings(stats: TreeStatistics) -> Iterator[Finding]:
    """Yield a finding for each cover, gain, leaf value and weight that the data does not give."""
    tree = stats.tree
    yield from _misrouted(stats)
    yield from _mismatches(stats, "cover", tree.nodes[~covers_agree(stats)[tree.nodes]])
    yield from _mismatches(stats, "gain", _failing(stats, "gain", tree.splits))
    if _is_light_and_zero(stats):
        return
    for part in stats.leaf_parts:
        yield from _mismatches(part, "leaf", _failing(part, "leaf", tree.leaves))
    for part in () if stats.inputs.dialect.foreign else stats.split_parts:
        if (weights := part.tree.weight) is not None:
            # At a leaf xgboost stores it before or after eta, by release and method.
            after_eta = (weights == part.tree.value) | agrees(weights, *part.values)
            after_eta &= not (stats.inputs.updates or stats.inputs.projects)
            nodes = np.append(tree.splits, tree.leaves[~after_eta[tree.leaves]])
            yield from _mismatches(part, "weight", _failing(part, "weight", nodes))


def _failing(stats: TreeStatistics, check: str, nodes: np.ndarray) -> np.ndarray:
    return nodes[~agrees(stats.tree.stored(check), *stats.derived(check))[nodes]]


def _mismatches(stats: TreeStatistics, check: str, nodes: np.ndarray) -> Iterator[Finding]:
    subject = "the leaf value" if check == "leaf" else f"the {check}"
    if stats.inputs.has_vector_leaves and check in ("leaf", "weight"):
        kind = "mixture" if check == "weight" and stats.inputs.projects else "output"
        subject += f" of {kind} {stats.tree.output}"
    for node in nodes.tolist():
        stored, (value, allowed) = stats.tree.stored(check)[node], stats.derived(check).at(node)
        finding = _mismatch(check, subject, (stats.index, node), stored, (value, allowed))
        if stats.inputs.updates and not allowed:
            message = (
                f"{subject} is {number(stored)}, but must stay {number(value)} as in xgb_model"
            )
            finding = replace(finding, message=message)
        yield finding


def _is_light_and_zero(stats: TreeStatistics) -> bool:
    """Say whether this is a lone root under min_child_weight, which some releases set to 0."""
    tree, dialect = stats.tree, stats.inputs.dialect
    if (
        len(tree.nodes) > 1
        or tree.value[0] != 0
        or stats.inputs.updates
        or tree.vectors is not None
    ):
        return False
    if tree.weight is not None and tree.weight[0] != 0 and not dialect.foreign:
        return False
    light = stats.covers.least[0] < stats.rules.min_child_weight
    return light and (dialect.zeroes_light_nodes or dialect.foreign)


def _misrouted(stats: TreeStatistics) -> Iterator[Finding]:
    """Blame the split, not its children, if they share out the right cover in the wrong way."""
    tree, nodes, (covers, bounds) = stats.tree, stats.tree.splits, stats.covers
    covered, children = covers_agree(stats), tree.children[nodes]
    with np.errstate(invalid="ignore"):
        adds_up = agrees(tree.cover[children].sum(axis=1), covers[nodes], 2 * bounds[nodes])
    for node in nodes[covered[nodes] & adds_up & ~covered[children].all(axis=1)].tolist():
        stored, derived = tree.cover[tree.children[node]], covers[tree.children[node]]
        message = (
            f"the split {stats.inputs.model.describe_node(tree, node)} shares the cover as "
            f"{derived[0]:.9g} and {derived[1]:.9g}, but its children store "
            f"{number(stored[0])} and {number(stored[1])}"
        )
        yield Finding("routing", message, stats.index, node, stored.tolist(), derived.tolist())


@np.errstate(all="ignore")
def estimated_intercept(inputs: AuditInputs) -> Rounded:
    info = loss_info(inputs, bounded=True)
    return info.objective.intercept(info)


def intercept_findings(inputs: AuditInputs) -> Iterator[Finding]:
    stored, stated = inputs.model.intercept, inputs.params["base_score"]
    if stated is None and inputs.earlier:
        if not agrees(stored, kept := inputs.earlier.intercept, _ulp(kept)).all():
            message = f"the intercept is {listed(stored)}, but {listed(kept)} in xgb_model"
            yield Finding("intercept", message, None, None, stored.tolist(), kept.tolist())
        return
    if stated is None and inputs.params["boost_from_average"] is False:
        stated = (0.5,)
    if stated is not None:
        values = np.array(stated)
        if len(values) not in (1, len(stored)) or not agrees(stored, values, _ulp(values)).all():
            message = f"the intercept is {listed(stored)}, but base_score is {listed(values)}"
            yield Finding("intercept", message, None, None, stored.tolist(), list(stated))
        return
    usual = estimated_intercept(inputs)
    estimates = [usual, *(_older_intercepts(inputs) if inputs.dialect.older_intercepts else [])]
    fits = [agrees(stored, e.value, bound(e) + _ulp(e.value)).ravel() for e in estimates]
    if not any(fit.all() for fit in fits):
        output = int(np.argmin(fits[0]))
        derived = (np.resize(a, len(stored))[output] for a in (usual.value, bound(usual)))
        subject = "the intercept" + (f" of output {output}" if len(stored) > 1 else "")
        yield _mismatch("intercept", subject, (None, None), stored[output], tuple(derived))


@np.errstate(all="ignore")
def _older_intercepts(inputs: AuditInputs) -> list[Rounded]:
    """Return what releases before 3.2 used: 0.5, a Newton step, the mean or the classes' shares."""
    info = loss_info(inputs, bounded=True)
    if inputs.model.objective.startswith("multi:"):
        return [info.constant(0.5), classification.class_shares(info)]
    if not info.objective.has_bound:
        return [info.constant(0.5)]
    # Before 3.1 several targets shared one intercept, from the mean of their estimates.
    step, mean = base.first_step(info), base.mean(info)
    steps = map(info.objective.link.to_intercept, (step, _over_targets(step)))
    return [info.constant(0.5), *steps, mean, _over_targets(mean)]


def _over_targets(estimates: Rounded) -> Rounded:
    return (total(estimates, axis=1) / estimates.value.shape[1]).narrow()


def _ulp(values: np.ndarray) -> np.ndarray:
    return 2 * UNIT * np.abs(values) + TINY
