"""The checks that each split was legal and the best, and that each leaf was right to stay one."""

import math
from collections.abc import Iterator

import numpy as np

from ...report import Finding
from ..derivation import TreeStatistics
from ..derivation.allowed_features import SPLITS_PER_STEP
from ..derivation.computed_gains import can_be_followed, computed_gains
from ..derivation.split_kernels import AGAINST_CONSTRAINT, TOO_LIGHT
from .ties import tie_findings


def split_findings(stats: TreeStatistics) -> Iterator[Finding]:
    yield from _illegal(stats)
    yield from _off_the_candidates(stats)
    yield from _beaten(stats)
    yield from tie_findings(stats)
    yield from _unsplit(stats)
    for leaf, gain in stats.pruned.gains_below.items():
        message = f"the leaf was pruned, but a split below it gains {gain:.7g}, which reaches gamma"
        yield Finding("unsplit", message, stats.index, leaf, None, gain)


def _least_computed(stats: TreeStatistics, nodes: np.ndarray) -> np.ndarray:
    """Return the least that training itself found for the best rival of each node, or NaN."""
    if not can_be_followed(stats):
        return np.full(len(nodes), np.nan)
    return computed_gains(stats, nodes, stats.search.rival_sums[nodes])[0]


def _required_gains(stats: TreeStatistics, nodes: np.ndarray) -> np.ndarray:
    inputs, tree = stats.inputs, stats.tree
    floor = 0.0 if inputs.dialect.foreign else inputs.dialect.gain_floor
    needed = np.full(len(nodes), max(inputs.gamma, floor))
    if inputs.method == "exact":  # it prunes from below, so a weak split may carry a strong one
        carries = np.isin(tree.children[nodes], tree.splits).any(axis=1)
        needed[carries] = floor
    return needed


def winning_gains(stats: TreeStatistics, nodes: np.ndarray) -> np.ndarray:
    """Return the least that each of these splits must gain to be made, and to match its rivals."""
    return np.maximum(_required_gains(stats, nodes), stats.rival_gains.least[nodes])


def _illegal(stats: TreeStatistics) -> Iterator[Finding]:
    """Yield the splits that break a column sample, a limit or a constraint."""
    inputs, tree, index = stats.inputs, stats.tree, stats.index
    nodes, status, most = tree.splits, stats.status, stats.gains.most
    for node in nodes[~stats.sampled[nodes, tree.feature[nodes]]].tolist():
        message = f"{inputs.model.feature_label(tree.feature[node])} is not in the column sample"
        yield Finding("column", message, index, node, tree.feature[node].item())
    for node in nodes[status[nodes] == TOO_LIGHT].tolist():
        cover = stats.covers.value[tree.children[node]].min() / len(stats.split_parts)
        least = inputs.params["min_child_weight"]
        each = " for each output" * inputs.has_vector_leaves
        message = f"a child has cover {cover:.7g}{each}, but min_child_weight is {least}"
        yield Finding("min_child_weight", message, index, node, cover, least)
    for node in nodes[status[nodes] == AGAINST_CONSTRAINT].tolist():
        yield Finding("monotone", "the children's weights go against the constraint", index, node)
    needed = _required_gains(stats, nodes)
    for place in np.flatnonzero(most[nodes] < needed):
        gain = stats.gains.value[nodes[place]]
        message = f"the split gains {gain:.7g}, but needs {needed[place]:.7g}"
        yield Finding("gamma", message, index, int(nodes[place]), gain, needed[place])
    if stats.sums_are_exact:  # otherwise rounding can fill an empty side
        lighter = stats.counts[tree.children[nodes]].min(axis=1)
        for node in nodes[(lighter == 0) & (stats.counts[nodes] > 0)].tolist():
            yield Finding("empty", "the split sends every row the same way", index, node)


def _off_the_candidates(stats: TreeStatistics) -> Iterator[Finding]:
    """Yield the splits that the tree method would not have tried."""
    inputs, tree, best = stats.inputs, stats.tree, stats.rivals
    least = stats.gains.least
    for node in tree.splits.tolist():
        feature = tree.feature[node]
        if node in tree.categories or feature in inputs.model.categorical:
            searched = stats.allowed[node, feature]
            wrong = node not in tree.categories or (searched and least[node] > best.ceiling[node])
        else:
            wrong = not _is_candidate(stats, node)
        if wrong:
            split = inputs.model.describe_node(tree, node)
            message = f"{split} is not among the splits that {inputs.method} tries"
            stored = tree.categories.get(node, tree.threshold[node])
            yield Finding("threshold", message, stats.index, node, stored)


def _is_candidate(stats: TreeStatistics, node: int) -> bool:
    inputs, cuts, best = stats.inputs, stats.grown_from.cuts, stats.rivals
    feature, threshold = stats.tree.feature[node], stats.tree.threshold[node]
    if not inputs.knows_cuts:
        return not math.isnan(threshold)
    if cuts.floors is not None:
        return cuts.includes(feature, threshold)
    below, above = np.float32(best.stored_below[node]), np.float32(best.stored_above[node])
    if math.isnan(below):  # the feature was not searched, which is reported as that
        return True
    with np.errstate(all="ignore"):
        if math.isinf(above):
            return threshold == below + (abs(below) + 1e-6)
        if math.isinf(below):
            return threshold == above - (abs(above) + 1e-6)
        middle = (below + above) * 0.5
    return threshold == (above if middle == below else middle)


