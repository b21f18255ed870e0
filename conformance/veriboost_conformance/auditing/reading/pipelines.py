"""Send raw data through the steps that come before the model in a fitted Pipeline."""

import warnings
from typing import Any

import numpy as np

from ...errors import InputError
from ...models import Model
from .features import read_features


def transformed(model: Model, X: Any) -> Any:
    """Return what the trees see when the pipeline predicts."""
    try:
        return X if model.steps is None else model.steps.transform(X)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"The pipeline's steps cannot transform this data: {reason}.") from error


def as_in_training(model: Model, X: Any, y: Any) -> Any:
    """Return what the trees saw when the pipeline was fitted.

    That is the result of `fit_transform`, which for a step such as TargetEncoder is not that of
    `transform`. Only fitting a copy of the steps shows this, and gives those values again.
    """
    table = transformed(model, X)
    refitted = None if model.steps is None or y is None else _refitted(model, X, y)
    if refitted is None or _same(model, *refitted):
        return table
    seen, later = refitted
    again = _refitted(model, X, y)
    if again and _same(model, seen, again[0]) and _same(model, later, table):
        return seen
    raise InputError(
        "The pipeline's steps change the training rows in a way that cannot be repeated: "
        "they were fitted to other data, or a step has no fixed random_state."
    )


def _refitted(model: Model, X: Any, y: Any) -> tuple[Any, Any] | None:
    """Return what a copy of the steps gives while it is fitted, and what it gives afterwards."""
    from sklearn.base import clone

    try:
        with warnings.catch_warnings(action="ignore"):
            copy = clone(model.steps)
            return copy.fit_transform(X, y), copy.transform(X)
    except Exception:  # a step may be anyone's code, or have been fitted beforehand
        return None


def _same(model: Model, *tables: Any) -> bool:
    try:
        first, second = (read_features(table, model, None)[0] for table in tables)
    except InputError:  # steps that are fitted to other rows may give other columns
        return True
    return np.array_equal(first, second, equal_nan=True)
