"""An honest model, audited with something amiss: the report says what."""

import ast
import json
import re
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
import xgboost
from auditing.problems import METHODS, RELEASE, STANDARD, problem
from auditing.tampering import outcome
from veriboost_conformance import audit


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic"])
@pytest.mark.parametrize(
    ("name", "trained", "claimed"),
    [
        ("eta", 0.0731, 0.3),
        ("lambda", 12.5, 1.0),
        ("alpha", 0.4, 0.0),
        ("max_depth", 3, 5),
        ("max_bin", 16, 256),
        ("subsample", 0.7, 1.0),
        ("tree_method", "exact", "hist"),
    ],
)
def test_another_parameter_is_solved_for(objective, name, trained, claimed):
    case = problem(objective, rows=600, **{name: trained})
    report = case.given(**{name: claimed}).audit(case.saved())
    assert outcome(report) == ("violates", name)
    assert f"{name} = {trained} instead of {claimed}" in report.cause.message


def test_a_failure_under_an_unstated_default_is_inconclusive():
    report = problem(max_depth=3).audit(problem(max_depth=3, eta=0.1).saved())
    assert outcome(report) == ("inconclusive", "eta")


def test_several_unstated_parameters_are_found_together():
    case = problem(rows=600, max_depth=4, reg_lambda=3, **STANDARD)
    report = audit(case.saved(), case.X, case.y)
    assert report.verdict == "inconclusive"
    assert report.cause.message.startswith("The model conforms with")
    for clause in ("eta = 0.05", "lambda = 3", "max_depth = 4", "subsample = 0.9"):
        assert clause in report.cause.message


def test_a_loaded_boosters_defaults_are_not_believed():
    case = problem(monotone_constraints=(-1, 1, -1, 0))
    report = audit(xgboost.Booster(model_file=case.saved()), case.X, case.y)
    assert report.verdict == "inconclusive"
    assert "Defaults were assumed for tree_method, eta" in str(report)
    assert {parameter.source for parameter in report.parameters} == {"default", "model"}


def test_an_objective_parameter_that_the_file_contradicts_is_named():
    case = problem("binary:logistic", scale_pos_weight=3)
    report = case.given(scale_pos_weight=2).audit(case.saved())
    assert outcome(report) == ("violates", "scale_pos_weight")


@pytest.mark.parametrize("sampled", [{}, STANDARD], ids=["plain", "sampled"])
@pytest.mark.parametrize("mean", [1, 3])
def test_forgotten_weights(mean, sampled):
    case, weights = problem(**sampled), np.random.RandomState(1).rand(200)
    weighted = case.with_extras(sample_weight=weights * mean / weights.mean())
    assert outcome(case.audit(weighted.saved())) == ("violates", "weights")
    assert outcome(weighted.audit(case.saved())) == ("violates", "weights")


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic"])
@pytest.mark.parametrize(
    "trained",
    [
        {"eta": 0.1, "subsample": 0.63, "colsample_bytree": 0.5, "seed": 42, "alpha": 0.2},
        {"eta": 0.0731, "lambda": 0.37, "max_depth": 3, "min_child_weight": 8, "max_bin": 64},
        {"eta": 0.2, "max_delta_step": 0.5, "colsample_bytree": 0.5, "seed": 7},
        {"eta": 0.1, "max_leaves": 9, "grow_policy": "lossguide"},
        {"eta": 0.1, "monotone_constraints": (1, 0, 0, 0)},
    ],
)
def test_several_parameters_are_recovered_and_the_next_step_states_them(objective, trained):
    case = replace(problem(objective, rows=1000, max_depth=4), rounds=8)
    model = case.given(**trained).saved()
    report = case.audit(model)
    stated = ast.literal_eval(re.search(r"add (\{.*\}) to params", report.next_step)[1])
    assert not report.ok and stated.keys() <= {*trained, "max_depth"}
    assert stated["eta"] == trained["eta"] and case.given(**stated).audit(model).ok


def test_zeros_read_as_missing():
    case = problem()
    dense = replace(case, X=np.nan_to_num(case.X))
    sparse = replace(case, X=scipy.sparse.csr_matrix(dense.X))
    assert outcome(dense.audit(sparse.saved())) == ("violates", "zeros")
    assert outcome(sparse.audit(dense.saved())) == ("violates", "zeros")


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic"])
def test_another_intercept(objective):
    case = problem(objective)
    document = json.loads(case.saved())
    document["learner"]["learner_model_param"]["base_score"] = "0.25"
    assert outcome(case.audit(document)) == ("violates", "intercept")


def test_reordered_columns():
    case = problem()
    report = replace(case, X=case.X[:, [2, 1, 0, 3]]).audit(case.saved())
    assert outcome(report) == ("violates", "columns")
    assert "f0 from column 2, f2 from column 0" in report.cause.message


def test_named_columns_are_matched_by_name():
    case = problem(categories=True)
    shuffled = case.X[list("zxwy")].assign(z=case.X["z"].astype(str))
    assert replace(case, X=shuffled).audit(case.saved()).verdict == "conforms"


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"max_bin": 16}, ("inconclusive", "row_order")),
        ({"subsample": 0.8}, ("inconclusive", "row_order")),
        ({"tree_method": "exact"}, ("conforms", None)),
    ],
)
def test_rows_in_another_order(params, expected):
    case = problem(rows=3000, max_depth=4, **params)
    assert outcome(replace(case, X=case.X[::-1], y=case.y[::-1]).audit(case.saved())) == expected


def test_another_seed_for_the_columns():
    case = problem(colsample_bytree=0.5, seed=7)
    assert outcome(case.given(seed=8).audit(case.saved())) == ("violates", "seed")


def test_forgotten_queries():
    case = problem("rank:ndcg")
    assert outcome(replace(case, extras={}).audit(case.saved())) == ("violates", "qid")


def test_other_labels():
    case = problem()
    assert outcome(replace(case, y=case.y[::-1]).audit(case.saved())) == ("violates", "labels")


def test_a_schedule_of_learning_rates():
    case = problem()
    schedule = xgboost.callback.LearningRateScheduler([0.3, 0.1, 0.1, 0.1])
    report = case.audit(case.saved(callbacks=[schedule]))
    assert outcome(report) == ("violates", "schedule")
    assert "eta = 0.1" in report.cause.message


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rate", ["subsample", "colsample_bytree"])
def test_samples_of_an_unknown_generator_never_pass(rate, method):
    case = problem(tree_method=method, **{rate: 0.8})
    report = case.audit(case.saved(), dialect="foreign")
    assert (report.verdict, report.ok, report.exit_code) == ("inconclusive", False, 3)


def test_an_ignored_subsample_shows_even_under_an_unknown_generator():
    report = problem(subsample=0.5).audit(problem().saved(), dialect="foreign")
    assert outcome(report) == ("violates", "subsample")


def test_a_model_without_trees_does_not_pass():
    case = replace(problem(), rounds=0)
    assert outcome(case.audit(case.saved())) == ("inconclusive", "unsupported")


def test_absolute_error_is_audited_from_3_4():
    case = problem("reg:absoluteerror")
    expected = ("conforms", None) if RELEASE >= (3, 4) else ("inconclusive", "unsupported")
    assert outcome(case.audit(case.saved())) == expected


def test_a_leaf_that_any_value_would_fit_does_not_pass():
    case = replace(problem("binary:hinge", rows=40, reg_lambda=0, eta=1), rounds=20)
    assert outcome(case.audit(case.saved(), dialect="foreign")) == ("inconclusive", "unchecked")
