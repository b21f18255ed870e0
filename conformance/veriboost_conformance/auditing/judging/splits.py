"""Was each split legal and best, and was each leaf right to stay one?"""

import math
from collections.abc import Iterator

import numpy as np

from ...report import Finding
from ..derivation.computed_gains import computed_gains
from ..derivation.evidence import Evidence
from ..derivation.permissions import SPLITS_PER_STEP
from ..derivation.pruning import Regrowth
from ..derivation.row_kernels import G, H
from ..derivation.split_kernels import (
    ABOVE,
    AGAINST_CONSTRAINT,
    BELOW,
    CEILING,
    ERROR,
    FEATURE,
    G_LEFT,
    GAIN,
    H_LEFT,
    HOLLOW,
    MISSING_LEFT,
    STATUS,
    STORED_ABOVE,
    STORED_BELOW,
    TOO_LIGHT,
)


def split_findings(evidence: Evidence, regrowth: Regrowth) -> Iterator[Finding]:
    yield from _illegal(evidence)
    yield from _off_the_candidates(evidence)
    yield from _beaten(evidence)
    yield from _unsplit(evidence)
    for leaf, gain in regrowth.buried_gains.items():
        message = f"the leaf was pruned, but a split below it gains {gain:.7g}, which reaches gamma"
        yield Finding("unsplit", message, evidence.index, leaf, None, gain)


def _least(splits: np.ndarray) -> np.ndarray:
    return splits[:, GAIN] - splits[:, ERROR]


def _most(splits: np.ndarray) -> np.ndarray:
    return splits[:, GAIN] + splits[:, ERROR]


def _least_computed(evidence: Evidence, nodes: np.ndarray) -> np.ndarray:
    """The least that training itself found for the best rival of each node, or NaN."""
    return computed_gains(evidence, nodes, evidence.rivals[nodes][:, [G_LEFT, H_LEFT]])[0]


def _required_gains(evidence: Evidence, nodes: np.ndarray) -> np.ndarray:
    case, tree = evidence.case, evidence.tree
    floor = 0.0 if case.dialect.foreign else case.dialect.gain_floor
    needed = np.full(len(nodes), max(case.params.real("gamma"), floor))
    if case.method == "exact":  # it prunes from below, so a weak split may carry a strong one
        carries = np.isin(tree.left[nodes], tree.splits) | np.isin(tree.right[nodes], tree.splits)
        needed[carries] = floor
    return needed


def winning_gains(evidence: Evidence, nodes: np.ndarray) -> np.ndarray:
    """Return the least that each of these splits must gain to be made, and to match its rivals."""
    return np.maximum(_required_gains(evidence, nodes), _least(evidence.rivals[nodes]))


def _illegal(evidence: Evidence) -> Iterator[Finding]:
    case, tree, index = evidence.case, evidence.tree, evidence.index
    nodes, status, most = tree.splits, evidence.splits[:, STATUS], _most(evidence.splits)
    for node in nodes[~evidence.sampled[nodes, tree.feature[nodes]]].tolist():
        message = f"{case.model.feature_label(tree.feature[node])} is not in the column sample"
        yield Finding("column", message, index, node, tree.feature[node].item())
    for node in nodes[status[nodes] == TOO_LIGHT].tolist():
        cover = evidence.covers[0][[tree.left[node], tree.right[node]]].min()
        least = case.params["min_child_weight"]
        message = f"a child has cover {cover:.7g}, but min_child_weight is {least}"
        yield Finding("min_child_weight", message, index, node, cover, least)
    for node in nodes[status[nodes] == AGAINST_CONSTRAINT].tolist():
        yield Finding("monotone", "the children's weights go against the constraint", index, node)
    needed = _required_gains(evidence, nodes)
    for place in np.flatnonzero(most[nodes] < needed):
        gain = evidence.splits[nodes[place], GAIN]
        message = f"the split gains {gain:.7g}, but needs {needed[place]:.7g}"
        yield Finding("gamma", message, index, int(nodes[place]), gain, needed[place])
    if not any(evidence.setting.summation_errors):  # otherwise rounding can fill an empty side
        lighter = np.minimum(evidence.counts[tree.left[nodes]], evidence.counts[tree.right[nodes]])
        for node in nodes[(lighter == 0) & (evidence.counts[nodes] > 0)].tolist():
            yield Finding("empty", "the split sends every row the same way", index, node)


def _off_the_candidates(evidence: Evidence) -> Iterator[Finding]:
    case, tree, best = evidence.case, evidence.tree, evidence.rivals
    least = _least(evidence.splits)
    for node in tree.splits.tolist():
        feature = tree.feature[node]
        if node in tree.categories or feature in case.model.categorical:
            searched = evidence.allowed[node, feature]
            wrong = node not in tree.categories or (searched and least[node] > best[node, CEILING])
        else:
            wrong = not _is_candidate(evidence, node)
        if wrong:
            split = case.model.describe_node(tree, node)
            message = f"{split} is not among the splits that {case.method} tries"
            stored = tree.categories.get(node, tree.threshold[node])
            yield Finding("threshold", message, evidence.index, node, stored)


def _is_candidate(evidence: Evidence, node: int) -> bool:
    case, cuts = evidence.case, evidence.setting.cuts
    feature, threshold = evidence.tree.feature[node], evidence.tree.threshold[node]
    if not case.knows_cuts:
        return not math.isnan(threshold)
    if cuts.floors is not None:
        return cuts.includes(feature, threshold)
    below, above = evidence.rivals[node, [STORED_BELOW, STORED_ABOVE]].astype(np.float32)
    if math.isnan(below):  # the feature was not searched, which is reported as that
        return True
    with np.errstate(all="ignore"):
        if math.isinf(above):
            return threshold == below + (abs(below) + 1e-6)
        if math.isinf(below):
            return threshold == above - (abs(above) + 1e-6)
        middle = (below + above) * 0.5
    return threshold == (above if middle == below else middle)


