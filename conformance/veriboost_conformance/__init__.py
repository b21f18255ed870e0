"""Check boosted-tree models against each other, their data and their converted copies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError
from .report import Finding, Report, Verdict

if TYPE_CHECKING:
    from .auditing import audit
    from .comparing import compare
    from .explaining import explain
    from .porting import check_port

__all__ = [
    "Finding",
    "InputError",
    "Report",
    "Verdict",
    "audit",
    "check_port",
    "compare",
    "explain",
]

# Imported on first use, so that the command line starts without numpy and numba.
_LAZY = {
    "audit": ".auditing",
    "compare": ".comparing",
    "explain": ".explaining",
    "check_port": ".porting",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)
