"""Measure how far two models' predictions lie apart."""

import numpy as np

from ..errors import InputError
from .results import PredictionChange


def prediction_change(one: np.ndarray, other: np.ndarray, objectives: set[str]) -> PredictionChange:
    """Compare two tables of predictions, by row and output."""
    if one.shape != other.shape:
        raise InputError(f"The models predict {one.shape[1]} and {other.shape[1]} numbers a row.")
    same = (one == other) | (np.isnan(one) & np.isnan(other))
    with np.errstate(invalid="ignore"):
        gaps = np.where(same, 0, np.abs(one.astype(np.float64) - other)).max(axis=1)
    classes = None
    if objectives == {"multi:softprob"}:
        classes = float(np.mean(one.argmax(axis=1) != other.argmax(axis=1)))
    elif objectives == {"binary:logistic"}:
        classes = float(np.mean(((one > 0.5) != (other > 0.5)).any(axis=1)))
    rows = float(np.mean(gaps != 0))
    return PredictionChange(rows, float(gaps.max()), int(gaps.argmax()), classes, len(gaps))
