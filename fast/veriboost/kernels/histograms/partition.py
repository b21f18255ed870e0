"""Dividing the rows of the nodes that have just split between their children, keeping their order.

A large node is cut into pieces, which threads share. Each piece is divided into its own range of
the spare rows, and copied back once all pieces know how many of their rows go left.
"""

import numpy as np

from veriboost.kernels.bitsets import contains
from veriboost.kernels.growing.state import DIVIDE, GATHER, GrowingTree
from veriboost.kernels.histograms.bin_matrix import NONE, BinLayout, BinMatrix
from veriboost.kernels.histograms.planning import MOST_PAIRS
from veriboost.kernels.tasks import MAX_TASKS, MIN_TASK_ROWS, part
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record, aligned_rows, struct
from veriboost.native.primitives import convert, copy, load, permute, store

# A range of one node's rows.
_PIECE = struct(
    node=np.int32,
    start=np.int32,
    stop=np.int32,
    first=np.int32,  # the node's first piece
    count=np.int32,  # how many pieces the node has
    n_left=np.int32,
)
_PIECES_FOR_A_THREAD = 8
_LANES = 8
_LANE_SETS = np.arange(2**_LANES)[:, None] >> np.arange(_LANES) & 1
# For each set of a vector's lanes, given by its bits: those lanes, and then the others backwards.
_LANE_ORDERS = np.argsort(np.where(_LANE_SETS, np.arange(_LANES), 2 * _LANES - np.arange(_LANES)))


class Partition(Record):
    """The pieces of the current step, and the scratch space for dividing them."""

    def __init__(self, tree: GrowingTree, layout: BinLayout, bins: BinMatrix) -> None:
        n_threads, most_codes = len(tree.best), int(layout.features["n_codes"].max())
        self.tree, self.layout, self.spare_codes = tree, layout, bins.spare_codes()
        self.lane_orders = _LANE_ORDERS.astype(np.uint8).ravel()
        self.lane_counts = _LANE_SETS.sum(axis=1, dtype=np.uint8)
        n_pieces = min(_PIECES_FOR_A_THREAD * n_threads, MAX_TASKS)
        self.piece_rows = max(2 * MIN_TASK_ROWS, len(tree.rows) // n_pieces + 1)
        self.pieces = np.empty(MAX_TASKS + MOST_PAIRS, _PIECE)
        self.waiting = np.empty(MAX_TASKS + 1, np.int32)  # the pieces of nodes that have several
        self.routes = aligned_rows(2 * n_threads, most_codes + 1, np.uint8)  # two by thread


@kernel
def plan_partition(_task: int, _thread: int, work: Partition) -> None:
    """Cut the nodes into pieces, and list those that must wait for a second phase.

    Writes `work.pieces`, `work.waiting` and `work.tree.task_counts`.
    """
    tree, n_pieces, n_waiting = work.tree, 0, 0
    for i in range(tree.progress[0].n_splitting):
        sums, first = tree.sums[tree.splitting[i]], n_pieces
        count = max(1, (sums.stop - sums.start) // work.piece_rows)
        for index in range(count):
            piece = work.pieces[n_pieces]
            start, stop = part(sums.stop - sums.start, count, index)
            piece.start, piece.stop = sums.start + start, sums.start + stop
            piece.node, piece.first, piece.count = tree.splitting[i], first, count
            work.waiting[n_waiting] = n_pieces
            n_pieces, n_waiting = n_pieces + 1, n_waiting + (count > 1)
    tree.task_counts[DIVIDE], tree.task_counts[GATHER] = n_pieces, n_waiting


@kernel
def divide_piece(task: int, thread: int, work: Partition, bins: BinMatrix) -> None:
    """Divide a piece's rows, and copy them back at once if no other piece has a say in where.

    Writes `work`, and what `gather_piece` does. Reference: `method.growing.split_leaf`.
    """
    tree, piece = work.tree, work.pieces[task]
    rows, spare = tree.rows[piece.start : piece.stop], tree.spare_rows[piece.start : piece.stop]
    feature = work.layout.features[tree.splits[piece.node].feature]
    codes = bins.codes_by_row(feature, rows, work.spare_codes)
    piece.n_left = _divide(work, codes, _route_codes(work, piece.node, thread), rows, spare)
    if piece.count == 1:
        _gather(work, task)


@inlined
def _route_codes(work: Partition, node: int, thread: int) -> np.ndarray:
    """Return whether each code of a split's bundle goes left. Writes `work.routes`."""
    feature = work.layout.features[work.tree.splits[node].feature]
    by_slot, by_code = work.routes[2 * thread][: feature.n_bins + 1], work.routes[2 * thread + 1]
    _route_slots(work.tree, node, by_slot)
    if feature.member == NONE:
        return by_slot
    slot_of_code = work.layout.slot_of_code[feature.member]
    for code in range(feature.n_codes):
        by_code[code] = by_slot[slot_of_code[code]]
    return by_code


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


@inlined
def _divide(
    work: Partition, codes: np.ndarray, goes_left: np.ndarray, rows: np.ndarray, spare: np.ndarray
) -> int:
    """List the rows that go left from the front of `spare`, and the others from its back.

    One vector serves both ends, and what does not belong at an end is overwritten later.
    Returns how many go left. Writes `spare`.
    """
    left, right, head = 0, len(rows), len(rows) % _LANES
    for i in range(head):
        spare[left] = spare[right - 1] = rows[i]
        is_left = goes_left[codes[rows[i]]]
        left, right = left + is_left, right + is_left - 1
    orders, counts = work.lane_orders, work.lane_counts
    for i in range(head, len(rows), _LANES):
        lanes = 0
        for lane in range(_LANES - 1, -1, -1):
            lanes = 2 * lanes + goes_left[codes[rows[i + lane]]]
        order = convert(load(orders, _LANES * lanes, _LANES), np.int32)
        divided, n_left = permute(load(rows, i, _LANES), order), counts[lanes]
        store(spare, left, divided)
        store(spare, right - _LANES, divided)
        left, right = left + n_left, right + n_left - _LANES
    return left


@kernel
def gather_piece(task: int, thread: int, work: Partition) -> None:
    """Copy back one piece of a large node. Writes the rows and `sums` of `work.tree`."""
    _gather(work, work.waiting[task])


@compiled
def _gather(work: Partition, index: int) -> None:
    """Copy a divided piece to its places in the two children. Writes `work.tree`."""
    tree, piece, n_left, left_before = work.tree, work.pieces[index], 0, 0
    for other in range(piece.first, piece.first + piece.count):
        left_before = n_left if other == index else left_before
        n_left += work.pieces[other].n_left
    spare = tree.spare_rows[piece.start : piece.stop]
    copy(spare[: piece.n_left], tree.rows[tree.sums[piece.node].start + left_before :])
    _copy_backwards(spare[piece.n_left :], tree.rows[piece.start + n_left - left_before :])
    if index == piece.first:
        tree.give_rows_to_children(piece.node, n_left)


@inlined
def _copy_backwards(source: np.ndarray, target: np.ndarray) -> None:
    """Copy all of `source` to the start of `target`, last item first. Writes `target`."""
    for i in range(len(source)):
        target[i] = source[len(source) - 1 - i]
