"""The steps of the exact walk for a block of one row, with a point in each lane."""

import numpy as np

from veriboost.kernels.shap.blocks import Block
from veriboost.kernels.shap.exact import (
    CHANGES,
    CREDITS,
    FOLLOWS,
    ONE,
    POINT_LANES,
    PRODUCTS,
    SIDES,
    SUMS,
    ZERO,
    Quadrature,
    effects,
)
from veriboost.kernels.shap.planning import Plan
from veriboost.native.kernel import inlined
from veriboost.native.primitives import Vector, load, store, view, where


class OneRow(Quadrature):
    """For trees that need no more points than there are lanes. Spare lanes have weight 0."""

    @inlined
    def recall(self, kind: int, level: int, block: Block) -> Vector:
        stack = view(self.stacks[block.thread, kind], np.float32)
        return load(stack, level * POINT_LANES, POINT_LANES)

    @inlined
    def remember(self, kind: int, level: int, block: Block, vector: Vector) -> None:
        store(view(self.stacks[block.thread, kind], np.float32), level * POINT_LANES, vector)

    @inlined
    def begin(self, rule: int, block: Block) -> None:
        self.flags[block.thread, FOLLOWS, 0, 0] = ONE
        self.remember(PRODUCTS, 0, block, load(self.rules[rule, 1], 0, POINT_LANES))

    @inlined
    def route(self, plan: Plan, tree: int, split: np.record, level: int, block: Block) -> None:
        value = block.values[self.columns[block.thread, level], 0]
        self.flags[block.thread, SIDES, level, 0] = (
            plan.trees.child(tree, split, value) - split.left
        )

    @inlined
    def descend(self, edge: np.record, is_right: bool, rule: int, block: Block) -> None:
        flags, level = view(self.flags[block.thread], np.float32), edge.level
        sides, follows = (
            flags[SIDES * self.flags.shape[2] :],
            flags[FOLLOWS * self.flags.shape[2] :],
        )
        was_on, stays = follows[edge.earlier] != 0, sides[level] == is_right
        follows[level] = was_on & stays
        found = effects(edge, load(self.rules[rule, 0], 0, POINT_LANES))
        growth = where(was_on, where(stays, found[0], found[1]), edge.fraction)
        self.remember(PRODUCTS, level, block, self.recall(PRODUCTS, level - 1, block) * growth)
        self.remember(CHANGES, level, block, where(was_on, where(stays, found[2], found[3]), ZERO))

    @inlined
    def ascend(
        self, level: int, is_right: bool, kind: int, scale: np.float32, rule: int, block: Block
    ) -> None:
        total = self.recall(kind, level, block) * scale
        credit = total * self.recall(CHANGES, level, block)
        if is_right:
            total += self.recall(SUMS, level - 1, block)
            credit += self.recall(CREDITS, level, block)
        self.remember(SUMS, level - 1, block, total)
        self.remember(CREDITS, level, block, credit)

    @inlined
    def settle(self, level: int, upper: int, slot: int, rule: int, block: Block) -> None:
        credit = self.recall(CREDITS, level, block)
        if upper:
            credit *= self.recall(CHANGES, upper, block)
        total = ZERO
        for q in range(POINT_LANES):  # in the order of `ManyRows`, so that the two agree exactly
            total += credit[q]
        block.shares[slot, 0] += total
