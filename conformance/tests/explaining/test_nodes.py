"""`explain` on a node of a real xgboost model: its numbers, its arithmetic and its reasons."""

import json
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingRegressor
from veriboost_conformance import InputError, explain
from veriboost_conformance.models import read_model

PLAIN = {"eta": 1, "lambda": 0, "base_score": 0}
NAN = np.nan


def train(params, X, y, rounds=1):
    matrix = xgboost.DMatrix(X, y, enable_categorical=True)
    return xgboost.train(params | {"nthread": 1}, matrix, rounds)


def explained(params, rows, labels, node=0):
    X = np.array(rows, float).reshape(len(labels), -1)
    return explain(train(params, X, labels), X, labels, params, tree=0, node=node)


def prose(explanation):
    return " ".join(str(explanation).split())


@pytest.fixture(scope="module")
def houses():
    random = np.random.RandomState(0)
    X = pd.DataFrame(random.rand(150, 3).round(2), columns=["area", "age", "garden"])
    X["town"] = pd.Categorical(random.choice(list("abcdef"), 150))
    y = 4 * X["area"] - X["age"] + X["town"].cat.codes % 3 / 2 + random.rand(150)
    X.loc[::6, "area"] = NAN
    return X, y.to_numpy()


def assert_the_arithmetic_is_right(explanation):
    """Evaluate each formula as it is printed, and return how many there were."""
    equations = re.findall(r"^ +\S+ = .*\n +  = (.*)\n +  = (.*)$", str(explanation), re.MULTILINE)
    for filled, result in equations:
        value = eval(filled.replace("^", "**"))
        size = max(abs(float(term)) for term in re.findall(r"\d[\d.]*(?:e[-+]\d+)?", filled))
        assert value == pytest.approx(float(result), rel=1e-6, abs=1e-7 * size), filled
    return len(equations)


def assert_every_node_is_reproduced(model, X, y, params, index):
    tree = read_model(model).trees[index]
    assert len(tree.nodes) > 4
    for node in tree.nodes.tolist():
        explanation = explain(model, X, y, params, tree=index, node=node)
        assert explanation.verdict == "conforms"
        for number in explanation.numbers.values():
            assert abs(number.stored - number.derived) <= number.bound < 1e-2
        outcomes = [split.outcome for split in explanation.splits]
        assert "higher" not in outcomes
        assert (outcomes[:1] == ["chosen"]) == (node in tree.splits)
        assert node in tree.leaves or len(explanation.rows) == 2 or "lower" in outcomes
        assert assert_the_arithmetic_is_right(explanation) >= 2


def test_a_gain_that_can_be_checked_by_hand():
    result = explained(PLAIN | {"lambda": 1, "eta": 0.5}, [1, 2, 3, 4], [0, 0, 4, 4])
    assert (result.rows.tolist(), result.gradient_sum, result.hessian_sum) == ([0, 1, 2, 3], -8, 4)
    assert result.numbers["gain"].derived == pytest.approx(64 / 3 - 64 / 5, rel=1e-12)
    assert result.numbers["weight"].derived == 1.6
    ranking = [(split.test, round(split.gain, 3), split.outcome) for split in result.splits]
    assert ranking == [(3, 8.533, "chosen"), (2, 3.2, "lower")]
    assert "= 0 + 21.3333333 - 12.8 = 8.53333333" in prose(result)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"tree_method": "approx", "max_bin": 8, "subsample": 0.7, "colsample_bynode": 0.7},
        {"tree_method": "exact", "gamma": 0.5},
        {"alpha": 2, "lambda": 3.3},
        {"alpha": 1, "max_delta_step": 0.4},
        {"monotone_constraints": "(0,1,1,0)", "max_depth": 4},
        {"grow_policy": "lossguide", "max_leaves": 5, "num_parallel_tree": 2},
        {"objective": "count:poisson"},
        {"objective": "multi:softprob", "num_class": 3},
    ],
    ids=str,
)
def test_every_node_of_a_later_tree_is_reproduced(houses, params):
    X, y = houses
    X = X.drop(columns="town") if params.get("tree_method") == "exact" else X
    y = np.digitize(y, [2, 3]) if "objective" in params else y
    params = {"max_depth": 3} | params
    model = train(params, X, y, 3)
    assert_every_node_is_reproduced(model, X, y, params, len(model.get_dump()) - 1)


def test_the_relatives_are_explained_too(houses):
    X, y = houses[0].drop(columns="town"), houses[1]
    estimators = [
        lightgbm.LGBMRegressor(n_estimators=2, num_leaves=4, reg_alpha=1, verbose=-1, n_jobs=1),
        HistGradientBoostingRegressor(max_iter=2, max_leaf_nodes=4, l2_regularization=2),
    ]
    for estimator in estimators:
        assert_every_node_is_reproduced(estimator.fit(X, y), X, y, None, 1)


def test_a_nodes_rows_are_those_that_xgboost_sends_there(houses):
    X, y = houses
    model = train({"max_depth": 2}, X, y, 2)
    leaves = model.predict(xgboost.DMatrix(X, enable_categorical=True), pred_leaf=True)[:, 1]
    rows = explain(model, X, y, tree=1, node=2).rows
    assert rows.tolist() == np.flatnonzero(leaves >= 5).tolist()


@pytest.mark.parametrize(
    ("params", "outcome"),
    [
        ({"min_child_weight": 2}, "min_child_weight"),
        ({"monotone_constraints": "(-1,0)"}, "monotone_constraints"),
    ],
)
def test_a_barred_split_that_gains_more_is_listed_with_its_rule(params, outcome):
    result = explained(PLAIN | params, [[1, 0], [1, 0], [1, 1], [2, 1]], [0, 0, 0, 8])
    ranking = [(split.feature, split.gain, split.outcome) for split in result.splits]
    assert ranking == [(1, 16, "chosen"), (0, 48, outcome)]


