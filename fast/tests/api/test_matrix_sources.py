"""A matrix holds what it was given: from refs, iterators, nullable columns and sparse formats."""

import copy
import itertools
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import veriboost as xgb
import xgboost
from numpy.testing import assert_array_equal
from scipy import sparse
from veriboost.core import XGBoostError

X = np.random.default_rng(0).normal(size=(120, 4)).astype(np.float32)
Y = X[:, 0] * X[:, 1]
CODES = np.arange(120) % 6


def model(matrix, **params):
    return xgb.train(params, matrix, 3).save_raw()


class Refilling(xgb.DataIter):
    """Hands over thirds of its arrays, and wipes them before `next` returns."""

    def __init__(self, wrap=lambda buffer: buffer, **arrays):
        self.wrap, self.arrays, self.start = wrap, arrays, 0

    def reset(self):
        self.start = 0

    def next(self, input_data):
        start, self.start = self.start, self.start + 40
        if start >= 120:
            return False
        time.sleep(0)  # lets another thread in
        buffers = {name: array[start : start + 40].copy() for name, array in self.arrays.items()}
        data = self.wrap(buffers["data"])
        input_data(**buffers | {"data": data})
        for buffer in [*buffers.values(), data.data if sparse.issparse(data) else np.empty(0)]:
            buffer[:] = 0
        return True


@pytest.mark.parametrize(
    "wrap", [np.asarray, sparse.csr_array, lambda a: pd.DataFrame(a, copy=False)]
)
@pytest.mark.parametrize(
    "info",
    [
        {"label": Y, "weight": abs(Y), "base_margin": X[:, 2]},
        {"label": CODES, "qid": np.arange(120) // 15},
        {"label_lower_bound": 1 + abs(Y), "label_upper_bound": 2 + abs(Y)},
    ],
)
def test_an_iterator_may_refill_any_buffer(wrap, info):
    kind = (
        "rank:ndcg" if "qid" in info else "reg:squarederror" if "label" in info else "survival:aft"
    )
    batched, whole = (
        xgb.QuantileDMatrix(Refilling(wrap, data=X, **info)),
        xgb.DMatrix(wrap(X), **info),
    )
    assert model(batched, objective=kind) == model(whole, objective=kind)


def test_threads_may_read_one_iterator_at_once():
    matrix = xgb.QuantileDMatrix(Refilling(data=X, label=Y))
    with ThreadPoolExecutor(4) as pool:
        for table in pool.map(lambda _: matrix.get_data().toarray(), range(40)):
            assert_array_equal(table, X)


def interrupt(action, call):
    """Raise at the start of an action's n-th call. Return whether it got that far."""
    calls = itertools.count()

    def hook(frame, event, _):
        if event == "call" and next(calls) == call:
            raise KeyboardInterrupt

    try:
        sys.setprofile(hook)
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


def test_a_setter_changes_everything_or_nothing():
    matrix = xgb.DMatrix(abs(X), Y)

    def state():
        is_categorical = matrix._data.categorical is not None
        return matrix.get_label()[0], matrix.feature_names, matrix.feature_types, is_categorical

    before, after = state(), (-Y[0], list("abcd"), list("cqqq"), True)
    with pytest.raises(XGBoostError, match="feature_types"):
        matrix.set_info(label=-Y, feature_names=after[1], feature_types=["c"])
    for call in itertools.count():
        assert state() in ((before, after) if call else (before,))
        change = {"label": -Y, "feature_names": after[1], "feature_types": after[2]}
        if not interrupt(lambda: matrix.set_info(**change), call):  # noqa: B023
            break
    assert state() == after


def test_an_interrupted_reading_leaves_an_iterators_matrix_whole():
    matrix = xgb.QuantileDMatrix(Refilling(data=X, label=Y))
    for call in itertools.count(step=7):
        if not interrupt(matrix.get_data, call):
            break
        assert_array_equal(matrix.get_data().toarray(), X)
    assert call > 0


def frame_of(codes):
    return pd.DataFrame(
        {
            "kind": pd.Categorical(
                np.array(list("uvwxyz"))[codes.astype(int).ravel()], list("uvwxyz")
            )
        }
    )


@pytest.mark.parametrize("batched", [False, True])
def test_categories_that_ref_lacks_are_learnt(batched):
    ref, label = xgb.QuantileDMatrix(frame_of(CODES % 2)), CODES * 3 % 5
    arguments = (
        (Refilling(frame_of, data=CODES, label=label),) if batched else (frame_of(CODES), label)
    )
    assert model(xgb.QuantileDMatrix(*arguments, ref=ref)) == model(
        xgb.DMatrix(frame_of(CODES), label)
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        ({"feature_names": list("bacd")}, {"feature_names": list("abcd")}, "'b' where ref"),
        ({"feature_types": list("qcqq")}, {}, "column 1 as categorical"),
        ({}, {"feature_types": list("qcqq")}, "column 1 as categorical"),
        ({"feature_types": "c"}, {"feature_types": "c", "data": -1 - abs(X)}, "category code"),
        ({}, {"data": X[:0]}, "no rows"),
    ],
)
def test_a_ref_of_other_columns_is_refused(ours, theirs, cause):
    ref = xgb.QuantileDMatrix(**{"data": abs(X)} | theirs)
    with pytest.raises(XGBoostError, match=cause):
        model(xgb.QuantileDMatrix(abs(X), Y, ref=ref, **ours))


