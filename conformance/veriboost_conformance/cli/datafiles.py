"""Read a data file, each format by one library call."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from ..dataset import Dataset
from ..errors import InputError
from ..models import Model
from .columns import assign_roles, in_queries, quoted, spelt_as_in
from .options import named_columns

_LIBSVM_SUFFIXES = (".libsvm", ".svm")
_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def load_dataset(options: argparse.Namespace, model: Model | None = None) -> Dataset:
    """Read the file that the command line names, and say how any text in it was taken.

    A model supplies what a file cannot: which numbers are categories, how names are spelt, and
    a sparse file's width.
    """
    path = Path(options.data)
    if not path.is_file():
        raise InputError(f"There is no data file {path}.")
    if path.suffix.lower() in _LIBSVM_SUFFIXES:
        return _read_libsvm(path, options, model.n_features if model else 0)
    declared = set(options.categorical)
    if model and model.feature_names:
        named = [name for f, name in enumerate(model.feature_names) if f in model.category_names]
        declared.update(named, map(str.strip, named))
    data = assign_roles(_read_frame(path), path, options, declared)
    if model:
        data = replace(data, features=spelt_as_in(model, data.features))
    if data.categorical_columns:
        print(f"Read as categories: {quoted(data.categorical_columns)}.")
    if data.classes:
        print(f"Classes, numbered from 0: {quoted(data.classes)}.")
    return data


def _read_libsvm(path: Path, options: argparse.Namespace, model_width: int) -> Dataset:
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
    # xgboost itself would have made the model as wide as the file.
    if 0 < model_width == features.shape[1] - 1 and 0 not in features.indices:
        print("Index 1 is read as the model's first feature, as scikit-learn reads such a file.")
        features = features[:, 1:]
    features.resize(len(labels), max(features.shape[1], model_width))
    data = Dataset(path.name, features, labels)
    return in_queries(data, pd.Series(qid, name="qid")) if len(qid) else data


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
    if len(frame.columns) == 1:
        raise InputError(
            f"With {path} read as {_describe_csv(path.suffix.lower())}, "
            f"its only column is {frame.columns[0][:80]!r}."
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
