"""The streaming sketch of hist: rows enter in order, and summaries carry upward like binary digits.

It reads the data twice. The survey counts each column's values, which fixes the sketch's size, and
collects them if they are few enough to be the cuts themselves. Other columns are then fed to the
sketch: their values fill a buffer, and each full buffer is summarised and merged into the levels.
"""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.cuts.results import CutResults
from veriboost.kernels.cuts.summaries import ENTRY, merge, prune, set_entry
from veriboost.kernels.cuts.ties import sort_weighted, weight_of
from veriboost.kernels.readers import Columns
from veriboost.kernels.sorting import Sorter, entry_key, key_of, make_entry, value_of
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record, struct
from veriboost.native.primitives import clear, copy, reinterpret

SURVEY, FEED, FINISH = 1, 2, 4  # stages, which one job may combine
_MAX_FEW = 256
_HASH_BITS = 11
_HASH_SLOTS = 2**_HASH_BITS
_NAN_KEY = 2**31 - 1  # no value has it, so a key stored relative to it is never 0
_BLOCK_ROWS = 512  # neighbouring columns share cache lines, so they advance together
_STATE = struct(n_distinct=np.int64, n_buffered=np.int64)


class Sketch(Record):
    """The state of the columns being sketched, one slot each, and each thread's scratch space.

    A task takes `group_size` columns. If they are `resident`, every column has a slot of its own,
    which lasts from batch to batch. Otherwise each thread reuses the slots of one group.
    """

    def __init__(
        self, results: CutResults, longest: int, group_size: int, n_threads: int, resident: bool
    ) -> None:
        size, n_levels = results.stream_size(longest)
        n_slots = len(results.columns) if resident else n_threads * group_size
        buffer_size = max(min(2 * size, longest), _MAX_FEW) + 1
        self.results, self.group_size, self.resident = results, group_size, resident
        self.states = np.zeros(n_slots, _STATE)
        self.distinct = np.zeros((n_slots, _HASH_SLOTS), np.int32)  # a hash set of keys
        self.buffers = np.empty((n_slots, buffer_size), np.int64)  # the payloads are weights
        self.levels = np.empty((n_slots, n_levels + 2, size + 1), ENTRY)
        self.level_sizes = np.zeros((n_slots, n_levels + 2), np.int64)
        self.summaries = np.empty((n_threads, 2, buffer_size + 1), ENTRY)
        self.sorter = Sorter(n_threads, 2 * buffer_size)


class Stream(NamedTuple):
    """One column on its way through the sketch."""

    feature: int
    slot: int
    thread: int


@kernel
def sketch_columns(
    task: int, thread: int, stages: int, columns: Columns, weights: np.ndarray, sketch: Sketch
) -> None:
    """Take one group of columns through the stages. Empty `weights` are all 1.

    Writes `sketch`, and with it `sketch.results`. Reference: `method.boosting.sketch_columns`,
    `releases.cuts.streaming_edges_by_rank`, `releases.cuts.streaming_edges_by_pruning`.
    """
    first = task * sketch.group_size
    features = range(first, min(first + sketch.group_size, len(sketch.results.columns)))
    to_slot = 0 if sketch.resident else thread * sketch.group_size - first
    longest = 0
    for feature in features:
        longest = max(longest, columns.length(feature))
    for stage in range(SURVEY, FEED + 1):
        for start in range(0, longest if stages & stage else 0, _BLOCK_ROWS):
            for feature in features:
                block = range(start, min(start + _BLOCK_ROWS, columns.length(feature)))
                at = Stream(feature, feature + to_slot, thread)
                if stage == SURVEY:
                    _survey(sketch, at, columns, weights, block)
                elif not (_has_few(sketch, at) or sketch.results.categorical[feature]):
                    _feed(sketch, at, columns, weights, block)
    if stages & FINISH:
        for feature in features:
            _finish(sketch, Stream(feature, feature + to_slot, thread))


@inlined
def _has_few(sketch: Sketch, at: Stream) -> bool:
    """Say whether each distinct value gets a bin. No summary of so few is ever pruned."""
    return sketch.states[at.slot].n_distinct <= min(sketch.results.max_bin, _MAX_FEW)


@inlined
def _survey(sketch: Sketch, at: Stream, columns: Columns, weights: np.ndarray, rows: range) -> None:
    """Count some of a column's values, and collect the distinct ones while they are few.

    Writes `sketch.states`, `sketch.distinct` and `sketch.results.columns`.
    """
    column, distinct = sketch.results.columns[at.feature], sketch.distinct[at.slot]
    n_distinct, largest = sketch.states[at.slot].n_distinct, column.largest
    n_present = n_weighted = 0
    for i in rows:
        value = columns.value(at.feature, i)
        present = value == value
        weighted = present & (len(weights) == 0 or weights[columns.row(at.feature, i)] != 0)
        n_present += present
        n_weighted += weighted
        largest = value if value > largest else largest
        if n_distinct <= _MAX_FEW and weighted:
            n_distinct += _add_key(distinct, key_of(value))
    sketch.states[at.slot].n_distinct, column.largest = n_distinct, largest
    column.n_present += n_present
    column.n_weighted += n_weighted


