"""Copies functions from the reference into the guide. cog calls `listing` from the pages."""

import inspect
import pkgutil
import re
import textwrap

import cog


def shortened(name: str) -> str:
    """Return a definition's source, with each docstring cut to its first line."""
    source = inspect.getsource(pkgutil.resolve_name(f"veriboost_reference.{name}"))
    return re.sub(r'"""([^\n]*?)(\n.*?)?"""', r'"""\1"""', textwrap.dedent(source), flags=re.DOTALL)


def listing(names: str) -> None:
    cog.out("```python\n" + "\n\n".join(map(shortened, names.split())) + "```\n")
