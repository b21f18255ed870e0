"""The libsvm and CSV files that DMatrix opens by name."""

import codecs
import importlib
import os
import re
import zlib
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from veriboost.data.dataset import SparseRows
from veriboost.kernels.text import NO_FAULT, PIECE, Parsed, parse_rows
from veriboost.native.layout import aligned_rows
from veriboost.native.thread_pool import get_pool
from veriboost.settings.errors import XGBoostError, invalid, unknown_choice

_DEFAULTS = {
    "libsvm": {"indexing_mode": "0"},
    "csv": {"label_column": "-1", "weight_column": "-1", "delimiter": ","},
}
_UNPACKERS = {".gz": "gzip", ".bz2": "bz2"}
_ITEMS = {"libsvm": "part of 'label[:weight] [qid:n] index:value ...'", "csv": "a number"}
_OF_ROWS = {"offsets": "i8", "labels": "f4", "weights": "f4", "query_ids": "u8", "sizes": "i8"}
_OF_ENTRIES = {"columns": "i4", "values": "f4"}
_NEW_LINE = np.frombuffer(b"\n", np.uint8)
_LINE_BREAK = re.compile(rb"[\n\r]")
_LEAST_PIECE_BYTES, _PIECES_PER_THREAD = 2**16, 4


def read_text(address: str, n_threads: int) -> tuple[SparseRows, dict[str, Any]]:
    """Return the entries, and the labels, weights and groups beside them."""
    path, kind, options = _split_address(address)
    try:
        text = _read_bytes(path)
        parsed, pieces = _parse(text, options, n_threads)
        _check(text, parsed, pieces, kind, options)
        columns, starts = parsed.columns, np.concatenate([[0], parsed.sizes.cumsum()])
        if _counts_from_one(columns, options):
            columns -= 1
        shape = len(parsed.sizes), int(columns.max(initial=-1)) + 1
        features = SparseRows(starts, columns, parsed.values, shape)
        if pieces["unsorted"].any():
            features = _sorted(features, text, parsed)
        return features, _row_data(parsed, pieces, kind, options)
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise XGBoostError(f"Cannot read {path!r} as {kind}: {error}.") from None


def _split_address(address: str) -> tuple[str, str, dict[str, int]]:
    path, _, query = address.removeprefix("file://").rpartition("?")
    given = dict(option.partition("=")[::2] for option in query.split("&"))
    kind = given.pop("format", None)
    if not path or kind not in _DEFAULTS:
        raise XGBoostError(
            f"Opening {address!r} is not supported; a text file is 'FILE?format=libsvm' or "
            "'FILE?format=csv'."
        )
    for name in given.keys() - _DEFAULTS[kind]:
        raise unknown_choice(f"The {kind} option", name, _DEFAULTS[kind])
    options = _DEFAULTS[kind] | given
    return path, kind, {name: _read_option(name, value) for name, value in options.items()}


def _read_option(name: str, value: str) -> int:
    if name == "delimiter":
        if not re.fullmatch(r"(?![\d.+#-])[\t -~]", value):
            raise invalid(name, "one ASCII character that is no part of a number", value)
        return ord(value)
    if not re.fullmatch(r"[-+]?\d{1,9}", value):
        raise invalid(name, "a whole number", value)
    return int(value)


def _read_bytes(path: str) -> np.ndarray:
    """Return the lines of a file, of a folder's files in order of name, or of 'FILE;FILE'."""
    names = [path] if Path(path).exists() else filter(None, path.split(";"))
    parts = []
    for place in (Path(name).expanduser() for name in names):
        for file in sorted(filter(Path.is_file, place.iterdir())) if place.is_dir() else [place]:
            lines = _read_lines(file)
            parts.append(lines[3:] if lines[:3].tobytes() == codecs.BOM_UTF8 else lines)
    return parts[0] if len(parts) == 1 else np.concatenate([*parts, _NEW_LINE])


def _read_lines(path: Path) -> np.ndarray:
    """Return a file's bytes and a line break. An array gets its memory sooner than bytes do."""
    if path.suffix in _UNPACKERS:
        content = importlib.import_module(_UNPACKERS[path.suffix]).decompress(path.read_bytes())
        return np.concatenate([np.frombuffer(content, np.uint8), _NEW_LINE])
    with path.open("rb") as file:
        text = np.empty(os.fstat(file.fileno()).st_size + 1, np.uint8)
        size = file.readinto(text.data[:-1])
        if rest := file.read():  # a pipe has no size beforehand
            return np.concatenate([text[:size], np.frombuffer(rest, np.uint8), _NEW_LINE])
    text[size] = _NEW_LINE[0]
    return text[: size + 1]


