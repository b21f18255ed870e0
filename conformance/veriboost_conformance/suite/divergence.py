"""The evidence that veriboost was right to stop training.

Where a gradient overflows, veriboost raises an error and xgboost trains on. So the suite looks for
the same overflow in xgboost's own numbers.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import xgboost

from .. import oracle
from ..ledger import ENTRIES
from ..models import read_model
from .assertions import Diverged
from .implementations import Fitted
from .problem import Problem


def xgboost_diverges(problem: Problem) -> bool:
    """Say whether some round of xgboost's own training overflows."""
    boosters = (oracle.train(problem.data, problem.params, done) for done in range(problem.rounds))
    return any(_next_round_overflows(booster, problem) for booster in boosters)


def xgboost_diverges_from_our_model(fit: Callable[[Problem], Fitted], problem: Problem) -> bool:
    """Say whether inexact sums led us to another sound model, on which xgboost too overflows."""
    data, params = problem.data, problem.params
    for done in reversed(range(1, problem.rounds)):
        try:
            saved = fit(replace(problem, rounds=done)).saved
        except Diverged:
            continue
        report = oracle.hold_to_xgboost(saved, oracle.train(data, params, done), data, params)
        if report.verdict == "identical" or not oracle.passes_but_for_rounding(report):
            return False
        return _next_round_overflows(xgboost.Booster(model_file=bytearray(saved)), problem)
    return False


def _next_round_overflows(booster: xgboost.Booster, problem: Problem) -> bool:
    """Take the round on all the rows, as a sample could leave the overflow out."""
    data = problem.data
    margins = booster.predict(data.dmatrix(xgboost), output_margin=True)
    if not np.isfinite(margins).all() or _softmax_underflows(margins, problem):
        return True
    if booster.num_boosted_rounds():
        data = replace(data, base_margin=margins)
    model = read_model(oracle.train(data, problem.params | {"subsample": 1}, 1))
    return not all(np.isfinite([t.cover[0], *t.value[t.leaves]]).all() for t in model.trees)


def _softmax_underflows(margins: np.ndarray, problem: Problem) -> bool:
    """Here xgboost's model hides the NaN, so look for a row whose exponentials are all 0."""
    is_affected = ENTRIES["low_margins_stop_softmax_learning"].affects(oracle.DIALECT)
    if "num_class" not in problem.params or not is_affected:
        return False
    return np.float32(math.exp(min(margins.max(axis=-1).min(), 0))) == 0
