"""The disk cache of machine code.

numba's own cache needs numba loaded and initialised, which alone makes a new process slower than
one that uses xgboost, and it misses changes to functions in other files. Kernels use no run-time
support, so their object files load with llvmlite alone.
"""

import hashlib
import logging
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from veriboost.native.layout import Layout

_PACKAGE = Path(__file__).parent.parent
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_lock = threading.RLock()  # LLVM is not thread-safe


def load_kernel(function: Callable[..., None], layouts: tuple[Layout, ...]) -> int:
    """Return the address of the function's machine code, compiling it if the cache has none."""
    import llvmlite.binding as llvm

    with _lock:
        symbol = f"{function.__name__}_{_fingerprint(function, layouts)}"
        engine = _engine()
        if address := engine.get_function_address(symbol):
            return address
        code = _read(symbol)
        if code is None:
            from veriboost.native.compiler.emit import compile_kernel

            logging.getLogger("veriboost.native").info("compiling %s", function.__name__)
            code = compile_kernel(function, layouts, symbol, _target_machine())
            _write(symbol, code)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return engine.get_function_address(symbol)


def checks_bounds() -> bool:
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") != "0"


def _fingerprint(function: Callable[..., None], layouts: tuple[Layout, ...]) -> str:
    modules = {function.__module__, "veriboost.native.compiler.emit", *_record_modules(layouts)}
    sources = sorted(_source(name)[0] for name in _with_imports(modules))
    facts = (function.__module__, layouts, sources, _cpu(), checks_bounds())
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]


def _record_modules(layouts: tuple[Layout, ...]) -> Iterable[str]:
    for layout in layouts:
        if layout[0] == "record":
            yield layout[1].__module__
            yield from _record_modules(layout[2])


def _with_imports(modules: set[str]) -> set[str]:
    imported = modules.union(*(_source(name)[1] for name in modules))
    return modules if imported == modules else _with_imports(imported)


@cache
def _source(module: str) -> tuple[str, list[str]]:
    """Return a digest of one of the engine's modules, and the others that it imports."""
    path = _PACKAGE.joinpath(*module.split(".")[1:])
    if path.is_dir():
        return "", [f"{module}.{file.stem}" for file in path.glob("*.py")]
    text = path.with_suffix(".py").read_text(encoding="utf-8")
    imports = re.findall(r"^(?:from|import) (veriboost\.[\w.]+)", text, re.MULTILINE)
    return hashlib.sha256(text.encode()).hexdigest(), imports


def _folder() -> Path:
    from platformdirs import user_cache_path

    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen, "veriboost") if chosen else user_cache_path("veriboost")


def _read(symbol: str) -> bytes | None:
    with suppress(OSError):
        stored = (_folder() / symbol).read_bytes()
        code = stored[_CHECKSUM_SIZE:]
        if stored[:_CHECKSUM_SIZE] == hashlib.sha256(code).digest():
            return code
    return None


def _write(symbol: str, code: bytes) -> None:
    # Where nothing can be written, each process compiles for itself.
    with suppress(OSError):
        _folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_folder()) as scratch:
            draft = Path(scratch, symbol)
            draft.write_bytes(hashlib.sha256(code).digest() + code)
            draft.replace(_folder() / symbol)


@cache
def _cpu() -> tuple[str, str, str]:
    """Return the triple, name and features to compile for; numba's variables override the host."""
    import llvmlite.binding as llvm

    name = os.environ.get("NUMBA_CPU_NAME")
    features = "" if name else llvm.get_host_cpu_features().flatten()
    features = os.environ.get("NUMBA_CPU_FEATURES", features)
    return llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features


def _target_machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features = _cpu()
    return llvm.Target.from_triple(triple).create_target_machine(name, features, opt=3, jit=True)


@cache
def _engine() -> Any:
    import llvmlite.binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
    # Never free the code: a worker thread may still be in it when the interpreter exits.
    engine._dispose = lambda: None
    return engine


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
