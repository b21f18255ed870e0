"""From the caller's lists to checked rows, in the dialect's numbers."""

import math
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

from ..extensions.queries import queries
from ..method.data import Dataset
from ..objectives.base import Objective
from ..objectives.registry import find_objective
from ..parameters import Parameters
from .params import as_tuple, read_integer, read_real


def read_list(name: str, values: Any, length: int | None = None) -> list[Any]:
    """Read anything that can be iterated over, but not text."""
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
    """Read a list of finite numbers."""
    return [
        read_real(f"{name}[{i}]", value, params.dialect.read, *bounds)
        for i, value in enumerate(read_list(name, values, length))
    ]


def read_feature(name: str, value: Any, params: Parameters) -> float:
    """Read one value of a feature. None and NaN are missing."""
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


def read_label(name: str, value: Any, objective: Objective) -> float:
    """Read one label, which must be of the kind that the objective needs."""
    params, required = objective.params, objective.label_requirement
    is_class = objective.labels == "classes"
    bounds = (0, params.num_class - 1) if is_class else objective.label_range
    label = read_real(name, value, params.dialect.read, *bounds)
    if is_class and label != int(label):
        raise ValueError(f"{name} must be the number of a class, not {label}.")
    if not required.holds(label, params):
        raise ValueError(f"{name} must be {required.words} for {params.objective}, not {label}.")
    return label


def read_interval(name: str, value: Any, params: Parameters) -> tuple[float, float]:
    """Read a range of times, whose upper end may be infinite."""
    lower, upper = read_list(name, value, 2)
    lower = read_real(f"{name}[0]", lower, params.dialect.read, 0, math.inf)
    if upper != math.inf:
        upper = read_real(f"{name}[1]", upper, params.dialect.read, lower, math.inf)
    if upper == 0:
        raise ValueError(f"{name}[1] must be above 0.")
    return lower, upper


def read_row_labels(name: str, value: Any, objective: Objective) -> Any:
    """Read one row's label: a number, a list with one for each target, or a range of times."""
    if objective.labels == "intervals":
        return read_interval(name, value, objective.params)
    values = read_list(name, as_tuple(value), objective.params.num_label_column)
    if len(values) == 1:
        return read_label(name, values[0], objective)
    return [read_label(f"{name}[{j}]", label, objective) for j, label in enumerate(values)]


def read_qid(qid: Any, num_row: int) -> list[int] | None:
    """Read the query of each row."""
    if qid is None:
        return None
    ids = [read_integer(f"qid[{i}]", q, 0) for i, q in enumerate(read_list("qid", qid, num_row))]
    for i in range(1, num_row):
        if ids[i] < ids[i - 1]:
            raise ValueError(f"qid must not fall, but does at qid[{i}].")
    return ids


def read_weights(weights: Any, data: Dataset, params: Parameters) -> list[float] | None:
    """Read a weight for each row. In ranking there is one for each query, which its rows share."""
    if weights is None:
        return None
    ranking = find_objective(params).labels == "ranking"
    groups = queries(data) if ranking else [[i] for i in range(len(data.rows))]
    numbers = read_numbers("sample_weight", weights, len(groups), params, (0, math.inf))
    if not any(numbers):
        raise ValueError("sample_weight is 0 for every row.")
    return [weight for weight, rows in zip(numbers, groups, strict=True) for _ in rows]


def read_base_margin(margins: Any, num_row: int, params: Parameters) -> list[list[float]] | None:
    """Read a starting margin for each row and output."""
    if margins is None:
        return None
    return [
        read_numbers(f"base_margin[{i}]", as_tuple(margin), params.num_output, params)
        for i, margin in enumerate(read_list("base_margin", margins, num_row))
    ]


def read_evals(evals: Any) -> dict[str, Dataset]:
    """Return the evaluation sets by name."""
    named = {}
    for i, entry in enumerate(read_list("evals", () if evals is None else evals)):
        match entry:
            case [Dataset() as data, str(name)]:
                if name in named:
                    raise ValueError("Each data set in evals needs a name of its own.")
                named[name] = data
            case _:
                raise ValueError(f"evals[{i}] must be a pair of a Dataset and its name.")
    return named


def read_rounds(iteration_range: Any, num_round: int) -> slice:
    """Read which rounds a prediction uses."""
    ends = read_list("iteration_range", iteration_range, 2)
    begin, end = (read_integer("An end of iteration_range", number, 0) for number in ends)
    if not begin <= (end or num_round) <= num_round:
        raise ValueError(f"iteration_range {iteration_range} is not within {num_round} rounds.")
    return slice(begin, end or num_round)


def read_dataset(data: Dataset, params: Parameters, num_feature: int | None = None) -> Dataset:
    """Check a whole data set, and put it in the dialect's numbers."""
    rows = read_rows(data.rows, num_feature, params)
    if not rows or not rows[0]:
        raise ValueError("rows must hold at least one row of at least one feature.")
    labels = read_list("labels", data.labels, len(rows))
    objective = find_objective(params)
    checked = Dataset(
        rows,
        [read_row_labels(f"labels[{i}]", label, objective) for i, label in enumerate(labels)],
        base_margin=read_base_margin(data.base_margin, len(rows), params),
        qid=read_qid(data.qid, len(rows)),
    )
    return replace(checked, sample_weight=read_weights(data.sample_weight, checked, params))
