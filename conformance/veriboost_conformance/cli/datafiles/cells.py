"""Give types to the cells of a text file or a workbook."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...errors import InputError

MISSING = (*pyarrow.csv.ConvertOptions().null_values, "<NA>")
_CURRENCY = "[$€£¥₹]"
_NO_NUMBER = sorted({*map(str.lower, MISSING), "none", r"\n"})  # among names, None is a name
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # NFKC would turn 5² into 52
_THOUSANDS = {".": "[, '’\xa0\u202f]", ",": "[. '’\xa0\u202f]"}  # by decimal mark


def typed(
    frame: pd.DataFrame, labels: Collection[str], separator: str, decimal: str | None
) -> dict[str, pd.Series]:
    """Return each column as numbers, or else as trimmed text. A label is never missing by name."""
    readings = {name: _readings(frame[name], decimal or ".,") for name in frame}
    # 1,234 is read with the decimal mark that the other columns leave no doubt about.
    certain = {mark for found in readings.values() if len(found) == 1 for mark in found}
    columns = {}
    for name, found in readings.items():
        if found:
            columns[name] = pd.Series(_chosen(frame[name], found, certain, separator), name=name)
        else:
            text = frame[name].str.strip().str.normalize("NFC")
            columns[name] = text.mask(text.isin([""] if name in labels else MISSING))
    return columns


def first_non_number(column: pd.Series) -> int:
    """Return the first row that is no number under the decimal mark that reads the most rows."""
    text = _signed(_cleaned(column))
    fits = [pc.fill_null(_fits(text, mark), True).to_numpy(False) for mark in _THOUSANDS]
    return int(max(fits, key=np.count_nonzero).argmin())


def _chosen(
    column: pd.Series, readings: dict[str, np.ndarray], certain: set[str], separator: str
) -> np.ndarray:
    first, *others = readings.values()
    if not others or np.array_equal(first, others[0], equal_nan=True):
        return first
    if len(certain) == 1:
        return readings[min(certain)]
    if separator != ";" and not column.str.contains(",").any():
        return readings["."]
    row = int((np.abs(first - others[0]) > 0).argmax())
    raise InputError(
        f"Column {column.name!r} has {column.iloc[row]!r} in data row {row + 1}, which could be "
        f"{first[row]:g} or {others[0][row]:g}: give the decimal mark with --decimal."
    )


def _readings(column: pd.Series, marks: str) -> dict[str, np.ndarray]:
    """Return a column's numbers under each decimal mark with which all its cells are numbers."""
    text = _cleaned(column)
    if pc.all(pc.is_in(text.drop_null(), pa.array(["true", "false"])), min_count=0).as_py():
        return dict.fromkeys(marks, _floats(pc.equal(text, "true")))
    text = _signed(text)
    return {
        mark: _floats(
            pc.replace_substring(pc.replace_substring_regex(text, _THOUSANDS[mark], ""), mark, ".")
        )
        for mark in marks
        # The first cells spare most columns a second pass.
        if all(pc.all(_fits(part, mark), min_count=0).as_py() for part in (text[:100], text))
    }


def _cleaned(column: pd.Series) -> pa.Array:
    text = pa.array(column, pa.string())
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pa.array(column.str.translate(_FULL_WIDTH), pa.string())
    text = pc.utf8_lower(pc.utf8_trim_whitespace(text))
    return pc.if_else(pc.is_in(text, pa.array(_NO_NUMBER)), None, text)


def _signed(text: pa.Array) -> pa.Array:
    """Write −5, (5) and 5- as -5, and drop the currency's sign if the column has just one."""
    sign = (
        re.search(_CURRENCY, text.drop_null()[0].as_py()) if text.null_count < len(text) else None
    )
    if sign:
        text = pc.replace_substring_regex(
            text, rf"[\s\pZ]*[{sign[0]}][\s\pZ]*", "", max_replacements=1
        )
    return pc.replace_substring_regex(text, r"^(?:−(.+)|\((.+)\)|(.+)-)$", r"-\1\2\3")


def _fits(text: pa.Array, mark: str) -> pa.Array:
    whole = rf"(\d+|[1-9]\d?\d?({_THOUSANDS[mark]}\d\d\d)+)"
    number = rf"({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"
    return pc.match_substring_regex(text, rf"^[-+]?({number}|inf|infinity)$")


def _floats(values: pa.Array) -> np.ndarray:
    return values.cast(pa.float64()).to_numpy(False)
