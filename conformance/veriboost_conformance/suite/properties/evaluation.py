"""Metrics and early stopping are xgboost's."""

from dataclasses import replace
from typing import Any

import numpy as np
import veriboost
import xgboost
from hypothesis import reject
from hypothesis import strategies as st

from ... import oracle
from ...comparing import compare
from ...dataset import Dataset
from ...ledger.defects import aucpr_loses_light_positives
from ...ledger.quirks import ndcg_does_not_weigh_an_empty_query
from ...reference_calls import reference_dataset, train_reference
from ..assertions import count_excuse, require, require_ok
from ..capabilities import CORE_OBJECTIVES
from ..implementations import Implementation
from ..problem import Problem
from ..registry import OURS, SOME, Budget, register
from ..strategies import edge_cases
from ..strategies.objectives import OBJECTIVES
from .agreement import identical_pair, require_within

Scores = dict[str, dict[str, list[float]]]

# A metric's terms are the same float32 numbers on both sides. What may differ is the order of
# their float64 additions, and a few float64 operations for each row of an area.
_ROUNDING_PER_ROW = 8 * 2.0**-53


@st.composite
def with_metrics(draw: st.DrawFn, problems: st.SearchStrategy[Problem]) -> Problem:
    problem = draw(problems)
    names = st.sampled_from(OBJECTIVES[problem.objective].metrics)
    metrics = draw(st.lists(names, max_size=3, unique=True))
    return problem.with_params(eval_metric=metrics) if metrics else problem


def _held_out(problem: Problem) -> Dataset:
    """The same rows against other labels, on which a model soon stops improving."""
    data = problem.data
    return data if data.labels is None else replace(data, labels=np.roll(data.labels, 1, axis=0))


def _train_watched(name: str, problem: Problem, **keywords: Any) -> tuple[Any, Scores]:
    data, params, rounds = problem.data, problem.params, problem.rounds
    watched = {"train": data, "held_out": _held_out(problem)}
    if name == "reference":
        evals = [(reference_dataset(table), title) for title, table in watched.items()]
        model = train_reference(data, params, rounds, oracle.DIALECT, evals=evals, **keywords)
        return model, model.evals_result
    library: Any = veriboost if name == "engine" else xgboost
    params = params | {"dialect": oracle.DIALECT} if name == "engine" else params
    scores: Scores = {}
    keywords |= {"evals": [(table.dmatrix(library), title) for title, table in watched.items()]}
    keywords |= {"evals_result": scores, "verbose_eval": False}
    return library.train(params | {"nthread": 1}, data.dmatrix(library), rounds, **keywords), scores


def _xgboost_scores(problem: Problem) -> Scores:
    try:
        return _train_watched("xgboost", problem)[1]
    except ValueError as error:
        if problem.sample_weight is None or "Invalid output score" not in str(error):
            raise
    count_excuse(ndcg_does_not_weigh_an_empty_query)
    return reject()


def _is_cancellation(problem: Problem, gap: np.ndarray, bound: np.ndarray) -> bool:
    """Say whether xgboost's difference of logarithms accounts for a gap in aucpr beyond the bound.

    Its error scales with the total weight, and is then divided by one class's weight.
    """
    if problem.sample_weight is None:
        return False
    weights = np.array([weight for weight in problem.sample_weight if weight > 0], float)
    spread = weights.sum() / weights.min()
    return bool((gap > bound).any() and not (gap > bound * spread * (1 + np.log(spread))).any())


@register("metrics", lambda _: with_metrics(edge_cases.problems()), budget=SOME, only=OURS)
def metrics_agree(implementation: Implementation, problem: Problem) -> None:
    identical_pair(implementation, problem)
    ours, theirs = _train_watched(implementation.name, problem)[1], _xgboost_scores(problem)
    for title, scores in theirs.items():
        names = list(ours[title])
        require(names == list(scores), f"the metrics are {names}, not {list(scores)}")
        for metric, values in scores.items():
            bound = _ROUNDING_PER_ROW * len(problem.rows) * np.maximum(np.abs(values), 1)
            found = np.array(ours[title][metric])
            if metric == "aucpr" and _is_cancellation(problem, abs(found - values), bound):
                count_excuse(aucpr_loses_light_positives)
                other = "reference" if implementation.name == "engine" else "engine"
                values = _train_watched(other, problem)[1][title][metric]
            require_within(f"the values of {metric} on {title}", found, values, bound)


@register(
    "early stopping",
    lambda _: st.tuples(
        with_metrics(edge_cases.problems(CORE_OBJECTIVES)).map(
            lambda problem: replace(problem, rounds=6)
        ),
        st.integers(1, 3),
    ),
    budget=Budget(10, 20, 100),
    only=OURS,
)
def early_stopping_agrees(implementation: Implementation, example: tuple[Problem, int]) -> None:
    problem, patience = example
    identical_pair(implementation, problem)
    (ours, _), (theirs, _) = (
        _train_watched(name, problem, early_stopping_rounds=patience)
        for name in (implementation.name, "xgboost")
    )
    require(
        ours.best_iteration == theirs.best_iteration,
        f"the best iteration is {ours.best_iteration}, not {theirs.best_iteration}",
    )
    require_ok(compare(ours, theirs))
