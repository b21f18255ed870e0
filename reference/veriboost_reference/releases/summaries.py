"""How xgboost builds a column's summary: streamed through levels, or from the sorted column.

Ranks are `Float32`, so the textbook's `merge` and `prune` run here in single precision.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..arithmetic.float32 import Float32, f32
from ..method.sketch import Entry, Summary, WeightedValue, merge, nearest, prune, summarise
from ..platforms import Linux


def capacity(count: int, epsilon: float) -> int:
    """Return the size at which summaries of `count` values keep their rank error below ε.

    Each level adds its own error, so a sketch of more levels needs larger summaries.

    >>> capacity(10, epsilon=1 / 8), capacity(100, epsilon=1 / 8), capacity(5, epsilon=1 / 8)
    (9, 25, 5)
    """
    levels = 1
    while True:
        size = min(count, math.ceil(levels / epsilon) + 1)
        if 2**levels * size >= count:
            return size
        levels += 1


def buffers(column: Sequence[WeightedValue], slots: int) -> Iterator[list[WeightedValue]]:
    """Cut the rows into buffers. Weight 0 takes no slot, and a run of one value takes one.

    >>> list(buffers([(5, 1), (5, 1), (6, 0), (7, 1), (5, 1)], slots=2))
    [[(5, 2.0), (7, 1.0)], [(5, 1.0)]]
    """
    buffer: list[WeightedValue] = []
    for value, weight in column:
        if weight == 0:
            continue
        if buffer and buffer[-1][0] == value:
            buffer[-1] = (value, buffer[-1][1] + weight)
            continue
        if len(buffer) == slots:
            yield buffer
            buffer = []
        buffer.append((value, Float32(weight)))
    yield buffer


def repair(summary: Summary) -> Summary:
    """Undo what rounding did in a merge: ranks must not fall, nor a range be below its weight.

    >>> repair([Entry(50, low=3, high=9, weight=1), Entry(60, low=2, high=4, weight=2)])[1]
    Entry(value=60, low=3, high=9, weight=2)
    """
    repaired: Summary = []
    low: float = 0
    high: float = 0
    for entry in summary:
        low = max(entry.low, low)
        high = max(entry.high, high, low + entry.weight)
        repaired.append(Entry(entry.value, low, high, entry.weight))
    return repaired


def merge_and_repair(first: Summary, second: Summary) -> Summary:
    return repair(merge(first, second)) if first and second else first or second


def carry(levels: list[Summary], summary: Summary, size: int) -> None:
    """Add a summary to the levels as 1 is added to a binary number: what overflows moves up."""
    for level, resident in enumerate(levels):
        summary = merge_and_repair(prune(summary, size), resident)
        if len(summary) <= size:
            levels[level] = summary
            return
        levels[level] = []
    levels.append(prune(summary, size))


def collapse(levels: Sequence[Summary], size: int) -> Summary:
    """Merge the levels into one summary, from the lowest up."""
    summary: Summary = []
    for level in levels:
        summary = prune(merge_and_repair(summary, level), size)
    return summary


def stream(column: Sequence[WeightedValue], size: int, platform: Linux) -> Summary:
    """Summarise a column in one pass, never holding more than 2·size of its values unsorted."""
    levels: list[Summary] = []
    for buffer in buffers(column, slots=2 * size):
        carry(levels, summarise(platform.sort(buffer)), size)
    return collapse(levels, size)


def in_single_precision(summary: Summary) -> Summary:
    return [Entry(e.value, Float32(e.low), Float32(e.high), Float32(e.weight)) for e in summary]


def thin(exact: Summary, max_bin: int) -> Summary:
    """Keep the first value to reach each multiple of the weight per bin, and the largest.

    >>> [entry.value for entry in thin(summarise((v, 1) for v in range(20)), max_bin=4)]
    [0, 4, 9, 14, 19]
    """
    kept: Summary = []
    for entry in exact[:-1]:
        if len(kept) < max_bin and entry.high >= f32(len(kept) * exact[-1].high / max_bin):
            kept.append(entry)
    return kept + exact[-1:]


def prune_around_heavy(summary: Summary, size: int) -> Summary:
    """Prune as 3.2's sorted sketch does: heavy values stay, and the rest share what room is left.

    The ranks sought run over the stretches between heavy values, skipping their weight.
    """
    if len(summary) <= size:
        return summary
    offset, last = summary[0].high, len(summary) - 1
    span = summary[last].low - offset
    if span == 0 or size <= 2:
        return [summary[0], summary[last]]
    limit = 2 * Float32(max(span, 1e-3)) / (size - 2)
    heavy = [i for i in range(1, last) if summary[i].after > summary[i].before + limit]
    stretches = list(pairwise([0, *heavy, last]))
    light = sum(summary[j].before - summary[i].after for i, j in stretches if j > i + 1)
    steps = size - 2 - len(heavy)
    kept, k = {0, *heavy, last}, 1
    for i, j in stretches:
        while j > i + 1 and k < steps and (rank := k * light / steps + offset) < summary[j].before:
            kept.add(nearest(summary[: j + 1], rank, start=i))
            k += 1
        offset += summary[j].after - summary[j].before
    return [summary[i] for i in sorted(kept)]
