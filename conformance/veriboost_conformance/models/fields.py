"""Checked access to a parsed document that may be damaged in any way."""

from typing import Any

import numpy as np

from ..errors import InputError

LARGEST_COUNT = 2**31 - 1


class Fields:
    """One object of a document. Every failure names the field and `place`, where it lives."""

    def __init__(self, content: Any, place: str) -> None:
        if not isinstance(content, dict):
            raise InputError(f"{place} is not an object")
        self.content = content
        self.place = place

    def __contains__(self, key: str) -> bool:
        return key in self.content

    def fault(self, key: str, problem: str) -> InputError:
        return InputError(f"'{key}' in {self.place} {problem}")

    def get(self, key: str, default: Any = None) -> Any:
        """Return a field; it is required unless it has a default."""
        value = self.content.get(key, default)
        if value is None:
            raise self.fault(key, "is missing")
        return value

    def child(self, key: str, default: dict | None = None) -> "Fields":
        return Fields(self.get(key, default), f"'{key}'")

    def text(self, key: str, default: str | None = None) -> str:
        value = self.get(key, default)
        if not isinstance(value, str):
            raise self.fault(key, "is not text")
        return value

    def items(self, key: str, default: list | None = None) -> list:
        value = self.get(key, default)
        if not isinstance(value, list):
            raise self.fault(key, "is not a list")
        return value

    def count(self, key: str, default: str | None = None, most: int = LARGEST_COUNT) -> int:
        """Return a whole number, which xgboost writes as text."""
        text = self.text(key, default)
        if not (text.isascii() and text.isdecimal() and len(text) <= 10 and int(text) <= most):
            raise self.fault(key, f"is not a whole number from 0 to {most:,}")
        return int(text)

    def integers(
        self, key: str, length: int | None = None, default: list | None = None
    ) -> np.ndarray:
        return self._array(key, "biu", length, default).astype(np.int64)

    def flags(self, key: str, length: int) -> np.ndarray:
        values = self.integers(key, length)
        if ((values < 0) | (values > 1)).any():
            raise self.fault(key, "holds a value that is neither 0 nor 1")
        return values == 1

    def reals(self, key: str, length: int | None = None) -> np.ndarray:
        """Return float32 values, widened. JSON holds only enough digits to identify them."""
        values = self._array(key, "iuf", length, None)
        with np.errstate(over="ignore", invalid="ignore"):
            return values.astype(np.float32).astype(np.float64)

    def _array(self, key: str, kinds: str, length: int | None, default: list | None) -> np.ndarray:
        content, noun = self.get(key, default), "numbers" if "f" in kinds else "whole numbers"
        try:
            values = np.asarray(content)
        except ValueError:
            raise self.fault(key, f"is not a list of {noun}") from None
        if values.ndim != 1 or (values.size and values.dtype.kind not in kinds):
            raise self.fault(key, f"is not a list of {noun}")
        return self.of_length(key, values, length)

    def of_length(self, key: str, values: np.ndarray, length: int | None) -> np.ndarray:
        """Return a field's values, if there are as many as there must be."""
        if length is not None and len(values) != length:
            raise self.fault(key, f"has {len(values)} entries instead of {length}")
        return values
