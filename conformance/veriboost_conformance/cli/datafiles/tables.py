"""Read a file, or a folder of parts, into a table. Libraries do the work for each format."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa

from ...errors import InputError
from .names import folded, quoted

_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
    ".zst": lambda content: pa.input_stream(pa.py_buffer(content), "zstd").read(),
}
PARQUET = (".parquet", ".parq", ".pq")
_ARROW = (".feather", ".arrow", ".ipc")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *PARQUET, *_ARROW, *_WORKBOOKS)
_DAMAGE = (ValueError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_TOP_ROWS = 100  # among which the header stands
_SAMPLE_CHARACTERS = 50_000
_BATCH_ROWS = 4096


@dataclass(frozen=True)
class Table:
    """The cells of a file or a folder, before their columns have roles."""

    cells: pa.Table
    is_text: bool  # whether its cells are as they were typed, and have no types yet
    separator: str = ""


@dataclass(frozen=True)
class File:
    """A file's decompressed content, and the suffix that tells its format."""

    path: Path
    suffix: str
    content: bytes

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.content), "utf-8-sig")


@contextmanager
def reading(path: Path, form: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn what a library raises over a file into one sentence."""
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it with the encoding UTF-8.") from error
    except (OSError, pa.ArrowException, *_DAMAGE, *errors) as error:
        reason = (getattr(error, "strerror", None) or str(error))[:200].rstrip(".\n")
        raise InputError(f"{path} cannot be read as {form}: {reason}.") from error


def open_file(path: Path) -> File:
    suffix = path.suffix.lower()
    with reading(path, f"a {suffix} file" if suffix else "a file"):
        content = path.read_bytes()
        if path.name.lower().endswith(".parquet.gzip"):  # pandas' name for gzip within Parquet
            return File(path, ".parquet", content)
        if suffix in _DECOMPRESSORS:
            return File(path, Path(path.stem).suffix.lower(), _DECOMPRESSORS[suffix](content))
        if suffix != ".zip":
            return File(path, suffix, content)
        archive = zipfile.ZipFile(io.BytesIO(content))
        names = [n for n in archive.namelist() if not n.endswith("/") and _is_data(Path(n))]
        if len(names) != 1:
            raise InputError(f"{path} must hold one file, but holds {quoted(names) or 'none'}.")
        return File(path, Path(names[0]).suffix.lower(), archive.read(names[0]))


def parts(folder: Path) -> list[Path]:
    """List a folder's data files in the order of their numbers: part-2 before part-10."""

    def place(path: Path) -> list[str | int]:
        pieces = re.split(r"([0-9]+)", path.as_posix())
        return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]

    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted((path for path in files if _is_data(path.relative_to(folder))), key=place)


def _is_data(path: Path) -> bool:
    """Spark, Dask and macOS leave files such as _SUCCESS, _metadata and .DS_Store."""
    return not any(name.startswith(("_", ".")) and "=" not in name for name in path.parts)


def read_folder(folder: Path, label: str | None, sheet: str | None) -> Table:
    paths = parts(folder)
    if not paths:
        raise InputError(f"The folder {folder} holds no data file.")
    tables = [_read_part(path, folder, label, sheet) for path in paths]
    first = tables[0]
    for path, table in zip(paths, tables, strict=True):
        same_columns = set(table.cells.column_names) == set(first.cells.column_names)
        if not same_columns or table.is_text != first.is_text:
            raise InputError(f"{path} has other columns or another format than {paths[0]}.")
    with reading(folder, "one table"):
        cells = pa.concat_tables([table.cells for table in tables], promote_options="permissive")
    return Table(cells, first.is_text, first.separator)


def _read_part(path: Path, folder: Path, label: str | None, sheet: str | None) -> Table:
    """Folders named like year=2024 give a Parquet part further columns."""
    import pyarrow.dataset

    if path.suffix.lower() not in ("", *PARQUET):
        return read_table(open_file(path), label, sheet)
    with reading(path, "Parquet"):
        part = pyarrow.dataset.dataset(
            [path.as_posix()], partitioning="hive", partition_base_dir=folder.as_posix()
        )
        return Table(part.to_table(), is_text=False)


def read_table(file: File, label: str | None, sheet: str | None) -> Table:
    """`label` is a name that the header has, if one is known: as a rule, that of the labels."""
    import pyarrow.feather
    import pyarrow.parquet

    if not file.content:
        raise InputError(f"{file.path} is empty.")
    if file.suffix in PARQUET:
        with reading(file.path, "Parquet"):
            return Table(pyarrow.parquet.ParquetFile(pa.BufferReader(file.content)).read(), False)
    if file.suffix in _ARROW:
        with reading(file.path, "Arrow"):
            return Table(pyarrow.feather.read_table(pa.BufferReader(file.content)), False)
    if file.suffix in _WORKBOOKS:
        return Table(_below_header(_sheet(file, label, sheet), label, file.path), True)
    return _read_text(file, label)


