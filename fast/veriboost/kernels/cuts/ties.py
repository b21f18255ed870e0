"""Sorting weighted values so that each value's weights add up as in xgboost.

They are added in float32, in the order that the C++ library's introsort leaves ties in. That sort
is stable on short ranges, so only its earlier moves are made here, where they can change a sum.
"""

import numpy as np

from veriboost.kernels.sorting import entry_key, entry_payload, sort_entries, swap
from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record
from veriboost.native.primitives import copy, reinterpret
from veriboost.settings.platforms import Platform

_GNU_SHORT, _MICROSOFT_SHORT = 16, 32  # quicksort leaves ranges up to this length alone
_EXACT_WHOLE_NUMBERS = np.float32(2**24)


@inlined
def weight_of(entry: int) -> np.float32:
    """Return the weight that is an entry's payload."""
    return reinterpret(np.int32(entry_payload(entry)), np.float32)


class Introsort(Record):
    """The moves of one library's `std::sort`, down to short ranges."""

    def sort_roughly(self, entries: np.ndarray, stack: np.ndarray) -> None:
        """A range that takes too many levels goes to heapsort. Writes `entries` and `stack`."""
        raise NotImplementedError


@inlined
def sort_weighted(
    entries: np.ndarray, spare: np.ndarray, counters: np.ndarray, introsort: Introsort
) -> None:
    """Sort by key, leaving ties in an order that adds up to the same sums as the library's.

    Writes `entries`, and uses `counters` and `spare`, which is twice as long, as scratch.
    Reference: `platforms.linux.Linux.sort`.
    """
    count = len(entries)
    unsorted = spare[count : 2 * count]
    copy(entries, unsorted)
    sort_entries(entries, spare, counters)
    if not _sums_are_exact(entries) and _has_three_alike(entries):
        copy(unsorted, entries)
        introsort.sort_roughly(entries, spare)
        sort_entries(entries, spare, counters)


@inlined
def _sums_are_exact(entries: np.ndarray) -> bool:
    """Say whether the weights are whole numbers so small that they add up alike in any order."""
    limit, n_whole = _EXACT_WHOLE_NUMBERS / np.float32(len(entries)), 0
    for i in range(len(entries)):
        weight = weight_of(entries[i])
        n_whole += (weight < limit) & (weight == np.floor(weight))
    return n_whole == len(entries)


@inlined
def _has_three_alike(rising: np.ndarray) -> bool:
    """Say whether a key occurs three times. Two numbers have the same sum in either order."""
    n_triples = 0
    for i in range(2, len(rising)):
        n_triples += entry_key(rising[i - 2]) == entry_key(rising[i])
    return n_triples > 0


