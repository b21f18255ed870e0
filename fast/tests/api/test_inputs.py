"""However a table is held, it trains and predicts as a clean float32 array does."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import veriboost as xgb
from numpy.testing import assert_array_equal
from scipy import sparse

RANDOM = np.random.default_rng(1)
FULL = RANDOM.integers(0, 9, (60, 3)).astype(np.float32)
LABELS = FULL @ [1, -2, 3]
HIDDEN = RANDOM.random(FULL.shape) < 0.2
GAPPY = np.where(HIDDEN, np.float32("nan"), FULL)
COLUMNS = {f"f{j}": [None if x != x else int(x) for x in GAPPY[:, j]] for j in range(3)}
ENTRIES = sparse.coo_array((FULL[~HIDDEN], np.nonzero(~HIDDEN)), FULL.shape)


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def unsorted_with_repeats():
    rows = ENTRIES.tocsr()
    order = np.concatenate([np.arange(a, b)[::-1] for a, b in pairwise(rows.indptr)])
    parts = (rows.data[order] / 2).repeat(2), rows.indices[order].repeat(2), 2 * rows.indptr
    return sparse.csr_matrix(parts, rows.shape)


COMPLETE = {
    **{code: FULL.astype(code) for code in ("f2", "f8", "g", ">f4", ">i8", "u1", "i2", "O")},
    "fortran": np.asfortranarray(FULL),
    "strided": FULL.repeat(2, axis=1)[:, ::2],
    "reversed": FULL[::-1].copy()[::-1],
    "unaligned": unaligned(FULL),
    "matrix": FULL.view(np.matrix),
    "lists": FULL.tolist(),
    "tuples": tuple(map(tuple, FULL)),
    "pandas": pd.DataFrame(FULL).astype({0: "int8", 1: "float16", 2: "uint64"}),
    "pandas sparse": pd.DataFrame(FULL).astype(pd.SparseDtype("float", 0)),
    "pandas two levels": pd.DataFrame(FULL, columns=[["a", "a", "b"], ["x", "y", "x"]]),
}
WITH_GAPS = {
    "masked": np.ma.array(FULL.astype(int), mask=HIDDEN),
    "lists with None": list(zip(*COLUMNS.values(), strict=True)),
    "pandas nullable": pd.DataFrame(COLUMNS).astype(
        {"f0": "Int64", "f1": "Float32", "f2": "UInt8"}
    ),
    "pandas on arrow": pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame(COLUMNS).cast({"f1": pl.Decimal(5, 1)}),
    "arrow in chunks": pa.concat_tables([pa.table(COLUMNS)[:7], pa.table(COLUMNS)[7:]]),
    **{kind: ENTRIES.asformat(kind) for kind in ("coo", "csr", "csc", "lil", "dok")},
    "csr unsorted with repeats": unsorted_with_repeats(),
    "csr with stored NaN": sparse.csr_matrix(
        (GAPPY.ravel(), np.tile([0, 1, 2], 60), np.arange(0, 181, 3))
    ),
}


def fitted(data, labels=LABELS, **options):
    return xgb.train({"max_depth": 3}, xgb.DMatrix(data, labels, **options), 2)


@pytest.mark.parametrize("kind", [*COMPLETE, *WITH_GAPS])
def test_a_table_gives_what_the_clean_array_gives(kind):
    data, clean = (COMPLETE[kind], FULL) if kind in COMPLETE else (WITH_GAPS[kind], GAPPY)
    expected = fitted(clean).inplace_predict(clean)
    booster = fitted(data)
    assert_array_equal(booster.inplace_predict(data), expected)
    assert_array_equal(booster.predict(xgb.DMatrix(data)), expected)


@pytest.mark.parametrize("marker", [-999, 1e300, -np.inf])
@pytest.mark.parametrize("hold", [np.array, np.float32, pd.DataFrame, sparse.csr_array])
@pytest.mark.filterwarnings("ignore:overflow")
def test_the_missing_value_is_missing_and_the_users_data_is_untouched(marker, hold):
    data = hold(np.where(HIDDEN, marker, FULL.astype(float) + 1))
    before = data.copy()
    predicted = fitted(data, missing=marker).inplace_predict(data, missing=marker)
    assert_array_equal(predicted, fitted(GAPPY + 1).inplace_predict(GAPPY + 1))
    assert not np.any((data != before).sum())


@pytest.mark.parametrize(
    "hold",
    [list, pd.Series, pd.DataFrame, pl.Series, pa.array, np.vstack, lambda y: pd.array(y, "Int64")],
)
def test_labels_may_be_held_in_any_way(hold):
    assert_array_equal(xgb.DMatrix(FULL, hold(LABELS)).get_label(), LABELS)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"a": pd.array([True, None, False])}),
        pl.DataFrame({"a": [True, None, False]}),
        pa.table({"a": [True, None, False]}),
        pd.Series([1, None, 0], name="a"),
    ],
)
def test_a_null_among_booleans_is_missing(frame):
    matrix = xgb.DMatrix(frame)
    assert (matrix.get_data().data.tolist(), matrix.feature_names) == ([1, 0], ["a"])


@pytest.mark.parametrize("kind", [xgb.DMatrix, xgb.QuantileDMatrix])
def test_a_matrix_does_not_follow_later_changes(kind):
    features, labels = FULL.copy(), LABELS.astype(np.float32)
    matrix = kind(features, labels)
    features[:], labels[:], matrix.get_label()[:] = 0, 0, 0
    assert xgb.train({"max_depth": 3}, matrix, 2).save_raw() == fitted(FULL).save_raw()


@pytest.mark.parametrize("data", [GAPPY, ENTRIES.tocsr(), pd.DataFrame(COLUMNS)], ids=type)
def test_getters_and_slices_agree_with_xgboost(data, both):
    def script(lib):
        whole = lib.DMatrix(data, LABELS, weight=abs(LABELS), base_margin=FULL[:, :2])
        whole.set_float_info("label_upper_bound", FULL[:, 0])
        return [
            (
                m.num_row(), m.num_col(), m.num_nonmissing(), m.feature_names, m.feature_types,
                m.get_label().tolist(), m.get_weight().tolist(),
                m.get_base_margin().ravel().tolist(),
                m.get_float_info("label_upper_bound").tolist(), m.get_group().tolist(),
                m.get_data().toarray().tolist(),
            )
            for m in (whole, whole.slice([5, 2, 2, 59]))
        ]  # fmt: skip

    ours, theirs = both(script)
    assert ours == theirs


def test_large_query_ids_stay_apart():
    matrix = xgb.DMatrix(FULL[:5], qid=2**40 + np.array([0, 0, 1, 2, 2]))
    assert matrix.get_group().tolist() == [2, 1, 2]


def test_a_libsvm_file_opens_by_name(tmp_path):
    (tmp_path / "rows").write_bytes(b"1 0:1.5 2:0\r\n0 1:3\r\n")
    matrix = xgb.DMatrix(f"{tmp_path / 'rows'}?format=libsvm")
    assert (matrix.get_label().tolist(), matrix.get_data().data.tolist()) == ([1, 0], [1.5, 0, 3])


def test_a_libsvm_file_may_lack_a_models_last_columns(tmp_path):
    (tmp_path / "rows").write_text("1 0:2 1:5\n")
    booster, matrix = fitted(GAPPY), xgb.DMatrix(f"{tmp_path / 'rows'}?format=libsvm")
    assert booster.predict(matrix) == booster.inplace_predict(np.array([[2, 5, np.nan]]))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_large_table_is_converted_and_checked_as_a_small_one_is(dtype, order):
    copies = 6000  # enough for several threads' shares
    large = np.tile(np.where(HIDDEN, -1, FULL), (copies, 1)).astype(dtype, order)
    booster = fitted(GAPPY)
    expected = np.tile(booster.inplace_predict(GAPPY), copies)
    assert_array_equal(booster.predict(xgb.DMatrix(large, missing=-1, nthread=2)), expected)
    large[-1, 1] = 1e300 if dtype == "f8" else -np.inf
    with pytest.raises(ValueError, match=f"row {len(large) - 1}, column 1"):
        xgb.DMatrix(large)


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
def test_a_sparse_table_stays_sparse(method, both, same_model):
    n_rows, n_columns = 20_000, 20_000  # 1.6 GB as a dense table
    random = np.random.default_rng(6)
    places = np.arange(n_rows).repeat(5), (n_columns * random.random(5 * n_rows) ** 4).astype(int)
    data = sparse.csr_matrix((random.random(5 * n_rows), places), (n_rows, n_columns))
    labels = data @ random.normal(size=n_columns)

    def script(lib):
        booster = lib.train({"tree_method": method, "max_depth": 3}, lib.DMatrix(data, labels), 2)
        return booster, booster.inplace_predict(data)

    ours, theirs = both(script)
    same_model(ours[0], theirs[0])
    assert_array_equal(ours[1], theirs[1])
    tracemalloc.start()  # only now, since compiling allocates too
    script(xgb)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 200 * (data.nnz + n_columns)


def test_a_long_frame_reads_as_a_short_one_does():
    short = WITH_GAPS["pandas nullable"]
    booster = fitted(short)
    predicted = booster.inplace_predict(pd.concat([short] * 100))
    assert_array_equal(predicted, np.tile(booster.inplace_predict(short), 100))


def test_names_are_checked_unless_the_user_declines():
    frame = pd.DataFrame(FULL, columns=["a", "b", "c"])
    booster, renamed = fitted(frame), frame.rename(columns={"b": "z"})
    with pytest.raises(ValueError, match=r"lacks \['b'\] and adds \['z'\]"):
        booster.inplace_predict(renamed)
    with pytest.raises(ValueError, match="the data has none"):
        booster.predict(xgb.DMatrix(FULL))
    unchecked = booster.predict(xgb.DMatrix(renamed), validate_features=False)
    assert_array_equal(unchecked, booster.inplace_predict(FULL))
