"""Training data, in the forms that an xgboost-like library, the reference and the audit take."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse


@dataclass(frozen=True)
class Dataset:
    """One training set.

    `features` is an array, a data frame or a CSR matrix whose absent entries are missing.
    """

    name: str
    features: Any
    labels: np.ndarray | None
    sample_weight: np.ndarray | None = None
    base_margin: np.ndarray | None = None
    qid: np.ndarray | None = None
    label_bounds: tuple[np.ndarray, ...] | None = None
    feature_weights: np.ndarray | None = None
    classes: list[str] = field(default_factory=list)  # the labels' names, if they were text
    unused: list[str] = field(default_factory=list)  # a file's columns that the model does not have

    @property
    def n_rows(self) -> int:
        return self.features.shape[0]

    @property
    def categorical_columns(self) -> list[str]:
        if not isinstance(self.features, pd.DataFrame):
            return []
        return list(self.features.select_dtypes("category").columns)

    @property
    def extras(self) -> dict[str, Any]:
        """What there is besides features and labels, under the keywords of `audit`."""
        names = ("sample_weight", "base_margin", "qid", "label_bounds")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def dmatrix(self, library: ModuleType) -> Any:
        """Build a new DMatrix. xgboost caches cuts and margins on one, so none is used twice."""
        keywords = self.extras
        if self.feature_weights is not None:
            keywords["feature_weights"] = self.feature_weights
        if "sample_weight" in keywords:
            keywords["weight"] = keywords.pop("sample_weight")
        if "label_bounds" in keywords:
            lower, upper = keywords.pop("label_bounds")
            keywords.update(label_lower_bound=lower, label_upper_bound=upper)
        if self.categorical_columns:
            keywords["enable_categorical"] = True
        return library.DMatrix(self.features, label=self.labels, **keywords)

    def take(self, rows: np.ndarray) -> Dataset:
        """Keep the given rows, which must be in rising order."""

        def kept(column: Any) -> Any:
            return None if column is None else getattr(column, "iloc", column)[rows]

        weighed = rows
        if self.qid is not None:  # each query has one weight, whatever its id
            weighed = np.unique(np.unique(self.qid, return_inverse=True)[1][rows])
        return replace(
            self,
            features=kept(self.features),
            labels=kept(self.labels),
            sample_weight=None if self.sample_weight is None else self.sample_weight[weighed],
            base_margin=kept(self.base_margin),
            qid=kept(self.qid),
            label_bounds=self.label_bounds and tuple(map(kept, self.label_bounds)),
        )


def as_numbers(features: Any) -> np.ndarray:
    """Return features as a dense float32 table: NaN where missing, and categories as codes."""
    if scipy.sparse.issparse(features):
        entries = features.tocoo()
        table = np.full(features.shape, np.nan, np.float32)
        table[entries.row, entries.col] = entries.data
        return table
    if isinstance(features, pd.DataFrame):
        features = features.apply(_codes_or_values)
    return np.asarray(features, np.float32)


def _codes_or_values(column: pd.Series) -> pd.Series:
    return column.cat.codes.where(column.notna()) if column.dtype == "category" else column
