"""A file cannot loosen its own checks, and one that xgboost cannot load does not conform."""

import json
from dataclasses import replace

import numpy as np
import pytest
import xgboost
from auditing.problems import METHODS, problem
from auditing.test_edited_files import FOREST, edited
from veriboost_conformance import InputError

CASE = problem(rows=600)


def without_column(case, feature):
    return replace(case, X=case.X * (np.arange(4) != feature))


@pytest.mark.parametrize("block", ["objective/reg_loss_param", "learner_model_param", "attributes"])
@pytest.mark.parametrize("limit", [{"max_depth": 2}, {"gamma": 9}, {"min_child_weight": 50}])
def test_a_limit_that_only_the_file_names_is_not_believed(block, limit):
    as_text = {name: str(value) for name, value in limit.items()}
    saved = CASE.given(**limit).saved()
    document = edited(saved, f"learner/{block}", lambda fields: (fields or {}) | as_text)
    assert not CASE.audit(document).ok


def test_an_intercept_that_only_the_file_says_was_given_is_not_believed():
    saved = CASE.given(base_score=3).saved()
    assert CASE.audit(saved).verdict == "inconclusive"
    assert CASE.given(base_score=3).audit(saved).ok


def test_a_column_of_fractions_cannot_be_hidden_as_categories():
    kinds = ["c", "float", "float", "float"]
    case = replace(CASE, X=abs(CASE.X) / 10)
    document = edited(without_column(case, 0).saved(), "learner/feature_types", lambda _: kinds)
    with pytest.raises(InputError, match="categor"):
        case.audit(document)


@pytest.mark.parametrize(
    ("path", "change"),
    [
        (f"{FOREST}/trees/1/parents", lambda parents: parents[1:]),
        (f"{FOREST}/trees/1/tree_param/num_deleted", lambda _: "1"),
        (f"{FOREST}/trees/1/sum_hessian", lambda covers: list(map(int, covers))),
        ("learner/attributes", lambda _: {"note": 1}),
    ],
)
def test_a_file_that_xgboost_cannot_load_violates(path, change):
    document = edited(CASE.saved(), path, change)
    with pytest.raises(xgboost.core.XGBoostError):
        xgboost.Booster(model_file=bytearray(json.dumps(document).encode()))
    report = CASE.audit(document)
    assert (report.verdict, report.findings[0].check) == ("violates", "file")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dialect", [None, "foreign", "foreign_float32"])
def test_a_model_that_never_saw_its_best_column_violates(method, dialect):
    case = CASE.given(tree_method=method)
    assert case.audit(case.saved(), dialect=dialect).ok
    report = case.audit(without_column(case, 0).saved(), dialect=dialect)
    assert not report.ok and "best_split" in {finding.check for finding in report.findings}
    assert report.cause is None or report.cause.name not in ("rounding", "foreign")


def test_thresholds_that_are_not_the_cuts_of_the_data_come_first():
    rescaled = replace(CASE, X=CASE.X * [1, 1, 1.5, 1])
    report = CASE.audit(rescaled.saved())
    assert report.findings[0].check == "threshold" and "f2" in report.findings[0].message
    assert report.cause.name == "cuts" and "f2" in report.cause.message
