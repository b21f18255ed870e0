"""Hessians so far apart that the order of additions decides a tree, or so large they overflow."""

import numpy as np
import pytest
import scipy.sparse
import veriboost
import xgboost
from veriboost_conformance import compare

UNGUARDED = {"lambda": 0, "min_child_weight": 0}


def table(kind, n_rows):
    random = np.random.RandomState(0)
    X = np.hstack([random.randint(3, size=(n_rows, 3)), random.randn(n_rows, 3)])
    if kind == "sparse":
        return scipy.sparse.random(n_rows, 30, density=0.03, format="csr", random_state=random)
    return np.where(random.rand(*X.shape) < 0.1, np.nan, X) if kind == "gappy" else X


def softmax_matrix(library, kind, n_rows):
    random = np.random.RandomState(1)
    margins = random.choice([0, 5, -20, 100], (n_rows, 3))
    return library.DMatrix(table(kind, n_rows), random.randint(3, size=n_rows), base_margin=margins)


@pytest.mark.parametrize("method", ["hist", "approx"])
@pytest.mark.parametrize("kind", ["full", "gappy", "sparse"])
@pytest.mark.parametrize("n_rows", [30, 9_000])
def test_without_lambda_and_min_child_weight_the_order_is_xgboosts(method, kind, n_rows):
    params = UNGUARDED | {"num_class": 3, "tree_method": method, "max_bin": 16}
    theirs = xgboost.train(params | {"nthread": 1}, softmax_matrix(xgboost, kind, n_rows), 3)
    ours = veriboost.train(params | {"nthread": 2}, softmax_matrix(veriboost, kind, n_rows), 3)
    assert compare(ours, theirs).ok


def test_the_order_follows_parameters_that_change_between_rounds():
    def trained(library):
        matrix = softmax_matrix(library, "full", 9_000)
        booster = library.Booster({"num_class": 3, "eta": 0, "nthread": 1}, [matrix])
        booster.update(matrix, 0)
        booster.set_param(UNGUARDED | {"eta": 0.3})
        booster.update(matrix, 1)
        return booster[1]

    assert compare(trained(veriboost), trained(xgboost)).ok


def test_a_chain_of_splits_on_a_residue_ends_where_xgboosts_does():
    """In 3.5 this tree has 65,537 nodes."""
    random = np.random.RandomState(29)
    X, y = random.randint(4, size=(24, 2)), random.randint(2, size=24)
    margins = random.choice([0, 5, -5, -20, 20, 100, -100], 24)
    params = UNGUARDED | {"objective": "binary:logistic", "max_depth": 0, "nthread": 1}
    ours, theirs = (
        library.train(params, library.DMatrix(X, y, base_margin=margins), 1)
        for library in (veriboost, xgboost)
    )
    assert compare(ours, theirs).ok


def test_approx_keeps_to_max_bin_when_its_weights_overflow():
    """The sketch weighs a row by its hessian times its weight, and here that is infinite."""
    X = np.arange(50_000)[:, None]
    weights = np.where(X[:, 0] == 0, 1e25, 1)
    params = {"objective": "binary:logistic", "tree_method": "approx", "max_bin": 2}
    params |= {"base_score": 0.5, "nthread": 1}
    ours, theirs = (
        library.train(params, library.DMatrix(X, X[:, 0] % 2, weight=weights), 1)
        for library in (veriboost, xgboost)
    )
    assert compare(ours, theirs).ok
