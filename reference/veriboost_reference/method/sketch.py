"""The weighted quantile sketch: a few thresholds that share a column's weight evenly.

Why weighted? Up to a constant, g·f + ½h·f² is ½h·(f + g/h)²: a squared error in which the row
counts h times. So candidates should lie at equal steps of hessian (section 3.2 of the paper).

A summary stands for a column by some of its values, with bounds on their ranks. Summaries can be
merged and pruned, so the column never has to be in one place (the paper's appendix).
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .data import is_missing

WeightedValue = tuple[float, float]


@dataclass(frozen=True)
class Entry:
    """A value, with bounds on its rank: the weight of the rows that sort before it."""

    value: float
    low: float  # at least this much weight lies below the value
    high: float  # at most this much lies below it or on it
    weight: float  # at least this much lies on it

    @property
    def after(self) -> float:
        """The least rank of any larger value."""
        return self.low + self.weight

    @property
    def before(self) -> float:
        """The greatest rank of any smaller value."""
        return self.high - self.weight


Summary = list[Entry]


def present(values: Sequence[float], weights: Sequence[float]) -> list[WeightedValue]:
    """Pair a column's values with their weights, leaving out the missing ones."""
    return [pair for pair in zip(values, weights, strict=True) if not is_missing(pair[0])]


def summarise(column: Iterable[WeightedValue]) -> Summary:
    """Return the exact summary: one entry for each distinct value.

    >>> summarise([(90, 1), (50, 2), (90, 4)])
    [Entry(value=50, low=0, high=2, weight=2), Entry(value=90, low=2, high=7, weight=5)]
    """
    weights: dict[float, float] = {}
    for value, weight in column:
        weights[value] = weights.get(value, 0) + weight
    summary: Summary = []
    rank: float = 0
    for value, weight in sorted(weights.items()):
        summary.append(Entry(value, rank, rank + weight, weight))
        rank += weight
    return summary


def look_up(summary: Summary, value: float) -> Entry:
    """Bound the rank of any value. One that has no entry lies between its neighbours.

    >>> look_up(summarise([(50, 2), (90, 5)]), 70)
    Entry(value=70, low=2, high=2, weight=0)
    """
    above = bisect_right(summary, value, key=lambda entry: entry.value)
    if above > 0 and summary[above - 1].value == value:
        return summary[above - 1]
    low = summary[above - 1].after if above > 0 else 0
    high = summary[above].before if above < len(summary) else summary[-1].high
    return Entry(value, low, high, 0)


def merge(first: Summary, second: Summary) -> Summary:
    """Summarise two sets of rows together. Ranks simply add.

    >>> merge(summarise([(50, 2), (90, 1)]), summarise([(90, 4)]))
    [Entry(value=50, low=0, high=2, weight=2), Entry(value=90, low=2, high=7, weight=5)]
    """
    if not first or not second:
        return first or second
    merged = []
    for value in sorted({entry.value for entry in first + second}):
        a, b = look_up(first, value), look_up(second, value)
        merged.append(Entry(value, a.low + b.low, a.high + b.high, a.weight + b.weight))
    return merged


def nearest(summary: Summary, rank: float, start: int = 0) -> int:
    """Return the index of the entry nearest to a rank, looking upward from `start`.

    >>> summary = summarise([(50, 2), (60, 2), (90, 2)])
    >>> [nearest(summary, rank) for rank in (1, 2, 3, 4)]
    [0, 1, 1, 2]
    """
    i = start
    while i + 2 < len(summary) and 2 * rank >= summary[i + 1].low + summary[i + 1].high:
        i += 1
    return i if 2 * rank < summary[i].after + summary[i + 1].before else i + 1


def prune(summary: Summary, size: int) -> Summary:
    """Keep at most `size` entries: the two ends, and those nearest to evenly spaced ranks.

    >>> [entry.value for entry in prune(summarise((v, 1) for v in range(9)), size=3)]
    [0, 4, 8]
    """
    if len(summary) <= size:
        return summary
    first_rank = summary[0].high
    span = summary[-1].low - first_rank
    ranks = [k * span / (size - 1) + first_rank for k in range(1, size - 1)]
    kept = {0, len(summary) - 1} | {nearest(summary, rank, start=1) for rank in ranks}
    return [summary[i] for i in sorted(kept)]


def weighted_quantiles(column: Iterable[WeightedValue], max_bin: int) -> list[float]:
    """Return the cuts that divide a column into at most `max_bin` bins of about equal weight.

    A cut is the first value of its bin. Bins are narrow where rows are heavy:

    >>> weighted_quantiles(zip(range(6), [1, 1, 1, 1, 1, 1]), max_bin=2)
    [3]
    >>> weighted_quantiles(zip(range(6), [1, 1, 1, 1, 1, 5]), max_bin=2)
    [5]
    """
    summary = summarise((value, weight) for value, weight in column if weight > 0)
    if len(summary) <= max_bin:
        return [entry.value for entry in summary[1:]]
    ranks = [k * summary[-1].high / max_bin for k in range(1, max_bin)]
    chosen = {nearest(summary, rank) for rank in ranks} - {0}
    return [summary[i].value for i in sorted(chosen)]


def bin_edges(column: Sequence[WeightedValue], max_bin: int) -> list[float]:
    """Return the edges of a column's bins: its cuts, and an outer edge on either side.

    >>> bin_edges([(50, 1), (60, 1), (90, 1)], max_bin=256)
    [-inf, 60, 90, inf]
    """
    return [-math.inf, *weighted_quantiles(column, max_bin), math.inf]


def bin_value(value: float, edges: Sequence[float]) -> float:
    """Replace a value by the lower edge of its bin. The outer bins take whatever lies beyond.

    >>> [bin_value(value, edges=[0, 60, 90, 200]) for value in (-5, 59, 60, 95, 500)]
    [0, 0, 60, 90, 90]
    """
    if is_missing(value):
        return value
    cuts = edges[1:-1]
    return edges[bisect_right(cuts, value)]
