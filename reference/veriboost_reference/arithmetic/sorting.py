"""The order in which xgboost's sort leaves equal values.

A value's weights are added up in single precision, so their order shows in its rank, and now and
then in a cut. The sort is GCC's introsort: quicksort, which gives way to heapsort where it has
made little headway, and leaves short stretches to a stable sort.
"""

from collections.abc import Sequence

WeightedValue = tuple[float, float]

SHORT = 16


def introsort(column: Sequence[WeightedValue]) -> list[WeightedValue]:
    """Sort by value. Ties keep their order only in a short column.

    >>> [weight for _, weight in introsort([(7, weight) for weight in range(17)])]
    [8, 16, 15, 14, 13, 12, 11, 10, 9, 0, 7, 6, 5, 4, 3, 2, 1]
    """
    return quicksort(column, patience=2 * (len(column).bit_length() - 1))


def quicksort(column: Sequence[WeightedValue], patience: int) -> list[WeightedValue]:
    if len(column) <= SHORT:
        return sorted(column, key=lambda pair: pair[0])
    if patience == 0:
        return heapsort(column)
    low, high = partition(column)
    return quicksort(low, patience - 1) + quicksort(high, patience - 1)


def median_place(column: Sequence[WeightedValue]) -> int:
    """Return where the median of the second, the middle and the last value stands."""
    second, middle, last = 1, len(column) // 2, len(column) - 1
    lower, upper = (second, middle) if column[second][0] < column[middle][0] else (middle, second)
    if column[upper][0] < column[last][0]:
        return upper
    return last if column[lower][0] < column[last][0] else lower


def partition(column: Sequence[WeightedValue]) -> tuple[list[WeightedValue], list[WeightedValue]]:
    """Put the pivot first, then close in from both ends, exchanging what is on the wrong side.

    A value that equals the pivot counts as wrong on either side.
    """
    pairs, place = list(column), median_place(column)
    pairs[0], pairs[place] = pairs[place], pairs[0]
    pivot, left, right = pairs[0][0], 1, len(pairs) - 1
    while True:
        while pairs[left][0] < pivot:
            left += 1
        while pairs[right][0] > pivot:
            right -= 1
        if left >= right:
            return pairs[:left], pairs[left:]
        pairs[left], pairs[right] = pairs[right], pairs[left]
        left, right = left + 1, right - 1


def heapsort(column: Sequence[WeightedValue]) -> list[WeightedValue]:
    """Arrange a heap, then move its largest value behind it until none is left.

    >>> heapsort([(7, 1), (5, 2), (7, 3), (7, 4)])
    [(5, 2), (7, 4), (7, 1), (7, 3)]
    """
    heap = list(column)
    for place in reversed(range(len(heap) // 2)):
        sink(heap, place, size=len(heap))
    for size in reversed(range(1, len(heap))):
        heap[0], heap[size] = heap[size], heap[0]
        sink(heap, 0, size)
    return heap


def sink(heap: list[WeightedValue], place: int, size: int) -> None:
    """Move a value down past every child that is as large. Of equal children, take the right."""
    while (child := 2 * place + 1) < size:
        if child + 1 < size and heap[child + 1][0] >= heap[child][0]:
            child += 1
        if heap[child][0] < heap[place][0]:
            return
        heap[place], heap[child] = heap[child], heap[place]
        place = child
