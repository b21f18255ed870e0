"""Where a gradient overflows, xgboost trains on and veriboost stops. Each stop must be earned."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import xgboost
from hypothesis import reject

from .. import oracle
from ..ledger.defects import a_diverged_fit_goes_on
from ..ledger.entry import BEFORE_3_5
from ..models import read_model
from .assertions import count_excuse, require
from .problem import Problem


def set_aside(problem: Problem) -> NoReturn:
    """Give up the example, provided that xgboost's own numbers show the overflow."""
    require(xgboost_diverges(problem), "[diverged] training stopped, but xgboost's sums are finite")
    count_excuse(a_diverged_fit_goes_on)
    reject()


def xgboost_diverges(problem: Problem) -> bool:
    boosters = (oracle.train(problem.data, problem.params, done) for done in range(problem.rounds))
    return any(_next_round_overflows(booster, problem) for booster in boosters)


def diverges_alone(train: Callable[[Problem], Any], problem: Problem) -> bool:
    """Say whether inexact sums led to another model, on which xgboost too would overflow.

    `train` returns a saved model, or raises `ValueError` if it diverges.
    """
    data, params = problem.data, problem.params
    for done in reversed(range(1, problem.rounds)):
        try:
            saved = train(replace(problem, rounds=done))
        except ValueError:
            continue
        report = oracle.hold_to_xgboost(saved, oracle.train(data, params, done), data, params)
        if report.verdict in ("identical", "differs"):
            return False
        booster = xgboost.Booster(model_file=bytearray(saved))
        follows = oracle.follows_its_dialect(saved, data, params)
        return follows and _next_round_overflows(booster, problem)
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
    if "num_class" not in problem.params or oracle.DIALECT not in BEFORE_3_5:
        return False
    return np.float32(math.exp(min(margins.max(axis=-1).min(), 0))) == 0
