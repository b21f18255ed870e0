"""Where xgboost is known to be wrong: each case with its cause, versions and smallest example."""

from . import defects, quirks  # noqa: F401  (importing them fills ENTRIES)
from .entry import ENTRIES, Entry

__all__ = ["ENTRIES", "Entry"]
