"""The relatives on cases that can be worked by hand. The harness holds them to their libraries."""

import math
from fractions import Fraction

import pytest
import veriboost_reference as ref
from veriboost_reference.method.tree import Split, leaves
from veriboost_reference.relatives import cart, gradient_boosting, leaf_wise_boosting, random_forest

ROWS = [[0], [1], [2], [3]]
ONE_FULL_STEP = {"n_estimators": 1, "learning_rate": 1, "min_child_samples": 1}


def test_cart_splits_for_no_gain_but_leaves_equal_labels_alone():
    xor = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert cart(xor, [0, 9, 9, 0]).predict(xor) == [0, 9, 9, 0]
    (tree,) = cart(ROWS, [5, 5, 5, 9]).trees
    assert (tree.split, len(leaves(tree))) == (Split(0, 2.5, default_left=False), 2)
    assert [leaf.id for leaf in leaves(cart(ROWS, [0, 0, 5, 9]).trees[0])] == [1, 3, 4]


def test_cart_counts_rows_in_each_leaf():
    assert cart(ROWS, [5, 5, 5, 9], min_samples_leaf=2).predict(ROWS) == [5, 5, 7, 7]


def test_under_squared_error_first_order_boosting_is_xgboost_without_penalties():
    labels = [Fraction(label) for label in (1, 7, 3, 20)]
    params = {"dialect": "paper", "lambda": 0, "eta": 0.1, "max_depth": 1}
    first_order = gradient_boosting(ROWS, labels, n_estimators=9, max_depth=1)
    assert first_order.predict(ROWS) == ref.train(params, ROWS, labels, 9).predict(ROWS)


def test_first_order_leaves_take_a_newton_step():
    model = gradient_boosting(ROWS, [0, 0, 1, 1], objective="binary:logistic", n_estimators=1)
    assert model.predict(ROWS, output_margin=True) == [-0.2, -0.2, 0.2, 0.2]  # 0.1 · ½ / ¼


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, [0, 2, 20, 30]),
        ({"max_depth": 1}, [1, 1, 25, 25]),
        ({"max_bin": 2}, [1, 1, 25, 25]),
        ({"min_child_samples": 2}, [1, 1, 25, 25]),
        ({"min_child_weight": 2}, [1, 1, 25, 25]),
        ({"min_split_gain": 1.9}, [0, 2, 20, 30]),
        ({"min_split_gain": 2}, [1, 1, 20, 30]),
        ({"reg_lambda": 2, "reg_alpha": 4}, [8, 8, 18, 18]),
    ],
)
def test_leaf_wise_limits(params, expected):
    model = leaf_wise_boosting(ROWS, [0, 2, 20, 30], **ONE_FULL_STEP | params)
    assert model.predict(ROWS) == expected


def test_leaf_wise_boosting_ends_at_a_tree_that_cannot_split():
    model = leaf_wise_boosting(ROWS, [0, 0, 8, 8], **ONE_FULL_STEP | {"n_estimators": 5})
    assert [tree.split for tree in model.trees] == [Split(0, 2, default_left=True)]


def test_leaf_wise_trees_learn_where_missing_values_go():
    rows = [[0], [1], [math.nan]]
    for labels in ([0, 9, 9], [0, 9, 0], [0, 0, 9]):
        assert (
            leaf_wise_boosting(rows, labels, num_leaves=2, **ONE_FULL_STEP).predict(rows) == labels
        )


def test_a_feature_too_weak_at_the_root_is_not_tried_below_it():
    rows, labels = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 4, 24, 20]
    model = leaf_wise_boosting(rows, labels, min_split_gain=1, **ONE_FULL_STEP)
    assert model.predict(rows) == [2, 2, 22, 22]


def test_a_forest_averages_whole_answers():
    labels = [Fraction(label) for label in (1, 7, 3, 20)]
    forest = random_forest(ROWS, labels, n_estimators=3, reg_lambda=0, dialect="paper")
    answers = [forest.base_score[0] + 3 * leaf.value for t in forest.trees for leaf in leaves(t)]
    assert len(forest.trees) == 3 and len(answers) < 12  # some rows were left out
    assert set(answers) <= set(labels)


@pytest.mark.parametrize(
    ("relative", "params"),
    [
        (cart, {"min_samples_leaf": 0}),
        (gradient_boosting, {"min_samples_leaf": 0}),
        (gradient_boosting, {"n_estimators": -1}),
        (gradient_boosting, {"objective": "multi:softmax"}),
        (leaf_wise_boosting, {"num_leaves": 1}),
        (leaf_wise_boosting, {"min_child_samples": -1}),
        (leaf_wise_boosting, {"min_split_gain": -1}),
    ],
)
def test_a_bad_parameter_is_named(relative, params):
    with pytest.raises(ValueError, match=f"^{next(iter(params))} "):
        relative(ROWS, [0, 1, 0, 1], **params)
