"""The libsvm and CSV files that DMatrix opens by name."""

import bz2
import codecs
import gzip
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from veriboost.kernels.text import COUNTS, NO_FAULT, Parsed, parse_rows
from veriboost.settings.errors import XGBoostError, invalid, unknown_choice

_DEFAULTS = {
    "libsvm": {"indexing_mode": "0"},
    "csv": {"label_column": "-1", "weight_column": "-1", "delimiter": ","},
}
_UNPACK: dict[str, Callable[[bytes], bytes]] = {".gz": gzip.decompress, ".bz2": bz2.decompress}
_ITEMS = {"libsvm": "part of 'label[:weight] [qid:n] index:value ...'", "csv": "a number"}


def read_text(address: str) -> tuple[Any, dict[str, Any]]:
    """Return a sparse matrix, and the labels, weights and groups beside it."""
    from scipy.sparse import csr_array

    path, kind, options = _split_address(address)
    try:
        text = _read_bytes(path)
        parsed = _parse(text, kind, options)
        n_rows = int(parsed.counts["rows"][0])
        starts = parsed.starts[: n_rows + 1]
        columns, values = parsed.columns[: starts[-1]], parsed.values[: starts[-1]]
        columns -= _first_index(columns, options)
        features = csr_array((values, columns, starts), (n_rows, columns.max(initial=-1) + 1))
        _sort_entries(features, text, parsed)
        return features, _row_data(parsed, kind, options)
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise XGBoostError(f"Cannot read {path!r} as {kind}: {error}.") from None


def _split_address(address: str) -> tuple[str, str, dict[str, int]]:
    path, _, query = address.removeprefix("file://").rpartition("?")
    given = dict(option.partition("=")[::2] for option in query.split("&"))
    kind = given.pop("format", None)
    if not path or kind not in _DEFAULTS:
        raise XGBoostError(
            f"Opening {address!r} is not supported: DMatrix opens only 'FILE?format=libsvm' and "
            "'FILE?format=csv'. Read any other file into an array or a data frame first."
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


def _read_bytes(path: str) -> bytes:
    """Return the lines of a file, of a folder's files in order of name, or of 'FILE;FILE'."""
    names = [path] if Path(path).exists() else filter(None, path.split(";"))
    parts = []
    for place in (Path(name).expanduser() for name in names):
        for file in sorted(filter(Path.is_file, place.iterdir())) if place.is_dir() else [place]:
            text = _UNPACK.get(file.suffix, bytes)(file.read_bytes())
            parts += [text.removeprefix(codecs.BOM_UTF8), b"\n"]
    return b"".join(parts)


def _parse(text: bytes, kind: str, options: dict[str, int]) -> Parsed:
    characters = np.frombuffer(text, np.uint8)
    most_rows = np.count_nonzero(characters <= ord("\r")) + 1
    most_entries = len(text) // 2 + 1  # memory that stays unused is never touched
    parsed = Parsed(
        counts=np.zeros(1, COUNTS),
        offsets=np.empty(most_rows, np.int64),
        labels=np.empty(most_rows, np.float32),
        weights=np.empty(most_rows, np.float32),
        query_ids=np.empty(most_rows, np.uint64),
        starts=np.empty(most_rows + 1, np.int64),
        columns=np.empty(most_entries, np.int32),
        values=np.empty(most_entries, np.float32),
    )
    layout = (options.get(name, 0) for name in ("delimiter", "label_column", "weight_column"))
    parse_rows(characters, *layout, parsed).run()
    counts = parsed.counts[0]
    if (at := counts["fault"]) != NO_FAULT:
        rest = text[at : at + 30].splitlines()[0].decode(errors="replace")
        item = rest.split(chr(options.get("delimiter", ord(" "))))[0]
        raise ValueError(f"{item!r} in {_line(text, at)} is not {_ITEMS[kind]}")
    if not counts["rows"]:
        raise ValueError("it has no rows")
    if counts["bare_indices"] not in (0, parsed.starts[counts["rows"]]):
        raise ValueError("some indices have a value and some have none")
    for field, what in (("weights", "weight"), ("query_ids", "qid")):
        if counts[field] not in (0, counts["rows"]):
            raise ValueError(f"only {counts[field]} of {counts['rows']} rows have a {what}")
    return parsed


def _line(text: bytes, offset: int) -> str:
    return f"line {len(text[: offset + 1].splitlines())}"


def _first_index(columns: np.ndarray, options: dict[str, int]) -> int:
    """Mode 0 counts from 0, a positive one from 1, and a negative one from 1 if 0 is unused."""
    mode = options.get("indexing_mode", 0)
    if mode > 0 and not columns.all():
        raise ValueError(f"it has the index 0, but indexing_mode={mode} counts from 1")
    return int(mode != 0 and columns.all())


def _sort_entries(features: Any, text: bytes, parsed: Parsed) -> None:
    features.sort_indices()
    if not features.has_canonical_format:
        rows, columns = features.tocoo().coords
        row = rows[((np.diff(rows) == 0) & (np.diff(columns) == 0)).argmax()]
        raise ValueError(f"{_line(text, parsed.offsets[row])} repeats an index")


def _row_data(parsed: Parsed, kind: str, options: dict[str, int]) -> dict[str, Any]:
    counts, found = parsed.counts[0], {}
    if kind == "libsvm" or options["label_column"] >= 0:
        found["label"] = parsed.labels[: counts["rows"]]
    if counts["weights"] or options.get("weight_column", -1) >= 0:
        found["weight"] = parsed.weights[: counts["rows"]]
    if counts["query_ids"]:  # each run of one id is a query, whether or not the ids rise
        ids = parsed.query_ids[: counts["rows"]]
        found["group"] = np.diff(
            np.flatnonzero(ids[1:] != ids[:-1]), prepend=-1, append=len(ids) - 1
        )
    return found
