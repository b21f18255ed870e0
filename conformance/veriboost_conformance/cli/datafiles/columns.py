"""Give each column of a table its role: feature, label, weight, margin or query.

Text that may be a misread number (one with a unit, a second header) is refused with its row,
never guessed at.
"""

import argparse
import re
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from ...dataset import Dataset
from ...errors import InputError
from ...models import Model
from ..options import named_columns, role_columns
from .cells import MISSING, first_non_number, typed
from .names import find_column, folded, match_categories, match_columns, quoted
from .tables import Table, reading

# 1,234.5 or $12 or 5% or 01/02/2024 or 1.5e3 or 12 kg or 2024-01-02T10:00Z, but not 1st or A4.
_LOOKS_NUMERIC = r"[^\w<>=]*[0-9][^A-Za-z_]*(?:[eE][-+]?[0-9]+|\s[A-Za-z]{1,3}[0-9]?|T[0-9]+:.*)?"
NAMELESS = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__|__null_dask_index__")


def assign_roles(
    table: Table, path: Path, options: argparse.Namespace, model: Model | None
) -> Dataset:
    known = model.feature_names if model else []
    frame = _frame(table, path, named_columns(options) + known)
    options = _as_spelt_in(frame, path, options)
    if not len(frame):
        raise InputError(f"{path} has no rows.")
    others = role_columns(options) + options.drop
    features = [name for name in frame if name not in others]
    unused = _unused(features, model)
    features = _without_index([name for name in features if name not in unused], path, model)
    if not features:
        raise InputError(f"No column of {path} is left to be a feature.")
    places = _places_in(model, features) if model else {}
    categories = {
        name: _as_in_model(frame[name], model.category_names[place], table.is_text)
        for name, place in places.items()
        if model and place in model.category_names
    }
    columns = {name: frame[name] for name in features + role_columns(options)}
    if table.is_text:
        untyped = frame[[name for name in columns if name not in categories]]
        columns |= typed(untyped, options.target, table.separator, options.decimal)
        if options.qid is not None:  # long ids would run together as floats
            columns[options.qid] = frame[options.qid].str.strip().mask(columns[options.qid].isna())
    columns |= categories
    spelling = {name: known[place] for name, place in places.items() if known}
    if not match_columns(known, features):  # the audit says that it goes by position
        spelling = {}
    values = {
        spelling.get(name, name): _feature(columns[name], name in options.categorical)
        for name in features
    }
    return replace(_with_roles(path.name, pd.DataFrame(values), columns, options), unused=unused)


def _with_roles(
    name: str, features: pd.DataFrame, columns: dict[str, pd.Series], options: argparse.Namespace
) -> Dataset:
    labels, classes = _labels(columns, options.target)
    data = Dataset(
        name,
        features,
        labels,
        sample_weight=None if options.weight is None else _numbers(columns[options.weight]),
        base_margin=_side_by_side(columns, options.base_margin),
        label_bounds=tuple(_numbers(columns[name]) for name in options.label_bounds) or None,
        classes=classes,
    )
    return data if options.qid is None else in_queries(data, columns[options.qid])


def _frame(table: Table, path: Path, wanted: list[str]) -> pd.DataFrame:
    """Leave out nameless empty columns, and an index stored by pandas that nobody asks for."""
    with reading(path, "a table"):
        frame = table.cells.to_pandas()
    asked = set(map(folded, wanted))
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    if levels := [name for name in levels if folded(name) in asked]:
        frame = frame.reset_index(level=levels)
    frame = frame.reset_index(drop=True).rename(columns=str)
    if table.is_text:
        filled = [bool(name) or column.str.strip().ne("").any() for name, column in frame.items()]
        frame = frame.loc[:, filled]
        # As pandas names them, so that a model trained on such a column finds it.
        names = list(frame.columns)
        for place, name in enumerate(names):
            free = (f"Unnamed: {place}" + (f".{n}" if n else "") for n in count())
            names[place] = name or next(each for each in free if each not in names)
        frame.columns = names
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{path} has more than one column named {repeated!r}.")
    return frame


