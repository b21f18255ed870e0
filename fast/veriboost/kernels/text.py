"""Parsing libsvm and CSV text into compressed rows.

The text is an array of bytes. It must end with a line break, at which every loop here stops.
"""

from typing import Any

import numpy as np

from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record, struct

NO_FAULT = -1
# One task's lines, which run from `start` to `stop`, and what it has found in them.
PIECE = struct(
    start=np.int64,
    stop=np.int64,
    row=np.int64,  # where its next row goes
    entry=np.int64,  # where its next entry goes
    weights=np.int64,
    query_ids=np.int64,
    bare_indices=np.int64,
    unsorted=np.int64,  # entries whose index is not above the one before
    fault=np.int64,  # the offset of the first thing that could not be read
)

_TAB, _LINE_FEED, _RETURN, _SPACE, _HASH, _PLUS, _COMMA, _MINUS = b"\t\n\r #+,-"
_POINT, _ZERO, _NINE, _COLON, _E, _F = b".09:ef"
_LOWER_CASE = 32
_QID, _NAN = (int.from_bytes(word) for word in (b"qid:", b"nan"))
_BLANK_WORDS = tuple(int.from_bytes(word) for word in (b"na", b"n/a", b"null", b"none", b"?"))
_LARGEST_INDEX = 2**31 - 2
_EXACT_DIGITS = 19  # as many as fit 64 bits
_LARGEST_EXPONENT = 38
_LEAST_SIGNIFICAND = np.float32(1.175494351)  # of a normal float32 at the least exponent


class Parsed(Record):
    """The rows of a text and their entries, with their labels, weights and queries."""

    offsets: np.ndarray  # of each row in the text
    labels: np.ndarray
    weights: np.ndarray
    query_ids: np.ndarray
    sizes: np.ndarray  # how many entries each row has
    columns: np.ndarray
    values: np.ndarray


@inlined
def _ends_line(byte: int) -> bool:
    """Say whether the byte is a line break."""
    return byte in (_LINE_FEED, _RETURN)


@inlined
def _is_blank(byte: int) -> bool:
    """Say whether the byte is a space or a tab."""
    return byte in (_SPACE, _TAB)


@inlined
def _skip_blanks(text: np.ndarray, at: int, delimiter: int) -> int:
    """Return the next place that holds the delimiter, or no blank."""
    while _is_blank(text[at]) and text[at] != delimiter:
        at += 1
    return at


@inlined
def _read_digits(text: np.ndarray, at: int) -> tuple[np.uint64, int, int]:
    """Return the number that the first 19 digits make, how many it took, and where all end."""
    number, start = np.uint64(0), at
    while _ZERO <= text[at] <= _NINE:
        if at - start < _EXACT_DIGITS:
            number = number * np.uint64(10) + np.uint64(text[at] - _ZERO)
        at += 1
    return number, min(at - start, _EXACT_DIGITS), at


@inlined
def _word(text: np.ndarray, at: int, length: int) -> int:
    """Return a few bytes in lower case, as one number."""
    word = 0
    for i in range(at, min(at + length, len(text))):
        word = word << 8 | int(np.int64(text[i])) | _LOWER_CASE
    return word


