"""The first reading of the data for the streaming sketch, in which tasks share the rows.

It counts each column's values, which fixes the sketch's size. It also lists the distinct ones while
they are few enough to be the cuts themselves. No summary of so few is ever pruned, so such a column
needs no sketch.
"""

import numpy as np

from veriboost.kernels.cuts.results import CutResults
from veriboost.kernels.readers import BLOCK_FEATURES, BLOCK_ROWS, Columns
from veriboost.kernels.sorting import HASH_FACTOR
from veriboost.kernels.tasks import part
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record, aligned_empty, struct
from veriboost.native.primitives import (
    bits,
    copy,
    count_true,
    load,
    lowest_bit,
    reinterpret,
    splat,
    store,
)

TASK_FEATURES = 64
_MAX_FEW = 256
_LANES = 16
_COUNTED_VALUES = 16  # counting each of so few known values is quicker than looking cells up
_HASH_BITS = 11
_TALLY = struct(n_present=np.int64, n_weighted=np.int64, n_distinct=np.int64, largest=np.float32)


class Survey(Record):
    """What each part of the rows has shown of each column, and each thread's scratch space.

    A *list* holds distinct values in the order of their discovery, and then infinities. Its *hints*
    say, for the hash of a value, where in the list it was last found. A wrong hint only costs time.
    """

    def __init__(self, results: CutResults, n_parts: int, n_threads: int) -> None:
        n_features = len(results.columns)
        width = min(n_features, TASK_FEATURES)
        self.results, self.max_few = results, min(results.max_bin, _MAX_FEW)
        self.tallies = np.zeros((n_parts, n_features), _TALLY)
        self.distinct = np.empty((n_parts, len(results.cuts)), np.float32)  # laid out as the cuts
        self.has_many = np.zeros(n_features, bool)
        self.lists = aligned_empty((n_threads, width, _MAX_FEW + _LANES), np.float32)
        self.hints = np.zeros((n_threads, width, 2**_HASH_BITS), np.uint8)
        self.blocks = aligned_empty((n_threads, BLOCK_FEATURES, BLOCK_ROWS), np.float32)

    @inlined
    def task_features(self, task: int) -> range:
        """Return the features of a task."""
        return range(task * TASK_FEATURES, min((task + 1) * TASK_FEATURES, len(self.has_many)))

    @inlined
    def found(self, row_part: int, feature: int) -> np.ndarray:
        """Return the distinct values in one part of a column, or none if they are many."""
        count = self.tallies[row_part, feature].n_distinct
        values = self.distinct[row_part][self.results.starts[feature] :]
        return values[: count if count <= self.max_few else 0]


@kernel
def survey_columns(
    task: int, thread: int, columns: Columns, weights: np.ndarray | None, survey: Survey
) -> None:
    """Add one part of the rows to the tallies of some features. Writes `survey`."""
    feature_task, row_part = divmod(task, len(survey.tallies))
    features, block, longest = survey.task_features(feature_task), survey.blocks[thread], 0
    lists, hints = survey.lists[thread], survey.hints[thread]
    for feature in features:
        longest = max(longest, columns.length(feature))
        _start_list(survey.found(row_part, feature), lists[feature - features.start])
    start, stop = part(longest, len(survey.tallies), row_part)
    for row in range(start, stop, BLOCK_ROWS):
        for feature in features:
            place, end = feature - features.start, min(row + BLOCK_ROWS, stop)
            if place % BLOCK_FEATURES == 0:
                columns.read_block(feature, features.stop, row, end, block)
            values = block[place % BLOCK_FEATURES][
                : max(min(end, columns.length(feature)) - row, 0)
            ]
            tally, n_counted = survey.tallies[row_part, feature], _count_present(values)
            tally.n_present += n_counted
            for i in range(len(values) if survey.results.categorical[feature] else 0):
                tally.largest = values[i] if values[i] > tally.largest else tally.largest
            if weights is not None:
                for i in range(len(values)):
                    values[i] = np.nan if weights[columns.row(feature, row + i)] == 0 else values[i]
                n_counted = _count_present(values)
            tally.n_weighted += n_counted
            known = lists[place][: tally.n_distinct]
            if len(known) <= survey.max_few and not _are_known(values, n_counted, known):
                tally.n_distinct = _add(values, lists[place], len(known), survey, hints[place])
    for feature in features:
        found = survey.found(row_part, feature)
        copy(lists[feature - features.start][: len(found)], found)


