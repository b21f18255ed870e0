"""Arrays as kernels see them: a pointer and a shape.

numba's arrays count references and wrap negative indices around, which slows both the kernels and
their compilation.
"""

import operator
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from veriboost.native import primitives
from veriboost.native.loader import checks_bounds

INT64 = ir.IntType(64)
POINTER = ir.IntType(8).as_pointer()


class EngineType(types.Type):
    """A numba type whose long name stays out of the symbols of the functions that take it."""

    @property
    def mangling_args(self) -> tuple[str, tuple[int]]:
        return type(self).__name__, (self._code,)


class Span(EngineType):
    """The numba type of a C-contiguous array."""

    def __init__(self, dtype: np.dtype, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"Span({dtype}, {ndim})")


class Struct(EngineType):
    """The numba type of one element of a structured array, which is held by reference."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Struct({dtype})")


@register_model(Span)
class SpanModel(models.StructModel):
    """A span in LLVM: a pointer, and the size of each axis."""

    def __init__(self, manager: Any, span: Span) -> None:
        sizes = [(f"size{axis}", types.int64) for axis in range(span.ndim)]
        super().__init__(manager, span, [("data", types.voidptr), *sizes])


register_model(Struct)(models.OpaqueModel)


def builtin(function: Any, typer: Callable[..., Any], *kinds: Any) -> Callable[..., Any]:
    """Register `generate(context, builder, signature, arguments)` for arguments of these kinds."""

    def guarded(*arguments: Any) -> Any:
        matches = len(arguments) == len(kinds) and all(map(isinstance, arguments, kinds))
        return typer(*arguments) if matches else None

    # numba reads the number of arguments from the typer's signature.
    parameters = [Parameter(name, Parameter.POSITIONAL_ONLY) for name in "abcd"[: len(kinds)]]
    vars(guarded)["__signature__"] = Signature(parameters)
    type_callable(function)(lambda context: guarded)
    return lower_builtin(function, *kinds)


def nothing(*arguments: Any) -> Any:
    """Type a primitive that returns nothing. numba accepts None as its value."""
    return types.none


def unpack(builder: Any, span: Span, value: Any) -> list[Any]:
    return [builder.extract_value(value, index) for index in range(1 + span.ndim)]


def pack(builder: Any, data: Any, sizes: list[Any]) -> Any:
    return cgutils.make_anonymous_struct(builder, [data, *sizes])


def require_within(context: Any, builder: Any, start: Any, stop: Any, size: Any) -> None:
    """Emit a bounds check, if `NUMBA_BOUNDSCHECK` asks for them."""
    if checks_bounds():
        outside = builder.or_(
            builder.icmp_unsigned(">", start, stop), builder.icmp_unsigned(">", stop, size)
        )
        with builder.if_then(outside, likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ())


def address_of(context: Any, builder: Any, span: Span, value: Any, index: Any, count: Any) -> Any:
    """Return a pointer to `count` items along the first axis, from `index`."""
    data, size, *inner = unpack(builder, span, value)
    require_within(context, builder, index, builder.add(index, count), size)
    for inner_size in inner:
        index = builder.mul(index, inner_size, flags=["nsw"])
    item = ir.ArrayType(ir.IntType(8), span.dtype.itemsize)
    items = builder.bitcast(data, item.as_pointer())
    return builder.bitcast(builder.gep(items, [index], inbounds=True), POINTER)


def _element_type(dtype: np.dtype) -> Any:
    if dtype.names:
        return Struct(dtype)
    # Widening avoids numba's rule that unsigned and signed integers combine into floats.
    return types.int64 if dtype.kind in "iu" and dtype.itemsize < 8 else from_dtype(dtype)


def _read(context: Any, builder: Any, dtype: np.dtype, pointer: Any) -> Any:
    if dtype.names:
        return pointer
    stored = from_dtype(dtype)
    typed = builder.bitcast(pointer, context.get_data_type(stored).as_pointer())
    value = context.unpack_value(builder, stored, typed)
    return context.cast(builder, value, stored, _element_type(dtype))


def _write(context: Any, builder: Any, dtype: Any, pointer: Any, value: Any, kind: Any) -> None:
    if dtype.names:
        cgutils.raw_memmove(builder, pointer, value, INT64(1), dtype.itemsize)
        return
    stored = from_dtype(dtype)
    typed = builder.bitcast(pointer, context.get_data_type(stored).as_pointer())
    context.pack_value(builder, stored, context.cast(builder, value, kind, stored), typed)


def _locate(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, list[Any]]:
    """Return the address of `array[index]` or `array[i, j]`, and the sizes of the axes left."""
    (span, kind), (value, index) = signature.args[:2], arguments[:2]
    indices = [(index, kind)]
    if isinstance(kind, types.BaseTuple):
        indices = list(zip(cgutils.unpack_tuple(builder, index), kind, strict=True))
    for index, kind in indices:
        index = context.cast(builder, index, kind, types.int64)
        pointer = address_of(context, builder, span, value, index, INT64(1))
        sizes = unpack(builder, span, value)[2:]
        span, value = Span(span.dtype, span.ndim - 1), pack(builder, pointer, sizes)
    return pointer, sizes


def _indexed_type(span: Span, index: Any) -> Any:
    left = span.ndim - (len(index) if isinstance(index, types.BaseTuple) else 1)
    return Span(span.dtype, left) if left else _element_type(span.dtype)


@builtin(operator.getitem, _indexed_type, Span, types.Integer)
@builtin(operator.getitem, _indexed_type, Span, types.BaseTuple)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer, sizes = _locate(context, builder, signature, arguments)
    if sizes:
        return pack(builder, pointer, sizes)
    return _read(context, builder, signature.args[0].dtype, pointer)


@builtin(operator.setitem, nothing, Span, types.Integer, types.Type)
@builtin(operator.setitem, nothing, Span, types.BaseTuple, types.Type)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer, _ = _locate(context, builder, signature, arguments)
    _write(context, builder, signature.args[0].dtype, pointer, arguments[2], signature.args[2])


@builtin(operator.getitem, lambda span, _: span, Span, types.SliceType)
def _get_slice(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    span = signature.args[0]
    _, size, *inner = unpack(builder, span, arguments[0])
    bounds = context.make_helper(builder, signature.args[1], arguments[1])
    is_open = builder.icmp_signed("==", bounds.stop, INT64(2**63 - 1))
    count = builder.sub(builder.select(is_open, size, bounds.stop), bounds.start)
    pointer = address_of(context, builder, span, arguments[0], bounds.start, count)
    return pack(builder, pointer, [count, *inner])


@builtin(len, lambda span: types.int64, Span)
def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


@infer_getattr
class SpanAttributes(AttributeTemplate):
    """The type of a span's one attribute, `shape`."""

    key = Span

    def resolve_shape(self, span: Span) -> Any:
        return types.UniTuple(types.int64, span.ndim)


