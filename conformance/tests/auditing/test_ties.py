"""Under a known dialect, a tie must be broken as xgboost breaks it. A foreign model is free."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from auditing.problems import METHODS, Problem, problem
from auditing.tampering import trees_of


def assert_only_foreign_conforms(case, edit, node):
    document = json.loads(case.saved())
    assert case.audit(document).ok
    edit(trees_of(document)[0])
    report = case.audit(document)
    assert report.verdict == "violates", str(report)
    assert [(finding.check, finding.node) for finding in report.findings] == [("tie", node)]
    assert case.audit(document, dialect="foreign").ok


def two_groups(values, some):
    """The root parts two groups. The second has only some of the values, and splits on them."""
    rows = np.repeat([(0, value) for value in values] + [(1, value) for value in some], 3, axis=0)
    labels = rows[:, 0] * np.where(rows[:, 1] > some[0], 64, 32)
    return Problem(rows, labels, {"max_depth": 2, "base_score": 0, "lambda": 0}, rounds=1)


@pytest.mark.parametrize("method", ["hist", "approx"])
@pytest.mark.parametrize("threshold", [3.0, 6.0])
def test_another_cut_in_the_same_gap(method, threshold):
    def move(tree):
        assert tree["split_conditions"][2] == 2
        tree["split_conditions"][2] = threshold

    assert_only_foreign_conforms(two_groups(range(8), [1, 6]).given(tree_method=method), move, 2)


@pytest.mark.parametrize("method", METHODS)
def test_the_other_direction_where_nothing_was_missing(method):
    def flip(tree):
        tree["default_left"][0] ^= 1

    assert_only_foreign_conforms(two_groups(range(8), [1, 6]).given(tree_method=method), flip, 0)


@pytest.mark.parametrize("method", METHODS)
def test_the_later_of_two_equal_columns(method):
    def take_the_copy(tree):
        tree["split_indices"][0] += 4

    case = problem(tree_method=method, base_score=0)
    case = replace(case, X=np.hstack([case.X, case.X]), y=np.round(8 * case.y), rounds=1)
    assert_only_foreign_conforms(case, take_the_copy, 0)


@pytest.mark.parametrize("absent", [0, 3, 6])
def test_an_absent_category_on_the_other_side(absent):
    def move(tree):
        assert tree["categories_nodes"] == [2]
        tree["categories"] = sorted({*tree["categories"]} ^ {absent})
        tree["categories_sizes"] = [len(tree["categories"])]

    case = two_groups(range(7), [1, 4])
    kinds = pd.Categorical.from_codes(case.X[:, 1], list("abcdefg"))
    frame = pd.DataFrame({"group": case.X[:, 0], "kind": kinds})
    assert_only_foreign_conforms(replace(case, X=frame), move, 2)


@pytest.mark.parametrize("method", ["hist", "approx"])
def test_a_last_cut_that_overflows_does_not_tie_with_itself(method):
    X = np.array([[3e38], [2e38], [np.nan], [np.nan]])
    case = Problem(X, np.array([0, 0, 8, 8]), {"tree_method": method}, rounds=1)
    booster = case.fit()
    assert "<inf" in booster.get_dump()[0]
    assert case.audit(booster).ok
