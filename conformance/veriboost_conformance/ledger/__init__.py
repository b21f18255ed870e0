"""Where xgboost is known to be wrong: each case with its cause, versions and smallest example."""

from typing import Any

from . import defects, quirks  # noqa: F401  (importing them fills ENTRIES)
from .entry import ENTRIES, Entry

__all__ = ["ENTRIES", "Entry", "excuse_for"]


def excuse_for(claim: str, implementation: str, dialect: str | None, example: Any) -> Entry | None:
    """Find the entry that accounts for a property's failure on this example, if there is one."""
    for entry in ENTRIES:
        has_it = dialect in entry.dialects and (
            entry.kind == "quirk" or implementation == "xgboost"
        )
        if has_it and claim in entry.excuses and entry.excuses[claim](example):
            return entry
    return None
