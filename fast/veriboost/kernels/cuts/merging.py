"""Merging two quantile summaries.

A merged entry is the sum of what each summary knows of its value. That is its own entry if it has
the value. If not, it is the *gap* in which the value falls: an entry without weight, whose ranks
run from after the entry below to before the one above.
"""

import numpy as np

from veriboost.kernels.cuts.summaries import ENTRY, set_entry
from veriboost.kernels.sorting import ordered
from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record
from veriboost.native.primitives import (
    Vector,
    copy,
    load,
    reinterpret,
    shuffle,
    splat,
    store,
    view,
    where,
)

PADDING = 4  # entries after the end of a summary that a merge may touch
# Picks among the sixteen fields of four entries.
_VALUES = (0, 4, 8, 12)
_WEIGHTS = tuple(lane | 3 for lane in range(16))
_ONE_ENTRY_EARLIER = tuple(range(12, 28))


class Merger(Record):
    """Each thread's gaps and keys of two summaries. `rounds` says whether ranks can be inexact."""

    def __init__(self, n_threads: int, size: int, rounds: bool) -> None:
        self.gaps = np.empty((n_threads, 2, size + PADDING), ENTRY)
        self.keys = np.empty((n_threads, 2, size + PADDING + 1), np.int32)
        self.fields = np.arange(16, dtype=np.int32) % 4
        self.rounds = rounds

    @compiled
    def merge(
        self,
        first: np.ndarray,
        n_first: int,
        second: np.ndarray,
        n_second: int,
        out: np.ndarray,
        thread: int,
    ) -> int:
        """Summarise two sets of rows together, and return the length.

        Writes `out`, and a sentinel after the end of `first` and of `second`.
        Reference: `method.sketch.merge`, `releases.summaries.merge_and_repair`.
        """
        if n_first == 0 or n_second == 0:
            copy(second[:n_second] if n_first == 0 else first[:n_first], out)
            return n_first + n_second
        a_gaps, b_gaps = self.gaps[thread, 0], self.gaps[thread, 1]
        a_keys, b_keys = self.keys[thread, 0], self.keys[thread, 1]
        _list_gaps(first, n_first, self.fields, a_gaps, a_keys)
        _list_gaps(second, n_second, self.fields, b_gaps, b_keys)
        a, b, i, j, count = a_keys[0], b_keys[0], 0, 0, 0
        while i + j < n_first + n_second:
            has_a, has_b = a <= b, b <= a
            ours = _as_vector(where(has_a, first, a_gaps), i)
            theirs = _as_vector(where(has_b, second, b_gaps), j)
            least = where(ours < theirs, ours, theirs)  # a gap has the value above it
            store(view(out, np.float32), 4 * count, shuffle(least, ours + theirs, (0, 5, 6, 7)))
            # The next keys are read before it is known whether they are needed.
            a, b = where(has_a, a_keys[i + 1], a), where(has_b, b_keys[j + 1], b)
            i, j, count = i + has_a, j + has_b, count + 1
        if self.rounds:
            _repair(out[:count])
        return count


@inlined
def _as_vector(summary: np.ndarray, index: int) -> Vector:
    """Return an entry's four fields."""
    return load(view(summary, np.float32), 4 * index, 4)


@compiled
def _list_gaps(
    summary: np.ndarray, length: int, fields: np.ndarray, gaps: np.ndarray, keys: np.ndarray
) -> None:
    """List each entry's key and the gap below it, four at a time, up to an infinite last entry.

    Writes that entry, `gaps` and `keys`.
    """
    set_entry(summary[length], np.inf, 0, summary[length - 1].high, 0)
    field, earlier = load(fields, 0, 16), splat(np.float32(0), 16)
    for i in range(0, length + 1, 4):
        entries = load(view(summary, np.float32), 4 * i, 16)
        weights = shuffle(entries, entries, _WEIGHTS)
        after, before = entries + weights, entries - weights
        ranks = where(field == 1, shuffle(earlier, after, _ONE_ENTRY_EARLIER), before)
        gap = where(field == 0, entries, where(field == 3, 0, ranks))
        store(view(gaps, np.float32), 4 * i, gap)
        store(keys, i, ordered(reinterpret(shuffle(entries, entries, _VALUES), np.int32)))
        earlier = after


@inlined
def _repair(summary: np.ndarray) -> None:
    """Undo what rounding has done to the order of the ranks.

    Writes `summary`. Reference: `releases.summaries.repair`.
    """
    low = high = np.float32(0)
    for i in range(len(summary)):
        entry = summary[i]
        entry.low = low = max(low, entry.low)
        entry.high = high = max(high, max(entry.high, low + entry.weight))
