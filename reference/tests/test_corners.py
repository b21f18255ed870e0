"""Rules that small random problems seldom reach, each on the least case that shows it."""

import math
from dataclasses import replace
from fractions import Fraction

import pytest
import veriboost_reference as ref
from veriboost_reference import relatives
from veriboost_reference.dialects import PAPER, PAPER_IN_FRACTIONS
from veriboost_reference.extensions import constraints
from veriboost_reference.method import boosting, early_stopping, objective
from veriboost_reference.method.growing import Leaf
from veriboost_reference.method.objective import Penalty, Sums
from veriboost_reference.method.parameters import TreeParameters
from veriboost_reference.method.sketch import Entry
from veriboost_reference.method.splits import Task, candidates
from veriboost_reference.method.tree import leaves, walk
from veriboost_reference.objectives import aft, quantiles
from veriboost_reference.parameters import Parameters
from veriboost_reference.relatives import leaf_wise
from veriboost_reference.releases import summaries, v3_2

NAN = math.nan
LINE = [[0], [1], [2], [3]]


def complaint(function, *args, **kwargs):
    with pytest.raises(ValueError) as caught:
        function(*args, **kwargs)
    return str(caught.value)


# The method


@pytest.mark.parametrize("tree_method", ["exact", "hist", "approx"])
@pytest.mark.parametrize(
    ("name", "loss"),
    [("reg:squarederror", boosting.SQUARED_ERROR), ("binary:logistic", boosting.LOG_LOSS)],
)
def test_the_textbook_trains_the_model_of_the_paper_dialect(tree_method, name, loss):
    rows = [[i * 7 % 11, NAN if i % 5 == 0 else i * 3 % 13, i % 4] for i in range(40)]
    labels, weights = [int(i % 3 == 0) for i in range(40)], [1 + i % 3 for i in range(40)]
    params = {"tree_method": tree_method, "max_bin": 4, "max_depth": 3, "gamma": 0.05}
    params |= {"subsample": 0.8, "colsample_bylevel": 0.7, "seed": 3}
    textbook = boosting.train(ref.Dataset(rows, labels, weights), 4, TreeParameters(**params), loss)
    full = ref.train(params | {"dialect": "paper", "objective": name}, rows, labels, 4, weights)
    assert textbook.trees == full.trees
    assert [textbook.margin(row) for row in rows] == full.predict(rows, output_margin=True)
    assert any(tree.split for tree in textbook.trees)


@pytest.mark.parametrize(
    ("dialect", "policy", "count"),
    [("3.2", "lossguide", 2), ("3.2", "depthwise", 3), ("3.4", "lossguide", 3)],
)
@pytest.mark.parametrize("side", [-1, 1])
def test_a_winner_with_a_child_of_no_hessian_is_dropped(dialect, policy, count, side):
    """The leaves are counted in xgboost's trees. A margin of 100 leaves a row no hessian."""
    rows = [[0, 0, 0], [0, side, 0], [0, side, 0], [1, 0, 0], [1, 0, 1]]
    params = {"objective": "reg:gamma", "min_child_weight": 0, "lambda": 0.125}
    params |= {"dialect": dialect, "grow_policy": policy}
    model = ref.train(params, rows, [3, 1, 1, 0.25, 0.6], 1, base_margin=[0, 100, 100, 0, 0])
    assert len(leaves(model.trees[0])) == count


def test_the_expansion_is_a_parabola():
    assert objective.second_order_expansion(loss=1, gradient=0, hessian=2, step=3) == 10


def test_a_rising_score_goes_on_only_if_it_is_maximised():
    assert [early_stopping.should_stop([1, 2], 1, up) for up in (True, False)] == [False, True]


def test_training_maximises_an_area():
    rows, labels = [[0], [1], [2]], [0, 1, 0]
    params = {"eval_metric": "auc", "max_depth": 1}
    watch = {"evals": [(ref.Dataset(rows, labels), "seen")], "early_stopping_rounds": 1}
    model = ref.train(params, rows, labels, 9, **watch)
    assert (model.evals_result["seen"]["auc"], model.best_iteration) == ([0.75, 1, 1], 1)


def test_areas_round_the_weights_of_fractional_labels():
    """Recorded from xgboost 3.4.1."""
    rows, labels = [[0], [0], [1], [1], [2]], [0.3, 0.1, 0.9, 0.7, 0.6]
    weights = [0.1, 1.7, 0.3, 0.7, 1.1]
    params = {"objective": "binary:logistic", "min_child_weight": 0}
    params |= {"eval_metric": ["auc", "aucpr"]}
    seen = ref.Dataset(rows, labels, weights)
    model = ref.train(params, rows, labels, 1, weights, evals=[(seen, "seen")])
    found = [values[0] for values in model.evals_result["seen"].values()]
    assert found == pytest.approx([0.7891487936971731, 0.6568112110622171], abs=1e-15)


def test_fractions_let_a_missing_value_through():
    assert math.isnan(PAPER_IN_FRACTIONS.read(NAN))


def test_the_class_without_weight_is_named():
    params = {"dialect": "paper", "objective": "multi:softprob", "num_class": 3}
    assert complaint(ref.train, params, LINE, [0, 1, 1, 0]).startswith("Class 2 has no weight")


# The extensions


def test_a_bounded_gain_pays_gamma():
    flat = (Sums(0, 1), 0)
    assert constraints.bounded_gain(flat, flat, flat, Penalty(gamma=3)) == -3


