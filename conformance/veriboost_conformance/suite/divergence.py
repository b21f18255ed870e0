"""Where a gradient overflows, xgboost trains on and veriboost stops. Each stop must be earned."""

from typing import NoReturn

import numpy as np
import xgboost
from hypothesis import reject

from .. import oracle
from ..ledger.defects import a_diverged_fit_goes_on
from ..ledger.entry import BEFORE_3_5
from ..models import read_model
from .problem import Problem
from .verdicts import count_excuse, require


def set_aside(problem: Problem) -> NoReturn:
    """Give up the example, provided that xgboost's own numbers show the overflow."""
    require(xgboost_diverges(problem), "[diverged] training stopped, but xgboost's sums are finite")
    count_excuse(a_diverged_fit_goes_on)
    reject()


def xgboost_diverges(problem: Problem) -> bool:
    """Take each round once more on all the rows, as a sample could leave the overflow out."""
    data, params = problem.data, problem.params
    for done in range(problem.rounds):
        earlier = oracle.train(data, params, done) if done else None
        if _softmax_underflows(problem, done):
            return True
        model = read_model(oracle.train(data, params | {"subsample": 1}, 1, xgb_model=earlier))
        for tree in model.trees[model.round_starts[-2] :]:
            if not np.isfinite([tree.cover[0], *tree.value[tree.leaves]]).all():
                return True
    return False


def _softmax_underflows(problem: Problem, rounds: int) -> bool:
    """Here xgboost's model hides the NaN, so look for a row whose exponentials are all 0."""
    if "num_class" not in problem.params or oracle.DIALECT not in BEFORE_3_5:
        return False
    booster = oracle.train(problem.data, problem.params, rounds)
    margins = booster.predict(problem.data.dmatrix(xgboost), output_margin=True)
    return not np.exp(margins.max(axis=-1).astype(float)).astype(np.float32).all()
