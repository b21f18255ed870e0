"""Exact's screen of large nodes, which must never pass over the best split."""

import numpy as np
import pytest
import veriboost
import xgboost
from veriboost.kernels.columns import screening
from veriboost_conformance import compare

SETTINGS = [
    {},
    {"max_depth": 11, "subsample": 0.7},
    {"gamma": 3, "alpha": 5, "min_child_weight": 30},
    {"lambda": 0, "colsample_bytree": 0.6, "colsample_bylevel": 0.6},
    {"min_child_weight": 0, "max_delta_step": 0.2, "alpha": 1},
    {"monotone_constraints": "(1,-1,1)", "interaction_constraints": "[[0,1,2],[3,4,10]]"},
    {"num_parallel_tree": 2},
]


def assert_same_model(params, X, y, obj=None):
    params = {"tree_method": "exact", **params}
    theirs = xgboost.train(params | {"nthread": 1}, xgboost.DMatrix(X, y), 3, obj=obj)
    ours = veriboost.train(params | {"nthread": 3}, veriboost.DMatrix(X, y), 3, obj=obj)
    report = compare(ours, theirs)
    assert report.ok, report.findings[0]


def varied_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 11))
    y = np.sin(2 * X).sum(axis=1) + rng.normal(size=len(X)) > 0
    X[:, 1], X[:, 2], X[:, 3], X[:, 4] = X[:, 1].round(1), X[:, 2] > 1, X[:, 3].clip(0), X[:, 0]
    X[:, 5], X[:, 6] = 7, np.nan
    X[:, 7:][(X[:, 7:] > 1) | (rng.random((len(X), 4)) < 0.1)] = np.nan
    return X, y


@pytest.mark.parametrize("params", SETTINGS, ids=lambda params: " ".join(params))
def test_screened_trees_are_xgboosts(params):
    assert_same_model({"objective": "binary:logistic", **params}, *varied_table())


def test_rows_that_a_negative_hessian_drops_still_get_their_leaves():
    X, y = varied_table()
    assert_same_model({}, X, y, obj=lambda margins, _: (margins - y, np.sign(margins - y + 0.6)))


def test_a_bound_holds_although_every_addition_rounds_up(monkeypatch):
    monkeypatch.setattr(screening, "load", lambda array, start, lanes: array[start:][:lanes])
    passed, term, n_rows = np.full(2, 2.0**53), 1.001, 1000
    own = n_rows * np.array([term, term, term, 1])
    scanned = np.cumsum([passed[0], *[term] * n_rows])
    for corners in screening.bound_candidates(screening.CORNERS, passed, own, is_mixed=True):
        assert corners.min() <= scanned[0] and corners.max() >= scanned[-1]
