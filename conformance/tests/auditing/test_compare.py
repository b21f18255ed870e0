"""With data, a comparison says why two models part."""

import json
from dataclasses import replace

import numpy as np
import pytest
import veriboost
import veriboost_reference
from auditing import tampering
from auditing.problems import STANDARD, problem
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
    assert cause(case, old, new).name == "sample"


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
