"""What the engine does only to large data, held to xgboost. Small tables are the suite's job."""

from unittest import mock

import numpy as np
import pytest
import scipy.sparse
import veriboost
import xgboost
from veriboost.boosting import compiled_rounds, growing
from veriboost.kernels.histograms import planning
from veriboost.settings.thresholds import FIRST_CAPACITY
from veriboost_conformance import compare

COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.lognormal(size=n).round(1),
    lambda rng, n: np.sort(rng.integers(0, 400, n)),
    lambda rng, n: rng.random(n) < rng.uniform(0.01, 0.5),
    lambda rng, n: rng.poisson(rng.uniform(0.3, 9), n),
    lambda rng, n: np.where(rng.random(n) < 0.9, 0, rng.normal(size=n)),
    lambda rng, n: np.full(n, 3.0),
]


def mixed_table(rng, n_rows, n_columns, missing_share):
    kinds = rng.integers(len(COLUMNS), size=n_columns)
    X = np.column_stack([COLUMNS[kind](rng, n_rows) for kind in kinds]).astype(np.float32)
    X[rng.random(X.shape) < missing_share * (rng.random(n_columns) < 0.5)] = np.nan
    return X


def labels_for(rng, X, objective):
    known = np.nan_to_num(X, nan=-1)
    score = known / (known.std(axis=0) + 1) @ rng.normal(size=X.shape[1]) + rng.normal(size=len(X))
    if objective == "reg:squarederror":
        return score
    shares = [0.5] if objective == "binary:logistic" else [0.3, 0.7]
    return np.digitize(score, np.quantile(score, shares))


def assert_same_work(params, rounds, X, y, unseen, **extras):
    """Train and predict with both libraries, and with ours on three numbers of threads."""
    theirs = xgboost.train({**params, "nthread": 1}, xgboost.DMatrix(X, y, **extras), rounds)
    ours = [
        veriboost.train({**params, "nthread": n}, veriboost.DMatrix(X, y, **extras), rounds)
        for n in (1, 2, 7)
    ]
    assert ours[0].save_raw() == ours[1].save_raw() == ours[2].save_raw()
    report = compare(ours[0], theirs)
    assert report.ok, report.findings[0]
    assert np.array_equal(ours[1].inplace_predict(unseen), theirs.inplace_predict(unseen))
    return report


def random_params(rng, method):
    def pick(*options):
        return options[rng.integers(len(options))]

    objective = pick("reg:squarederror", "binary:logistic", "multi:softprob")
    params = {
        "tree_method": method,
        "objective": objective,
        "num_class": 3 if objective == "multi:softprob" else 0,
        "max_depth": pick(3, 6, 9, 14),
        "min_child_weight": pick(1, 1, 20),
        "alpha": pick(0, 0, 2),
        "subsample": pick(1, 1, 0.6),
        pick("colsample_bytree", "colsample_bylevel"): pick(1, 0.7),
    }
    if method != "exact":
        params["colsample_bynode"] = pick(1, 1, 0.7)
        params["max_bin"] = pick(256, 256, 40, 700)
        params |= pick({}, {}, {"grow_policy": "lossguide", "max_leaves": 40})
    return params


