"""A data set's labels, weights and queries, in the forms that objectives and metrics need."""

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.settings.errors import XGBoostError


def labels_of(data: Dataset) -> np.ndarray:
    if data.labels is None:
        raise XGBoostError("Training needs labels, and the data has none.")
    return data.labels


def bounds_of(data: Dataset, needed_by: str) -> tuple[np.ndarray, np.ndarray]:
    if data.label_lower_bound is None or data.label_upper_bound is None:
        raise XGBoostError(f"{needed_by} needs label_lower_bound and label_upper_bound.")
    return data.label_lower_bound, data.label_upper_bound


def query_starts_of(data: Dataset) -> np.ndarray:
    """Return each query's first row, and then the row count. Data without queries is one query."""
    return np.array([0, data.n_rows]) if data.query_starts is None else data.query_starts


def kernel_weights(weights: np.ndarray | None) -> np.ndarray:
    """Return the weights as kernels take them: empty if they are all 1."""
    return np.empty(0, np.float32) if weights is None else weights


def is_whole_below(labels: np.ndarray, limit: int) -> np.ndarray:
    return (labels >= 0) & (labels < limit) & (labels == np.floor(labels))


def add_in_order(values: np.ndarray) -> np.ndarray:
    """Add along the first axis in float64. numpy's `sum` adds in pairs, which rounds otherwise."""
    return np.cumsum(values, axis=0, dtype=float)[-1]
