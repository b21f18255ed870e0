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
from ..models import Model, read_model
from .assertions import Diverged
from .implementations import Fitted, fit_built_in
from .problem import Problem

_OF_UPDATES = ("process_type", "updater", "refresh_leaf")


def xgboost_diverges(problem: Problem) -> bool:
    """Say whether some round of xgboost's own training overflows."""
    if not _is_finite(fit_built_in("xgboost", problem).model):
        return True  # which shows even an overflow that only the margins after dropout have
    parts = (fit_built_in("xgboost", replace(problem, rounds=n)) for n in range(problem.rounds))
    return any(_next_round_overflows(part.native, problem) for part in parts)


def xgboost_diverges_from_our_model(fit: Callable[[Problem], Fitted], problem: Problem) -> bool:
    """Say whether inexact sums led us to another sound model, on which xgboost too overflows."""
    data, params = problem.data, problem.params
    for done in reversed(range(1, problem.rounds)):
        try:
            ours = fit(shorter := replace(problem, rounds=done))
        except Diverged:
            continue
        saved, theirs = ours.saved, fit_built_in("xgboost", shorter).native
        report = oracle.hold_to_xgboost(saved, theirs, data, params, xgb_model=ours.start)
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
    if booster.num_boosted_rounds() or problem.earlier:
        data = replace(data, base_margin=margins)
    growing = {name: value for name, value in problem.params.items() if name not in _OF_UPDATES}
    return not _is_finite(read_model(oracle.train(data, growing | {"subsample": 1}, 1)))


def _is_finite(model: Model) -> bool:
    return all(np.isfinite([t.cover[0], *t.values[t.leaves].flat]).all() for t in model.trees)


def _softmax_underflows(margins: np.ndarray, problem: Problem) -> bool:
    """Here xgboost's model hides the NaN, so look for a row whose exponentials are all 0."""
    is_affected = ENTRIES["low_margins_stop_softmax_learning"].affects(oracle.DIALECT)
    if "num_class" not in problem.params or not is_affected:
        return False
    return np.float32(math.exp(min(margins.max(axis=-1).min(), 0))) == 0
