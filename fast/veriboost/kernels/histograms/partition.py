"""Dividing the rows of the nodes that have just split between their children, in order.

The rows are first marked and counted. Each then moves once, to the other of the two row arrays.
"""

import numpy as np

from veriboost.kernels.bitsets import contains
from veriboost.kernels.growing.state import DIVIDE, GATHER, GrowingTree
from veriboost.kernels.histograms.bin_matrix import NONE, BinLayout, BinMatrix
from veriboost.kernels.tasks import MAX_TASKS, MIN_TASK_ROWS, part
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, struct
from veriboost.native.primitives import bits, convert, count_true, load, permute, store, where

# A stretch of one node's rows.
PIECE = struct(
    node=np.int32,
    start=np.int32,
    stop=np.int32,
    first=np.int32,  # the node's first piece
    count=np.int32,  # how many pieces the node has
    n_left=np.int32,
)

_LANES = 8
# For each set of lanes, given by its bits: the order that puts them first.
LANE_ORDERS = np.argsort(
    ~np.arange(2**_LANES)[:, None] >> np.arange(_LANES) & 1, kind="stable"
).astype(np.uint8)


class Division(Record):
    pieces: np.ndarray  # PIECE
    marks: np.ndarray  # for each place in the row arrays, whether its row goes left
    lane_orders: np.ndarray
    routes: np.ndarray  # scratch, two rows for each thread


@kernel
def plan_partition(_task: int, _thread: int, tree: GrowingTree, pieces: np.ndarray) -> None:
    """Cut the nodes into pieces: first those that need several, which take a second phase."""
    piece_rows = max(2 * MIN_TASK_ROWS, len(tree.rows) // MAX_TASKS + 1)
    n_pieces = 0
    for turn in range(2):
        tree.task_counts[GATHER] = n_pieces
        for i in range(tree.progress[0].n_splitting):
            sums, first = tree.sums[tree.splitting[i]], n_pieces
            count = max(1, (sums.stop - sums.start) // piece_rows)
            for index in range(count if (count == 1) == (turn == 1) else 0):
                piece = pieces[n_pieces]
                start, stop = part(sums.stop - sums.start, count, index)
                piece.start, piece.stop = sums.start + start, sums.start + stop
                piece.node, piece.first, piece.count = tree.splitting[i], first, count
                n_pieces += 1
    tree.task_counts[DIVIDE] = n_pieces


@kernel
def divide_piece(
    task: int,
    thread: int,
    tree: GrowingTree,
    layout: BinLayout,
    bins: BinMatrix,
    division: Division,
) -> None:
    """Mark a piece's rows, and move them at once if no other piece has a say in where."""
    piece, routes = division.pieces[task], division.routes
    feature = layout.features[tree.splits[piece.node].feature]
    goes_left = routes[2 * thread][: feature.n_bins + 1]
    _route_slots(tree, piece.node, goes_left)
    if feature.bundle != NONE:
        by_slot, goes_left = goes_left, routes[2 * thread + 1]
        for code in range(feature.n_codes):
            goes_left[code] = by_slot[layout.slot_of_code[feature.bundle, code]]
    rows = tree.row_array(tree.sums[piece.node].in_spare)[piece.start : piece.stop]
    marks, n_left = division.marks[piece.start : piece.stop], 0
    bins.mark(feature.lane, goes_left, rows, marks)
    for i in range(len(marks)):
        n_left += marks[i]
    piece.n_left = n_left
    if piece.count == 1:
        _gather(tree, division, task)


@inlined
def _route_slots(tree: GrowingTree, node: int, goes_left: np.ndarray) -> None:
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
def gather_piece(task: int, thread: int, tree: GrowingTree, division: Division) -> None:
    _gather(tree, division, task)


@inlined
def _gather(tree: GrowingTree, division: Division, index: int) -> None:
    """Move a marked piece to its places in the two children."""
    piece, n_left, left_before = division.pieces[index], 0, 0
    for other in range(piece.first, piece.first + piece.count):
        left_before += division.pieces[other].n_left if other < index else 0
        n_left += division.pieces[other].n_left
    sums = tree.sums[piece.node]
    _move_rows(
        division,
        piece,
        tree.row_array(sums.in_spare),
        tree.row_array(not sums.in_spare),
        sums.start + left_before,
        piece.start + n_left - left_before,
    )
    if index == piece.first:
        left_sums = tree.sums[tree.nodes[piece.node].left]
        right_sums = tree.sums[tree.nodes[piece.node].left + 1]
        left_sums.start, right_sums.stop = sums.start, sums.stop
        left_sums.stop = right_sums.start = sums.start + n_left
        left_sums.in_spare = right_sums.in_spare = not sums.in_spare


@inlined
def _move_rows(
    division: Division,
    piece: np.record,
    source: np.ndarray,
    target: np.ndarray,
    left: int,
    right: int,
) -> None:
    marks, orders, i = division.marks, division.lane_orders, piece.start
    left_stop = left + piece.n_left
    right_stop = right + piece.stop - piece.start - piece.n_left
    # Whole vectors are stored, so each side needs that much room before another piece's rows.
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
