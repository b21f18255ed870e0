"""Binning sorted columns again, when their cuts have moved only a little."""

import numpy as np

from veriboost.kernels.columns.blocks import Blocks
from veriboost.kernels.sorting import entry_key, entry_payload, key_of
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import clear, prefetch

_ABOVE_ALL = 2**31  # keys
_BINS_AHEAD = 4


class Recoding(Record):
    """Every cell's code under the latest cuts, and where each of their bins ends in its column."""

    def __init__(self, blocks: Blocks, n_rows: int, most_bins: int, dtype: np.dtype) -> None:
        n_features = len(blocks.lengths)
        self.blocks = blocks
        self.codes = np.empty((n_features, n_rows), dtype)
        self.n_bins = np.zeros(n_features, np.int64)
        self.ends = np.zeros((n_features, most_bins), np.int32)


@kernel
def recode(task: int, thread: int, work: Recoding, starts: np.ndarray, cuts: np.ndarray) -> None:
    """Bring the codes of one task's features up to date with these cuts.

    Writes `work`. Reference: `method.sketch.bin_value`.
    """
    for feature in work.blocks.task_features(task):
        column, codes, ends = work.blocks.column(feature), work.codes[feature], work.ends[feature]
        own = cuts[starts[feature] : starts[feature + 1]]
        if len(own) != work.n_bins[feature] and len(column) < len(codes):
            for row in range(len(codes)):  # the code of missing values has changed
                codes[row] = len(own)
            clear(ends)
        work.n_bins[feature], start, old_start = len(own), 0, 0
        for code in range(len(own)):
            prefetch(column, ends[min(code + _BINS_AHEAD, len(ends) - 1)])
            limit = key_of(own[code]) if code + 1 < len(own) else _ABOVE_ALL
            start = _fill_bin(column, start, limit, range(old_start, ends[code]), code, codes)
            old_start, ends[code] = ends[code], start
        clear(ends[len(own) :])


@inlined
def _fill_bin(
    column: np.ndarray, position: int, limit: int, old: range, code: int, codes: np.ndarray
) -> int:
    """Give a code to the entries from `position` with keys below a limit, and return their end.

    Those in the range `old` have it already. Writes `codes`.
    """
    while position < len(column) and entry_key(column[position]) < limit:
        codes[entry_payload(column[position])] = code
        position += 1
        if old.start < position < old.stop:
            position = old.stop
            while entry_key(column[position - 1]) >= limit:
                position -= 1
    return position
