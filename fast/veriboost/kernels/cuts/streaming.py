"""The streaming sketch of hist: rows enter in order, and summaries carry upward like binary digits.

A column's values fill a buffer, and each full buffer is summarised and merged into the levels. The
sizes of both come from the survey, which has read the data before.

If a column has no more distinct values than a level holds, nothing is pruned, and the result is
its exact summary. Where ranks do not round, that is found sooner by counting the values.
"""

from typing import Any, NamedTuple

import numpy as np

from veriboost.kernels.cuts import unweighted
from veriboost.kernels.cuts.merging import PADDING, Merger
from veriboost.kernels.cuts.results import CutResults
from veriboost.kernels.cuts.summaries import ENTRY, prune, set_entry
from veriboost.kernels.cuts.ties import Introsort, sort_weighted, weight_of
from veriboost.kernels.cuts.unweighted import BLOCK_ROWS, ROWS_AHEAD
from veriboost.kernels.readers import Columns
from veriboost.kernels.sorting import (
    Sorter,
    entry_key,
    key_of,
    make_entry,
    value_of,
)
from veriboost.kernels.tasks import part
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record, struct
from veriboost.native.primitives import clear, copy, prefetch, reinterpret, view
from veriboost.settings.thresholds import UNCOUNTED_LEVELS

COUNT, FEED, FINISH = 1, 2, 4  # stages, which one job may combine
_NO_KEY = 2**31 - 1  # no value has it
_EXACT_COUNTS = 2**24  # float32 holds every whole number up to this
_SLOTS_PER_VALUE = 6  # of the table of counts: as much as three levels
_STATE = struct(stage=np.int64, n_buffered=np.int64)
_ZERO = np.float32(0)


