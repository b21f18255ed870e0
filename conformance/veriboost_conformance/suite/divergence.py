"""Where a gradient overflows, xgboost trains on and veriboost stops. Each stop must be earned."""

from typing import NoReturn

import numpy as np
from hypothesis import reject

from .. import oracle
from ..ledger.defects import a_diverged_fit_goes_on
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
        model = read_model(oracle.train(data, params | {"subsample": 1}, 1, xgb_model=earlier))
        for tree in model.trees[model.round_starts[-2] :]:
            if not np.isfinite([tree.cover[0], *tree.value[tree.leaves]]).all():
                return True
    return False
