"""Packing columns with few bins into shared lanes.

A lane is one column of codes. In a shared lane, a code stands for a combination of its features'
bins that occurs in the data, so one addition per row serves them all. A one-hot block becomes the
column it was made from.
"""

import numpy as np

from veriboost.kernels.tasks import task_rows
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import clear, copy

MAX_CODES = 256
TASK_FEATURES = 128
_LANES_TRIED = 4
_TRIAL_ROWS = 2048  # most combinations that will not fit show it within this many rows
# Taking a lane apart costs additions at every node; sharing saves about one per this many rows.
_ROWS_PER_SAVING = 48


class Bundles(Record):
    """Candidates for sharing, by their row of the codes. A lane is named by its first."""

    n_slots: np.ndarray  # each candidate's bins, and one for missing if it has that
    lane: np.ndarray
    n_codes: np.ndarray  # of each lane
    cost: np.ndarray  # of taking each lane apart
    slot_of_code: np.ndarray  # (candidates, MAX_CODES)


@kernel
def bundle_columns(
    task: int, thread: int, codes: np.ndarray, bundles: Bundles, scratch: np.ndarray
) -> None:
    """Put each of a task's candidates in a recent lane or a new one, rewriting `codes`."""
    first = task * TASK_FEATURES
    for candidate in range(first, min(first + TASK_FEATURES, len(codes))):
        bundles.lane[candidate] = candidate
        bundles.n_codes[candidate] = bundles.n_slots[candidate]
        for code in range(bundles.n_slots[candidate]):
            bundles.slot_of_code[candidate, code] = code
        tries = 0
        for lane in range(candidate - 1, first - 1, -1):
            if bundles.lane[lane] == lane:
                tries += 1
                if tries > _LANES_TRIED or _join(codes, bundles, lane, candidate, scratch[thread]):
                    break


@inlined
def _join(
    codes: np.ndarray, bundles: Bundles, lane: int, candidate: int, scratch: np.ndarray
) -> bool:
    """Add the candidate to the lane if that fits and pays, and return whether it did."""
    joint, own = codes[lane], codes[candidate]
    n_slots = bundles.n_slots[candidate]
    old_codes, new_slots, tally = scratch[:MAX_CODES], scratch[MAX_CODES:], scratch[2 * MAX_CODES :]
    pairs = scratch[3 * MAX_CODES : 3 * MAX_CODES + bundles.n_codes[lane] * n_slots]
    clear(pairs)
    if _mark_pairs(joint[: min(_TRIAL_ROWS, len(joint))], own, n_slots, pairs) > MAX_CODES:
        return False
    if _mark_pairs(joint, own, n_slots, pairs) > MAX_CODES:
        return False
    n_codes = 0
    for pair in range(len(pairs)):
        if pairs[pair]:
            old_codes[n_codes], new_slots[n_codes] = divmod(pair, n_slots)
            pairs[pair] = n_codes
            n_codes += 1
    old_codes = old_codes[:n_codes]
    cost = _count_uncommon(bundles.slot_of_code[candidate], new_slots[:n_codes], tally)
    for member in range(lane, candidate):
        if bundles.lane[member] == lane:
            cost += _count_uncommon(bundles.slot_of_code[member], old_codes, tally)
    if (cost - bundles.cost[lane]) * _ROWS_PER_SAVING > len(joint):
        return False
    for row in range(len(joint)):
        joint[row] = pairs[joint[row] * n_slots + own[row]]
    bundles.lane[candidate], bundles.n_codes[lane], bundles.cost[lane] = lane, n_codes, cost
    for member in range(lane, candidate):
        if bundles.lane[member] == lane:
            _renumber(bundles.slot_of_code[member], old_codes, tally)
    copy(new_slots[:n_codes], bundles.slot_of_code[candidate])
    return True


@compiled
def _mark_pairs(joint: np.ndarray, own: np.ndarray, n_slots: int, pairs: np.ndarray) -> int:
    for row in range(len(joint)):
        pairs[joint[row] * n_slots + own[row]] = 1
    count = 0
    for pair in range(len(pairs)):
        count += pairs[pair]
    return count


@compiled
def _count_uncommon(slot_of_code: np.ndarray, codes: np.ndarray, tally: np.ndarray) -> int:
    """Count the codes outside a feature's commonest slot, which is found by subtraction."""
    clear(tally[:MAX_CODES])
    commonest = 0
    for i in range(len(codes)):
        tally[slot_of_code[codes[i]]] += 1
        commonest = max(commonest, tally[slot_of_code[codes[i]]])
    return len(codes) - commonest


@inlined
def _renumber(slot_of_code: np.ndarray, old_codes: np.ndarray, spare: np.ndarray) -> None:
    copy(slot_of_code, spare)
    for code in range(len(old_codes)):
        slot_of_code[code] = spare[old_codes[code]]


@kernel
def lay_out_tiles(task: int, thread: int, lanes: np.ndarray, width: int, tiles: np.ndarray) -> None:
    """Copy some rows of the lanes into tiles, in which a row's codes lie side by side."""
    start, stop = task_rows(lanes.shape[1], task)
    for first_row in range(start, stop, 512):
        for lane in range(len(lanes)):
            tile, place = tiles[lane // width], lane % width
            for row in range(first_row, min(first_row + 512, stop)):
                tile[row * width + place] = lanes[lane, row]
