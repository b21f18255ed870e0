"""Dividing the rows of the nodes that have just split between their children, in order."""

import numpy as np

from veriboost.kernels.bitsets import contains
from veriboost.kernels.growing.state import DIVIDE, GATHER, Growth
from veriboost.kernels.histograms.sources import NONE, BinLayout, Bins
from veriboost.kernels.tasks import MAX_TASKS, MIN_TASK_ROWS, part
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import struct
from veriboost.native.primitives import copy

# A stretch of one node's rows.
PIECE = struct(
    node=np.int32,
    start=np.int32,
    stop=np.int32,
    first=np.int32,  # the node's first piece
    count=np.int32,  # how many pieces the node has
    n_left=np.int32,
)


@kernel
def plan_partition(_task: int, _thread: int, tree: Growth, pieces: np.ndarray) -> None:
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
    tree: Growth,
    layout: BinLayout,
    bins: Bins,
    pieces: np.ndarray,
    routes: np.ndarray,
) -> None:
    """Divide a piece into `spare_rows`. `routes` is scratch, two rows for each thread."""
    piece = pieces[task]
    feature = layout.features[tree.splits[piece.node].feature]
    goes_left = routes[2 * thread][: feature.n_bins + 1]
    _route_slots(tree, piece.node, goes_left)
    if feature.bundle != NONE:
        by_slot, goes_left = goes_left, routes[2 * thread + 1]
        for code in range(feature.n_codes):
            goes_left[code] = by_slot[layout.slot_of_code[feature.bundle, code]]
    rows, spare = tree.rows[piece.start : piece.stop], tree.spare_rows[piece.start : piece.stop]
    piece.n_left = bins.divide(feature.lane, goes_left, rows, spare)
    if piece.count == 1:
        _gather(tree, pieces, task)


@inlined
def _route_slots(tree: Growth, node: int, goes_left: np.ndarray) -> None:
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
def gather_piece(task: int, thread: int, tree: Growth, pieces: np.ndarray) -> None:
    _gather(tree, pieces, task)


@inlined
def _gather(tree: Growth, pieces: np.ndarray, index: int) -> None:
    """Move a divided piece to its places in the two children."""
    piece, n_left, left_before = pieces[index], 0, 0
    for other in range(piece.first, piece.first + piece.count):
        left_before += pieces[other].n_left if other < index else 0
        n_left += pieces[other].n_left
    sums, divided = tree.sums[piece.node], tree.spare_rows[piece.start : piece.stop]
    copy(divided[: piece.n_left], tree.rows[sums.start + left_before :])
    right = tree.rows[piece.start + n_left - left_before :]
    for i in range(len(divided) - piece.n_left):
        right[i] = divided[len(divided) - 1 - i]
    if index == piece.first:
        left_sums = tree.sums[tree.nodes[piece.node].left]
        right_sums = tree.sums[tree.nodes[piece.node].left + 1]
        left_sums.start, right_sums.stop = sums.start, sums.stop
        left_sums.stop = right_sums.start = sums.start + n_left
