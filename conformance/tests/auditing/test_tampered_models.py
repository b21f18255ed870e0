"""No miss: a model spoilt at one node violates, and the first finding names that node."""

import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from auditing import tampering
from auditing.problems import CORE_OBJECTIVES, METHODS, OBJECTIVES, STANDARD, problem
from auditing.tampering import tampered, trees_of

TAMPERS = {
    tampering.scale_leaf: {"leaf"},
    tampering.move_threshold: {"routing", "threshold"},
    tampering.flip_default: {"routing"},
    tampering.take_second_best: {"best_split", "direction"},
    tampering.prune: {"unsplit"},
}


def assert_caught(case, tamper, trees, checks=None, per_tree=2):
    booster, count = case.fit(), 0
    for index in trees:
        index %= len(booster.get_dump())
        for document, node in islice(tampered(booster, case, tamper, index), per_tree):
            report, count = case.audit(document), count + 1
            assert report.verdict == "violates", f"tree {index}, node {node}\n{report}"
            first = report.findings[0]
            assert (first.tree, first.node) == (index, node), str(report)
            assert first.check in (checks or TAMPERS[tamper]), str(report)
    assert count


@pytest.mark.parametrize("tamper", TAMPERS)
@pytest.mark.parametrize("sampled", [{}, STANDARD], ids=["plain", "sampled"])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("objective", CORE_OBJECTIVES)
def test_each_tampering_is_caught_at_its_node(objective, method, sampled, tamper):
    case = replace(problem(objective, tree_method=method, **sampled), rounds=3)
    if tamper is tampering.flip_default:
        case.X[:, 2] = np.nan_to_num(case.X[:, 2])
        case.X[[5, 6, 7, 8], [0, 1, 2, 3]] = np.nan
    assert_caught(case, tamper, [0, -1], per_tree=1)


@pytest.mark.parametrize("tamper", [tampering.scale_leaf, tampering.prune])
@pytest.mark.parametrize("objective", OBJECTIVES[3:])
def test_tampering_is_caught_under_every_further_objective(objective, tamper):
    assert_caught(problem(objective), tamper, [-1])


@pytest.mark.parametrize("tamper", [tampering.scale_leaf, tampering.take_second_best])
def test_the_last_of_three_hundred_trees_is_checked_as_closely(tamper):
    case = replace(problem("binary:logistic", max_depth=3, **STANDARD), rounds=300)
    assert_caught(case, tamper, [-1], per_tree=1)


@pytest.mark.parametrize("tamper", [tampering.take_second_best, tampering.prune])
@pytest.mark.parametrize("method", METHODS)
def test_a_gain_that_is_small_beside_the_parents_score_is_still_checked(method, tamper):
    """The rounding bound on these gains exceeds them, but xgboost's float32 gains decide."""
    case = problem(tree_method=method, max_depth=1, base_score=0, reg_lambda=0)
    case = replace(case, X=case.X[:, [1, 3]], y=case.y + 400, rounds=1)
    assert_caught(case, tamper, [0])


def test_every_leaf_of_a_tree_is_checked():
    assert_caught(problem(max_depth=4), tampering.scale_leaf, [-1], per_tree=None)


@pytest.mark.parametrize(
    "params",
    [
        {"num_parallel_tree": 3, "subsample": 0.7},
        {"monotone_constraints": (1, 0, -1, 0)},
        {"interaction_constraints": "[[0, 1], [2, 3]]"},
        {"feature_weights": [1, 5, 2, 0.5], "colsample_bynode": 0.5},
    ],
    ids=lambda params: next(iter(params)),
)
@pytest.mark.parametrize("tamper", [tampering.scale_leaf, tampering.take_second_best])
def test_tampering_is_caught_under_further_parameters(tamper, params):
    assert_caught(problem(**params), tamper, [-1])


def test_a_category_on_the_wrong_side_is_caught():
    case = problem(categories=True, max_cat_to_onehot=1)
    assert_caught(case, tampering.move_category, [0, -1], {"routing"})


@pytest.mark.parametrize("field", ["loss_changes", "sum_hessian", "base_weights"])
@pytest.mark.parametrize("factor", [1.001, float("nan"), float("inf")])
def test_each_stored_statistic_is_checked(field, factor):
    case = problem()
    document = json.loads(case.saved())
    trees_of(document)[2][field][1] *= factor
    report = case.audit(document)
    assert (report.verdict, [(f.tree, f.node) for f in report.findings]) == ("violates", [(2, 1)])


