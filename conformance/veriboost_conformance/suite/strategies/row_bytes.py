"""Tables drawn with row_bytes.

A row is a few random bytes, and each cell uses one of them to pick from a short palette. So ties
are everywhere, a row costs hypothesis one draw, and shrinking deletes whole rows.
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
    rows: list[bytes]

    def column(self, position: int, palette: Sequence[Any]) -> list[Any]:
        return [palette[row[position] % len(palette)] for row in self.rows]

    def columns(self, first_position: int, palette: Sequence[Any], count: int) -> list[Any]:
        """Return one value for each row or, if `count` is above 1, a list of that many."""
        if count == 1:
            return self.column(first_position, palette)
        return rows_of([self.column(first_position + k, palette) for k in range(count)])

    def weights(self, palette: Sequence[float]) -> list[float]:
        weights = self.column(WEIGHT, palette)
        return weights if any(weights) else [1, *weights[1:]]  # all zero is no valid input


def row_bytes(least_rows: Sequence[int]) -> st.SearchStrategy[RowBytes]:
    row = st.binary(min_size=_ROW_BYTES, max_size=_ROW_BYTES)
    # Left alone, hypothesis draws lists too short to grow a tree on.
    sizes = st.sampled_from(least_rows)
    return sizes.flatmap(lambda size: st.lists(row, min_size=size, max_size=size + 12)).map(
        RowBytes
    )


def rows_of(columns: list[list[Any]]) -> list[list[Any]]:
    return [list(row) for row in zip(*columns, strict=True)]


def with_gaps(palette: Sequence[float], one_in: int) -> list[float]:
    """Make about one value in `one_in` missing."""
    return [*palette, *[math.nan] * max(len(palette) // (one_in - 1), 1)]


def neighbours(value: float, count: int) -> list[float]:
    """Return float32 values with no other between them."""
    bits = np.float32(value).view(np.int32) + np.arange(count, dtype=np.int32)
    return bits.view(np.float32).tolist()
