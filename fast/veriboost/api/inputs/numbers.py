"""From numbers of any type and layout to float32."""

import sys
from typing import Any

import numpy as np

from veriboost.settings.errors import XGBoostError, also

_FLOAT32 = np.dtype(np.float32)


def collected(data: Any) -> Any:
    """A lazy polars frame as an eager one, and anything else as it is."""
    polars = sys.modules.get("polars")  # whoever holds such a frame has imported this
    return data.collect() if polars and isinstance(data, polars.LazyFrame) else data


def as_array(data: Any, what: str) -> np.ndarray:
    """An array of the data's own type, except that masked entries become NaN."""
    if type(data) is np.ndarray:
        return data
    if isinstance(data, np.ndarray) and hasattr(data, "mask"):
        hidden = np.ma.getmaskarray(data)
        return np.where(hidden, np.float32("nan"), as_float32(np.asarray(data), what))
    data = collected(data)
    try:
        return np.asarray(data)
    except ValueError:
        raise XGBoostError(f"The rows of {what} differ in length.") from None


def as_float32(array: np.ndarray, what: str, *, copy: bool = False) -> np.ndarray:
    """A contiguous, aligned array. What float32 cannot hold becomes infinite."""
    if array.dtype == _FLOAT32 and not copy and array.flags.forc and array.flags.aligned:
        return array
    if array.dtype.kind == "c":
        raise XGBoostError(f"Complex data not supported: {what} has type {array.dtype}.")
    if array.dtype.kind not in "biufO":
        kind = "text" if array.dtype.kind in "SUT" else f"values of type {array.dtype}"
        raise XGBoostError(f"{what} must hold numbers, but holds {kind}.")
    try:
        return _convert(array)
    except (TypeError, ValueError, OverflowError) as error:
        raise also(TypeError, f"{what} must hold numbers: {error}.") from None


@np.errstate(over="ignore", invalid="ignore")
def _convert(array: np.ndarray) -> np.ndarray:
    return array.astype(_FLOAT32)
