"""Marking Python functions as kernels, and binding them to arguments.

A `@kernel` is an entry point that Python can run. Its first two parameters are the number of a task
and that of the thread which runs it. Calling it with the remaining arguments runs nothing, and
returns a `Job`:

    job = count_infinite(values, counts)
    get_pool(n_threads).run(job, n_tasks=len(counts))

Kernels may call functions that are marked `@compiled` or `@inlined`. Nothing here imports numba,
which takes longer to load than a small fit takes to run.
"""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from veriboost.native import sources
from veriboost.native.layout import Layout, Table
from veriboost.native.loader import load_kernel

Function = TypeVar("Function", bound=Callable[..., Any])
OUT_OF_BOUNDS = "a kernel went out of bounds, which is a bug in veriboost"

# numba's calling convention: (result, exception, *arguments) -> status.
_entry_at = cache(ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * 5))
_UNCONVERTING_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int32)
_IGNORED = (ctypes.c_int64 * 2)()
_IGNORED_ADDRESS = ctypes.addressof(_IGNORED)

# Each function that kernels may call, and whether it must be inlined.
CALLABLE: dict[Callable[..., Any], bool] = {}


def compiled(function: Function) -> Function:
    """Let kernels call this function or record method."""
    CALLABLE[function] = False
    return function


def inlined(function: Function) -> Function:
    """Like `compiled`, for a function whose callers' loops depend on its being inlined."""
    CALLABLE[function] = True
    return function


class Job(NamedTuple):
    """A kernel bound to its arguments, ready to run any of its tasks on any thread."""

    name: str  # the kernel's, for profiles
    entry: int  # the address of the machine code
    arguments: int  # the address of their table
    table: Table  # held so that the address stays good

    def run(self, task: int = 0, thread: int = 0) -> None:
        """Run one task on this thread, without the GIL."""
        call = _entry_at(self.entry)
        if call(_IGNORED_ADDRESS, _IGNORED_ADDRESS, self.arguments, task, thread) > 0:
            raise IndexError(OUT_OF_BOUNDS)

    def prepared(self) -> Callable[[], int]:
        """Return a quicker `run` for task 0, whose result is above 0 if it went out of bounds.

        The caller must keep this job alive.
        """
        words = _IGNORED_ADDRESS, _IGNORED_ADDRESS, self.arguments, 0, 0
        return partial(_UNCONVERTING_ENTRY(self.entry), *map(ctypes.c_void_p.from_param, words))


class Kernel:
    """A compiled `function(task, thread, *arguments)`. Calling it binds the arguments."""

    def __init__(self, function: Callable[..., None]) -> None:
        sources.digest(function.__module__)  # now, while the files are those that were imported
        self._function = function
        self._entries: dict[tuple[Layout, ...], int] = {}

    def __call__(self, *arguments: Any) -> Job:
        table = Table(arguments)
        entry = self._entries.get(table.layouts)
        if entry is None:
            entry = self._entries[table.layouts] = load_kernel(self._function, table.layouts)
        return Job(self._function.__name__, entry, table.address, table)


kernel = Kernel
