"""JSON as xgboost writes and reads it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from veriboost.model.batches import boundaries
from veriboost.model.files.columns import (
    Arrays,
    ObjectsToWrite,
    Part,
    StoredObjects,
    encode_each,
    into_runs,
    join_parts,
)
from veriboost.model.files.fields import MAX_NESTING, too_deep, truncated
from veriboost.settings.errors import XGBoostError
from veriboost.settings.thresholds import JSON_PIECE_BYTES

# xgboost's reader knows only these escapes, so all other text is written as it is.
_ESCAPES = {
    ord(character): "\\" + letter for character, letter in zip('"\\\n\r\t', '"\\nrt', strict=True)
}
_BACKSLASH = re.compile(rb"\\(?:\\|(?=u))")  # an escaped one, or one before `u`
# xgboost spells every float with a capital E, and no other writer of JSON does.
_FLOAT_OF_ANOTHER_WRITER = re.compile(rb'"base_weights":\s*\[\s*-?[\d.]+[^\d.E]')
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))


def encode(value: Any) -> Iterator[bytes]:
    if isinstance(value, dict):
        yield b"{"
        for index, key in enumerate(sorted(value)):
            yield _key(index, key)
            yield from encode(value[key])
        yield b"}"
    elif isinstance(value, ObjectsToWrite):
        yield b"["
        for index, (count, columns) in enumerate(value.batches):
            text = join_parts([b",", *_parts(columns)], count)
            yield text if index else text[1:]
        yield b"]"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield b"[%b]" % b",".join(b"".join(encode(item)) for item in value)
    elif isinstance(value, list):
        yield b"[%b]" % b",".join(map(_scalar, value))
    else:
        yield _numbers(value) if isinstance(value, np.ndarray) else _scalar(value)


def _parts(column: Any) -> Iterator[Part]:
    """Encode what several objects have under one key."""
    if isinstance(column, dict):
        yield b"{"
        for index, key in enumerate(sorted(column)):
            yield _key(index, key)
            yield from _parts(column[key])
        yield b"}"
    elif isinstance(column, Arrays):
        yield from (b"[", _divided_numbers(*column) if len(column.values) else b"", b"]")
    else:
        yield encode_each(column, _scalar)


def _divided_numbers(values: np.ndarray, sizes: np.ndarray) -> list[bytes]:
    text = _numbers(values)
    commas = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(","))
    edges = np.concatenate([[0], commas, [len(text) - 1]])[boundaries(sizes)]
    return [text[start + 1 : stop] for start, stop in pairwise(edges.tolist())]


def _numbers(values: np.ndarray) -> bytes:
    """A float gets its shortest digits, with a point or an exponent, as xgboost demands."""
    import orjson

    values = np.ascontiguousarray(values)
    text = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)
    if values.dtype.kind != "f" or (finite := np.isfinite(values)).all():
        return text
    words = tuple(json.dumps(value).encode() for value in values[~finite].tolist())
    return text.replace(b"null", b"%b") % words


def _key(index: int, key: str) -> bytes:
    return b"%b%b:" % (b"," * bool(index), _scalar(key))


def _scalar(value: Any) -> bytes:
    return (f'"{value.translate(_ESCAPES)}"' if isinstance(value, str) else str(value)).encode()


def decode(raw: bytes, by_columns: str | None = None) -> Any:
    """Return the document. A list under the key `by_columns` may come as `StoredObjects`."""
    import orjson

    depths = _depths(raw)
    if depths.max(initial=0) > MAX_NESTING:
        raise too_deep()
    standard = _as_standard_json(raw)
    # orjson refuses NaN, infinities, bare control characters and any encoding but plain UTF-8.
    with suppress(orjson.JSONDecodeError):
        if by_columns and (document := _decode_in_pieces(standard, by_columns)):
            return document
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(standard)
    try:
        return json.loads(standard, strict=False)
    except (ValueError, RecursionError) as error:
        if raw.lstrip().startswith(b"{") and depths.min() > 0 and _ran_out(error):
            raise truncated() from None
        raise XGBoostError(f"it is neither UBJSON nor JSON ({error}).") from None


def _ran_out(error: Exception) -> bool:
    """Whether parsing may have failed for want of more text, and not at a fault before the end."""
    if not isinstance(error, json.JSONDecodeError) or error.msg.startswith("Unterminated"):
        return True
    return len(error.doc) - error.pos < len("-Infinity")


def _decode_in_pieces(raw: bytes, key: str) -> Any:
    """Parse a long list of objects in pieces, so that few of its numbers are Python's at a time.

    Its ends, and the places to cut it, are guessed from xgboost's layout. After a wrong guess,
    some piece is not valid JSON.
    """
    import orjson

    opening = f'"{key}":[{{'.encode()
    start, stop = raw.find(opening) + len(opening) - 1, raw.rfind(b"}}]") + 2
    if not (len(opening) <= start < stop and JSON_PIECE_BYTES.exceeded_by(stop - start)):
        return None
    placeholder = os.urandom(16).hex()
    document = orjson.loads(b'%b"%b"%b' % (raw[:start], placeholder.encode(), raw[stop:]))
    stored = StoredObjects([])
    while start < stop:
        end = raw.find(b'},{"', start + JSON_PIECE_BYTES.limit, stop) + 1 or stop
        objects = orjson.loads(b"[%b]" % raw[start:end])
        if set(map(type, objects)) != {dict}:
            return None
        stored.runs += into_runs(objects)
        start = end + 1
    for holder in _objects_in(document):
        if holder.get(key) == [placeholder]:
            holder[key] = stored
            return document
    return None


def _objects_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        for child in value.values():
            yield from _objects_in(child)


def _as_standard_json(raw: bytes) -> bytes:
    """In a file that xgboost wrote, a backslash before `u` is text and starts no escape."""
    if b"\\" not in raw or b"\\u" not in raw or _FLOAT_OF_ANOTHER_WRITER.search(raw):
        return raw
    return _BACKSLASH.sub(rb"\\\\", raw)


def _depths(raw: bytes) -> np.ndarray:
    """How many brackets are open after each bracket."""
    unescaped = _ESCAPE.sub(b"", raw) if b"\\" in raw else raw
    marks = np.frombuffer(unescaped.translate(None, _NOT_MARKS), np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~(quotes | np.logical_xor.accumulate(quotes))]
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return np.cumsum(opens.view(np.int8) * np.int8(2) - np.int8(1), dtype=np.int32)
