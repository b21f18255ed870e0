"""A QuantileDMatrix made from batches is the one made from the whole table, in less memory."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import veriboost as xgb
import xgboost
from scipy import sparse
from veriboost.core import XGBoostError

DIALECT = ".".join(xgboost.__version__.split(".")[:2])
EDGES = [0, 3000, 3000, 3001, 7500, 9000]


def iterator(batches, library=xgb, cache_prefix=None):
    """`batches` is a list of arguments for input_data, or a function that yields them."""

    class Batches(library.DataIter):
        position, n_calls = None, 0

        def next(self, input_data):
            self.n_calls += 1
            self.position = self.position or iter(batches() if callable(batches) else batches)
            if (batch := next(self.position, None)) is not None:
                input_data(**batch)
            return batch is not None

        def reset(self):
            self.position = None

    return Batches(cache_prefix)


def cut(edges=EDGES, **arrays):
    return [{name: part[a:b] for name, part in arrays.items()} for a, b in pairwise(edges)]


def model(matrix, **params):
    return xgb.train({"max_depth": 4} | params, matrix, 3, verbose_eval=False).save_raw("json")


@pytest.fixture
def whole(table):
    return {"data": table.X, "label": np.tanh(table.y), "weight": table.weight.round()}


def test_cuts_trees_and_scores_are_xgboosts(whole):
    results = []
    for library, extra in ((xgb, {"dialect": DIALECT}), (xgboost, {})):
        dtrain = library.QuantileDMatrix(iterator(cut([0, 3000, 3001, 8000], **whole), library))
        held_out = iterator(cut([8000, 8500, 9000], **whole), library)
        evals, log = [(library.QuantileDMatrix(held_out, ref=dtrain), "a")], {}
        params = {"nthread": 1, "subsample": 0.8} | extra
        booster = library.train(params, dtrain, 3, evals=evals, evals_result=log, verbose_eval=0)
        predictions = booster.predict(dtrain), booster.predict(evals[0][0])
        results.append([*dtrain.get_quantile_cut(), *predictions, np.float32(log["a"]["rmse"])])
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    "params",
    [{}, {"dialect": "3.2"}, {"order_free": True}, {"num_parallel_tree": 2, "subsample": 0.5}],
    ids=str,
)
def test_the_model_does_not_depend_on_the_batches(whole, params):
    batched = xgb.QuantileDMatrix(iterator(cut(**whole)))
    assert model(batched, **params) == model(xgb.DMatrix(**whole), **params)


def test_sparse_batches_and_queries(table):
    X, qid = sparse.csr_array(np.nan_to_num(table.X)), np.arange(9000) // 7  # across the batches
    arguments = {"data": X, "label": table.y > 0, "qid": qid}
    batched = xgb.QuantileDMatrix(iterator(cut(**arguments)))
    params = {"objective": "rank:pairwise"}
    assert model(batched, **params) == model(xgb.DMatrix(**arguments), **params)


def test_categories_are_matched_by_name(table):
    kinds = pd.Categorical.from_codes(table.X[:, 1].astype(int), list("abcde"))
    frame, y = pd.DataFrame({"x": table.X[:, 0], "kind": kinds}), table.X[:, 1] % 2 + table.X[:, 0]
    batched = xgb.QuantileDMatrix(iterator(cut(data=frame, label=y)))
    assert model(batched) == model(xgb.DMatrix(frame, y))
    booster = xgb.train({}, batched, 2)
    reordered = frame.assign(kind=kinds.reorder_categories(list("edcba")))
    for same in (frame, reordered):
        other = xgb.QuantileDMatrix(iterator(cut(data=same)), ref=batched)
        np.testing.assert_array_equal(booster.predict(other), booster.inplace_predict(frame))


def test_a_category_that_training_never_saw_keeps_its_code():
    codes, types = np.array([[0], [1], [2], [1], [7]] * 3), {"feature_types": ["c"]}
    seen = codes[codes < 7][:, None]
    dtrain = xgb.QuantileDMatrix(iterator([{"data": seen, "label": seen == 2} | types]))
    booster = xgb.train({}, dtrain, 1)
    other = xgb.QuantileDMatrix(iterator([{"data": codes} | types]), ref=dtrain)
    np.testing.assert_array_equal(booster.predict(other), booster.inplace_predict(codes))


def test_the_bins_serve_their_own_models_and_the_iterator_any_other(whole):
    source = iterator(cut(**whole))
    batched, plain = xgb.QuantileDMatrix(source), xgb.DMatrix(**whole)
    n_calls = source.n_calls
    batched.set_label(whole["label"])
    own = xgb.train({"max_depth": 3}, batched, 2)
    for request in ({}, {"pred_leaf": True}, {"pred_contribs": True}):
        np.testing.assert_array_equal(
            own.predict(batched, **request), own.predict(plain, **request)
        )
    assert batched.num_nonmissing() == plain.num_nonmissing()
    assert source.n_calls == n_calls
    foreign = xgb.train({"max_bin": 100}, plain, 2)
    np.testing.assert_array_equal(foreign.predict(batched), foreign.predict(plain))
    assert (batched.get_data() != plain.get_data()).nnz == 0


@pytest.mark.parametrize(
    ("kind", "method"),
    [("ExtMemQuantileDMatrix", "hist"), ("DMatrix", "hist"), ("DMatrix", "approx")],
)
def test_external_memory_gives_xgboosts_model_after_its_source_is_gone(
    whole, kind, method, tmp_path
):
    def script(library):
        batches = cut([0, 3000, 7500, 9000], **whole)
        matrix = getattr(library, kind)(iterator(batches, library, str(tmp_path / "cache")))
        batches.clear()
        params = {"tree_method": method, "max_depth": 4, "subsample": 0.8, "nthread": 1}
        booster = library.train(params, matrix, 3, evals=[(matrix, "train")], verbose_eval=False)
        return booster.predict(matrix).tolist(), booster.inplace_predict(whole["data"]).tolist()

    assert script(xgb) == script(xgboost)


@pytest.mark.parametrize("sparse_one", [0, 1])
def test_sparse_and_dense_batches_make_one_table(sparse_one):
    values = np.random.default_rng(0).uniform(1, 2, (60, 3))
    batches = cut([0, 25, 60], data=values, label=values.sum(axis=1))
    batches[sparse_one]["data"] = sparse.csr_array(batches[sparse_one]["data"])
    in_one = xgb.QuantileDMatrix(values, values.sum(axis=1))
    assert model(xgb.QuantileDMatrix(iterator(batches))) == model(in_one)


@pytest.mark.parametrize(
    ("kind", "order_free"), [(xgb.ExtMemQuantileDMatrix, False), (xgb.QuantileDMatrix, True)]
)
def test_memory_grows_by_one_byte_a_cell_and_by_two_in_training(kind, order_free):
    rng, n_rows, n_features = np.random.default_rng(0), 5000, 40
    values = rng.integers(0, 900, (n_rows, n_features))
    # Few bins, so that sketches and histograms are small beside this little table.
    params = {"order_free": order_free, "max_bin": 8, "max_depth": 1, "nthread": 1}

    def peaks(n_batches):
        def batches():
            return ({"data": np.float32(values), "label": values[:, 0]} for _ in range(n_batches))

        tracemalloc.start()
        try:
            matrix = kind(iterator(batches), max_bin=8, nthread=1)
            reading = tracemalloc.get_traced_memory()[1]
            xgb.train(params, matrix, 1)
            return np.array([reading, tracemalloc.get_traced_memory()[1]])
        finally:
            tracemalloc.stop()

    peaks(1)  # loads the kernels
    reading, training = (peaks(12) - peaks(6)) / (6 * n_rows)
    assert reading < n_features + 12  # and the labels, in pieces and joined
    assert training < 2 * n_features + 40  # and a margin, gradients and row numbers


X = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ([], "gave no rows"),
        ([{"data": X}, {"data": X[:, :1]}], "Batch 1 and batch 0 differ in their number of col"),
        ([{"data": X, "label": X[:, 0]}, {"data": X}], "only one has a label"),
        ([{"data": X}, {"data": X, "label": [0, np.nan, 0]}], "In batch 1: The label of row 1"),
        ([{"data": X, "weight": [1, 2]}], "In batch 0: There are 2 weights for 3 rows"),
        ([{"data": X, "labels": X}], "'labels' is not supported; choose from label,"),
        ([{"label": X}], "In batch 0: X must be an array"),
        ([{"data": X, "qid": [1, 1, 2]}, {"data": X, "qid": [0, 3, 3]}], "qid falls to 0 at row 3"),
        ([{"data": X, "qid": [1, 1, 2]}, {"data": X}], "3 qid values for 6 rows"),
        (
            [{"data": pd.DataFrame({"a": pd.Categorical(names)})} for names in (["x"], ["y"])],
            "differ in the categories of column 'a'",
        ),
    ],
)
def test_batches_that_make_no_table_are_refused(batches, message):
    with pytest.raises(XGBoostError, match=message):
        xgb.QuantileDMatrix(iterator(batches))


@pytest.mark.parametrize("later", [[X, X[::-1]], [X], [X, X, X]])
def test_an_iterator_that_changes_is_refused(later):
    readings = iter([[X, X], later])
    with pytest.raises(XGBoostError, match=r"same batches after each reset, but .*batch \d"):
        xgb.QuantileDMatrix(iterator(lambda: [{"data": part} for part in next(readings)]))


def test_misuse_is_named():
    source = iterator([{"data": X}])
    with pytest.raises(XGBoostError, match=r"approx.* not supported with binary:logistic"):
        model(
            xgb.DMatrix(iterator([{"data": X, "label": [0, 1, 1]}] * 2)),
            tree_method="approx",
            objective="binary:logistic",
        )
    with pytest.raises(XGBoostError, match="give label to input_data"):
        xgb.QuantileDMatrix(source, X[:, 0])
    with pytest.raises(TypeError, match="DataIter, not numpy"):
        xgb.ExtMemQuantileDMatrix(X)
    source.next = lambda input_data: input_data(data=X)
    with pytest.raises(XGBoostError, match=r"made 1 call\(s\) and returned None"):
        xgb.QuantileDMatrix(source)
