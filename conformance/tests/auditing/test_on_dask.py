"""The audit of Dask collections reaches the verdict of one process, and sees the same faults."""

import itertools
import json
import time
from uuid import uuid4

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import veriboost
import xgboost
from distributed import Client, LocalCluster
from veriboost.dask.cluster.communicator import DaskCommunicator
from veriboost_conformance import InputError, audit

SIZES, HOMES = [500, 0, 1, 1900, 599], [2, 0, 1, 0, 2]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(sum(SIZES), 3)).astype(np.float32)
X[:, 2] = np.sort(RNG.integers(0, 5, len(X)))  # no worker has every value
Y = ((np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]) * 10 ** RNG.uniform(-6, 1, len(X))).astype("f")
X[:500][RNG.random(500) < 0.5, 1] = np.nan
WEIGHT = np.r_[np.zeros(500), RNG.exponential(size=len(X) - 500)].astype(np.float32)
PARAMS = {"max_depth": 3, "max_bin": 32, "order_free": True}


def start_cluster():
    return LocalCluster(
        n_workers=3,
        threads_per_worker=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="module")
def place():
    with start_cluster() as cluster, Client(cluster) as client:
        workers = list(client.nthreads())

        def scatter(array):
            parts, name = np.split(array, np.cumsum(SIZES)[:-1]), uuid4().hex
            graph = {
                (name, index, 0)[: array.ndim + 1]: client.scatter(
                    part, [workers[home]], hash=False
                )
                for index, (part, home) in enumerate(zip(parts, HOMES, strict=True))
            }
            return da.Array(
                graph, name, (tuple(SIZES), *array.shape[1:]), array.dtype, shape=array.shape
            )

        yield scatter


def train(params, y=Y, library=veriboost, **arrays):
    return library.train(params, library.DMatrix(X, y, **arrays), 2)


@pytest.mark.parametrize(
    "more",
    [
        {"subsample": 0.6, "colsample_bynode": 0.7},
        {"objective": "multi:softprob", "num_class": 3, "dialect": "3.2"},
        {"objective": "binary:logistic", "scale_pos_weight": 2, "tree_method": "approx"},
    ],
    ids=str,
)
def test_an_order_free_model_is_checked_as_fully_as_in_one_process(place, more):
    y = np.digitize(Y, [0, 0.1][: more.get("num_class", 2) - 1]) if "objective" in more else Y
    model = train(PARAMS | more, y, weight=WEIGHT)
    report = audit(model, place(X), place(y), sample_weight=place(WEIGHT))
    assert report.verdict == "conforms"
    assert str(report) == str(audit(model, X, y, sample_weight=WEIGHT))


def test_xgboosts_model_conforms_but_for_its_unknown_cuts(place):
    report = audit(train({"max_depth": 3, "max_bin": 32}, library=xgboost), place(X), place(Y))
    assert report.verdict == "conforms"
    assert any("in the 2 features that have more" in line for line in report.not_checked)


@pytest.mark.filterwarnings("ignore:(?s).*(manually specified|deprecated)")
@pytest.mark.parametrize(
    "more",
    [
        {"booster": "dart", "one_drop": True},
        {"multi_strategy": "multi_output_tree", "subsample": 0.7},
        {"process_type": "update", "updater": "refresh,prune", "gamma": 1},
    ],
    ids=str,
)
def test_dropout_vector_leaves_and_updates_are_audited_there(place, more):
    y = np.c_[Y, X[:, 0]] if "multi_strategy" in more else Y
    earlier = train({"max_depth": 3}, -y, xgboost).save_raw() if "updater" in more else None
    params = {"max_depth": 3, "max_bin": 32} | more
    model = xgboost.train(params, xgboost.DMatrix(X, y), 2, xgb_model=earlier).save_raw()
    assert audit(model, place(X), place(y), params, xgb_model=earlier).ok
    assert not audit(model, place(X), place(y), params | {"eta": 0.31}, xgb_model=earlier).ok


def test_gradient_based_sampling_is_not_audited_there(place):
    model = train({"sampling_method": "gradient_based", "subsample": 0.5}, library=xgboost)
    report = audit(model, place(X), place(Y))
    assert (report.verdict, report.trees) == ("inconclusive", 0)
    assert "gradient-based sampling needs all the rows in one process" in report.cause.message


def spoil_a_leaf(learner):
    learner["gradient_booster"]["model"]["trees"][1]["split_conditions"][-1] *= 1.0001


