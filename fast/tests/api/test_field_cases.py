"""Results that surprise xgboost's users, each on its smallest input, with the value to expect.

Where training on valid input gives a surprising number, veriboost gives xgboost's.
"""

import json

import numpy as np
import pytest
import veriboost as xgb
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

NAN = np.nan
BARE = {"eta": 1, "lambda": 0, "base_score": 0}


def rows(x):
    return np.array(x, float).reshape(len(x), -1)


def fit(x, y, weight=None, **params):
    return xgb.train(BARE | params, xgb.DMatrix(rows(x), y, weight=weight), 1)


def predict(booster, x):
    return booster.inplace_predict(rows(x)).tolist()


def first_tree(booster):
    return json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"][0]


def intercept(booster):
    model = json.loads(booster.save_raw("json"))["learner"]["learner_model_param"]
    return float(model["base_score"])


@pytest.mark.parametrize(("gamma", "gains"), [(0, 1), (6, 1), (9, 0)])
def test_the_gain_is_twice_the_papers_and_gamma_is_compared_with_it(gamma, gains):
    booster = fit([1, 2, 3, 4], [0, 0, 4, 4], eta=0.5, gamma=gamma, **{"lambda": 1})
    found = list(booster.get_score(importance_type="gain").values())
    assert found == pytest.approx([64 / 3 - 64 / 5] * gains)


def test_the_softmax_hessian_is_doubled():
    params = {"objective": "multi:softprob", "num_class": 3}
    booster = xgb.train(params, xgb.DMatrix(rows(range(9)), [0, 1, 2] * 3), 1)
    assert first_tree(booster)["sum_hessian"][0] == pytest.approx(4)


