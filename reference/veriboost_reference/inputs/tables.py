"""From the caller's lists to checked rows, in the dialect's numbers."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

from ..method.data import Dataset
from ..parameters import Parameters
from .params import as_tuple, read_real


def read_list(name: str, values: Any, length: int | None = None) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a list, not {values!r}.")
    items = list(values)
    if length is not None and len(items) != length:
        raise ValueError(f"{name} has length {len(items)}, but {length} is needed.")
    return items


def read_numbers(
    name: str,
    values: Any,
    length: int,
    params: Parameters,
    bounds: tuple[float, float] = (-math.inf, math.inf),
) -> list[float]:
    return [
        read_real(f"{name}[{i}]", value, params.dialect.read, *bounds)
        for i, value in enumerate(read_list(name, values, length))
    ]


def read_feature(name: str, value: Any, params: Parameters) -> float:
    if value is None or (isinstance(value, Real) and value != value):  # NaN of any width
        return math.nan
    return read_real(name, value, params.dialect.read, -math.inf, math.inf)


def read_rows(rows: Any, num_feature: int | None, params: Parameters) -> list[list[float]]:
    """Read rows of `num_feature` values, or of as many as the first row has."""
    table = []
    for i, row in enumerate(read_list("rows", rows)):
        values = read_list(f"rows[{i}]", row, num_feature)
        num_feature = len(values)
        table.append([read_feature(f"rows[{i}][{j}]", v, params) for j, v in enumerate(values)])
    return table


def read_labels(labels: Any, num_row: int, params: Parameters) -> list[float]:
    if not params.loss.multiclass:
        return read_numbers("labels", labels, num_row, params, params.loss.label_range)
    classes = read_numbers("labels", labels, num_row, params, (0, params.num_class - 1))
    for i, label in enumerate(classes):
        if label != int(label):
            raise ValueError(f"labels[{i}] must be the number of a class, not {label}.")
    return classes


def read_weights(weights: Any, num_row: int, params: Parameters) -> list[float]:
    given = [1] * num_row if weights is None else weights
    numbers = read_numbers("sample_weight", given, num_row, params, (0, math.inf))
    if not any(numbers):
        raise ValueError("sample_weight is 0 for every row.")
    return numbers


def read_base_margin(margins: Any, num_row: int, params: Parameters) -> list[list[float]] | None:
    if margins is None:
        return None
    return [
        read_numbers(f"base_margin[{i}]", as_tuple(margin), params.num_output, params)
        for i, margin in enumerate(read_list("base_margin", margins, num_row))
    ]


def read_dataset(data: Dataset, params: Parameters, num_feature: int | None = None) -> Dataset:
    rows = read_rows(data.rows, num_feature, params)
    if not rows or not rows[0]:
        raise ValueError("rows must hold at least one row of at least one feature.")
    return Dataset(
        rows,
        read_labels(data.labels, len(rows), params),
        read_weights(data.sample_weight, len(rows), params),
        read_base_margin(data.base_margin, len(rows), params),
    )
