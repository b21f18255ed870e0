"""The compiler's entry point, which turns a kernel's Python into an object file."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.extending import overload_method, register_jitable

import veriboost.native.compiler.look_up
import veriboost.native.compiler.threads
import veriboost.native.compiler.vectors  # noqa: F401 (importing registers the primitives)
from veriboost.native.compiler.pipeline import RememberingTyper, ToIR, modules_of
from veriboost.native.compiler.records import RecordType, argument_reader
from veriboost.native.kernel import CALLABLE
from veriboost.native.layout import Layout

# No reference counts, no exceptions from division, and no wrappers for Python to call.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": ToIR,
}


@contextmanager
def _jit_turned_on() -> Iterator[None]:
    """`NUMBA_DISABLE_JIT` is for the user's own functions. Kernels cannot run as Python."""
    config: Any = numba.config
    config.reload_config()
    disabled, config.DISABLE_JIT = config.DISABLE_JIT, False
    try:
        yield
    finally:
        config.DISABLE_JIT = disabled


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes many objects that last, which the collector would keep visiting."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
@_jit_turned_on()
def compile_kernel(
    function: Callable[..., None], layouts: tuple[Layout, ...], symbol: str, machine: Any
) -> bytes:
    """Return an object file that defines `symbol` and needs only the C library."""
    for helper, inline in list(CALLABLE.items()):
        _register(helper, inline)
    _register(function, True)
    read_arguments = argument_reader(layouts)

    def entry(arguments: int, task: int, thread: int) -> None:
        function(task, thread, *read_arguments(arguments))

    RememberingTyper.signatures.clear()
    dispatcher = numba.njit("void(int64, int64, int64)", **_OPTIONS)(entry)
    (result,) = dispatcher.overloads.values()
    module, *callees = map(llvm.parse_assembly, modules_of(result.library, set()))
    for callee in callees:
        module.link_in(callee)
    _export_only(module, result.fndesc.mangled_name, symbol)
    _optimise(module, machine)
    return machine.emit_object(module)


@cache
def _register(function: Callable[..., Any], inline: bool) -> None:
    register_jitable(forceinline=inline, **_OPTIONS)(function)
    if "." in function.__qualname__:
        _register_method(function.__name__)


@cache
def _register_method(name: str) -> None:
    def choose(record, *arguments):  # type: ignore[no-untyped-def]
        method = getattr(record.record, name)
        return lambda record, *arguments: method(record, *arguments)

    overload_method(RecordType, name, jit_options={"forceinline": True, **_OPTIONS})(choose)


def _export_only(module: Any, name: str, symbol: str) -> None:
    """Hide every other definition, so that object files cannot clash and the unused are dropped."""
    for value in (*module.functions, *module.global_variables):
        if value.name == name:
            value.name = symbol
        elif not value.is_declaration:
            value.linkage = "internal"


def _optimise(module: Any, machine: Any) -> None:
    module.verify()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
