"""Typed access to a document that nobody has vouched for."""

import math
from typing import Any

import numpy as np

from veriboost.settings.errors import XGBoostError
from veriboost.settings.values import Reader

MAX_FILE_BYTES = 2**31
MAX_NESTING = 32

_KINDS = {dict: "an object", list: "a list", str: "a string", int: "an integer"}
_REQUIRED: Any = object()
_LOST_BITS, _HALFWAY = 2**29 - 1, 2**28  # of a float64 that becomes a float32


def truncated() -> XGBoostError:
    return XGBoostError("the file is truncated.")


def too_deep() -> XGBoostError:
    return XGBoostError(f"it is nested more than {MAX_NESTING} levels deep.")


def to_float32(numbers: np.ndarray) -> np.ndarray:
    """Round numbers to float32, in either byte order, as if straight from their decimal text."""
    if numbers.dtype.char == "f":
        return numbers
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = numbers.astype(np.float32)
        if numbers.dtype == np.float64:
            for index in np.flatnonzero(numbers.view(np.int64) & _LOST_BITS == _HALFWAY):
                rounded[index] = _towards_its_text(float(numbers[index]))
    return rounded


def _towards_its_text(number: float) -> float:
    """Move a float64 that lies halfway between two float32s to the side that its text was on.

    The text 7.038531e-26 is below the halfway point, but too near it for a float64 to tell.
    """
    from fractions import Fraction

    text = f"{number:.15g}"  # any text of up to 15 digits comes back so
    if float(text) != number or Fraction(text) == number:
        return number
    return math.nextafter(number, math.inf if Fraction(text) > number else -math.inf)


class Fields:
    """One object of a document, and what a message calls it."""

    def __init__(self, content: Any, place: str) -> None:
        if not isinstance(content, dict):
            raise XGBoostError(f"{place} is not an object.")
        self.content = content
        self.place = place

    def __contains__(self, key: str) -> bool:
        return key in self.content

    def fault(self, problem: str) -> XGBoostError:
        return XGBoostError(f"in {self.place}, {problem}.")

    def get(self, key: str, kind: type = object, default: Any = _REQUIRED) -> Any:
        value = self.content.get(key, default)
        if value is _REQUIRED:
            raise self.fault(f"{key} is missing")
        if not isinstance(value, kind):
            raise self.fault(f"{key} is not {_KINDS[kind]}")
        return value

    def child(self, key: str) -> "Fields":
        return Fields(self.get(key, dict), key)

    def parameter(self, key: str, read: Reader, default: Any = _REQUIRED) -> Any:
        """A value that xgboost stores as a string."""
        return read(f"in {self.place}, {key}", self.get(key, str, default))

    def strings(self, key: str) -> tuple[str, ...]:
        items = self.get(key, list, [])
        if not all(isinstance(item, str) for item in items):
            raise self.fault(f"{key} is not a list of strings")
        return tuple(items)

    def integers(self, key: str, length: int | None = None) -> np.ndarray:
        return self._array(key, length, "biu", "integers").astype(np.int64)

    def floats(self, key: str, length: int | None = None) -> np.ndarray:
        return to_float32(self._array(key, length, "iuf", "numbers")).astype(np.float32)

    def _array(self, key: str, length: int | None, kinds: str, wanted: str) -> np.ndarray:
        array = self.get(key)
        # numpy would pad every item to the longest string in a list, so strings never reach it.
        if isinstance(array, list) and set(map(type, array)) <= {bool, int, float}:
            array = np.array(array)
        if not isinstance(array, np.ndarray) or (array.size and array.dtype.kind not in kinds):
            raise self.fault(f"{key} is not a list of {wanted}")
        if length is not None and len(array) != length:
            raise self.fault(f"{key} has {len(array)} entries instead of {length}")
        return array
