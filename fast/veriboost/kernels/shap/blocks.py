"""Reading a block of rows into columns, and writing its shares out."""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.predicting.walking import DenseRows
from veriboost.kernels.shap.planning import Plan
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import clear


class DenseSource(Record):
    rows: DenseRows

    @inlined
    def gather(self, plan: Plan, start: int, n_rows: int, values: np.ndarray) -> None:
        for column in range(len(plan.features)):
            for i in range(n_rows):
                values[column, i] = self.rows.value(start + i, plan.features[column])


class SparseSource(Record):
    starts: np.ndarray
    features: np.ndarray
    values: np.ndarray

    @inlined
    def gather(self, plan: Plan, start: int, n_rows: int, values: np.ndarray) -> None:
        for column in range(len(values)):
            for i in range(n_rows):
                values[column, i] = np.nan
        for i in range(n_rows):
            for entry in range(self.starts[start + i], self.starts[start + i + 1]):
                column = plan.columns[self.features[entry]]
                if column >= 0:
                    values[column, i] = self.values[entry]


class Block(NamedTuple):
    thread: int
    n_rows: int
    values: np.ndarray  # by column and row
    shares: np.ndarray  # by slot and row. The first slots are the columns; pairs may follow.


class Method(Record):
    def credit(self, plan: Plan, tree: int, block: Block) -> None:
        """Add one tree's shares to the block's."""
        raise NotImplementedError


class Tally(Record):
    """Where shares are added up, and where they go."""

    values: np.ndarray  # a block's, for each thread
    shares: np.ndarray
    cells: np.ndarray  # by slot: its two places in a row of `result`, which may be one and the same
    pairs: np.ndarray  # the two columns of each slot that is a pair's
    result: np.ndarray  # (rows, outputs, cells), starting as zeros


@kernel
def explain_block(
    task: int,
    thread: int,
    plan: Plan,
    source: DenseSource | SparseSource,
    method: Method,
    tally: Tally,
) -> None:
    values, shares, result = tally.values[thread], tally.shares[thread], tally.result
    start = task * shares.shape[1]
    block = Block(thread, min(shares.shape[1], len(result) - start), values, shares)
    source.gather(plan, start, block.n_rows, values)
    for output in range(result.shape[1]):
        clear(shares)
        for tree in range(len(plan.trees.outputs)):
            if plan.trees.outputs[tree] == output:
                method.credit(plan, tree, block)
        _leave_main_effects(block, tally.pairs)
        for i in range(block.n_rows):
            row = result[start + i, output]
            for slot in range(len(shares)):
                row[tally.cells[slot, 0]] = row[tally.cells[slot, 1]] = shares[slot, i]


@inlined
def _leave_main_effects(block: Block, pairs: np.ndarray) -> None:
    """Give each column of a pair half of the pair's effect, and take that from its own share."""
    for pair in range(len(pairs)):
        first, second = block.shares[pairs[pair, 0]], block.shares[pairs[pair, 1]]
        joint = block.shares[len(block.values) + pair]
        for i in range(block.n_rows):
            joint[i] *= np.float32(0.5)
            first[i] -= joint[i]
            second[i] -= joint[i]