def _as_spelt_in(
    frame: pd.DataFrame, path: Path, options: argparse.Namespace
) -> argparse.Namespace:
    """Return the options with each column under the name that the file gives it."""
    columns = list(frame)

    def find(name: str) -> str:
        nameless = next(filter(NAMELESS.fullmatch, columns), name)
        return find_column(name or nameless, columns, path)

    spelt = argparse.Namespace(**vars(options))
    for option in ("target", "label_bounds", "base_margin", "drop", "categorical"):
        setattr(spelt, option, [find(name) for name in getattr(options, option)])
    for option in ("weight", "qid"):
        if (name := getattr(options, option)) is not None:
            setattr(spelt, option, find(name))
    return spelt


def _unused(columns: list[str], model: Model | None) -> list[str]:
    """Return the columns that are left over once each feature of the model has its own."""
    used = set(match_columns(model.feature_names, columns).values()) if model else set()
    if not model or len(used) < model.n_features:
        return []
    return [name for name in columns if name not in used]


def _without_index(features: list[str], path: Path, model: Model | None) -> list[str]:
    """Leave out the nameless columns in which pandas and R save an index, unless they were used."""
    if model and model.n_features == len(features):
        return features
    known = model.feature_names if model else []
    nameless = [name for name in features if NAMELESS.fullmatch(name) and name not in known]
    leading = list(takewhile(NAMELESS.fullmatch, features))
    for name in nameless:
        if name not in leading and not name.startswith("__"):
            raise InputError(
                f"A column of {path} has no name: name it, or leave it out with --drop {name!r}."
            )
    if nameless:
        print(f"Left out as the index: {quoted(nameless)}.")
    return [name for name in features if name not in nameless]


def _places_in(model: Model, features: list[str]) -> dict[str, int]:
    """Return each column's feature: by name or, where no name is shared, by position."""
    matches = match_columns(model.feature_names, features)
    if not matches:
        return dict(zip(features, range(model.n_features), strict=False))
    return {matches[name]: f for f, name in enumerate(model.feature_names) if name in matches}


def _as_in_model(column: pd.Series, known: list, is_text: bool) -> pd.Series:
    """Return a column as categories, under the model's names for them."""
    codes, found = pd.factorize(column)
    names = match_categories(found.tolist(), known, (*MISSING, "None") if is_text else ())
    if isinstance(known[0], str) and not set(names) & set(known):  # they may be codes already
        numbers = pd.to_numeric(pd.Series(names), errors="coerce")
        if numbers.count() == len(names) - names.count(None):
            return pd.Series(np.append(numbers, np.nan)[codes], name=column.name)
    categories = pd.Index(list(dict.fromkeys(name for name in known + names if name is not None)))
    codes = np.append(categories.get_indexer(pd.Index(names, dtype=object)), -1)[codes]
    return pd.Series(pd.Categorical.from_codes(codes, categories), name=column.name)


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
        row = first_non_number(column)
        raise InputError(
            f"Column {column.name!r} seems to hold numbers, but data row {row + 1} has the text "
            f"{column.iloc[row]!r}: {advice}."
        )
    _require_one_spelling(column, advice)


def _require_one_spelling(column: pd.Series, advice: str) -> None:
    """Names that differ only in case, form, spacing or a full stop may be one category or two."""
    spellings: dict[str, str] = {}
    for name in column.dropna().unique():
        plain = folded(name).rstrip(".")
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


def _side_by_side(table: dict[str, pd.Series], names: list[str]) -> np.ndarray | None:
    columns = [_numbers(table[name]) for name in names]
    if len(columns) > 1:
        return np.column_stack(columns)
    return columns[0] if columns else None


def _labels(table: dict[str, pd.Series], names: list[str]) -> tuple[np.ndarray | None, list[str]]:
    """Return the labels and, if they were text, the class names in the order of their codes."""
    if len(names) != 1:
        return _side_by_side(table, names), []
    column = table[names[0]].astype(object).infer_objects()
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