@inlined
def _add_key(keys: np.ndarray, key: int) -> bool:
    """Add a key to a hash set, and return whether it is new. Writes `keys`."""
    stored = key ^ _NAN_KEY
    place = (key * 0x2545F4914F6CDD1D >> (64 - _HASH_BITS)) & (_HASH_SLOTS - 1)
    while keys[place] != stored:
        if keys[place] == 0:
            keys[place] = stored
            return True
        place = (place + 1) & (_HASH_SLOTS - 1)
    return False


@inlined
def _feed(sketch: Sketch, at: Stream, columns: Columns, weights: np.ndarray, rows: range) -> None:
    """Add some of a column's values to its buffer, and carry the buffer whenever it is full.

    Writes `sketch`. Reference: `releases.summaries.buffers`.
    """
    size = sketch.results.stream_size(sketch.results.columns[at.feature].n_present)[0]
    buffer, count = sketch.buffers[at.slot], sketch.states[at.slot].n_buffered
    latest = entry_key(buffer[count - 1]) if count else _NAN_KEY
    for i in rows:
        value = columns.value(at.feature, i)
        weight = weights[columns.row(at.feature, i)] if len(weights) else np.float32(1)
        if value != value or weight == 0:
            continue
        key = key_of(value)
        if key == latest:  # a run of one value takes one place
            count -= 1
            weight += weight_of(buffer[count])
        elif count == 2 * size:
            _carry(sketch, at, _summarise(sketch, at, count), size)
            count = 0
        buffer[count] = make_entry(key, reinterpret(weight, np.int32))
        count, latest = count + 1, key
    sketch.states[at.slot].n_buffered = count


@compiled
def _summarise(sketch: Sketch, at: Stream, count: int) -> int:
    """Turn the buffer into the thread's first summary, and return its length.

    Writes `sketch.buffers` and `sketch.summaries`. Reference: `method.sketch.summarise`.
    """
    entries, summary = sketch.buffers[at.slot][:count], sketch.summaries[at.thread, 0]
    sort_weighted(entries, sketch.sorter.spare[at.thread], sketch.sorter.counters[at.thread])
    length = 0
    rank = weight = np.float32(0)
    for i in range(count):
        weight += weight_of(entries[i])
        if i + 1 == count or entry_key(entries[i + 1]) != entry_key(entries[i]):
            set_entry(summary[length], value_of(entry_key(entries[i])), rank, rank + weight, weight)
            length, rank, weight = length + 1, rank + weight, np.float32(0)
    return length


@compiled
def _carry(sketch: Sketch, at: Stream, length: int, size: int) -> None:
    """Merge the thread's first summary upward through the levels until it fits one.

    Writes `sketch.levels`, `sketch.level_sizes` and `sketch.summaries`.
    Reference: `releases.summaries.carry`.
    """
    summary, pruned = sketch.summaries[at.thread, 0], sketch.summaries[at.thread, 1]
    levels, sizes = sketch.levels[at.slot], sketch.level_sizes[at.slot]
    for level in range(len(sizes)):
        length = prune(summary[:length], size, pruned)
        length = merge(pruned, length, levels[level], sizes[level], summary)
        sizes[level] = 0
        if length <= size:
            copy(summary[:length], levels[level])
            sizes[level] = length
            return


@inlined
def _finish(sketch: Sketch, at: Stream) -> None:
    """Take a column's cuts, and clear its slot for the next column. Writes `sketch`."""
    if _has_few(sketch, at):
        length = _summarise(sketch, at, _buffer_distinct(sketch, at.slot))
        sketch.results.finish(at.feature, sketch.summaries[at.thread, 0][:length])
    elif not sketch.results.categorical[at.feature]:
        sketch.results.finish(at.feature, _collapse(sketch, at))
    clear(sketch.states[at.slot])
    clear(sketch.distinct[at.slot])
    clear(sketch.level_sizes[at.slot])


@inlined
def _buffer_distinct(sketch: Sketch, slot: int) -> int:
    """Put the distinct values in the buffer, and count them. Writes `sketch.buffers`."""
    keys, buffer = sketch.distinct[slot], sketch.buffers[slot]
    count = 0
    for place in range(_HASH_SLOTS):
        buffer[count] = make_entry(keys[place] ^ _NAN_KEY, 0)
        count += keys[place] != 0
    return count


@inlined
def _collapse(sketch: Sketch, at: Stream) -> np.ndarray:
    """Return one summary of the buffer and all the levels, pruned to its final size.

    Writes `sketch`. Reference: `releases.summaries.collapse`.
    """
    summary, pruned = sketch.summaries[at.thread, 0], sketch.summaries[at.thread, 1]
    levels, sizes, results = sketch.levels[at.slot], sketch.level_sizes[at.slot], sketch.results
    size = results.stream_size(results.columns[at.feature].n_present)[0]
    length = _summarise(sketch, at, sketch.states[at.slot].n_buffered)
    if not results.by_pruning:
        _carry(sketch, at, length, size)
        length = 0
    for level in range(len(sizes)):
        length = prune(summary[:length], size, pruned)
        length = merge(pruned, length, levels[level], sizes[level], summary)
    length = prune(summary[:length], size, pruned)
    if results.by_pruning:
        length = prune(pruned[:length], 8 * results.max_bin, summary)
        return pruned[: prune(summary[:length], results.max_bin + 1, pruned)]
    final_size = results.stream_size(results.columns[at.feature].n_weighted)[0]
    return summary[: prune(pruned[:length], final_size, summary)]