def _rival(evidence: Evidence, node: int) -> str:
    best, model = evidence.rivals[node], evidence.case.model
    feature = int(best[FEATURE])
    if feature in model.categorical:
        return f"a split on {model.feature_label(feature)}"
    threshold = evidence.threshold(feature, best[BELOW], best[ABOVE])
    return model.describe_split(feature, threshold, bool(best[MISSING_LEFT]))


def _beaten(evidence: Evidence) -> Iterator[Finding]:
    tree, best = evidence.tree, evidence.rivals
    beaten = _least(best) > _most(evidence.splits)
    close = tree.splits[(best[:, GAIN] > evidence.splits[:, GAIN])[tree.splits]]
    if len(close):
        stored = computed_gains(evidence, close, evidence.sums[tree.left[close]][:, [G, H]])[1]
        beaten[close] |= _least_computed(evidence, close) > stored
    for node in tree.splits[beaten[tree.splits]].tolist():
        gain, better = evidence.splits[node, GAIN], best[node, GAIN]
        only_direction = (
            best[node, FEATURE] == tree.feature[node]
            and node not in tree.categories
            and best[node, BELOW] <= tree.threshold[node] <= best[node, ABOVE]
            and best[node, MISSING_LEFT] != tree.default_left[node]
        )
        message = (
            f"{evidence.case.model.describe_node(tree, node)} gains {gain:.9g}, "
            f"but {_rival(evidence, node)} gains {better:.9g}"
        )
        check = "direction" if only_direction else "best_split"
        yield Finding(check, message, evidence.index, node, gain, better)


def _unsplit(evidence: Evidence) -> Iterator[Finding]:
    case, tree, least = evidence.case, evidence.tree, _least(evidence.rivals)
    needed = max(case.dialect.gain_floor, case.params.real("gamma"))
    close = tree.leaves[(_most(evidence.rivals) >= needed)[tree.leaves]]
    if len(close):
        least[close] = np.fmax(least[close], _least_computed(evidence, close))
    worthwhile = (least > case.dialect.gain_floor) & (least >= case.params.real("gamma"))
    if case.method != "exact":  # a winner with a child of no hessian is dropped, with no runner-up
        worthwhile &= ~(evidence.rivals[:, HOLLOW] >= least)
    leaves, check, remark = tree.leaves[worthwhile[tree.leaves]].tolist(), "unsplit", ""
    if leaves and _may_have_stopped_early(evidence):
        leaves = [leaf for leaf in leaves if leaf not in tree.levels[-1]]
    if leaves and len(tree.leaves) >= case.max_leaves:
        best_first = case.params["grow_policy"] == "lossguide"
        overtaken = _overtaken_by_weaker if best_first else _overtaken_by_later
        leaves, check = overtaken(evidence, leaves), "order"
        remark = f", and {case.params['grow_policy']} would have taken it before max_leaves ran out"
    for leaf in leaves:
        gain = evidence.rivals[leaf, GAIN]
        message = f"it is a leaf, but {_rival(evidence, leaf)} gains {gain:.7g}"
        yield Finding(check, message + remark, evidence.index, leaf, None, gain)


def _may_have_stopped_early(evidence: Evidence) -> bool:
    """Before 3.5 a tree ends if, after a full step, the rest of the level misses gamma."""
    case, tree = evidence.case, evidence.tree
    if not case.dialect.stops_at_empty_step or case.dialect.foreign or case.method == "exact":
        return False
    if case.params["grow_policy"] != "depthwise" or len(tree.levels[-1]) % (2 * SPLITS_PER_STEP):
        return False
    rest = np.intersect1d(tree.levels[-2], tree.leaves)
    best = evidence.rivals[rest]
    short = (_most(best) > case.dialect.gain_floor) & (_least(best) < case.params.real("gamma"))
    return bool(short.any())


def _overtaken_by_later(evidence: Evidence, leaves: list[int]) -> list[int]:
    order = evidence.tree.nodes.tolist()
    earlier = order[: order.index(evidence.tree.splits[-1])] if len(order) > 1 else []
    return sorted(set(earlier) & set(leaves))


def _overtaken_by_weaker(evidence: Evidence, leaves: list[int]) -> list[int]:
    """Find leaves that best-first growth must have reached, without relying on node ids.

    Once a node is split, its two sides compete. A split on one side cannot be made while,
    on the other, a leaf waits at the end of a path whose every gain is higher.
    """
    tree, rival = evidence.tree, _least(evidence.rivals)
    least, most = _least(evidence.splits), _most(evidence.splits)
    weakest = dict.fromkeys(tree.leaves.tolist(), math.inf)  # the lowest gain made below a node
    waiting = {leaf: (rival[leaf] if leaf in leaves else -math.inf, leaf) for leaf in weakest}
    overtaken = set()
    for node in tree.splits[::-1].tolist():
        left, right = tree.left[node], tree.right[node]
        for side, other in ((left, right), (right, left)):
            if waiting[side][0] > weakest[other]:
                overtaken.add(waiting[side][1])
        weakest[node] = min(most[node], weakest[left], weakest[right])
        gain, leaf = max(waiting[left], waiting[right])
        waiting[node] = min(gain, least[node]), leaf
    return sorted(overtaken)
