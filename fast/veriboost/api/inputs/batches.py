"""A table that arrives in pieces: checking that they fit together, and joining their row data."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from veriboost.api.inputs import rows
from veriboost.api.inputs.columns import categorical_mask
from veriboost.api.inputs.features import MAX_EXTENT
from veriboost.data.dataset import Dataset, SparseRows
from veriboost.model.schema import Schema
from veriboost.settings.errors import XGBoostError

ROW_ARGUMENTS = ("label", "weight", "base_margin", "label_lower_bound", "label_upper_bound")


@dataclass(frozen=True)
class BatchInfo:
    """What is known of a batch or a partition without its rows."""

    name: str  # as a message refers to it
    shape: tuple[int, int]
    is_sparse: bool
    schema: Schema
    row_shapes: dict[str, tuple[int, ...]]  # of one row's part, for each argument that was given
    has_weight: bool
    checksum: int


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where an error's row numbers count from."""
    try:
        yield
    except XGBoostError as error:
        raise type(error)(f"In {place}: {error}") from None


def row_data(data: Dataset) -> dict[str, Any]:
    found = {name: getattr(data, rows.FIELDS[name][0]) for name in ROW_ARGUMENTS}
    return {name: values for name, values in found.items() if values is not None}


def describe_batch(name: str, data: Dataset, schema: Schema) -> BatchInfo:
    features, given = data.features, row_data(data)
    is_sparse = isinstance(features, SparseRows)
    cells = features.values if isinstance(features, SparseRows) else features.ravel("K")
    checksum = zlib.crc32(cells)
    for values in given.values():
        checksum = zlib.crc32(values, checksum)
    shapes = {name: values.shape[1:] for name, values in given.items()}
    has_weight = data.weights is None or bool(data.weights.any())
    return BatchInfo(name, features.shape, is_sparse, schema, shapes, has_weight, checksum)


def check_alike(first: BatchInfo, other: BatchInfo) -> None:
    def refuse(what: str, advice: str = "") -> None:
        raise XGBoostError(f"{other.name.capitalize()} and {first.name} differ in {what}{advice}.")

    if first.shape[1] != other.shape[1]:
        refuse(f"their number of columns: {other.shape[1]} and {first.shape[1]}")
    if first.schema.names != other.schema.names:
        refuse("the names or the order of their columns")
    masks = [np.asarray(categorical_mask(part.schema)) for part in (first, other)]
    if not np.array_equal(masks[0], masks[1]):
        refuse("which of their columns are categorical")
    for name in ROW_ARGUMENTS:
        if (name in first.row_shapes) != (name in other.row_shapes):
            refuse(f"that only one has a {name}")
        if first.row_shapes.get(name) != other.row_shapes.get(name):
            refuse(f"the number of columns of their {name}")
    lists = (part.schema.categories or [None] * first.shape[1] for part in (first, other))
    for feature, (ours, theirs) in enumerate(zip(*lists, strict=True)):
        if ours is not theirs and not np.array_equal(ours, theirs):
            refuse(f"the categories of {first.schema.column(feature)}", "; give all the same list")


def join_row_data(pieces: Sequence[Dataset], like: BatchInfo) -> dict[str, Any]:
    """Return the `Dataset` fields of the pieces laid end to end. There may be no pieces."""
    if (n_rows := sum(piece.n_rows for piece in pieces)) > MAX_EXTENT:
        raise XGBoostError(f"One process cannot hold {n_rows} rows; the limit is {MAX_EXTENT}.")
    return {
        rows.FIELDS[name][0]: np.concatenate(
            [np.empty((0, *shape), np.float32), *(row_data(piece)[name] for piece in pieces)]
        )
        for name, shape in like.row_shapes.items()
    }
