"""Feature bundling: packing several features with few bins into one column of codes.

In a bundle, a code stands for a combination of the members' bins that occurs in the data, so one
addition per row serves them all. A one-hot block becomes the column that it was made from. Unlike
in LightGBM's bundling, the members need not be exclusive, and nothing is lost: each member's own
histogram is a sum of the bundle's slots.
"""

import numpy as np

from veriboost.kernels.tasks import task_rows
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import clear, copy

MAX_CODES = 256
TASK_FEATURES = 128
_BUNDLES_TRIED = 4
_TRIAL_ROWS = 2048  # most combinations that will not fit show it within this many rows
# Unbundling costs additions at every node; sharing saves about one per this many rows.
_ROWS_PER_SAVING = 48


class Bundling(Record):
    """The features that may share a bundle, by candidate. A bundle is named by its first member."""

    def __init__(self, codes: np.ndarray, n_slots: np.ndarray, n_threads: int) -> None:
        self.codes = codes  # (candidates, rows); a first member's become those of its bundle
        self.n_slots = n_slots  # each candidate's bins, and one for missing if it has that
        self.bundle = np.arange(len(codes))
        self.n_codes = n_slots.copy()  # of each bundle
        self.cost = np.zeros(len(codes), np.int64)  # of unbundling each bundle's histogram
        self.slot_of_code = np.tile(np.arange(MAX_CODES, dtype=np.uint16), (len(codes), 1))
        self.scratch = np.empty((n_threads, (3 + MAX_CODES // 2) * MAX_CODES), np.uint16)


@kernel
def bundle_columns(task: int, thread: int, work: Bundling) -> None:
    """Put each of a task's candidates in a recent bundle, or leave it in its own. Writes `work`."""
    first = task * TASK_FEATURES
    for candidate in range(first, min(first + TASK_FEATURES, len(work.codes))):
        tries = 0
        for bundle in range(candidate - 1, first - 1, -1):
            if work.bundle[bundle] == bundle:
                tries += 1
                if tries > _BUNDLES_TRIED or _join(work, bundle, candidate, work.scratch[thread]):
                    break


@inlined
def _join(work: Bundling, bundle: int, candidate: int, scratch: np.ndarray) -> bool:
    """Add the candidate to the bundle if that fits and pays, and return whether it did.

    Writes `work` and `scratch`.
    """
    joint, own = work.codes[bundle], work.codes[candidate]
    n_slots = work.n_slots[candidate]
    old_codes, new_slots, counts = (
        scratch[:MAX_CODES],
        scratch[MAX_CODES:],
        scratch[2 * MAX_CODES :],
    )
    pairs = scratch[3 * MAX_CODES : 3 * MAX_CODES + work.n_codes[bundle] * n_slots]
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
    cost = _count_uncommon(work.slot_of_code[candidate], new_slots[:n_codes], counts)
    for member in range(bundle, candidate):
        if work.bundle[member] == bundle:
            cost += _count_uncommon(work.slot_of_code[member], old_codes, counts)
    if (cost - work.cost[bundle]) * _ROWS_PER_SAVING > len(joint):
        return False
    for row in range(len(joint)):
        joint[row] = pairs[joint[row] * n_slots + own[row]]
    work.bundle[candidate], work.n_codes[bundle], work.cost[bundle] = bundle, n_codes, cost
    for member in range(bundle, candidate):
        if work.bundle[member] == bundle:
            _renumber(work.slot_of_code[member], old_codes, counts)
    copy(new_slots[:n_codes], work.slot_of_code[candidate])
    return True


@compiled
def _mark_pairs(joint: np.ndarray, own: np.ndarray, n_slots: int, pairs: np.ndarray) -> int:
    """Mark the combinations of two columns' codes that occur, and count them. Writes `pairs`."""
    for row in range(len(joint)):
        pairs[joint[row] * n_slots + own[row]] = 1
    count = 0
    for pair in range(len(pairs)):
        count += pairs[pair]
    return count


@compiled
def _count_uncommon(slot_of_code: np.ndarray, codes: np.ndarray, counts: np.ndarray) -> int:
    """Count the codes outside a feature's commonest slot, which is found by subtraction.

    Writes `counts`.
    """
    clear(counts[:MAX_CODES])
    commonest = 0
    for i in range(len(codes)):
        counts[slot_of_code[codes[i]]] += 1
        commonest = max(commonest, counts[slot_of_code[codes[i]]])
    return len(codes) - commonest


@inlined
def _renumber(slot_of_code: np.ndarray, old_codes: np.ndarray, spare: np.ndarray) -> None:
    """Make a member's table follow its bundle's new codes. Writes `slot_of_code` and `spare`."""
    copy(slot_of_code, spare)
    for code in range(len(old_codes)):
        slot_of_code[code] = spare[old_codes[code]]


@kernel
def lay_out_tiles(task: int, thread: int, codes: np.ndarray, width: int, tiles: np.ndarray) -> None:
    """Transpose some rows of the bundles, so that a row's codes lie side by side.

    Writes `tiles`.
    """
    start, stop = task_rows(codes.shape[1], task)
    for first_row in range(start, stop, 512):
        for bundle in range(len(codes)):
            tile, place = tiles[bundle // width], bundle % width
            for row in range(first_row, min(first_row + 512, stop)):
                tile[row * width + place] = codes[bundle, row]
