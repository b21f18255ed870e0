"""Reading a block of rows, dense or sparse, into the columns of keys that packed trees test."""

import numpy as np

from veriboost.kernels.predicting.packing import (
    CATEGORY,
    FIRST_CODE,
    LANES,
    MISSING_LEFT,
    N_WAYS,
    PackedTrees,
)
from veriboost.kernels.predicting.walking import LARGEST_CODE
from veriboost.kernels.readers import CompressedRows, DenseMatrix
from veriboost.kernels.sorting import GROUP, count_at_most, count_by_groups
from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record
from veriboost.native.primitives import load, local, where


@inlined
def _key(packed: PackedTrees, index: int, value: np.float32) -> int:
    """Return a value's key in one column."""
    column = packed.columns[index]
    if _is_grouped(column):
        return _key_by_groups(packed, index, value)
    if column.way == CATEGORY:
        rank = FIRST_CODE + int(value) if 0 <= value < LARGEST_CODE else int(value == value)
        return min(packed.first_key + rank, ~packed.first_key)
    thresholds = packed.thresholds[column.start : column.start + column.count]
    return _key_of_rank(packed, column, value, count_at_most(thresholds, value))


@inlined
def _is_grouped(column: np.record) -> bool:
    """Say whether a column is numeric, with few enough thresholds to be searched by vectors."""
    return column.way != CATEGORY and column.count < GROUP * GROUP


@inlined
def _key_by_groups(packed: PackedTrees, index: int, value: np.float32) -> int:
    """Return a value's key in such a column."""
    column, ends = packed.columns[index], load(packed.group_ends[index], 0, GROUP)
    rank = count_by_groups(ends, packed.thresholds[column.start :], value)
    return _key_of_rank(packed, column, value, rank)


@inlined
def _key_of_rank(packed: PackedTrees, column: np.record, value: np.float32, rank: int) -> int:
    """Return the key of a rank, or the last key for a missing value that goes right."""
    goes_last = (value != value) & (column.way != MISSING_LEFT)
    return where(goes_last, ~packed.first_key, packed.first_key + rank)


class DenseKeys(Record):
    """A dense table as a source of keys."""

    rows: DenseMatrix

    @inlined
    def fill(self, packed: PackedTrees, start: int, stop: int, keys: np.ndarray) -> None:
        """Find the keys of the rows from `start` to `stop`. Writes `keys`."""
        staged = local(np.int32, LANES)  # writing here, LLVM knows that the column stays as it is
        for first in range(start, stop, LANES):
            count = min(LANES, stop - first)
            for index in range(len(packed.columns)):
                feature = packed.columns[index].feature
                if _is_grouped(packed.columns[index]):  # the usual case has no branches
                    for i in range(count):
                        value = self.rows.value(feature, first + i)
                        staged[i] = _key_by_groups(packed, index, value)
                else:
                    for i in range(count):
                        staged[i] = _key(packed, index, self.rows.value(feature, first + i))
                out = keys[index * packed.column_size + first - start :]
                for i in range(count):
                    out[i] = staged[i]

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
        _scatter(self, packed, range(start, stop), keys, np.float32(0))

    @inlined
    def empty(self, packed: PackedTrees, start: int, stop: int, keys: np.ndarray) -> None:
        """Make those cells missing again. Writes `keys`."""
        _scatter(self, packed, range(start, stop), keys, np.float32(np.nan))


@compiled
def _scatter(
    source: SparseKeys, packed: PackedTrees, block: range, keys: np.ndarray, addend: np.float32
) -> None:
    """Find the key of each present cell plus `addend`. Writes `keys`."""
    starts, features, values = source.rows.starts, source.rows.features, source.rows.values
    for row in block:
        for entry in range(starts[row], starts[row + 1]):
            columns = source.columns[features[entry]]
            if columns[0] | columns[1] | columns[2]:
                for way in range(N_WAYS):
                    if columns[way]:
                        place = (columns[way] - 1) * packed.column_size + row - block.start
                        keys[place] = _key(packed, columns[way] - 1, values[entry] + addend)


KeySource = DenseKeys | SparseKeys