@pytest.mark.parametrize("method", ["hist", "approx"])
def test_a_huge_category_code_costs_a_few_histograms(method):
    codes, params = (
        np.where(CODES == 5, 2**21, CODES)[:, None],
        {"tree_method": method, "nthread": 1, "max_depth": 2},
    )
    tracemalloc.start()
    ours = xgb.train(params, xgb.DMatrix(codes, CODES**2, feature_types=["c"]), 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    matrix = xgboost.DMatrix(codes, CODES**2, feature_types=["c"], enable_categorical=True)
    assert_array_equal(
        ours.inplace_predict(codes), xgboost.train(params, matrix, 1).predict(matrix)
    )
    assert peak < 2**30


@pytest.mark.parametrize("n_rows", [5, 5000])
@pytest.mark.parametrize(
    "dtype",
    [
        "Float32",
        "UInt8",
        "boolean",
        *(f"{name}[pyarrow]" for name in ("float64", "float32", "int16", "bool")),
    ],
)
def test_a_null_is_a_missing_value(dtype, n_rows):
    whole = pd.Series(np.arange(n_rows) % 2 == 1).astype(dtype)
    frame = pd.DataFrame({"a": whole.mask(np.arange(n_rows) == 2), "b": 0.5})
    matrix = xgb.DMatrix(frame, whole, weight=whole)
    assert matrix.num_nonmissing() == 2 * n_rows - 1
    for values in (matrix.get_data().toarray()[:, 0], matrix.get_label(), matrix.get_weight()):
        assert_array_equal(values, np.arange(n_rows) % 2)
    with pytest.raises(XGBoostError, match="label of row 2"):
        matrix.set_label(frame["a"])


@pytest.mark.parametrize(
    "column",
    [
        pa.array(["b", None, "a", "b"]).dictionary_encode(null_encoding="encode"),
        pa.chunked_array(pa.array(part).dictionary_encode() for part in (["b", None], ["a", "b"])),
    ],
)
def test_arrow_categories_may_come_in_chunks_or_include_null(column):
    table = pa.table({"kind": column})
    batch = table.combine_chunks().to_batches()[0]
    for frame in (table, batch, table.to_pandas(types_mapper=pd.ArrowDtype)):
        entries = xgb.DMatrix(frame).get_data().tocoo()
        assert (entries.row.tolist(), entries.data.tolist()) == ([0, 2, 3], [0, 1, 0])


def test_a_column_of_none_is_missing():
    assert xgb.DMatrix(pd.DataFrame([{"a": None, "b": 1}])).num_nonmissing() == 1


def test_sparse_labels_may_all_be_zero():
    assert_array_equal(xgb.DMatrix(X, sparse.csr_array((120, 2))).get_label(), np.zeros((120, 2)))


def damaged(kind):
    """Yield matrices with one thing wrong each."""
    sound = sparse.bsr_array(X[:6], blocksize=(2, 2)).asformat(kind)
    for bad in (-1, 10**8, 2**40):
        if kind in ("csr", "csc", "bsr", "coo"):
            for name, place in itertools.product(
                ("row", "col") if kind == "coo" else ("indices", "indptr"), (1, -1)
            ):
                matrix = sound.copy()
                array = getattr(matrix, name).astype(np.int64)
                array[place] = bad
                if kind == "coo":
                    matrix.coords = (array, matrix.col) if name == "row" else (matrix.row, array)
                else:
                    setattr(matrix, name, array)
                yield matrix
        elif kind == "lil":
            (matrix := copy.deepcopy(sound)).rows[1][0] = bad
            yield matrix
        elif kind == "dok":
            (matrix := sound.copy()).setdefault((1, bad), 1.0)
            yield matrix
    if kind != "dok":
        (matrix := copy.deepcopy(sound)).data = sound.data[:-1]
        yield matrix
    if kind == "lil":
        (matrix := copy.deepcopy(sound)).data[2].extend([1.0] * 1000)
        yield matrix
    if kind == "csr":
        (matrix := sparse.csr_array((6, 4))).indptr[2] = 10**8
        yield matrix


@pytest.mark.parametrize("kind", ["csr", "csc", "bsr", "coo", "dia", "dok", "lil"])
def test_a_damaged_sparse_matrix_is_refused(kind):
    assert_array_equal(
        xgb.DMatrix(sparse.coo_array(X[:6]).asformat(kind)).get_data().toarray(), X[:6]
    )
    for matrix in damaged(kind):
        with pytest.raises(XGBoostError, match="X is a damaged"):
            xgb.DMatrix(matrix)
        with pytest.raises(XGBoostError, match="label is a damaged"):
            xgb.DMatrix(X[:6], matrix)
