"""Writing a file so that a failure leaves the old one whole."""

import contextlib
import errno
import os
import stat
import sys
from functools import partial
from typing import BinaryIO

from veriboost.settings.errors import also, mistyped

Path = str | os.PathLike[str]

# A file may lie in a locked folder, be mounted alone in a container, or be open on Windows.
_CANNOT_RENAME = {errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY}


def expanded(path: Path, what: str = "A file name") -> str:
    if not isinstance(path, str | os.PathLike):
        raise mistyped(what, "a string or a path", path)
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
        raise also(type(error), f"Cannot write {os.fspath(path)!r}: {error.strerror}.") from None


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
