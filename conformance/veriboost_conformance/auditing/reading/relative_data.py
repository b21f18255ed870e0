"""Bring a model of LightGBM or scikit-learn, and its data, into the form that the audit takes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import InputError
from ...models.model import Model, number
from ..inputs import Data, RelativeParameters
from ..relatives import losses
from ..relatives.bins import LIGHTGBM_ZERO
from .data import read_data
from .relative_parameters import read_relative_parameters

OBJECTIVES = ("reg:squarederror", "binary:logistic", "multi:softprob")


def read_relative(
    model: Model, X: Any, y: Any, params: Mapping | None, arrays: dict[str, Any]
) -> tuple[Model, Data, RelativeParameters]:
    is_lightgbm = model.library == "LightGBM"
    if not is_lightgbm and arrays.get("base_margin") is not None:
        raise InputError("scikit-learn trains with no base margin.")
    if hasattr(X, "toarray"):  # to these libraries an absent entry is 0, and not missing
        X = X.toarray()
    if is_lightgbm and hasattr(X, "iloc") and X.ndim == 2:
        X = X.rename(columns=lambda name: str(name).replace(" ", "_"))
    data = read_data(model, X, y, **arrays)
    settings = read_relative_parameters(model, params, len(data))
    if is_lightgbm and model.objective in OBJECTIVES:
        data = _as_lightgbm_holds_it(data, model)
        if settings["boost_from_average"] and data.base_margin is None and data.has_labels:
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
    model: Model, data: Data, settings: RelativeParameters
) -> tuple[Model, Data]:
    """Take the intercept out of the first leaves. None is stored, so a wrong one shows there."""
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
