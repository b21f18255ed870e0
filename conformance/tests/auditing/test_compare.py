"""With data, a comparison says why two models part."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import veriboost
import veriboost_reference
from auditing import tampering
from auditing.problems import CORE_OBJECTIVES, STANDARD, Problem, problem
from veriboost_conformance import InputError, compare


def cause(case, first, second):
    report = compare(first, second, case.X, case.y, case.params, **case.extras)
    assert report.verdict == "differs"
    return report.cause


def test_identical_models_have_no_cause():
    case = problem()
    report = compare(case.fit(), case.saved(), case.X, case.y)
    assert (report.verdict, report.cause, report.trees) == ("identical", None, 4)


def test_without_data_only_the_first_node_is_given():
    case = problem()
    document, node = next(tampering.tampered(case.fit(), case, tampering.scale_leaf, 2))
    report = compare(case.saved(), document)
    assert [(f.check, f.tree, f.node) for f in report.findings] == [("leaf", 2, node)]
    assert report.cause is None


@pytest.mark.parametrize("live", [False, True], ids=["files", "boosters"])
@pytest.mark.parametrize(
    ("both", "second", "name", "words"),
    [
        ({}, {"max_bin": 16}, "cuts", "could not split"),
        ({}, {"tree_method": "exact"}, "cuts", "could not split"),
        (STANDARD, {"seed": 77}, "sample", "other rows"),
        ({"colsample_bytree": 0.5}, {"seed": 77}, "sample", "did not draw"),
        ({}, {"eta": 0.1}, "real", "eta 0.3 and 0.1"),
        ({}, {"lambda": 5}, "real", "lambda 1.0 and 5.0"),
        ({}, {"max_depth": 2}, "real", "max_depth 6 and 2"),
        ({}, {"base_score": 3}, "real", "intercepts"),
        ({}, {"objective": "reg:pseudohubererror"}, "real", "objective"),
    ],
)
def test_two_trainings(both, second, name, words, live):
    case = problem(**both)
    if live:
        found = compare(case.fit(), case.given(**second).fit(), case.X, case.y).cause
    else:
        found = cause(case, case.saved(), case.given(**second).saved())
    assert found.name == name
    assert words in found.message


def test_rows_in_another_order_give_other_cuts():
    case = problem(rows=3000, max_bin=16)
    backwards = replace(case, X=case.X[::-1], y=case.y[::-1])
    assert cause(case, case.saved(), backwards.saved()).name == "cuts"


def test_each_model_is_read_in_its_own_dialect():
    case = problem(**STANDARD)
    old, new = (case.given(dialect=name).fit(veriboost).save_raw() for name in ("3.2", "3.4"))
    found = cause(case, old, new)
    assert (found.name, "Another sample" in found.message) == ("release", True)


def test_a_split_on_an_equal_column_is_a_tie():
    case = problem()
    case = replace(case, X=np.hstack([case.X, case.X]))
    document = json.loads(case.saved())
    tampering.trees_of(document)[2]["split_indices"][1] += 4
    assert cause(case, case.saved(), document).name == "tie"


def test_float64_arithmetic_differs_by_rounding():
    case = problem(rows=40, max_depth=2, base_score=0, tree_method="exact")
    case = replace(case, X=np.nan_to_num(case.X).round(), y=case.y.astype("f4"))
    params = case.params | {"dialect": "paper"}
    document = json.loads(
        veriboost_reference.train(params, case.X.tolist(), case.y.tolist(), 4).to_json()
    )
    for tree in tampering.trees_of(document):  # exact sends what is missing left
        tree["default_left"] = [1] * len(tree["default_left"])
    assert cause(case, case.saved(), document).name == "rounding"


def test_an_intercept_one_ulp_away_is_rounding():
    case = problem("binary:logistic")
    document = json.loads(case.saved())
    shape = document["learner"]["learner_model_param"]
    shape["base_score"] = str(
        np.nextafter(np.float32(shape["base_score"].strip("[]")), np.float32(1))
    )
    assert cause(case, case.saved(), document).name == "rounding"


@pytest.mark.parametrize(
    "tamper", [tampering.scale_leaf, tampering.take_second_best, tampering.prune]
)
def test_tampering_is_a_real_difference(tamper):
    case = problem()
    document, _ = next(tampering.tampered(case.fit(), case, tamper, 2))
    found = cause(case, case.saved(), document)
    assert found.name == "real"
    assert "second model does not follow" in found.message


def test_more_rounds_are_a_real_difference():
    case = problem()
    assert "more rounds" in cause(case, case.saved(), replace(case, rounds=5).saved()).message


def test_the_wrong_data_explains_nothing():
    case = problem()
    first, second = case.saved(), case.given(eta=0.1).saved()
    assert cause(replace(case, y=case.y[::-1]), first, second).name == "unknown"


def test_bad_input_is_refused_even_for_identical_models():
    case = problem()
    with pytest.raises(InputError, match="needs X too"):
        compare(case.saved(), case.saved(), params={"eta": 1})
    with pytest.raises(InputError, match="has 2 features"):
        compare(case.saved(), case.saved(), case.X[:, :2], case.y)


def named(case, columns="wxyz"):
    return replace(case, X=pd.DataFrame(case.X, columns=list("wxyz"))[list(columns)])


@pytest.mark.parametrize("swap", [False, True])
def test_the_same_function_of_named_columns_differs_at_no_node(swap):
    case = named(problem(max_depth=2))
    wider = replace(case, X=case.X.assign(unused=0))
    models = [wider.saved(), replace(case, X=case.X.iloc[:, ::-1]).saved()][:: 1 - 2 * swap]
    for report in (compare(*models), compare(*models, wider.X, case.y, case.params)):
        assert (report.verdict, report.cause.name) == ("differs", "columns")
        assert [finding.check for finding in report.findings] == ["features", "names"]
    assert report.prediction_change.rows == 0


def test_an_array_is_in_the_first_models_order():
    case = problem(max_depth=2)
    report = compare(named(case).saved(), named(case, "zyxw").saved(), case.X)
    assert report.prediction_change.rows == 0


def test_categories_are_matched_by_name():
    case = problem(categories=True, max_depth=3, max_cat_to_onehot=9)
    other = replace(case, X=case.X.assign(z=case.X["z"].cat.reorder_categories(list("fedcba"))))
    report = compare(case.saved(), other.saved(), case.X)
    assert (report.cause.name, report.prediction_change.rows) == ("categories", 0)


@pytest.mark.parametrize(
    ("columns", "params", "words"),
    [("zyxw", {"colsample_bytree": 0.5}, "another order"), ("xyz", {}, "only the first has 'w'")],
)
def test_named_columns_that_lead_to_other_trees(columns, params, words):
    case = problem(**params)
    found = cause(named(case), named(case).saved(), named(case, columns).saved())
    assert (found.name, words in found.message) == ("columns", True)


def test_another_order_hides_no_changed_leaf():
    case = problem(max_depth=2)
    other = named(case, "zyxw")
    document, _ = next(tampering.tampered(other.fit(), other, tampering.scale_leaf, 2))
    assert cause(named(case), named(case).saved(), document).name == "real"


def indicators(**params):
    """Columns of 0 and 1, many of which part a small node's rows alike."""
    random = np.random.RandomState(0)
    X = 1.0 * (random.rand(300, 20) < 0.2)
    return Problem(X, 1.0 * (X @ random.randn(20) > 0), {"max_depth": 4, **params})


