"""Training that goes on from an earlier model gives xgboost's model."""

import json
import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse
import veriboost
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

OLD, NEW, HELD = slice(120), slice(120, 220), slice(220, None)
SAMPLED = {"subsample": 0.6, "colsample_bylevel": 0.7, "seed": 3, "max_bin": 8}


@pytest.mark.parametrize("cuts_from", [NEW, OLD], ids=["own cuts", "ref"])
@pytest.mark.parametrize("kind", ["plain", "sparse", "weight", "base_margin", "classes", "forest"])
def test_old_trees_go_by_the_bins_of_new_rows(both, same_model, table, kind, cuts_from):
    X = scipy.sparse.csr_matrix(np.where(table.X > 0, table.X, 0)) if kind == "sparse" else table.X
    y = table.classes if kind == "classes" else table.y
    params = {"max_bin": 8, "max_depth": 3}
    params |= {"classes": {"num_class": 3}, "forest": {"num_parallel_tree": 2}}.get(kind, {})

    def script(xgb):
        def matrix(rows, ref=None):
            more = {kind: table.weights[rows]} if kind in ("weight", "base_margin") else {}
            return xgb.QuantileDMatrix(X[rows], y[rows], max_bin=8, ref=ref, **more)

        old = xgb.train(params, matrix(OLD), 3)
        new, log = matrix(NEW, None if cuts_from is NEW else matrix(OLD)), {}
        evals = [(new, "new"), (matrix(HELD, new), "held")]
        booster = xgb.train(
            params, new, 3, evals=evals, evals_result=log, verbose_eval=False, xgb_model=old
        )
        unrelated = float(booster.eval(matrix(HELD)).split(":")[1])
        return booster, [*(v for scores in log.values() for v in scores.popitem()[1]), unrelated]

    ours, theirs = both(script)
    same_model(ours[0], theirs[0])
    assert_allclose(ours[1], theirs[1], rtol=1e-13)


def test_predictions_go_by_values_while_training_goes_by_bins(table):
    old = veriboost.train({}, veriboost.DMatrix(table.X[OLD], table.y[OLD]), 3)
    new = veriboost.QuantileDMatrix(table.X[NEW], table.y[NEW], max_bin=4)
    held = veriboost.QuantileDMatrix(table.X[HELD], table.y[HELD], max_bin=4)
    booster = veriboost.Booster({"max_bin": 4}, model_file=old)
    booster.update(new, 3)
    booster.eval(held)
    assert_array_equal(booster.predict(new), booster.inplace_predict(table.X[NEW]))
    assert_array_equal(booster.predict(held), booster.inplace_predict(table.X[HELD]))


def through_config(xgb, booster):
    resumed = xgb.Booster(model_file=booster.save_raw())
    resumed.load_config(booster.save_config())
    return resumed


WAYS = {
    "copy": lambda xgb, booster: booster.copy(),
    "pickle": lambda xgb, booster: pickle.loads(pickle.dumps(booster)),
    "slice": lambda xgb, booster: booster[:2],
    "file": lambda xgb, booster: booster.save_raw(),
    "config": through_config,
}


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
@pytest.mark.parametrize("way", WAYS)
def test_sampling_goes_on_as_in_xgboost(both, same_model, table, way, method):
    params = SAMPLED | {"tree_method": method} | ({"max_bin": 256} if method == "exact" else {})

    def script(xgb):
        matrix = xgb.DMatrix(table.X, table.y)
        return xgb.train(params, matrix, 3, xgb_model=WAYS[way](xgb, xgb.train(params, matrix, 3)))

    same_model(*both(script))


@pytest.mark.parametrize(
    "params",
    [
        {"tree_method": "exact", "max_bin": 256},
        {"tree_method": "approx", "objective": "binary:logistic"},
        {"num_class": 3, "eval_metric": "merror"},
        {"eval_metric": ["mphe", "quantile"], "huber_slope": 2, "quantile_alpha": 0.25},
        {"objective": "rank:ndcg", "eval_metric": "ndcg@3", "ndcg_exp_gain": False},
        {"objective": "count:poisson"},
    ],
    ids=str,
)
@pytest.mark.parametrize("writer", [veriboost, xgboost], ids=["to xgboost", "from xgboost"])
def test_either_library_goes_on_from_the_others_config(same_model, dialect, table, writer, params):
    # xgboost 3.2 keeps its generator with the thread, and not in the configuration.
    params = ({"eta": 0.5} if dialect == "3.2" else SAMPLED) | params

    def resume(xgb):
        booster = through_config(xgb, first)
        matrix = xgb.DMatrix(table.X[NEW], table.binary[NEW], group=[50, 50])
        for index in range(2, 4):
            booster.update(matrix, index)
        return booster, [float(part.split(":")[1]) for part in booster.eval(matrix).split()[1:]]

    first = writer.train(params, writer.DMatrix(table.X[OLD], table.binary[OLD], group=[60, 60]), 2)
    ours, theirs = resume(veriboost), resume(xgboost)
    same_model(ours[0], theirs[0])
    assert_allclose(ours[1], theirs[1], rtol=1e-13)


