"""Give each column of a table its role: feature, label, weight, margin or query.

Text that may be a misread number (one with a thousands separator, a second header) is refused
with its row, never guessed at.
"""

import argparse
import difflib
import unicodedata
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from pathlib import Path

import numpy as np
import pandas as pd

from ..dataset import Dataset
from ..errors import InputError
from ..models import Model
from .options import named_columns, role_columns

# 1,234.5 or $12 or 5% or 01/02/2024 or 1.5e3 or 12 kg, but not 1st or A4.
_LOOKS_NUMERIC = r"[^\w<>=]*[0-9][^A-Za-z_]*(?:[eE][-+]?[0-9]+|\s[A-Za-z]{1,3}[0-9]?)?"


def quoted(names: list[str], most: int = 30) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def assign_roles(
    frame: pd.DataFrame, path: Path, options: argparse.Namespace, categorical: set[str]
) -> Dataset:
    if not options.target and not options.label_bounds:
        raise InputError(f"Say with --target which column of {path} holds the labels.")
    for name in named_columns(options):
        _require_column(frame, name, path)
    features = frame.drop(columns=role_columns(options) + options.drop)
    if features.columns.empty:
        raise InputError(f"No column of {path} is left to be a feature.")
    if "" in features:
        raise InputError(
            f"A column of {path} has no name: name it, or leave it out with --drop ''."
        )
    labels, classes = _labels(frame, options.target)
    data = Dataset(
        path.name,
        pd.DataFrame({name: _feature(features[name], name in categorical) for name in features}),
        labels,
        sample_weight=None if options.weight is None else _numbers(frame[options.weight]),
        base_margin=_side_by_side(frame, options.base_margin),
        label_bounds=tuple(_numbers(frame[name]) for name in options.label_bounds) or None,
        classes=classes,
    )
    return data if options.qid is None else in_queries(data, frame[options.qid])


def spelt_as_in(model: Model, features: pd.DataFrame) -> pd.DataFrame:
    """Give back what reading took from a name that the model has: spaces, or a leading zero."""
    features = features.rename(columns=_respelling(list(features), model.feature_names))
    for feature, names in model.category_names.items():
        name = model.feature_names[feature] if feature < len(model.feature_names) else None
        if name in features and features[name].dtype == "category":
            spelling = _respelling(features[name].cat.categories.tolist(), names)
            features[name] = features[name].map(spelling, na_action="ignore").astype("category")
    return features


def _respelling(found: list, known: list) -> dict:
    """Map each name to the known one that reads the same, if there is just one."""
    readings: dict[str | Decimal, list] = {}
    for name in known:
        readings.setdefault(_reading(name), []).append(name)
    matches = {name: readings.get(_reading(name), []) for name in found}
    return {name: same[0] if len(same) == 1 else name for name, same in matches.items()}


def _reading(name: object) -> str | Decimal:
    text = unicodedata.normalize("NFC", str(name)).strip()
    try:
        return Decimal(text) if Decimal(text).is_finite() else text
    except InvalidOperation:
        return text


def _require_column(frame: pd.DataFrame, name: str, path: Path) -> None:
    if name in frame:
        return
    columns = [str(column) for column in frame.columns]
    folded = {column.casefold(): column for column in columns}
    if nearest := difflib.get_close_matches(name.casefold(), list(folded), n=1):
        hint = f"the nearest is {folded[nearest[0]]!r}"
    else:
        hint = f"it has {quoted(columns)}"
    raise InputError(f"{path} has no column {name!r}; {hint}.")


def _feature(column: pd.Series, is_declared_categorical: bool) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if is_declared_categorical:
        return _categories(column)
    if _holds_numbers(column):
        return column.astype("float64")
    advice = f"correct it, or pass --categorical or --drop with {column.name!r}"
    _require_plain_text(column, advice)
    return _categories(column)


