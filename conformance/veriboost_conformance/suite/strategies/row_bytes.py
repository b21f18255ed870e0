"""Tables whose cells are chosen by random bytes.

Hypothesis draws a few bytes for each row, and each cell uses one of them to pick from a short list
of values. So ties are everywhere, a row costs one draw, and shrinking deletes whole rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st

# Which byte of a row each kind of cell uses. The features come first.
MOST_COLUMNS = 8
LABEL, QUERY, WEIGHT, MARGIN = 8, 10, 11, 12
_ROW_BYTES = 16


@dataclass(frozen=True)
class RowBytes:
    """The random bytes of each row of a table."""

    rows: list[bytes]

    def column(self, position: int, values: Sequence[Any]) -> list[Any]:
        """Return for each row the value that its byte at this position picks."""
        return [values[row[position] % len(values)] for row in self.rows]

    def columns(self, first_position: int, values: Sequence[Any], count: int) -> list[Any]:
        """Return one value for each row or, if `count` is above 1, a list of that many."""
        if count == 1:
            return self.column(first_position, values)
        return rows_of([self.column(first_position + k, values) for k in range(count)])

    def weights(self, values: Sequence[float]) -> list[float]:
        """Return a weight for each row."""
        weights = self.column(WEIGHT, values)
        return weights if any(weights) else [1, *weights[1:]]  # all zero is no valid input


def row_bytes(least_rows: Sequence[int]) -> st.SearchStrategy[RowBytes]:
    """Draw the bytes of a table whose length is one of `least_rows`, or up to 12 more."""
    row = st.binary(min_size=_ROW_BYTES, max_size=_ROW_BYTES)
    # Left alone, hypothesis draws lists too short to grow a tree on.
    sizes = st.sampled_from(least_rows)
    return sizes.flatmap(lambda n: st.lists(row, min_size=n, max_size=n + 12)).map(RowBytes)


def rows_of(columns: list[list[Any]]) -> list[list[Any]]:
    """Transpose a table."""
    return [list(row) for row in zip(*columns, strict=True)]


def with_missing(values: Sequence[float], one_in: int) -> list[float]:
    """Make about one value in `one_in` missing."""
    return [*values, *[math.nan] * max(len(values) // (one_in - 1), 1)]


def adjacent_floats(value: float, count: int) -> list[float]:
    """Return float32 values with no other between them."""
    bits = np.float32(value).view(np.int32) + np.arange(count, dtype=np.int32)
    return bits.view(np.float32).tolist()
