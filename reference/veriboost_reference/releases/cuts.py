"""From a column to the edges of its bins: by pruning (3.2), and by rank (3.4 and later).

Edges are laid out as by xgboost's `get_quantile_cut`: a lower bound, the cuts, an upper bound.
"""

import math
from collections.abc import Sequence

from ..arithmetic.float32 import Float32, f32
from ..method.sketch import Summary, WeightedValue, nearest, prune, summarise
from ..platforms import Linux
from .summaries import capacity, in_single_precision, prune_around_heavy, stream, thin


def finite_outer_edges(smallest: float, largest: float) -> tuple[float, float]:
    """Return finite edges around a column, each worked out in double precision.

    >>> finite_outer_edges(-1000, 1000)
    (-2000.0, 2000.0)

    Above a hugely negative column the gap is lost in rounding:

    >>> finite_outer_edges(-1e30, -1e30)[1]
    0.0
    """
    gap = f32(1e-5)
    return f32(smallest - abs(smallest) - gap), f32(largest + (abs(largest) + gap))


def edges_by_pruning(summary: Summary, count: int, max_bin: int, platform: Linux) -> list[float]:
    """Take a summary's own values as the cuts."""
    if not summary:
        return [f32(1e-5), f32(3 * f32(1e-5))] if count == 0 else list(finite_outer_edges(0, 0))
    lower, upper = finite_outer_edges(summary[0].value, summary[-1].value)
    if platform.float32_upper_edge:
        _, upper = outer_edges(summary[-1].value)
    return [lower, *(entry.value for entry in summary[1:max_bin]), upper]


def streaming_edges_by_pruning(
    column: Sequence[WeightedValue], max_bin: int, platform: Linux
) -> list[float]:
    """Stream at eight times the resolution needed, then prune to one entry for each edge.

    >>> streaming_edges_by_pruning([(value, 1) for value in range(20)], 4, Linux())[1:-1]
    [5, 10, 14]
    """
    count, bins = len(column), min(max_bin, len(column))
    summary = stream(column, capacity(count, 1 / (8 * bins)), platform) if column else []
    return edges_by_pruning(prune(prune(summary, 8 * max_bin), bins + 1), count, max_bin, platform)


def sorted_edges_by_pruning(
    column: Sequence[WeightedValue], max_bin: int, platform: Linux
) -> list[float]:
    """Thin the sorted column, even if it has fewer values than there are bins.

    >>> sorted_edges_by_pruning([(value, 1) for value in range(20)], 4, Linux())[1:-1]
    [4, 9, 14]
    """
    summary = in_single_precision(thin(summarise(column), max_bin))
    size = capacity(len(column), 2 / max_bin)
    return edges_by_pruning(prune_around_heavy(summary, size), len(column), max_bin, platform)


def outer_edges(largest: float) -> tuple[float, float]:
    """Return −∞, and an upper edge that is worked out in single precision.

    >>> outer_edges(1000)
    (-inf, 2000.0)
    """
    return -math.inf, float(largest + (abs(Float32(largest)) + 1e-5))


def summary_size(count: int, max_bin: int) -> int:
    """Return the size of a summary that has twice the resolution needed."""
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


def edges_by_rank(summary: Summary, column: Sequence[WeightedValue], max_bin: int) -> list[float]:
    """Prune to the capacity for the rows that have weight, then query the summary.

    Where that leaves room for one entry, it is the smallest value's, weighty or not.
    """
    size = summary_size(sum(weight != 0 for _, weight in column), max_bin)
    summary = prune(summary, size)[:size]
    lower, upper = outer_edges(summary[-1].value if summary else 0)
    return [lower, *cuts_at_ranks(summary, max_bin), upper]


def streaming_edges_by_rank(
    column: Sequence[WeightedValue], max_bin: int, platform: Linux
) -> list[float]:
    """Stream the column into a summary, and take the cuts from that.

    >>> streaming_edges_by_rank([(value, 1) for value in range(20)], 4, Linux())[1:-1]
    [5, 10, 15]
    """
    summary = stream(column, summary_size(len(column), max_bin), platform)
    return edges_by_rank(summary, column, max_bin)


def sorted_edges_by_rank(column: Sequence[WeightedValue], max_bin: int) -> list[float]:
    """Thin the sorted column, if it has more values than there are bins.

    >>> sorted_edges_by_rank([(value, 1) for value in range(20)], max_bin=4)[1:-1]
    [4, 9, 14]
    """
    exact = summarise(column)
    summary = exact if len(exact) <= max_bin else thin(exact, max_bin)
    return edges_by_rank(in_single_precision(summary), column, max_bin)
