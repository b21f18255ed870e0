"""Properties that make the same calls to the engine and to xgboost, and compare the answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import veriboost
import xgboost
from hypothesis import strategies as st

from .... import oracle
from ....comparing import compare
from ...assertions import ScoresDiffer, require, require_close, require_ok
from ...implementations import ENGINE, Implementation
from ...problem import Problem
from ...registry import Budget, add
from ...scores import rounding_bound
from ...strategies.generated import CATEGORIES, FEW_VALUED, MANY_VALUED, Family
from ...strategies.portable import ONE_OUTPUT
from ..agreement import identical_pair

# Given a library, a problem and some choices, it returns what the library answered, by name.
Calls = Callable[[Any, Problem, dict[str, Any]], dict[str, Any]]

# Every tree splits, and gradients stay moderate, so that the sums of any training are exact.
ORDINARY: dict[str, Sequence[Any]] = {
    "eta": [0.3, 0.5],
    "lambda": [1, 2],
    "alpha": [0, 0.5],
    "gamma": [0],
    "max_delta_step": [0],
    "max_depth": [3, 2, 5],
    "max_leaves": [0],
    "max_bin": [256, 8, 32],
    "min_child_weight": [1],
    "colsample_bytree": [1, 1, 0.7],
    "subsample": [1, 1, 0.75],
}
_NUMERIC = [*(name for name in MANY_VALUED if name != "heavy tail"), *FEW_VALUED]
# A row of weight 0 keeps a hessian of 1e-16 under softmax, which no sum holds exactly.
NUMBERS = Family(
    [150, 400], [3, 6], _NUMERIC, rounds=[4, 6], params=ORDINARY, weights=[None, "fractional"]
)
ZERO_WEIGHTS = replace(NUMBERS, objectives=ONE_OUTPUT, weights=["whole"])
WITH_CATEGORIES = replace(NUMBERS, columns=[*CATEGORIES, "gappy"], methods=["hist"], sparse=[False])


class Scores(list):
    """Values of a metric, which may differ by the rounding of float64 sums."""


def scores_in(history: Mapping[str, Mapping[str, Sequence[float]]]) -> dict[str, Scores]:
    """Flatten a history of evaluation into answers."""
    return {f"{data}-{m}": Scores(each[m]) for data, each in history.items() for m in each}


def same_answers(
    concept: str,
    problems: st.SearchStrategy[Problem],
    budget: Budget,
    **choices: Sequence[Any],
) -> Callable[[Calls], Calls]:
    """Add the decorated calls as a property. Each example has one value for each of `choices`."""
    chosen = st.fixed_dictionaries({name: st.sampled_from(c) for name, c in choices.items()})

    def decorate(calls: Calls) -> Calls:
        def check(implementation: Implementation, example: tuple[Problem, dict]) -> None:
            problem, choice = example
            identical_pair(implementation, problem)
            threaded = oracle.with_same_rows(problem.params | {"nthread": 2})
            ours = calls(veriboost, problem.with_params(**threaded), choice)
            try:  # on one thread, as xgboost's multiclass intercept depends on their number
                theirs = calls(xgboost, problem.with_params(nthread=1), choice)
            except xgboost.core.XGBoostError as error:
                scores = {name: each for name, each in ours.items() if isinstance(each, Scores)}
                message = f"xgboost gives no answers: {error}"
                raise ScoresDiffer(message, problem, "engine", None, scores) from error
            require(list(ours) == list(theirs), f"the answers are {list(ours)}, not {list(theirs)}")
            for name in theirs:
                _require_same(name, ours[name], theirs[name], problem)

        add(calls.__name__, concept, st.tuples(problems, chosen), check, budget, ENGINE)
        return calls

    return decorate


def _require_same(name: str, ours: Any, theirs: Any, problem: Problem) -> None:
    if isinstance(theirs, xgboost.Booster):
        require_ok(compare(ours, theirs))
    elif isinstance(theirs, Scores):
        require_close(name, ours, theirs, rounding_bound(problem, np.array(theirs)))
    elif isinstance(theirs, np.ndarray):
        require_close(name, ours, theirs)
    else:
        require(ours == theirs, f"{name} is {ours!r}, not {theirs!r}")
