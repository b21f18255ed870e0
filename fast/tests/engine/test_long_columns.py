"""The cuts and bins of columns that are long enough for every shortcut, held to xgboost's."""

import numpy as np
import pytest
import scipy.sparse
import veriboost
import xgboost
from veriboost_conformance import compare

N_ROWS = 20_003


def long_columns():
    rng = np.random.default_rng(0)
    levels = [rng.integers(-1, n - 1, N_ROWS) for n in (1, 2, 16, 17, 32, 33, 256, 257, 1500, 2600)]
    normal, row = rng.normal(size=N_ROWS), np.arange(N_ROWS)
    uneven = [
        np.where(row == N_ROWS // 3, 5, row % 2),  # a value that only one block has
        np.where(row < N_ROWS // 2, row % 200, 200 + row % 200),  # few in each half, many in all
        np.where(row < N_ROWS - 3000, row % 300, normal),  # counting fails near the end
        np.where(row % 3, 0.0, -0.0) + (row % 7 == 0),
        row // 9,
    ]
    X = np.column_stack([*levels, normal, *uneven]).astype(np.float32)
    return np.hstack([X, np.where(rng.random(X.shape) < 0.2, np.nan, X)[:, 1:]]), normal


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("weighted", [False, True])
def test_cuts_of_hist(layout, weighted):
    X, y = long_columns()
    X = layout(np.nan_to_num(X) if layout is scipy.sparse.csr_matrix else X)
    weight = np.random.default_rng(1).choice([0, 0.3, 1.7], N_ROWS) if weighted else None
    ours, theirs = (library.DMatrix(X, y, weight=weight) for library in (veriboost, xgboost))
    report = compare(
        veriboost.train({"nthread": 3}, ours, 1), xgboost.train({"nthread": 1}, theirs, 1)
    )
    for found, expected in zip(ours.get_quantile_cut(), theirs.get_quantile_cut(), strict=True):
        np.testing.assert_array_equal(found, expected)
    assert report.ok, report.findings[0]


@pytest.mark.parametrize("max_bin", [16, 256])
def test_approx_bins_anew_when_cuts_move_far(max_bin):
    X, y = long_columns()

    def train(library):
        rng = np.random.default_rng(2)

        def objective(margins, _):
            hessians = np.where(X[:, 10] > rng.normal(), 1, 2.0 ** rng.integers(-9, 9))
            return hessians * (margins - y - np.nan_to_num(np.sin(X)).sum(axis=1)), hessians

        params = {"tree_method": "approx", "max_bin": max_bin, "nthread": 1}
        return library.train(params, library.DMatrix(X, y), 6, obj=objective)

    report = compare(train(veriboost), train(xgboost))
    assert report.ok, report.findings[0]
