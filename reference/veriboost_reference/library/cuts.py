"""From a column to the edges of its bins, by each version's two sketches.

Edges are laid out as by xgboost's `get_quantile_cut`: a lower bound, the cuts, an upper bound.
"""

from collections.abc import Sequence

from ..method.data import Dataset
from ..method.sketch import Summary, WeightedValue, nearest, prune, summarise
from .float32 import f32
from .summaries import capacity, in_single_precision, prune_around_heavy, stream, thin
from .thresholds import outer_edges_3_2, outer_edges_3_4


def weighted_twice(hessian: float, sample_weight: float) -> float:
    """Return a row's weight in approx's sketch. Its hessian holds the sample weight already.

    >>> weighted_twice(hessian=3, sample_weight=3)
    9.0
    """
    return f32(hessian * sample_weight)


def one_row_late(data: Dataset) -> Sequence[float]:
    """Give each query's first row the weight of the query before, unless all have one row (3.2).

    >>> one_row_late(Dataset([[0]] * 4, [0] * 4, sample_weight=[1, 1, 5, 5], qid=[0, 0, 1, 1]))
    [1, 1, 1, 5]
    """
    if len(set(data.qid or ())) == len(data.rows):
        return data.weights
    return [data.weights[0], *data.weights[:-1]]


def edges_3_2(summary: Summary, count: int, max_bin: int) -> list[float]:
    """Take a summary's own values as the cuts."""
    if not summary:
        return [f32(1e-5), f32(3 * f32(1e-5))] if count == 0 else list(outer_edges_3_2(0, 0))
    lower, upper = outer_edges_3_2(summary[0].value, summary[-1].value)
    return [lower, *(entry.value for entry in summary[1:max_bin]), upper]


def streaming_edges_3_2(column: Sequence[WeightedValue], max_bin: int) -> list[float]:
    """Stream at eight times the resolution needed, then prune to one entry for each edge.

    >>> streaming_edges_3_2([(value, 1) for value in range(20)], max_bin=4)[1:-1]
    [5, 10, 14]
    """
    count, bins = len(column), min(max_bin, len(column))
    summary = stream(column, capacity(count, 1 / (8 * bins))) if column else []
    return edges_3_2(prune(prune(summary, 8 * max_bin), bins + 1), count, max_bin)


def sorted_edges_3_2(column: Sequence[WeightedValue], max_bin: int) -> list[float]:
    """Thin the sorted column, even if it has fewer values than there are bins.

    >>> sorted_edges_3_2([(value, 1) for value in range(20)], max_bin=4)[1:-1]
    [4, 9, 14]
    """
    summary = in_single_precision(thin(summarise(column), max_bin))
    size = capacity(len(column), 2 / max_bin)
    return edges_3_2(prune_around_heavy(summary, size), len(column), max_bin)


def capacity_3_4(count: int, max_bin: int) -> int:
    return capacity(count, 1 / (2 * min(max_bin, count))) if count else 1


def cuts_at_ranks(summary: Summary, max_bin: int) -> list[float]:
    """Cut nearest to each multiple of the weight per bin, or at the next value if that is taken.

    >>> cuts_at_ranks(summarise(zip(range(5), [1, 20, 1, 1, 1])), max_bin=4)
    [1, 2, 3]
    """
    if len(summary) <= max_bin:
        return [entry.value for entry in summary[1:]]
    chosen = [0]
    for k in range(1, max_bin):
        rank = k * float(summary[-1].high) / max_bin
        chosen.append(max(nearest(summary, rank), chosen[-1] + 1))
    return [summary[i].value for i in chosen[1:] if i < len(summary)]


def edges_3_4(summary: Summary, column: Sequence[WeightedValue], max_bin: int) -> list[float]:
    """Prune to the capacity for the rows that have weight, then query the summary.

    Where that leaves room for one entry, it is the smallest value's, weighty or not.
    """
    size = capacity_3_4(sum(weight != 0 for _, weight in column), max_bin)
    summary = prune(summary, size)[:size]
    lower, upper = outer_edges_3_4(summary[-1].value if summary else 0)
    return [lower, *cuts_at_ranks(summary, max_bin), upper]


def streaming_edges_3_4(column: Sequence[WeightedValue], max_bin: int) -> list[float]:
    """Stream at twice the resolution needed.

    >>> streaming_edges_3_4([(value, 1) for value in range(20)], max_bin=4)[1:-1]
    [5, 10, 15]
    """
    summary = stream(column, capacity_3_4(len(column), max_bin))
    return edges_3_4(summary, column, max_bin)


def sorted_edges_3_4(column: Sequence[WeightedValue], max_bin: int) -> list[float]:
    """Thin the sorted column, if it has more values than there are bins.

    >>> sorted_edges_3_4([(value, 1) for value in range(20)], max_bin=4)[1:-1]
    [4, 9, 14]
    """
    exact = summarise(column)
    summary = exact if len(exact) <= max_bin else thin(exact, max_bin)
    return edges_3_4(in_single_precision(summary), column, max_bin)
