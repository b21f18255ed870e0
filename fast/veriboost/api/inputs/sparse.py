"""scipy's sparse matrices, in any format and state."""

from itertools import chain
from typing import Any

import numpy as np

from veriboost.api.inputs.numbers import as_float32
from veriboost.data.dataset import Features, SparseRows
from veriboost.settings.errors import XGBoostError


def read_sparse(matrix: Any, missing: np.float32 | None) -> SparseRows:
    """Copy the entries. Repeated ones add up, as they do everywhere in scipy."""
    if matrix.ndim != 2:
        raise XGBoostError(f"X must have two dimensions, but has shape {matrix.shape}.")
    rows = checked_rows(matrix, "X")
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    values = as_float32(rows.data, "X", copy=True)
    starts, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int32)
    shape = int(rows.shape[0]), int(rows.shape[1])
    return without_missing(SparseRows(starts, columns, values, shape), missing)


def as_sparse_rows(features: Features) -> SparseRows:
    if isinstance(features, SparseRows):
        return features
    n_rows, width = features.shape
    starts, columns = np.arange(n_rows + 1) * width, np.tile(np.arange(width, dtype="i4"), n_rows)
    return without_missing(SparseRows(starts, columns, features.ravel(), (n_rows, width)), None)


def without_missing(rows: SparseRows, missing: np.float32 | None) -> SparseRows:
    values = rows.values
    absent = np.isnan(values) if missing is None else np.isnan(values) | (values == missing)
    if not absent.any():
        return rows
    starts = rows.starts - np.flatnonzero(absent).searchsorted(rows.starts)
    return SparseRows(starts, rows.columns[~absent], values[~absent], rows.shape)


def checked_rows(matrix: Any, what: str) -> Any:
    """Return the matrix in CSR format, with every index checked."""
    try:
        sound = _sound(matrix)
        return sound if sound.format == "csr" else _sound(sound.tocsr())
    except (ValueError, TypeError, IndexError, OverflowError, ZeroDivisionError) as error:
        raise XGBoostError(f"{what} is a damaged sparse matrix: {error}.") from None


def _sound(matrix: Any) -> Any:
    """The matrix with its indices checked, since scipy converts formats without looking.

    A new matrix over the same arrays also drops stale flags, and leaves the user's alone.
    """
    from scipy.sparse import coo_array, csr_array

    make, shape = type(matrix), matrix.shape
    match matrix.format:
        case "coo":
            return make((matrix.data, tuple(map(_indices, matrix.coords))), shape=shape)
        case "dok":
            places = _indices(list(matrix.keys())).reshape(matrix.nnz, len(shape))
            return coo_array((np.array(list(matrix.values()), matrix.dtype), places.T), shape=shape)
        case "dia":
            offsets = _indices(matrix.offsets)
            inside = (offsets > -shape[0]) & (offsets < shape[1])
            return make((matrix.data[inside], offsets[inside]), shape=shape)
        case "lil":
            sizes = list(map(len, matrix.rows))
            if sizes != list(map(len, matrix.data)):
                raise ValueError("a row has more or fewer values than indices")
            columns = _indices(list(chain.from_iterable(matrix.rows)))
            values = np.array(list(chain.from_iterable(matrix.data)), matrix.dtype)
            return _sound(csr_array((values, columns, np.cumsum([0, *sizes])), shape=shape))
    starts = _indices(matrix.indptr)
    if (starts[1:] < starts[:-1]).any():  # scipy's own check misses some
        raise ValueError("indptr falls")
    matrix = make((matrix.data, _indices(matrix.indices), starts), shape=shape)
    if matrix.format == "bsr" and np.remainder(shape, matrix.blocksize).any():
        raise ValueError("its blocks do not fill its shape")
    matrix.check_format(full_check=True)
    return matrix


def _indices(given: Any) -> np.ndarray:
    indices = np.asarray(given)
    if not indices.size:
        return indices.astype(np.int32)
    if indices.dtype.kind not in "iu":
        raise ValueError(f"its indices have type {indices.dtype}")
    return indices
