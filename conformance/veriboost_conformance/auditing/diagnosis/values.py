"""The usual ways in which features, weights and labels come to differ from what training saw."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...report import Cause
from ..checks.numbers import intercept_findings
from ..derivation import TreeStatistics
from ..derivation.row_kernels import H
from ..derivation.rows import route
from ..inputs import AuditInputs
from ..objectives import objective_of
from .changes import Change
from .column_order import column_order
from .cuts import absent_thresholds, named, thresholds_of
from .digits import to_digits
from .first_tree import FirstTree, leaf_covers_fit

MARKERS = (-999, -1, -9999, 999, 9999)  # for missing values
LEAST_MATCHES = 3  # of thresholds with transformed values, that are taken for no accident


class Transform(NamedTuple):
    """A function of each column of a table. In its `code`, {} stands for the table."""

    name: str  # of the cause
    words: str
    code: str
    apply: Callable[..., Any]


def _scaled(scaler: str, table: np.ndarray) -> np.ndarray:
    from sklearn import preprocessing

    return getattr(preprocessing, scaler)().fit_transform(table)


_SCALERS = [
    Transform(
        "scaling", f"scaled by {name}", f"{name}().fit_transform({{}})", partial(_scaled, name)
    )
    for name in ("StandardScaler", "MinMaxScaler", "RobustScaler", "MaxAbsScaler")
]
_FUNCTIONS = [
    Transform("scaling", f"transformed by {name}", f"np.{name}({{}})", getattr(np, name))
    for name in ("log1p", "log", "log10", "sqrt")
]
_ROUNDINGS = [
    Transform(
        "digits", f"rounded to {n} decimals", f"{{}}.round({n})", partial(np.round, decimals=n)
    )
    for n in range(7)
] + [
    Transform(
        "digits",
        f"rounded to {n} significant digits",
        f"np.char.mod('%.{n}g', {{}}).astype(float)",
        partial(to_digits, digits=n),
    )
    for n in range(3, 9)
]
_OF_LABELS = [
    *_FUNCTIONS,
    *_SCALERS[:2],
    Transform("labels", "the other way round", "1 - {}", lambda y: 1 - y),
    *(
        Transform("labels", f"divided by {n:,}", f"{{}} / {n}", partial(lambda n, y: y / n, n))
        for n in (100, 1000, 10_000, 100_000, 1_000_000)
    ),
]


@np.errstate(all="ignore")
def _applied(transform: Transform, table: np.ndarray) -> np.ndarray | None:
    """Return the transformed table in float32, unless some value has no finite image."""
    result = transform.apply(table).astype(np.float32)
    return result if (np.isfinite(result) == np.isfinite(table)).all() else None


def transformed_features(inputs: AuditInputs) -> Iterator[Change]:
    """Yield a transform that turns values of the data into the thresholds that it lacks."""
    absent = absent_thresholds(inputs)
    if not absent or inputs.data.shard:
        return
    lead = max(absent, key=lambda feature: len(absent[feature]))
    for table in _precisions(inputs):
        for transform in (*_SCALERS, *_FUNCTIONS, *_ROUNDINGS):
            if _holding(inputs, transform, table, [lead]):
                columns = _holding(inputs, transform, table, _numeric(inputs))
                matches = sum(len(absent.get(feature, ())) for feature in columns)
                change = _with_columns(inputs, transform, columns)
                yield replace(change, is_shown=matches >= LEAST_MATCHES)
                return


def scaled_table(stats: TreeStatistics) -> Iterator[Change]:
    """Yield the scalers that give a tree its covers. exact's thresholds are no values to go by."""
    inputs, numeric = stats.inputs, _numeric(stats.inputs)
    for table in _precisions(inputs) if numeric and not inputs.data.shard else ():
        for transform in _SCALERS:
            if (scaled := _applied(transform, table[:, numeric])) is not None:
                change = _with_columns(inputs, transform, dict(zip(numeric, scaled.T, strict=True)))
                yield from [change] * _gives_covers(stats, change)


def _numeric(inputs: AuditInputs) -> list[int]:
    return [f for f in range(inputs.model.n_features) if f not in inputs.model.categorical]


def _precisions(inputs: AuditInputs) -> list[np.ndarray]:
    """Return the features as they may have been transformed: in float64, or else in float32."""
    data = inputs.data
    wide = data.unrounded() if data.unrounded else data.features.astype(np.float64)
    return [wide, *[data.features] * np.array_equal(wide, data.features, equal_nan=True)]


def _holding(
    inputs: AuditInputs, transform: Transform, table: np.ndarray, features: list[int]
) -> dict[int, np.ndarray]:
    """Return those of these columns that, once transformed, hold all their thresholds."""
    columns = {}
    for feature in features:
        if np.isnan(table[:, feature]).all():
            continue
        values = _applied(transform, table[:, [feature]])
        if values is not None and np.isin(thresholds_of(inputs, feature), values).all():
            columns[feature] = values[:, 0]
    return columns


def _with_columns(inputs: AuditInputs, transform: Transform, columns: dict) -> Change:
    features, model = inputs.data.features.copy(order="F"), inputs.model
    for feature, values in columns.items():
        features[:, feature] = values
    table, subject = "X", "every column"
    if len(columns) < model.n_features:
        same = [np.array_equal(features[:, f], inputs.data.features[:, f], True) for f in columns]
        moved = [feature for feature, is_same in zip(columns, same, strict=True) if not is_same]
        listed = ", ".join(model.feature_label(f) if model.feature_names else str(f) for f in moved)
        table = f"X[[{listed}]]" if model.feature_names else f"X[:, [{listed}]]"
        subject = named(inputs, moved)
    code = f"{table} = {transform.code.format(table)}"
    slip = Cause(transform.name, f"{subject} {transform.words}", code)
    return Change(inputs.with_data(features=features), (slip,))


