"""Sorting and searching floats that carry a payload.

An entry is an int64. Its high half is a key, which is an integer that orders as the float does. Its
low half is the payload: a row number, or the bits of a weight.
"""

from typing import Any

import numpy as np

from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record
from veriboost.native.primitives import Vector, clear, copy, reinterpret, where
from veriboost.settings.thresholds import INSERTION_SORT_ENTRIES, NARROW_DIGIT_ENTRIES

_LOW_HALF = 2**32 - 1
_MAGNITUDE = 2**31 - 1
_INSERTION_LIMIT, _NARROW_DIGIT_LIMIT = INSERTION_SORT_ENTRIES.limit, NARROW_DIGIT_ENTRIES.limit
_WIDE_DIGIT_BITS = 11
SORT_COUNTERS = 3 * 2**_WIDE_DIGIT_BITS  # the size of the array that `sort_entries` counts in
HASH_FACTOR = 0x2545F4914F6CDD1D  # the high bits of a key times this are its hash


@inlined
def ordered(bits: Vector) -> Vector:
    """Turn float32 bits into an integer of the same order, or back."""
    return bits ^ ((bits >> 31) & _MAGNITUDE)


def pair_keys(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return integers that sort by group and then by float32 value. This is for numpy's use."""
    keys = ordered((values + np.float32(0)).view(np.int32))
    return (groups.astype(np.int64) << 32) + 2**31 + keys


@inlined
def key_of(value: np.float32) -> int:
    """Return the key of a value."""
    # Adding zero turns -0.0 into 0.0, which it equals.
    return ordered(np.int64(reinterpret(value + np.float32(0), np.int32)))


@inlined
def value_of(key: int) -> np.float32:
    """Return the value of a key."""
    return reinterpret(np.int32(ordered(key)), np.float32)


@inlined
def make_entry(key: int, payload: int) -> int:
    """Pack a key and a payload into an entry."""
    return (key << 32) | (payload & _LOW_HALF)


@inlined
def entry_key(entry: int) -> int:
    """Return an entry's key."""
    return entry >> 32


@inlined
def entry_payload(entry: int) -> int:
    """Return an entry's payload."""
    return entry & _LOW_HALF


@inlined
def swap(items: np.ndarray, i: int, j: int) -> None:
    """Exchange two items. Writes `items`."""
    items[i], items[j] = items[j], items[i]


@inlined
def count_at_most(rising: np.ndarray, value: Any) -> int:
    """Count the values that do not exceed `value`, by a binary search without branches."""
    low, size = 0, len(rising)
    while size > 1:
        half = size >> 1
        low, size = where(rising[low + half] <= value, low + half, low), size - half
    return low + (size > 0 and rising[low] <= value)


class Sorter(Record):
    """The scratch arrays of `sort_entries`, one row for each thread."""

    def __init__(self, n_threads: int, longest: int) -> None:
        self.spare = np.empty((n_threads, longest), np.int64)
        self.counters = np.empty((n_threads, SORT_COUNTERS), np.uint32)

    @inlined
    def sort(self, entries: np.ndarray, thread: int) -> None:
        """Sort by key, keeping equal keys in order. Writes `entries`."""
        sort_entries(entries, self.spare[thread], self.counters[thread])


@compiled
def sort_entries(entries: np.ndarray, spare: np.ndarray, counters: np.ndarray) -> None:
    """Sort by key with a radix sort, which keeps equal keys in order.

    Writes `entries`, and uses `spare` and `counters` as scratch.
    """
    count = len(entries)
    if count <= _INSERTION_LIMIT:
        _insertion_sort(entries)
        return
    digit_bits, n_digits = (_WIDE_DIGIT_BITS, 3) if count > _NARROW_DIGIT_LIMIT else (8, 4)
    clear(counters[: n_digits << digit_bits])
    if n_digits == 3:  # each call has constants, so that its loop over the digits is unrolled
        _count_digits(entries, _WIDE_DIGIT_BITS, 3, counters)
    else:
        _count_digits(entries, 8, 4, counters)
    source, target = entries, spare[:count]
    in_spare = False
    for digit in range(n_digits):
        own = counters[digit << digit_bits :][: 1 << min(digit_bits, 32 - digit * digit_bits)]
        if _distribute(source, target, 32 + digit * digit_bits, own, digit == n_digits - 1):
            source, target = target, source
            in_spare = not in_spare
    if in_spare:
        copy(source, entries)


@inlined
def _insertion_sort(entries: np.ndarray) -> None:
    """Sort a few entries by key, keeping equal keys in order. Writes `entries`."""
    for i in range(1, len(entries)):
        entry, place = entries[i], i
        while place > 0 and entry_key(entries[place - 1]) > entry_key(entry):
            entries[place] = entries[place - 1]
            place -= 1
        entries[place] = entry


@inlined
def _count_digits(
    entries: np.ndarray, digit_bits: int, n_digits: int, counters: np.ndarray
) -> None:
    """Count the values of every digit of the keys in one pass. Writes `counters`."""
    for i in range(len(entries)):
        key = entry_key(entries[i]) & _LOW_HALF
        for digit in range(n_digits):
            value = (key >> (digit * digit_bits)) & ((1 << digit_bits) - 1)
            counters[(digit << digit_bits) + value] += 1


@inlined
def _distribute(
    source: np.ndarray, target: np.ndarray, shift: int, counters: np.ndarray, has_sign: bool
) -> bool:
    """Do one pass of the radix sort, unless all entries share the digit. Return whether it did.

    `counters` has the count of each value of the digit. Writes `target` and `counters`.
    """
    mask, flip = len(counters) - 1, has_sign * (len(counters) >> 1)
    if counters[(source[0] >> shift) & mask] == len(source):
        return False
    place = 0
    for rank in range(len(counters)):
        count = counters[rank ^ flip]
        counters[rank ^ flip] = place
        place += count
    for i in range(len(source)):
        entry = source[i]
        digit = (entry >> shift) & mask
        place = counters[digit]
        counters[digit] = place + 1
        target[place] = entry
    return True
