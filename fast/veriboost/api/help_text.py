"""The descriptions of parameters that `help` shows, made from the table in `settings.params`."""

import inspect
import textwrap
from collections.abc import Iterable
from functools import cache
from typing import Any

from veriboost.objectives import METRICS, OBJECTIVES
from veriboost.settings.params import PAIRS_NOT_SET, PARAMETERS
from veriboost.settings.parsing import ALIASES


def describe(name: str, spellings: Iterable[str] = (), default: Any = None) -> str:
    """Return one parameter's entry in numpydoc's form, under these names or all that it has."""
    default = PARAMETERS[name].default if default is None else default
    names = spellings or [name, *(alias for alias in ALIASES if ALIASES[alias] == name)]
    is_unset = default in (None, (), PAIRS_NOT_SET)
    heading = ", ".join(names) + (" : optional" if is_unset else f" : default={default!r}")
    return f"{heading}\n{_meaning(name)}"


@cache  # every estimator asks, as it is imported
def _meaning(name: str) -> str:
    choices = {"objective": list(OBJECTIVES), "eval_metric": list(METRICS)}.get(name)
    listed = f" One of: {', '.join(choices)}." if choices else ""
    return textwrap.indent(textwrap.fill(PARAMETERS[name].metadata["meaning"] + listed, 84), "    ")


def append_section(documented: Any, title: str, entries: Iterable[str]) -> None:
    """Add a section to the docstring of a function or a class."""
    head = inspect.cleandoc(documented.__doc__ or "")
    documented.__doc__ = "\n".join([head, "", title, "-" * len(title), *entries])
