"""UBJSON as xgboost writes and reads it: big-endian, with every length an int64."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from veriboost.model.batches import boundaries, divided
from veriboost.model.files.columns import (
    Arrays,
    ObjectsToWrite,
    Part,
    Run,
    StoredArrays,
    StoredObjects,
    encode_each,
    join_parts,
)
from veriboost.model.files.fields import MAX_NESTING, too_deep, truncated
from veriboost.settings.errors import XGBoostError

_CODES = {"i": "b", "U": "B", "I": "h", "l": "i", "L": "q", "d": "f", "D": "d"}
_SCALARS = {ord(marker): struct.Struct(">" + code) for marker, code in _CODES.items()}
_DTYPES = {ord(marker): np.dtype(">" + code) for marker, code in _CODES.items()}
_MARKERS = {(dtype.kind, dtype.itemsize): marker for marker, dtype in _DTYPES.items()}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_LENGTHS = {marker: _SCALARS[marker] for marker in b"iUIlL"}
_INTEGERS = [(2 ** (8 * _SCALARS[m].size - 1) - 1, bytes([m]), _SCALARS[m]) for m in b"iIlL"]
_MOST_KEYS, _LONGEST_KEY = 32, 64


def looks_like(raw: bytes) -> bool:
    """An object's first key starts with the type of its length; in JSON, with a quote."""
    return len(raw) > 1 and raw[0] == ord("{") and raw[1] in _LENGTHS


def encode(value: Any) -> Iterator[bytes]:
    if isinstance(value, dict):
        yield b"{"
        for key in sorted(value):
            yield _text(key)
            yield from encode(value[key])
        yield b"}"
    elif isinstance(value, ObjectsToWrite):
        yield b"[#" + _length(value.length)
        yield from (join_parts(_parts(columns), count) for count, columns in value.batches)
    elif isinstance(value, list):
        yield b"[#" + _length(len(value))
        if value and isinstance(value[0], dict):
            yield from chain.from_iterable(map(encode, value))
        else:
            yield b"".join(map(_scalar, value))
    elif isinstance(value, np.ndarray):
        yield join_parts(_parts(Arrays(value, np.array([len(value)]))), 1)
    else:
        yield _scalar(value)


def _parts(column: Any) -> Iterator[Part]:
    """Encode what several objects have under one key."""
    if isinstance(column, dict):
        yield b"{"
        for key in sorted(column):
            yield _text(key)
            yield from _parts(column[key])
        yield b"}"
    elif isinstance(column, Arrays):
        values, sizes = column
        marker = _MARKERS[values.dtype.kind, values.dtype.itemsize]
        yield b"[$%c#L" % marker
        if len(values):
            yield sizes.astype(">i8").view("V8").tolist()
            content = values.astype(_DTYPES[marker], copy=False).tobytes()
            yield divided(content, boundaries(sizes) * values.itemsize)
        else:
            yield bytes(8)
    else:
        yield encode_each(column, _scalar)


def _scalar(value: Any) -> bytes:
    if isinstance(value, str):
        return b"S" + _text(value)
    if isinstance(value, np.float32):
        return b"d" + _SCALARS[ord("d")].pack(value)
    for limit, marker, layout in _INTEGERS:
        if -limit < value < limit:
            return marker + layout.pack(value)
    raise OverflowError(value)


def _length(length: int) -> bytes:
    return b"L" + length.to_bytes(8, "big")


def _text(text: str) -> bytes:
    encoded = text.encode()
    return _length(len(encoded)) + encoded


def decode(raw: bytes, by_columns: str | None = None) -> Any:
    """Return the document. A list under the key `by_columns` may come as `StoredObjects`."""
    decoder = _Decoder(raw, by_columns)
    try:
        document = decoder.value(0)
    except (IndexError, struct.error):
        raise truncated() from None
    if decoder.at != len(raw):
        raise decoder.fault("more follows the end of the model")
    return document


class _Decoder:
    """A cursor in a UBJSON document. Reading past the end raises IndexError or struct.error."""

    def __init__(self, raw: bytes, by_columns: str | None = None) -> None:
        self.raw, self.size, self.by_columns = raw, len(raw), by_columns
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
            stored = self.objects(depth) if key == self.by_columns else None
            content[key] = stored or self.value(depth)
        return content

    def objects(self, depth: int) -> StoredObjects | None:
        """Read a list of objects that are laid out alike, or nothing if no such list follows."""
        start = self.at
        with suppress(_Unlike, XGBoostError, IndexError, UnicodeDecodeError, struct.error):
            if self.skip(b"[") and self.skip(b"#") and (count := self.count(1)) > 1:
                self.by_columns = None  # one search of the file is enough
                cursors = _Cursors(self.raw, self.at, count)
                columns = cursors.all_objects(depth + 1)
                self.at = int(cursors.at[-1])
                return StoredObjects([Run(count, columns)])
        self.at = start
        return None

    def array(self, depth: int) -> Any:
        if self.skip(b"$"):
            return self.typed_array()
        if self.skip(b"#"):
            return self.counted_items(self.count(1), depth)
        items = []
        while not self.skip(b"]"):
            items.append(self.value(depth))
        return items

    def counted_items(self, count: int, depth: int) -> list[Any]:
        items: list[Any] = []
        while len(items) < count:
            items += self.numbers(min(count - len(items), 256)) or [self.value(depth)]
        return items

    def numbers(self, most: int) -> list[Any]:
        """Read a row of numbers that have one type, if any comes next."""
        start = self.at
        if (dtype := _DTYPES.get(self.raw[start])) is None:
            return []
        step = 1 + dtype.itemsize
        markers = self.raw[start : min(start + most * step, self.size - dtype.itemsize) : step]
        count = len(markers) - len(markers.lstrip(markers[:1]))
        self.at += count * step
        return np.ndarray(count, dtype, self.raw, start + 1, (step,)).tolist()

    def typed_array(self) -> np.ndarray:
        dtype = _DTYPES.get(self.raw[self.at])
        self.at += 1
        if dtype is None or not self.skip(b"#"):
            raise self.fault("a bad typed array")
        array = np.frombuffer(self.raw, dtype, self.count(dtype.itemsize), self.at)
        self.at += array.nbytes
        return array


