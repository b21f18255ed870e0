"""Training on several workers gives the model of one process. The workers here are threads."""

import dask.array as da
import numpy as np
import pytest
import veriboost as xgb
import veriboost.dask as dxgb
from veriboost.callback import LearningRateScheduler, TrainingCallback

# Uneven, with an empty partition, a single row, and a worker whose partitions are not adjacent.
SIZES, HOMES = [900, 0, 5000, 1, 1500, 700, 499, 400], [5, 1, 0, 2, 3, 5, 4, 1]
SAMPLING = {
    "subsample": 0.6,
    "colsample_bytree": 0.9,
    "colsample_bylevel": 0.9,
    "colsample_bynode": 0.8,
    "seed": 7,
}


def raw(result):
    return result["booster"].save_raw("json")


def assert_same_history(found, expected):
    assert list(found["history"]) == list(expected["history"])
    for name, metrics in expected["history"].items():
        assert list(found["history"][name]) == list(metrics)
        for metric, scores in metrics.items():
            # The same float32 losses, added up in float64 in another order.
            np.testing.assert_allclose(found["history"][name][metric], scores, rtol=1e-12)


@pytest.fixture(scope="module")
def pair(threads, table):
    rows = {"label": table.y, "weight": table.weight}
    return threads.matrix(SIZES, HOMES, table.X, **rows), xgb.DMatrix(table.X, **rows)


