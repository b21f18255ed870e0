"""The nodes of a tree that serves all outputs at once, each of which has a vector of weights.

The tree's own `sums` and splits hold H added up over the targets, which is all that the order of
growth needs. The sums of each target are here, as a G and an H for one target after another.
"""

import numpy as np

from veriboost.kernels.growing.best_split import (
    SCAN_PADDING,
    Search,
    candidates_from,
    gain_to_beat,
    greatest,
)
from veriboost.kernels.growing.scores import (
    LANES,
    bounded_weights,
    child_bounds,
    optimal_scores,
    unbounded_weight,
    unrounded_weights,
)
from veriboost.kernels.growing.state import (
    MOST_NEW_NODES,
    NO_NODE,
    NO_THRESHOLD,
    GrowingTree,
    Leaves,
    gradient_pair,
)
from veriboost.kernels.growing.steps import add_node
from veriboost.kernels.growing.vector_scores import (
    Sums,
    add_scores,
    child_scores,
    child_weights,
    target_scores,
)
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.primitives import Vector, bits, convert, copy, lowest_bit, splat, store, where


class VectorLeaves(Leaves):
    """Leaves with a value for each output. Arrays are indexed by node unless they say otherwise.

    The targets are the outputs or, under `multi_projection_ratio`, fewer combinations of them.
    """

    def __init__(self, n_targets: int, n_outputs: int, capacity: int, n_threads: int) -> None:
        super().__init__(n_targets, n_outputs)
        sides = 2, 2 * n_targets
        self.sums = np.empty((capacity, 2 * n_targets))
        self.sides = np.empty((capacity, *sides))  # the sums left and right of its best split
        self.best_sides = np.empty((n_threads, min(capacity, MOST_NEW_NODES), *sides))
        self.bounds = np.empty((capacity, n_targets, 2), np.float32)
        self.weights = np.empty((capacity, n_targets), np.float32)
        self.values = np.empty((capacity, n_outputs), np.float32)

    def found_by_threads(self) -> list[np.ndarray]:
        return [self.best_sides]

    @inlined
    def add_root(self, tree: GrowingTree, totals: np.ndarray) -> None:
        copy(totals[: 2 * self.n_targets], self.sums[0])
        add_node(tree, NO_NODE, 0.0, _add_hessians(self.sums[0]))

    @inlined
    def totals(self, tree: GrowingTree, node: int, target: int) -> tuple[float, float]:
        return self.sums[node, 2 * target], self.sums[node, 2 * target + 1]

    @compiled
    def open(self, tree: GrowingTree, node: int) -> None:
        rules, parent, score = tree.rules[0], tree.nodes[node].parent, 0.0
        if node > 0:
            copy(self.sides[parent, node - tree.nodes[parent].left], self.sums[node])
        for target in range(self.n_targets):
            sums, bounds = _lanes_of(self.sums[node], target), self.bounds[node, target]
            if node > 0:
                self._inherit(tree, node, target)
            else:
                bounds[0], bounds[1] = -np.inf, np.inf
                self.weights[0, target] = self._own_weights(rules, 0, target)[0]
            weights = splat(self.weights[node, target], LANES)
            if not rules.float64_scores:
                score += target_scores(rules, sums, weights)[0]
            elif rules.monotone:
                score += target_scores(rules, sums, self._own_weights(rules, node, target))[0]
            else:
                score += optimal_scores(rules, sums, rules.reg_alpha)[0]
        tree.sums[node].score = score

    @inlined
    def _inherit(self, tree: GrowingTree, node: int, target: int) -> None:
        """Give a child the weight and the bounds that its parent's split implies. Writes `self`.

        Reference: `extensions.vector_leaves.tasks_below`.
        """
        rules, parent = tree.rules[0], tree.nodes[node].parent
        sides, above = self.sides[parent], self.bounds[parent, target]
        is_left, sign = node == tree.nodes[parent].left, tree.monotone[tree.nodes[parent].feature]
        left, right = _lanes_of(sides[0], target), _lanes_of(sides[1], target)
        first, second = child_weights(rules, sign, left, right, (above[0], above[1]))
        self.weights[node, target] = first[0] if is_left else second[0]
        own, side = self.bounds[node, target], sign if is_left else -sign
        own[0], own[1] = child_bounds(rules, (above[0], above[1]), (first[0], second[0]), side)

    @compiled
    def _own_weights(self, rules: np.record, node: int, target: int) -> Vector:
        """Return in every lane the weight that a node's own sums and bounds give it."""
        (g, h), bounds = _lanes_of(self.sums[node], target), self.bounds[node, target]
        return bounded_weights(rules, g, h, bounds[0], bounds[1])

    @compiled
    def update_best_split(
        self, tree: GrowingTree, at: Search, sums: np.ndarray, count: int, scanned_is_left: bool
    ) -> int:
        best = tree.best_of(at.node, at.thread)
        for target in range(self.n_targets):
            store(sums[target], 2 * count, splat(np.nan, SCAN_PADDING))
        winner, to_beat = -1, gain_to_beat(best, at.feature)
        for start in range(0, count, LANES):
            gains = self._gains(tree, at, sums, start, scanned_is_left)
            if bits(gains > to_beat):
                to_beat = greatest(gains)
                winner = start + lowest_bit(bits(gains == to_beat))
        if winner >= 0:
            sides = self.best_sides[at.thread, at.node - tree.progress[0].first_new]
            scanned, other = sides[1 - scanned_is_left], sides[0 + scanned_is_left]
            for i in range(len(scanned)):
                scanned[i] = sums[i // 2, 2 * winner + i % 2]
                other[i] = self.sums[at.node, i] - scanned[i]
            best.gain, best.feature, best.categorical = to_beat, at.feature, False
            best.left_h, best.right_h = _add_hessians(sides[0]), _add_hessians(sides[1])
            best.default_left = not scanned_is_left
        return winner

    @inlined
    def _gains(
        self, tree: GrowingTree, at: Search, sums: np.ndarray, start: int, scanned_is_left: bool
    ) -> Vector:
        """Return the gains of eight candidates, or 0 for those that are not allowed.

        Reference: `extensions.vector_leaves.VectorTask.candidates`.
        """
        rules, sign, zeros = tree.rules[0], tree.monotone[at.feature], splat(0.0, LANES)
        scores, left_h, right_h = (zeros, zeros), zeros, zeros
        for target in range(self.n_targets):
            scanned, bounds = candidates_from(sums[target], start), self.bounds[at.node, target]
            g, h = self.totals(tree, at.node, target)
            other = g - scanned[0], h - scanned[1]
            left, right = (scanned, other) if scanned_is_left else (other, scanned)
            first, second = child_scores(rules, sign, left, right, (bounds[0], bounds[1]))
            scores = add_scores(rules, scores, first, second)
            left_h, right_h = left_h + left[1], right_h + right[1]
        gains = convert(scores[0] + scores[1] - tree.sums[at.node].score, np.float32)
        least, count = rules.min_other_hessian, self.n_targets
        allowed = (left_h / count >= least) & (right_h / count >= least)
        return where(allowed & (gains < np.inf), gains, 0)

    @inlined
    def keep_split(self, node: int, thread: int, place: int) -> None:
        for side in range(2):
            copy(self.best_sides[thread, place, side], self.sides[node, side])

    @inlined
    def finish(self, tree: GrowingTree) -> None:
        rules = tree.rules[0]
        for node in range(tree.progress[0].n_nodes):
            out = tree.nodes[node]
            out.cover = self._cover(tree, node)
            for target in range(self.n_targets):
                self.values[node, target] = 0
                if out.left != NO_NODE:
                    self.weights[node, target] = self._own_weights(rules, node, target)[0]
                else:
                    self._shrink_leaf(rules, node, target)
            if out.left == NO_NODE:
                out.value = NO_THRESHOLD

    @inlined
    def _shrink_leaf(self, rules: np.record, node: int, target: int) -> None:
        """Multiply a leaf's weight by eta. Writes `self.values` and `self.weights`.

        Reference: `extensions.vector_leaves.leaf_value`.
        """
        value = self.weights[node, target] * rules.eta
        if rules.float32_scores and node > 0 and value != 0:  # 3.2 rounds only the product
            g, h = _lanes_of(self.sums[node], target)
            value = np.float32(unrounded_weights(rules, g, h)[0] * rules.eta)
        self.values[node, target] = value
        if rules.shrinks_base_weights:
            self.weights[node, target] = value

    @inlined
    def _cover(self, tree: GrowingTree, node: int) -> np.float32:
        """Return a node's H over all targets, added up as xgboost does for such a node.

        Reference: `extensions.vector_leaves.vector_cover`.
        """
        left, in_float32 = tree.nodes[node].left, tree.rules[0].float32_scores
        if left == NO_NODE and node == 0:
            cover = np.float32(0)
            for target in range(self.n_targets):
                cover += np.float32(self.sums[0, 2 * target + 1])
            return cover
        if left == NO_NODE:
            return np.float32(_add_hessians(self.sums[node], in_float32))
        first = _add_hessians(self.sums[left], in_float32)
        return np.float32(first + _add_hessians(self.sums[left + 1], in_float32))

    @inlined
    def value(self, tree: GrowingTree, node: int, output: int) -> np.float32:
        return self.values[node, output]


@kernel
def fit_leaves(output: int, _thread: int, tree: GrowingTree, leaves: VectorLeaves) -> None:
    """Fit one output's leaves to its own gradients, in a tree that was grown on a projection.

    Writes `leaves.values`.
    Reference: `extensions.vector_leaves.with_vectors`.
    """
    rules, gradients = tree.rules[0], tree.target_gradients[leaves.n_targets + output]
    for node in range(tree.progress[0].n_nodes):
        value = np.float32(0)
        if tree.nodes[node].left == NO_NODE:
            rows, total = tree.rows_of(node), splat(0.0, 2)
            for i in range(len(rows)):
                total += gradient_pair(gradients, rows[i])
            value = unbounded_weight(rules, total[0], total[1]) * rules.eta
        leaves.values[node, output] = value


@inlined
def _lanes_of(sums: np.ndarray, target: int) -> Sums:
    """Return one target's G and H, each in every lane."""
    return splat(sums[2 * target], LANES), splat(sums[2 * target + 1], LANES)


@inlined
def _add_hessians(sums: np.ndarray, in_float32: bool = False) -> float:
    """Add up every target's H, and if asked to, round after each."""
    total = 0.0
    for i in range(1, len(sums), 2):
        total += sums[i]
        total = np.float64(np.float32(total)) if in_float32 else total
    return total
