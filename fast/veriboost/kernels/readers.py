"""Dense and sparse features, read column by column through the same methods."""

import numpy as np

from veriboost.kernels.tasks import part
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record


class DenseColumns(Record):
    """A matrix in C or Fortran order. Every row has a cell, which may be NaN."""

    values: np.ndarray  # flat
    row_step: int
    column_step: int
    n_rows: int

    @inlined
    def length(self, feature: int) -> int:
        return self.n_rows

    @inlined
    def start(self, feature: int) -> int:
        """Return where the column begins when the columns are laid end to end."""
        return feature * self.n_rows

    @inlined
    def value(self, feature: int, index: int) -> np.float32:
        return self.values[feature * self.column_step + index * self.row_step]

    @inlined
    def row(self, feature: int, index: int) -> int:
        return index


class SparseColumns(Record):
    """Compressed columns, with rising rows in each."""

    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray

    @inlined
    def length(self, feature: int) -> int:
        return self.starts[feature + 1] - self.starts[feature]

    @inlined
    def start(self, feature: int) -> int:
        return self.starts[feature]

    @inlined
    def value(self, feature: int, index: int) -> np.float32:
        return self.values[self.starts[feature] + index]

    @inlined
    def row(self, feature: int, index: int) -> int:
        return self.rows[self.starts[feature] + index]


Columns = DenseColumns | SparseColumns


@kernel
def count_infinite(task: int, thread: int, values: np.ndarray, counts: np.ndarray) -> None:
    start, stop = part(len(values), len(counts), task)
    count = 0
    for i in range(start, stop):
        count += abs(values[i]) == np.float32(np.inf)
    counts[task] = count


@kernel
def digest_words(task: int, thread: int, words: np.ndarray, digests: np.ndarray) -> None:
    """Add up a stretch of words, each scrambled with its place."""
    start, stop = part(len(words), len(digests), task)
    total = 0
    for i in range(start, stop):
        mixed = (words[i] + (i << 32)) * 0x2545F4914F6CDD1D
        total += mixed ^ (mixed >> 29)
    digests[task] = total
