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
from llvmlite import ir
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import intrinsic

_PACKAGE = Path(__file__).parent.parent


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like `numba.njit(**options)`."""

    def decorate(function: Callable[..., Any]) -> Any:
        kernel = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError, OSError):  # with nowhere to cache, each process compiles
            kernel._cache = _Cache(function)
        return kernel

    return decorate


@intrinsic
def add_pair(_typing: Any, array: Any, index: Any, first: Any, second: Any) -> Any:
    """In a kernel, add to `array.flat[index]` and to the float64 after it, in one instruction."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pair = ir.VectorType(ir.DoubleType(), 2)(ir.Undefined)
        for lane in range(2):
            pair = builder.insert_element(pair, values[2 + lane], ir.IntType(32)(lane))
        data = context.make_array(array)(context, builder, values[0]).data
        place = builder.bitcast(builder.gep(data, [values[1]]), pair.type.as_pointer())
        builder.store(builder.fadd(builder.load(place, align=8), pair), place, align=8)

    if array.dtype != numba.float64 or array.layout != "C":
        return None
    return numba.void(array, numba.int64, numba.float64, numba.float64), generate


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
    for folder in ("auditing", "models", "porting"):
        for path in sorted((_PACKAGE / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
