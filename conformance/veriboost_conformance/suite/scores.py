"""Training with evaluation sets, and the scores that it gives."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..reference_calls import reference_dataset
from .implementations import LIBRARIES, fit_built_in
from .problem import Problem


def train_with_evals(name: str, problem: Problem, **keywords: Any) -> Any:
    """Train a built-in implementation with two evaluation sets, and return its own model.

    The second set has the same rows against other labels, so a model soon stops improving on it.
    """
    data = problem.data
    other = data if data.labels is None else replace(data, labels=np.roll(data.labels, 1, axis=0))
    if name == "reference":
        sets = [reference_dataset(data), reference_dataset(other)]
    else:
        sets = [data.dmatrix(LIBRARIES[name]), other.dmatrix(LIBRARIES[name])]
        keywords["verbose_eval"] = False
    evals = list(zip(sets, ["train", "held_out"], strict=True))
    return fit_built_in(name, problem, evals=evals, **keywords).native


def scores_of(name: str, problem: Problem) -> dict[str, np.ndarray]:
    """Return each metric's values, by evaluation set and then by round."""
    history: dict[str, dict[str, list[float]]] = {}
    if name == "reference":
        history = train_with_evals(name, problem).evals_result
    else:
        train_with_evals(name, problem, evals_result=history)
    first, second = history["train"], history["held_out"]
    return {metric: np.array([first[metric], second[metric]]) for metric in first}


def rounding_bound(problem: Problem, values: np.ndarray) -> np.ndarray:
    """Return how far two right computations of these scores can be apart.

    A metric's terms are the same float32 numbers on both sides. What may differ is the order of
    their float64 additions, and a few float64 operations for each row of an area.
    """
    return 8 * 2.0**-53 * len(problem.rows) * np.maximum(abs(values), 1)
