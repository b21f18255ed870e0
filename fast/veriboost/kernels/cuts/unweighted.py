"""Shortcuts of the streaming sketch for rows that all weigh 1. Each gives the same summaries."""

import numpy as np

from veriboost.kernels.cuts.summaries import set_entry
from veriboost.kernels.sorting import (
    HASH_FACTOR,
    entry_key,
    entry_payload,
    key_of,
    make_entry,
    ordered,
    value_of,
)
from veriboost.native.kernel import inlined
from veriboost.native.primitives import (
    convert,
    count_true,
    load,
    local,
    prefetch,
    reinterpret,
    splat,
    store,
)

BLOCK_ROWS = 256  # the most that these take at once
ROWS_AHEAD = 48
LANES = 16  # entries past the end of a buffer that may be overwritten
_STAGED = 1 + BLOCK_ROWS + LANES
_LARGEST_SIZE = 2**23  # float32 holds every rank in a buffer of twice as many
_ONE = 0x3F800000  # the bits of the weight 1


@inlined
def count_values(
    values: np.ndarray, step: int, rows: range, table: np.ndarray, count: int, limit: int
) -> int:
    """Count a column's cells in a hash table of `count` entries, until they exceed the limit.

    Return their new number. Writes `table`.
    """
    for i in rows:
        prefetch(values, (i + ROWS_AHEAD) * step)
        value = values[i * step]
        if value == value and count <= limit:
            key = key_of(value)
            place = ((key * HASH_FACTOR >> 32) & (2**32 - 1)) * len(table) >> 32
            while (entry_key(table[place]) != key) & (table[place] != 0):
                place = place + 1 if place + 1 < len(table) else 0
            count += table[place] == 0
            table[place] = make_entry(key, table[place] + 1)
    return count


@inlined
def buffer_counts(table: np.ndarray, buffer: np.ndarray) -> None:
    """List the counted values, with their counts as weights. Writes `buffer`."""
    count = 0
    for place in range(len(table)):
        weight = np.float32(entry_payload(table[place]))
        buffer[count] = make_entry(entry_key(table[place]), reinterpret(weight, np.int32))
        count += weight != 0


@inlined
def append_block(values: np.ndarray, step: int, rows: range, buffer: np.ndarray, count: int) -> int:
    """Append a column's present cells to `count` entries, and return their new number.

    Return -1 instead if a value follows itself, since a run takes one place. Writes `buffer`.
    """
    staged, n_staged, n_repeats = local(np.float32, _STAGED), 0, 0
    staged[0] = value_of(entry_key(buffer[count - 1])) if count else np.nan
    for i in rows:
        prefetch(values, (i + ROWS_AHEAD) * step)
        value = staged[1 + n_staged] = values[i * step]
        n_staged += value == value
    store(staged, 1 + n_staged, splat(np.float32(np.nan), LANES))
    for i in range(0, n_staged, LANES):
        vector = load(staged, 1 + i, LANES) + 0  # adding zero turns -0.0 into 0.0
        n_repeats += count_true(vector == load(staged, i, LANES))
        keys = convert(ordered(reinterpret(vector, np.int32)), np.int64)
        store(buffer, count + i, (keys << 32) | _ONE)
    return -1 if n_repeats else count + n_staged


@inlined
def prune_entries(entries: np.ndarray, size: int, pruned: np.ndarray) -> int:
    """Summarise sorted entries and prune them to a size in one pass, and return the length.

    An entry's rank is then its position, so the value nearest to a rank is found without a search.
    Return 0 instead if some entry is a run, or if there is nothing to prune. Writes `pruned`.
    Reference: `method.sketch.summarise`, `method.sketch.prune`.
    """
    n_distinct, n_runs = 1, 0
    for i in range(1, len(entries)):
        n_distinct += entries[i] != entries[i - 1]
        n_runs += entry_payload(entries[i]) != _ONE
    if n_distinct <= size or n_runs or entry_payload(entries[0]) != _ONE or size > _LARGEST_SIZE:
        return 0
    stop = first_rank = _summarise_value(entries, 0, pruned[0])
    _summarise_value(entries, len(entries) - 1, pruned[size - 1])
    count, span = 1, pruned[size - 1].low - np.float32(first_rank)
    for k in range(1, size - 1):
        position = int(np.float32(k) * span / np.float32(size - 1) + np.float32(first_rank))
        if position >= stop:
            stop, count = _summarise_value(entries, position, pruned[count]), count + 1
    pruned[count] = pruned[size - 1]
    return count + (stop < len(entries))


@inlined
def _summarise_value(entries: np.ndarray, position: int, out: np.record) -> int:
    """Describe the value at a position, and return where its entries end. Writes `out`."""
    entry, start, stop = entries[position], position, position + 1
    while start > 0 and entries[start - 1] == entry:
        start -= 1
    while stop < len(entries) and entries[stop] == entry:
        stop += 1
    low, high = np.float32(start), np.float32(stop)
    set_entry(out, value_of(entry_key(entry)), low, high, high - low)
    return stop
