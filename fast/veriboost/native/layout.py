"""How Python values are handed to kernels: as a table of 8-byte slots, and a layout that reads it.

An array takes a slot for its address and one for each axis, a number takes one slot, and a record
takes one for the address of its own table. A kernel is compiled once for each layout of its
arguments.
"""

import ctypes
import inspect
import math
from collections.abc import Iterable
from dataclasses import dataclass
from struct import pack_into
from typing import Any, dataclass_transform

import numpy as np

from veriboost.native import sources
from veriboost.native.caching import cached_property

Layout = tuple[Any, ...]  # a kind, then whatever else its compiled type depends on


class Table:
    """Values packed into slots. It keeps them alive, since the slots point into them."""

    def __init__(self, values: Iterable[Any], names: Iterable[str] = ()) -> None:
        self.values, self.names = tuple(values), tuple(names)
        layouts: list[Layout] = []
        slots: list[Any] = []
        codes = ""
        for value in self.values:
            if isinstance(value, np.ndarray):
                if not value.flags.c_contiguous:
                    raise TypeError("kernels take C-contiguous arrays")
                layouts.append(("array", value.dtype, value.ndim))
                slots += (value.ctypes.data, *value.shape)
                codes += "q" * (1 + value.ndim)
            elif isinstance(value, Record):
                layouts.append(("record", type(value), value.table.layouts, value.table.names))
                slots.append(value.table.address)
                codes += "q"
            elif isinstance(value, (float, np.floating)):
                layouts.append(("scalar", "float32" if type(value) is np.float32 else "float64"))
                slots.append(value)
                codes += "d"
            elif value is None:
                layouts.append(("none",))
            else:
                layouts.append(("scalar", "int64"))
                slots.append(value)
                codes += "q"
        self.layouts: tuple[Layout, ...] = tuple(layouts)
        self._slots = (ctypes.c_int64 * len(slots))()
        pack_into(codes, self._slots, 0, *slots)
        self.address: int = ctypes.addressof(self._slots)


@dataclass_transform(frozen_default=True)
class Record:
    """Named arrays, numbers and records that reach a kernel as one argument.

    A subclass either lists its fields, as a dataclass does, or has an `__init__` that allocates
    them. No field is assigned again after that: kernels write to the arrays, never to the fields.
    They can also call a record's `@compiled` and `@inlined` methods, which is how one kernel serves
    dense and sparse data alike.
    """

    def __init_subclass__(cls) -> None:
        sources.digest(cls.__module__)  # now, while the files are those that were imported
        if inspect.get_annotations(cls):
            # `dataclass` would compile methods for each class, which slows every process's start.
            dataclass(init=False, eq=False, repr=False)(cls)

    def __init__(self, *values: Any, **named: Any) -> None:
        names = getattr(self, "__match_args__", ())
        fields = vars(self)
        fields.update(zip(names[: len(values)], values, strict=True))
        for name in names[len(values) :]:
            fields[name] = named.pop(name) if name in named else getattr(self, name)  # a default
        if named:
            raise TypeError(f"{type(self).__name__} has no place for {', '.join(named)}")

    @cached_property
    def table(self) -> Table:
        fields = self.__getstate__()
        return Table(fields.values(), fields)

    def __getstate__(self) -> dict[str, Any]:
        # A copy has arrays at other addresses, so it must not inherit the table.
        return {name: value for name, value in vars(self).items() if name != "table"}


def struct(**fields: type) -> np.dtype:
    """Return the dtype of a structured array, whose fields kernels can read and write by name."""
    return np.dtype(list(fields.items()), align=True)


def count_slots(layout: Layout) -> int:
    if layout[0] == "array":
        return 1 + layout[2]
    return 0 if layout[0] == "none" else 1


def aligned_empty(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return an array that starts on a cache line, so that no vector straddles two."""
    size = int(math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + size].view(dtype).reshape(shape)


def aligned_rows(n_rows: int | tuple[int, int], least_length: int, dtype: Any) -> np.ndarray:
    """Return a table whose rows share no cache line, so that threads can each write their own."""
    shape = n_rows if isinstance(n_rows, tuple) else (n_rows,)
    return aligned_empty((*shape, -(-least_length // 64) * 64), dtype)
