"""Data frames and series of any library that narwhals knows."""

from typing import Any

import numpy as np

from veriboost.api.inputs.numbers import as_float32
from veriboost.model.schema import Categories, Schema
from veriboost.settings.errors import XGBoostError


def as_frame(data: Any) -> Any:
    """A narwhals frame, or None if `data` is neither a frame nor a series."""
    import narwhals as nw

    try:
        wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        repeats = " ".join(str(error).split())
        raise XGBoostError(f"The frame repeats a column name. {repeats}.") from None
    if isinstance(wrapped, nw.LazyFrame):
        raise XGBoostError("The frame is lazy; collect it first.")
    if isinstance(wrapped, nw.Series):
        return wrapped.alias("0" if wrapped.name is None else wrapped.name).to_frame()
    return wrapped if isinstance(wrapped, nw.DataFrame) else None


def read_frame(frame: Any, allow_categories: bool) -> tuple[np.ndarray, Schema]:
    """A new array of the frame's values, with categories as their codes."""
    values = np.empty(frame.shape, np.float32, order="F")
    names = tuple(map(_name_of, frame.columns))
    types: list[str] = []
    categories: list[Categories | None] = []
    for index, column in enumerate(frame.iter_columns()):
        what = f"Column {names[index]!r}"
        types.append(_feature_type(column.dtype))
        if types[-1] != "c":
            values[:, index], found = read_numbers(column, what), None
        elif allow_categories:
            values[:, index], found = _read_categories(column, what)
        else:
            raise XGBoostError(f"{what} is categorical, but enable_categorical is False.")
        categories.append(found)
    return values, Schema(names, tuple(types), tuple(categories) if "c" in types else None)


def _name_of(label: Any) -> str:
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _feature_type(dtype: Any) -> str:
    kind = type(dtype).__name__
    if kind in ("Categorical", "Enum"):
        return "c"
    return "i" if kind == "Boolean" else "int" if dtype.is_integer() else "float"


def read_numbers(column: Any, what: str) -> np.ndarray:
    """A column as float32, with NaN for nulls."""
    import narwhals as nw

    dtype = column.dtype
    if dtype.is_boolean() or dtype.is_decimal():
        column = column.cast(nw.Float64)
    array = column.to_numpy()
    if array.dtype.kind not in "biuf":
        if column.null_count() == len(column) and dtype in (nw.Unknown, nw.Object):
            return np.full(len(column), np.nan, np.float32)
        raise XGBoostError(
            f"{what} has type {dtype if array.dtype.kind != 'c' else array.dtype}; "
            "convert it to numbers or to categories, or drop it."
        )
    return as_float32(array, what)


def _read_categories(column: Any, what: str) -> tuple[np.ndarray, Categories]:
    import pyarrow as pa

    try:
        encoded = column.to_arrow()  # narwhals has no other way to the codes
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        raise XGBoostError(f"{what} has categories of mixed types.") from None
    names = encoded.dictionary.to_numpy(zero_copy_only=False)
    if names.dtype.kind not in "iu" and not all(isinstance(name, str) for name in names):
        raise XGBoostError(
            f"{what} has categories of type {encoded.dictionary.type}; use strings or integers."
        )
    codes = encoded.indices.to_numpy(zero_copy_only=False)
    return codes, names.copy() if names.dtype.kind in "iu" else names.astype(object)
