"""Keeping Ctrl-C, `fork` and the interpreter's exit out of numba and LLVM.

Neither recovers from being stopped halfway, and a forked child would inherit their locks without
the thread that releases them.
"""

import _thread
import atexit
import concurrent.futures.thread  # noqa: F401 (if imported during our wait, it gets half a `fork`)
import importlib
import logging  # noqa: F401 (so that `fork` takes its lock after our wait: the compiler needs it)
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")

# What a call of the engine may be importing for the first time.
_COMPILERS = {"numba", "llvmlite"}
_TABLES = {"numpy", "scipy", "narwhals", "pandas", "pyarrow"}
_LIBRARIES = {
    "veriboost",
    "sklearn",
    "rich",
    "orjson",
    *_COMPILERS,
    *_TABLES,
    *sys.stdlib_module_names,
}

_lock = _thread.RLock()  # LLVM is not thread-safe


def run_guarded(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function on a thread of its own, one at a time. Ctrl-C ends only the wait for it.

    It uses `_thread`, because a Ctrl-C inside `threading.Thread.start` can leave a lock held.
    """
    results: list[Result] = []
    errors: list[BaseException] = []
    running = _thread.allocate_lock()
    running.acquire()

    def run() -> None:
        try:
            with _lock:
                results.append(function(*arguments))
        except BaseException as error:
            errors.append(error)
        finally:
            running.release()

    try:
        _thread.start_new_thread(run, ())
    except RuntimeError:  # the process is exiting, or may have no more threads
        run()
    while not running.acquire(timeout=0.1):  # on Windows, Ctrl-C cannot end an endless wait
        pass
    if errors:
        raise errors.pop()
    return results[0]


@atexit.register
def _finish_compiling() -> None:
    with _lock:
        pass


def _finish_imports() -> None:
    """Wait for the imports that other threads have begun."""
    machinery: Any = importlib._bootstrap
    seen: set[str] = set()
    while begun := set(machinery._module_locks) - seen:
        seen |= begun
        for name in begun:
            if name.partition(".")[0] in _LIBRARIES:
                machinery._lock_unlock_module(name)


def _compiler_locks() -> list[Any]:
    """Return the locks of numba and llvmlite, which the audit and the user's code take too."""
    locks = []
    with suppress(KeyError, AttributeError):  # not imported
        locks.append(sys.modules["numba.core.compiler_lock"].global_compiler_lock._lock)
    with suppress(KeyError, AttributeError):
        locks.append(sys.modules["llvmlite.binding.ffi"].lib._lock._lock)
    return locks


def _before_fork() -> None:
    _lock.acquire()
    _finish_imports()
    for lock in _compiler_locks():
        lock.acquire()


def _after_fork() -> None:
    for lock in (*_compiler_locks(), _lock):
        with suppress(RuntimeError):  # a Ctrl-C ended the wait for it
            lock.release()


if sys.platform != "win32":
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
