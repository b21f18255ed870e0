"""Calls of the reference, which takes lists, on the harness's arrays and data frames."""

from typing import Any

import numpy as np
import veriboost_reference as reference

from .dataset import Dataset, as_numbers


def reference_dataset(data: Dataset) -> reference.Dataset:
    """Convert the data. The reference takes an interval as a label of two numbers."""
    labels = np.column_stack(data.label_bounds) if data.label_bounds else data.labels
    columns = (labels, data.sample_weight, data.base_margin, data.qid)
    return reference.Dataset(as_numbers(data.features).tolist(), *map(_as_list, columns))


def train_reference(
    data: Dataset, params: dict[str, Any], rounds: int, dialect: str, **keywords: Any
) -> reference.Model:
    """Train the reference in a dialect. The keywords go to its `train`."""
    keywords |= vars(reference_dataset(data)) | {"feature_weights": _as_list(data.feature_weights)}
    if categorical := data.categorical_columns:
        keywords["feature_types"] = ["c" if name in categorical else "q" for name in data.features]
    return reference.train({"dialect": dialect, **params}, num_boost_round=rounds, **keywords)


def _as_list(values: np.ndarray | None) -> Any:
    return None if values is None else values.tolist()


def predict_reference(model: reference.Model, features: Any) -> np.ndarray:
    """Return the reference's predictions for an array, a data frame or a CSR matrix."""
    return np.array(model.predict(as_numbers(features).tolist()))
