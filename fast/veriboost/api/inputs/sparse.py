"""scipy's sparse matrices, in any format and state."""

from typing import Any

import numpy as np

from veriboost.api.inputs.numbers import as_float32
from veriboost.data.dataset import SparseRows
from veriboost.settings.errors import XGBoostError


def read_sparse(matrix: Any, missing: np.float32 | None) -> SparseRows:
    """Copy the entries. Repeated ones add up, as they do everywhere in scipy."""
    if matrix.ndim != 2:
        raise XGBoostError(f"X must have two dimensions, but has shape {matrix.shape}.")
    try:
        rows = _sound(matrix).tocsr()
    except ValueError as error:
        raise XGBoostError(f"X is a damaged sparse matrix: {error}.") from None
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    values = as_float32(rows.data, "X", copy=True)
    starts, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int32)
    absent = np.isnan(values) if missing is None else np.isnan(values) | (values == missing)
    if absent.any():
        starts -= np.flatnonzero(absent).searchsorted(starts)
        values, columns = values[~absent], columns[~absent]
    return SparseRows(starts, columns, values, (int(rows.shape[0]), int(rows.shape[1])))


def _sound(matrix: Any) -> Any:
    """The matrix with its indices checked, since scipy converts formats without looking.

    A new matrix over the same arrays also drops stale flags, and leaves the user's alone.
    """
    if matrix.format == "coo":
        return type(matrix)((matrix.data, matrix.coords), shape=matrix.shape)
    if matrix.format in ("csr", "csc", "bsr"):
        matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
        matrix.check_format(full_check=True)
    return matrix
