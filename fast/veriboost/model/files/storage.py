"""Models as bytes, in memory or on disk.

The readers and writers are imported when needed, since they would slow every process's start.
"""

import io
import os
import pickle
from collections.abc import Iterator
from typing import Any

from veriboost.model.ensemble import Model
from veriboost.model.files.atomic import Path, expanded, write_atomically
from veriboost.model.files.fields import MAX_FILE_BYTES
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError, mistyped
from veriboost.settings.values import one_of

Source = Path | bytes | bytearray | memoryview


def to_bytes(model: Model, encoding: str) -> bytes:
    buffer = io.BytesIO()
    buffer.writelines(_pieces(model, encoding))
    return buffer.getvalue()


def to_bytearray(model: Model, encoding: str) -> bytearray:
    content = bytearray()
    for piece in _pieces(model, encoding):
        content += piece
    return content


def _pieces(model: Model, encoding: str) -> Iterator[bytes]:
    from veriboost.model.files import json_text, ubjson
    from veriboost.model.files.writing import write_model

    encoders = {"json": json_text.encode, "ubj": ubjson.encode}
    encode = encoders[one_of("The model format", encoding, encoders)]
    try:
        yield from encode(write_model(model))
    except UnicodeEncodeError as error:
        raise XGBoostError(f"{error.object[:40]!r}... cannot be saved as UTF-8.") from None


def save(model: Model, path: Path) -> None:
    """Write JSON if the name ends in .json, and UBJSON otherwise."""
    is_json = expanded(path).lower().endswith(".json")
    write_atomically(path, to_bytes(model, "json" if is_json else "ubj"))


def load(source: Source, default_dialect: Dialect) -> Model:
    """Read either encoding, whatever the file is called."""
    from veriboost.model.files.reading import read_model

    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        raise mistyped("The model to load", "a file name or a file's bytes", source)
    path = None if isinstance(source, bytes | bytearray | memoryview) else expanded(source)
    failure = "Cannot load the model" + ("" if path is None else f" from {path!r:.300}")
    try:
        return read_model(_decode(_content(source if path is None else path)), default_dialect)
    except OSError as error:
        raise XGBoostError(f"{failure}: {error.strerror}.") from None
    except XGBoostError as error:
        raise XGBoostError(f"{failure}: {error}") from None


def _content(source: Any) -> Any:
    on_disk = isinstance(source, str)
    if (os.path.getsize(source) if on_disk else len(source)) > MAX_FILE_BYTES:
        raise XGBoostError(f"it is larger than {MAX_FILE_BYTES >> 30} GiB.")
    if not on_disk:
        return source if isinstance(source, bytearray) else bytes(source)
    with open(source, "rb") as file:
        # A pipe has no size beforehand.
        return file.read() if os.path.isfile(source) else file.read(MAX_FILE_BYTES)


def _decode(raw: bytes) -> Any:
    from veriboost.model.files import json_text, old_binary, ubjson

    if not raw:
        raise XGBoostError("the file is empty.")
    if old_binary.looks_like(raw):
        raise XGBoostError(f"{old_binary.REFUSAL}.")
    if raw.startswith(pickle.PROTO):
        raise XGBoostError("it is a pickle, which pickle.load or joblib.load opens.")
    decode = ubjson.decode if ubjson.looks_like(raw) else json_text.decode
    return decode(raw, by_columns="trees")
