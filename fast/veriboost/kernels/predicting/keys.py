"""Reading a block of rows, dense or sparse, into the columns of keys that packed trees test."""

import numpy as np

from veriboost.kernels.predicting.packing import (
    CATEGORY,
    FIRST_CODE,
    MISSING_RIGHT,
    N_WAYS,
    TABLE_UNIT,
    PackedTrees,
)
from veriboost.kernels.predicting.walking import LARGEST_CODE
from veriboost.kernels.readers import CompressedRows, DenseMatrix
from veriboost.native.kernel import inlined
from veriboost.native.layout import Record
from veriboost.native.primitives import (
    Vector,
    load,
    local,
    look_up,
    splat,
    store,
    where,
)

_SEARCHED_ROWS = 64  # go down a column's search tree at once


@inlined
def _category_key(packed: PackedTrees, value: np.float32) -> int:
    """Return a value's key in a column of categories."""
    rank = FIRST_CODE + int(value) if 0 <= value < LARGEST_CODE else int(value == value)
    return min(packed.first_key + rank, ~packed.first_key)


@inlined
def _key_at(packed: PackedTrees, column: np.record, value: Vector, position: Vector) -> Vector:
    """Return the key of a value, or of each in a vector, whose search has ended at a position."""
    key = position + (packed.first_key - (1 << column.levels))
    if_missing = where(column.way == MISSING_RIGHT, ~packed.first_key, packed.first_key)
    return where(value == value, key, if_missing)


@inlined
def _key(packed: PackedTrees, column: np.record, value: np.float32) -> int:
    """Return a value's key in a column."""
    if column.way == CATEGORY:
        return _category_key(packed, value)
    position = 1
    for _ in range(column.levels):
        position += position + (value >= packed.thresholds[column.start + position])
    return _key_at(packed, column, value, position)


@inlined
def _numeric_keys(packed: PackedTrees, column: np.record, values: Vector) -> Vector:
    """Do what `_key` does in a numeric column, for a vector of values."""
    positions = splat(np.int32(1), _SEARCHED_ROWS)
    for level in range(column.levels):
        first = (1 << level) & -TABLE_UNIT  # the first levels share one table
        start = column.start + first
        table = packed.thresholds[start : start + max(first, TABLE_UNIT)]
        lefts = positions + positions
        positions = where(values >= look_up(table, positions - first), lefts + 1, lefts)
    return _key_at(packed, column, values, positions)


class DenseKeys(Record):
    """A dense table as a source of keys."""

    rows: DenseMatrix
    needed: np.ndarray  # the columns that the trees in use read

    @inlined
    def fill(self, packed: PackedTrees, start: int, stop: int, keys: np.ndarray) -> None:
        """Find the keys of the rows from `start` to `stop`. Writes `keys`."""
        values, found = local(np.float32, _SEARCHED_ROWS), local(np.int32, _SEARCHED_ROWS)
        store(values, 0, splat(np.float32(0), _SEARCHED_ROWS))
        for first in range(start, stop, _SEARCHED_ROWS):
            count, feature = min(_SEARCHED_ROWS, stop - first), -1
            for place in range(len(self.needed)):
                column = packed.columns[self.needed[place]]
                if column.feature != feature:
                    feature = column.feature
                    for i in range(count):
                        values[i] = self.rows.value(feature, first + i)
                if column.way == CATEGORY:
                    for i in range(_SEARCHED_ROWS):
                        found[i] = _category_key(packed, values[i])
                else:
                    store(found, 0, _numeric_keys(packed, column, load(values, 0, _SEARCHED_ROWS)))
                out = keys[self.needed[place] * packed.column_size + first - start :]
                for i in range(_SEARCHED_ROWS):
                    out[i] = found[i]

    @inlined
    def empty(self, packed: PackedTrees, start: int, stop: int, keys: np.ndarray) -> None:
        """Do nothing, since the next block overwrites every key."""


class SparseKeys(Record):
    """A sparse table as a source of keys.

    Between blocks every key is that of a missing value, so that the work follows the entries.
    """

    def __init__(self, rows: CompressedRows, n_features: int, used: np.ndarray) -> None:
        self.rows = rows
        self.columns = np.zeros((n_features, N_WAYS), np.int32)  # 1 + the block's column, or 0
        self.columns[used["feature"], used["way"]] = np.arange(1, len(used) + 1)

    @inlined
    def fill(self, packed: PackedTrees, start: int, stop: int, keys: np.ndarray) -> None:
        """Find the keys of the present cells of the rows from `start` to `stop`. Writes `keys`."""
        _scatter(self, packed, range(start, stop), keys, True)

    @inlined
    def empty(self, packed: PackedTrees, start: int, stop: int, keys: np.ndarray) -> None:
        """Make those cells missing again. Writes `keys`."""
        _scatter(self, packed, range(start, stop), keys, False)


@inlined
def _scatter(
    source: SparseKeys, packed: PackedTrees, block: range, keys: np.ndarray, is_filling: bool
) -> None:
    """Give each present cell its key, or else that of a missing value. Writes `keys`."""
    starts, features, values = source.rows.starts, source.rows.features, source.rows.values
    for row in block:
        for entry in range(starts[row], starts[row + 1]):
            columns = source.columns[features[entry]]
            if columns[0] | columns[1] | columns[2]:
                for way in range(N_WAYS):
                    if columns[way]:
                        key = where(way == MISSING_RIGHT, ~packed.first_key, packed.first_key)
                        if is_filling:
                            key = _key(packed, packed.columns[columns[way] - 1], values[entry])
                        keys[(columns[way] - 1) * packed.column_size + row - block.start] = key


KeySource = DenseKeys | SparseKeys