@pytest.mark.parametrize("params", [{}, STANDARD])
def test_unnamed_columns_in_another_order(params):
    case = indicators(**params)
    other = replace(case, X=np.roll(case.X, 7, axis=1))
    assert cause(case, case.saved(), other.saved()).name == "columns"


def test_identical_trees_show_another_order_without_data():
    case = problem(max_depth=2)
    assert compare(case.saved(), replace(case, X=case.X[:, ::-1]).saved()).cause.name == "columns"


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_zeros_against_missing_values(method):
    dense = indicators(tree_method=method)
    sparse = replace(dense, X=scipy.sparse.csr_matrix(dense.X))
    for given in (dense, sparse):
        found = cause(given, dense.saved(), sparse.saved())
        assert (found.name, "first model saw zeros" in found.message) == ("zeros", True)


def of_releases(case, *names):
    return [case.given(dialect=name).fit(veriboost).save_raw() for name in names]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (problem(categories=True), "defaults for max_cat_to_onehot"),
        (problem("count:poisson"), "xgboost 3.4 trained the first model, and 3.5 the second"),
        (problem(max_depth=2), "every split is the same"),
    ],
)
def test_another_release(case, words):
    models = of_releases(case, "3.4", "3.5")
    found = cause(case, *models)
    assert (found.name, words in found.message) == ("release", True)
    assert 'dialect="3.4"' in found.next_step
    unaudited = compare(*models).cause
    assert (unaudited.name, "3.4 and 3.5" in unaudited.message) == ("unknown", True)


