"""Data files as tables: features, labels and the other columns that training takes.

Each format is read by one library call. Whatever that call could have misread (a number with a
thousands separator, a second header) is refused here with its row, never guessed at.
"""

from __future__ import annotations

import argparse
import difflib
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from ..dataset import Dataset
from ..errors import InputError
from ..models import Model
from .options import named_columns, role_columns

_LIBSVM_SUFFIXES = (".libsvm", ".svm")
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
# 1,234.5 or $12 or 5% or 01/02/2024 or 1.5e3 or 12 kg, but not 1st or A4.
_LOOKS_NUMERIC = r"[^\w<>=]*[0-9][^A-Za-z_]*(?:[eE][-+]?[0-9]+|\s[A-Za-z]{1,3}[0-9]?)?"


def load_dataset(options: argparse.Namespace, model: Model | None = None) -> Dataset:
    """Read the file that the command line names, and say how any text in it was taken.

    A model supplies what a file cannot: which numbers are categories, and a sparse file's width.
    """
    path = Path(options.data)
    if not path.is_file():
        raise InputError(f"There is no data file {path}.")
    if path.suffix.lower() in _LIBSVM_SUFFIXES:
        return _read_libsvm(path, options, model.n_features if model else 0)
    declared = set(options.categorical)
    if model and model.feature_names:
        declared.update(model.feature_names[feature] for feature in model.category_names)
    data = _assign_roles(_read_frame(path), path, options, declared)
    if data.categorical_columns:
        print(f"Read as categories: {_listed(data.categorical_columns)}.")
    if data.classes:
        print(f"Classes, numbered from 0: {_listed(data.classes)}.")
    return data


def _listed(names: list[str], most: int = 30) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def _read_libsvm(path: Path, options: argparse.Namespace, least_width: int) -> Dataset:
    from sklearn.datasets import load_svmlight_file

    if named_columns(options):
        raise InputError(
            f"{path} is a libsvm file, whose columns have no names: "
            "leave out --target, --drop and the other column options."
        )
    try:
        # xgboost takes an index as it stands, so a file that starts at 1 has an empty column 0.
        features, labels, qid = load_svmlight_file(path, zero_based=True, query_id=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} cannot be read as libsvm, one row to a line: {error}.") from error
    if not len(labels):
        raise InputError(f"{path} has no rows.")
    if len(qid) not in (0, len(labels)):
        raise InputError(f"Only {len(qid)} of the {len(labels)} rows of {path} have a qid.")
    features.resize(len(labels), max(features.shape[1], least_width))
    data = Dataset(path.name, features, labels)
    return _in_queries(data, pd.Series(qid, name="qid")) if len(qid) else data


def _read_frame(path: Path) -> pd.DataFrame:
    suffix = path.suffix.lower()
    if suffix != ".parquet" and suffix not in _DELIMITERS:
        raise InputError(
            f"The format of {path} is unknown: its name must end in .csv, .tsv, .parquet, "
            ".libsvm or .svm."
        )
    try:
        table = pyarrow.parquet.read_table(path) if suffix == ".parquet" else _read_csv(path)
        frame = table.to_pandas()
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8.") from error
    except pa.ArrowException as error:
        form = "Parquet" if suffix == ".parquet" else _describe_csv(suffix)
        raise InputError(f"{path} cannot be read as {form}: {str(error)[:200]!r}.") from error
    frame = _tidied(frame, path) if suffix in _DELIMITERS else frame.rename(columns=str)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{path} has more than one column named {repeated!r}.")
    if not len(frame):
        raise InputError(f"{path} has no rows.")
    return frame


def _tidied(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Take off spaces, and the empty rows and nameless empty columns that spreadsheets leave."""
    frame = frame.rename(columns=str.strip).apply(_trimmed)
    frame = frame.loc[frame.notna().any(axis=1), (frame.columns != "") | frame.notna().any()]
    if (nameless := (frame.columns == "").sum()) > 1:
        raise InputError(
            f"Line 1 of {path} must be the header, but {nameless} columns have no name."
        )
    return frame.reset_index(drop=True)


def _trimmed(column: pd.Series) -> pd.Series:
    """Take the spaces off text. What is left may be numbers, or nothing."""
    if pd.api.types.infer_dtype(column.dropna()) != "string":
        return column
    text = column.str.strip()
    text = text.mask(text.isin(pyarrow.csv.ConvertOptions().null_values))
    try:
        return text.astype("float64")
    except ValueError:
        return text


def _describe_csv(suffix: str) -> str:
    return f"{'comma' if suffix == '.csv' else 'tab'}-separated UTF-8 with its header on line 1"


def _read_csv(path: Path) -> pa.Table:
    return pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(use_threads=False),  # or its errors give no row number
        pyarrow.csv.ParseOptions(
            delimiter=_DELIMITERS[path.suffix.lower()],
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
        ),
        pyarrow.csv.ConvertOptions(strings_can_be_null=True),
    )


def _assign_roles(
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
    return data if options.qid is None else _in_queries(data, frame[options.qid])


def _require_column(frame: pd.DataFrame, name: str, path: Path) -> None:
    if name in frame:
        return
    columns = [str(column) for column in frame.columns]
    folded = {column.casefold(): column for column in columns}
    if len(columns) == 1 and path.suffix.lower() in _DELIMITERS:
        hint = (
            f"read as {_describe_csv(path.suffix.lower())}, its only column is {columns[0][:80]!r}"
        )
    elif nearest := difflib.get_close_matches(name.casefold(), list(folded), n=1):
        hint = f"the nearest is {folded[nearest[0]]!r}"
    else:
        hint = f"it has {_listed(columns)}"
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


def _in_queries(data: Dataset, ids: pd.Series) -> Dataset:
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
