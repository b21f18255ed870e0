"""The checks that need no data: the limits and constraints that a tree alone can prove."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ...models.model import Tree, number
from ...report import Finding
from ..derivation.allowed_features import interacting_columns
from ..derivation.refusals import refusal
from ..derivation.sampling import sample_size
from ..inputs import AuditInputs
from .earlier import earlier_findings


def model_findings(inputs: AuditInputs) -> Iterator[Finding]:
    """Hold what the file says about the whole model against the parameters."""
    model, params = inputs.model, inputs.params
    stated: list[tuple[str, object]] = [("objective", model.objective)]
    if params["num_class"] and model.objective.startswith("multi:"):
        stated.append(("num_class", model.n_outputs))
    if reason := refusal(inputs):  # of parameters that are only being tried
        yield Finding("parameter", reason)
    for name, stored in stated:
        if params[name] != stored:
            message = f"{name} is {stored} in the model, but {params[name]} in the parameters"
            yield Finding("parameter", message, None, None, stored, params[name])
    parallel, trees = params["num_parallel_tree"], model.trees[inputs.first_tree :]
    per_round = parallel * (1 if inputs.has_vector_leaves else model.n_outputs)
    outputs = [index % per_round // parallel for index in range(len(trees))]
    whole_rounds = (np.diff(model.round_starts[inputs.first_round :]) == per_round).all()
    if faults := [*islice(_vector_findings(inputs), 1)]:
        yield from faults
    elif not whole_rounds or outputs != [tree.output for tree in trees]:
        yield Finding("rounds", f"a round does not hold {parallel} tree(s) for each output in turn")
    yield from earlier_findings(inputs)


def _vector_findings(inputs: AuditInputs) -> Iterator[Finding]:
    strategy, wanted = inputs.params["multi_strategy"], inputs.n_split_outputs
    for index, tree in enumerate(inputs.model.trees[inputs.first_tree :], inputs.first_tree):
        if (tree.vectors is not None) != inputs.has_vector_leaves:
            kind = "scalar" if tree.vectors is None else "vector"
            yield Finding("parameter", f"tree {index} has {kind} leaves under {strategy}")
        elif tree.weight_vectors is not None and (width := tree.weight_vectors.shape[1]) != wanted:
            message = f"tree {index} chose its splits by {width} gradients a row, and not {wanted}"
            yield Finding("parameter", message, None, None, width, wanted)


def structure_findings(inputs: AuditInputs, index: int) -> Iterator[Finding]:
    """Hold one tree to the limits on its size and to the constraints, if training grew it."""
    if inputs.updates or index < inputs.first_tree:
        return
    tree = inputs.model.trees[index]
    for node in tree.splits[tree.depths[tree.splits] == inputs.max_depth][:1].tolist():
        depth = len(tree.levels) - 1
        message = f"the tree reaches depth {depth}, but max_depth is {inputs.max_depth}"
        yield Finding("depth", message, index, node, depth, inputs.max_depth)
    if len(tree.leaves) > inputs.max_leaves:
        message = f"the tree has {len(tree.leaves)} leaves, but max_leaves is {inputs.max_leaves}"
        yield Finding("leaves", message, index, 0, len(tree.leaves), inputs.max_leaves)
    if inputs.params["interaction_constraints"] is not None:
        yield from _interaction_findings(inputs, index, tree)
    if inputs.params["monotone_constraints"]:
        for component in tree.components:
            yield from _monotone_findings(inputs, index, component)
    if inputs.has_unknown_columns:
        yield from _column_count_findings(inputs, index, tree)


def _interaction_findings(inputs: AuditInputs, index: int, tree: Tree) -> Iterator[Finding]:
    allowed = interacting_columns(inputs, tree)[tree.splits, tree.feature[tree.splits]]
    for node in tree.splits[~allowed].tolist():
        label = inputs.model.feature_label(tree.feature[node])
        message = f"{label} shares no interaction group with all the features above it"
        yield Finding("interaction", message, index, node, tree.feature[node].item())


def _monotone_findings(inputs: AuditInputs, index: int, tree: Tree) -> Iterator[Finding]:
    """Yield the splits at which a tree may go against a monotone constraint.

    Two inputs that differ in one feature part at a split on it. So if at each such split every
    leaf on one side is at most every leaf on the other, the tree is monotone in it.
    """
    lowest, highest = tree.value.tolist(), tree.value.tolist()
    directions = inputs.directions
    for node in tree.splits[::-1].tolist():
        left, right = tree.left[node], tree.right[node]
        lowest[node] = min(lowest[left], lowest[right])
        highest[node] = max(highest[left], highest[right])
        direction = directions[tree.feature[node]]
        lower, upper = (left, right) if direction > 0 else (right, left)
        if direction and highest[lower] > lowest[upper]:
            message = (
                f"the model must {'rise' if direction > 0 else 'fall'} with "
                f"{inputs.model.feature_label(tree.feature[node])}, but a leaf on the lower side "
                f"is {number(highest[lower])} and one on the upper side {number(lowest[upper])}"
            )
            yield Finding("monotone", message, index, node, highest[lower], lowest[upper])


def _column_count_findings(inputs: AuditInputs, index: int, tree: Tree) -> Iterator[Finding]:
    """Hold the features used to the size of a column sample, which any generator has."""
    per_tree = sample_size(inputs.model.n_features, inputs.params["colsample_bytree"])
    per_level = sample_size(per_tree, inputs.params["colsample_bylevel"])
    scopes = [("tree", tree.splits, per_tree)]
    scopes += [("level", np.intersect1d(level, tree.splits), per_level) for level in tree.levels]
    for scope, splits, most in scopes:
        used = len(set(tree.feature[splits]))
        if used > most:
            message = f"the {scope} uses {used} features, but colsample_by{scope} leaves it {most}"
            yield Finding("column", message, index, int(splits[0]), used, most)
            return
