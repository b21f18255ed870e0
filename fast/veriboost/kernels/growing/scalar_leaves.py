"""The nodes of an ordinary tree, each of which has one weight."""

import numpy as np

from veriboost.kernels.growing.best_split import Search, update_best_split
from veriboost.kernels.growing.scores import child_bounds, leaf_weight, node_score
from veriboost.kernels.growing.state import DELETED, NO_NODE, GrowingTree, Leaves
from veriboost.kernels.growing.steps import add_node
from veriboost.native.kernel import compiled, inlined


class ScalarLeaves(Leaves):
    """Leaves with one value. All that they need is in the tree's `sums`."""

    def __init__(self) -> None:
        super().__init__(n_targets=1, n_outputs=1)

    @inlined
    def add_root(self, tree: GrowingTree, totals: np.ndarray) -> None:
        add_node(tree, NO_NODE, totals[0], totals[1])

    @inlined
    def totals(self, tree: GrowingTree, node: int, target: int) -> tuple[float, float]:
        return tree.sums[node].g, tree.sums[node].h

    @inlined
    def open(self, tree: GrowingTree, node: int) -> None:
        rules, sums, parent = tree.rules[0], tree.sums[node], tree.nodes[node].parent
        above = tree.sums[max(parent, 0)]
        if rules.monotone and node > 0:
            left, sign = tree.nodes[parent].left, tree.monotone[tree.nodes[parent].feature]
            weights = _weight_within(tree, left, parent), _weight_within(tree, left + 1, parent)
            side = sign if node == left else -sign
            sums.lower, sums.upper = child_bounds(rules, (above.lower, above.upper), weights, side)
        if sums.searched:
            bounds = sums if rules.float64_scores else above
            sums.score = node_score(rules, sums.g, sums.h, bounds.lower, bounds.upper)

    @inlined
    def update_best_split(
        self, tree: GrowingTree, at: Search, sums: np.ndarray, count: int, scanned_is_left: bool
    ) -> int:
        return update_best_split(tree, at, sums[0], count, scanned_is_left)

    @inlined
    def keep_split(self, node: int, thread: int, place: int) -> None:
        """Do nothing, since a SPLIT has the sums of both sides."""

    @inlined
    def finish(self, tree: GrowingTree) -> None:
        """Reference: `method.growing.prune_weak_splits`, `method.tree.shrink`."""
        rules = tree.rules[0]
        # Children come after their parents, so going backwards prunes from the bottom up.
        for node in range(tree.progress[0].n_nodes - 1, -1, -1):
            out = tree.nodes[node]
            if rules.exact and out.left != NO_NODE and out.gain < rules.gamma:
                prune(tree.nodes, out)
            is_leaf = out.left == NO_NODE
            out.cover = tree.sums[node].h
            bounded_by = out.parent if is_leaf or rules.exact else node
            out.base_weight = _weight_within(tree, node, bounded_by)
            if is_leaf:
                out.value = out.base_weight * rules.eta
                if rules.shrinks_base_weights and node > 0:
                    out.base_weight = out.value

    @inlined
    def value(self, tree: GrowingTree, node: int, output: int) -> np.float32:
        return tree.nodes[node].value


@compiled
def _weight_within(tree: GrowingTree, node: int, bounded_by: int) -> np.float32:
    """Return a node's weight, held within the bounds of the node `bounded_by`."""
    sums, bounds = tree.sums[node], tree.sums[max(bounded_by, 0)]
    return leaf_weight(tree.rules[0], sums.g, sums.h, bounds.lower, bounds.upper)


@inlined
def prune(nodes: np.ndarray, node: np.record) -> None:
    """Undo a split if both its children are leaves. Writes `nodes`."""
    left, right = nodes[node.left], nodes[node.left + 1]
    if left.left == NO_NODE and right.left == NO_NODE:
        left.feature = right.feature = DELETED
        left.default_left = right.default_left = True
        node.left = NO_NODE
