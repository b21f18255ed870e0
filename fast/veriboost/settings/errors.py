"""The error that bad input raises, and the warning that doubtful input gets."""

import os
import sys
import warnings
from collections.abc import Iterable
from contextvars import ContextVar
from functools import cache
from typing import Any

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
IS_QUIET: ContextVar[bool] = ContextVar("veriboost_is_quiet", default=False)


class XGBoostError(ValueError):
    """Input that cannot be used. The message names the cause and the place."""

    __module__ = "veriboost.core"


class DivergedError(XGBoostError):
    """Training cannot go on, because a gradient is no longer finite."""


def also(kind: type, message: str) -> XGBoostError:
    """Return an error that is also of the built-in class by which scripts catch it in xgboost."""
    return _joined_with(kind)(message)


@cache
def _joined_with(kind: type) -> Any:
    members = {"__module__": __name__, "__reduce__": lambda self: (also, (kind, str(self)))}
    return type(f"XGBoost{kind.__name__}", (XGBoostError, kind), members)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's own code that led here."""
    if IS_QUIET.get():
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def unknown_choice(what: str, value: object, known: Iterable[str]) -> XGBoostError:
    """The choices come in order of likeness to the value, which may be misspelt."""
    import difflib

    typed = str(value).lower()
    choices = sorted(known, key=lambda name: -difflib.SequenceMatcher(None, typed, name).ratio())
    return XGBoostError(f"{what} {value!r} is not supported; choose from {', '.join(choices)}.")


def invalid(name: str, wanted: str, value: object) -> XGBoostError:
    shown = " ".join(repr(value).split())
    return XGBoostError(f"{name} must be {wanted}, not {shown:.80}.")


def mistyped(name: str, wanted: str, value: object) -> XGBoostError:
    """Return `invalid` for a value that is not even of the right type."""
    return also(TypeError, str(invalid(name, wanted, value)))


def wrong_type(name: str, wanted: str, value: object) -> TypeError:
    """The module is named too, since xgboost's classes have the same names as ours."""
    kind = f"{type(value).__module__}.{type(value).__name__}"
    return TypeError(f"{name} must be {wanted}, not {kind.removeprefix('builtins.')}.")