class Sketch(Record):
    """The state of the `features` being sketched, one slot each, and each thread's scratch space.

    If the features are `resident`, each has a slot of its own, which lasts from batch to batch.
    Otherwise each thread reuses the slots of one task. Only rows with weights need an `introsort`.
    """

    def __init__(
        self,
        results: CutResults,
        features: np.ndarray,
        n_tasks: int,
        n_threads: int,
        introsort: Introsort | None,
        resident: bool,
    ) -> None:
        self.introsort: Any = introsort
        is_weighted = introsort is not None
        longest = int(results.columns["n_present"][features].max())
        size, n_levels = results.stream_size(longest)
        self.results, self.features, self.resident = results, features, resident
        self.n_tasks, self.task_size = n_tasks, -(-len(features) // n_tasks)
        n_slots = len(features) if resident else n_threads * self.task_size
        buffer_size = min(2 * size, longest)
        # The payloads of a buffer's entries are weights.
        self.buffers = np.empty((n_slots, buffer_size + unweighted.LANES), np.int64)
        self.states = np.zeros(n_slots, _STATE)
        self.levels = np.empty((n_slots, n_levels + 2, size + PADDING), ENTRY)
        self.level_sizes = np.zeros((n_slots, n_levels + 2), np.int64)
        self.summaries = np.empty((n_threads, 2, buffer_size + PADDING), ENTRY)
        self.sorter = Sorter(n_threads, (1 + is_weighted) * buffer_size)
        self.merger = Merger(n_threads, size, rounds=is_weighted or longest > _EXACT_COUNTS)

    def can_count(self) -> bool:
        """Say whether counting is right, and the columns are long enough for a try to pay."""
        is_long = UNCOUNTED_LEVELS.exceeded_by(self.levels.shape[1] - 2)
        return is_long and not self.merger.rounds


class Stream(NamedTuple):
    """One column on its way through the sketch."""

    feature: int
    slot: int
    thread: int
    size: int  # the most entries that a level keeps


@kernel
def sketch_columns(
    task: int,
    thread: int,
    stages: int,
    columns: Columns,
    weights: np.ndarray | None,
    sketch: Sketch,
) -> None:
    """Take one task's columns through the stages. Without `weights`, all are 1.

    Writes `sketch`, and with it `sketch.results`. Reference: `method.boosting.sketch_columns`,
    `releases.cuts.streaming_edges_by_rank`, `releases.cuts.streaming_edges_by_pruning`.
    """
    first, stop = part(len(sketch.features), sketch.n_tasks, task)
    features, longest = sketch.features[first:stop], 0
    first_slot = first if sketch.resident else thread * sketch.task_size
    for i in range(len(features)):
        longest = max(longest, columns.length(features[i]))
        sketch.states[first_slot + i].stage = COUNT if stages & COUNT else FEED
    for stage in range(COUNT, FEED + 1):
        # Neighbouring columns share cache lines, so they advance together.
        for start in range(0, longest if stages & stage else 0, BLOCK_ROWS):
            for i in range(len(features)):
                rows = range(start, min(start + BLOCK_ROWS, columns.length(features[i])))
                if len(rows) and sketch.states[first_slot + i].stage == stage:
                    at = _stream(sketch, features[i], first_slot + i, thread)
                    if weights is None and stage == COUNT:
                        _count_block(sketch, at, columns, rows)
                    else:
                        _feed_block(sketch, at, columns, weights, rows)
    for i in range(len(features) if stages & FINISH else 0):
        at = _stream(sketch, features[i], first_slot + i, thread)
        sketch.results.finish(at.feature, _collapse(sketch, at, _summarise(sketch, at, weights)))
        clear(sketch.level_sizes[at.slot])


@inlined
def _count_block(sketch: Sketch, at: Stream, columns: Columns, rows: range) -> None:
    """Count some of a column's cells, and after the last put the counts in its buffer.

    A column with too many values is left to be fed from its start. Writes `sketch`.
    """
    state, (values, step) = sketch.states[at.slot], columns.column(at.feature)
    # The levels are empty, so their memory can hold the counts.
    table = view(sketch.levels[at.slot], np.int64)[: _SLOTS_PER_VALUE * at.size]
    if rows.start == 0:
        clear(table)
    state.n_buffered = unweighted.count_values(values, step, rows, table, state.n_buffered, at.size)
    if state.n_buffered > at.size:
        state.stage, state.n_buffered = FEED, 0
    elif rows.stop == columns.length(at.feature):
        unweighted.buffer_counts(table, sketch.buffers[at.slot])


@inlined
def _feed_block(
    sketch: Sketch, at: Stream, columns: Columns, weights: np.ndarray | None, rows: range
) -> None:
    """Add some of a column's cells to its buffer, and carry that whenever it is full.

    Writes `sketch`.
    """
    state, start = sketch.states[at.slot], rows.start
    if weights is None and state.n_buffered + len(rows) <= 2 * at.size:
        values, step = columns.column(at.feature)
        count = unweighted.append_block(
            values, step, rows, sketch.buffers[at.slot], state.n_buffered
        )
        if count >= 0:
            state.n_buffered, start = count, rows.stop
    while start < rows.stop:
        start = _fill_buffer(sketch, at, columns, weights, start, rows.stop)
        if start < rows.stop:
            _carry(sketch, at, _summarise(sketch, at, weights))


@inlined
def _stream(sketch: Sketch, feature: int, slot: int, thread: int) -> Stream:
    """Return a feature's stream."""
    size = sketch.results.stream_size(sketch.results.columns[feature].n_present)[0]
    return Stream(feature, slot, thread, size)


@inlined
def _fill_buffer(
    sketch: Sketch, at: Stream, columns: Columns, weights: np.ndarray | None, start: int, stop: int
) -> int:
    """Add a column's cells to its buffer. Return the first that finds it full, or else `stop`.

    Writes `sketch.buffers` and `sketch.states`. Reference: `releases.summaries.buffers`.
    """
    buffer, count = sketch.buffers[at.slot], sketch.states[at.slot].n_buffered
    latest = entry_key(buffer[count - 1]) if count else _NO_KEY
    values, step = columns.column(at.feature)
    for i in range(start, stop):
        prefetch(values, (i + ROWS_AHEAD) * step)
        value = values[i * step]
        weight = np.float32(1) if weights is None else weights[columns.row(at.feature, i)]
        if value != value or weight == 0:
            continue
        key = key_of(value)
        if key == latest:  # a run of one value takes one place
            count -= 1
            weight += weight_of(buffer[count])
        elif count == 2 * at.size:
            stop = i
            break
        buffer[count] = make_entry(key, reinterpret(weight, np.int32))
        count, latest = count + 1, key
    sketch.states[at.slot].n_buffered = count
    return stop


@compiled
def _summarise(sketch: Sketch, at: Stream, weights: np.ndarray | None) -> int:
    """Empty the buffer into the thread's first summary, perhaps pruned, and return its length.

    Writes `sketch`. Reference: `method.sketch.summarise`.
    """
    entries = sketch.buffers[at.slot][: sketch.states[at.slot].n_buffered]
    summary, sketch.states[at.slot].n_buffered = sketch.summaries[at.thread, 0], 0
    if weights is None:
        sketch.sorter.sort(entries, at.thread)
        length = unweighted.prune_entries(entries, at.size, summary)
        if length:
            return length
    else:
        spare, counters = sketch.sorter.spare[at.thread], sketch.sorter.counters[at.thread]
        sort_weighted(entries, spare, counters, sketch.introsort)
    length = 0
    rank = weight = _ZERO
    for i in range(len(entries)):
        weight += weight_of(entries[i])
        if i + 1 == len(entries) or entry_key(entries[i + 1]) != entry_key(entries[i]):
            set_entry(summary[length], value_of(entry_key(entries[i])), rank, rank + weight, weight)
            length, rank, weight = length + 1, rank + weight, _ZERO
    return length


@compiled
def _merge_level(sketch: Sketch, at: Stream, length: int, level: int) -> int:
    """Prune the thread's first summary, move one level into it, and return its length.

    Writes `sketch.level_sizes`, `sketch.summaries` and `sketch.merger`.
    """
    summary, pruned = sketch.summaries[at.thread, 0], sketch.summaries[at.thread, 1]
    sizes, length = sketch.level_sizes[at.slot], prune(summary[:length], at.size, pruned)
    resident, n_resident, sizes[level] = sketch.levels[at.slot, level], sizes[level], 0
    return sketch.merger.merge(pruned, length, resident, n_resident, summary, at.thread)


@compiled
def _carry(sketch: Sketch, at: Stream, length: int) -> None:
    """Merge the thread's first summary upward through the levels until it fits one.

    Writes `sketch`. Reference: `releases.summaries.carry`.
    """
    for level in range(len(sketch.level_sizes[at.slot])):
        length = _merge_level(sketch, at, length, level)
        if length <= at.size:
            copy(sketch.summaries[at.thread, 0][:length], sketch.levels[at.slot, level])
            sketch.level_sizes[at.slot, level] = length
            return


@inlined
def _collapse(sketch: Sketch, at: Stream, length: int) -> np.ndarray:
    """Return one summary of the thread's first and all the levels, pruned to its final size.

    Writes `sketch`. Reference: `releases.summaries.collapse`.
    """
    summary, pruned = sketch.summaries[at.thread, 0], sketch.summaries[at.thread, 1]
    results = sketch.results
    if not results.by_pruning:
        _carry(sketch, at, length)
        length = 0
    for level in range(len(sketch.level_sizes[at.slot])):
        length = _merge_level(sketch, at, length, level)
    length = prune(summary[:length], at.size, pruned)
    if results.by_pruning:
        length = prune(pruned[:length], 8 * results.max_bin, summary)
        return pruned[: prune(summary[:length], results.max_bin + 1, pruned)]
    final_size = results.stream_size(results.columns[at.feature].n_weighted)[0]
    return summary[: prune(pruned[:length], final_size, summary)]
