"""The steps of the exact SHAP walk, with a row in each lane of a vector."""

import numpy as np

from veriboost.kernels.predicting.walking import LARGEST_CODE
from veriboost.kernels.shap import exact
from veriboost.kernels.shap.blocks import Block
from veriboost.kernels.shap.exact import CHANGES, CREDITS, FOLLOWS, ONE, PRODUCTS, SIDES, SUMS, ZERO
from veriboost.kernels.shap.planning import Plan
from veriboost.native.kernel import inlined
from veriboost.native.primitives import convert, load, splat, store, where

LANES = 32
POINT_LANES = exact.POINT_LANES  # a kernel needs a plain name to see that it is constant


class ManyRows(exact.Quadrature):
    """The walk for a block of rows. `Quadrature` says what each step does."""

    @inlined
    def begin(self, rule: int, block: Block) -> None:
        """Fill level 0. Writes `flags` and `stacks`."""
        products = self.stacks[block.thread, PRODUCTS, 0]
        for i in range(0, block.n_rows, LANES):
            store(self.flags[block.thread, FOLLOWS, 0], i, splat(ONE, LANES))
            for q in range(self.rules.n_points[rule]):
                store(products[q], i, splat(self.rules.weights[rule, q], LANES))

    @inlined
    def route(self, plan: Plan, tree: int, split: np.record, level: int, block: Block) -> None:
        """Note which way each row would go at a split. Writes `flags`."""
        column = block.values[self.columns[block.thread, level]]
        sides = self.flags[block.thread, SIDES, level]
        listed = plan.trees.categories[plan.trees.category_starts[tree] :]
        for i in range(0, block.n_rows, LANES):
            values = load(column, i, LANES)
            side = where(values < split.value, ZERO, ONE)
            if split.categorical:
                is_code = (values >= 0) & (values < LARGEST_CODE)
                codes, side = convert(where(is_code, values, -1), np.int32), splat(ZERO, LANES)
                for position in range(split.categories_start, split.categories_stop):
                    side = where(codes == listed[position], ONE, side)
            store(sides, i, where(values == values, side, split.default_left == 0))

    @inlined
    def descend(self, edge: np.record, is_right: bool, rule: int, block: Block) -> None:
        """Extend the products by one edge. Writes `effects`, `flags` and `stacks`."""
        constants, n_points = self.effects[block.thread], self.rules.n_points[rule]
        for q in range(0, n_points, POINT_LANES):
            found = exact.effects(edge, load(self.rules.points[rule], q, POINT_LANES))
            for k in range(len(found)):
                store(constants[k], q, found[k])
        flags, stacks, level = self.flags[block.thread], self.stacks[block.thread], edge.level
        sides, follows = flags[SIDES, level], flags[FOLLOWS, level]
        followed, fraction = flags[FOLLOWS, edge.earlier], edge.fraction
        above, products = stacks[PRODUCTS, level - 1], stacks[PRODUCTS, level]
        changes = stacks[CHANGES, level]
        for i in range(0, block.n_rows, LANES):
            was_on, stays = load(followed, i, LANES) != 0, load(sides, i, LANES) == is_right
            store(follows, i, where(was_on & stays, ONE, ZERO))
            for q in range(n_points):
                growth = where(was_on, where(stays, constants[0, q], constants[1, q]), fraction)
                change = where(was_on, where(stays, constants[2, q], constants[3, q]), ZERO)
                store(products[q], i, load(above[q], i, LANES) * growth)
                store(changes[q], i, change)

    @inlined
    def ascend(
        self, level: int, is_right: bool, kind: int, scale: np.float32, rule: int, block: Block
    ) -> None:
        """Pass up the sum below an edge, and credit the edge. Writes `stacks`."""
        stacks = self.stacks[block.thread]
        below, changes = stacks[kind, level], stacks[CHANGES, level]
        sums, credits = stacks[SUMS, level - 1], stacks[CREDITS, level]
        for q in range(self.rules.n_points[rule]):
            for i in range(0, block.n_rows, LANES):
                total = load(below[q], i, LANES) * scale
                credit = total * load(changes[q], i, LANES)
                if is_right:
                    total += load(sums[q], i, LANES)
                    credit += load(credits[q], i, LANES)
                store(sums[q], i, total)
                store(credits[q], i, credit)

    @inlined
    def add_credits(self, level: int, upper: int, slot: int, rule: int, block: Block) -> None:
        """Add up a split's credits over the points. Writes `block.shares`."""
        stacks, shares = self.stacks[block.thread], block.shares[slot]
        credits, changes = stacks[CREDITS, level], stacks[CHANGES, upper]
        for i in range(0, block.n_rows, LANES):
            total = splat(ZERO, LANES)
            for q in range(self.rules.n_points[rule]):
                credit = load(credits[q], i, LANES)
                total += credit * load(changes[q], i, LANES) if upper else credit
            store(shares, i, load(shares, i, LANES) + total)
