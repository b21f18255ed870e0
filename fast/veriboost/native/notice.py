"""Telling whoever is watching why a first call takes seconds."""

import sys
from contextlib import suppress

_has_announced = False


def announce_compiling() -> None:
    """Write one line in a process's life, if standard error is a terminal or a notebook."""
    # Imported here, or every change of a setting's source would outdate the compile cache.
    from veriboost.settings.config import get_config

    global _has_announced
    if _has_announced or get_config()["verbosity"] == 0:
        return
    with suppress(AttributeError, OSError, ValueError):  # there is no stream, or it is closed
        if sys.stderr.isatty() or in_notebook():
            _has_announced = True
            sys.stderr.write("veriboost is compiling for this machine, which takes some seconds.\n")
            sys.stderr.flush()


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