def _rival(stats: TreeStatistics, node: int) -> str:
    """Describe a node's best split in words."""
    best, model = stats.rivals, stats.inputs.model
    feature = int(best.feature[node])
    if feature in model.categorical:
        return f"a split on {model.feature_label(feature)}"
    threshold = stats.threshold(feature, best.below[node], best.above[node])
    return model.describe_split(feature, threshold, bool(best.missing_left[node]))


def _beaten(stats: TreeStatistics) -> Iterator[Finding]:
    """Yield the splits that a rival surely beats."""
    tree, best = stats.tree, stats.rivals
    beaten = stats.rival_gains.least > stats.gains.most
    close = tree.splits[(best.gain > stats.gains.value)[tree.splits]]
    if len(close):
        stored = computed_gains(stats, close, stats.sums_by_part[tree.left[close], :, :2])[1]
        beaten[close] |= _least_computed(stats, close) > stored
    for node in tree.splits[beaten[tree.splits]].tolist():
        gain, better = stats.gains.value[node], best.gain[node]
        only_direction = (
            best.feature[node] == tree.feature[node]
            and node not in tree.categories
            and best.below[node] <= tree.threshold[node] <= best.above[node]
            and best.missing_left[node] != tree.default_left[node]
        )
        message = (
            f"{stats.inputs.model.describe_node(tree, node)} gains {gain:.9g}, "
            f"but {_rival(stats, node)} gains {better:.9g}"
        )
        check = "direction" if only_direction else "best_split"
        yield Finding(check, message, stats.index, node, gain, better)


def _unsplit(stats: TreeStatistics) -> Iterator[Finding]:
    """Yield the leaves that should have been split."""
    inputs, tree, least = stats.inputs, stats.tree, stats.rival_gains.least
    needed = max(inputs.dialect.gain_floor, inputs.gamma)
    close = tree.leaves[(stats.rival_gains.most >= needed)[tree.leaves]]
    if len(close):
        least[close] = np.fmax(least[close], _least_computed(stats, close))
    worthwhile = (least > inputs.dialect.gain_floor) & (least >= inputs.gamma)
    if inputs.method != "exact":  # a winner with a weightless child is dropped, with no runner-up
        worthwhile &= ~(stats.rivals.weightless >= least)
    leaves, check, remark = tree.leaves[worthwhile[tree.leaves]].tolist(), "unsplit", ""
    if leaves and _may_have_stopped_early(stats):
        leaves = [leaf for leaf in leaves if leaf not in tree.levels[-1]]
    if leaves and len(tree.leaves) >= inputs.max_leaves:
        best_first = inputs.params["grow_policy"] == "lossguide"
        overtaken = _overtaken_by_weaker if best_first else _overtaken_by_later
        leaves, check = overtaken(stats, leaves), "order"
        remark = (
            f", and {inputs.params['grow_policy']} would have taken it before max_leaves ran out"
        )
    for leaf in leaves:
        gain = stats.rivals.gain[leaf]
        message = f"it is a leaf, but {_rival(stats, leaf)} gains {gain:.7g}"
        yield Finding(check, message + remark, stats.index, leaf, None, gain)


def _may_have_stopped_early(stats: TreeStatistics) -> bool:
    """Say whether the tree can have ended because, after a full step, a level missed gamma."""
    inputs, tree, dialect = stats.inputs, stats.tree, stats.inputs.dialect
    if not dialect.stops_at_empty_step or dialect.foreign or inputs.method == "exact":
        return False
    if inputs.params["grow_policy"] != "depthwise" or len(tree.levels[-1]) % (2 * SPLITS_PER_STEP):
        return False
    best, gamma = stats.rival_gains, inputs.gamma
    short = (best.most > dialect.gain_floor) & (best.least < gamma)
    return bool(short[np.intersect1d(tree.levels[-2], tree.leaves)].any())


def _overtaken_by_later(stats: TreeStatistics, leaves: list[int]) -> list[int]:
    """Find leaves that depthwise growth passed over for a node that comes after them."""
    order = stats.tree.nodes.tolist()
    earlier = order[: order.index(stats.tree.splits[-1])] if len(order) > 1 else []
    return sorted(set(earlier) & set(leaves))


def _overtaken_by_weaker(stats: TreeStatistics, leaves: list[int]) -> list[int]:
    """Find leaves that best-first growth must have reached, without relying on node ids.

    Once a node is split, its two sides compete. A split on one side cannot be made while,
    on the other, a leaf waits at the end of a path whose every gain is higher.
    """
    tree, rival = stats.tree, stats.rival_gains.least
    least, most = stats.gains.least, stats.gains.most
    weakest = dict.fromkeys(tree.leaves.tolist(), math.inf)  # the lowest gain made below a node
    waiting = {leaf: (rival[leaf] if leaf in leaves else -math.inf, leaf) for leaf in weakest}
    overtaken = set()
    for node in tree.splits[::-1].tolist():
        left, right = tree.children[node]
        for side, other in ((left, right), (right, left)):
            if waiting[side][0] > weakest[other]:
                overtaken.add(waiting[side][1])
        weakest[node] = min(most[node], weakest[left], weakest[right])
        gain, leaf = max(waiting[left], waiting[right])
        waiting[node] = min(gain, least[node]), leaf
    return sorted(overtaken)
