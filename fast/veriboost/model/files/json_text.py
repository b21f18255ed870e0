"""JSON as xgboost writes and reads it."""

import json
import re
from typing import Any

import numpy as np

from veriboost.model.files.fields import MAX_NESTING, too_deep, truncated
from veriboost.settings.errors import XGBoostError

# xgboost's reader knows only these escapes, so all other text is written as it is.
_ESCAPES = {
    ord(character): "\\" + letter for character, letter in zip('"\\\n\r\t', '"\\nrt', strict=True)
}
_BACKSLASH = re.compile(rb"\\(?:\\|(?=u))")  # an escaped one, or one before `u`
# xgboost spells every float with a capital E, and no other writer of JSON does.
_FLOAT_OF_ANOTHER_WRITER = re.compile(rb'"base_weights":\s*\[\s*-?[\d.]+[^\d.E]')
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def encode(document: Any) -> bytes:
    return _text(document).encode()


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        if value.dtype.kind != "f":
            return json.dumps(value.tolist(), separators=(",", ":"))
        # Shortest float32 digits. They always hold a point or an exponent, as xgboost demands.
        digits = ",".join(value.astype(str).tolist())
        return f"[{digits.replace('inf', 'Infinity').replace('nan', 'NaN')}]"
    if isinstance(value, str):
        return f'"{value.translate(_ESCAPES)}"'
    if isinstance(value, dict):
        return "{" + ",".join(f"{_text(key)}:{_text(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_text, value))}]"
    return str(value)


def decode(raw: bytes) -> Any:
    depths = _depths(raw)
    if depths.max(initial=0) > MAX_NESTING:
        raise too_deep()
    try:
        return json.loads(_as_standard_json(raw), strict=False)
    except (ValueError, RecursionError) as error:
        if raw.lstrip().startswith(b"{") and depths.min() > 0:
            raise truncated() from None
        raise XGBoostError(f"it is neither UBJSON nor JSON ({error}).") from None


def _as_standard_json(raw: bytes) -> bytes:
    """In a file that xgboost wrote, a backslash before `u` is text and starts no escape."""
    if b"\\u" not in raw or _FLOAT_OF_ANOTHER_WRITER.search(raw):
        return raw
    return _BACKSLASH.sub(rb"\\\\", raw)


def _depths(raw: bytes) -> np.ndarray:
    """How many brackets are open after each bracket."""
    brackets = np.frombuffer(_STRING.sub(b"", raw).translate(None, _NOT_BRACKETS), np.uint8)
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return np.cumsum(opens.view(np.int8) * np.int8(2) - np.int8(1), dtype=np.int32)