@pytest.mark.parametrize(
    ("method", "expected"),
    [("exact", [0, 10, 11, 0]), ("hist", [5.25] * 4), ("approx", [5.25] * 4)],
)
def test_only_exact_keeps_a_weak_split_above_strong_ones(method, expected):
    x = [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert predict(fit(x, [0, 10, 11, 0], gamma=5, max_depth=2, tree_method=method), x) == expected


@pytest.mark.parametrize(("method", "weights"), [("exact", [4, 2, 6]), ("hist", [4, 1, 3])])
def test_base_weights_of_leaves_are_shrunk_only_by_hist(method, weights):
    tree = first_tree(fit([1, 2, 3, 4], [2, 2, 6, 6], eta=0.5, tree_method=method, dialect="3.4"))
    assert (tree["base_weights"], tree["split_conditions"][1:]) == (weights, [1, 3])


def test_values_and_thresholds_are_float32():
    assert predict(fit([0.05, 0.1], [0, 1]), [0.05, 0.1]) == [0, 1]
    assert predict(fit([2**24, 2**24 + 1], [0, 1]), [2**24, 2**24 + 1]) == [0.5, 0.5]


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_a_value_far_above_the_training_range_goes_with_the_missing(method):
    booster = fit([1, 2, 3, NAN, NAN], [0, 0, 0, 8, 8], tree_method=method)
    assert predict(booster, [5, 100]) == [0, 8]


def test_an_absent_sparse_entry_is_missing_not_zero():
    booster = fit([0, 1, 2], [3, 5, 9])
    assert predict(booster, [0, 1, 2]) == [3, 5, 9]
    as_sparse = booster.inplace_predict(sparse.csr_array(rows([0, 1, 2]))).tolist()
    assert as_sparse == predict(booster, [NAN, 1, 2]) == [9, 5, 9]


@pytest.mark.parametrize(("method", "without"), [("hist", 0), ("approx", 0), ("exact", 6)])
def test_a_row_of_weight_zero_moves_only_an_exact_threshold(method, without):
    assert predict(fit([0, 2, 10], [0, 99, 6], [1, 0, 1], tree_method=method), [5.5]) == [0]
    assert predict(fit([0, 10], [0, 6], tree_method=method), [5.5]) == [without]


def test_scale_pos_weight_reaches_regression_with_a_warning():
    with pytest.warns(UserWarning, match="scale_pos_weight"):
        booster = fit([0, 0], [1, 3], scale_pos_weight=9, dialect="3.4")
    assert predict(booster, [0]) == pytest.approx([1.2])


@pytest.mark.parametrize(("dialect", "expected"), [("3.4", 1 / (1 + np.e)), ("3.5", 0.25)])
def test_scale_pos_weight_makes_the_intercept_a_newton_step_until_3_5(dialect, expected):
    params = {"objective": "binary:logistic", "scale_pos_weight": 3, "dialect": dialect}
    booster = xgb.train(params, xgb.DMatrix(rows([0] * 10), [1] + [0] * 9), 1)
    assert intercept(booster) == pytest.approx(expected)


@pytest.mark.parametrize(("method", "same"), [("hist", False), ("exact", True)])
def test_row_order_changes_the_bins_of_a_long_table(method, same):
    x = np.random.default_rng(0).random(9000)
    models = [fit(v, np.sin(9 * v), max_depth=3, tree_method=method) for v in (x, x[::-1])]
    assert (predict(models[0], x) == predict(models[1], x)) == same


@pytest.mark.parametrize(("dialect", "capped"), [("3.4", 167 / 15), ("3.2", 241 / 15)])
def test_an_idle_max_delta_step_changes_the_l1_gain_only_in_3_2(dialect, capped):
    params = {"alpha": 1, "lambda": 1, "dialect": dialect}
    trees = [fit([0, 0, 1, 1], [-2, -2, 3, 3], max_delta_step=cap, **params) for cap in (0, 100)]
    assert_allclose([first_tree(t)["loss_changes"][0] for t in trees], [167 / 15, capped], 1e-6)


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
@pytest.mark.parametrize("n_rows", [12, 200])
def test_every_leaf_holds_a_row_and_a_finite_value(method, n_rows):
    random = np.random.default_rng(n_rows)
    x = np.where(random.random((n_rows, 3)) < 0.2, NAN, random.normal(size=(n_rows, 3)))
    booster = fit(x, random.normal(size=n_rows), min_child_weight=0, tree_method=method)
    leaves = booster.trees_to_dataframe().query("Feature == 'Leaf'")
    assert set(leaves["Node"]) == set(booster.predict(xgb.DMatrix(x), pred_leaf=True))
    assert np.isfinite(leaves["Gain"]).all()


def test_a_new_base_margin_is_obeyed():
    booster, matrix = fit([0, 1], [1, 2]), xgb.DMatrix(rows([0, 1]), [101, 102])
    assert_array_equal(booster.predict(matrix), [1, 2])
    assert "rmse:100.0" in booster.eval(matrix)
    matrix.set_base_margin([100, 100])
    assert_array_equal(booster.predict(matrix), [101, 102])
    assert "rmse:0.0" in booster.eval(matrix)


def test_too_few_columns_are_refused():
    with pytest.raises(ValueError, match="1 features, but the model is expecting 2"):
        fit([(0, 0), (0, 1)], [1, 9]).predict(xgb.DMatrix(rows([0, 0])))


@pytest.mark.parametrize(("y", "mean"), [([8, 10, 12, 14], 11), ([400, 500, 600, 700], 550)])
def test_the_poisson_intercept_is_the_mean(y, mean):
    booster = xgb.train({"objective": "count:poisson"}, xgb.DMatrix(rows([0] * 4), y), 1)
    assert intercept(booster) == mean


@pytest.mark.parametrize(("dialect", "expected"), [("3.4", 0.697), ("3.5", 9)])
def test_the_squared_log_intercept_is_a_newton_step_until_3_5(dialect, expected):
    params = {"objective": "reg:squaredlogerror", "dialect": dialect}
    booster = xgb.train(params, xgb.DMatrix(rows([0] * 3), [0, 9, 99]), 1)
    assert intercept(booster) == pytest.approx(expected, abs=5e-4)


def test_pseudo_huber_warns_when_it_runs_away():
    params = {"objective": "reg:pseudohubererror", "dialect": "3.4"}
    data = xgb.DMatrix(rows([0] * 3), [40, 50, 90])
    with pytest.warns(UserWarning, match="diverge; set base_score"):
        assert predict(xgb.train(params, data, 100), [0])[0] > 100_000
    settled = xgb.train(params | {"base_score": 50}, data, 100)
    assert predict(settled, [0]) == pytest.approx([50], abs=0.01)


def test_approx_obeys_a_monotone_constraint():
    booster = fit(range(6), [1, 2, 9, 8, 3, 4], monotone_constraints=(1,), tree_method="approx")
    assert predict(booster, range(6)) == [1, 2, 6, 6, 6, 6]


def test_a_large_monotone_tree_has_xgboosts_gains(both, same_model):
    random = np.random.default_rng(0)
    x = random.random((3000, 2))
    y = x[:, 0] + random.normal(size=3000)
    params = BARE | {"monotone_constraints": (1, 0), "max_depth": 14}
    same_model(*both(lambda lib: lib.train(params, lib.DMatrix(x, y), 1)))


def test_the_features_on_a_path_lie_in_one_interaction_group():
    x = np.array(list(np.ndindex(2, 2, 2)))
    booster = fit(x, x @ [4, 8, 2], interaction_constraints=[[0, 1], [1, 2]])
    assert predict(booster, x) == [1, 1, 9, 9, 5, 5, 13, 13]


@pytest.mark.parametrize("eta", [1, 0.1])
def test_the_shape_of_a_first_tree_with_vector_leaves_does_not_depend_on_eta(eta):
    y = np.c_[[0, 2, 10, 12], [0, 2, 10, 12]]
    booster = fit(range(4), y, multi_strategy="multi_output_tree", gamma=5, max_depth=2, eta=eta)
    assert_allclose(predict(booster, range(4)), eta * np.c_[[1, 1, 11, 11], [1, 1, 11, 11]], 1e-6)


def test_logitraw_gives_probabilities_and_their_classes():
    y = [1] * 2 + [0] * 18 + [1] * 11 + [0] * 9
    model = xgb.XGBClassifier(objective="binary:logitraw").fit(rows([0] * 20 + [1] * 20), y)
    assert_allclose(model.predict_proba(rows([0, 1])), [[0.9, 0.1], [0.45, 0.55]], atol=1e-3)
    assert model.predict(rows([0, 1])).tolist() == [0, 1]


@pytest.mark.parametrize("groups", [[], "[]", "[[]]", ""])
def test_an_empty_list_of_interactions_means_what_it_does_to_xgboost(groups):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y, params = np.sin(2 * X).sum(axis=1), {"interaction_constraints": groups}
    ours, theirs = (lib.train(params, lib.DMatrix(X, y), 2) for lib in (xgb, xgboost))
    assert ours.get_dump() == theirs.get_dump()