@pytest.mark.parametrize(
    "params",
    [
        {},
        SAMPLING,
        SAMPLING | {"dialect": "3.2"},
        SAMPLING | {"dialect": "3.5", "seed_per_iteration": True},
        {"subsample": 0.5, "num_parallel_tree": 2, "max_depth": 3},
        {"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0, "max_bin": 700},
        {"monotone_constraints": "(1,0,-1)", "interaction_constraints": "[[0,1,2],[3,5]]"},
        {"max_depth": 13, "min_child_weight": 0, "lambda": 0, "max_bin": 16, "nthread": 1},
    ],
    ids=str,
)
def test_the_model_is_that_of_one_process(threads, pair, alone, params):
    assert raw(dxgb.train(threads.client, params, pair[0], 2)) == raw(alone(params, pair[1], 2))


def test_dropout_and_its_scores(threads, pair, alone):
    params = {"booster": "dart", "rate_drop": 0.5, "subsample": 0.8, "max_depth": 3}
    options = [{"evals": [(matrix, "train")], "verbose_eval": False} for matrix in pair]
    found = dxgb.train(threads.client, params, pair[0], 5, **options[0])
    expected = alone(params, pair[1], 5, **options[1])
    assert raw(found) == raw(expected) and b"weight_drop" in raw(found)
    assert_same_history(found, expected)


def test_vector_leaves(threads, table, alone):
    labels, params = np.c_[table.y, table.y**2], SAMPLING | {"multi_strategy": "multi_output_tree"}
    found = dxgb.train(
        threads.client, params, threads.matrix(SIZES, HOMES, table.X, label=labels), 2
    )
    assert raw(found) == raw(alone(params, xgb.DMatrix(table.X, labels), 2))
    assert len(found["booster"].get_dump()) == 2


@pytest.mark.parametrize(
    "params",
    [
        {"sampling_method": "gradient_based", "subsample": 0.5},
        {"multi_strategy": "multi_output_tree", "multi_projection_ratio": 0.5},
        {"process_type": "update", "updater": "refresh"},
        {"objective": "rank:ndcg", "lambdarank_unbiased": True},
    ],
    ids=str,
)
def test_what_cannot_be_shared_is_refused(threads, pair, params):
    with pytest.raises(ValueError, match=r"is not supported .*on Dask"):
        dxgb.train(threads.client, params, pair[0], 2)


@pytest.mark.parametrize("dialect", ["3.4", "3.5"])
@pytest.mark.parametrize(
    "params",
    [
        {"objective": "binary:logistic", "scale_pos_weight": 3, "eval_metric": ["auc", "error"]},
        {"objective": "multi:softprob", "num_class": 3, "eval_metric": ["mlogloss", "aucpr"]},
        {"objective": "count:poisson"},
        {"objective": "reg:pseudohubererror"},
        {"objective": "reg:squaredlogerror"},
        {"objective": "reg:expectileerror", "expectile_alpha": [0.2, 0.7]},
        {"objective": "survival:aft"},
    ],
    ids=lambda params: params["objective"],
)
def test_objectives_and_their_metrics(threads, table, alone, params, dialect):
    """One worker has only rows to train on, and another only rows to score."""
    classes = np.digitize(table.y, [0, 1][: params.get("num_class", 2) - 1]).astype(np.float32)
    rows = {"label": classes, "weight": table.weight}
    if params["objective"] == "survival:aft":
        rows = {"label_lower_bound": classes + 1, "label_upper_bound": classes + 1 + table.weight}
    first, last = (
        {name: values[part] for name, values in (rows | {"data": table.X}).items()}
        for part in (slice(2000), slice(-500, None))
    )
    shared = threads.matrix([1300, 700], [0, 1], **first), threads.matrix([99, 401], [2, 1], **last)
    local = xgb.DMatrix(**first), xgb.DMatrix(**last)
    params = params | {"dialect": dialect, "max_depth": 2}
    found, expected = (
        train(params, a, 2, evals=[(a, "train"), (b, "test")], verbose_eval=False)
        for train, (a, b) in [
            (lambda *args, **kwargs: dxgb.train(threads.client, *args, **kwargs), shared),
            (alone, local),
        ]
    )
    assert raw(found) == raw(expected)
    assert_same_history(found, expected)


def test_the_variance_that_reg_normal_starts_from_spans_the_workers(threads, table, alone):
    params = {"objective": "reg:normal", "dialect": "3.5", "max_depth": 2}
    rows = {"label": table.y, "weight": table.weight}
    shared = threads.matrix([8000, 1000], [0, 1], table.X, **rows)
    expected = alone(params, xgb.DMatrix(table.X, **rows), 2)
    assert raw(dxgb.train(threads.client, params, shared, 2)) == raw(expected)


def test_several_targets_and_base_margins(threads, table, alone):
    rows = {"label": table.X[:, :2] + table.y[:, None], "base_margin": table.X[:, 4:]}
    shared = threads.matrix([8000, 1000], [0, 1], table.X, **rows)
    expected = alone({"max_depth": 2}, xgb.DMatrix(table.X, **rows), 2)
    assert raw(dxgb.train(threads.client, {"max_depth": 2}, shared, 2)) == raw(expected)


def test_early_stopping_and_printing_happen_on_the_client(threads, table, pair, alone, capsys):
    labels = np.sign(table.y[:300]) * 0.1
    held_out = threads.matrix([300], [0], table.X[:300], label=labels)
    params, options = {"max_depth": 2, "eval_metric": "error"}, {"early_stopping_rounds": 2}
    found = dxgb.train(threads.client, params, pair[0], 50, evals=[(held_out, "a")], **options)
    printed = capsys.readouterr().out
    evals = [(xgb.DMatrix(table.X[:300], labels), "a")]
    assert raw(found) == raw(alone(params, pair[1], 50, evals=evals, **options))
    assert found["booster"].num_boosted_rounds() < 50
    assert printed == capsys.readouterr().out != ""


def test_workers_follow_what_callbacks_change(threads, pair, alone):
    class Meddler(TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            model.set_param([{"max_depth": 1}, {"seed": 3}, {"max_bin": 8}, {}][epoch])
            return False

    params = {"subsample": 0.5, "max_depth": 2}
    callbacks = [Meddler(), LearningRateScheduler([0.1, 0.7, 0.2, 1])]
    found = dxgb.train(threads.client, params, pair[0], 4, callbacks=callbacks)
    assert raw(found) == raw(alone(params, pair[1], 4, callbacks=callbacks))


def test_custom_objective_and_metric(threads, pair, alone):
    def cubic(margins, matrix):
        return np.cbrt(margins - matrix.get_label()), matrix.get_weight()

    def drift(predictions, matrix):
        """It is no sum, and it depends on the order of the rows."""
        return "drift", np.median(np.diff(predictions - matrix.get_label()) ** 2)

    params = {"max_depth": 2}
    options = {"obj": cubic, "custom_metric": drift, "verbose_eval": False}
    found = dxgb.train(threads.client, params, pair[0], 2, evals=[(pair[0], "a")], **options)
    expected = alone(params, pair[1], 2, evals=[(pair[1], "a")], **options)
    assert raw(found) == raw(expected)
    assert_same_history(found, expected)


@pytest.mark.parametrize("dialect", ["3.2", "3.4"])
def test_training_in_two_parts_gives_the_same_model(threads, pair, alone, dialect):
    params = SAMPLING | {"dialect": dialect, "max_depth": 3}
    first = dxgb.train(threads.client, params, pair[0], 1)["booster"]
    found = dxgb.train(threads.client, params, pair[0], 2, xgb_model=first)
    assert raw(found) == raw(alone(params, pair[1], 3))


def test_chunks_need_not_line_up(threads, table, alone):
    X, y = da.from_array(table.X, (4000, 4)), da.from_array(table.y, 2500)
    found = dxgb.train(threads.client, {}, dxgb.DaskDMatrix(threads.client, X, y), 1)
    assert raw(found) == raw(alone({}, xgb.DMatrix(table.X, table.y), 1))
