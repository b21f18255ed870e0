"""Which xgboost is installed, read from package metadata: importing it would outlast a fit."""

import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

from veriboost.settings.dialects import DIALECTS
from veriboost.settings.errors import warn

# Each of these installs the package `xgboost`.
_DISTRIBUTIONS = ("xgboost", "xgboost-cpu", "xgboost-cu12", "xgboost-cu13", "amd-xgboost")


@cache
def installed_release() -> tuple[int, ...] | None:
    """Return the major and minor version of the xgboost that `import xgboost` would find."""
    from importlib import metadata

    for folder in sys.path:
        found = [
            distribution
            for name in _DISTRIBUTIONS
            for distribution in metadata.distributions(name=name, path=[folder])
        ]
        if found:
            # Distributions in one folder overwrite each other, and the last leaves its VERSION.
            stamp = Path(str(found[0].locate_file("xgboost/VERSION")))
            version = stamp.read_text() if found[1:] and stamp.is_file() else _version(found[0])
            return tuple(int(part) for part in version.split(".")[:2])
    return None


def _version(distribution: Any) -> str:
    """The `version` attribute would import the whole `email` package to parse this one line."""
    line = re.search(r"^Version: (.+)", distribution.read_text("METADATA") or "", re.MULTILINE)
    return line[1] if line else distribution.version


def installed_dialect() -> str:
    """Return the installed release's dialect, or else the next one after it, or else the newest."""
    release = installed_release()
    later = [name for name, known in DIALECTS.items() if release and known.version[:2] >= release]
    return later[0] if later else list(DIALECTS)[-1]


@cache
def warn_once_unless_release_has_dialect() -> None:
    release, dialect = installed_release(), installed_dialect()
    if release and release != DIALECTS[dialect].version[:2]:
        warn(
            f"The installed xgboost {release[0]}.{release[1]} has no dialect, so models follow "
            f"the nearest, {dialect}, and may differ from its own. State `dialect` to choose one."
        )
