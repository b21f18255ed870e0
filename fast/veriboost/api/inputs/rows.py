"""What is known about each row: labels, weights, margins, bounds and queries."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from veriboost.api.inputs import frames
from veriboost.api.inputs.features import is_sparse, take_rows
from veriboost.api.inputs.numbers import as_array, as_float32
from veriboost.api.inputs.sparse import checked_rows
from veriboost.data.dataset import Dataset
from veriboost.settings.errors import XGBoostError, mistyped

_PER_ROW = ("labels", "weights", "base_margin", "label_lower_bound", "label_upper_bound")


def refuse_rows(wrong: np.ndarray, values: np.ndarray, message: str) -> None:
    """Raise for the first wrong entry. The message may use {row} and {value}."""
    if wrong.any():
        place = np.unravel_index(wrong.argmax(), wrong.shape)
        value = "NaN" if values[place] != values[place] else str(values[place])
        raise XGBoostError(message.format(row=place[0], value=value))


def _numbers(values: Any, what: str) -> np.ndarray:
    """A new float32 array in C order."""
    array = as_array(checked_rows(values, what).toarray() if is_sparse(values) else values, what)
    if array.dtype == object and (frame := frames.as_frame(values)) is not None:
        # Each library has its own null, which only narwhals can tell from text.
        nulls = np.column_stack([column.is_null().to_numpy() for column in frame.iter_columns()])
        array = np.where(nulls.reshape(array.shape), np.nan, array)
    if array.ndim == 0:
        raise mistyped(what, "an array of numbers", values)
    if array.ndim > 2:
        raise XGBoostError(f"{what} must have one or two dimensions, but has shape {array.shape}.")
    return np.ascontiguousarray(as_float32(array, what, copy=True))


def _vector(values: Any, what: str) -> np.ndarray:
    array = _numbers(values, what)
    if array.ndim == 2 and 1 not in array.shape:
        raise XGBoostError(f"{what} must have one dimension, but has shape {array.shape}.")
    return array.ravel()


def _check_length(array: np.ndarray, expected: int, what: str, unit: str = "rows") -> None:
    if len(array) != expected:
        raise XGBoostError(f"There are {len(array)} {what} for {expected} {unit}.")


def _finite_table(array: np.ndarray, n_rows: int, what: str) -> np.ndarray:
    _check_length(array, n_rows, f"{what}s")
    message = f"The {what} of row {{row}} is {{value}}; it must be a finite float32."
    refuse_rows(~np.isfinite(array), array, message)
    if array.ndim == 2 and not array.shape[1]:
        raise XGBoostError(f"The {what}s have no columns.")
    return array if array.ndim == 2 else array[:, None]


def read_labels(values: Any, data: Dataset) -> np.ndarray:
    return _finite_table(_numbers(values, "label"), data.n_rows, "label")


def read_base_margin(values: Any, n_rows: int) -> np.ndarray:
    array = _numbers(values, "base_margin")
    if array.ndim == 1 and n_rows and len(array) > n_rows and len(array) % n_rows == 0:
        array = array.reshape(n_rows, -1)  # the outputs of each row, end to end
    return _finite_table(array, n_rows, "base margin")


def _read_weights(values: Any, data: Dataset) -> np.ndarray:
    weights = _vector(values, "weight")
    message = "The weight of row {row} is {value}; weights must be finite and non-negative."
    refuse_rows(~(np.isfinite(weights) & (weights >= 0)), weights, message)
    return weights


def _read_bound(values: Any, data: Dataset) -> np.ndarray:
    bounds = _vector(values, "label_lower_bound or label_upper_bound")
    _check_length(bounds, data.n_rows, "label bounds")
    refuse_rows(np.isnan(bounds), bounds, "The label bound of row {row} is NaN.")
    return bounds


def _read_feature_weights(values: Any, data: Dataset) -> np.ndarray:
    weights = _vector(values, "feature_weights")
    _check_length(weights, data.n_features, "feature_weights", "columns")
    message = "feature_weights[{row}] is {value}; they must be finite and non-negative."
    refuse_rows(~(np.isfinite(weights) & (weights >= 0)), weights, message)
    return weights


def _read_group_sizes(values: Any, data: Dataset) -> np.ndarray:
    sizes = as_array(values, "group").ravel()
    numbers = as_float32(sizes, "group")
    wrong = ~((numbers >= 1) & (numbers <= 2**31) & (numbers == np.floor(numbers)))
    refuse_rows(wrong, sizes, "Group {row} has size {value}; sizes must be whole and positive.")
    starts = np.concatenate([[0], sizes.astype(np.int64).cumsum()])
    if starts[-1] != data.n_rows:
        raise XGBoostError(f"The groups hold {starts[-1]} rows, but the data has {data.n_rows}.")
    return starts


def _read_query_ids(values: Any, data: Dataset) -> np.ndarray:
    ids = as_array(values, "qid").ravel()  # not float32, which would merge large ids
    _check_length(ids, data.n_rows, "qid values")
    refuse_rows(np.isnan(as_float32(ids, "qid")), ids, "The qid of row {row} is missing.")
    falls = np.concatenate([[False], ids[1:] < ids[:-1]])
    refuse_rows(falls, ids, "qid falls to {value} at row {row}; sort the rows by qid.")
    return np.concatenate([[0], np.flatnonzero(ids[1:] != ids[:-1]) + 1, [len(ids)]])


# xgboost's name for each piece: its field in a Dataset, and its reader.
FIELDS: dict[str, tuple[str, Callable[[Any, Dataset], np.ndarray]]] = {
    "label": ("labels", read_labels),
    "weight": ("weights", _read_weights),
    "base_margin": ("base_margin", lambda values, data: read_base_margin(values, data.n_rows)),
    "group": ("query_starts", _read_group_sizes),
    "qid": ("query_starts", _read_query_ids),
    "label_lower_bound": ("label_lower_bound", _read_bound),
    "label_upper_bound": ("label_upper_bound", _read_bound),
    "feature_weights": ("feature_weights", _read_feature_weights),
}
INFO_ARGUMENTS = (*FIELDS, "feature_names", "feature_types")  # of DMatrix


def with_info(data: Dataset, **pieces: Any) -> Dataset:
    """A dataset with these pieces replaced. None leaves one as it is, and [] removes it."""
    if pieces.get("group") is not None and pieces.get("qid") is not None:
        raise XGBoostError("Give either group or qid, not both.")
    changes: dict[str, Any] = {}
    for name, values in pieces.items():
        if values is not None:
            field, read = FIELDS[name]
            changes[field] = None if _is_empty(values) else read(values, data)
    return replace(data, **changes) if changes else data


def _is_empty(values: Any) -> bool:
    """Go by shape: the `size` of a sparse matrix leaves out its zeros."""
    return not values if isinstance(values, list) else 0 in getattr(values, "shape", ())


def check_weights(data: Dataset) -> None:
    """Their count can only be judged at use, since groups may be set after them."""
    if data.weights is None:
        return
    if data.query_starts is None:
        _check_length(data.weights, data.n_rows, "weights")
    else:
        n_queries = len(data.query_starts) - 1
        _check_length(data.weights, n_queries, "weights", "queries; give one weight per query")
    if not data.weights.any():
        raise XGBoostError("Every weight is zero; at least one must be positive.")


def take(data: Dataset, rows: np.ndarray) -> Dataset:
    """The chosen rows, without queries or their weights."""
    pieces: dict[str, Any] = {"query_starts": None}
    if data.query_starts is None:
        check_weights(data)
    else:
        pieces["weights"] = None
    for name in _PER_ROW:
        if name not in pieces and getattr(data, name) is not None:
            pieces[name] = getattr(data, name)[rows]
    return replace(data, features=take_rows(data.features, rows), **pieces)