class _Unlike(Exception):
    """A list's items are not all laid out as its first is."""


class _Cursors:
    """A cursor in each object of a list. They move in step, and follow the first object's layout.

    Each starts at a guess: the next place where the bytes that open the first object recur.
    The guesses were right if every cursor ends where the next one started.
    """

    def __init__(self, raw: bytes, start: int, count: int) -> None:
        self.raw, self.one = raw, _Decoder(raw)
        self.one.at = start + 1
        first_key = self.one.text().encode()
        offset, place = self.one.at - len(first_key) - start, start
        starts = []
        for _ in range(count):
            if (place := raw.find(first_key, place + 1)) < 0:
                raise _Unlike
            starts.append(place - offset)
        if starts[0] != start:
            raise _Unlike
        self.at = np.array(starts)

    def all_objects(self, depth: int) -> dict[str, Any]:
        starts = self.at
        columns = self.objects(depth)
        if not np.array_equal(self.at[:-1], starts[1:]):
            raise _Unlike
        return {k: c if isinstance(c, StoredArrays) else list(c) for k, c in columns.items()}

    def read(self, dtype: str) -> np.ndarray:
        width = np.dtype(dtype).itemsize
        at_every_byte = np.ndarray(max(len(self.raw) - width + 1, 0), dtype, self.raw, strides=1)
        items, self.at = at_every_byte[self.at], self.at + width
        return items

    def expect(self, content: bytes) -> None:
        if len(content) > _LONGEST_KEY:
            raise _Unlike
        if self.read(f"V{len(content)}").tobytes() != content * len(self.at):
            raise _Unlike

    def spans(self, opening: bytes, item_size: int) -> tuple[np.ndarray, np.ndarray]:
        """Pass over strings or typed arrays, and return where their items start and how many."""
        self.expect(opening)
        sizes = self.read(">i8").astype(np.int64)
        if ((sizes < 0) | (sizes > (len(self.raw) - self.at) // item_size)).any():
            raise _Unlike
        starts, self.at = self.at, self.at + sizes * item_size
        return starts, sizes

    def objects(self, depth: int) -> dict[str, Any]:
        self.expect(b"{")
        columns: dict[str, Any] = {}
        while self.raw[self.at[0]] != ord("}"):
            self.one.at = int(self.at[0])
            key = self.one.text()
            if key in columns or len(columns) == _MOST_KEYS or depth >= MAX_NESTING - 1:
                raise _Unlike
            self.expect(self.raw[self.at[0] : self.one.at])
            columns[key] = self.values(depth + 1)
        self.expect(b"}")
        return columns

    def values(self, depth: int) -> Iterable[Any] | StoredArrays:
        raw, starts, opening = self.raw, self.at, self.raw[self.at[0] : self.at[0] + 5]
        if opening[:2] == b"[$" and opening[3:] == b"#L" and opening[2] in _DTYPES:
            dtype = _DTYPES[opening[2]]
            return StoredArrays(raw, dtype, *self.spans(opening, dtype.itemsize))
        if opening[:2] == b"SL":
            self.spans(b"SL", 1)
        elif opening[:1] == b"{":
            self.objects(depth)
        else:
            return self.scalars()
        return _decode_each(raw, starts, self.at)

    def scalars(self) -> list[Any]:
        """Read numbers, whose types may differ."""
        markers = self.read("u1")
        numbers, starts, ends = np.empty(len(markers), object), self.at, self.at.copy()
        for marker in set(markers.tolist()):
            if marker not in _DTYPES:
                raise _Unlike
            self.at = starts[chosen := markers == marker]
            numbers[chosen] = self.read(_DTYPES[marker].str)
            ends[chosen] = self.at
        self.at = ends
        return numbers.tolist()


def _decode_each(raw: bytes, starts: np.ndarray, stops: np.ndarray) -> Iterator[Any]:
    """Decode each distinct value once, and none until the first is asked for."""
    encoded = [raw[a:b] for a, b in zip(starts.tolist(), stops.tolist(), strict=True)]
    yield from map({each: decode(each) for each in set(encoded)}.get, encoded)
