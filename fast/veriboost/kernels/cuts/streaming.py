"""The streaming sketch: rows enter in order, and summaries carry upward like binary digits.

It reads the data twice. The survey counts each column's values, which fixes the sketch's size,
and collects them if they are few enough to be the cuts themselves. Other columns are then fed.
"""

import numpy as np

from veriboost.kernels.cuts.results import CutResults
from veriboost.kernels.cuts.summaries import merge, prune, set_entry
from veriboost.kernels.cuts.ties import sort_weighted, weight_of
from veriboost.kernels.readers import Columns
from veriboost.kernels.sorting import entry_key, key_of, make_entry, value_of
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record, struct
from veriboost.native.primitives import clear, copy, reinterpret

SURVEY, FEED, FINISH = 1, 2, 4  # stages, which one job may combine
MAX_FEW = 256
_HASH_BITS = 11
HASH_SLOTS = 2**_HASH_BITS
_NAN_KEY = 2**31 - 1  # no value has it, so a key stored relative to it is never 0
_BLOCK_ROWS = 512  # neighbouring columns share cache lines, so they advance together

STREAM = struct(n_distinct=np.int64, n_buffered=np.int64)


class Streams(Record):
    """The state of the columns in flight, one slot each, and each thread's scratch space."""

    group_size: int  # columns per task
    resident: bool  # whether every column has a slot of its own, to last from batch to batch
    states: np.ndarray  # STREAM
    distinct: np.ndarray  # a hash set of keys
    buffers: np.ndarray  # entries whose payload is a weight
    levels: np.ndarray  # summaries
    level_sizes: np.ndarray
    summaries: np.ndarray  # two per thread
    spare: np.ndarray
    counters: np.ndarray


@kernel
def sketch_columns(
    task: int,
    thread: int,
    stages: int,
    columns: Columns,
    weights: np.ndarray,
    streams: Streams,
    results: CutResults,
) -> None:
    """Take one group of columns through the stages. Empty `weights` are all 1."""
    first = task * streams.group_size
    features = range(first, min(first + streams.group_size, len(results.columns)))
    to_slot = 0 if streams.resident else thread * streams.group_size - first
    longest = 0
    for feature in features:
        longest = max(longest, columns.length(feature))
    for stage in range(SURVEY, FEED + 1):
        for start in range(0, longest if stages & stage else 0, _BLOCK_ROWS):
            for feature in features:
                block = range(start, min(start + _BLOCK_ROWS, columns.length(feature)))
                slot = feature + to_slot
                if stage == SURVEY:
                    _survey(columns, feature, block, weights, streams, slot, results)
                elif not (_has_few(streams, slot, results) or results.categorical[feature]):
                    _feed(columns, feature, block, weights, streams, slot, results, thread)
    if stages & FINISH:
        for feature in features:
            _finish(feature, streams, feature + to_slot, results, thread)


@inlined
def _has_few(streams: Streams, slot: int, results: CutResults) -> bool:
    return streams.states[slot].n_distinct <= min(results.max_bin, MAX_FEW)


@inlined
def _survey(
    columns: Columns,
    feature: int,
    block: range,
    weights: np.ndarray,
    streams: Streams,
    slot: int,
    results: CutResults,
) -> None:
    column, distinct = results.columns[feature], streams.distinct[slot]
    n_distinct, largest = streams.states[slot].n_distinct, column.largest
    n_present = n_weighted = 0
    for i in block:
        value = columns.value(feature, i)
        present = value == value
        weighted = present & (len(weights) == 0 or weights[columns.row(feature, i)] != 0)
        n_present += present
        n_weighted += weighted
        largest = value if value > largest else largest
        if n_distinct <= MAX_FEW and weighted:
            n_distinct += _add_key(distinct, key_of(value))
    streams.states[slot].n_distinct, column.largest = n_distinct, largest
    column.n_present += n_present
    column.n_weighted += n_weighted


@inlined
def _add_key(keys: np.ndarray, key: int) -> bool:
    """Add a key to a hash set, and return whether it is new."""
    stored = key ^ _NAN_KEY
    place = (key * 0x2545F4914F6CDD1D >> (64 - _HASH_BITS)) & (HASH_SLOTS - 1)
    while keys[place] != stored:
        if keys[place] == 0:
            keys[place] = stored
            return True
        place = (place + 1) & (HASH_SLOTS - 1)
    return False


