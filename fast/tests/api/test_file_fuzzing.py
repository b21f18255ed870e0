"""Whatever the bytes, loading gives a sentence or a model that works."""

import copy
import json
import tracemalloc
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd
import veriboost as xgb
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from veriboost.core import XGBoostError

MOST_BYTES = 2**24  # the files are a few kilobytes
fuzzing = settings(max_examples=400, deadline=None, derandomize=True, database=None)


@cache
def sound_files(encoding):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=60), "c": pd.Categorical(list("abcde") * 12)})
    y = frame["x"] + 3 * frame["c"].isin(["a", "d"])
    jobs = [
        ({"nthread": 1}, frame, y),
        ({"tree_method": "exact", "gamma": 9}, frame[["x"]], y),
        ({"booster": "dart", "rate_drop": 0.5, "objective": "binary:logistic"}, frame, y > 1),
        ({"multi_strategy": "multi_output_tree"}, frame[["x"]], np.c_[y, -y]),
    ]
    files = [
        xgboost.train(
            params | {"max_depth": 2, "verbosity": 0},
            xgboost.DMatrix(data, label, enable_categorical=True),
            2,
        ).save_raw(encoding)
        for params, data, label in jobs
    ]
    xgb.Booster(model_file=files[0])  # compile, or the compiler's memory would count
    return files


def refused_or_works(raw):
    booster = None
    tracemalloc.start()
    try:
        with suppress(XGBoostError):
            booster = xgb.Booster(model_file=raw)
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
    finally:
        tracemalloc.stop()
    if booster is None or not 0 < booster.num_features() < 100:
        return
    rows = np.array([[-1e9], [0], [3], [1e9], [np.nan]]).repeat(booster.num_features(), axis=1)
    # One row, a few and many each have their own kernel.
    few = booster.inplace_predict(rows, predict_type="margin")
    many = booster.inplace_predict(np.tile(rows, (1000, 1)), predict_type="margin")
    assert_array_equal(many[:5], few)
    assert_array_equal(booster.inplace_predict(rows[2:3], predict_type="margin"), few[2:3])
    assert len(booster.inplace_predict(rows)) == len(rows)
    with suppress(XGBoostError):
        booster.predict(xgb.DMatrix(rows), pred_contribs=True, validate_features=False)
    booster.get_dump(with_stats=True), booster.get_score(importance_type="gain")
    assert xgb.Booster(model_file=booster.save_raw("json")).get_dump() == booster.get_dump()


edits = st.tuples(
    st.floats(0, 1),
    st.integers(0, 8),
    st.binary(max_size=8)
    | st.sampled_from([b"\xff" * 4, b"\x7f", b"-1", b"9e99", b"[", b"L", b'"']),
)


@fuzzing
@given(st.sampled_from(["json", "ubj"]), st.integers(0, 3), st.lists(edits, min_size=1, max_size=3))
def test_damaged_bytes(encoding, index, changes):
    raw = sound_files(encoding)[index].copy()
    for place, removed, inserted in changes:
        start = int(place * len(raw))
        raw[start : start + (removed or len(inserted))] = inserted
    refused_or_works(raw)


def places(node):
    """Every (container, key) in a document."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


numbers = st.integers(-2, 8) | st.sampled_from([2**24, 2**31 - 1, 2**63, -(2**70)]) | st.floats()
scalars = numbers | numbers.map(str) | st.text(max_size=3) | st.none() | st.booleans()
values = scalars | st.lists(scalars, max_size=3) | st.just({}) | st.just(...)


@settings(fuzzing, max_examples=800)
@given(st.integers(0, 3), st.lists(st.tuples(st.integers(0, 9999), values), min_size=1, max_size=2))
def test_damaged_documents(index, changes):
    document = json.loads(sound_files("json")[index])
    for place, value in changes:
        spots = list(places(document))
        container, key = spots[place % len(spots)]
        if value is ...:
            del container[key]
        else:
            container[key] = copy.deepcopy(value)
    refused_or_works(json.dumps(document).encode())
