"""Refreshing and pruning a finished tree, given the leaf that each row reaches in it.

A node's children always come after it, so a loop that goes backwards works from the bottom up.
"""

import numpy as np

from veriboost.kernels.growing.scalar_leaves import prune
from veriboost.kernels.growing.scores import LANES, optimal_scores, unbounded_weight
from veriboost.kernels.growing.state import DELETED, NO_NODE, gradient_pair
from veriboost.kernels.tasks import part
from veriboost.native.kernel import compiled, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import load, splat, store


class UpdatedTree(Record):
    """A copy of a tree's nodes, and one output's rows."""

    rules: np.ndarray
    nodes: np.ndarray
    leaves: np.ndarray  # float32 by row: the id of its leaf before any pruning
    gradients: np.ndarray  # g and h of each row in turn
    margins: np.ndarray
    sums: np.ndarray  # zeros, by task: G and H of each node in turn
    depths: np.ndarray  # zeros, by node
    refreshes_leaves: bool


@kernel
def sum_leaves(task: int, thread: int, tree: UpdatedTree) -> None:
    """Add one range of rows to their leaves. Writes `tree.sums`."""
    sums, (start, stop) = tree.sums[task], part(len(tree.leaves), len(tree.sums), task)
    for row in range(start, stop):
        place = 2 * int(tree.leaves[row])
        store(sums, place, load(sums, place, 2) + gradient_pair(tree.gradients, row))


@kernel
def sum_nodes(_task: int, _thread: int, tree: UpdatedTree) -> None:
    """Add up the tasks' sums, and give each split those of its children. Writes `tree.sums[0]`."""
    sums = tree.sums[0]
    for task in range(1, len(tree.sums)):
        for i in range(len(sums)):
            sums[i] += tree.sums[task, i]
    for node in range(len(tree.nodes) - 1, -1, -1):
        left = tree.nodes[node].left
        if left != NO_NODE:
            store(sums, 2 * node, load(sums, 2 * left, 2) + load(sums, 2 * left + 2, 2))


@kernel
def refresh_nodes(_task: int, _thread: int, tree: UpdatedTree) -> None:
    """Work out the weights, covers and gains again from the sums. Writes `tree.nodes`.

    Reference: `extensions.updating.refresh`.
    """
    rules, sums = tree.rules[0], tree.sums[0]
    for node in range(len(tree.nodes)):
        out, g, h = tree.nodes[node], sums[2 * node], sums[2 * node + 1]
        if out.feature == DELETED:
            continue
        out.base_weight, out.cover = unbounded_weight(rules, g, h), h
        if out.left != NO_NODE:
            children = _score(rules, sums, out.left) + _score(rules, sums, out.left + 1)
            out.gain = children - _score(rules, sums, node)
        elif tree.refreshes_leaves:
            out.value = out.base_weight * rules.eta


@compiled
def _score(rules: np.record, sums: np.ndarray, node: int) -> float:
    """Return a node's score. With `max_delta_step`, 3.2 adds α|w| and should take off 2α|w|."""
    g, h = sums[2 * node], sums[2 * node + 1]
    if rules.zeroes_light_nodes and h < rules.min_child_weight:
        return 0.0
    alpha = -rules.reg_alpha / 2 if rules.float32_scores else rules.reg_alpha
    return optimal_scores(rules, (splat(g, LANES), splat(h, LANES)), alpha)[0]


@kernel
def prune_nodes(_task: int, _thread: int, tree: UpdatedTree) -> None:
    """Undo the splits that gain less than gamma, or lie too deep. Writes `tree`.

    Reference: `extensions.updating.prune`.
    """
    rules, nodes, depths = tree.rules[0], tree.nodes, tree.depths
    for node in range(len(nodes)):
        if nodes[node].left != NO_NODE:
            depths[nodes[node].left] = depths[nodes[node].left + 1] = depths[node] + 1
    for node in range(len(nodes) - 1, -1, -1):
        out = nodes[node]
        if out.left != NO_NODE and (out.gain < rules.gamma or depths[node] >= rules.max_depth):
            prune(nodes, out)
            if out.left == NO_NODE:
                out.value = out.base_weight * rules.eta


@kernel
def add_updated_leaves(task: int, thread: int, tree: UpdatedTree) -> None:
    """Add their leaves to one range of rows, or what pruning left above. Writes `tree.margins`."""
    start, stop = part(len(tree.leaves), len(tree.sums), task)
    for row in range(start, stop):
        node = int(tree.leaves[row])
        while tree.nodes[node].feature == DELETED:
            node = tree.nodes[node].parent
        tree.margins[row] += tree.nodes[node].value
