"""What training starts from is xgboost's: an earlier model's margins, its generator, a default."""

from dataclasses import replace
from typing import Any

import numpy as np
import veriboost
import xgboost
from hypothesis import strategies as st

from ... import oracle
from ...comparing import compare
from ..assertions import require_ok
from ..implementations import Implementation
from ..problem import Problem
from ..registry import OURS, Budget, register
from ..strategies import portable
from .agreement import agree, require_equal

_FEW = Budget(10, 20, 100)
_ENGINE = ("engine",)  # the reference always starts from no trees


@register(
    "continued training",
    lambda supports: st.tuples(portable.anything(supports), st.integers(2, 5)),
    budget=_FEW,
    only=_ENGINE,
)
def margins_from_bins_agree(_: Implementation, example: tuple[Problem, int]) -> None:
    """Old trees see each value of a QuantileDMatrix as the lower edge of its bin."""
    problem, max_bin = example
    params = problem.params | {"nthread": 1}
    saved = xgboost.train(params, problem.data.dmatrix(xgboost), problem.rounds).save_raw()

    def starting_margins(library: Any) -> np.ndarray:
        seen = []

        def objective(margins: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
            seen.append(margins.copy())
            return np.zeros_like(margins), np.ones_like(margins)

        matrix = library.QuantileDMatrix(problem.table, problem.data.labels, max_bin=max_bin)
        library.train({"max_bin": max_bin, "nthread": 1}, matrix, 1, obj=objective, xgb_model=saved)
        return seen[0]

    require_equal("the starting margins", starting_margins(veriboost), starting_margins(xgboost))


@register("continued training", portable.anything, budget=_FEW, only=_ENGINE)
def a_copy_and_a_config_agree(_: Implementation, problem: Problem) -> None:
    """A model file with its configuration holds all that sampled training goes on from."""
    sampled = {"subsample": 0.5, "colsample_bylevel": 0.5, "nthread": 1, "dialect": oracle.DIALECT}
    matrix = problem.data.dmatrix(veriboost)
    first = veriboost.train(problem.params | sampled, matrix, problem.rounds)
    loaded = veriboost.Booster(model_file=first.save_raw())
    loaded.load_config(first.save_config())
    require_ok(compare(*(veriboost.train({}, matrix, 2, xgb_model=b) for b in (loaded, first))))


@register("trees", portable.portable(objectives=("multi:softprob",)), budget=_FEW, only=OURS)
def objectives_agree_given_num_class_alone(
    implementation: Implementation, problem: Problem
) -> None:
    params = {name: value for name, value in problem.params.items() if name != "objective"}
    problem = replace(problem, params=params)
    agree(implementation.fit(problem), problem)
