"""Dividing the rows of the nodes that have just split between their children, keeping their order.

A large node is cut into pieces, which threads share. The rows of each piece are first marked and
counted. Every row then moves once, to the other of the tree's two row arrays, so that no piece
overwrites what another has yet to read.
"""

import numpy as np

from veriboost.kernels.bitsets import contains
from veriboost.kernels.growing.state import DIVIDE, GATHER, GrowingTree
from veriboost.kernels.histograms.bin_matrix import NONE, BinLayout, BinMatrix
from veriboost.kernels.histograms.building import MOST_PAIRS
from veriboost.kernels.tasks import MAX_TASKS, MIN_TASK_ROWS, part
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, aligned_empty, aligned_rows, struct
from veriboost.native.primitives import bits, convert, count_true, load, permute, store, where

# A range of one node's rows.
_PIECE = struct(
    node=np.int32,
    start=np.int32,
    stop=np.int32,
    first=np.int32,  # the node's first piece
    count=np.int32,  # how many pieces the node has
    n_left=np.int32,
)
_LANES = 8
# For each set of a vector's lanes, given by its bits: the order that puts them first.
_LANE_ORDERS = np.argsort(~np.arange(2**_LANES)[:, None] >> np.arange(_LANES) & 1, kind="stable")


class Partition(Record):
    """The pieces of the current step, and the scratch space for dividing them."""

    def __init__(self, tree: GrowingTree, layout: BinLayout) -> None:
        self.tree, self.layout, self.lane_orders = tree, layout, _LANE_ORDERS.astype(np.uint8)
        self.pieces = np.empty(MAX_TASKS + MOST_PAIRS, _PIECE)
        self.marks = aligned_empty(len(tree.rows), np.uint8)  # beside the rows: does it go left?
        most_codes = int(layout.features["n_codes"].max())
        self.routes = aligned_rows(2 * len(tree.best), most_codes + 1, np.uint8)  # two by thread


@kernel
def plan_partition(_task: int, _thread: int, work: Partition) -> None:
    """Cut the nodes into pieces: first those that need several, which take a second phase.

    Writes `work.pieces` and `work.tree.task_counts`.
    """
    tree, n_pieces = work.tree, 0
    piece_rows = max(2 * MIN_TASK_ROWS, len(tree.rows) // MAX_TASKS + 1)
    for turn in range(2):
        tree.task_counts[GATHER] = n_pieces
        for i in range(tree.progress[0].n_splitting):
            sums, first = tree.sums[tree.splitting[i]], n_pieces
            count = max(1, (sums.stop - sums.start) // piece_rows)
            for index in range(count if (count == 1) == (turn == 1) else 0):
                piece = work.pieces[n_pieces]
                start, stop = part(sums.stop - sums.start, count, index)
                piece.start, piece.stop = sums.start + start, sums.start + stop
                piece.node, piece.first, piece.count = tree.splitting[i], first, count
                n_pieces += 1
    tree.task_counts[DIVIDE] = n_pieces


@kernel
def divide_piece(task: int, thread: int, work: Partition, bins: BinMatrix) -> None:
    """Mark a piece's rows, and move them at once if no other piece has a say in where.

    Writes `work`, and what `gather_piece` does. Reference: `method.growing.split_leaf`.
    """
    tree, piece = work.tree, work.pieces[task]
    feature = work.layout.features[tree.splits[piece.node].feature]
    goes_left = work.routes[2 * thread][: feature.n_bins + 1]
    _route_slots(tree, piece.node, goes_left)
    if feature.member != NONE:
        by_slot, goes_left = goes_left, work.routes[2 * thread + 1]
        for code in range(feature.n_codes):
            goes_left[code] = by_slot[work.layout.slot_of_code[feature.member, code]]
    rows = tree.row_array(tree.sums[piece.node].in_spare)[piece.start : piece.stop]
    marks, n_left = work.marks[piece.start : piece.stop], 0
    bins.mark(feature.bundle, goes_left, rows, marks)
    for i in range(len(marks)):
        n_left += marks[i]
    piece.n_left = n_left
    if piece.count == 1:
        _gather(work, task)


@inlined
def _route_slots(tree: GrowingTree, node: int, goes_left: np.ndarray) -> None:
    """Say which way each bin goes at a split, and last the missing values.

    Writes `goes_left`. Reference: `method.tree.Split.goes_left`.
    """
    split = tree.splits[node]
    n_bins, boundary = len(goes_left) - 1, split.boundary
    if split.categorical:
        for code in range(n_bins):
            goes_left[code] = not contains(tree.split_categories[node], code)
    else:
        for code in range(n_bins):
            goes_left[code] = code < boundary
    goes_left[n_bins] = split.default_left


@kernel
def gather_piece(task: int, thread: int, work: Partition) -> None:
    """Move one piece of a large node. Writes the rows and `sums` of `work.tree`."""
    _gather(work, task)


@inlined
def _gather(work: Partition, index: int) -> None:
    """Move a marked piece to its places in the two children. Writes `work.tree`."""
    piece, n_left, left_before = work.pieces[index], 0, 0
    for other in range(piece.first, piece.first + piece.count):
        left_before += work.pieces[other].n_left if other < index else 0
        n_left += work.pieces[other].n_left
    sums = work.tree.sums[piece.node]
    _move_rows(work, piece, sums.start + left_before, piece.start + n_left - left_before)
    if index == piece.first:
        work.tree.give_rows_to_children(piece.node, n_left, not sums.in_spare)


@inlined
def _move_rows(work: Partition, piece: np.record, left: int, right: int) -> None:
    """Copy a piece's rows to the places from `left` and `right` on. Writes the other row array."""
    in_spare = work.tree.sums[piece.node].in_spare
    source, target = work.tree.row_array(in_spare), work.tree.row_array(not in_spare)
    marks, orders, i = work.marks, work.lane_orders, piece.start
    left_stop = left + piece.n_left
    right_stop = right + piece.stop - piece.start - piece.n_left
    # Whole vectors are stored, so each side needs that much space before another piece's rows.
    while left + _LANES <= left_stop and right + _LANES <= right_stop:
        rows, is_left = load(source, i, _LANES), load(marks, i, _LANES) != 0
        left_first = convert(load(orders[bits(is_left)], 0, _LANES), np.int32)
        right_first = convert(load(orders[bits(~is_left)], 0, _LANES), np.int32)
        store(target, left, permute(rows, left_first))
        store(target, right, permute(rows, right_first))
        left, right, i = left + count_true(is_left), right + count_true(~is_left), i + _LANES
    for place in range(i, piece.stop):
        goes_left = marks[place]
        target[where(goes_left != 0, left, right)] = source[place]
        left, right = left + goes_left, right + 1 - goes_left
