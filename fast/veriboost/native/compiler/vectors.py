"""The vector primitives, in LLVM IR that is portable between CPUs."""

import operator
from typing import Any

from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import models, register_model

from veriboost.native import primitives
from veriboost.native.compiler.arrays import INT64, Span, address_of, builtin, nothing, pack, unpack

INT32 = ir.IntType(32)


class Vector(types.Type):
    """The numba type of a fixed number of lanes of one scalar type."""

    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = types.unliteral(element), lanes
        super().__init__(f"Vector({self.element}, {lanes})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, types.Float)


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    """A vector in LLVM, which has such a type of its own."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _picks(indices: Any) -> Any:
    return ir.Constant(ir.VectorType(INT32, len(indices)), list(indices))


def _as(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    """Return an operand as the type `wanted`, spreading a scalar over the lanes if need be."""
    if kind == wanted:
        return value
    if not isinstance(wanted, Vector):
        return context.cast(builder, value, kind, wanted)
    blank = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    scalar = context.cast(builder, value, kind, wanted.element)
    first = builder.insert_element(blank, scalar, INT32(0))
    return builder.shuffle_vector(first, blank, _picks([0] * wanted.lanes))


def _common(*operands: Any) -> Any:
    vectors = {operand for operand in operands if isinstance(operand, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _define_binary(functions: Any, on_floats: str, on_integers: str, comparison: str = "") -> None:
    def typer(left: Any, right: Any) -> Any:
        vector = _common(left, right)
        return Vector(types.boolean, vector.lanes) if vector and comparison else vector

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _common(*signature.args)
        pairs = zip(arguments, signature.args, strict=True)
        operands = [_as(context, builder, value, kind, vector) for value, kind in pairs]
        emit = getattr(builder, on_floats if vector.is_float else on_integers)
        return emit(comparison, *operands) if comparison else emit(*operands)

    for function in functions:
        for scalar in (types.Number, types.Boolean):
            builtin(function, typer, Vector, scalar)(generate)
        builtin(function, typer, types.Number, Vector)(generate)
        builtin(function, typer, Vector, Vector)(generate)


_define_binary([operator.add, operator.iadd], "fadd", "add")
_define_binary([operator.sub, operator.isub], "fsub", "sub")
_define_binary([operator.mul, operator.imul], "fmul", "mul")
_define_binary([operator.truediv], "fdiv", "")
_define_binary([operator.and_, operator.iand], "", "and_")
_define_binary([operator.or_, operator.ior], "", "or_")
_define_binary([operator.xor], "", "xor")
_define_binary([operator.lshift], "", "shl")
_define_binary([operator.rshift], "", "ashr")
_define_binary([operator.lt], "fcmp_ordered", "icmp_signed", "<")
_define_binary([operator.le], "fcmp_ordered", "icmp_signed", "<=")
_define_binary([operator.gt], "fcmp_ordered", "icmp_signed", ">")
_define_binary([operator.ge], "fcmp_ordered", "icmp_signed", ">=")
_define_binary([operator.eq], "fcmp_ordered", "icmp_signed", "==")
_define_binary([operator.ne], "fcmp_unordered", "icmp_signed", "!=")


@builtin(operator.neg, _common, Vector)
def _negate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fneg(arguments[0])


@builtin(operator.invert, _common, Vector)
def _invert(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.not_(arguments[0])


@builtin(abs, _common, Vector)
def _absolute(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector, kind = signature.args[0], arguments[0].type
    name = f"llvm.fabs.v{vector.lanes}f{vector.element.bitwidth}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
    return builder.call(function, arguments)


@builtin(operator.getitem, lambda vector, lane: vector.element, Vector, types.Integer)
def _lane(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_element(*arguments)


def _loaded_type(span: Span, start: Any, lanes: Any) -> Vector:
    return Vector(from_dtype(span.dtype), lanes.literal_value)


@builtin(primitives.load, _loaded_type, Span, types.Integer, types.IntegerLiteral)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    span, vector = signature.args[0], signature.return_type
    pointer = address_of(context, builder, span, arguments[0], arguments[1], INT64(vector.lanes))
    typed = builder.bitcast(pointer, context.get_value_type(vector).as_pointer())
    return builder.load(typed, align=1)


def _stored_type(span: Span, start: Any, vector: Vector) -> Any:
    return nothing() if from_dtype(span.dtype) == vector.element else None


@builtin(primitives.store, _stored_type, Span, types.Integer, Vector)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    span, _, vector = signature.args
    pointer = address_of(context, builder, span, arguments[0], arguments[1], INT64(vector.lanes))
    builder.store(arguments[2], builder.bitcast(pointer, arguments[2].type.as_pointer()), align=1)


def _splat_type(value: Any, lanes: Any) -> Vector:
    return Vector(value, lanes.literal_value)


@builtin(primitives.splat, _splat_type, types.Number, types.IntegerLiteral)
def _splat(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _as(context, builder, arguments[0], signature.args[0], signature.return_type)


def _chosen_type(mask: Any, if_true: Any, if_false: Any) -> Any:
    if isinstance(if_true, Vector) or isinstance(if_false, Vector):
        return _common(if_true, if_false)
    return Vector(if_true, mask.lanes) if isinstance(mask, Vector) else types.unliteral(if_true)


@builtin(primitives.where, _chosen_type, Vector, types.Type, types.Type)
@builtin(primitives.where, _chosen_type, types.Boolean, types.Type, types.Type)
def _where(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pairs = zip(arguments[1:], signature.args[1:], strict=True)
    choices = [_as(context, builder, value, kind, signature.return_type) for value, kind in pairs]
    chosen = builder.select(arguments[0], *choices)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


def _shuffled_type(first: Vector, second: Vector, picks: Any) -> Vector:
    return Vector(first.element, len(picks))


@builtin(primitives.shuffle, _shuffled_type, Vector, Vector, types.UniTuple)
def _shuffle(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    # Written lane by lane; LLVM folds it into one shuffle once it sees the constant picks.
    both = builder.shuffle_vector(*arguments[:2], _picks(range(2 * signature.args[0].lanes)))
    result = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
    for lane, pick in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
        result = builder.insert_element(result, builder.extract_element(both, pick), INT32(lane))
    return result


@builtin(primitives.permute, lambda vector, picks: vector, Vector, Vector)
def _permute(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return permuted(builder, *arguments)


def permuted(builder: Any, vector: Any, picks: Any) -> Any:
    # Lane by lane again; LLVM finds the instruction where the CPU has one.
    result = vector
    for lane in map(INT32, range(vector.type.count)):
        picked = builder.extract_element(vector, builder.extract_element(picks, lane))
        result = builder.insert_element(result, picked, lane)
    return result


@builtin(primitives.transpose, nothing, Span, types.Integer, Span, types.Integer)
def _transpose(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (source_type, _, table_type, _), (source, step, table, start) = signature.args, arguments
    element = context.get_value_type(from_dtype(source_type.dtype))

    def pointer(span: Any, index: Any, lanes: int) -> Any:
        address = address_of(context, builder, source_type, span, index, INT64(lanes))
        return builder.bitcast(address, ir.VectorType(element, lanes).as_pointer())

    def quarter(row: int, column: int) -> Any:
        index = builder.add(builder.mul(step, INT64(row)), INT64(column))
        return builder.load(pointer(source, index, 4), align=1)

    def both(first: Any, second: Any, picks: tuple[int, ...]) -> list[Any]:
        halves = [_picks([pick + shift for pick in picks]) for shift in (0, 2)]
        return [builder.shuffle_vector(first, second, half) for half in halves]

    # Four columns at a time, with shuffles that stay within each half of a vector.
    for column in (0, 4):
        pairs = [(quarter(row, column), quarter(row + 4, column)) for row in range(4)]
        rows = [builder.shuffle_vector(*pair, _picks(range(8))) for pair in pairs]
        upper, lower = (both(rows[i], rows[i + 1], (0, 8, 1, 9, 4, 12, 5, 13)) for i in (0, 2))
        columns = [c for i in (0, 1) for c in both(upper[i], lower[i], (0, 1, 8, 9, 4, 5, 12, 13))]
        for j, vector in enumerate(columns, column):
            row = address_of(context, builder, table_type, table, INT64(j), INT64(1))
            span = pack(builder, row, unpack(builder, table_type, table)[2:])
            builder.store(vector, pointer(span, start, 8), align=1)


@builtin(primitives.bits, lambda mask: types.int64, Vector)
def _bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.zext(builder.bitcast(arguments[0], ir.IntType(signature.args[0].lanes)), INT64)


@builtin(primitives.count_true, lambda mask: types.int64, Vector)
def _count_true(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.ctpop(_bits(context, builder, signature, arguments))


@builtin(primitives.lowest_bit, lambda number: types.int64, types.Integer)
def _lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], ir.IntType(1)(0))


def _retyped(value: Any, kind: Any) -> Any:
    element = kind.instance_type
    return Vector(element, value.lanes) if isinstance(value, Vector) else element


@builtin(primitives.convert, _retyped, Vector, types.NumberClass)
def _convert(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    source, target = signature.args[0], signature.return_type
    if source.is_float != target.is_float:
        emit = builder.fptosi if source.is_float else builder.sitofp
    elif target.element.bitwidth < source.element.bitwidth:
        emit = builder.fptrunc if source.is_float else builder.trunc
    elif source.is_float:
        emit = builder.fpext
    else:
        emit = builder.sext if source.element.signed else builder.zext
    return emit(arguments[0], context.get_value_type(target))


@builtin(primitives.reinterpret, _retyped, Vector, types.NumberClass)
@builtin(primitives.reinterpret, _retyped, types.Number, types.NumberClass)
def _reinterpret(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))
