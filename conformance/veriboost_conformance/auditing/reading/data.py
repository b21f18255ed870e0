"""Read the labels, weights, margins and queries, and check them before any kernel sees them."""

from functools import cache
from typing import Any

import numpy as np

from ...errors import InputError
from ...models import Model
from ..inputs import Data, refuse_rows
from ..objectives import OBJECTIVES
from ..rounded import FLOAT32_MAX
from .features import numbers, read_features
from .pipelines import transformed

ROW_KEYWORDS = ("sample_weight", "base_margin", "qid", "label_bounds")


def read_data(
    model: Model,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    base_margin: Any = None,
    qid: Any = None,
    label_bounds: Any = None,
    missing: Any = None,
    is_whole: bool = True,
    needs_labels: bool = True,
) -> Data:
    """Return the training data. `is_whole` is False for one partition of a Dask collection."""
    features, notes = read_features(X, model, missing)
    n_rows = len(features)
    if y is None and label_bounds is None and not needs_labels:
        labels = np.empty((n_rows, 0))
    elif model.objective == "survival:aft":
        labels = _label_bounds(label_bounds, n_rows)
    elif label_bounds is not None:
        raise InputError(f"label_bounds belong to survival:aft, not to {model.objective}.")
    else:
        labels = _labels(y, model, n_rows)
    starts = np.array([0, n_rows]) if qid is None else _query_starts(qid, n_rows)
    weights = None
    if sample_weight is not None:
        weights = _weights(sample_weight, starts, model.objective.startswith("rank:"))
        if is_whole and not weights.astype(np.float32).any():
            raise InputError("Every weight is 0.")
    if base_margin is not None:
        base_margin = _per_row(base_margin, "base_margin", n_rows, model.n_outputs)
    unrounded = cache(lambda: read_features(X, model, missing, wide=True)[0])
    return Data(features, labels, weights, base_margin, starts, notes, unrounded=unrounded)


def read_held_out(model: Model, eval_set: Any, missing: Any) -> Data:
    """Read (X, y) or (X, y, keywords), or the last of a list of them, as `fit` watches that."""
    is_list = isinstance(eval_set, list) and eval_set and all(type(e) is tuple for e in eval_set)
    given = eval_set[-1] if is_list else eval_set
    X, y, *more = (
        given if isinstance(given, tuple | list) and len(given) in (2, 3) else (None, None, 0)
    )
    keywords = more[0] if more else {}
    if not isinstance(keywords, dict) or not keywords.keys() <= set(ROW_KEYWORDS):
        raise InputError(
            f"eval_set must be (X, y), or (X, y, a dict with any of {', '.join(ROW_KEYWORDS)})."
        )
    try:
        return read_data(model, transformed(model, X), y, missing=missing, **keywords)
    except InputError as error:
        raise InputError(f"In eval_set: {error}") from None


def _per_row(
    values: Any, name: str, n_rows: int, width: int, most: float = FLOAT32_MAX
) -> np.ndarray:
    """Return a table of this shape whose values are at most `most` in size."""
    array = numbers(values, name)
    table = array[:, None] if array.ndim == 1 else array
    if table.ndim != 2 or len(table) != n_rows or table.shape[1] != width:
        wanted = (n_rows,) if width == 1 else (n_rows, width)
        raise InputError(f"{name} has shape {array.shape}, but {wanted} is needed.")
    refuse_rows(~(np.abs(table) <= most), table, name, "a finite float32")
    return table


def _labels(y: Any, model: Model, n_rows: int) -> np.ndarray:
    if y is None:
        raise InputError("The audit needs the labels that the model was trained on.")
    if model.classes:
        y = _class_codes(np.asarray(y), model.classes)
    objective = OBJECTIVES.get(model.objective)
    shared = objective.shares_label if objective else numbers(y, "The label").ndim == 1
    return _per_row(y, "The label", n_rows, 1 if shared else model.n_outputs)


def _class_codes(labels: np.ndarray, classes: tuple) -> np.ndarray:
    code_of = {label: code for code, label in enumerate(classes)}
    codes = np.array([code_of.get(label, -1) for label in labels.ravel().tolist()])
    codes = codes.reshape(labels.shape)
    refuse_rows(codes < 0, labels, "The label", "one of the estimator's classes")
    return codes


def _label_bounds(bounds: Any, n_rows: int) -> np.ndarray:
    if not isinstance(bounds, tuple | list) or len(bounds) != 2:
        raise InputError("A survival:aft model needs a pair of label bounds: lower and upper.")
    lower = _per_row(bounds[0], "The lower label bound", n_rows, 1)
    upper = _per_row(bounds[1], "The upper label bound", n_rows, 1, most=np.inf)
    refuse_rows(upper < lower, upper, "The upper label bound", "at least the lower one")
    return np.hstack([lower, upper])


def _query_starts(qid: Any, n_rows: int) -> np.ndarray:
    ids = _per_row(qid, "qid", n_rows, 1)[:, 0]
    steps = np.diff(ids, prepend=-np.inf)
    refuse_rows(steps < 0, ids, "qid", "in rising order")
    return np.append(np.flatnonzero(steps), n_rows)


def _weights(given: Any, query_starts: np.ndarray, per_query: bool) -> np.ndarray:
    """Return each row's weight. A ranking has one per query, given once or on each of its rows."""
    sizes = np.diff(query_starts)
    weights = numbers(given, "The weight")
    if per_query and weights.shape == sizes.shape:
        weights = np.repeat(weights, sizes)
    weights = _per_row(weights, "The weight", int(query_starts[-1]), 1)[:, 0]
    refuse_rows(weights < 0, weights, "The weight", "at least 0")
    if per_query:
        uneven = weights != np.repeat(weights[query_starts[:-1]], sizes)
        refuse_rows(uneven, weights, "The weight", "the same throughout a query")
    return weights
