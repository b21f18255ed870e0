"""Atomic operations and calls by address in LLVM's IR, which is all that a thread pool needs."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from veriboost.native import primitives
from veriboost.native.compiler.arrays import INT64, Span, address_of, builtin, nothing

_INTEGERS = (types.Integer,) * 4


def _word(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = address_of(context, builder, signature.args[0], arguments[0], arguments[1], INT64(1))
    return builder.bitcast(pointer, INT64.as_pointer())


@builtin(primitives.atomic_read, lambda *_: types.int64, Span, types.Integer)
def _read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load_atomic(_word(context, builder, signature, arguments), "acquire", 8)


@builtin(primitives.atomic_write, nothing, Span, *_INTEGERS[:2])
def _write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store_atomic(arguments[2], _word(context, builder, signature, arguments), "release", 8)


@builtin(primitives.atomic_add, nothing, Span, *_INTEGERS[:2])
def _add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    word = _word(context, builder, signature, arguments)
    builder.atomic_rmw("add", word, arguments[2], "acq_rel")


@builtin(primitives.atomic_replace, lambda *_: types.boolean, Span, *_INTEGERS[:3])
def _replace(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    word = _word(context, builder, signature, arguments)
    return builder.extract_value(builder.cmpxchg(word, *arguments[2:], "acq_rel", "acquire"), 1)


@builtin(primitives.run_task, lambda *_: types.boolean, *_INTEGERS)
def _run_task(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    ignored = builder.ptrtoint(cgutils.alloca_once(builder, INT64), INT64)
    kind = ir.FunctionType(ir.IntType(32), [INT64] * 5)
    entry = builder.inttoptr(arguments[0], kind.as_pointer())
    status = builder.call(entry, [ignored, ignored, *arguments[1:]])
    return builder.icmp_signed(">", status, status.type(0))


@builtin(primitives.call_c, nothing, types.Integer)
def _call_c(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(ir.VoidType(), [])
    builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [])