def _categories(column: pd.Series) -> pd.Series:
    """xgboost takes integer or text categories, and a gap turns integers into floats."""
    if pd.api.types.is_float_dtype(column) and (column.dropna() % 1 == 0).all():
        return column.astype("category").cat.rename_categories(int)
    if pd.api.types.is_integer_dtype(column):
        return column.astype("category")
    return column.map(str, na_action="ignore").astype("category")


def _holds_numbers(column: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(column.dropna())
    return column.isna().all() or kind in ("floating", "integer", "boolean", "decimal")


def _require_plain_text(column: pd.Series, advice: str) -> None:
    """Refuse a column that is not numbers, yet would be misread as a set of names."""
    kind = pd.api.types.infer_dtype(column.dropna())
    if kind == "bytes":
        raise InputError(f"Column {column.name!r} is not UTF-8 text: save the file as UTF-8.")
    if kind != "string":
        raise InputError(f"Column {column.name!r} holds {kind} values, not numbers: {advice}.")
    if column.drop_duplicates().dropna().astype(object).str.fullmatch(_LOOKS_NUMERIC).any():
        unread = column.notna() & pd.to_numeric(column, errors="coerce").isna()
        row = int(unread.to_numpy().argmax())
        raise InputError(
            f"Column {column.name!r} seems to hold numbers, but data row {row + 1} has the text "
            f"{column.iloc[row]!r}: {advice}."
        )
    _require_one_spelling(column, advice)


def _require_one_spelling(column: pd.Series, advice: str) -> None:
    """Names that differ only in case, form, spacing or a full stop may be one category or two."""
    spellings: dict[str, str] = {}
    for name in column.dropna().unique():
        plain = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
        if (other := spellings.setdefault(plain, name)) != name:
            raise InputError(f"Column {column.name!r} has both {other!a} and {name!a}: {advice}.")


def _require_complete(column: pd.Series) -> None:
    if column.isna().any():
        row = int(column.isna().to_numpy().argmax())
        raise InputError(f"Column {column.name!r} has no value in data row {row + 1}.")


def _numbers(column: pd.Series) -> np.ndarray:
    _require_complete(column)
    if not _holds_numbers(column):
        _require_plain_text(column.astype(object), "correct it")
        raise InputError(f"Column {column.name!r} must hold numbers, not {column.iloc[0]!r}.")
    return column.to_numpy("float64")


def _side_by_side(frame: pd.DataFrame, names: list[str]) -> np.ndarray | None:
    columns = [_numbers(frame[name]) for name in names]
    if len(columns) > 1:
        return np.column_stack(columns)
    return columns[0] if columns else None


def _labels(frame: pd.DataFrame, names: list[str]) -> tuple[np.ndarray | None, list[str]]:
    """Return the labels and, if they were text, the class names in the order of their codes."""
    if len(names) != 1:
        return _side_by_side(frame, names), []
    column = frame[names[0]].astype(object).infer_objects()
    if _holds_numbers(column):
        return _numbers(column), []
    _require_complete(column)
    _require_plain_text(column, "correct it")
    codes, classes = pd.factorize(column, sort=True)
    return codes.astype("float64"), list(classes)


def in_queries(data: Dataset, ids: pd.Series) -> Dataset:
    """Number the queries as they appear, and give each the one weight that ranking takes."""
    _require_complete(ids)
    qid = pd.factorize(ids)[0]
    if (np.diff(qid) < 0).any():
        row = int((np.diff(qid) < 0).argmax()) + 1
        raise InputError(
            f"The rows of a query must stand together, but {ids.name!r} returns to "
            f"{ids.iloc[row]} in data row {row + 1}."
        )
    if data.sample_weight is None:
        return replace(data, qid=qid)
    weights = data.sample_weight[np.unique(qid, return_index=True)[1]]
    if (weights[qid] != data.sample_weight).any():
        row = int((weights[qid] != data.sample_weight).argmax())
        raise InputError(f"A query has one weight, but it changes in data row {row + 1}.")
    return replace(data, qid=qid, sample_weight=weights)
