"""How Python values are handed to kernels: as a table of 8-byte slots, and a layout that reads it.

A kernel is compiled once for each layout of its arguments.
"""

import ctypes
from collections.abc import Iterable
from dataclasses import dataclass, fields
from struct import pack_into
from typing import Any, dataclass_transform

import numpy as np

from veriboost.native import sources
from veriboost.native.caching import cached_property

Layout = tuple[Any, ...]  # a kind, then whatever else its compiled type depends on


class Table:
    """Values packed into slots. It keeps them alive, since the slots point into them."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.values = tuple(values)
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
                layouts.append(("record", type(value), value.table.layouts))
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

    Kernels write to the arrays, never to the fields. They can call a record's `@compiled` methods.
    """

    def __init_subclass__(cls) -> None:
        sources.digest(cls.__module__)  # now, while the files are those that were imported
        dataclass(frozen=True, eq=False, repr=False)(cls)

    @classmethod
    def field_names(cls) -> list[str]:
        return [field.name for field in fields(cls)]  # type: ignore[arg-type]

    @cached_property
    def table(self) -> Table:
        return Table(getattr(self, name) for name in self.field_names())

    def __getstate__(self) -> dict[str, Any]:
        # A copy has arrays at other addresses, so it must not inherit the table.
        return {name: getattr(self, name) for name in self.field_names()}


def struct(**fields: type) -> np.dtype:
    """Return the dtype of a structured array, whose fields kernels can read and write by name."""
    return np.dtype(list(fields.items()), align=True)


def count_slots(layout: Layout) -> int:
    if layout[0] == "array":
        return 1 + layout[2]
    return 0 if layout[0] == "none" else 1


def aligned_empty(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return an array that starts on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + size].view(dtype).reshape(shape)
