"""Compile the audit's kernels, and keep their code on disk where that is possible.

numba's `cache=True` raises where no folder can be written. It also goes by the date and size of
the function's own file, so it misses an upgrade that changes only what the function imports.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

_PACKAGE = Path(__file__).parent.parent


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like `numba.njit(**options)`."""

    def decorate(function: Callable[..., Any]) -> Any:
        kernel = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError, OSError):  # with nowhere to cache, each process compiles
            kernel._cache = _Cache(function)
        return kernel

    return decorate


class _Cache(FunctionCache):
    """numba's cache, keyed on the audit's source, with any failure taken as a miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{self._impl.filename_base}-{_fingerprint()}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, _fingerprint())

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(Exception):  # unpickling a damaged file can raise anything
            return super().load_overload(*arguments)
        with suppress(OSError):
            self.flush()
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):  # it reads the index too
            super().save_overload(*arguments)


@cache
def _fingerprint() -> str:
    """A digest of the compiler's version and of all the source that a kernel can reach."""
    digest = hashlib.sha256(f"{numba.__version__} {llvmlite.__version__}".encode())
    for folder in ("auditing", "models"):
        for path in sorted((_PACKAGE / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
