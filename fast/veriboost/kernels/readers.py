"""Tables of features as kernels read them: dense, by sparse columns, or by sparse rows.

Training reads `Columns` and prediction reads `Rows`. A dense matrix serves as either, so a kernel
is written once and compiled for whichever record it is given.
"""

import numpy as np

from veriboost.kernels.sorting import count_at_most
from veriboost.kernels.tasks import part
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import copy, transpose

# A block holds some cells of a few columns, one column after another, and fits the nearest cache.
BLOCK_FEATURES, BLOCK_ROWS = 8, 256


class DenseMatrix(Record):
    """A matrix in C or Fortran order. Every row has a cell, which may be NaN."""

    values: np.ndarray  # flat
    row_step: int
    column_step: int
    n_rows: int

    @inlined
    def length(self, feature: int) -> int:
        """Return how many cells the column has."""
        return self.n_rows

    @inlined
    def start(self, feature: int) -> int:
        """Return where the column begins when the columns are laid end to end."""
        return feature * self.n_rows

    @inlined
    def value(self, feature: int, index: int) -> np.float32:
        """Return one cell of a column."""
        return self.values[feature * self.column_step + index * self.row_step]

    @inlined
    def row(self, feature: int, index: int) -> int:
        """Return the row of one cell of a column."""
        return index

    @inlined
    def column(self, feature: int) -> tuple[np.ndarray, int]:
        """Return values that begin with a column's first cell, and the step to its next."""
        return self.values[min(feature * self.column_step, len(self.values)) :], self.row_step

    @compiled
    def read_block(self, first: int, last: int, start: int, stop: int, block: np.ndarray) -> None:
        """Copy some rows of the features from `first` that fit, short of `last`. Writes `block`."""
        values, step, row = self.values, self.row_step, start
        if self.column_step == 1:
            while row + 8 <= stop and (row + 7) * step + first + 8 <= len(values):
                transpose(values[row * step + first :], step, block, row - start)
                row += 8
        for place in range(min(BLOCK_FEATURES, last - first) if row < stop else 0):
            column, target = self.column(first + place)[0], block[place]
            for i in range(row, stop):
                target[i - start] = column[i * step]

    @inlined
    def gather(
        self, features: np.ndarray, columns: np.ndarray, rows: range, out: np.ndarray
    ) -> None:
        """Copy some rows of some features, one feature after another. Writes `out`."""
        for column in range(len(features)):
            for i in range(len(rows)):
                out[column, i] = self.value(features[column], rows.start + i)


class SparseColumns(Record):
    """A matrix in CSC form, with rising rows in each column. An absent cell is missing."""

    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray

    @inlined
    def length(self, feature: int) -> int:
        """Return how many cells the column has."""
        return self.starts[feature + 1] - self.starts[feature]

    @inlined
    def start(self, feature: int) -> int:
        """Return where the column begins when the columns are laid end to end."""
        return self.starts[feature]

    @inlined
    def value(self, feature: int, index: int) -> np.float32:
        """Return one cell of a column."""
        return self.values[self.starts[feature] + index]

    @inlined
    def row(self, feature: int, index: int) -> int:
        """Return the row of one cell of a column."""
        return self.rows[self.starts[feature] + index]

    @inlined
    def column(self, feature: int) -> tuple[np.ndarray, int]:
        """Return values that begin with a column's first cell, and the step to its next."""
        return self.values[self.starts[feature] :], 1

    @compiled
    def read_block(self, first: int, last: int, start: int, stop: int, block: np.ndarray) -> None:
        """Copy what cells there are from `start` to `stop`, as a dense matrix does."""
        for place in range(min(BLOCK_FEATURES, last - first)):
            column, length = self.column(first + place)[0], self.length(first + place)
            copy(column[min(start, length) : min(stop, length)], block[place])


class CompressedRows(Record):
    """A matrix in CSR form, with rising features in each row. An absent cell is missing."""

    starts: np.ndarray
    features: np.ndarray
    values: np.ndarray

    @inlined
    def value(self, feature: int, row: int) -> np.float32:
        """Return one cell, or NaN if it is absent."""
        start = self.starts[row]
        last = start + count_at_most(self.features[start : self.starts[row + 1]], feature) - 1
        is_present = last >= start and self.features[last] == feature
        return self.values[last] if is_present else np.float32(np.nan)

    @inlined
    def gather(
        self, features: np.ndarray, columns: np.ndarray, rows: range, out: np.ndarray
    ) -> None:
        """Copy some rows of some features.

        Writes `out`, in which `columns` has each one's place.
        """
        for column in range(len(features)):
            for i in range(len(rows)):
                out[column, i] = np.nan
        for row in rows:
            for entry in range(self.starts[row], self.starts[row + 1]):
                column = columns[self.features[entry]]
                if column >= 0:
                    out[column, row - rows.start] = self.values[entry]


Columns = DenseMatrix | SparseColumns
Rows = DenseMatrix | CompressedRows


@kernel
def count_infinite(task: int, thread: int, values: np.ndarray, counts: np.ndarray) -> None:
    """Count the infinite values in one task's part. Writes `counts`."""
    start, stop = part(len(values), len(counts), task)
    count = 0
    for i in range(start, stop):
        count += abs(values[i]) == np.float32(np.inf)
    counts[task] = count


@kernel
def digest_words(task: int, thread: int, words: np.ndarray, digests: np.ndarray) -> None:
    """Hash one task's part of the words, each scrambled with its place. Writes `digests`."""
    start, stop = part(len(words), len(digests), task)
    total = 0
    for i in range(start, stop):
        mixed = (words[i] + (i << 32)) * 0x2545F4914F6CDD1D
        total += mixed ^ (mixed >> 29)
    digests[task] = total
