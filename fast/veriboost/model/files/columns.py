"""A list of objects that have the same keys, held key by key. A document's trees travel so."""

import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from veriboost.kernels.model_files import join_spans
from veriboost.model.batches import boundaries


class Arrays(NamedTuple):
    """A typed array for each object, laid end to end."""

    values: np.ndarray
    sizes: np.ndarray


class ObjectsToWrite(NamedTuple):
    """A list of objects, in batches that are made as they are needed."""

    length: int
    # The number of objects and, under each key, a list of scalars, `Arrays` or such a dict.
    batches: Iterable[tuple[int, dict[str, Any]]]


# A part of every object's bytes: the same for all, or one for each.
Part = bytes | list[bytes]


def join_parts(parts: Iterable[Part], n_objects: int) -> bytes:
    """Return all the parts of the first object, then those of the second, and so on."""
    columns: list[Any] = []
    for part in parts:
        if isinstance(part, bytes) and columns and isinstance(columns[-1], bytes):
            columns[-1] += part
        else:
            columns.append(part)
    pieces = [b""] * (len(columns) * n_objects)
    for index, column in enumerate(columns):
        pieces[index :: len(columns)] = (
            [column] * n_objects if isinstance(column, bytes) else column
        )
    return b"".join(pieces)


def encode_each(values: list[Any], encode: Callable[[Any], bytes]) -> Part:
    """Encode each distinct value once."""
    encoded = {value: encode(value) for value in set(values)}
    return encoded[values[0]] if len(encoded) == 1 else [encoded[value] for value in values]


@dataclass
class StoredArrays:
    """A typed array for each object, somewhere in a string of bytes."""

    raw: np.ndarray  # of bytes
    dtype: np.dtype
    starts: np.ndarray
    sizes: np.ndarray

    def __getitem__(self, index: int) -> np.ndarray:
        return np.frombuffer(self.raw, self.dtype, self.sizes[index], self.starts[index])

    def take(self, indices: np.ndarray) -> Arrays:
        starts, sizes = self.starts[indices], self.sizes[indices]
        joined = np.empty(sizes.sum(), self.dtype)
        stops = starts + sizes * self.dtype.itemsize
        join_spans(self.raw, starts, stops, joined.view(np.uint8)).run()
        return Arrays(joined, sizes)


class Run(NamedTuple):
    """Consecutive objects with the same keys. Under each key it has a list or `StoredArrays`."""

    length: int
    columns: dict[str, Any]


class StoredObjects:
    """A list of objects that has been read."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self.runs = list(runs)

    def __len__(self) -> int:
        return sum(run.length for run in self.runs)


def into_runs(objects: list[dict[str, Any]]) -> Iterator[Run]:
    """Divide objects wherever their keys change."""
    for keys, group in groupby(objects, list):
        rows = [item.values() for item in group]
        columns = (_packed(column) or list(column) for column in zip(*rows, strict=True))
        yield Run(len(rows), dict(zip(keys, columns, strict=True)))


def _packed(column: tuple[Any, ...]) -> StoredArrays | None:
    """Pack lists of numbers. `struct` is quicker than numpy here, and refuses any other item."""
    if set(map(type, column)) != {list}:
        return None
    kinds = {type(items[0]) for items in column if items}
    if not (kinds <= {int} or kinds == {float}):
        return None
    dtype = np.dtype("d" if float in kinds else "q")
    numbers: list[Any] = reduce(iadd, column, [])
    try:
        packed = struct.Struct(f"{len(numbers)}{dtype.char}").pack(*numbers)
    except (struct.error, TypeError):
        return None
    sizes = np.array(list(map(len, column)))
    starts = boundaries(sizes)[:-1] * dtype.itemsize
    return StoredArrays(np.frombuffer(packed, np.uint8), dtype, starts, sizes)
