"""Turn a user's table into the matrix that the model's trees index."""

from typing import Any, Literal

import numpy as np

from ...errors import InputError
from ...models.model import MOST_CATEGORIES, Model

BY_POSITION = "No column has the name of a feature of the model: matched by position."
CODES_GIVEN = "Categories were given as codes."


def read_features(
    table: Any, model: Model, missing: Any, wide: bool = False
) -> tuple[np.ndarray, list[str]]:
    """Return a dense matrix with NaN for missing values, and notes on what was done to get it."""
    notes: list[str] = []
    if hasattr(table, "get_label"):
        raise InputError("X must be the table itself, not a DMatrix made from it.")
    if hasattr(table, "to_pandas"):
        table = table.to_pandas()
    if hasattr(table, "iloc") and table.ndim == 2:
        table = _from_frame(table, model, notes)
    else:
        notes += [BY_POSITION] if model.feature_names else []
        notes += [CODES_GIVEN] if model.category_names else []
    if hasattr(table, "tocoo"):
        table = _from_sparse(table, model.n_features)
    is_narrow = model.library == "xgboost" and not wide
    values = numbers(table, "X", np.float32 if is_narrow else np.float64, "F")
    if values.ndim != 2:
        raise InputError(f"X must have rows and columns, but its shape is {values.shape}.")
    _check_width(values.shape[1], model)
    if not len(values):
        raise InputError("The data has no rows.")
    if missing is not None:
        marker = numbers(missing, "missing", values.dtype.type)
        if marker.ndim:
            raise InputError("missing must be one number.")
        values[values == marker] = np.nan
    _refuse(np.isinf(values), model, "is infinite or too large for float32")
    for feature in sorted(model.categorical):
        codes = values[:, feature : feature + 1]
        is_wrong = (codes < 0) | (codes >= MOST_CATEGORIES) | (codes % 1 > 0)
        _refuse(is_wrong, model, "is no category code, but the model has it as one", feature)
    return values, notes


def numbers(
    values: Any, name: str, dtype: type = np.float64, order: Literal["C", "F"] = "C"
) -> np.ndarray:
    """Return a fresh array. Masked and null entries become NaN."""
    try:
        if np.iscomplexobj(values):
            raise TypeError(name)
        with np.errstate(over="ignore"):
            if np.ma.isMaskedArray(values):
                values = np.ma.filled(values.astype(dtype), np.nan)
            elif hasattr(values, "iloc"):
                values = values.to_numpy(dtype=dtype, na_value=np.nan)
            return np.array(values, dtype=dtype, order=order)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{name} must hold real numbers, in rows of equal length.") from None


def _check_width(width: int, model: Model) -> None:
    if width != model.n_features:
        raise InputError(f"The data has {width} features, but the model has {model.n_features}.")


def _refuse(bad: np.ndarray, model: Model, problem: str, first_feature: int = 0) -> None:
    if bad.any():
        row, column = np.argwhere(bad)[0]
        label = model.feature_label(first_feature + column)
        raise InputError(f"The value in row {row} of feature {label} {problem}.")


def _from_sparse(matrix: Any, n_features: int) -> np.ndarray:
    """An absent entry is missing, as xgboost has it; so are columns past the last one stored."""
    entries = matrix.tocoo(copy=True)
    if entries.ndim != 2:
        raise InputError(f"X must have rows and columns, but its shape is {entries.shape}.")
    entries.sum_duplicates()
    shape = entries.shape[0], max(entries.shape[1], n_features)
    try:
        dense = np.full(shape, np.nan, np.result_type(entries.dtype, np.float32))
    except MemoryError:
        raise InputError(
            f"The audit needs dense data, and {shape[0]:,} x {shape[1]:,} does not fit in memory."
        ) from None
    dense[entries.row, entries.col] = entries.data
    return dense


def _from_frame(frame: Any, model: Model, notes: list[str]) -> np.ndarray:
    names = [str(name) for name in frame.columns]
    order = _column_order(names, model)
    if model.feature_names and not set(model.feature_names) & set(names):
        notes.append(BY_POSITION)
    if order != sorted(order):
        notes.append("The columns are in another order than the model's: matched by name.")
    values = np.empty(frame.shape, order="F")
    for feature, position in enumerate(order):
        values[:, feature] = _column(frame.iloc[:, position], feature, model, notes)
    return values


def _column_order(names: list[str], model: Model) -> list[int]:
    """Match by name. If the two have no name in common, only position is left to go by."""
    wanted = model.feature_names
    if wanted == names or not set(wanted) & set(names):
        _check_width(len(names), model)
        return list(range(len(names)))
    for name in wanted:
        if name not in names:
            raise InputError(f"The data lacks the model's feature {name!r}.")
    for name in names:
        if name not in wanted:
            raise InputError(f"The data has a column {name!r}, which is no feature of the model.")
    _check_width(len(names), model)
    return [names.index(name) for name in wanted]


def _are_text(categories: Any) -> bool:
    return any(isinstance(name, str) for name in categories.categories)


def _column(column: Any, feature: int, model: Model, notes: list[str]) -> np.ndarray:
    import pandas as pd

    subject = f"The column {column.name!r}"
    numeric = pd.api.types.is_numeric_dtype(column.dtype)
    if feature not in model.categorical:
        if not numeric:
            raise InputError(f"{subject} has type {column.dtype}, but is numeric in the model.")
        return numbers(column, subject)
    names = model.category_names.get(feature)
    if numeric and (not names or isinstance(names[0], str)):
        notes += [CODES_GIVEN] * bool(names and CODES_GIVEN not in notes)
        return numbers(column, subject)
    categories = column.astype("category").cat
    if not names and model.feature_names and model.version >= (3, 1) and _are_text(categories):
        raise InputError(
            f"The model does not name the categories of {column.name!r}, so it was not trained "
            "on these names: give their codes."
        )
    if not names:
        notes.append(f"The model does not name the categories of {column.name!r}: taken in order.")
        return np.where(categories.codes < 0, np.nan, categories.codes)
    code_of = {name: code for code, name in enumerate(names)}
    if len(code_of) < len(names):
        raise InputError(f"The model names a category of {column.name!r} twice: give their codes.")
    codes = np.array([*(code_of.get(name, -1) for name in categories.categories), np.nan])
    values = codes[categories.codes]
    if (values < 0).any():
        row = int(np.argmax(values < 0))
        unseen = column.iloc[row : row + 1].tolist()[0]
        raise InputError(
            f"In row {row}, the column {column.name!r} holds the category {unseen!r}, "
            "which the model never saw."
        )
    for name in categories.categories[codes[:-1] < 0]:  # xgboost stores all, used or not
        raise InputError(
            f"The type of the column {column.name!r} lists the category {name!r}, "
            "which the model does not have."
        )
    return values
