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

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.shap.blocks import Block, Method
from veriboost.kernels.shap.planning import Plan
from veriboost.native.kernel import inlined
from veriboost.native.primitives import Vector

POINT_LANES = 8  # values of t worked on at once
ZERO, ONE = np.float32(0), np.float32(1)

# What a thread remembers of each edge from the root to the current one.
SIDES, FOLLOWS = range(2)  # flags for each row: it goes right at the split that the edge leaves; o
# For each point and row: Π a times the point's weight; the change in k; the sum of value · product
# over the leaves below; and change · sum, of both edges of the split.
PRODUCTS, CHANGES, SUMS, CREDITS = range(4)


class Quadrature(Method):
    """The walk. Subclasses take its steps."""

    rules: np.ndarray  # for each number of points in use: the points, then their weights
    n_points: np.ndarray  # by rule
    rule_of_tree: np.ndarray
    slots: np.ndarray  # of each pair of columns; empty unless interactions are wanted
    columns: np.ndarray  # by thread and level
    flags: np.ndarray  # by thread, kind, level and row
    stacks: np.ndarray  # by thread, kind, level, point and row

    def begin(self, rule: int, block: Block) -> None:
        """Fill level 0."""
        raise NotImplementedError

    def route(self, plan: Plan, tree: int, split: np.record, level: int, block: Block) -> None:
        """Note which way each row would go at a split, whether it gets there or not."""
        raise NotImplementedError

    def descend(self, edge: np.record, is_right: bool, rule: int, block: Block) -> None:
        raise NotImplementedError

    def ascend(
        self, level: int, is_right: bool, kind: int, scale: np.float32, rule: int, block: Block
    ) -> None:
        """Pass up the sum below an edge, which is a stack times `scale`, and credit the edge."""
        raise NotImplementedError

    def settle(self, level: int, upper: int, slot: int, rule: int, block: Block) -> None:
        """Add up a split's credits, times the changes of the edge at level `upper` if not 0."""
        raise NotImplementedError

    @inlined
    def credit(self, plan: Plan, tree: int, block: Block) -> None:
        nodes, edges = plan.trees.nodes_of(tree), plan.edges_of(tree)
        rule, columns, node = self.rule_of_tree[tree], self.columns[block.thread], 0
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
        """Go up from a leaf. Return the next edge to descend, or 0 at the end."""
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
                    self.settle(level, upper, slot, rule, block)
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