@lower_getattr_generic(Span)
def _shape(context: Any, builder: Any, span: Span, value: Any, name: str) -> Any:
    return cgutils.pack_array(builder, unpack(builder, span, value)[1:])


@infer_getattr
class StructAttributes(AttributeTemplate):
    """The types of a struct's fields."""

    key = Struct

    def generic_resolve(self, struct: Struct, name: str) -> Any:
        return _element_type(struct.dtype[name]) if name in struct.dtype.names else None


@lower_getattr_generic(Struct)
def _get_field(context: Any, builder: Any, struct: Struct, value: Any, name: str) -> Any:
    dtype, offset = struct.dtype.fields[name]
    return _read(context, builder, dtype, builder.gep(value, [INT64(offset)]))


@lower_setattr_generic(Struct)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    dtype, offset = signature.args[0].dtype.fields[name]
    pointer = builder.gep(arguments[0], [INT64(offset)])
    _write(context, builder, dtype, pointer, arguments[1], signature.args[1])


def _bytes_of(builder: Any, kind: Span | Struct, value: Any) -> tuple[Any, Any]:
    data, *sizes = unpack(builder, kind, value) if isinstance(kind, Span) else [value]
    count = INT64(kind.dtype.itemsize)
    for size in sizes:
        count = builder.mul(count, size)
    return data, count


def _flat_type(kind: Any) -> Span:
    return Span(np.dtype(str(kind.instance_type)), 1)


@builtin(primitives.view, lambda _, kind: _flat_type(kind), Span, types.NumberClass)
def _view(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data, count = _bytes_of(builder, signature.args[0], arguments[0])
    return pack(builder, data, [builder.udiv(count, INT64(signature.return_type.dtype.itemsize))])


@builtin(
    primitives.local, lambda kind, _: _flat_type(kind), types.NumberClass, types.IntegerLiteral
)
def _local(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    size = signature.args[1].literal_value
    capacity = ir.ArrayType(ir.IntType(8), size * signature.return_type.dtype.itemsize)
    data = cgutils.alloca_once(builder, capacity, zfill=False)
    data.align = 64
    return pack(builder, builder.bitcast(data, POINTER), [INT64(size)])


@builtin(primitives.copy, nothing, Span, Span)
def _copy(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    source, count = _bytes_of(builder, signature.args[0], arguments[0])
    target, capacity = _bytes_of(builder, signature.args[1], arguments[1])
    require_within(context, builder, INT64(0), count, capacity)
    cgutils.raw_memmove(builder, target, source, count, 1)


@builtin(primitives.clear, nothing, Span)
@builtin(primitives.clear, nothing, Struct)
def _clear(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    cgutils.memset(builder, *_bytes_of(builder, signature.args[0], arguments[0]), 0)


@builtin(primitives.prefetch, nothing, Span, types.Integer)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    int32 = ir.IntType(32)
    offset = builder.mul(arguments[1], INT64(signature.args[0].dtype.itemsize))
    pointer = builder.gep(builder.extract_value(arguments[0], 0), [offset])
    kind = ir.FunctionType(ir.VoidType(), [POINTER, int32, int32, int32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, int32(0), int32(3), int32(1)])  # read, keep, data