@compiled
def _scaled(value: np.float32, exponent: int, is_negative: bool) -> np.float32:
    """Multiply or divide by a power of ten, in the float32 steps that xgboost takes."""
    if exponent > _LARGEST_EXPONENT and not is_negative:
        return np.float32(value * 10.0 ** min(exponent, 300))
    if exponent >= _LARGEST_EXPONENT and is_negative:  # xgboost reads no smaller number
        value, exponent = max(value, _LEAST_SIGNIFICAND), _LARGEST_EXPONENT
    scale = np.float32(1)
    for _ in range(exponent // 8):
        scale *= np.float32(1e8)
    for _ in range(exponent % 8):
        scale *= np.float32(10)
    return value / scale if is_negative else value * scale


@compiled
def _read_number(text: np.ndarray, start: int) -> tuple[np.float32, int]:
    """Return a number and its end, which is `start` if there is none.

    As in xgboost, the whole part, the fraction and the power of ten are each rounded to float32.
    """
    first = start + (text[start] in (_PLUS, _MINUS))
    while text[first] == _ZERO and _ZERO <= text[first + 1] <= _NINE:
        first += 1
    whole, n_whole, at = _read_digits(text, first)
    value, n_decimals = np.float32(whole), 0
    if at - first > n_whole:
        value = np.float32(whole * 10.0 ** (at - first - n_whole))
    if text[at] == _POINT:
        decimals, n_decimals, at = _read_digits(text, at + 1)
        value += np.float32(decimals / 10.0**n_decimals)
    if n_whole + n_decimals == 0:
        return np.float32(np.nan), first + 3 if _word(text, first, 3) == _NAN else start
    if text[at] | _LOWER_CASE == _E:
        sign = text[at + 1]
        exponent, n_digits, at = _read_digits(text, at + 1 + (sign in (_PLUS, _MINUS)))
        if n_digits == 0:
            return value, start
        value = _scaled(value, int(np.int64(min(exponent, np.uint64(999)))), sign == _MINUS)
    return -value if text[start] == _MINUS else value, at + (text[at] | _LOWER_CASE == _F)


@inlined
def _ends_item(byte: int) -> bool:
    """Say whether the byte ends a number or a pair."""
    return _is_blank(byte) or _ends_line(byte) or byte == _HASH


@inlined
def _read_suffix(text: np.ndarray, at: int) -> tuple[bool, np.float32, int]:
    """Read `:number`. Return whether it is there, the number or else 1, and where reading ends."""
    colon = _skip_blanks(text, at, 0)
    if text[colon] == _COLON:
        start = _skip_blanks(text, colon + 1, 0)
        value, end = _read_number(text, start)
        return end > start, value, end if end > start else colon
    return False, np.float32(1), at


@inlined
def _read_libsvm_row(text: np.ndarray, start: int, parsed: Parsed, piece: Any) -> tuple[bool, int]:
    """Read one row, and return whether it is sound, and where it ends or its faulty item starts.

    Writes `parsed` and `piece`.
    """
    row = piece.row
    parsed.labels[row], end = _read_number(text, start)
    has_weight, parsed.weights[row], at = _read_suffix(text, end)
    if end == start or not _ends_item(text[at]):
        return False, start
    piece.weights += has_weight
    start = _skip_blanks(text, at, 0)
    if _word(text, start, 4) == _QID:
        parsed.query_ids[row], n_digits, at = _read_digits(text, start + 4)
        if not (0 < n_digits == at - start - 4 and _ends_item(text[at])):
            return False, start
        piece.query_ids += 1
        start = _skip_blanks(text, at, 0)
    entry, previous = piece.entry, -1
    while not _ends_item(text[start]):
        index, n_digits, at = _read_digits(text, start)
        has_value, value, at = _read_suffix(text, at)
        has_comma = has_value and text[at] == _COMMA
        if n_digits == 0 or index > _LARGEST_INDEX or not (has_comma or _ends_item(text[at])):
            return False, start
        parsed.columns[entry], parsed.values[entry] = index, value
        piece.bare_indices += not has_value
        piece.unsorted += np.int64(index) <= previous
        previous = int(np.int64(index))
        entry, start = entry + 1, _skip_blanks(text, at + has_comma, 0)
    piece.entry = entry
    return True, start


@inlined
def _read_csv_row(
    text: np.ndarray,
    at: int,
    parsed: Parsed,
    piece: Any,
    delimiter: int,
    label_column: int,
    weight_column: int,
) -> tuple[bool, int]:
    """Do for CSV what `_read_libsvm_row` does. Writes `parsed` and `piece`."""
    row, entry, field, column = piece.row, piece.entry, 0, 0
    parsed.labels[row] = parsed.weights[row] = np.nan
    while True:
        start = _skip_blanks(text, at, delimiter)
        value, at = _read_number(text, start)
        is_number = at > start
        while not is_number and not (_ends_item(text[at]) or text[at] == delimiter):
            at += 1
        is_word = not is_number and at > start
        if is_word and (at - start > 4 or _word(text, start, at - start) not in _BLANK_WORDS):
            return False, start
        if field == label_column:
            parsed.labels[row] = value
        elif field == weight_column:
            parsed.weights[row] = value
        else:
            parsed.columns[entry], parsed.values[entry] = column, value
            entry, column = entry + is_number, column + 1
        at = _skip_blanks(text, at, delimiter)
        if text[at] != delimiter:
            piece.entry = entry
            return _ends_line(text[at]), at if _ends_line(text[at]) else start
        at, field = at + 1, field + 1


@kernel
def parse_rows(
    task: int,
    _thread: int,
    text: np.ndarray,
    delimiter: int,
    label_column: int,
    weight_column: int,
    parsed: Parsed,
    pieces: np.ndarray,
) -> None:
    """Parse CSV, or libsvm if the delimiter is 0. Blank lines and comments are skipped.

    Writes `parsed`, and the first item in this task's row of `pieces`.
    """
    piece = pieces[task, 0]
    at = piece.start
    while at < piece.stop:
        at = _skip_blanks(text, at, delimiter)
        if not (_ends_line(text[at]) or text[at] == _HASH):
            parsed.offsets[piece.row], first_entry = at, piece.entry
            if delimiter:
                is_sound, at = _read_csv_row(
                    text, at, parsed, piece, delimiter, label_column, weight_column
                )
            else:
                is_sound, at = _read_libsvm_row(text, at, parsed, piece)
            if not is_sound:
                piece.fault = at
                return
            parsed.sizes[piece.row] = piece.entry - first_entry
            piece.row += 1
        while not _ends_line(text[at]):
            at += 1
        at += 1
