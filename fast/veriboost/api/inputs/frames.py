"""Data frames and series of any library that narwhals knows."""

import sys
from typing import Any

import numpy as np

from veriboost.api.inputs.numbers import as_float32, collected
from veriboost.model.schema import Categories, Schema
from veriboost.settings.errors import XGBoostError, also
from veriboost.settings.thresholds import FRAME_ROWS


def as_frame(data: Any) -> Any:
    """A narwhals frame, or None if `data` is neither a frame nor a series."""
    import narwhals as nw

    arrow = sys.modules.get("pyarrow")
    if arrow and isinstance(data, arrow.RecordBatch):  # which narwhals does not know
        data = arrow.Table.from_batches([data])
    try:
        wrapped = nw.from_native(collected(data), allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        repeats = " ".join(str(error).split())
        raise XGBoostError(f"The frame repeats a column name. {repeats}.") from None
    if isinstance(wrapped, nw.LazyFrame):
        raise XGBoostError("The frame is lazy; compute it first, or use veriboost.dask.")
    if isinstance(wrapped, nw.Series):
        return wrapped.alias("0" if wrapped.name is None else wrapped.name).to_frame()
    return wrapped if isinstance(wrapped, nw.DataFrame) else None


def read_frame(frame: Any, allow_categories: bool) -> tuple[np.ndarray, Schema]:
    """A new array of the frame's values, with categories as their codes."""
    dtypes = frame.schema.dtypes()
    names, types = tuple(map(_name_of, frame.columns)), tuple(map(_feature_type, dtypes))
    is_plain = len(frame) and dtypes and all(map(_is_plain_number, dtypes))
    if is_plain and not FRAME_ROWS.exceeded_by(len(frame)):
        whole = frame.to_numpy()
        if whole.dtype != object:  # as it is where pandas has a null other than NaN
            return as_float32(whole, "X", copy=True), Schema(names, types)
    values = np.empty(frame.shape, np.float32, order="F")
    categories: list[Categories | None] = [None] * len(names)
    for index, column in enumerate(frame.iter_columns()):
        what = f"Column {names[index]!r}"
        if types[index] != "c":
            numbers = _read_numbers(column, what)
        elif allow_categories:
            numbers, categories[index] = _read_categories(column, what)
        else:
            raise XGBoostError(f"{what} is categorical, but enable_categorical is False.")
        with np.errstate(over="ignore", invalid="ignore"):
            values[:, index] = numbers
    return values, Schema(names, types, tuple(categories) if "c" in types else None)


def _is_plain_number(dtype: Any) -> bool:
    return dtype.is_float() or dtype.is_integer()


def _name_of(label: Any) -> str:
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _feature_type(dtype: Any) -> str:
    kind = type(dtype).__name__
    if kind in ("Categorical", "Enum"):
        return "c"
    return "i" if kind == "Boolean" else "int" if dtype.is_integer() else "float"


def _read_numbers(column: Any, what: str) -> np.ndarray:
    """A column as an array, with NaN for nulls."""
    import narwhals as nw

    dtype = column.dtype
    if dtype.is_boolean() or dtype.is_decimal():
        column = column.cast(nw.Float64)
    array = column.to_numpy()
    if array.dtype.kind not in "biuf":
        if column.null_count() == len(column) and dtype in (nw.Unknown, nw.Object, nw.String):
            return np.full(len(column), np.nan, np.float32)
        raise XGBoostError(
            f"{what} has type {dtype if array.dtype.kind != 'c' else array.dtype}; "
            "convert it to numbers or to categories, or drop it."
        )
    return array


def _read_categories(column: Any, what: str) -> tuple[np.ndarray, Categories]:
    import pyarrow as pa

    try:
        encoded = column.to_arrow()  # narwhals has no other way to the codes
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        raise also(TypeError, f"{what} has categories of mixed types.") from None
    if isinstance(encoded, pa.ChunkedArray):  # each chunk has its own categories
        encoded = encoded.combine_chunks()
    if encoded.dictionary.null_count:  # a null among the categories is a missing value too
        encoded = encoded.dictionary_decode().dictionary_encode()
    names = encoded.dictionary.to_numpy(zero_copy_only=False)
    if names.dtype.kind not in "iu" and not all(isinstance(name, str) for name in names):
        raise also(
            TypeError,
            f"{what} has categories of type {encoded.dictionary.type}; use strings or integers.",
        )
    codes = encoded.indices.to_numpy(zero_copy_only=False)
    return codes, names.copy() if names.dtype.kind in "iu" else names.astype(object)