class GnuIntrosort(Introsort):
    """That of libstdc++. Reference: `arithmetic.sorting.quicksort`."""

    @compiled
    def sort_roughly(self, entries: np.ndarray, stack: np.ndarray) -> None:
        depth_left = 0
        while len(entries) >> (depth_left // 2) > 1:
            depth_left += 2
        start, stop, top = 0, len(entries), 0
        while stop - start > _GNU_SHORT or top:
            if stop - start <= _GNU_SHORT:
                top -= 2
                start, stop, depth_left = stop, stack[top], stack[top + 1]
            elif depth_left == 0:
                _heapsort(entries[start:stop])
                start = stop
            else:
                depth_left -= 1
                stack[top], stack[top + 1] = stop, depth_left
                stop, top = start + _partition(entries[start:stop]), top + 2


@inlined
def _partition(entries: np.ndarray) -> int:
    """Divide around a median of three, and return the length of the lower part.

    Writes `entries`. Reference: `arithmetic.sorting.partition`.
    """
    left, middle, right = 1, len(entries) >> 1, len(entries) - 1
    rises = entry_key(entries[left]) < entry_key(entries[middle])
    lower, upper = (left, middle) if rises else (middle, left)
    last = entry_key(entries[right])
    median = right if entry_key(entries[lower]) < last else lower
    median = upper if entry_key(entries[upper]) < last else median
    entries[0], entries[median] = entries[median], entries[0]
    pivot = entry_key(entries[0])
    while True:
        while entry_key(entries[left]) < pivot:
            left += 1
        while entry_key(entries[right]) > pivot:
            right -= 1
        if left >= right:
            return left
        entries[left], entries[right] = entries[right], entries[left]
        left, right = left + 1, right - 1


class MicrosoftIntrosort(Introsort):
    """That of Microsoft's library. Reference: `arithmetic.three_way_sorting.three_way_sort`."""

    @compiled
    def sort_roughly(self, entries: np.ndarray, stack: np.ndarray) -> None:
        start, stop, patience, top = 0, len(entries), len(entries), 0
        while stop - start > _MICROSOFT_SHORT or top:
            if stop - start <= _MICROSOFT_SHORT:
                top -= 3
                start, stop, patience = stack[top], stack[top + 1], stack[top + 2]
            elif patience == 0:
                _heapsort(entries[start:stop])
                start = stop
            else:
                patience = patience // 2 + patience // 4
                first, after = _partition_in_three(entries[start:stop])
                stack[top], stack[top + 1], stack[top + 2] = start + after, stop, patience
                stop, top = start + first, top + 3


@compiled
def _order(entries: np.ndarray, low: int, middle: int, high: int) -> None:
    """Put three places in order of their keys. Writes `entries`."""
    if entry_key(entries[middle]) < entry_key(entries[low]):
        swap(entries, low, middle)
    if entry_key(entries[high]) < entry_key(entries[middle]):
        swap(entries, middle, high)
        if entry_key(entries[middle]) < entry_key(entries[low]):
            swap(entries, low, middle)


@inlined
def _centre_pivot(entries: np.ndarray) -> int:
    """Move a median of three, or of three medians, to the middle, and return its key."""
    middle, last = len(entries) // 2, len(entries) - 1
    step = len(entries) // 8 if last > 40 else 0
    if step:
        _order(entries, 0, step, 2 * step)
        _order(entries, middle - step, middle, middle + step)
        _order(entries, last - 2 * step, last - step, last)
    _order(entries, step, middle, last - step)
    return entry_key(entries[middle])


@inlined
def _partition_in_three(entries: np.ndarray) -> tuple[int, int]:
    """Divide around a pivot, and return the range of its equals.

    Writes `entries`. Reference: `arithmetic.three_way_sorting.Partition`.
    """
    pivot, count = _centre_pivot(entries), len(entries)
    first = down = count // 2
    after = up = first + 1
    while True:
        while up < count and entry_key(entries[up]) >= pivot:
            if entry_key(entries[up]) == pivot:
                swap(entries, after, up)
                after += 1
            up += 1
        while down > 0 and entry_key(entries[down - 1]) <= pivot:
            down -= 1
            if entry_key(entries[down]) == pivot:
                first -= 1
                swap(entries, first, down)
        if down > 0 and up < count:
            swap(entries, up, down - 1)
            up, down = up + 1, down - 1
        elif up < count:
            swap(entries, first, after if after < up else first)
            swap(entries, first, up)
            first, after, up = first + 1, after + 1, up + 1
        elif down > 0:
            first, after, down = first - 1, after - 1, down - 1
            swap(entries, down, first)
            swap(entries, first, after)
        else:
            return first, after


def introsort_of(platform: Platform) -> Introsort:
    """Return a platform's sort. LLVM's is not imitated."""
    return MicrosoftIntrosort() if platform.cpp_library == "microsoft" else GnuIntrosort()


@inlined
def _heapsort(heap: np.ndarray) -> None:
    """Sort by key. Writes `heap`. Reference: `arithmetic.sorting.heapsort`."""
    for place in range((len(heap) >> 1) - 1, -1, -1):
        _sink(heap, place, len(heap))
    for size in range(len(heap) - 1, 0, -1):
        heap[0], heap[size] = heap[size], heap[0]
        _sink(heap, 0, size)


@inlined
def _sink(heap: np.ndarray, place: int, size: int) -> None:
    """Move an entry down to its place. Writes `heap`. Reference: `arithmetic.sorting.sink`."""
    entry, child = heap[place], 2 * place + 1
    while child < size:
        child += child + 1 < size and entry_key(heap[child + 1]) >= entry_key(heap[child])
        if entry_key(heap[child]) < entry_key(entry):
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = entry
