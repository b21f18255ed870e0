"""The two files through which a port in any language is checked: rows out, and answers back."""

import argparse
import io
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from ...errors import InputError
from .cells import first_non_number, typed
from .columns import NAMELESS
from .names import folded, match_columns
from .tables import PARQUET, Table, open_file, read_folder, read_table, reading

_SAME_AGAIN = "give the model, DATA and --missing that --write-rows had"


def _id_name(features: list[str]) -> str:
    name, taken = "row_id", set(map(folded, features))
    while folded(name) in taken:
        name = f"port_{name}"
    return name


def _as_text(name: str) -> str:
    """Keep a spreadsheet from taking a name for a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def rows_file(path: Path, table: np.ndarray, features: list[str]) -> bytes:
    """Return the content of a file of rows, in the format that its name says."""
    is_csv, content = path.suffix.lower() == ".csv", io.BytesIO()
    if not is_csv and path.suffix.lower() not in PARQUET:
        raise InputError(f"The name {path} must end in .csv or .parquet.")
    # With all the digits of its float64, a value is the same whichever type it is read as.
    columns = [pa.array(c.astype(float) if is_csv else c, from_pandas=True) for c in table.T]
    names = [_id_name(features), *(map(_as_text, features) if is_csv else features)]
    write = pyarrow.csv.write_csv if is_csv else pyarrow.parquet.write_table
    write(pa.table([np.arange(len(table)), *columns], names), content)
    return content.getvalue()


def read_answers(options: argparse.Namespace, n_rows: int, features: list[str]) -> np.ndarray:
    """Return a port's answers in the order of the rows."""
    path, id_name = Path(options.answers), _id_name(features)
    if not path.exists():
        raise InputError(f"There is no file of answers {path}.")
    table = _cells(path, id_name, options.sheet)
    with reading(path, "a table"):
        frame = table.cells.to_pandas()
    frame = (frame.reset_index() if frame.index.name else frame).rename(columns=str)
    if frame.columns.has_duplicates:
        raise InputError(f"{path} has two columns of the same name.")
    ids = match_columns([id_name], list(frame)).get(id_name, next(iter(frame), id_name))
    # A port may add its answers to the rows, and pandas adds an index.
    others = [name for name in frame if name != ids and not NAMELESS.fullmatch(name)]
    echoed = {*features, *map(_as_text, features)}
    if len(others) > len(features) and sum(name in echoed for name in others) == len(features):
        others = [name for name in others if name not in echoed]
    if not others or not len(frame):
        raise InputError(f"{path} must have a column {id_name}, and the answers beside it.")
    frame = frame[[ids, *others]]
    columns = typed(frame, (), table.separator, options.decimal) if table.is_text else frame
    numbers = np.column_stack([_numbers(columns[name], path) for name in frame])
    return numbers[_order(numbers[:, 0], n_rows, path), 1:]


def _cells(path: Path, id_name: str, sheet: str | None) -> Table:
    """Read a file whose first column holds the ids, unless its header names another."""

    def read(name: str) -> Table:
        with redirect_stdout(io.StringIO()):  # a report starts with its verdict
            if path.is_dir():
                return read_folder(path, name, sheet)
            return read_table(open_file(path), name, sheet)

    table = read(id_name)
    names = table.cells.column_names
    if not table.is_text or not names or match_columns([id_name], names):
        return table
    table = read(names[0])
    if not names[0].lstrip()[:1].isdecimal():
        return table
    # It has no header, as sqlite3 and numpy write it.
    columns = [[name, *cells.to_pylist()] for name, cells in zip(names, table.cells, strict=True)]
    return Table(pa.table(columns, [f"#{j + 1}" for j in range(len(names))]), True, table.separator)


def _numbers(column: pd.Series, path: Path) -> np.ndarray:
    try:
        return column.to_numpy(float, na_value=np.nan)
    except (ValueError, TypeError):
        row = first_non_number(column.map(str, na_action="ignore"))
        raise InputError(
            f"Column {column.name!r} of {path} has {column.iloc[row]!r:.40} in data row {row + 1}, "
            "which is no number."
        ) from None


def _order(ids: np.ndarray, n_rows: int, path: Path) -> np.ndarray:
    """Return where each row's answer stands, provided that each has exactly one."""
    for stray in ids[~np.isin(ids, np.arange(n_rows))]:
        raise InputError(
            f"{path} has the id {stray:.10g}, but the rows have 0 to {n_rows - 1}: {_SAME_AGAIN}."
        )
    counts = np.bincount(ids.astype(int), minlength=n_rows)
    if counts.max() > 1:
        raise InputError(f"{path} has {counts.max()} answers for row {counts.argmax()}.")
    if counts.min() == 0:
        raise InputError(
            f"{path} answers only {len(ids):,} of the {n_rows:,} rows, and not row "
            f"{counts.argmin()}: answer them all, and {_SAME_AGAIN}."
        )
    return ids.argsort()
