"""The steps of the exact SHAP walk for a block of one row, with a point in each lane of a vector.

For one row this is about three times as quick as `many_rows`, and gives the same bits.
"""

import numpy as np

from veriboost.kernels.shap import exact
from veriboost.kernels.shap.blocks import Block
from veriboost.kernels.shap.exact import CHANGES, CREDITS, FOLLOWS, ONE, PRODUCTS, SIDES, SUMS, ZERO
from veriboost.kernels.shap.planning import Plan
from veriboost.native.kernel import inlined
from veriboost.native.primitives import Vector, load, store, view, where

LANES = exact.POINT_LANES


class OneRow(exact.Quadrature):
    """The walk for one row, if no tree needs more points than there are lanes.

    Spare lanes have weight 0. `Quadrature` says what each step does.
    """

    @inlined
    def get(self, kind: int, level: int, block: Block) -> Vector:
        """Return one level of a stack."""
        stack = view(self.stacks[block.thread, kind], np.float32)
        return load(stack, level * LANES, LANES)

    @inlined
    def put(self, kind: int, level: int, block: Block, vector: Vector) -> None:
        """Set one level of a stack. Writes `stacks`."""
        store(view(self.stacks[block.thread, kind], np.float32), level * LANES, vector)

    @inlined
    def begin(self, rule: int, block: Block) -> None:
        """Fill level 0. Writes `flags` and `stacks`."""
        self.flags[block.thread, FOLLOWS, 0, 0] = ONE
        self.put(PRODUCTS, 0, block, load(self.rules.weights[rule], 0, LANES))

    @inlined
    def route(self, plan: Plan, tree: int, split: np.record, level: int, block: Block) -> None:
        """Note which way the row would go at a split. Writes `flags`."""
        value = block.values[self.columns[block.thread, level], 0]
        side = plan.trees.child(tree, split, value) - split.left
        self.flags[block.thread, SIDES, level, 0] = side

    @inlined
    def descend(self, edge: np.record, is_right: bool, rule: int, block: Block) -> None:
        """Extend the products by one edge. Writes `flags` and `stacks`."""
        flags, level = view(self.flags[block.thread], np.float32), edge.level
        n_levels = self.flags.shape[2]
        sides, follows = flags[SIDES * n_levels :], flags[FOLLOWS * n_levels :]
        was_on, stays = follows[edge.earlier] != 0, sides[level] == is_right
        follows[level] = was_on & stays
        found = exact.effects(edge, load(self.rules.points[rule], 0, LANES))
        growth = where(was_on, where(stays, found[0], found[1]), edge.fraction)
        self.put(PRODUCTS, level, block, self.get(PRODUCTS, level - 1, block) * growth)
        self.put(CHANGES, level, block, where(was_on, where(stays, found[2], found[3]), ZERO))

    @inlined
    def ascend(
        self, level: int, is_right: bool, kind: int, scale: np.float32, rule: int, block: Block
    ) -> None:
        """Pass up the sum below an edge, and credit the edge. Writes `stacks`."""
        total = self.get(kind, level, block) * scale
        credit = total * self.get(CHANGES, level, block)
        if is_right:
            total += self.get(SUMS, level - 1, block)
            credit += self.get(CREDITS, level, block)
        self.put(SUMS, level - 1, block, total)
        self.put(CREDITS, level, block, credit)

    @inlined
    def add_credits(self, level: int, upper: int, slot: int, rule: int, block: Block) -> None:
        """Add up a split's credits over the points. Writes `block.shares`."""
        credit = self.get(CREDITS, level, block)
        if upper:
            credit *= self.get(CHANGES, upper, block)
        total = ZERO
        for q in range(LANES):  # in the order of `ManyRows`, so that the two agree exactly
            total += credit[q]
        block.shares[slot, 0] += total