@pytest.mark.parametrize("seed", range(15))
def test_mixed_tables(seed):
    rng = np.random.default_rng(seed)
    method = ("hist", "hist", "hist", "approx", "exact")[seed % 5]
    n_columns = int(rng.integers(2, 110 if seed % 2 else 20))
    n_rows = int(rng.integers(3_000, 3_001 + 300_000 // n_columns))
    X = mixed_table(rng, n_rows, n_columns, rng.choice([0, 0.3]))
    params = random_params(rng, method)
    y, unseen = labels_for(rng, X, params["objective"]), mixed_table(rng, 3001, n_columns, 0.2)
    weight = rng.integers(1, 5, n_rows) if seed % 3 == 0 else None
    X = np.asfortranarray(X) if seed % 4 == 0 else X
    assert_same_work(params, 3, X, y, np.vstack([unseen, X[:2000]]), weight=weight)


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
@pytest.mark.parametrize(("density", "n_values"), [(0.3, 500), (0.03, 3), (0.03, 5000)])
def test_sparse_tables(method, density, n_values):
    rng = np.random.default_rng(1)
    shape = 9000, int(9 / density)
    X = (rng.random(shape) < density) * rng.integers(1, 1 + n_values, shape).astype(np.float32)
    y, X = labels_for(rng, X, "binary:logistic"), scipy.sparse.csr_matrix(X)
    params = {"objective": "binary:logistic", "tree_method": method, "max_depth": 8}
    assert_same_work(params, 3, X, y, X)


def test_categories_among_numbers():
    rng = np.random.default_rng(2)
    codes = np.column_stack([rng.zipf(1.4, 20_000) % size for size in (3, 3, 12, 300)])
    X = np.hstack(
        [np.where(rng.random(codes.shape) < 0.1, np.nan, codes), mixed_table(rng, 20_000, 5, 0.1)]
    )
    y = labels_for(rng, np.sin(X), "reg:squarederror")
    types = {"feature_types": ["c"] * 4 + ["q"] * 5, "enable_categorical": True}
    assert_same_work({"max_depth": 9}, 3, X, y, X, **types)


@pytest.mark.parametrize("n_values", [[2], [3, 200], [2, 5, 100, 4, 250]])
def test_narrow_tables_whose_codes_are_repeated(n_values):
    rng = np.random.default_rng(6)
    X = np.column_stack([rng.zipf(1.5, 70_001) % size for size in n_values]).astype(float)
    X[rng.random(len(X)) < 0.1, 0] = np.nan
    y = np.nansum(np.sin(X), axis=1) + rng.normal(size=len(X))
    assert_same_work({}, 3, X, y, X[:500])
    assert_same_work({}, 3, X, y, X[:500], feature_types=["c"] * len(n_values))


def test_histograms_beyond_the_cache_are_built_from_rows(monkeypatch):
    monkeypatch.setattr(planning, "_CACHE_BYTES", 1)
    rng = np.random.default_rng(3)
    X = mixed_table(rng, 30_000, 8, 0.1)
    assert_same_work({"max_depth": 8}, 2, X, labels_for(rng, X, "reg:squarederror"), X)


@pytest.mark.parametrize("side_by_side", [True, False])
def test_classes_grown_side_by_side_or_in_turn(side_by_side, monkeypatch):
    monkeypatch.setattr(growing, "grows_side_by_side", lambda *_: side_by_side)
    rng = np.random.default_rng(5)
    X = mixed_table(rng, 6_000, 9, 0.1)
    X[:, 0] = rng.integers(0, 70, len(X))
    y = (X[:, 0] + labels_for(rng, X, "multi:softprob")) % 9
    params = {"objective": "multi:softprob", "num_class": 9}
    params |= {"subsample": 0.8, "colsample_bytree": 0.7}
    with mock.patch.object(compiled_rounds, "keep_draws", wraps=compiled_rounds.keep_draws) as keep:
        assert_same_work(params, 3, X, y, X, feature_types=["c"] + ["q"] * 8)
    assert keep.called == side_by_side


def test_a_tree_that_outgrows_its_room_leaves_the_other_classes_alone():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(60_000, 2))
    y = np.where(X[:, 0] > 1, 0, rng.integers(1, 3, len(X)))
    params = {"objective": "multi:softprob", "num_class": 3, "max_depth": 0, "max_leaves": 10**6}
    params |= {"lambda": 0, "min_child_weight": 0.1, "subsample": 0.9}
    assert assert_same_work(params, 2, X, y, X).nodes > 4 * 2**14


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_forest_that_outgrows_its_room_takes_back_its_earlier_trees(n_classes, monkeypatch):
    monkeypatch.setattr(FIRST_CAPACITY, "limit", 16)
    X = np.random.default_rng(5).normal(size=(40, 2))
    y = np.arange(len(X)) % 3
    params = {"objective": "multi:softprob", "num_class": n_classes} if n_classes else {}
    params |= {"num_parallel_tree": 4, "subsample": 0.3, "min_child_weight": 0, "lambda": 0}
    for seed in range(8):
        assert_same_work(params | {"seed": seed}, 3, X, y, X)


@pytest.mark.parametrize("n_thresholds", [15, 16, 255, 256, 257])
def test_prediction_where_ranks_fill_their_type(n_thresholds):
    X = np.arange(n_thresholds + 1.0)[:, None]
    params = {"tree_method": "exact", "max_depth": 12, "lambda": 0}
    unseen = np.tile([np.nan, *np.arange(-1, n_thresholds + 1, 0.5)], 300)[:, None]
    assert assert_same_work(params, 1, X, X[:, 0], unseen).nodes == 2 * n_thresholds + 1
