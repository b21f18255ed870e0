"""Properties of what training starts from: an earlier model's margins, its generator, a default."""

import pickle
from dataclasses import replace
from typing import Any

import numpy as np
import veriboost
import xgboost
from hypothesis import strategies as st

from ... import oracle
from ...comparing import compare
from ..assertions import require_close, require_ok
from ..capabilities import EVERYTHING
from ..implementations import ENGINE, OURS, Implementation
from ..problem import Problem
from ..registry import Budget, register
from ..strategies.portable import any_portable, portable
from .agreement import identical_pair

_FEW = Budget(10, 20, 100)
_WITH_BINS = st.tuples(any_portable(EVERYTHING), st.integers(2, 5))


# The reference always starts from no trees.
@register("continued training", _WITH_BINS, budget=_FEW, only=ENGINE)
def margins_from_bins_agree(_: Implementation, example: tuple[Problem, int]) -> None:
    """Old trees see each value of a QuantileDMatrix as the lower edge of its bin."""
    problem, max_bin = example
    saved = oracle.train(problem.data, problem.params, problem.rounds).save_raw()

    def starting_margins(library: Any) -> np.ndarray:
        seen = []

        def objective(margins: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
            seen.append(margins.copy())
            return np.zeros_like(margins), np.ones_like(margins)

        matrix = library.QuantileDMatrix(problem.table, problem.data.labels, max_bin=max_bin)
        library.train({"max_bin": max_bin, "nthread": 1}, matrix, 1, obj=objective, xgb_model=saved)
        return seen[0]

    require_close("the starting margins", starting_margins(veriboost), starting_margins(xgboost))


@register("continued training", any_portable, budget=_FEW, only=ENGINE)
def a_copy_and_a_config_agree(_: Implementation, problem: Problem) -> None:
    """A pickle, or a model file with its configuration, holds all that sampled training needs."""
    sampled = {"subsample": 0.5, "colsample_bylevel": 0.5, "nthread": 1, "dialect": oracle.DIALECT}
    matrix = problem.data.dmatrix(veriboost)
    first = veriboost.train(problem.params | sampled, matrix, problem.rounds)
    loaded = veriboost.Booster(model_file=first.save_raw())
    loaded.load_config(first.save_config())
    copies = loaded, pickle.loads(pickle.dumps(first))
    expected = veriboost.train({}, matrix, 2, xgb_model=first)
    for each in copies:
        require_ok(compare(veriboost.train({}, matrix, 2, xgb_model=each), expected))


@register("trees", portable(objectives=("multi:softprob",)), budget=_FEW, only=OURS)
def objectives_agree_given_num_class_alone(
    implementation: Implementation, problem: Problem
) -> None:
    """With `num_class` and no objective, training takes the objective that xgboost takes."""
    params = {name: value for name, value in problem.params.items() if name != "objective"}
    identical_pair(implementation, replace(problem, params=params))