def test_only_what_matters_is_named():
    case = problem(max_depth=2)
    old = case.given(dialect="3.4", seed=1).fit(veriboost)
    new = case.given(dialect="3.5", seed=2, eta=0.1).fit(veriboost)
    message = compare(old, new, case.X, case.y).cause.message
    assert message == "A real difference: the models were trained with eta 0.3 and 0.1."


def test_rounding_hides_no_later_difference():
    case = problem(max_depth=2)
    old, new = (case.given(dialect=name).fit(veriboost) for name in ("3.4", "3.5"))
    document = json.loads(new.save_raw("json"))
    tampering.trees_of(document)[3]["split_conditions"][-1] += 0.1
    report = compare(old, document, case.X, case.y, case.params)
    assert (report.findings[0].check, report.cause.name) == ("gain", "real")


@pytest.mark.parametrize("objective", [*CORE_OBJECTIVES, "multi:softmax", "count:poisson"])
def test_the_change_in_predictions_is_xgboosts(objective):
    case = problem(objective)
    first, second = case.fit(), case.given(max_depth=2).fit()
    one, other = (model.inplace_predict(case.X).reshape(200, -1) for model in (first, second))
    gaps, change = np.abs(one - other).max(axis=1), compare(first, second, case.X).prediction_change
    assert change.rows == np.mean(gaps > 0) > 0
    assert (change.largest, gaps[change.row]) == pytest.approx([gaps.max()] * 2, rel=1e-5)
    if objective == "binary:logistic":
        assert change.classes == np.mean(one.round() != other.round()) > 0


def test_only_a_booster_predicts_past_its_best_iteration():
    case = problem()
    whole, stopped = case.fit(), case.fit()
    stopped.set_attr(best_iteration="1")
    assert compare(whole, stopped, case.X).prediction_change.rows == 0
    assert compare(whole[:2], stopped.save_raw(), case.X).prediction_change.rows == 0


def test_data_that_lacks_a_feature_of_the_second_model_is_not_predicted():
    narrow = named(problem(), "xyz")
    report = compare(narrow.saved(), named(problem()).saved(), narrow.X, narrow.y)
    assert (report.prediction_change, report.cause.name) == (None, "unknown")
    assert "lacks the model's feature 'w'" in report.not_checked[0]


@pytest.mark.parametrize(
    ("params", "first", "second", "words"),
    [
        ({"colsample_bytree": 0.5}, "windows", "linux", "on Windows, and the second on Linux"),
        ({"subsample": 0.5}, "windows", "linux", 'platform="windows" and nthread=3'),
        ({"subsample": 0.5}, "windows", "windows", "trained on 3 and 1"),
    ],
)
def test_another_platform(params, first, second, words):
    case = problem(rows=3000, max_depth=2, **params)
    models = [
        veriboost.train(case.params | build, veriboost.DMatrix(case.X, case.y), 4).save_raw()
        for build in ({"platform": first, "nthread": 3}, {"platform": second, "nthread": 1})
    ]
    found = cause(case, *models)
    assert (found.name, words in found.message + found.next_step) == ("platform", True)
