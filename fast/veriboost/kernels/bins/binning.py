"""Replacing each value by its bin: the number of cuts at or below it."""

import numpy as np

from veriboost.kernels.histograms.bin_matrix import BinLayout, SparseBins
from veriboost.kernels.readers import Columns
from veriboost.kernels.sorting import count_at_most
from veriboost.kernels.tasks import ceil_divide
from veriboost.native.kernel import inlined, kernel
from veriboost.native.primitives import copy, count_true, load, where

TASK_ROWS = 2048
TASK_FEATURES = 64
_FAN = 16  # one vector comparison picks among this many stretches of cuts
PADDED_CUTS = _FAN * _FAN + _FAN


@kernel
def bin_values(
    task: int,
    thread: int,
    columns: Columns,
    task_rows: int,
    cut_starts: np.ndarray,
    cuts: np.ndarray,
    padded: np.ndarray,
    codes: np.ndarray,
) -> None:
    """Write one block of `codes`, column after column. Missing takes the code after the bins."""
    n_features = len(cut_starts) - 1
    row_block, feature_block = divmod(task, ceil_divide(n_features, TASK_FEATURES))
    first = feature_block * TASK_FEATURES
    for feature in range(first, min(first + TASK_FEATURES, n_features)):
        block = range(
            row_block * task_rows, min((row_block + 1) * task_rows, columns.length(feature))
        )
        # The last cut bounds the last bin, but values beyond it belong there too.
        inner = cuts[cut_starts[feature] : cut_starts[feature + 1] - 1]
        out = codes[columns.start(feature) :]
        if len(inner) < _FAN * _FAN:
            _code_by_vectors(columns, feature, block, inner, padded[thread], out)
        else:
            for i in block:
                value = columns.value(feature, i)
                out[i] = count_at_most(inner, value) if value == value else len(inner) + 1


@inlined
def _code_by_vectors(
    columns: Columns,
    feature: int,
    block: range,
    cuts: np.ndarray,
    padded: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(PADDED_CUTS):
        padded[i] = np.inf
    copy(cuts, padded)
    for stretch in range(_FAN):
        padded[_FAN * _FAN + stretch] = padded[_FAN * stretch + _FAN - 1]
    stretch_ends = load(padded, _FAN * _FAN, _FAN)
    for i in block:
        value = columns.value(feature, i)
        start = _FAN * count_true(stretch_ends <= value)
        code = start + count_true(load(padded, start, _FAN) <= value)
        out[i] = where(value == value, code, len(cuts) + 1)


@kernel
def list_rows(tile: int, thread: int, layout: BinLayout, bins: SparseBins) -> None:
    """Fill one tile's rows from its columns. Its features are consecutive."""
    first, stop = layout.tile_feature_starts[tile], layout.tile_feature_starts[tile + 1]
    starts = bins.row_starts[tile]
    for entry in range(bins.column_starts[first], bins.column_starts[stop]):
        starts[bins.column_rows[entry] + 1] += 1
    # Each row's end begins at its start, and moves up as the row fills.
    starts[0] = place = bins.column_starts[first]
    for row in range(1, len(starts)):
        starts[row], place = place, place + starts[row]
    for feature in range(first, stop):
        for entry in range(bins.column_starts[feature], bins.column_starts[feature + 1]):
            end = bins.column_rows[entry] + 1
            bins.row_slots[starts[end]] = (
                layout.features[feature].first_slot + bins.column_codes[entry]
            )
            starts[end] += 1
