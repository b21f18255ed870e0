"""The disk cache of machine code.

numba's own cache needs numba loaded and initialised, which alone makes a new process slower than
one that uses xgboost, and it misses changes to functions in other files. Kernels use no run-time
support, so their object files load with llvmlite alone.
"""

import ctypes
import hashlib
import logging
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from veriboost.native import sources
from veriboost.native.guard import run_guarded
from veriboost.native.layout import Layout
from veriboost.native.notice import announce_compiling

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_COMPILER = "veriboost.native.compiler.emit"
_COMPILER_DIGEST = sources.digest(_COMPILER)
_C_MATH = ("erf", "exp", "exp2", "expm1", "lgamma", "log", "log1p", "log2", "pow", "tanh")


def load_kernel(function: Callable[..., None], layouts: tuple[Layout, ...]) -> int:
    """Return the address of the function's machine code, compiling it if the cache has none."""
    if address := run_guarded(_load, function, layouts):
        return address
    logging.getLogger("veriboost.native").info("compiling %s", function.__name__)
    announce_compiling()
    return run_guarded(_compile, function, layouts)


def _load(function: Callable[..., None], layouts: tuple[Layout, ...]) -> int | None:
    symbol = _symbol(function, layouts)
    if address := _engine().get_function_address(symbol):
        return address
    code = _read(symbol)
    return _link(symbol, code) if code else None


def _compile(function: Callable[..., None], layouts: tuple[Layout, ...]) -> int:
    if address := _load(function, layouts):  # another thread was first
        return address
    symbol = _symbol(function, layouts)
    code = _compiler()(function, layouts, symbol, _target_machine())
    if sys.modules["numba"].__version__ == _numba_version():  # else it has been upgraded
        _write(symbol, code)
    return _link(symbol, code)


def _link(symbol: str, code: bytes) -> int:
    import llvmlite.binding as llvm

    _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine().finalize_object()
    return _engine().get_function_address(symbol)


@cache
def _compiler() -> Callable[..., bytes]:
    """Import the compiler, which must be of the same release as the kernels in memory."""
    try:
        from veriboost.native.compiler.emit import compile_kernel
    finally:
        if sources.have_changed(_COMPILER):
            raise RuntimeError("veriboost was upgraded while this process ran; restart it.")
    return compile_kernel


def checks_bounds() -> bool:
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") != "0"


def _symbol(function: Callable[..., None], layouts: tuple[Layout, ...]) -> str:
    """Return a name for the machine code that changes with all that the code depends on."""
    import llvmlite

    digests = sorted(map(sources.digest, {function.__module__, *_record_modules(layouts)}))
    compiler = (_COMPILER_DIGEST, _numba_version(), llvmlite.__version__, checks_bounds())
    facts = (function.__module__, _spelled(layouts), digests, compiler, _cpu())
    return f"{function.__name__}_{hashlib.sha256(repr(facts).encode()).hexdigest()[:24]}"


def _spelled(part: Any) -> str:
    return f"({','.join(map(_spelled, part))})" if isinstance(part, tuple) else _repr(part)


_repr = lru_cache(None, typed=True)(repr)  # numpy is slow to spell a structured type


def _record_modules(layouts: tuple[Layout, ...]) -> Iterable[str]:
    for layout in layouts:
        if layout[0] == "record":
            yield layout[1].__module__
            yield from _record_modules(layout[2])


@cache
def _numba_version() -> str:
    """Read the version from numba's own file, which is quicker than `importlib.metadata`."""
    spec: Any = find_spec("numba")
    text = Path(spec.origin).with_name("_version.py").read_text(encoding="utf-8")
    return "".join(re.findall(r'"version": "(.+)"', text))


def _folder() -> Path:
    from platformdirs import user_cache_path

    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "veriboost")
    with suppress(RuntimeError, KeyError):
        if (folder := user_cache_path("veriboost")).is_absolute():
            return folder
    raise FileNotFoundError("the user has no home")


def _checksum(symbol: str, code: bytes) -> bytes:
    return hashlib.sha256(symbol.encode() + code).digest()


def _read(symbol: str) -> bytes | None:
    with suppress(OSError):
        stored = (_folder() / symbol).read_bytes()
        code = stored[_CHECKSUM_SIZE:]
        if stored[:_CHECKSUM_SIZE] == _checksum(symbol, code):
            return code
    return None


def _write(symbol: str, code: bytes) -> None:
    # Where nothing can be written, each process compiles for itself.
    with suppress(OSError):
        _folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_folder()) as scratch:
            draft = Path(scratch, symbol)
            draft.write_bytes(_checksum(symbol, code) + code)
            draft.replace(_folder() / symbol)


@cache
def _cpu() -> tuple[str, str, str]:
    """Return the triple, name and features to compile for; numba's variables override the host."""
    import llvmlite.binding as llvm

    name = os.environ.get("NUMBA_CPU_NAME")
    features = "" if name else llvm.get_host_cpu_features().flatten()
    features = os.environ.get("NUMBA_CPU_FEATURES", features)
    return llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features


def cpu_features() -> list[str]:
    """Return the features to compile for, such as "+avx2" and "-avx512f"."""
    return _cpu()[2].split(",")


def _target_machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features = _cpu()
    return llvm.Target.from_triple(triple).create_target_machine(name, features, opt=3, jit=True)


@cache
def _engine() -> Any:
    import llvmlite.binding as llvm

    if sys.platform == "win32":
        # A process holds several C libraries, which round differently. Python and numba use this.
        library = ctypes.CDLL("ucrtbase")
        for name in (*_C_MATH, *(f"{name}f" for name in _C_MATH)):
            llvm.add_symbol(name, ctypes.cast(library[name], ctypes.c_void_p).value)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
    # Never free the code: a worker thread may still be in it when the interpreter exits.
    engine._dispose = lambda: None
    return engine
