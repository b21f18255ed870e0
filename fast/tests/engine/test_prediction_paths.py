"""Blocks, walks and single rows all give xgboost's bits, on any range of a model's rounds."""

from itertools import product

import numpy as np
import pytest
import scipy.sparse
import veriboost
import xgboost

ROUNDS = 12
_LEAF_WISE = {"grow_policy": "lossguide", "max_depth": 0}
MODELS = {
    "several classes": {"objective": "multi:softprob", "num_class": 3},
    "stumps and bare roots": {"max_depth": 1, "gamma": 300, "eta": 1},
    "tops that are just full": _LEAF_WISE | {"max_leaves": 256},
    "tops with one split too many": _LEAF_WISE | {"max_leaves": 257},
    "deep trees with keys of two bytes": {"max_depth": 12, "max_bin": 1000},
    "pruned trees": {"tree_method": "exact", "gamma": 3},
    "categories": {"objective": "count:poisson", "max_depth": 7},
    "forests": {"num_parallel_tree": 3, "subsample": 0.5},
    "weighted trees": {"booster": "dart", "rate_drop": 0.5},
    "vector leaves": {
        "objective": "multi:softmax",
        "num_class": 3,
        "multi_strategy": "multi_output_tree",
    },
}


@pytest.fixture(scope="module", params=MODELS)
def case(request):
    """Return a table, and xgboost's model of it."""
    rng, params = np.random.default_rng(0), MODELS[request.param]
    X = rng.normal(size=(3000, 5)).astype(np.float32)
    X[:, 3], X[:, 4] = X[:, 3] > 0, rng.integers(0, 9, len(X))
    y = (X[:, 0] + X[:, 3] + X[:, 4] % 2 + rng.normal(size=len(X))).clip(0, 2).round()
    X[rng.random(X.shape) < 0.1] = np.nan
    types = ["q"] * 4 + ["c" if request.param == "categories" else "q"]
    matrix = xgboost.DMatrix(X, y, feature_types=types, enable_categorical=True)
    return X, xgboost.train(params | {"nthread": 1}, matrix, ROUNDS)


def as_sparse(X):
    return scipy.sparse.csr_matrix((X[X == X], np.nonzero(X == X)), X.shape)


@pytest.mark.filterwarnings("ignore:.*dart")
@pytest.mark.parametrize(("n_rows", "form"), [*product([1, 3, 2999], [np.array]), (999, as_sparse)])
def test_every_range_of_rounds_predicts_as_in_xgboost(case, n_rows, form):
    X, theirs = case
    ours = veriboost.Booster({"nthread": 2}, model_file=theirs.save_raw())
    for begin, end in [(2, 5), (0, 0), (0, 1), (3, ROUNDS), (7, 8), (1, 11)]:
        rows = form(X[begin : begin + n_rows])
        for kind in ("value", "margin"):
            found = ours.inplace_predict(rows, (begin, end), predict_type=kind)
            # Not in place: see the ledger's `dart_loses_digits_in_place`.
            asked = {"iteration_range": (begin, end), "output_margin": kind == "margin"}
            expected = theirs.predict(xgboost.DMatrix(rows), **asked)
            np.testing.assert_array_equal(found, expected, strict=True)


def test_rows_one_by_one_predict_as_they_do_together(case):
    X, theirs = case
    ours = veriboost.Booster(model_file=theirs.save_raw())
    one_by_one = np.concatenate([ours.inplace_predict(row) for row in X[:, None]])
    np.testing.assert_array_equal(one_by_one, ours.inplace_predict(X), strict=True)
