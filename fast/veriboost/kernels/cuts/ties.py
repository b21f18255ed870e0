"""Sorting weighted values so that each value's weights add up as in xgboost.

They are added in float32, in the order that GCC's introsort leaves ties in. That sort ends with
a stable pass, so only its earlier moves are made here, and only where they can change a sum.
"""

import numpy as np

from veriboost.kernels.sorting import entry_key, entry_payload, sort_entries
from veriboost.native.kernel import compiled, inlined
from veriboost.native.primitives import copy, reinterpret

_SHORT = 16  # quicksort leaves ranges up to this length alone
_EXACT_WHOLE_NUMBERS = np.float32(2**24)


@inlined
def weight_of(entry: int) -> np.float32:
    """Return the weight that is an entry's payload."""
    return reinterpret(np.int32(entry_payload(entry)), np.float32)


@inlined
def sort_weighted(entries: np.ndarray, spare: np.ndarray, counters: np.ndarray) -> None:
    """Sort by key, leaving ties in an order that adds up to the same sums as GCC's.

    Writes `entries`, and uses `counters` and `spare`, which is twice as long, as scratch.
    Reference: `arithmetic.sorting.introsort`.
    """
    count = len(entries)
    unsorted = spare[count : 2 * count]
    copy(entries, unsorted)
    sort_entries(entries, spare, counters)
    if not _sums_are_exact(entries) and _has_three_alike(entries):
        copy(unsorted, entries)
        _sort_roughly(entries, spare)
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


@compiled
def _sort_roughly(entries: np.ndarray, stack: np.ndarray) -> None:
    """Partition down to short ranges. One that takes too many levels goes to heapsort.

    Writes `entries` and `stack`. Reference: `arithmetic.sorting.quicksort`.
    """
    depth_left = 0
    while len(entries) >> (depth_left // 2) > 1:
        depth_left += 2
    start, stop, top = 0, len(entries), 0
    while stop - start > _SHORT or top:
        if stop - start <= _SHORT:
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
