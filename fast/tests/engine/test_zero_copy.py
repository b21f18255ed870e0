"""A QuantileDMatrix bins a large float32 array without copying it."""

import tracemalloc

import numpy as np
import pytest
import veriboost as xgb
import xgboost
from veriboost.core import XGBoostError
from veriboost.settings.thresholds import COPIED_CELLS


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setattr(COPIED_CELLS, "limit", 0)
    rng = np.random.default_rng(0)
    X = np.hstack([rng.normal(size=(9000, 3)), rng.poisson(1, (9000, 4))], dtype=np.float32)
    y = X[:, 0] * X[:, 3] + X[:, 4]
    X[::7, 1::3] = np.nan
    return X, y


@pytest.mark.parametrize(
    "params",
    [{}, {"dialect": "3.2"}, {"dialect": "3.4"}, {"order_free": True}, {"num_parallel_tree": 2}],
)
def test_it_gives_the_model_and_predictions_of_a_copy(table, params):
    matrices = xgb.QuantileDMatrix(*table), xgb.DMatrix(*table)
    borrowed, copied = (xgb.train(params, matrix, 3) for matrix in matrices)
    assert borrowed.save_raw() == copied.save_raw()
    assert matrices[0].num_nonmissing() == matrices[1].num_nonmissing()
    for options in ({}, {"pred_leaf": True}):
        assert np.array_equal(*(copied.predict(matrix, **options) for matrix in matrices))


def test_each_training_gets_its_own_cuts(table):
    matrix = xgb.QuantileDMatrix(*table)
    for params in ({}, {"order_free": True}, {}):
        expected = xgb.train(params, xgb.DMatrix(*table), 2)
        assert xgb.train(params, matrix, 2).save_raw() == expected.save_raw()


def test_a_later_change_to_the_array_has_no_effect_or_is_named(table):
    X, y = table
    expected = xgb.train({}, xgb.DMatrix(X, y), 3)
    predictions, matrix = expected.inplace_predict(X), xgb.QuantileDMatrix(X, y)
    X[[1, 2]] = X[[2, 1]]
    assert xgb.train({}, matrix, 3).save_raw() == expected.save_raw()
    assert np.array_equal(expected.predict(matrix), predictions)
    with pytest.raises(XGBoostError, match="whose array has changed"):
        xgb.train({"order_free": True}, matrix, 1)


def test_once_the_array_has_changed_another_model_predicts_from_the_bins(table):
    X, y = table
    other = xgboost.train({"tree_method": "exact"}, xgboost.DMatrix(X[:500], y[:500]), 2)
    expected = other.predict(xgboost.QuantileDMatrix(X, nthread=1))
    matrix = xgb.QuantileDMatrix(X)
    X[:] = 0
    assert np.array_equal(xgb.Booster(model_file=other.save_raw()).predict(matrix), expected)


def test_features_cannot_become_categorical_once_binned(table):
    matrix = xgb.QuantileDMatrix(*table)
    matrix.feature_types = ["q"] * 6 + ["c"]
    with pytest.raises(XGBoostError, match="when making a QuantileDMatrix"):
        xgb.train({}, matrix, 1)


def test_it_holds_about_a_byte_a_cell():
    X = np.random.default_rng(0).standard_normal((2**17, 32), np.float32)
    xgb.QuantileDMatrix(X)  # compile
    tracemalloc.start()
    matrix = xgb.QuantileDMatrix(X, nthread=1)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 1.2 * matrix.num_nonmissing()