def test_a_feature_outside_the_sample_or_the_group_is_said_to_be():
    rows, labels = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 10, 12]
    apart = explained(PLAIN | {"interaction_constraints": "[[0],[1]]"}, rows, labels, node=1)
    assert [(s.feature, s.outcome) for s in apart.splits] == [(1, "interaction_constraints")]
    assert "Every way to split it is barred" in prose(apart)
    sampled = [PLAIN | {"colsample_bytree": 0.5, "seed": seed} for seed in range(6)]
    rankings = {tuple(s.outcome for s in explained(p, rows, labels).splits) for p in sampled}
    assert rankings == {("chosen",), ("chosen", "colsample")}


def test_a_copy_of_the_feature_ties():
    result = explained(PLAIN, [[1, 1], [2, 2]], [0, 4])
    assert [(split.feature, split.outcome) for split in result.splits] == [
        (0, "chosen"),
        (1, "tied"),
    ]


@pytest.mark.parametrize(
    ("rows", "labels", "words"),
    [
        ([1, 2, NAN], [0, 6, 0], "Sent left, the split gains 24; sent right, it would gain 6."),
        ([1, 2, NAN], [0, 6, 6], "Sent right, the split gains 24; sent left, it would gain 6."),
        ([1, 2, 3], [0, 6, 6], "both directions gain the same"),
        ([1, 2, 3, NAN, NAN], [0, 0, 0, 8, 8], "The threshold is an artefact"),
    ],
)
@pytest.mark.parametrize("method", ["hist", "exact"])
def test_it_says_why_missing_values_go_where_they_do(method, rows, labels, words):
    result = explained(PLAIN | {"tree_method": method}, rows, labels)
    assert words in prose(result)
    assert "tied" not in [split.outcome for split in result.splits]


@pytest.mark.parametrize(
    ("params", "labels", "node", "words"),
    [
        ({"max_depth": 1}, [0, 1, 8, 9], 1, "It lies at max_depth (1)"),
        ({"gamma": 2}, [0, 1, 8, 9], 1, "gains 0.5, which is not above gamma (2.0)"),
        ({"gamma": 2, "tree_method": "exact"}, [0, 1, 8, 9], 1, "split, and then pruned"),
        ({"min_child_weight": 2}, [0, 1, 8, 9], 1, "H of 1 is below min_child_weight"),
        ({"max_leaves": 2}, [0, 1, 8, 9], 1, "used up max_leaves (2)"),
        ({}, [0, 0, 8, 8], 1, "Its best split gains 0, and has to gain more"),
        ({}, [0, 1, 8, 9], 3, "No candidate threshold parts its rows"),
    ],
)
def test_it_says_why_a_leaf_was_not_split(params, labels, node, words):
    result = explained(PLAIN | params, [1, 2, 3, 4], labels, node)
    assert result.ok
    assert words in prose(result)


def test_a_changed_number_violates_at_its_node_alone(houses):
    X, y = houses
    document = json.loads(train({"max_depth": 2}, X, y, 2).save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["trees"][1]["loss_changes"][2] *= 1.01
    wrong, right = (explain(document, X, y, {"max_depth": 2}, tree=1, node=n) for n in (2, 1))
    assert (wrong.verdict, [f.check for f in wrong.findings]) == ("violates", ["gain"])
    assert wrong.numbers["gain"].stored == pytest.approx(1.01 * wrong.numbers["gain"].derived)
    assert right.ok
    assert "Every other node" in right.not_checked[0]


def test_a_leaf_that_should_have_been_split_is_no_pass():
    X, y = np.array([[1], [2], [3], [4]]), [0, 1, 8, 9]
    result = explain(train(PLAIN | {"gamma": 2}, X, y), X, y, PLAIN | {"gamma": 0}, tree=0, node=1)
    assert result.verdict == "violates"
    assert "It should not be one" in prose(result)


def test_unstated_parameters_make_a_mismatch_inconclusive(houses):
    X, y = houses
    result = explain(train({"lambda": 5}, X, y).save_raw(), X, y, tree=0)
    assert (result.verdict, result.cause.name) == ("inconclusive", "lambda")


def test_what_cannot_be_derived_is_inconclusive_with_the_stored_numbers(houses):
    X, y = houses
    params = {"subsample": 0.5}
    result = explain(train(params, X, y), X, y, params, tree=0, dialect="foreign")
    assert (result.verdict, result.cause.name, result.rows) == ("inconclusive", "sample", None)
    assert (result.numbers["cover"].stored > 50, result.numbers["cover"].derived) == (True, None)


@pytest.mark.parametrize(
    ("what", "cause"),
    [
        ({}, "either a tree"),
        ({"node": 1}, "either a tree"),
        ({"tree": 0, "row": 0}, "either a tree"),
        ({"node": 0, "row": 0}, "either a tree"),
        ({"tree": 1}, "no tree 1: the model has 1,"),
        ({"tree": -1}, "no tree -1"),
        ({"tree": 0.0}, "whole number, not 0.0"),
        ({"tree": 0, "node": 7}, "no node 7: tree 0 has 7,"),
        ({"tree": 0, "node": 3}, "Node 3 was pruned"),
        ({"row": 4}, "no row 4: the data has 4,"),
        ({"row": True}, "whole number"),
    ],
)
def test_a_bad_request_names_its_fault(what, cause):
    X, y = np.array([[1], [2], [3], [4]]), [0, 1, 8, 9]
    model = train(PLAIN | {"gamma": 2, "tree_method": "exact"}, X, y)
    with pytest.raises(InputError, match=cause):
        explain(model, X, y, **what)