def move_a_threshold(learner):
    values = learner["gradient_booster"]["model"]["trees"][0]["split_conditions"]
    values[0] = float(np.nextafter(np.float32(values[0]), np.float32(-np.inf)))


@pytest.mark.parametrize("spoil", [spoil_a_leaf, move_a_threshold])
def test_a_wrong_number_is_found_at_the_same_node(place, spoil):
    document = json.loads(train(PARAMS).save_raw("json"))
    spoil(document["learner"])
    found, expected = audit(document, place(X), place(Y), PARAMS), audit(document, X, Y, PARAMS)
    assert found.verdict == expected.verdict == "violates"
    assert list(map(str, found.findings)) == list(map(str, expected.findings))


def test_a_split_that_is_not_the_best_is_found(place):
    model = train(PARAMS | {"monotone_constraints": "(1,-1,0)"}).save_raw("json")
    found, expected = audit(model, place(X), place(Y), PARAMS), audit(model, X, Y, PARAMS)
    assert found.verdict == "violates"
    assert "best_split" in {finding.check for finding in found.findings}
    assert list(map(str, found.findings)) == list(map(str, expected.findings))


def test_a_model_that_lacks_one_row_violates(place):
    kept = np.arange(len(X)) != 500
    model = veriboost.train(PARAMS, veriboost.DMatrix(X[kept], Y[kept]), 2)
    assert audit(model, place(X), place(Y)).verdict == "violates"


def test_causes_are_found_over_all_workers(place):
    report = audit(train(PARAMS), place(X[:, [1, 0, 2]]), place(Y))
    assert (report.verdict, report.cause.name) == ("violates", "columns")


def test_a_model_file_suggests_that_it_was_order_free():
    model = train(PARAMS).save_raw("json")
    report = audit(model, X, Y, {"max_depth": 3, "max_bin": 32})
    assert (report.verdict, report.cause.name) == ("inconclusive", "order_free")


def test_frames_with_categories(place):
    kinds = pd.Categorical.from_codes(X[:, 2].astype(int), list("abcde"))
    frame, y = pd.DataFrame({"x": X[:, 0], "kind": kinds}), pd.Series(X[:, 2] % 2 + X[:, 0])
    model = veriboost.train(PARAMS, veriboost.DMatrix(frame, y), 2)
    assert audit(model, dd.from_pandas(frame, 4), dd.from_pandas(y, 4)).verdict == "conforms"


@pytest.mark.parametrize(
    "params", [{"tree_method": "exact"}, {"objective": "survival:cox"}], ids=str
)
def test_what_needs_all_rows_at_once_is_inconclusive(place, params):
    report = audit(train(params | {"max_depth": 1}), place(X), place(Y))
    assert report.verdict == "inconclusive"
    assert "all the rows in one process" in str(report.cause)


def test_bad_input_names_its_partition(place):
    model = train(PARAMS)
    with pytest.raises(InputError, match="In partition 3: The label is nan in row 9,"):
        audit(model, place(X), place(np.where(np.arange(len(Y)) == 510, np.nan, Y)))
    with pytest.raises(InputError, match="y must be a Dask array"):
        audit(model, place(X), Y)
    with pytest.raises(InputError, match="Every weight is 0"):
        audit(model, place(X), place(Y), sample_weight=place(0 * Y))


@pytest.fixture
def closing_worker(monkeypatch):
    """A cluster of its own, whose root closes at the audit's third sum."""
    allreduce, count = DaskCommunicator.allreduce, itertools.count()

    def close_first(link, *arguments, **keywords):
        if link.rank == 0 and next(count) == 2:
            link._worker.loop.add_callback(link._worker.close)
            while link._worker.status.name == "running":
                time.sleep(0.01)
        return allreduce(link, *arguments, **keywords)

    monkeypatch.setattr(DaskCommunicator, "allreduce", close_first)
    with start_cluster() as cluster, Client(cluster) as client:
        yield client


def test_the_audit_outlives_a_worker(closing_worker):
    model = train(PARAMS)
    report = audit(model, da.from_array(X, (1000, -1)), da.from_array(Y, 1000))
    assert str(report) == str(audit(model, X, Y))
    assert len(closing_worker.nthreads()) == 2


def test_rows_that_come_back_changed_get_no_verdict(closing_worker):
    shuffled = da.from_array(X, (1000, -1)).map_blocks(
        lambda part: np.random.default_rng().permutation(part), meta=X[:0]
    )
    with pytest.raises(RuntimeError, match=r"no verdict, because .* again with other rows"):
        audit(train(PARAMS), shuffled, da.from_array(Y, 1000))
