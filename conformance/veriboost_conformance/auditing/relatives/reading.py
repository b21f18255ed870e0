"""Bring a relative's model and data into the form that the audit takes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import InputError
from ...models import Model
from ...models.model import number
from ..inputs.data import Data, read_data
from . import losses
from .settings import Settings, read_settings

LIGHTGBM_ZERO = float(np.float32(1e-35))  # it reads anything this small as 0
OBJECTIVES = ("reg:squarederror", "binary:logistic", "multi:softprob")


def read_relative(
    model: Model, X: Any, y: Any, params: Mapping | None, arrays: dict[str, Any]
) -> tuple[Model, Data, Settings]:
    is_lightgbm = model.library == "LightGBM"
    if not is_lightgbm and arrays.get("base_margin") is not None:
        raise InputError("scikit-learn trains with no base margin.")
    if hasattr(X, "toarray"):  # to these libraries an absent entry is 0, and not missing
        X = X.toarray()
    if is_lightgbm and hasattr(X, "iloc") and X.ndim == 2:
        X = X.rename(columns=lambda name: str(name).replace(" ", "_"))
    data = read_data(model, X, y, **arrays)
    settings = read_settings(model, params, len(data))
    if is_lightgbm and model.objective in OBJECTIVES:
        data = _as_lightgbm_holds_it(data, model)
        if settings["boost_from_average"] and data.base_margin is None:
            return *_without_intercept_in_leaves(model, data, settings), settings
    return model, data, settings


def _as_lightgbm_holds_it(data: Data, model: Model) -> Data:
    def narrowed(values: np.ndarray) -> np.ndarray:
        return values.astype(np.float32).astype(np.float64)

    labels = narrowed(data.labels)
    return replace(
        data,
        features=np.where(np.abs(data.features) <= LIGHTGBM_ZERO, 0.0, data.features),
        labels=(labels > 0) * 1.0 if model.objective == "binary:logistic" else labels,
        weights=None if data.weights is None else narrowed(data.weights),
    )


def _without_intercept_in_leaves(
    model: Model, data: Data, settings: Settings
) -> tuple[Model, Data]:
    """LightGBM stores no intercept, so a wrong one shows as wrong leaves."""
    intercept = losses.intercept(model, data, settings)[0]
    first, later = model.trees[: model.n_outputs], model.trees[model.n_outputs :]
    first = [replace(tree, value=tree.value - intercept[tree.output]) for tree in first]
    own = f", {number(intercept[0])}," if model.n_outputs == 1 else ""
    note = (
        f"LightGBM adds its intercept{own} to the first round's leaves. "
        "It was worked out from the data, and they are shown without it."
    )
    model = replace(model, trees=first + later, intercept=intercept)
    return model, replace(data, notes=[*data.notes, note])
