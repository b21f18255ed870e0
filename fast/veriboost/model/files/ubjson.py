"""UBJSON as xgboost writes and reads it: big-endian, with every length an int64."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from veriboost.kernels.model_files import FOUND, INTEGER, NOTHING, STEP, follow_steps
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
    if isinstance(value, bool):
        return b"T" if value else b"F"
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
        with suppress(_Unlike):
            if (
                self.skip(b"[")
                and self.skip(b"#")
                and (count := self.count(1))
                and depth < MAX_NESTING
            ):
                self.by_columns = None  # one attempt is enough
                return StoredObjects([self.run(count, depth + 1)])
        self.at = start
        return None

    def run(self, count: int, depth: int) -> Run:
        """Learn the first object's layout, and let a kernel follow it through all the objects."""
        start = self.at
        if not isinstance(first := self.value(depth), dict):
            raise _Unlike
        self.at = start
        steps: list[tuple[int, int, int]] = []
        values: list[range] = []
        self.add_steps(steps, values)
        if count * len(steps) > self.size - start:  # a step takes at least a byte
            raise _Unlike
        raw, found = np.frombuffer(self.raw, np.uint8), np.zeros((count, len(steps)), FOUND)
        follow_steps(raw, np.array(steps, STEP), found).run()
        if not (end := int(found["end"][-1, -1])):
            raise _Unlike
        self.at = end
        columns = [_column(raw, found, *each) for each in zip(first.values(), values, strict=True)]
        return Run(count, dict(zip(first, columns, strict=True)))

    def add_steps(self, steps: list[tuple[int, int, int]], values: list[range]) -> None:
        """Pass over a valid value. For each value of an object, `values` gets its steps' range."""
        start, marker = self.at, self.raw[self.at]
        if self.skip(b"{"):
            steps.append((start, self.at, NOTHING))
            while not self.skip(b"}"):
                start, _ = self.at, self.text()
                steps.append((start, self.at, NOTHING))
                first_step = len(steps)
                self.add_steps(steps, [])
                values.append(range(first_step, len(steps)))
            steps.append((self.at - 1, self.at, NOTHING))
        elif isinstance(value := self.value(0), np.ndarray):
            steps.append((start, start + len(b"[$d#"), value.itemsize))
        elif isinstance(value, str):
            steps.append((start, start + len(b"S"), 1))
        elif marker in _LENGTHS:
            steps.append((start, start, INTEGER))
        else:
            raise _Unlike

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


def _column(raw: np.ndarray, found: np.ndarray, first: Any, steps: range) -> Any:
    """What each object has where the first has this value."""
    stops, numbers = found["end"][:, steps[-1]], found["number"][:, steps[-1]]
    if isinstance(first, np.ndarray):
        return StoredArrays(raw, first.dtype, stops - numbers * first.itemsize, numbers)
    if isinstance(first, int):
        return numbers.tolist()
    content, starts = raw.data, found["end"][:, steps[0] - 1]
    encoded = [content[a:b].tobytes() for a, b in zip(starts.tolist(), stops.tolist(), strict=True)]
    try:
        return list(map({each: decode(each) for each in set(encoded)}.get, encoded))
    except XGBoostError:  # reading one by one will place the fault in the file
        raise _Unlike from None
