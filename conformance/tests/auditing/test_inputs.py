"""Where parameters come from, and one sentence for each kind of bad input."""

import json

import numpy as np
import pytest
import veriboost
import xgboost
from auditing.problems import problem
from veriboost_conformance import InputError, audit

CASE = problem("binary:logistic", eta=0.1)


@pytest.fixture(scope="module")
def booster():
    return CASE.fit()


def sources(report):
    assert report.verdict == "conforms"
    return {parameter.name: (parameter.value, parameter.source) for parameter in report.parameters}


def test_each_parameter_is_listed_with_its_source(booster):
    saved, config = booster.save_raw(), json.loads(booster.save_config())
    assert sources(audit(booster, CASE.X, CASE.y))["eta"] == (0.1, "booster")
    assert sources(audit(saved, CASE.X, CASE.y, config))["eta"] == (0.1, "config")
    listed = sources(audit(saved, CASE.X, CASE.y, {"learning_rate": "0.1"}))
    assert listed["eta"] == (0.1, "user")
    assert listed["lambda"] == (1, "default")
    assert listed["objective"] == ("binary:logistic", "model")


def test_a_config_is_no_model(booster):
    with pytest.raises(InputError, match="holds parameters and no trees"):
        audit(booster.save_config(), CASE.X, CASE.y)


def test_columns_matched_by_position_are_noted():
    case = problem(categories=True)
    assert "matched by position" in audit(case.fit(), case.X.add_prefix("my "), case.y).notes[0]


def test_unsigned_categories_keep_their_names_in_ubjson():
    case = problem(categories=True)
    case.X["z"] = case.X["z"].cat.rename_categories(np.arange(6, dtype=np.uint16) * 10_000)
    assert case.audit(case.fit(veriboost).save_raw("ubj")).ok


def test_the_user_overrides_the_booster(booster):
    assert audit(booster, CASE.X, CASE.y, {"eta": 0.2}).verdict == "violates"


def test_an_estimators_own_parameters_are_understood():
    fitted = xgboost.XGBClassifier(n_estimators=2, max_depth=2, n_jobs=1).fit(CASE.X, CASE.y)
    saved = fitted.get_booster().save_raw()
    assert sources(audit(saved, CASE.X, CASE.y, fitted.get_params()))["max_depth"] == (2, "user")


def test_a_report_says_what_was_not_checked_and_is_strict_json(booster):
    report = json.loads(audit(booster, CASE.X, CASE.y).to_json())
    assert any("number of rounds" in line for line in report["not_checked"])
    assert any("would have been seen" in line for line in report["notes"])


def test_the_data_is_left_as_it_was(booster):
    X = np.nan_to_num(CASE.X, nan=-9).astype(np.float32)
    assert audit(booster, X, CASE.y, missing=-9).ok
    assert not np.isnan(X).any()


def spoilt(values, place, value):
    values = np.array(values, float)
    values[place] = value
    return values


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": CASE.X[:, :3]}, "has 3 features, but the model has 4"),
        ({"X": CASE.X[0]}, "must have rows and columns"),
        ({"X": CASE.X[:0], "y": []}, "has no rows"),
        ({"X": None}, "must have rows and columns"),
        ({"X": [["a"] * 4] * 200}, "must hold real numbers"),
        ({"X": CASE.X * 1j}, "must hold real numbers"),
        ({"X": spoilt(CASE.X, (7, 1), 1e300)}, "row 7 of feature f1 is infinite or too large"),
        ({"X": xgboost.DMatrix(CASE.X)}, "not a DMatrix"),
        ({"y": None}, "needs the labels"),
        ({"y": CASE.y[1:]}, r"shape \(199,\), but \(200,\)"),
        ({"y": spoilt(CASE.y, 3, np.nan)}, "nan in row 3"),
        ({"y": spoilt(CASE.y, 3, -1)}, "row 3, but must be from 0 to 1"),
        ({"sample_weight": spoilt(np.ones(200), 9, -1)}, "row 9, but must be at least 0"),
        ({"sample_weight": np.zeros(200)}, "Every weight is 0"),
        ({"base_margin": np.zeros((200, 2))}, "base_margin has shape"),
        ({"qid": np.arange(200)[::-1]}, "rising order"),
        ({"label_bounds": (CASE.y, CASE.y)}, "belong to survival:aft"),
        ({"missing": [1, 2]}, "one number"),
        ({"dialect": "4.0"}, "dialect '4.0' is unknown"),
        ({"params": 3}, "must be a dict"),
        ({"params": {"max_dept": 3}}, "did you mean max_depth"),
        ({"params": {"eta": -1}}, "eta must be a number, at least 0"),
        ({"params": {"eta": np.nan}}, "eta must be a number"),
        ({"params": {"eta": [1, 2]}}, "eta must be a number"),
        ({"params": {"subsample": 0}}, "above 0"),
        ({"params": {"eta": 1, "learning_rate": 0.1}}, "given twice"),
        ({"params": {"tree_method": "fast"}}, "one of auto, hist"),
        ({"params": {"monotone_constraints": "(1,1,1,1,1)"}}, "5 entries for 4 features"),
        ({"params": {"interaction_constraints": [[0, 7]]}}, "names the feature 7"),
        ({"params": {"learner": {}}}, "not a save_config"),
    ],
)
def test_bad_input_gets_one_sentence(booster, change, message):
    with pytest.raises(InputError, match=message):
        audit(booster, **{"X": CASE.X, "y": CASE.y} | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="x"), "lacks the model's feature 'x'"),
        (lambda X: X.assign(id=1), "column 'id', which is no feature"),
        (lambda X: X.assign(z="pink"), "category 'pink', which the model never saw"),
        (lambda X: X.assign(z=-1), "row 0 of feature 'z' is no category code"),
        (lambda X: X.assign(w="text"), "'w' has type"),
    ],
)
def test_a_frame_must_suit_the_model(change, message):
    case = problem(categories=True)
    with pytest.raises(InputError, match=message):
        audit(case.fit(), change(case.X), case.y)
