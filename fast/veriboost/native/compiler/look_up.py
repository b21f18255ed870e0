"""The primitive `look_up`. Its IR suits any CPU, and is shaped to the registers of this one."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from veriboost.native import primitives
from veriboost.native.compiler.arrays import INT64, Span, address_of, builtin, require_within
from veriboost.native.compiler.vectors import INT32, Vector, permuted
from veriboost.native.loader import cpu_features

# The lanes that one instruction can permute, by the feature that brings it.
_PERMUTED_LANES = {"+avx512f": 16, "+avx2": 8}
_MOST_REGISTERS = 8  # a larger table is read sooner lane by lane


def _found_type(table: Span, picks: Vector) -> Vector | None:
    fits = table.dtype == "float32" and picks.element == types.int32
    return Vector(types.float32, picks.lanes) if fits else None


@builtin(primitives.look_up, _found_type, Span, Vector)
def _look_up(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    span, (table, picks) = signature.args[0], arguments
    size = builder.extract_value(table, 1)
    last = builder.zext(_call(builder, "vector.reduce.umax", INT32, picks), INT64)
    require_within(context, builder, last, builder.add(last, INT64(1)), size)
    first = address_of(context, builder, span, table, INT64(0), size)
    values = builder.bitcast(first, ir.FloatType().as_pointer())
    lanes = max(_PERMUTED_LANES.get(feature, 0) for feature in cpu_features())
    if not lanes:
        return _gather(builder, values, picks)
    found = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))
    is_small = builder.icmp_signed("<=", size, INT64(_MOST_REGISTERS * lanes))
    with builder.if_else(is_small) as (if_small, if_large):
        with if_small:
            builder.store(_pick(builder, values, picks, lanes), found)
            with cgutils.for_range_slice(builder, INT64(lanes), size, INT64(lanes)) as (start, _):
                starts = _splat(builder, builder.trunc(start, INT32), picks.type.count)
                rest = builder.sub(picks, starts)
                picked = _pick(builder, builder.gep(values, [start]), rest, lanes)
                is_reached = builder.icmp_signed(">=", picks, starts)
                builder.store(builder.select(is_reached, picked, builder.load(found)), found)
        with if_large:
            builder.store(_gather(builder, values, picks), found)
    return builder.load(found)


def _pick(builder: Any, values: Any, picks: Any, lanes: int) -> Any:
    """Return `values[picks]` by permuting a register. A pick outside it gets any value."""
    register = ir.VectorType(ir.FloatType(), lanes)
    loaded = builder.load(builder.bitcast(values, register.as_pointer()), align=1)
    parts = [
        permuted(builder, loaded, _lanes_of(builder, picks, picks, range(start, start + lanes)))
        for start in range(0, picks.type.count, lanes)
    ]
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [
            _lanes_of(builder, a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]


def _gather(builder: Any, values: Any, picks: Any) -> Any:
    """Return `values[picks]`, by a load for each lane."""
    found = ir.VectorType(ir.FloatType(), picks.type.count)(ir.Undefined)
    for lane in map(INT32, range(picks.type.count)):
        pick = builder.zext(builder.extract_element(picks, lane), INT64)
        found = builder.insert_element(found, builder.load(builder.gep(values, [pick])), lane)
    return found


def _lanes_of(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(list(lanes)))


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, INT32(0))
    return _lanes_of(builder, one, one, [0] * lanes)


def _call(builder: Any, name: str, result: Any, picks: Any) -> Any:
    kind = ir.FunctionType(result, [picks.type])
    name = f"llvm.{name}.v{picks.type.count}i32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [picks])
