"""Models as bytes, in memory or on disk."""

import contextlib
import errno
import os
import pickle
import stat
import sys
from functools import partial
from typing import Any, BinaryIO

from veriboost.model.ensemble import Model
from veriboost.model.files import json_text, ubjson
from veriboost.model.files.fields import MAX_FILE_BYTES
from veriboost.model.files.reading import read_model
from veriboost.model.files.writing import write_model
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError
from veriboost.settings.values import invalid, one_of

Path = str | os.PathLike[str]
Source = Path | bytes | bytearray | memoryview

_ENCODERS = {"json": json_text.encode, "ubj": ubjson.encode}
# A file may lie in a locked folder, be mounted alone in a container, or be open on Windows.
_CANNOT_RENAME = {errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY}


def to_bytes(model: Model, encoding: str) -> bytes:
    encode = _ENCODERS[one_of("The model format", encoding, _ENCODERS)]
    try:
        return encode(write_model(model))
    except UnicodeEncodeError as error:
        raise XGBoostError(f"{error.object[:40]!r}... cannot be saved as UTF-8.") from None


def save(model: Model, path: Path) -> None:
    """Write JSON if the name ends in .json, and UBJSON otherwise."""
    is_json = expanded(path).lower().endswith(".json")
    write_atomically(path, to_bytes(model, "json" if is_json else "ubj"))


def load(source: Source, default_dialect: Dialect) -> Model:
    """Read either encoding, whatever the file is called."""
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        raise invalid("The model to load", "a file name or a file's bytes", source)
    path = None if isinstance(source, bytes | bytearray | memoryview) else expanded(source)
    failure = "Cannot load the model" + ("" if path is None else f" from {path!r:.300}")
    try:
        return read_model(_decode(_content(source if path is None else path)), default_dialect)
    except OSError as error:
        raise XGBoostError(f"{failure}: {error.strerror}.") from None
    except XGBoostError as error:
        raise XGBoostError(f"{failure}: {error}") from None


def _content(source: Any) -> bytes:
    on_disk = isinstance(source, str)
    if (os.path.getsize(source) if on_disk else len(source)) > MAX_FILE_BYTES:
        raise XGBoostError(f"it is larger than {MAX_FILE_BYTES >> 30} GiB.")
    if not on_disk:
        return bytes(source)
    with open(source, "rb") as file:
        # A pipe has no size beforehand.
        return file.read() if os.path.isfile(source) else file.read(MAX_FILE_BYTES)


def _decode(raw: bytes) -> Any:
    if not raw:
        raise XGBoostError("the file is empty.")
    if raw.startswith(pickle.PROTO):
        raise XGBoostError("it is a pickle, which pickle.load or joblib.load opens.")
    return ubjson.decode(raw) if ubjson.looks_like(raw) else json_text.decode(raw)


def expanded(path: Path, what: str = "A file name") -> str:
    if not isinstance(path, str | os.PathLike):
        raise invalid(what, "a string or a path", path)
    return os.path.expanduser(path)


def write_atomically(path: Path, content: bytes) -> None:
    """Leave either the old file or the whole new one."""
    target = os.path.realpath(expanded(path))
    try:
        old = _replaceable(target)
        try:
            _replace(target, content, old)
        except OSError as error:
            if not old or error.errno not in _CANNOT_RENAME:
                raise
            _overwrite(target, content)
    except OSError as error:
        raise XGBoostError(f"Cannot write {os.fspath(path)!r}: {error.strerror}.") from None


def _replace(target: str, content: bytes, old: os.stat_result | None) -> None:
    draft = os.path.join(os.path.dirname(target), f".{os.urandom(8).hex()}.part")
    try:
        # Until it has the old file's owner and mode, nobody else may open the draft.
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if old else 0o666)) as file:
            _fill(file, content)
        if old:
            _copy_permissions(old, draft)
        os.replace(draft, target)
    finally:
        with contextlib.suppress(OSError):
            os.remove(draft)


def _overwrite(target: str, content: bytes) -> None:
    """Write into the file itself, and put its old bytes back after an error or Ctrl-C."""
    with open(target, "rb") as file:
        old_content = file.read()
    try:
        with open(target, "r+b") as file:
            _fill(file, content)
    except BaseException:
        with open(target, "r+b") as file:
            _fill(file, old_content)
        raise


def _fill(file: BinaryIO, content: bytes) -> None:
    file.write(content)
    file.flush()
    file.truncate()
    os.fsync(file.fileno())


def _replaceable(target: str) -> os.stat_result | None:
    """Return the status of the file to be replaced, if any. A rename alone would not respect it."""
    if not os.path.exists(target):
        return None
    old = os.stat(target)
    if not stat.S_ISREG(old.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file")
    if not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise OSError(errno.EACCES, "it is read-only")
    return old


def _copy_permissions(old: os.stat_result, draft: str) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(PermissionError):  # only root may give a file to another owner
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    mode = stat.S_IMODE(old.st_mode)
    same_group = os.stat(draft).st_gid == old.st_gid
    os.chmod(draft, mode if same_group else mode & ~stat.S_IRWXG)
