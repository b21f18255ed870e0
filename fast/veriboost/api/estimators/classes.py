"""Class labels of any type, and the numbers from 0 that a booster learns."""

import json
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from veriboost.api.inputs.features import is_sparse
from veriboost.api.inputs.numbers import as_array
from veriboost.api.inputs.rows import refuse_rows
from veriboost.model.ensemble import Model
from veriboost.settings.errors import XGBoostError, warn

# In a model file, the labels if they are not 0, 1, 2, ...
ATTRIBUTE = "veriboost_classes"


def read_labels(y: Any) -> np.ndarray:
    """A vector of labels, or a table of several yes-or-no labels for each row."""
    labels = as_array(y.toarray() if is_sparse(y) else y, "y")
    if labels.dtype.kind == "c":
        raise XGBoostError(f"Complex data not supported: y has type {labels.dtype}.")
    if labels.ndim == 2 and labels.shape[1] == 1:
        warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning)
        return labels.ravel()
    if labels.ndim not in (1, 2):
        raise XGBoostError(f"y must have one or two dimensions, but has shape {labels.shape}.")
    return labels


def find_classes(labels: np.ndarray) -> np.ndarray:
    if labels.dtype == object:
        found = set(labels.tolist())  # far quicker than sorting every string
        if not all(isinstance(label, str) for label in found):
            return find_classes(_as_numbers(labels))
        return np.array(sorted(found), object)
    if labels.dtype.kind not in "biufUT":
        raise XGBoostError(f"Unknown label type: {labels.dtype}; use strings or whole numbers.")
    classes = np.unique(labels)
    if labels.dtype.kind == "f":
        refuse_rows(~np.isfinite(labels), labels, "The label of row {row} is {value}.")
        message = "Unknown label type: continuous. Row {row} has {value}, which is not a class."
        refuse_rows(labels != np.floor(labels), labels, message)
    return classes


def _as_numbers(labels: np.ndarray) -> np.ndarray:
    kind = str if isinstance(labels[0], str) else int | float | np.number | np.bool_
    wrong = np.array([not isinstance(label, kind) for label in labels])
    refuse_rows(wrong, labels.astype(str), "Unknown label type: row {row} has {value}.")
    return np.array(labels.tolist())


def are_numbers_from_zero(classes: np.ndarray) -> bool:
    return classes.dtype.kind in "biuf" and np.array_equal(classes, np.arange(len(classes)))


def encode(labels: np.ndarray, classes: np.ndarray, where: str) -> np.ndarray:
    if labels.dtype == object or (labels.dtype.kind in "UT") != (classes.dtype.kind in "OUT"):
        known = {label: code for code, label in enumerate(classes.tolist())}
        codes = np.array([known.get(label, -1) for label in labels.tolist()], np.intp)
        unseen = codes < 0
    else:
        ordered = classes.astype(str) if classes.dtype == object else classes
        codes = ordered.searchsorted(labels)
        unseen = ordered.take(codes, mode="clip") != labels
    if unseen.any():
        row = unseen.argmax()
        raise XGBoostError(
            f"Row {row} of {where} has the label {labels.tolist()[row]!r}, "
            f"which is not among the classes {classes.tolist()!r:.200}."
        )
    return codes


def to_attribute(classes: np.ndarray) -> str | None:
    return None if are_numbers_from_zero(classes) else json.dumps(classes.tolist())


def classes_of(model: Model) -> np.ndarray:
    n_classes = max(model.objective.num_class, 2)
    stored = model.attributes.get(ATTRIBUTE)
    return np.arange(n_classes) if stored is None else _from_attribute(stored, n_classes)


@lru_cache(maxsize=16)
def _from_attribute(stored: str, n_classes: int) -> np.ndarray:
    try:
        labels = json.loads(stored)
    except (ValueError, RecursionError):
        labels = None
    kinds = set(map(type, labels)) if isinstance(labels, list) else set()
    if len(kinds) != 1 or not kinds <= {str, int, float, bool} or len(labels) > n_classes:
        raise XGBoostError(f"The model's attribute {ATTRIBUTE} does not list its classes.")
    classes = np.array(labels, object if str in kinds else None)
    classes.flags.writeable = False
    return classes
