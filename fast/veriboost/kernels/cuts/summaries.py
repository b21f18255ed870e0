"""Quantile summaries, and the operations that need only one: pruning and querying.

A summary is an array of ENTRY in rising order of value. Ranks are float32 throughout, because
xgboost's cuts depend on how they round. A function that makes a summary returns its length.
"""

import numpy as np

from veriboost.native.kernel import compiled, inlined
from veriboost.native.primitives import Real, copy

# A value, the least and greatest weight up to it, and the least weight on it.
ENTRY = np.dtype([(name, np.float32) for name in ("value", "low", "high", "weight")])

_ZERO = np.float32(0)
_TWO = np.float32(2)


@inlined
def after(entry: np.record) -> np.float32:
    """Return the least rank of any larger value. Reference: `method.sketch.Entry.after`."""
    return entry.low + entry.weight


@inlined
def before(entry: np.record) -> np.float32:
    """Return the greatest rank of any smaller value. Reference: `method.sketch.Entry.before`."""
    return entry.high - entry.weight


@inlined
def set_entry(entry: np.record, value: Real, low: Real, high: Real, weight: Real) -> None:
    """Set all four fields. Writes `entry`."""
    entry.value, entry.low, entry.high, entry.weight = value, low, high, weight


@compiled
def capacity(count: int, epsilon: float) -> tuple[int, int]:
    """Return the size and the number of levels that keep `count` values within rank error ε.

    Reference: `releases.summaries.capacity`.
    """
    levels = 1
    while True:
        size = min(count, int(np.ceil(levels / epsilon)) + 1)
        if size << levels >= count:
            return size, levels
        levels += 1


@inlined
def _nearest(summary: np.ndarray, rank: Real, i: int) -> tuple[int, int]:
    """Return the entry nearest to a rank, and the index from which to seek a higher rank.

    Reference: `method.sketch.nearest`.
    """
    twice = rank + rank
    while i + 2 < len(summary) and twice >= summary[i + 1].low + summary[i + 1].high:
        i += 1
    return i + (not twice < after(summary[i]) + before(summary[i + 1])), i


@compiled
def prune(summary: np.ndarray, size: int, pruned: np.ndarray) -> int:
    """Keep both ends and the entries nearest to evenly spaced ranks.

    Writes `pruned`. Reference: `method.sketch.prune`.
    """
    if len(summary) <= size:
        copy(summary, pruned)
        return len(summary)
    first_rank = summary[0].high
    span = summary[len(summary) - 1].low - first_rank
    pruned[0] = summary[0]
    count, latest, cursor = 1, 0, 1
    for k in range(1, size - 1):
        rank = np.float32(k) * span / np.float32(size - 1) + first_rank
        chosen, cursor = _nearest(summary, rank, cursor)
        pruned[count] = summary[chosen]
        count += chosen != latest
        latest = chosen
    pruned[count] = summary[len(summary) - 1]
    return count + (size > 1 and latest != len(summary) - 1)


@compiled
def prune_around_heavy(summary: np.ndarray, size: int, pruned: np.ndarray) -> int:
    """Keep the ends and the heavy entries, and share the remaining places among the light ones.

    Writes `pruned`. Reference: `releases.summaries.prune_around_heavy`.
    """
    last = len(summary) - 1
    if last < size:
        copy(summary, pruned)
        return len(summary)
    offset = summary[0].high
    span = summary[last].low - offset
    pruned[0] = summary[0]
    if span == 0 or size <= 2:
        pruned[1] = summary[last]
        return 2
    limit = _TWO * max(span, np.float32(1e-3)) / np.float32(size - 2)
    light_rank, steps = _measure_light(summary, limit, size)
    count, k, start, latest = 1, 1, 0, 0
    for stop in range(1, last + 1):
        if stop < last and not _is_heavy(summary[stop], limit):
            continue
        cursor = start
        while stop > start + 1 and k < steps:
            rank = np.float32(k) * light_rank / np.float32(steps) + offset
            if rank >= before(summary[stop]):
                break
            chosen, cursor = _nearest(summary[: stop + 1], rank, cursor)
            pruned[count] = summary[chosen]
            count, latest, k = count + (chosen != latest), chosen, k + 1
        pruned[count] = summary[stop]
        count, latest, start = count + (stop != latest), stop, stop
        offset += after(summary[stop]) - before(summary[stop])
    return count


@inlined
def _is_heavy(entry: np.record, limit: Real) -> bool:
    """Say whether one value holds more than `limit` of the weight."""
    return after(entry) > before(entry) + limit


@inlined
def _measure_light(summary: np.ndarray, limit: Real, size: int) -> tuple[np.float32, int]:
    """Return the total rank between heavy entries, and the number of steps left to cover it."""
    light_rank, steps, start = _ZERO, size - 1, 0
    for stop in range(1, len(summary)):
        if stop == len(summary) - 1 or _is_heavy(summary[stop], limit):
            if stop > start + 1:
                light_rank += before(summary[stop]) - after(summary[start])
            start, steps = stop, steps - 1
    return light_rank, steps


@compiled
def query_cuts(summary: np.ndarray, max_bin: int, cuts: np.ndarray) -> int:
    """Cut nearest to each multiple of the weight per bin, or at the next value if that is taken.

    Writes `cuts`. Reference: `method.sketch.weighted_quantiles`, `releases.cuts.cuts_at_ranks`.
    """
    total = np.float64(summary[len(summary) - 1].high)
    chosen = cursor = 0
    for k in range(1, max_bin):
        nearest, cursor = _nearest(summary, k * total / max_bin, cursor)
        chosen = max(nearest, chosen + 1)
        if chosen == len(summary):
            return k - 1
        cuts[k - 1] = summary[chosen].value
    return max_bin - 1