@pytest.mark.parametrize("law", aft.DISTRIBUTIONS.values())
def test_every_noise_ends_at_certainty(law):
    assert law(400) == aft.Point(1)


def test_the_paper_draws_ranking_pairs_from_the_seed():
    params = {"dialect": "paper", "objective": "rank:pairwise", "lambdarank_pair_method": "mean"}
    params |= {"min_child_weight": 0}
    one, same, other = (ref.train(params | {"seed": s}, LINE, range(4), 1).trees for s in (1, 1, 2))
    assert one == same != other


def test_order_free_gives_every_category_a_bin():
    params = {"order_free": True, "eta": 1, "lambda": 0, "max_bin": 2}
    model = ref.train(params, LINE, [0, 8, 2, 6], 1, feature_types=["c"])
    assert model.predict(LINE) == [0, 8, 2, 6]


def test_order_free_counts_classes_exactly():
    params = {"order_free": True, "objective": "multi:softprob", "num_class": 2}
    weights = [2**24, *[1] * 64, 2**24 + 64]  # in single precision, each 1 would be lost
    assert ref.train(params, [[0]] * 66, [0] * 65 + [1], 1, weights).base_score == [0, 0]


# The releases


def test_the_first_query_keeps_its_weight_in_3_2():
    data = ref.Dataset([[0]] * 3, [0] * 3, sample_weight=[1, 5, 5], qid=[0, 1, 1])
    assert v3_2.XGBoostV32().query_sketch_weights(data) == [1, 1, 5]


def test_a_quantile_below_the_first_rank_is_the_least_value():
    assert quantiles.interpolated_quantile([10, 20, 30], alpha=0.22) == 10


def test_repair_makes_room_for_a_weight():
    assert summaries.repair([Entry(50, low=3, high=4, weight=2)])[0].high == 5


# The relatives


def test_the_relatives_have_their_libraries_defaults():
    forest = relatives.random_forest([[0]], [0], dialect="paper").params
    assert (forest.num_parallel_tree, forest.max_depth, forest.seed) == (100, 6, 0)
    assert (forest.subsample, forest.colsample_bynode, forest.reg_lambda) == (0.8, 0.8, 1e-5)
    first_order = relatives.gradient_boosting([[0]], [0])
    assert (len(first_order.trees), first_order.params.max_depth) == (100, 3)
    two = relatives.leaf_wise_boosting([[0], [1]], [0, 1], min_child_samples=0)
    params = two.params
    assert (len(two.trees), params.eta, params.max_leaves, params.max_bin) == (100, 0.1, 31, 255)
    assert params.penalty == Penalty()


@pytest.mark.parametrize(("rows_to_a_side", "trees"), [(19, 0), (20, 1)])
def test_a_leaf_wise_leaf_needs_twenty_rows(rows_to_a_side, trees):
    rows, labels = [[0], [1]] * rows_to_a_side, [0, 1] * rows_to_a_side
    assert len(relatives.leaf_wise_boosting(rows, labels, n_estimators=1).trees) == trees


@pytest.mark.parametrize("relative", [relatives.cart, relatives.gradient_boosting])
def test_a_relative_checks_its_tables(relative):
    assert complaint(relative, LINE, 7) == "labels must be a list, not 7."
    message = complaint(relative([[0]], [0]).predict, [[0, 0]])
    assert message == "rows[0] has length 2, but 1 is needed."


def test_no_rounds_leave_the_best_constant():
    assert relatives.gradient_boosting(LINE, [0, 1, 2, 9], n_estimators=0).predict([[0]]) == [3]


def test_a_first_order_split_weighs_as_the_mean_step_of_its_rows():
    tree = relatives.gradient_boosting(LINE, [0, 2, 20, 30], n_estimators=1, max_depth=2).trees[0]
    assert [child.weight for child in tree.children] == [-12, 12]
    assert (sorted(node.id for node in walk(tree)), len(leaves(tree))) == (list(range(7)), 4)


def test_a_leaf_wise_feature_that_gains_exactly_nothing_is_kept():
    rows, labels = [[0, 0], [0, 1], [1, 0], [1, 1]], [Fraction(y) for y in (0, 4, 24, 20)]
    options = {"n_estimators": 1, "learning_rate": 1, "min_child_samples": 1}
    assert relatives.leaf_wise_boosting(rows, labels, **options).predict(rows) == labels


@pytest.mark.parametrize(
    ("values", "missing_left", "expected"),
    [
        # Hessians of 3 and of 1 are worth 1½ rows and ½ a row, and a half is rounded up.
        ([0, 0, 0, 0, 0, 1, 2, 3, NAN, NAN], False, (6, 4)),
        ([0, 0, 0, 0, 0, 1, 2, 3, NAN, NAN], True, (7, 3)),
        ([0, 0, 0, 0, 0, 0, 0, 1, 2, NAN], False, (9, 1)),  # lopsided: the left is counted
        ([0, 0, 0, 0, 0, 0, 0, 1, 2, NAN], True, (8, 2)),
        ([0, 1, 2, *[NAN] * 7], False, (2, 8)),
    ],
)
def test_lightgbm_guesses_rows_bin_by_bin(values, missing_left, expected):
    gradients = [Sums(0, 3)] * 5 + [Sums(0, 1)] * 5
    task = Task([[value] for value in values], gradients, [[0, 1, 2, 3, 4]], Parameters(PAPER))
    first = next(candidates(task, range(10), 0))
    candidate = replace(first, split=replace(first.split, default_left=missing_left))
    assert leaf_wise.estimated_rows(task, Leaf(None, task, range(10), 0), candidate) == expected
