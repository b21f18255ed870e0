"""Shapley values and interactions, in one walk over a tree.

Let each feature be known with probability t. On the way to a leaf it then contributes the factor
a = t·o + (1 − t)·z, where o says whether the row follows all of that feature's edges and z is the
product of their fractions of the cover. A Shapley value is the integral, over t from 0 to 1, of
the effect of knowing a feature (Owen, 1972). From one leaf that is

    value · Π a · k,  with k = (o − z) / a for the feature in question,

and an interaction has two such k. These are polynomials of lower degree than the path has
features, so half as many Gauss-Legendre points integrate them exactly.

Going down an edge changes one factor and one k. Coming back up, that change in k is credited with
the sum of value · Π a over all leaves below.
"""

from functools import cache

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.shap.blocks import Algorithm, Block
from veriboost.kernels.shap.planning import Plan
from veriboost.native.kernel import inlined
from veriboost.native.layout import Record, aligned_empty, aligned_rows
from veriboost.native.primitives import Vector

POINT_LANES = 8  # values of t worked on at once
ZERO, ONE = np.float32(0), np.float32(1)
_APART = 16  # values, by which threads keep off each other's cache lines

# What a thread remembers of each edge from the root to the current one, in `flags` and `stacks`.
SIDES, FOLLOWS = range(2)  # flags for each row: it goes right at the split that the edge leaves; o
# For each point and row: Π a times the point's weight; the change in k; the sum of value · product
# over the leaves below; and change · sum, of both edges of the split.
PRODUCTS, CHANGES, SUMS, CREDITS = range(4)


@cache
def _gauss_legendre(count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.polynomial.legendre.leggauss(count)


class Rules(Record):
    """The Gauss-Legendre rules, which give each tree as few points as are exact for it."""

    def __init__(self, plan: Plan) -> None:
        longest = np.maximum.reduceat(plan.edges["n_columns"], plan.trees.node_starts[:-1])
        self.n_points, self.of_tree = np.unique((longest.clip(1) + 1) // 2, return_inverse=True)
        self.most_points = int(self.n_points.max(initial=0))
        self.n_levels = int(plan.edges["level"].max(initial=0)) + 1
        shape = len(self.n_points), self.most_points + POINT_LANES
        # Any t strictly between 0 and 1 keeps the spare lanes finite.
        self.points, self.weights = np.full(shape, 0.5, np.float32), np.zeros(shape, np.float32)
        for rule, count in enumerate(self.n_points.tolist()):
            points, weights = _gauss_legendre(count)  # from -1 to 1
            self.points[rule, :count], self.weights[rule, :count] = (points + 1) / 2, weights / 2


class Quadrature(Algorithm):
    """The depth-first walk over a tree's edges. Subclasses take its steps."""

    def __init__(
        self, rules: Rules, slots: np.ndarray, n_threads: int, n_points: int, n_rows: int
    ) -> None:
        self.rules = rules
        self.slots = slots  # of each pair of columns; empty unless interactions are wanted
        self.columns = aligned_rows(n_threads, rules.n_levels, np.int32)  # by thread and level
        self.flags = aligned_empty((n_threads, 2, rules.n_levels + _APART, n_rows), np.float32)
        self.stacks = aligned_empty((n_threads, 4, rules.n_levels, n_points, n_rows), np.float32)
        self.effects = np.empty((n_threads, 4, n_points + _APART), np.float32)  # of the last edge

    def begin(self, rule: int, block: Block) -> None:
        """Fill level 0."""
        raise NotImplementedError

    def route(self, plan: Plan, tree: int, split: np.record, level: int, block: Block) -> None:
        """Note which way each row would go at a split, whether it gets there or not."""
        raise NotImplementedError

    def descend(self, edge: np.record, is_right: bool, rule: int, block: Block) -> None:
        """Extend the products by one edge."""
        raise NotImplementedError

    def ascend(
        self, level: int, is_right: bool, kind: int, scale: np.float32, rule: int, block: Block
    ) -> None:
        """Pass up the sum below an edge, which is a stack times `scale`, and credit the edge."""
        raise NotImplementedError

    def add_credits(self, level: int, upper: int, slot: int, rule: int, block: Block) -> None:
        """Add up a split's credits, times the changes of the edge at level `upper` if not 0."""
        raise NotImplementedError

    @inlined
    def credit(self, plan: Plan, tree: int, block: Block) -> None:
        """Walk one tree. Writes `block.shares`, and this record's scratch space.

        Reference: `extensions.shapley.shapley_value`, `extensions.shapley.interaction`.
        """
        nodes, edges = plan.trees.nodes_of(tree), plan.edges_of(tree)
        rule, columns, node = self.rules.of_tree[tree], self.columns[block.thread], 0
        self.begin(rule, block)
        while nodes[0].left != NO_NODE:
            if nodes[node].left != NO_NODE:
                split, node, is_right = nodes[node], nodes[node].left, False
                columns[edges[node].level] = edges[node].column
                self.route(plan, tree, split, edges[node].level, block)
            else:
                node, is_right = self.climb(nodes, edges, node, rule, block), True
                if node == 0:
                    return
            self.descend(edges[node], is_right, rule, block)

    @inlined
    def climb(
        self, nodes: np.ndarray, edges: np.ndarray, leaf: int, rule: int, block: Block
    ) -> int:
        """Go up from a leaf.

        Return the next edge to descend, or 0 at the end. Writes `block.shares`.
        """
        node, kind, scale, columns = leaf, PRODUCTS, nodes[leaf].value, self.columns[block.thread]
        while node:
            level, is_right = edges[node].level, node != nodes[nodes[node].parent].left
            self.ascend(level, is_right, kind, scale, rule, block)
            if not is_right:
                return node + 1
            column = columns[level]
            for upper in range(level if len(self.slots) else 1):
                if upper == 0 or columns[upper] != column:
                    slot = self.slots[column, columns[upper]] if upper else column
                    self.add_credits(level, upper, slot, rule, block)
            node, kind, scale = nodes[node].parent, SUMS, ONE
        return 0


@inlined
def effects(edge: np.record, t: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """Return how a grows and then how k changes, each for a row that stays and one that strays.

    That is for rows that have followed this column so far. For others, a grows by the edge's
    fraction and k stays as it is.
    """
    before, after = edge.earlier_share, edge.earlier_share * edge.fraction
    inverse, straying = 1 / (t + (1 - t) * before), (1 - t) * after
    staying = t + straying
    return (
        staying * inverse,
        straying * inverse,
        (before - after) * inverse / staying,
        inverse / (t - 1),
    )
