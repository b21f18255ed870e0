"""The default dialect: that of the installed xgboost, which is looked up but never imported."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import metadata

DISTRIBUTION_NAMES = ["xgboost", "xgboost-cpu", "xgboost-cu12", "xgboost-cu13", "amd-xgboost"]
ALREADY_WARNED_OF: set[str] = set()


def installed_version() -> str | None:
    """Return the version of the first xgboost on the import path."""
    for folder in sys.path:
        here: list[metadata.Distribution] = []
        for name in DISTRIBUTION_NAMES:
            here += metadata.distributions(name=name, path=[folder])
        if len(here) > 1:  # one has overwritten the others, and only its files tell which
            return here[0].locate_file("xgboost/VERSION").read_text().strip()
        if here:
            return here[0].version
    return None


def release_of(version: str) -> list[int]:
    """Return the first two numbers of a version."""
    return [int(number) for number in version.split(".")[:2]]


def default_dialect(releases: Sequence[str]) -> str:
    """Choose among the releases that have a dialect, which are listed from old to new."""
    if stated := os.environ.get("VERIBOOST_DIALECT"):
        return stated
    version = installed_version()
    if version is None:
        return releases[-1]
    not_older = [name for name in releases if release_of(name) >= release_of(version)]
    nearest = not_older[0] if not_older else releases[-1]
    if release_of(nearest) != release_of(version) and version not in ALREADY_WARNED_OF:
        ALREADY_WARNED_OF.add(version)
        message = f"The installed xgboost {version} has no dialect; using the nearest, {nearest}."
        warnings.warn(message, stacklevel=1)
    return nearest
