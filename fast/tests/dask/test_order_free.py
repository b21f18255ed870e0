"""order_free in one process: true quantiles, exact sums, and no trace of the rows' order."""

import math
from fractions import Fraction

import numpy as np
import pytest
import veriboost as xgb
from scipy import sparse
from veriboost.core import XGBoostError
from veriboost.data.batches import Batches
from veriboost.data.communicator import SINGLE_PROCESS
from veriboost.data.dataset import Dataset
from veriboost.data.exact_sums import exact_sums
from veriboost.data.quantiles import true_quantile_cuts


def true_cuts(column, weights, max_bin):
    """For whole weights, straight from the definition."""
    ordered = np.sort(np.repeat(column, weights))
    ordered = ordered[~np.isnan(ordered)]
    distinct = np.unique(ordered)
    if len(distinct) <= max_bin:
        return distinct[1:]
    quantiles = ordered[np.arange(max_bin) * len(ordered) // max_bin]
    heavy = quantiles[1:][quantiles[1:] == quantiles[:-1]]
    following = distinct.searchsorted(heavy[heavy < distinct[-1]], "right")
    return np.union1d(quantiles, distinct[following])[1:]


def awkward_columns(n_rows):
    rng = np.random.default_rng(0)
    normal, coin = rng.normal(size=n_rows), rng.random(n_rows)
    columns = [
        normal,
        np.where(coin < 0.3, np.nan, normal * 10.0 ** rng.integers(-44, 37, n_rows)),
        np.where(coin < 0.7, np.copysign(0, normal), normal),  # one heavy value, with two signs
        np.where(coin < 0.999, 0, abs(normal)),  # heavy at either end
        np.where(coin < 0.999, 0, -abs(normal)),
        1 + rng.integers(0, 16, n_rows) * 2.0**-23,  # as many as bins, all in one narrow cell
        1 + rng.integers(0, 17, n_rows) * 2.0**-23,
        1.7e9 + 1e6 * coin,
        np.full(n_rows, np.nan),
    ]
    return np.column_stack(columns).astype(np.float32), rng.integers(0, 4, n_rows)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("n_rows", "n_batches", "max_bin"), [(3000, 0, 16), (3000, 7, 300), (140_000, 0, 256)]
)
def test_cuts_are_the_true_weighted_quantiles(n_rows, n_batches, max_bin, weighted):
    X, counts = awkward_columns(n_rows)
    counts = counts if weighted else np.ones_like(counts)
    features = Batches(X.shape, lambda: np.array_split(X, n_batches)) if n_batches else X
    cuts = true_quantile_cuts(
        Dataset(features), np.float32(counts / 8 if weighted else []), max_bin, 2
    )
    for feature, column in enumerate(X.T):
        own = cuts.values[cuts.starts[feature] : cuts.starts[feature + 1]]
        np.testing.assert_array_equal(own[:-1], true_cuts(column, counts, max_bin))
        assert not (column >= own[-1]).any()
        assert cuts.n_present[feature] == np.count_nonzero(column == column)


def test_sums_are_exact_and_rounded_once():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=500) * 10.0 ** rng.integers(-80, 70, 500)
    groups = [np.r_[terms, 1e-90, -terms], terms, terms[:0], np.array([1, np.inf])]
    assert exact_sums(groups, SINGLE_PROCESS).tolist() == [1e-90, math.fsum(terms), 0, np.inf]


def test_the_intercept_is_the_true_mean():
    y, weights = np.float32([1e10, 1e-10, 3, -1e10]), np.float32([3, 1e-9, 1e-8, 3])
    booster = xgb.train({"order_free": True}, xgb.DMatrix(np.eye(4), y, weight=weights), 1)
    y, weights = (np.array([Fraction(float(x)) for x in part]) for part in (y, weights))
    assert booster._learner.model.base_score == (np.float32((y @ weights) / weights.sum()),)


@pytest.mark.parametrize(
    "params",
    [
        # At 256 bins, 3.2 sorts all the 8,100 rows that have weight before it prunes its sketch.
        {"colsample_bynode": 0.5, "max_bin": 32},
        {"tree_method": "approx", "max_bin": 32},
        {"tree_method": "exact"},
        {"objective": "multi:softprob", "num_class": 3},
    ],
    ids=str,
)
def test_shuffling_changes_xgboosts_model_but_not_this_one(table, params):
    X, y, weight = table
    y = np.digitize(y, [0, 1][: params.get("num_class", 2) - 1]) if "objective" in params else y
    if params.get("tree_method") == "exact":  # which has no cuts, so only sums can differ
        y = np.r_[1e12, y[1:-1], -1e12]
        X, weight = np.vstack([X[:-1], X[:1]]), np.ones_like(y)
    shuffled = np.random.default_rng(1).permutation(len(y))

    def model(rows, order_free):
        matrix = xgb.DMatrix(X[rows], y[rows], weight=weight[rows])
        return xgb.train(params | {"order_free": order_free, "max_depth": 4}, matrix, 2).save_raw()

    assert model(shuffled, True) == model(slice(None), True)
    assert model(shuffled, False) != model(slice(None), False)


def test_neither_threads_nor_the_form_of_the_data_matter(table):
    X = np.where(table.X > 1.3, table.X, np.nan)
    stored = sparse.csr_array(np.nan_to_num(X))
    models = [
        xgb.train({"order_free": True, "nthread": nthread}, kind(data, table.y), 2).save_raw()
        for kind, data, nthread in [
            (xgb.DMatrix, X, 1),
            (xgb.DMatrix, np.asfortranarray(X), 3),
            (xgb.QuantileDMatrix, stored, 2),
        ]
    ]
    assert models[0] == models[1] == models[2]


@pytest.mark.parametrize("objective", ["reg:absoluteerror", "survival:cox", "rank:pairwise"])
def test_objectives_whose_rows_depend_on_each_other_are_refused(objective):
    with pytest.raises(XGBoostError, match=f"{objective} is not supported with order_free"):
        xgb.train({"order_free": True, "objective": objective}, xgb.DMatrix(np.eye(2), [1, 2]))


def test_a_gradient_that_overflows_is_refused():
    matrix = xgb.DMatrix(np.eye(2), [0, 1e10], weight=[1e30, 1e30])
    with pytest.raises(XGBoostError, match="gradient is not finite"):
        xgb.train({"order_free": True}, matrix)