def _divide(text: np.ndarray, n_threads: int) -> tuple[np.ndarray, int]:
    """Return a PIECE for each task, on a cache line of its own, and a bound on the rows."""
    n_pieces = min(len(text) // _LEAST_PIECE_BYTES + 1, _PIECES_PER_THREAD * n_threads)
    breaks = (_LINE_BREAK.search(text.data, len(text) * i // n_pieces) for i in range(1, n_pieces))
    edges = sorted({0, *(found.end() for found in breaks if found), len(text)})
    pieces, row = aligned_rows(len(edges) - 1, 1, PIECE), 0
    for index, (start, stop) in enumerate(pairwise(edges)):
        # An entry takes at least two bytes. Memory that stays unused is never touched.
        pieces[index, 0] = (start, stop, row, start // 2 + index, 0, 0, 0, 0, NO_FAULT)
        row += int(np.count_nonzero(text[start:stop] <= ord("\r")))
    return pieces, row


def _parse(text: np.ndarray, options: dict[str, int], n_threads: int) -> tuple[Parsed, np.ndarray]:
    """Return the rows, and what each task found."""
    pieces, most_rows = _divide(text, n_threads)
    before, after = pieces[:, 0].copy(), pieces[:, 0]
    most_entries = len(text) // 2 + len(pieces)
    of_rows = {name: np.empty(most_rows, dtype) for name, dtype in _OF_ROWS.items()}
    of_entries = {name: np.empty(most_entries, dtype) for name, dtype in _OF_ENTRIES.items()}
    layout = (options.get(name, 0) for name in ("delimiter", "label_column", "weight_column"))
    job = parse_rows(text, *layout, Parsed(**of_rows, **of_entries), pieces)
    get_pool(n_threads).run(job, len(pieces))
    joined = {
        name: np.concatenate([array[a:b] for a, b in zip(before[end], after[end], strict=True)])
        for arrays, end in ((of_rows, "row"), (of_entries, "entry"))
        for name, array in arrays.items()
    }
    return Parsed(**joined), after


def _check(
    text: np.ndarray, parsed: Parsed, pieces: np.ndarray, kind: str, options: dict[str, int]
) -> None:
    for at in pieces["fault"][pieces["fault"] != NO_FAULT]:
        rest = text[at : at + 30].tobytes().splitlines()[0].decode(errors="replace")
        item = rest.split(chr(options.get("delimiter", ord(" "))))[0]
        raise ValueError(f"{item!r} in {_line(text, at)} is not {_ITEMS[kind]}")
    if not (n_rows := len(parsed.sizes)):
        raise ValueError("it has no rows")
    if pieces["bare_indices"].sum() not in (0, len(parsed.columns)):
        raise ValueError("some indices have a value and some have none")
    for field, what in (("weights", "weight"), ("query_ids", "qid")):
        if (count := pieces[field].sum()) not in (0, n_rows):
            raise ValueError(f"only {count} of {n_rows} rows have a {what}")


def _line(text: np.ndarray, offset: int) -> str:
    return f"line {len(text[: offset + 1].tobytes().splitlines())}"


def _counts_from_one(columns: np.ndarray, options: dict[str, int]) -> bool:
    """Mode 0 counts from 0, a positive one from 1, and a negative one from 1 if 0 is unused."""
    mode = options.get("indexing_mode", 0)
    if mode > 0 and not columns.all():
        raise ValueError(f"it has the index 0, but indexing_mode={mode} counts from 1")
    return bool(mode != 0 and columns.all())


def _sorted(features: SparseRows, text: np.ndarray, parsed: Parsed) -> SparseRows:
    from scipy.sparse import csr_array

    matrix = csr_array((features.values, features.columns, features.starts), features.shape)
    matrix.sort_indices()
    if not matrix.has_canonical_format:
        rows, columns = matrix.tocoo().coords
        row = rows[((np.diff(rows) == 0) & (np.diff(columns) == 0)).argmax()]
        raise ValueError(f"{_line(text, parsed.offsets[row])} repeats an index")
    return SparseRows(features.starts, matrix.indices.astype(np.int32), matrix.data, features.shape)


def _row_data(
    parsed: Parsed, pieces: np.ndarray, kind: str, options: dict[str, int]
) -> dict[str, Any]:
    found = {}
    if kind == "libsvm" or options["label_column"] >= 0:
        found["label"] = parsed.labels
    if pieces["weights"].any() or options.get("weight_column", -1) >= 0:
        found["weight"] = parsed.weights
    if pieces["query_ids"].any():  # each run of one id is a query, whether or not the ids rise
        ids = parsed.query_ids
        found["group"] = np.diff(
            np.flatnonzero(ids[1:] != ids[:-1]), prepend=-1, append=len(ids) - 1
        )
    return found
