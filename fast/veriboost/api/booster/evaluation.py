"""Scores on evaluation sets, from built-in metrics and the user's own."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from veriboost.api.booster.snapshot import Snapshot
from veriboost.api.matrices.dmatrix import DMatrix, require_matrix
from veriboost.settings.errors import invalid, mistyped
from veriboost.settings.values import is_pair, listed

Evals = Iterable[tuple[DMatrix, str]]
CustomMetric = Callable[[np.ndarray, DMatrix], Any]
Score = tuple[str, str, Any]  # the set's name, the metric's name, and its value


def read_evals(
    evals: Any, require: Callable[[Any, str], Any] = require_matrix
) -> list[tuple[Any, str]]:
    """Check (matrix, name) pairs. `require` refuses a matrix of the wrong kind."""
    pairs = listed("evals", "(matrix, name) pairs", evals)
    for pair in pairs:
        if not (is_pair(pair) and isinstance(pair[1], str)):
            raise mistyped("Each item of evals", "a (matrix, name) pair", pair)
        require(pair[0], f"The evaluation set {pair[1]!r}")
    return pairs


def as_users_see(table: np.ndarray) -> np.ndarray:
    """Users see one output as a vector."""
    return table.ravel() if table.shape[1] == 1 else table


def built_in_scores(now: Snapshot, evals: Evals) -> list[Score]:
    return [(name, *score) for matrix, name in evals for score in now.evaluate(matrix, name)]


def custom_scores(
    now: Snapshot, evals: Evals, metric: CustomMetric | None, output_margin: bool
) -> list[Score]:
    scores: list[Score] = []
    if metric is None:
        return scores
    for matrix, name in evals:
        shown = now.margins_of(matrix, name)
        if not output_margin:
            shown = now.objective.predict(shown, now.predictor.n_threads)
        result = metric(as_users_see(shown), matrix)
        try:
            scores += [
                (name, str(label), float(_custom_text(now, float(value))))
                for label, value in (result if isinstance(result, list) else [result])
            ]
        except (TypeError, ValueError):
            raise invalid("A custom metric's result", "a (name, value) pair", result) from None
    return scores


def _custom_text(now: Snapshot, value: float) -> str:
    """xgboost passes a custom metric through this text, so early stopping sees no more of it."""
    return f"{value:f}" if now.model.dialect.rounds_custom_metrics else repr(value)


def score_line(
    now: Snapshot, evals: Evals, iteration: int, metric: CustomMetric | None, output_margin: bool
) -> str:
    built_in = built_in_scores(now, evals)
    custom = custom_scores(now, evals, metric, output_margin)
    parts = [f"{name}-{label}:{value:.17f}" for name, label, value in built_in]
    parts += [f"{name}-{label}:{_custom_text(now, value)}" for name, label, value in custom]
    return "\t".join([f"[{iteration}]", *parts])
