"""Data frames, predictions, estimators, and what bad input is told."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import veriboost as xgb
import veriboost.dask as dxgb
from scipy import sparse
from sklearn.base import clone
from veriboost.core import XGBoostError
from veriboost.dask.cluster import actor

PARAMS = {"max_depth": 3}


@pytest.fixture(scope="module")
def client(threads):
    with threads.client.as_current():
        yield threads.client


@pytest.fixture(scope="module")
def frame(table):
    frame = pd.DataFrame(table.X[:1500, [0, 3]], columns=["x", "gaps"], index=range(7, 1507))
    frame["kind"] = pd.Categorical.from_codes(table.X[:1500, 1].astype(int), list("edcba"))
    return frame.assign(y=np.tanh(table.y[:1500]) + table.X[:1500, 1] % 2)


@pytest.fixture(scope="module")
def booster(frame):
    return xgb.train(PARAMS, xgb.DMatrix(frame.drop(columns="y"), frame.y), 2)


def test_parquet_files_with_categories_and_an_emptied_partition(client, frame, alone, tmp_path):
    frame = frame.assign(x=frame.x.where(frame.index > 400, -9))
    dd.from_pandas(frame, 5).to_parquet(tmp_path, compute_kwargs={"scheduler": "sync"})
    stored = dd.read_parquet(tmp_path).astype({"kind": frame.kind.dtype})
    stored, kept = stored[stored.x > -9], frame[frame.x > -9]
    matrix = dxgb.DaskDMatrix(client, stored.drop(columns="y"), stored.y)
    expected = alone(PARAMS, xgb.DMatrix(kept.drop(columns="y"), kept.y), 2)["booster"]
    found = dxgb.train(client, PARAMS, matrix, 2)
    assert found["booster"].save_raw() == expected.save_raw()
    assert "kind:{" in expected.get_dump()[0]
    assert matrix.num_col() == 3
    predictions = dxgb.predict(client, found, matrix).compute()
    np.testing.assert_array_equal(predictions, expected.inplace_predict(kept.drop(columns="y")))


def test_an_evaluation_set_may_order_its_categories_otherwise(client, frame):
    X = frame.drop(columns="y")
    other = X.assign(kind=X.kind.cat.reorder_categories(list("abcde")))
    first, second = (
        dxgb.DaskDMatrix(client, dd.from_pandas(part, 1), dd.from_pandas(frame.y, 1))
        for part in (X, other)
    )
    evals = [(first, "a"), (second, "b")]
    history = dxgb.train(client, PARAMS, first, 2, evals=evals, verbose_eval=False)["history"]
    assert history["a"] == history["b"]


@pytest.mark.parametrize(
    "asked", [None, "output_margin", "pred_leaf", "pred_contribs", "pred_interactions"]
)
def test_predictions_keep_the_rows_order_and_index(client, frame, booster, asked):
    X, request = frame.drop(columns="y"), {asked: True} if asked else {}
    lazy = dxgb.predict(client, booster, dd.from_pandas(X, 3), **request)
    found, expected = lazy.compute(), booster.predict(xgb.DMatrix(X), **request)
    np.testing.assert_array_equal(found, expected)
    assert lazy.ndim == expected.ndim
    assert expected.ndim == 3 or found.index.equals(X.index)


def test_arrays_are_predicted_with_base_margins_and_missing_values(client, table):
    X, margin = np.nan_to_num(table.X[:500], nan=-9), table.X[:500, 0]
    model = xgb.train(PARAMS, xgb.DMatrix(table.X, np.isnan(table.X[:, 3])), 2)
    expected = model.inplace_predict(table.X[:500], base_margin=margin)
    given = da.from_array(X, (200, 2)), da.from_array(margin, 300)
    matrix = dxgb.DaskDMatrix(client, given[0], base_margin=given[1], missing=-9)
    for lazy in (
        dxgb.inplace_predict(client, model, given[0], base_margin=given[1], missing=-9),
        dxgb.predict(client, model, matrix),
    ):
        assert lazy.chunks == ((200, 200, 100),)
        np.testing.assert_array_equal(lazy.compute(), expected)


def test_the_regressor_is_the_order_free_one(client, table):
    X, y, weight = (part[:2000] for part in table)
    lazy = [da.from_array(part, 700) for part in (X, y, weight)]
    options = {"n_estimators": 3, "subsample": 0.7, "max_depth": 3, "early_stopping_rounds": 1}
    found = clone(dxgb.DaskXGBRegressor(**options))
    found.client = client
    found.fit(*lazy[:2], sample_weight=lazy[2], eval_set=[lazy[:2]], verbose=False)
    expected = xgb.XGBRegressor(**options, order_free=True)
    expected.fit(X, y, sample_weight=weight, eval_set=[(X, y)], verbose=False)
    found = pickle.loads(pickle.dumps(found))
    assert found.best_iteration == expected.best_iteration
    np.testing.assert_array_equal(found.predict(lazy[0]).compute(), expected.predict(X))
    np.testing.assert_array_equal(found.apply(lazy[0]).compute(), expected.apply(X))
    assert found.score(*lazy[:2]) == expected.score(X, y)


@pytest.mark.parametrize("names", [[0, 1], [3, 7, 9], ["no", "maybe", "yes"]], ids=str)
@pytest.mark.parametrize("kind", ["array", "frame"])
def test_the_classifier_finds_classes_that_some_partitions_lack(client, frame, names, kind):
    ordered = frame.sort_values("y", ignore_index=True)
    X = ordered[["x", "gaps"]]
    y = pd.Series(np.array(names)[np.arange(len(X)) * len(names) // len(X)])
    lazy = dd.from_pandas(X, 3), dd.from_pandas(y, 3)
    if kind == "array":
        X, y = X.to_numpy(), np.array(y.tolist())
        lazy = da.from_array(X, (500, -1)), da.from_array(y, 400)
    found = dxgb.DaskXGBClassifier(n_estimators=2, max_depth=2)
    found.client = client
    found.fit(*lazy, eval_set=[(lazy[0] * 1, lazy[1])], verbose=False)
    expected = xgb.XGBClassifier(n_estimators=2, max_depth=2, order_free=True).fit(X, y)
    assert found.get_booster().save_raw() == expected.get_booster().save_raw()
    assert found.classes_.tolist() == sorted(names)
    np.testing.assert_array_equal(found.predict(lazy[0]).compute(), expected.predict(X))
    np.testing.assert_array_equal(found.predict_proba(lazy[0]).compute(), expected.predict_proba(X))


def test_two_trainings_share_workers_and_leave_nothing_behind(threads, table):
    matrix = threads.matrix([4000, 5000], [0, 1], table.X, label=table.y)
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda _: dxgb.train(threads.client, PARAMS, matrix, 2), range(3))
        assert len({bytes(result["booster"].save_raw()) for result in results}) == 1
    for _ in range(6000):  # Dask cancels tasks in its own time
        if not actor._actors:
            break
        time.sleep(0.02)
    assert not actor._actors


X, y = np.arange(12.0).reshape(6, 2), np.array([0, 1, 0, 1, 0, 1.0])


def lazy(array):
    return da.from_array(np.asarray(array), 3)


@pytest.mark.parametrize(
    ("params", "arguments", "message"),
    [
        ({"tree_method": "approx"}, {}, "'approx' is not supported on Dask"),
        ({"order_free": False}, {}, "always order-free"),
        ({"objective": "reg:absoluteerror", "dialect": "3.5"}, {}, "depends on other rows"),
        ({"max_depth": -1}, {}, "max_depth"),
        ({}, {"qid": lazy(y)}, "Ranking is not supported"),
        ({}, {"label": None}, "needs labels"),
        ({}, {"label": lazy(y[:5])}, "label has 5 rows, but data has 6"),
        ({}, {"label": dd.from_pandas(pd.Series(y), 3)}, "label has 3 partitions, but data has 2"),
        ({}, {"label": dd.from_pandas(pd.Series(y[:5]), 2)}, "partition 1 .* 2 labels for 3 rows"),
        ({}, {"label": lazy([0, 0, 0, 0, np.nan, 0])}, "partition 1 .* label of row 1 is NaN"),
        ({"objective": "binary:logistic"}, {"label": lazy(X[:, 0] // 5)}, "partition 1 .* row 2"),
        ({}, {"weight": lazy(0 * y)}, "Every weight in the training data is zero"),
        ({}, {"data": lazy(X[:0]), "label": lazy(y[:0])}, "no rows in the training data"),
        ({}, {"data": lazy(np.where(X == 9, np.inf, X))}, "partition 1 .* row 1, column 1"),
        ({}, {"data": lazy(X).map_blocks(sparse.csr_matrix)}, "Sparse partitions"),
        ({}, {"data": lazy(y)}, "two dimensions"),
        ({}, {"label": lazy(y * 1e30), "weight": lazy(y * 1e30)}, "not finite|overflow"),
    ],
)
def test_bad_input_is_named(client, params, arguments, message):
    arguments = {"data": lazy(X), "label": lazy(y)} | arguments
    with pytest.raises(XGBoostError, match=message):
        dxgb.train(client, params, dxgb.DaskDMatrix(client, **arguments), 1)


def test_partitions_with_their_own_categories_are_refused(client):
    words = dd.from_pandas(pd.DataFrame({"word": list("aabccc"), "y": y}), 2)
    matrix = dxgb.DaskDMatrix(client, words[["word"]].astype("category"), words.y)
    with pytest.raises(XGBoostError, match="differ in the categories of column 'word'"):
        dxgb.train(client, {}, matrix)


def test_what_is_not_on_dask_is_refused(client, booster):
    with pytest.raises(TypeError, match=r"label must be a Dask array.* not numpy\.ndarray"):
        dxgb.DaskDMatrix(client, lazy(X), y)
    with pytest.raises(TypeError, match="dtrain must be a veriboost DaskDMatrix"):
        dxgb.train(client, {}, xgb.DMatrix(X, y))
    with pytest.raises(XGBoostError, match="feature_names mismatch"):
        dxgb.predict(client, booster, lazy(X))


def test_an_error_on_one_worker_stops_them_all_and_is_raised_as_it_is(threads):
    def objective(margins, matrix):
        if len(margins) == 2:
            raise FileNotFoundError("no such table")
        return margins, margins + 1

    matrix = threads.matrix([4, 2], [0, 1], X, label=y)
    with pytest.raises(FileNotFoundError, match="no such table"):
        dxgb.train(threads.client, {}, matrix, obj=objective)


def test_a_quantile_matrix_gives_the_same_model_and_holds_to_its_bins(client, table, alone):
    X, y = table.X[:500], table.y[:500]
    matrix = dxgb.DaskQuantileDMatrix(client, da.from_array(X), da.from_array(y), max_bin=8)
    expected = alone({"max_bin": 8}, xgb.DMatrix(X, y), 1)["booster"]
    assert (
        dxgb.train(client, {"max_bin": 8}, matrix, 1)["booster"].save_raw() == expected.save_raw()
    )
    with pytest.raises(XGBoostError, match="max_bin is 256, but the DaskQuantileDMatrix has 8"):
        dxgb.train(client, {}, matrix, 1)


def test_a_scattered_booster_predicts(client, frame, booster):
    X = frame.drop(columns="y")
    found = dxgb.predict(client, client.scatter(booster), dd.from_pandas(X, 2))
    np.testing.assert_array_equal(found.compute(), booster.inplace_predict(X))


@pytest.mark.parametrize("kind", ["XGBRegressor", "XGBClassifier"])
def test_an_estimator_scores_a_frame(client, frame, kind):
    X, y = frame.drop(columns="y"), (frame.y > 0.5) * 1
    local = getattr(xgb, kind)(n_estimators=1).fit(X, y)
    remote = getattr(dxgb, f"Dask{kind}")()
    remote.load_model(local.get_booster().save_raw())
    assert remote.score(dd.from_pandas(X, 2), dd.from_pandas(y, 2)) == local.score(X, y)
