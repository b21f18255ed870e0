"""UBJSON as xgboost writes and reads it: big-endian, with every length an int64."""

import struct
from functools import lru_cache
from typing import Any

import numpy as np

from veriboost.model.files.fields import MAX_NESTING, too_deep, truncated
from veriboost.settings.errors import XGBoostError

_CODES = {"i": "b", "U": "B", "I": "h", "l": "i", "L": "q", "d": "f", "D": "d"}
_SCALARS = {ord(marker): struct.Struct(">" + code) for marker, code in _CODES.items()}
_DTYPES = {ord(marker): np.dtype(">" + code) for marker, code in _CODES.items()}
_MARKERS = {(dtype.kind, dtype.itemsize): marker for marker, dtype in _DTYPES.items()}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_LENGTHS = {marker: _SCALARS[marker] for marker in b"iUIlL"}


def looks_like(raw: bytes) -> bool:
    """An object's first key starts with the type of its length; in JSON, with a quote."""
    return len(raw) > 1 and raw[0] == ord("{") and raw[1] in _LENGTHS


def encode(value: Any) -> bytes:
    if isinstance(value, np.ndarray):
        marker = _MARKERS[value.dtype.kind, value.dtype.itemsize]
        return b"[$%c#%b%b" % (marker, _length(value), value.astype(_DTYPES[marker]).tobytes())
    if isinstance(value, str):
        return b"S" + _text(value)
    if isinstance(value, dict):
        return b"{%b}" % b"".join([_key(key) + encode(value[key]) for key in sorted(value)])
    if isinstance(value, list):
        return b"[#" + _length(value) + b"".join(map(encode, value))
    if isinstance(value, np.float32):
        return b"d" + _SCALARS[ord("d")].pack(value)
    marker = next(m for m in b"iIlL" if abs(value) < 2 ** (8 * _SCALARS[m].size - 1) - 1)
    return b"%c%b" % (marker, _SCALARS[marker].pack(value))


def _length(sized: Any) -> bytes:
    return b"L" + len(sized).to_bytes(8, "big")


def _text(text: str) -> bytes:
    encoded = text.encode()
    return _length(encoded) + encoded


_key = lru_cache(_text)  # every tree has the same keys


def decode(raw: bytes) -> Any:
    decoder = _Decoder(raw)
    try:
        document = decoder.value(0)
    except (IndexError, struct.error):
        raise truncated() from None
    if decoder.at != len(raw):
        raise decoder.fault("more follows the end of the model")
    return document


class _Decoder:
    """A cursor in a UBJSON document. Reading past the end raises IndexError or struct.error."""

    def __init__(self, raw: bytes) -> None:
        self.raw, self.size = raw, len(raw)
        self.at = 0

    def fault(self, problem: str) -> XGBoostError:
        return XGBoostError(f"it is not valid UBJSON: {problem} at byte {self.at}.")

    def skip(self, marker: bytes) -> bool:
        found = self.raw[self.at] == marker[0]
        self.at += found
        return found

    def value(self, depth: int) -> Any:
        marker = self.raw[self.at]
        self.at += 1
        if marker in _SCALARS:
            return self.scalar(marker)
        if marker in b"[{":
            if depth == MAX_NESTING:
                raise too_deep()
            return self.array(depth + 1) if marker in b"[" else self.object(depth + 1)
        if marker in b"S":
            return self.text()
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        raise self.fault("an unknown type")

    def scalar(self, marker: int) -> Any:
        layout = _SCALARS[marker]
        self.at += layout.size
        return layout.unpack_from(self.raw, self.at - layout.size)[0]

    def count(self, item_size: int) -> int:
        """A length, checked against what is left so that it cannot ask for memory."""
        layout = _LENGTHS.get(self.raw[self.at])
        if layout is None or (count := layout.unpack_from(self.raw, self.at + 1)[0]) < 0:
            raise self.fault("a bad length")
        self.at += 1 + layout.size
        if self.at + count * item_size > self.size:
            raise truncated()
        return count

    def text(self) -> str:
        size = self.count(1)
        self.at += size
        try:
            return self.raw[self.at - size : self.at].decode()
        except UnicodeDecodeError:
            raise self.fault("text that is not UTF-8") from None

    def object(self, depth: int) -> dict[str, Any]:
        content = {}
        while not self.skip(b"}"):
            key = self.text()
            if key in content:  # xgboost would keep the first, and a dict the last
                raise self.fault("a repeated key")
            content[key] = self.value(depth)
        return content

    def array(self, depth: int) -> Any:
        if self.skip(b"$"):
            return self.typed_array()
        if self.skip(b"#"):
            return [self.value(depth) for _ in range(self.count(1))]
        items = []
        while not self.skip(b"]"):
            items.append(self.value(depth))
        return items

    def typed_array(self) -> np.ndarray:
        dtype = _DTYPES.get(self.raw[self.at])
        self.at += 1
        if dtype is None or not self.skip(b"#"):
            raise self.fault("a bad typed array")
        array = np.frombuffer(self.raw, dtype, self.count(dtype.itemsize), self.at)
        self.at += array.nbytes
        return array
