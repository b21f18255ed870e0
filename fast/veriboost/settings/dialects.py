"""The rules that differ between xgboost releases."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    """One release's way of computing a model."""

    name: str
    version: tuple[int, int, int]  # as written in a model file


DIALECTS = {
    "3.2": Dialect("3.2", (3, 2, 0)),
    "3.4": Dialect("3.4", (3, 4, 1)),
    "3.5": Dialect("3.5", (3, 5, 0)),
}
