"""Digests of the source files that a kernel is compiled from.

Each file is read once, when the first kernel that needs it is defined. The digests therefore
describe the code in memory, even after an upgrade has replaced the files.
"""

import hashlib
import os
import re
from functools import cache
from typing import NamedTuple

_SITE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_IMPORT = re.compile(rb"\n(?:from|import) (veriboost\.[\w.]+)")


class Source(NamedTuple):
    """What is remembered of one source file."""

    digest: str
    imports: frozenset[str]  # those of the engine's modules


def _read(module: str) -> Source:
    path = os.path.join(_SITE, *module.split("."))
    if os.path.isdir(path):
        names = [name.removesuffix(".py") for name in os.listdir(path) if name.endswith(".py")]
        return Source("", frozenset(f"{module}.{name}" for name in names))
    with open(f"{path}.py", "rb", buffering=0) as file:
        text = file.read()
    imports = frozenset(map(bytes.decode, _IMPORT.findall(text)))
    return Source(hashlib.sha256(text).hexdigest(), imports)


_remembered = cache(_read)


@cache
def _with_imports(module: str) -> set[str]:
    found, newest = set[str](), {module}
    while newest:
        found |= newest
        newest = {name for each in newest for name in _remembered(each).imports} - found
    return found


@cache
def digest(module: str) -> str:
    """Return one digest of a module and all that it imports, as they were at the first call."""
    digests = sorted(_remembered(name).digest for name in _with_imports(module))
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def have_changed(module: str) -> bool:
    """Say whether the files are no longer those that `digest` describes."""
    try:
        return any(_read(name) != _remembered(name) for name in _with_imports(module))
    except OSError:
        return True
