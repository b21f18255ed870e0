"""The kernel of SHAP values, which takes a block of rows through all trees and writes its shares.

A slot is something that gets a share: the columns first and then, for interactions, their pairs.
"""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.readers import Rows
from veriboost.kernels.shap.planning import Plan
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, aligned_empty
from veriboost.native.primitives import clear


class Block(NamedTuple):
    """The rows that one thread is explaining."""

    thread: int
    n_rows: int
    values: np.ndarray  # by column and row
    shares: np.ndarray  # by slot and row


class Algorithm(Record):
    """A way of sharing out one tree's leaf."""

    def credit(self, plan: Plan, tree: int, block: Block) -> None:
        """Add one tree's shares to `block.shares`."""
        raise NotImplementedError


class Shares(Record):
    """Where each thread adds up its block's shares, and where they go in the result."""

    def __init__(
        self, cells: np.ndarray, pairs: np.ndarray, result: np.ndarray, n_threads: int, n_rows: int
    ) -> None:
        self.cells = cells  # by slot: its two places in a row of `result`, which may be the same
        self.pairs = pairs  # the two columns of each slot that is a pair's
        self.result = result  # (rows, outputs, cells), starting as zeros
        self.totals = aligned_empty((n_threads, len(cells), n_rows), np.float32)
        self.values = aligned_empty((n_threads, len(cells) - len(pairs), n_rows), np.float32)
        self.values[:] = 0  # for the lanes past the last row


@kernel
def explain_block(
    task: int, thread: int, plan: Plan, rows: Rows, algorithm: Algorithm, out: Shares
) -> None:
    """Find the shares of one block of rows.

    Writes `out`. Reference: `extensions.shapley.contributions`, `extensions.shapley.interactions`.
    """
    values, shares, result = out.values[thread], out.totals[thread], out.result
    start = task * shares.shape[1]
    block = Block(thread, min(shares.shape[1], len(result) - start), values, shares)
    rows.gather(plan.features, plan.columns, range(start, start + block.n_rows), values)
    for output in range(result.shape[1]):
        clear(shares)
        for tree in range(len(plan.trees.outputs)):
            if plan.trees.outputs[tree] == output:
                algorithm.credit(plan, tree, block)
        _leave_main_effects(block, out.pairs)
        for i in range(block.n_rows):
            row = result[start + i, output]
            for slot in range(len(shares)):
                row[out.cells[slot, 0]] = row[out.cells[slot, 1]] = shares[slot, i]


@inlined
def _leave_main_effects(block: Block, pairs: np.ndarray) -> None:
    """Give each column of a pair half of the pair's effect, and take that from its own share.

    Writes `block.shares`.
    """
    for pair in range(len(pairs)):
        first, second = block.shares[pairs[pair, 0]], block.shares[pairs[pair, 1]]
        joint = block.shares[len(block.values) + pair]
        for i in range(block.n_rows):
            joint[i] *= np.float32(0.5)
            first[i] -= joint[i]
            second[i] -= joint[i]
