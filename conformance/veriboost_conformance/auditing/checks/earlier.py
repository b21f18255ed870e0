"""The checks of a model against the earlier one that training updated, or went on from."""

from collections.abc import Iterator

import numpy as np

from ...document import counted
from ...models import Model, Tree
from ...report import Finding
from ..derivation.updating import ABSENT, UpdatedStatistics
from ..inputs import AuditInputs


def earlier_findings(inputs: AuditInputs) -> Iterator[Finding]:
    """Hold the model to all that it must have taken over whole."""
    model, earlier = inputs.model, inputs.earlier
    if earlier is None:
        return
    shared = min(model.n_rounds, earlier.n_rounds) + 1
    has_more = model.n_rounds > earlier.n_rounds
    if has_more == inputs.updates:
        rule = (
            "an update adds none" if inputs.updates else "training that goes on from it adds some"
        )
        message = f"the model has {counted(model.n_rounds, 'round')} and xgb_model "
        message += f"{earlier.n_rounds:,}, but {rule}"
        yield Finding("rounds", message, None, None, model.n_rounds, earlier.n_rounds)
    elif model.round_starts[:shared] != earlier.round_starts[:shared]:
        yield Finding("rounds", "the rounds do not hold as many trees as those of xgb_model")
    else:
        yield from _name_findings(model, earlier)
        for index in range(inputs.first_tree):
            if not _are_the_same(model.trees[index], earlier.trees[index]):
                yield Finding("unchanged", "the tree is not that of xgb_model", index)


def _name_findings(model: Model, earlier: Model) -> Iterator[Finding]:
    """Other names would apply the same trees to other columns, or to other categories."""
    for kind in ("feature", "category"):
        own, theirs = (getattr(each, f"{kind}_names") for each in (model, earlier))
        if own and theirs and own != theirs:
            yield Finding("unchanged", f"the {kind} names are not those of xgb_model")


def _are_the_same(a: Tree, b: Tree) -> bool:
    def contents(tree: Tree) -> list:
        weights = tree.stored("weight" if tree.vectors is None else "weight_vectors")
        of_nodes = (array[tree.nodes] for array in (tree.left < 0, tree.cover, weights))
        return [*of_nodes, tree.gain[tree.splits], tree.values[tree.leaves], tree.output]

    pairs = zip(contents(a), contents(b), strict=True)
    if not all(np.array_equal(*pair, equal_nan=True) for pair in pairs):
        return False
    return all(_split(a, i) == _split(b, j) for i, j in zip(a.splits, b.splits, strict=True))


def update_findings(stats: UpdatedStatistics) -> Iterator[Finding]:
    """Yield the splits that an update changed, and those that it was wrong to prune or to keep."""
    tree, original, describe = stats.tree, stats.original, stats.inputs.model.describe_node
    for node in tree.nodes[stats.origins[tree.nodes] != ABSENT].tolist():
        origin = stats.origins[node]
        if tree.is_leaf(node):
            if not stats.may_be_a_leaf[node]:
                message = f"it is a leaf, but {_why_kept(stats)} {describe(original, origin)}"
                yield Finding("prune", message, stats.index, node)
        elif original.is_leaf(origin) or _split(tree, node) != _split(original, origin):
            message = f"it is {describe(tree, node)}, but {describe(original, origin)} in xgb_model"
            yield Finding("unchanged", message, stats.index, node)
        elif _should_be_pruned(stats, node):
            gamma, depth = (stats.inputs.params[name] for name in ("gamma", "max_depth"))
            message = f"prune removes the split, under gamma = {gamma} and max_depth = {depth}"
            yield Finding("prune", message, stats.index, node)


def _split(tree: Tree, node: int) -> tuple:
    return tree.feature[node], tree.test(node), tree.default_left[node]


def _why_kept(stats: UpdatedStatistics) -> str:
    if "prune" not in stats.inputs.updaters:
        return "refresh keeps the split"
    return "a gain here or below reaches gamma, so prune keeps the split"


def _should_be_pruned(stats: UpdatedStatistics, node: int) -> bool:
    """Pruning goes by the very gain that a refresh stores, which is checked by itself."""
    tree = stats.tree
    is_last = all(map(tree.is_leaf, tree.children[node]))
    is_late = stats.prunes_late and is_last and stats.is_weak(tree, tree.gain)[node]
    return bool(is_late or stats.was_pruned_early[node])
