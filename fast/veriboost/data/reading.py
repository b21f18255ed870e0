"""Reading features the way kernels want them."""

import numpy as np

from veriboost.data.dataset import Dataset, Features, SparseRows
from veriboost.kernels.readers import (
    Columns,
    CompressedRows,
    DenseMatrix,
    Rows,
    SparseColumns,
    count_infinite,
)
from veriboost.native.thread_pool import get_pool
from veriboost.settings.dialects import Dialect

_CELLS_PER_TASK = 2**18


def _read_dense(features: np.ndarray) -> DenseMatrix:
    n_rows, n_features = features.shape
    if features.flags.c_contiguous:
        return DenseMatrix(features.ravel(), n_features, 1, n_rows)
    return DenseMatrix(features.ravel("F"), 1, n_rows, n_rows)


def read_rows(features: Features) -> Rows:
    """Return a reader of the rows, which is what prediction needs."""
    if isinstance(features, SparseRows):
        return CompressedRows(features.starts, features.columns, features.values)
    return _read_dense(features)


def first_infinite(features: np.ndarray, n_threads: int) -> tuple[int, int] | None:
    """Return the row and column of the first infinite cell, if there is one."""
    if features.size > _CELLS_PER_TASK:
        counts = np.empty(features.size // _CELLS_PER_TASK, np.int64)
        get_pool(n_threads).run(count_infinite(features.ravel("K"), counts), len(counts))
        if not counts.any():
            return None
    is_infinite = np.isinf(features)
    return divmod(int(is_infinite.argmax()), features.shape[1]) if is_infinite.any() else None


def read_columns(data: Dataset) -> tuple[Columns, np.ndarray]:
    """Return a reader of the columns, and where each begins when they are laid end to end."""
    features = data.features
    if not isinstance(features, SparseRows):
        starts = np.arange(data.n_features + 1) * data.n_rows
        return _read_dense(features), starts
    if "columns" not in data.derived:
        from scipy.sparse import csr_array

        is_small = len(features.values) < 2**31  # else scipy widens the column numbers too
        row_starts = features.starts.astype(np.int32) if is_small else features.starts
        matrix = csr_array((features.values, features.columns, row_starts), features.shape).tocsc()
        rows = matrix.indices.astype(np.int32, copy=False)
        data.derived["columns"] = SparseColumns(matrix.indptr.astype(np.int64), rows, matrix.data)
    return data.derived["columns"], data.derived["columns"].starts


def categorical_flags(data: Dataset) -> np.ndarray:
    return np.zeros(data.n_features, bool) if data.categorical is None else data.categorical


def row_weights(data: Dataset, dialect: Dialect) -> np.ndarray:
    """Return each row's weight in a sketch, which is its query's in ranking. Empty is all 1."""
    if data.weights is None:
        return np.empty(0, np.float32)
    if data.query_starts is not None and len(data.weights) == len(data.query_starts) - 1:
        weights = np.repeat(data.weights, np.diff(data.query_starts))
        is_late = dialect.late_query_weights and len(data.weights) < data.n_rows
        return np.append(weights[0], weights[:-1]) if is_late else weights
    return data.weights
