"""A table of features with what is known about its rows. Everything here is already validated."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class SparseRows:
    """Compressed rows. An absent entry is missing; columns rise within a row; no value is NaN."""

    starts: np.ndarray  # int64, one more than there are rows
    columns: np.ndarray  # int32
    values: np.ndarray  # float32
    shape: tuple[int, int]


# Dense features are float32 in C or Fortran order, with NaN for missing.
Features = np.ndarray | SparseRows


@dataclass
class Dataset:
    """Features and row data. Arrays are C-contiguous float32 unless they say otherwise."""

    features: Features
    labels: np.ndarray | None = None  # (rows, targets)
    weights: np.ndarray | None = None  # one per row, or one per query
    base_margin: np.ndarray | None = None  # (rows, outputs)
    query_starts: np.ndarray | None = None  # int64, one more than there are queries
    label_lower_bound: np.ndarray | None = None
    label_upper_bound: np.ndarray | None = None
    feature_weights: np.ndarray | None = None
    # One bool per feature, or None if all are numeric. Such a feature's values are codes from 0.
    categorical: np.ndarray | None = None
    # Cuts, bins and sorted columns, kept between fits. `dataclasses.replace` starts afresh.
    derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def n_rows(self) -> int:
        return self.features.shape[0]

    @property
    def n_features(self) -> int:
        return self.features.shape[1]
