"""Match the names in a file to those on the command line and in the model."""

import difflib
import unicodedata
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

from ...errors import InputError

# Word processors curl quotes and stretch dashes, and LightGBM saves a space as _.
_PLAIN_MARKS = str.maketrans("‘’“”–—_", "''\"\"-- ")


def quoted(names: Sequence[Any], most: int = 30) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"{name!r:.80}" for name in names[:most]) + rest


def folded(name: object) -> str:
    """Drop the differences of case, Unicode form, spacing and typography."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return " ".join(text.translate(_PLAIN_MARKS).split())


def match_columns(names: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Return the column that each name stands for, where there is one."""
    exact = set(names) & set(columns)
    others = _grouped([column for column in columns if column not in exact], folded)
    matches = {name: name for name in exact}
    for name in names:
        candidates = [] if name in exact else others.get(folded(name), [])
        if len(candidates) > 1:
            raise InputError(f"{name!r} could be any of the columns {quoted(candidates)}.")
        if candidates:
            matches[name] = candidates[0]
    return matches


def find_column(name: str, columns: Sequence[str], place: object) -> str:
    if matches := match_columns([name], columns):
        return matches[name]
    plain = {folded(column): column for column in columns}
    if nearest := difflib.get_close_matches(folded(name), list(plain), n=1):
        hint = f"the nearest is {plain[nearest[0]]!r}"
    else:
        hint = f"it has {quoted(columns) or 'none'}"
    raise InputError(f"{place} has no column {name!r}; {hint}.")


def match_categories(found: Sequence[Any], known: Sequence[Any], missing: Sequence[str]) -> list:
    """Spell each category as the model does, if just one of the model's reads the same.

    A marker for missing values gives None, unless the model has a category of that very name.
    """
    readings = [(read, _grouped(known, read)) for read in (str, _trimmed, _number, folded)]

    def match(name: Any) -> Any:
        for read, groups in readings:
            if len(same := groups.get(read(name), [])) == 1:
                return same[0]
            if read is _trimmed and _trimmed(name) in missing:
                return None
        return name

    return [match(name) for name in found]


def _grouped(names: Sequence[Any], read: Any) -> dict[Any, list]:
    groups: dict[Any, list] = {}
    for name in names:
        groups.setdefault(read(name), []).append(name)
    return groups


def _trimmed(name: object) -> str:
    return unicodedata.normalize("NFC", str(name)).strip()


def _number(name: object) -> str | Decimal:
    """A spreadsheet turns 01 into 1, and a gap in the column makes pandas write it as 1.0."""
    text = _trimmed(name)
    try:
        number = Decimal(text.replace(",0", ".0") if text.endswith(",0") else text)
    except InvalidOperation:
        return text
    return number if number.is_finite() else text