def _read_text(file: File, label: str | None) -> Table:
    from clevercsv import Detector

    with reading(file.path, "a table", csv.Error):
        lines = file.lines()
        sample = lines.readline() + "".join(lines.readlines(_SAMPLE_CHARACTERS)[:_TOP_ROWS])
        if "\0" in sample[:2]:  # UTF-16 with no byte order mark is valid UTF-8, but no text
            raise UnicodeError
        dialect = Detector().detect(sample.replace("\0", ""), delimiters=[",", ";", "\t", "|"])
        separator = (dialect and dialect.delimiter) or ("," if file.suffix == ".csv" else " ")
        return Table(_below_header(_rows(file, separator), label, file.path), True, separator)


def _rows(file: File, separator: str) -> Iterator[list[str]]:
    """An open quote would take in all later rows unnoticed, and so also a blank line at the end."""
    row: list[str] = []
    for row in csv.reader(chain(file.lines(), "\n"), delimiter=separator, skipinitialspace=True):
        yield row
    if row:
        raise InputError(f"A quote in {file.path} is never closed: before {row[-1][:40]!r}.")


def _sheet(file: File, label: str | None, chosen: str | None) -> list[list[str]]:
    """Return the rows of the sheet that was chosen, or else of the one that has the labels."""
    from python_calamine import CalamineError, CalamineWorkbook

    def text(cell: object) -> str:
        return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)

    with reading(file.path, "a workbook", CalamineError):
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        if chosen not in (None, *book.sheet_names):
            raise InputError(f"{file.path} has no sheet {chosen!r}: {quoted(book.sheet_names)}.")
        sheets = {
            name: [list(map(text, row)) for row in book.get_sheet_by_name(name).to_python(False)]
            for name in ([chosen] if chosen else book.sheet_names)
        }
    fits = {
        name: max((_fit_as_header(row, label) for row in rows[:_TOP_ROWS]), default=(False, 0))
        for name, rows in sheets.items()
    }
    best = max(fits, key=fits.__getitem__)
    # A sheet of notes may name the labels too, but it has few columns.
    rivals = [name for name, (named, width) in fits.items() if named and 2 * width > fits[best][1]]
    if len(rivals) > 1:
        shared = "a table" if label is None else repr(label)
        raise InputError(
            f"The sheets {quoted(rivals)} of {file.path} all have {shared}: "
            "choose one with --sheet."
        )
    return sheets[best]


def _fit_as_header(row: list[str], label: str | None) -> tuple[bool, int]:
    """The header names the labels. A title may too, but fills fewer cells.

    The first cell does not count, as an index has no name. The sniffers of DuckDB and Frictionless
    do not serve: they take a title for the header once a spreadsheet has padded it with separators.
    """
    has_name = any(row) if label is None else folded(label) in map(folded, row)
    return has_name, sum(bool(cell.strip()) for cell in row[1:])


def _is_data_row(row: list[str]) -> bool:
    """Say whether most cells are numbers, other than the 0, 1, 2, ... that pandas uses as names."""
    numbers = [cell for cell in row if re.fullmatch(r"[-+ .,]*[0-9][-+ .,0-9eE]*", cell)]
    return 2 * len(numbers) >= len(row) and numbers != list(map(str, range(len(numbers))))


def _below_header(rows: Iterable[list[str]], label: str | None, path: Path) -> pa.Table:
    numbered = enumerate(rows, start=1)
    top = list(islice(numbered, _TOP_ROWS))
    start, header = max(top, key=lambda row: _fit_as_header(row[1], label), default=(0, []))
    if not _fit_as_header(header, label)[0]:  # the names are all that the message needs
        return pa.table([pa.array([""])] * len(header), header)
    if label is None and _is_data_row(header):
        raise InputError(
            f"Row {start} of {path} holds numbers, where the columns' names should be."
        )
    if any("".join(row).strip() for _, row in top[: start - 1]):
        print(f"Row {start} of {path.name} is read as the header.")
    body = _data_rows(chain(top[start:], numbered), header, path)
    schema = pa.schema([(name.strip(), pa.string()) for name in header])
    batches = []
    while batch := list(islice(body, _BATCH_ROWS)):
        batches.append(pa.record_batch(list(zip(*batch, strict=True)), schema=schema))
    return pa.Table.from_batches(batches, schema)


def _data_rows(
    rows: Iterable[tuple[int, list[str]]], header: list[str], path: Path
) -> Iterator[list[str]]:
    """Leave out empty rows. Only empty cells at a row's end may set it apart from the header."""
    width = len(header)
    for number, row in rows:
        if not any(map(str.strip, row)):
            continue
        if len(row) != width:
            if any(map(str.strip, row[width:] + header[len(row) :])):
                raise InputError(
                    f"Row {number} of {path} does not have the header's {width} cells, "
                    f"but {len(row)}: it starts with {row[0][:40]!r}."
                )
            row = (row + [""] * width)[:width]
        yield row
