"""Reading tables of slots in compiled code: a kernel's arguments, and the fields of records."""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_getattr_generic, models, register_model

from veriboost.native.compiler.arrays import INT64, POINTER, EngineType, Span, pack
from veriboost.native.layout import Layout, count_slots


class RecordType(EngineType):
    """The numba type of a `Record`, which is held as the address of its table."""

    def __init__(self, record: Any, layouts: tuple[Layout, ...], names: tuple[str, ...]) -> None:
        self.record, self.layouts, self.names = record, layouts, names
        super().__init__(f"{record.__module__}.{record.__name__}{layouts}")


register_model(RecordType)(models.OpaqueModel)


@cache
def _type_of(layout: Layout) -> Any:
    kind, *details = layout
    if kind == "array":
        return Span(*details)
    if kind == "record":
        return RecordType(*details)
    return types.none if kind == "none" else getattr(types, details[0])


def _read_slot(builder: Any, table: Any, slot: int, kind: Any) -> Any:
    pointer = builder.gep(table, [INT64(8 * slot)])
    value = builder.load(builder.bitcast(pointer, kind.as_pointer()))
    # Tables never change, so LLVM may hoist their reads out of loops.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _read_value(context: Any, builder: Any, table: Any, layouts: Any, position: int) -> Any:
    slot = sum(map(count_slots, layouts[:position]))
    kind = _type_of(layouts[position])
    if isinstance(kind, Span):
        sizes = [_read_slot(builder, table, slot + 1 + axis, INT64) for axis in range(kind.ndim)]
        return pack(builder, _read_slot(builder, table, slot, POINTER), sizes)
    if isinstance(kind, types.Float):
        value = _read_slot(builder, table, slot, ir.DoubleType())
        return context.cast(builder, value, types.float64, kind)
    if kind is types.none:
        return context.get_dummy_value()
    return _read_slot(builder, table, slot, context.get_value_type(kind))


@infer_getattr
class RecordAttributes(AttributeTemplate):
    """The types of a record's fields."""

    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        if name in record.names:
            return _type_of(record.layouts[record.names.index(name)])
        return None


@lower_getattr_generic(RecordType)
def _get_field(context: Any, builder: Any, record: RecordType, table: Any, name: str) -> Any:
    return _read_value(context, builder, table, record.layouts, record.names.index(name))


def argument_reader(layouts: tuple[Layout, ...]) -> Callable[..., Any]:
    """Return a compiled function from the address of a table to a tuple of its values."""
    result = types.Tuple([_type_of(layout) for layout in layouts])

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table = builder.inttoptr(arguments[0], POINTER)
        values = [_read_value(context, builder, table, layouts, i) for i in range(len(layouts))]
        return context.make_tuple(builder, result, values)

    return intrinsic(lambda typing, address: (result(address), generate))