@inlined
def _start_list(values: np.ndarray, listed: np.ndarray) -> None:
    """Make a list of these distinct values. Writes `listed`."""
    for start in range(0, _MAX_FEW + _LANES, _LANES):
        store(listed, start, splat(np.float32(np.inf), _LANES))
    copy(values, listed)


@inlined
def _count_present(values: np.ndarray) -> int:
    """Count the values that are not NaN."""
    count = 0
    for i in range(len(values)):
        count += values[i] == values[i]
    return count


@inlined
def _are_known(values: np.ndarray, n_present: int, known: np.ndarray) -> bool:
    """Say whether a quick count shows that a whole block's values are all among the known."""
    if len(known) > _COUNTED_VALUES or len(values) < BLOCK_ROWS:
        return False
    for k in range(len(known)):
        for start in range(0, BLOCK_ROWS, _LANES):
            n_present -= count_true(load(values, start, _LANES) == known[k])
    return n_present == 0


@compiled
def _add(
    values: np.ndarray, listed: np.ndarray, count: int, survey: Survey, hints: np.ndarray
) -> int:
    """Add values to a list of `count`, until it has too many to be few. Return its new length.

    Writes `listed` and `hints`.
    """
    for i in range(len(values)):
        value = values[i]
        hashed = reinterpret(value, np.int32) * HASH_FACTOR >> (64 - _HASH_BITS)
        slot = hashed & (2**_HASH_BITS - 1)
        guess = listed[hints[slot]]
        if (guess < value) | (guess > value):  # neither holds for NaN
            listed[count], start = value + np.float32(0), 0  # adding zero turns -0.0 into 0.0
            while count_true(load(listed, start, _LANES) == value) == 0:
                start += _LANES
            hints[slot] = place = start + lowest_bit(bits(load(listed, start, _LANES) == value))
            count += place == count
            listed[min(count, _MAX_FEW)] = np.inf
            if count > survey.max_few:
                break
    return count


@kernel
def close_survey(task: int, thread: int, survey: Survey) -> None:
    """Add up the parts for some features, and take the cuts of those that have few values.

    Writes `survey.results`, `survey.has_many` and the scratch in `survey`.
    """
    listed, hints = survey.lists[thread, 0], survey.hints[thread, 0]
    for feature in survey.task_features(task):
        column, count = survey.results.columns[feature], 0
        _start_list(listed[:0], listed)
        for row_part in range(len(survey.tallies)):
            tally = survey.tallies[row_part, feature]
            column.n_present += tally.n_present
            column.n_weighted += tally.n_weighted
            column.largest = max(column.largest, tally.largest)
            if count <= survey.max_few:
                count = _add(survey.found(row_part, feature), listed, count, survey, hints)
                count = max(count, tally.n_distinct)
        survey.has_many[feature] = count > survey.max_few
        if 0 < count <= survey.max_few:
            _cut_at_every_value(survey.results, feature, listed, count)


@inlined
def _cut_at_every_value(results: CutResults, feature: int, listed: np.ndarray, count: int) -> None:
    """Make each value of a list a cut, but for the least. Writes `results`."""
    column, cuts = results.columns[feature], results.cuts[results.starts[feature] :]
    for i in range(count):
        n_below = 0
        for start in range(0, count, _LANES):
            n_below += count_true(load(listed, start, _LANES) < listed[i])
        cuts[n_below] = listed[i]
    column.least, column.greatest, column.n_cuts = cuts[0], cuts[count - 1], count - 1
    copy(cuts[1:count], cuts)
