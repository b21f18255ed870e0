"""The relatives' intercepts and gradients. Both work in float64, and round g and h to float32."""

import numpy as np
from scipy.special import expit, logit, softmax

from ...models import Model
from ..inputs import Data, RelativeParameters
from ..rounded import TINY, UNIT

DOUBLE = 2.0**-52  # one float64 rounding of theirs, and one of ours


def intercept(model: Model, data: Data, settings: RelativeParameters) -> tuple[np.ndarray, float]:
    """Return the best constant margins, and how far another order of addition can move them."""
    labels = _targets(model, data)
    means = np.average(labels, axis=0, weights=data.weights)
    error = (len(data) + 16) * DOUBLE
    if model.objective == "reg:squarederror":
        return means, error * float(np.abs(labels).max())
    floor = 1e-15 if settings.is_lightgbm else DOUBLE * (1 if model.n_outputs > 1 else 10)
    shares = np.clip(means, floor, 1 - floor)
    if model.n_outputs == 1:
        return logit(shares), 16 * error / max(1 - shares[0], 1 / len(data))
    logs = np.log(shares)
    return logs if settings.is_lightgbm else logs - logs.mean(), 16 * error


def _targets(model: Model, data: Data) -> np.ndarray:
    if model.n_outputs == 1:
        return data.labels
    return (data.labels == np.arange(model.n_outputs)).astype(np.float64)


def terms(
    model: Model, data: Data, settings: RelativeParameters, margins: np.ndarray, margin_error: float
) -> np.ndarray:
    """Return, by output and row: g, h and the error of each, as float32."""
    weights = _weights(model, data, settings)
    if model.objective == "reg:squarederror":
        prediction, curvature = margins, np.ones_like(margins)
        g_error, h_error = margin_error * weights, 0.0 * weights
    else:
        prediction = softmax(margins, axis=1) if model.n_outputs > 1 else expit(margins)
        curvature = prediction * (1 - prediction)
        if settings.is_lightgbm and model.n_outputs > 1:
            curvature *= model.n_outputs / (model.n_outputs - 1)
        # Neither g nor h moves faster than the margins do.
        g_error = h_error = (margin_error + (model.n_outputs + 8) * DOUBLE) * weights
    g, h = (prediction - _targets(model, data)) * weights, curvature * weights
    h_rounding = 0.0 if model.objective == "reg:squarederror" else 2 * UNIT * h + TINY
    parts = g, h, g_error + 2 * UNIT * np.abs(g) + TINY, h_error + h_rounding
    stacked = np.stack([part.T for part in np.broadcast_arrays(*parts)], axis=2)
    return stacked.astype(np.float32, "C")


def _weights(model: Model, data: Data, settings: RelativeParameters) -> np.ndarray:
    """Return the rows' weights for the gradients, which include LightGBM's for the classes."""
    weights = np.ones((len(data), 1)) if data.weights is None else data.weights[:, None]
    if not (settings.is_lightgbm and model.objective == "binary:logistic"):
        return weights
    classes = data.labels.astype(int)
    sizes = np.bincount(classes.ravel(), minlength=2)
    balance = sizes.max() / sizes if settings["is_unbalance"] and sizes.all() else np.ones(2)
    return weights * (balance * [1, settings["scale_pos_weight"]])[classes]