@pytest.mark.parametrize("method", METHODS)
def test_a_threshold_moved_within_its_gap_is_caught(method):
    case = problem(tree_method=method)
    document = json.loads(case.saved())
    trees_of(document)[-1]["split_conditions"][0] -= 1e-5
    report = case.audit(document)
    assert [(f.check, f.tree, f.node) for f in report.findings] == [("threshold", 3, 0)]
    assert report.verdict == "violates"


@pytest.mark.parametrize(
    ("check", "trained", "claimed"),
    [
        ("depth", {"max_depth": 4}, {"max_depth": 3}),
        ("unsplit", {"max_depth": 3}, {"max_depth": 4}),
        ("leaves", {"max_leaves": 6}, {"max_leaves": 5}),
        ("order", {"max_leaves": 6}, {"max_leaves": 6, "grow_policy": "lossguide"}),
        ("order", {"max_leaves": 6, "grow_policy": "lossguide"}, {"grow_policy": "depthwise"}),
        ("gamma", {"gamma": 0}, {"gamma": 1}),
        ("min_child_weight", {"min_child_weight": 1}, {"min_child_weight": 10}),
        ("column", {"colsample_bytree": 1}, {"colsample_bytree": 0.5}),
        ("monotone", {}, {"monotone_constraints": (-1, 0, 0, 0)}),
        ("interaction", {}, {"interaction_constraints": [[0, 1], [2, 3]]}),
        ("threshold", {"max_cat_to_onehot": 1}, {"max_cat_to_onehot": 8}),
        ("best_split", {"max_cat_to_onehot": 8}, {"max_cat_to_onehot": 1}),
        ("parameter", {}, {"objective": "reg:pseudohubererror"}),
        ("rounds", {}, {"num_parallel_tree": 2}),
        ("intercept", {"base_score": 1}, {"base_score": 2}),
    ],
)
def test_a_rule_that_training_did_not_keep_is_named(check, trained, claimed):
    case = problem(categories=True, **trained)
    report = case.given(**claimed).audit(case.saved())
    assert report.verdict == "violates"
    assert check in {finding.check for finding in report.findings}


def test_other_feature_weights_do_not_pass():
    case = problem(colsample_bytree=0.5, feature_weights=[9, 9, 0.1, 0.1])
    assert case.given(feature_weights=[0.1, 0.1, 9, 9]).audit(case.saved()).verdict != "conforms"


@pytest.mark.parametrize(
    ("check", "constraint"),
    [
        ("monotone", {"monotone_constraints": (-1, 0, 0, 0)}),
        ("interaction", {"interaction_constraints": [[0, 1]]}),
    ],
)
def test_constraints_are_proved_from_the_trees_when_the_rows_are_unknown(check, constraint):
    case = problem(subsample=0.5)
    report = case.given(**constraint).audit(case.saved(), dialect="foreign")
    assert (report.verdict, report.findings[0].check) == ("violates", check)


def test_xgboost_is_not_excused_for_breaking_an_interaction_constraint():
    """approx carries a tree's constraints over to the next tree of its forest."""
    params = {"interaction_constraints": "[[0, 1], [1, 2], [2, 3]]", "colsample_bynode": 0.5}
    case = problem(tree_method="approx", num_parallel_tree=4, **params)
    report = case.audit(case.saved())
    assert (report.verdict, report.cause.name) == ("violates", "xgboost")
    assert "interaction" in {finding.check for finding in report.findings}


@pytest.mark.parametrize("x", [[1, 1 + 2**-23, np.nan], [2e38, 3e38, 3e38]])
def test_xgboost_is_not_excused_for_a_midpoint_outside_its_gap(x):
    case = replace(problem(tree_method="exact", max_depth=1), X=np.c_[x], y=[0, 6, 6])
    report = case.audit(case.saved())
    assert (report.verdict, report.cause.name) == ("violates", "xgboost")


def test_a_root_too_light_to_have_a_value_has_no_weight_either():
    case = problem(min_child_weight=1000, tree_method="exact")
    document = json.loads(case.saved())
    trees_of(document)[3] |= {"split_conditions": [0.0], "base_weights": [0.5]}
    assert case.audit(document, dialect="3.2").findings[-1].check == "weight"


def test_a_flipped_direction_is_not_put_down_to_another_platform():
    case = problem("binary:logistic", max_depth=1)
    case = replace(case, X=case.X[:, :1])
    document = json.loads(case.saved())
    trees_of(document)[3]["default_left"][0] ^= 1
    assert case.audit(document).verdict == "violates"
