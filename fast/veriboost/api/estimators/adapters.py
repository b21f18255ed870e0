"""From scikit-learn's conventions for fitting to those of `train`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from veriboost.api.booster.booster import CustomObjective
from veriboost.api.booster.evaluation import CustomMetric
from veriboost.api.matrices.dmatrix import DMatrix
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError, invalid
from veriboost.settings.values import is_pair, listed

# For arguments of DMatrix, the two that `fit` has: for the training data, and for all eval_sets.
_ROW_ARGUMENTS = {
    "weight": ("sample_weight", "sample_weight_eval_set"),
    "base_margin": ("base_margin", "base_margin_eval_set"),
    "group": ("group", "eval_group"),
    "qid": ("qid", "eval_qid"),
}


def as_objective(function: Callable[..., Any]) -> CustomObjective:
    """Adapt `function(y_true, margins)`, which may also take `sample_weight`."""
    takes_weights = "sample_weight" in inspect.signature(function).parameters

    def objective(margins: np.ndarray, matrix: DMatrix) -> Any:
        weights = _weights_of(matrix)
        if weights and not takes_weights:
            raise XGBoostError("With weights, a custom objective needs a sample_weight argument.")
        return function(matrix.get_label(), margins, **weights)

    return objective


def _each(eval_metric: Any) -> list[Any]:
    return list(eval_metric) if isinstance(eval_metric, list | tuple) else [eval_metric]


def built_in_metrics(eval_metric: Any) -> Any:
    """An estimator's `eval_metric` without its functions."""
    if not any(map(callable, _each(eval_metric))):
        return eval_metric
    return [item for item in _each(eval_metric) if not callable(item)] or None


def as_metric(eval_metric: Any, dialect: Dialect) -> CustomMetric | None:
    """One custom metric that stands for each `f(y_true, y_pred)` in `eval_metric`."""
    functions = list(filter(callable, _each(eval_metric)))
    names = list(map(_name_of, functions))
    if len(set(names)) < len(names):  # their scores would be mixed in one list
        raise XGBoostError(f"The functions in eval_metric need distinct names, not {names}.")

    def metric(predictions: np.ndarray, matrix: DMatrix) -> list[tuple[str, float]]:
        return [(_name_of(f), _score(f, predictions, matrix, dialect)) for f in functions]

    return metric if functions else None


def _name_of(function: Any) -> str:
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)


def _weights_of(matrix: DMatrix) -> dict[str, np.ndarray]:
    weights = matrix.get_weight()
    return {"sample_weight": weights} if weights.size else {}


def _score(
    function: Callable[..., Any], predictions: np.ndarray, matrix: DMatrix, dialect: Dialect
) -> float:
    """The function's value, or with queries its mean over them."""
    labels, starts = matrix.get_label(), matrix.get_uint_info("group_ptr")
    if not starts.size:
        return _as_number(function(labels, predictions, **_weights_of(matrix)))
    queries = zip(np.split(labels, starts[1:-1]), np.split(predictions, starts[1:-1]), strict=True)
    scores = [_as_number(function(y, p)) if len(y) > 1 else 1.0 for y, p in queries]
    weights = matrix.get_group() if dialect.weighs_queries_by_size else matrix.get_weight()
    return float(np.average(scores, weights=weights if weights.size else None))


def _as_number(score: Any) -> float:
    try:
        return float(score)
    except (TypeError, ValueError):
        raise invalid("The result of an estimator's eval_metric", "one number", score) from None


def matrix_arguments(given: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Turn the arguments of `fit` into those of a DMatrix, for training and for each eval_set."""
    pairs = listed("eval_set", "(X, y) pairs", given["eval_set"])
    if not all(map(is_pair, pairs)):
        raise XGBoostError("eval_set must be a list of (X, y) pairs.")
    training, *sets = ({"data": X, "label": y} for X, y in [(given["X"], given["y"]), *pairs])
    for argument, (own, name) in _ROW_ARGUMENTS.items():
        if own not in given:
            continue
        each = [None] * len(sets) if given[name] is None else listed(name, "arrays", given[name])
        if len(each) != len(sets):
            raise XGBoostError(f"{name} has {len(each)} entries, but eval_set has {len(sets)}.")
        for arguments, value in zip([training, *sets], [given[own], *each], strict=True):
            arguments[argument] = value
    return training, sets
