"""Read the data that the command line names."""

import argparse
import io
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd

from ...dataset import Dataset
from ...errors import InputError
from ...models import Model
from ..options import named_columns
from .columns import assign_roles, in_queries
from .names import find_column, quoted
from .tables import TABLE_SUFFIXES, File, open_file, read_folder, read_table, reading

_LIBSVM_SUFFIXES = (".libsvm", ".svm")


def load_dataset(
    options: argparse.Namespace, model: Model | None = None, *, needs_labels: bool = True
) -> Dataset:
    """Read a file or a folder of parts, and say how any text in it was taken.

    A model supplies what a file cannot: which cells are categories, how names are spelt, and
    a sparse file's width.
    """
    path = Path(options.data)
    if not path.exists():
        raise InputError(f"There is no data file {path}.")
    file = None if path.is_dir() else open_file(path)
    labels = options.target + options.label_bounds
    # Only libsvm says by itself where its labels are.
    if file and (file.suffix in _LIBSVM_SUFFIXES or not (labels or file.suffix in TABLE_SUFFIXES)):
        return _read_libsvm(file, options, model.n_features if model else 0)
    if needs_labels and not labels:
        raise InputError(f"Say with --target which column of {path} holds the labels.")
    # The header is the row that names the labels or, failing those, a feature.
    name = next(iter(labels or reversed(model.feature_names if model else [])), None)
    table = (
        read_table(file, name, options.sheet) if file else read_folder(path, name, options.sheet)
    )
    if name is not None and not labels:
        find_column(name, table.cells.column_names, path)
    data = assign_roles(table, path, options, model)
    if data.categorical_columns:
        print(f"Read as categories: {quoted(data.categorical_columns)}.")
    if data.classes:
        print(f"Classes, numbered from 0: {quoted(data.classes)}.")
    return data


def load_with_notes(
    options: argparse.Namespace, model: Model, *, needs_labels: bool = True
) -> tuple[Dataset, list[str]]:
    """Read the data for a report. What the readers say goes into its notes, below the verdict."""
    with redirect_stdout(io.StringIO()) as said:
        data = load_dataset(options, model, needs_labels=needs_labels)
    notes = said.getvalue().splitlines()
    if data.unused:  # a model must not hide a column from its own audit, so every one is named
        names = quoted(data.unused, len(data.unused))
        notes.append(f"Left out, as the model has no such feature: {names}.")
    return data, notes


def _read_libsvm(file: File, options: argparse.Namespace, model_width: int) -> Dataset:
    from sklearn.datasets import load_svmlight_file

    path = file.path
    hint = (
        "" if file.suffix in _LIBSVM_SUFFIXES else " (a table needs --target, or the suffix .csv)"
    )
    with reading(path, f"libsvm{hint}", OverflowError):
        content = io.BytesIO(file.lines().read().encode())
        # xgboost takes an index as it stands, so a file that starts at 1 has an empty column 0.
        features, labels, qid = load_svmlight_file(content, zero_based=True, query_id=True)
    if named_columns(options):
        raise InputError(
            f"{path} is a libsvm file, whose columns have no names: "
            "leave out --target, --drop and the other column options."
        )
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
    if not len(qid):
        qid = _queries_beside(path, len(labels))
    return in_queries(data, pd.Series(qid, name="qid")) if len(qid) else data


def _queries_beside(path: Path, n_rows: int) -> np.ndarray:
    """Return each row's query, if a file of the queries' sizes lies beside the data."""
    names = [name + suffix for name in (path.name, path.stem) for suffix in (".query", ".group")]
    beside = next(filter(Path.is_file, map(path.with_name, names)), None)
    if beside is None:
        return np.empty(0)
    with reading(beside, "the sizes of queries"):
        sizes = [float(size) for size in open_file(beside).lines().read().split()]
    if sum(sizes) != n_rows or not all(size >= 0 and size.is_integer() for size in sizes):
        raise InputError(f"The sizes in {beside} must be whole and add up to {n_rows:,} rows.")
    print(f"The sizes of the queries are read from {beside.name}.")
    return np.repeat(np.arange(len(sizes)), np.array(sizes, int))
