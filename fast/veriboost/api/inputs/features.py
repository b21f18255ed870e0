"""Feature tables: arrays, lists, data frames and sparse matrices."""

import sys
from typing import Any

import numpy as np

from veriboost.api.inputs import frames
from veriboost.api.inputs.numbers import as_array, as_float32
from veriboost.api.inputs.sparse import read_sparse, without_missing
from veriboost.data.converting import convert_table
from veriboost.data.dataset import Features, SparseRows
from veriboost.data.reading import first_infinite
from veriboost.model.schema import UNKNOWN, Schema
from veriboost.settings.errors import XGBoostError, also, mistyped
from veriboost.settings.thresholds import CONVERTED_CELLS

MAX_EXTENT = 2**31 - 1  # rows and columns are counted in int32
_NAN = np.float32("nan")


def read_features(
    data: Any, missing: float | None, n_threads: int, *, copy: bool = False, categories: bool = True
) -> tuple[Features, Schema]:
    """Check a table and convert it. Unless `copy` is set, the result may be the user's memory."""
    marker = _read_missing(missing)
    if isinstance(data, SparseRows):  # from a file
        return _checked(without_missing(data, marker), UNKNOWN, n_threads)
    if is_sparse(data):
        return _checked(read_sparse(data, marker), UNKNOWN, n_threads)
    frame = None if isinstance(data, np.ndarray | list | tuple) else frames.as_frame(data)
    table, schema = (
        (_as_table(data), UNKNOWN) if frame is None else frames.read_frame(frame, categories)
    )
    must_copy = marker is not None or (copy and frame is None)
    if _suits_the_kernel(table) and (must_copy or table.dtype != np.float32):
        features, is_finite = convert_table(table, _NAN if marker is None else marker, n_threads)
        return _checked(features, schema, n_threads, is_finite)
    features = as_float32(table, "X", copy=must_copy)
    if marker is not None:
        np.putmask(features, features == marker, np.nan)
    return _checked(features, schema, n_threads)


def _suits_the_kernel(table: np.ndarray) -> bool:
    is_large = CONVERTED_CELLS.exceeded_by(table.size)
    return is_large and table.dtype in ("f4", "f8") and table.flags.forc and table.flags.aligned


def _checked(
    features: Features, schema: Schema, n_threads: int, is_finite: bool = False
) -> tuple[Features, Schema]:
    if max(features.shape) > MAX_EXTENT:
        raise XGBoostError(f"X has shape {features.shape}; the limit is {MAX_EXTENT} each way.")
    if not is_finite:
        _refuse_infinite(features, schema, n_threads)
    return features, schema


def is_sparse(data: Any) -> bool:
    # Whoever holds a sparse matrix has imported scipy already.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(data)


def _read_missing(missing: Any) -> np.float32 | None:
    """The value that stands for missing, if it is not NaN."""
    if missing is None or missing is np.nan:
        return None
    if not isinstance(missing, int | float | np.integer | np.floating):
        raise mistyped("missing", "a number", missing)
    return None if missing != missing else as_float32(np.array([missing]), "missing")[0]


def _as_table(data: Any) -> np.ndarray:
    array = as_array(data, "X")
    if array.ndim != 2:
        if array.ndim == 0:
            raise also(
                TypeError,
                f"X must be an array, a data frame or a sparse matrix, not {type(data).__name__}.",
            )
        advice = " Reshape your data: (1, -1) for a row, (-1, 1) for a column." * (array.ndim == 1)
        raise XGBoostError(f"X must have two dimensions, but has shape {array.shape}.{advice}")
    return array


def _refuse_infinite(features: Features, schema: Schema, n_threads: int) -> None:
    if isinstance(features, SparseRows):
        place = first_infinite(features.values.reshape(-1, 1), n_threads)
        if place is not None:
            entry = place[0]
            place = int(features.starts.searchsorted(entry, "right")) - 1, features.columns[entry]
    else:
        place = first_infinite(features, n_threads)
    if place is not None:
        raise XGBoostError(
            f"X is infinite or too large for float32 at row {place[0]}, {schema.column(place[1])}."
        )


def take_rows(features: Features, rows: np.ndarray) -> Features:
    if not isinstance(features, SparseRows):
        return features[rows]
    sizes = np.diff(features.starts)[rows]
    starts = np.concatenate([[0], sizes.cumsum()])
    entries = np.arange(starts[-1]) + np.repeat(features.starts[rows] - starts[:-1], sizes)
    shape = len(rows), features.shape[1]
    return SparseRows(starts, features.columns[entries], features.values[entries], shape)