def _gives_covers(stats: TreeStatistics, change: Change) -> bool:
    data, tree = change.inputs.data, stats.tree
    leaves = route(change.inputs.model, tree, data.features, tree.threshold)
    return leaf_covers_fit(tree, leaves, stats.grown_from.terms[:, H], data)


def other_features(stats: TreeStatistics) -> Iterator[Change]:
    """Yield the other readings of missing values and of columns that give a tree its covers."""
    for name, words, code, features in (*_other_missing_values(stats), *_other_order(stats)):
        change = Change(stats.inputs.with_data(features=features()), (Cause(name, words, code),))
        yield from [change] * _gives_covers(stats, change)


def declared_missing(inputs: AuditInputs) -> Iterator[Change]:
    if (marker := inputs.model.declared_missing) is not None:
        slip = Cause("missing", f"missing = {marker:g}, which only its own file names")
        changed = inputs.with_data(features=_marked(inputs, marker))
        slip = replace(slip, next_step=f"X = np.where(X == {marker:g}, np.nan, X)")
        yield Change(changed.with_model(declared_missing=None), (slip,), unstated=True)


def _marked(inputs: AuditInputs, marker: float) -> np.ndarray:
    return np.where(inputs.data.features == np.float32(marker), np.nan, inputs.data.features)


def _other_missing_values(stats: TreeStatistics) -> Iterator[tuple[str, str, str, Callable]]:
    inputs, data, features = stats.inputs, stats.inputs.data, stats.inputs.data.features
    for marker in (0, *MARKERS):
        if data.allreduce(any(marker in column.distinct for column in data.columns)):
            words = f"{marker} read as a missing value"
            words = words if marker else "zeros read as missing values, as in a sparse matrix"
            code = f"X = np.where(X == {marker}, np.nan, X)"
            yield "missing" if marker else "zeros", words, code, partial(_marked, inputs, marker)
    is_missing = np.isnan(features)
    if not data.allreduce(is_missing.any()):
        return

    def filled(value: Any) -> np.ndarray:
        fills = np.full(inputs.model.n_features, np.nan if value else 0, np.float32)
        for f in _numeric(inputs) if value else ():
            if not isinstance(value, str):
                fills[f] = value
            elif is_missing[:, f].any() and not is_missing[:, f].all():
                fills[f] = getattr(np, f"nan{value}")(_precisions(inputs)[0][:, f])
        return np.where(is_missing, fills, features)

    words = "missing values read as zeros, as in a dense matrix"
    yield "zeros", words, "X = np.nan_to_num(X)", partial(filled, 0)
    for value in () if data.shard else ("median", "mean"):
        words = f"missing values filled in, such as with their column's {value}"
        yield "missing", words, f"X = X.fillna(X.{value}())", partial(filled, value)
    for marker in MARKERS[:2]:
        words, code = f"missing values filled with {marker}", f"X = X.fillna({marker})"
        yield "missing", words, code, partial(filled, marker)


def _other_order(stats: TreeStatistics) -> Iterator[tuple[str, str, str, Callable]]:
    order, label = column_order(stats), stats.inputs.model.feature_label
    if moved := [f"{label(f)} from column {c}" for f, c in enumerate(order) if f != c]:
        words = f"the columns in another order ({', '.join(moved)})"
        code = f"X = np.asarray(X)[:, {order}]"
        yield "columns", words, code, lambda: stats.inputs.data.features[:, order]


def other_weights(first: FirstTree) -> Iterator[Change]:
    """Yield no weights in place of the given ones, or else those that balance the classes."""
    inputs, data = first.inputs, first.inputs.data
    if data.weights is not None:
        slip = Cause("weights", "no sample weights", "sample_weight = None")
        yield Change(inputs.with_data(weights=None), (slip,))
    elif inputs.model.objective.startswith(("binary:", "multi:")) and not data.shard:
        _, classes, sizes = np.unique(data.labels[:, 0], return_inverse=True, return_counts=True)
        weights = len(data) / (len(sizes) * sizes[classes])
        code = "sample_weight = compute_sample_weight('balanced', y)"
        slip = Cause("weights", "sample weights that balance the classes", code)
        if replace(first, h=first.h * weights).fits(inputs):
            yield Change(inputs.with_data(weights=weights), (slip,))


def no_base_margin(inputs: AuditInputs) -> Change:
    slip = Cause("base_margin", "no base margin", "base_margin = None")
    return Change(inputs.with_data(base_margin=None), (slip,))


def other_labels(inputs: AuditInputs) -> Iterator[Change]:
    """Yield the transforms of the labels from which the model's intercept follows."""
    objective = objective_of(inputs)
    if inputs.data.shard or "num_class" in objective.parameters:
        return
    for transform in _OF_LABELS:
        labels = _applied(transform, inputs.data.labels)
        if labels is not None and objective.labels[0](labels).all():
            changed = inputs.with_data(labels=labels.astype(np.float64))
            words, code = f"the labels {transform.words}", f"y = {transform.code.format('y')}"
            if not any(intercept_findings(changed)):
                yield Change(changed, (Cause("labels", words, code),), is_shown=True)