@inlined
def _feed(
    columns: Columns,
    feature: int,
    block: range,
    weights: np.ndarray,
    streams: Streams,
    slot: int,
    results: CutResults,
    thread: int,
) -> None:
    size = results.stream_size(results.columns[feature].n_present)[0]
    buffer, count = streams.buffers[slot], streams.states[slot].n_buffered
    latest = entry_key(buffer[count - 1]) if count else _NAN_KEY
    for i in block:
        value = columns.value(feature, i)
        weight = weights[columns.row(feature, i)] if len(weights) else np.float32(1)
        if value != value or weight == 0:
            continue
        key = key_of(value)
        if key == latest:  # a run of one value takes one place
            count -= 1
            weight += weight_of(buffer[count])
        elif count == 2 * size:
            _carry(streams, slot, _summarise(streams, slot, count, thread), size, thread)
            count = 0
        buffer[count] = make_entry(key, reinterpret(weight, np.int32))
        count, latest = count + 1, key
    streams.states[slot].n_buffered = count


@compiled
def _summarise(streams: Streams, slot: int, count: int, thread: int) -> int:
    """Turn the buffer into the thread's first summary, and return its length."""
    entries, summary = streams.buffers[slot][:count], streams.summaries[2 * thread]
    sort_weighted(entries, streams.spare[thread], streams.counters[thread])
    length = 0
    rank = weight = np.float32(0)
    for i in range(count):
        weight += weight_of(entries[i])
        if i + 1 == count or entry_key(entries[i + 1]) != entry_key(entries[i]):
            set_entry(summary[length], value_of(entry_key(entries[i])), rank, rank + weight, weight)
            length, rank, weight = length + 1, rank + weight, np.float32(0)
    return length


@compiled
def _carry(streams: Streams, slot: int, length: int, size: int, thread: int) -> None:
    """Merge the thread's first summary upward through the levels until it fits one."""
    summary, pruned = streams.summaries[2 * thread], streams.summaries[2 * thread + 1]
    levels, sizes = streams.levels[slot], streams.level_sizes[slot]
    for level in range(len(sizes)):
        length = prune(summary[:length], size, pruned)
        length = merge(pruned, length, levels[level], sizes[level], summary)
        sizes[level] = 0
        if length <= size:
            copy(summary[:length], levels[level])
            sizes[level] = length
            return


@inlined
def _finish(feature: int, streams: Streams, slot: int, results: CutResults, thread: int) -> None:
    if _has_few(streams, slot, results):
        length = _summarise(streams, slot, _buffer_distinct(streams, slot), thread)
        results.finish(feature, streams.summaries[2 * thread][:length])
    elif not results.categorical[feature]:
        results.finish(feature, _collapse(feature, streams, slot, results, thread))
    clear(streams.states[slot])
    clear(streams.distinct[slot])
    clear(streams.level_sizes[slot])


@inlined
def _buffer_distinct(streams: Streams, slot: int) -> int:
    keys, buffer = streams.distinct[slot], streams.buffers[slot]
    count = 0
    for place in range(HASH_SLOTS):
        buffer[count] = make_entry(keys[place] ^ _NAN_KEY, 0)
        count += keys[place] != 0
    return count


@inlined
def _collapse(
    feature: int, streams: Streams, slot: int, results: CutResults, thread: int
) -> np.ndarray:
    """Return one summary of the buffer and all the levels, pruned to its final size."""
    summary, pruned = streams.summaries[2 * thread], streams.summaries[2 * thread + 1]
    levels, sizes = streams.levels[slot], streams.level_sizes[slot]
    size = results.stream_size(results.columns[feature].n_present)[0]
    length = _summarise(streams, slot, streams.states[slot].n_buffered, thread)
    if not results.by_pruning:
        _carry(streams, slot, length, size, thread)
        length = 0
    for level in range(len(sizes)):
        length = prune(summary[:length], size, pruned)
        length = merge(pruned, length, levels[level], sizes[level], summary)
    length = prune(summary[:length], size, pruned)
    if results.by_pruning:
        length = prune(pruned[:length], 8 * results.max_bin, summary)
        return pruned[: prune(summary[:length], results.max_bin + 1, pruned)]
    final_size = results.stream_size(results.columns[feature].n_weighted)[0]
    return summary[: prune(pruned[:length], final_size, summary)]
