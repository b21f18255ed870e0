"""What every picture needs."""

import importlib
from typing import Any

from veriboost.api.booster.booster import Booster
from veriboost.settings.errors import invalid, mistyped


def library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(f"This needs {name}; install veriboost's extra 'plot'.") from error


def axes(ax: Any, size: tuple[float, float] | None = None) -> Any:
    """The user's axes, or those of a new figure."""
    if ax is None:
        return library("matplotlib.pyplot").subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, library("matplotlib.axes").Axes):
        raise invalid("ax", "one matplotlib Axes", ax)
    return ax


def booster_of(model: Any) -> Booster:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    if not isinstance(booster, Booster):
        raise mistyped("The model to draw", "a veriboost Booster or estimator", model)
    return booster