@pytest.mark.parametrize("rounds", [0, 2])
def test_load_model_keeps_the_parameters_that_xgboost_keeps(both, same_model, table, rounds):
    def script(xgb):
        matrix = xgb.DMatrix(table.X, table.y)
        raw = xgb.train({}, matrix, 2).save_raw()
        params = {"eta": 0.1, "max_depth": 2, "seed": 4, "tree_method": "approx"}
        booster = xgb.Booster(params, [matrix] if rounds else [])  # 3.2 cannot update without it
        for index in range(rounds):
            booster.update(matrix, index)
        booster.load_model(raw)
        booster.set_param("min_child_weight", 2)
        booster.update(matrix, 2)
        return booster

    same_model(*both(script))


def test_seed_per_iteration_goes_on_as_in_xgboost(both, same_model, table):
    def script(xgb):
        params, matrix = SAMPLED | {"seed_per_iteration": True}, xgb.DMatrix(table.X, table.y)
        return xgb.train(params, matrix, 3, xgb_model=xgb.train(params, matrix, 3))

    same_model(*both(script))


def test_a_new_seed_between_rounds_acts_as_in_xgboost(both, same_model, table):
    def script(xgb):
        matrix = xgb.DMatrix(table.X, table.y)
        booster = xgb.Booster(SAMPLED, [matrix])
        for index, seed in enumerate([3, 3, 8, 8, 3]):
            booster.set_param("seed", seed)
            booster.update(matrix, index)
        return booster

    same_model(*both(script))


def test_the_default_dialect_is_asked_for_only_if_none_is_stated_or_recorded(table, monkeypatch):
    booster = veriboost.train({"dialect": "3.2"}, veriboost.DMatrix(table.X, table.y), 1)
    older = json.dumps(json.loads(booster.save_raw("json")) | {"version": [2, 1, 4]}).encode()
    with veriboost.config_context(dialect="3.4"):
        assert veriboost.Booster(model_file=older)._dialect.name == "3.4"
    monkeypatch.setattr("veriboost.api.booster.booster.default_dialect", pytest.fail)
    stated = veriboost.Booster({"dialect": "3.2"})
    stated.load_model(older)
    for each in (
        stated,
        veriboost.Booster({"dialect": "3.2"}, model_file=older),
        veriboost.Booster(model_file=booster.save_raw()),
        pickle.loads(pickle.dumps(booster)),
    ):
        assert each._dialect.name == "3.2"


def with_generator(booster, state):
    config = json.loads(booster.save_config())
    config["learner"]["generic_param"]["rng_state"] = state
    return json.dumps(config)


@pytest.mark.parametrize("n_draws", [0, 1, 226, 227, 228, 397, 623, 624, 625, 2000])
def test_the_generator_is_read_and_written_at_any_position(table, n_draws):
    twister = np.random.RandomState(5)

    def state_after(count):
        twister.randint(2**32, size=count, dtype=np.uint32)
        return " ".join(map(str, [*twister.get_state()[1], twister.get_state()[2]]))

    matrix = veriboost.DMatrix(table.X, table.y)
    booster = veriboost.Booster({"subsample": 0.5, "dialect": "3.5"}, [matrix])
    booster.load_config(with_generator(booster, state_after(n_draws)))
    for index in range(3):  # each draws once
        booster.update(matrix, index)
    saved = json.loads(booster.save_config())["learner"]["generic_param"]["rng_state"]
    assert saved == state_after(3)


@pytest.mark.parametrize("state", ["1 2 3", "x " * 625, "0 " * 625, "-1 " + "7 " * 624], ids=len)
def test_a_damaged_generator_is_refused(table, state):
    booster = veriboost.Booster({}, [veriboost.DMatrix(table.X, table.y)])
    with pytest.raises(ValueError, match="rng_state"):
        booster.load_config(with_generator(booster, state))


def test_num_class_alone_means_softmax(both, same_model, table):
    ours, theirs = both(
        lambda xgb: xgb.train({"num_class": 3}, xgb.DMatrix(table.X, table.classes), 2)
    )
    same_model(ours, theirs)
    assert_array_equal(ours.inplace_predict(table.X), theirs.inplace_predict(table.X))


@pytest.mark.parametrize("objective", ["reg:squarederror", "reg:pseudohubererror"])
@pytest.mark.parametrize(
    ("release", "scale", "warns"),
    [("3.2", 1e-6, 1), ("3.4", 1e-6, 1), ("3.5", 1e-6, 0), ("3.4", 1, 0), ("3.4", 0, 0)],
)
def test_labels_too_small_to_split_warn_once(table, objective, release, scale, warns):
    params = {
        "dialect": release,
        "objective": objective,
        "base_score": 0,
        "gamma": 1e9 * (scale == 1),
    }
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        veriboost.train(params, veriboost.DMatrix(table.X, table.y * scale), 3)
    assert ["scale up the labels" in str(each.message) for each in caught] == [True] * warns


@pytest.mark.parametrize("is_named_again", [False, True])
@pytest.mark.parametrize("from_file", [False, True])
def test_poisson_regression_and_its_own_max_delta_step(
    both, same_model, table, is_named_again, from_file
):
    def script(xgb):
        params, matrix = {"objective": "count:poisson"}, xgb.DMatrix(table.X, table.counts)
        first = xgb.train(params | {"max_delta_step": 0.1}, matrix, 1)
        earlier = first.save_raw() if from_file else first
        return xgb.train(params if is_named_again else {}, matrix, 1, xgb_model=earlier)

    same_model(*both(script))
