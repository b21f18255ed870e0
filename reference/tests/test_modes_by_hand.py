"""Dropout, gradient-based sampling, updating, unbiased ranking and vector leaves, by hand."""

import json
import random
import re
from fractions import Fraction

import pytest
import veriboost_reference as ref
from veriboost_reference.dialects import PAPER
from veriboost_reference.extensions.gradient_sampling import keep_chances
from veriboost_reference.extensions.projection import dot, random_basis
from veriboost_reference.method.objective import Sums
from veriboost_reference.method.tree import leaves, walk
from veriboost_reference.platforms import MacOS

LINE = [[0], [1], [2], [3]]
STEPS = [0, 0, 8, 8]
PAIRS = [[0, 4], [0, 4], [8, 0], [8, 0]]
STUMP = {"dialect": "3.5", "eta": 1, "lambda": 0, "max_depth": 1}
VECTORS = {"multi_strategy": "multi_output_tree"}
BY_GRADIENT = {"sampling_method": "gradient_based", "subsample": 0.5}
REFRESH = {"process_type": "update", "updater": "refresh"}
PRUNE = {"process_type": "update", "updater": "prune"}


@pytest.mark.parametrize(
    ("normalize_type", "weights"),
    [("tree", ["8/15", "8/15", "2/5"]), ("forest", ["4/9", "4/9", "2/3"])],
)
def test_dropping_every_tree_makes_the_same_tree_again(normalize_type, weights):
    params = {"dialect": "paper", "eta": 0.5, "rate_drop": 1, "normalize_type": normalize_type}
    model = ref.train(params, LINE, list(map(Fraction, STEPS)), 3)
    assert model.trees[0] == model.trees[1] == model.trees[2]
    assert model.tree_weights == list(map(Fraction, weights))


@pytest.mark.parametrize("sample_type", ["uniform", "weighted"])
def test_one_drop_drops_exactly_one_tree_at_a_rate_of_0(sample_type):
    params = STUMP | {"dialect": "paper", "one_drop": True, "sample_type": sample_type}
    assert sorted(ref.train(params, LINE, STEPS, 3).tree_weights) == [0.25, 0.5, 0.5]


def test_dropout_needs_its_own_booster_only_in_3_2():
    def weights(**params):
        return ref.train(STUMP | {"rate_drop": 1} | params, LINE, STEPS, 2).tree_weights

    assert weights() == weights(dialect="3.2", booster="dart") == [0.5, 0.5]
    assert weights(dialect="3.2") == weights(skip_drop=1) == [1, 1]


def test_the_chances_of_rows_add_up_to_the_budget():
    draw = random.Random(0)
    rows = [[Sums(draw.gauss() ** 3, draw.random())] for _ in range(50)]
    chances = keep_chances(rows, 0.4, PAPER)
    assert sum(chances) == pytest.approx(20)
    assert 0 < chances.count(1) < 20


def test_a_sample_by_gradient_has_the_whole_hessian_on_average():
    rows, labels = [[i] for i in range(10)], [i**2 for i in range(10)]
    params = STUMP | BY_GRADIENT | {"dialect": "paper", "num_parallel_tree": 200}
    covers = [tree.cover for tree in ref.train(params, rows, labels, 1).trees]
    assert len(set(covers)) > 20
    assert sum(covers) / 200 == pytest.approx(10, rel=0.1)


def test_going_on_from_a_model_is_like_training_at_once_and_leaves_it_alone():
    params = {"dialect": "3.5", "objective": "count:poisson", "rate_drop": 1}
    first = ref.train(params, LINE, STEPS, 2)
    before = first.to_json()
    continued = ref.train({"rate_drop": 1}, LINE, STEPS, 2, xgb_model=first)
    assert continued.to_json() == ref.train(params, LINE, STEPS, 4).to_json()
    assert first.to_json() == before


def test_refreshing_keeps_the_splits_and_fits_the_new_labels():
    old = ref.train(STUMP, LINE, STEPS, 1)
    new = ref.train(STUMP | REFRESH, LINE, [1, 3, 9, 1], 1, xgb_model=old)
    assert new.predict(LINE) == [2, 2, 5, 5]
    assert new.trees[0].gain == 4**2 / 2 + 2**2 / 2 - 2**2 / 4
    kept = ref.train(STUMP | REFRESH | {"refresh_leaf": 0}, LINE, [1, 3, 9, 1], 1, xgb_model=old)
    assert kept.predict(LINE) == old.predict(LINE) == STEPS
    assert kept.trees[0].gain == new.trees[0].gain


def test_shap_values_add_up_where_refreshing_left_a_split_without_rows():
    old = ref.train(STUMP | {"max_depth": 2}, LINE, [0, 1, 8, 9], 1)
    new = ref.train(STUMP | REFRESH | {"refresh_leaf": 0}, LINE[:2], [0, 1], 1, xgb_model=old)
    assert any(node.split and node.cover == 0 for node in walk(new.trees[0]))
    assert list(map(sum, new.predict(LINE, pred_contribs=True))) == [0, 1, 8, 9]


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"gamma": 0.5}, [0, 1, 8, 9]),
        ({"gamma": 0.6}, [0.5, 0.5, 8.5, 8.5]),
        ({"max_depth": 1}, [0.5, 0.5, 8.5, 8.5]),
        ({"gamma": 65}, [4.5] * 4),
    ],
)
def test_pruning_undoes_weak_and_deep_splits(limits, expected):
    params = STUMP | {"max_depth": 2}
    old = ref.train(params, LINE, [0, 1, 8, 9], 1)
    assert (
        ref.train(params | PRUNE | limits, LINE, STEPS, 1, xgb_model=old).predict(LINE) == expected
    )


@pytest.mark.parametrize("dialect", ["paper", "3.5"])
def test_a_position_with_a_quarter_of_the_clicks_gets_a_quarter_of_the_ratio(dialect):
    params = {"dialect": dialect, "objective": "rank:pairwise", "lambdarank_unbiased": True}
    params |= {"lambdarank_num_pair_per_sample": 2, "lambdarank_bias_norm": 0}
    qid = [query for query in range(5) for _ in range(2)]
    model = ref.train(params, [[0]] * 10, [1, 0] * 4 + [0, 1], 1, qid=qid)
    saved = json.loads(model.to_json())["learner"]["objective"]
    assert (saved["ti+"], saved["tj-"]) == ([1, 0.25], [1, 4])


def test_a_vector_split_gains_the_sum_of_its_outputs_gains():
    params = STUMP | {"dialect": "paper", "gamma": 1}
    labels = [list(map(Fraction, pair)) for pair in PAIRS]
    model = ref.train(params | VECTORS, LINE, labels, 1)
    (tree,), apart = model.trees, ref.train(params, LINE, labels, 1).trees
    assert ([one.gain for one in apart], tree.gain) == ([32 - 1, 8 - 1], 32 + 8 - 1)
    assert [leaf.values for leaf in leaves(tree)] == [[-4, 2], [4, -2]]
    assert model.predict(LINE) == PAIRS


def test_an_output_that_would_break_a_constraint_is_pooled():
    model = ref.train(STUMP | VECTORS | {"monotone_constraints": [1]}, LINE, PAIRS, 1)
    assert model.predict(LINE) == [[0, 2], [0, 2], [8, 2], [8, 2]]


@pytest.mark.parametrize("dialect", ["paper", "3.5"])
def test_the_leaves_of_a_projected_search_still_fit_every_output(dialect):
    params = STUMP | VECTORS | {"dialect": dialect, "multi_projection_ratio": 0.5}
    model = ref.train(params, LINE, PAIRS, 1)
    assert model.predict(LINE) == PAIRS
    assert len(model.trees[0].weights) == 1


def test_random_directions_are_at_right_angles():
    basis = random_basis(3, 5, iter(random.Random(0).gauss, None))
    products = [dot(first, second) for first in basis for second in basis]
    assert products == pytest.approx([1, 0, 0, 0, 1, 0, 0, 0, 1], abs=1e-15)


def test_the_draws_of_macos_are_those_that_libcxx_19_gave():
    twister = MacOS().shuffler(42, by_division=False)
    assert [twister.index(count) for count in (1, 5, 1, 7)] == [0, 3, 0, 4]
    assert twister.weighted_index([2]) == 0
    assert [twister.weighted_index([1, 2, 1, 3]) for _ in range(3)] == [3, 1, 1]
    assert twister.normal_pair() == pytest.approx((0.767435, 1.579213), abs=1e-6)


@pytest.mark.parametrize("mode", [{"rate_drop": 0.5}, VECTORS, REFRESH])
def test_order_free_models_do_not_depend_on_the_order_of_the_rows(mode):
    draw = random.Random(0)
    labels = [[draw.gauss(), draw.gauss()] for _ in range(12)] + [[1e15] * 2, [-1e15] * 2]
    table = [([draw.randint(0, 3)], label) for label in labels[:12]]
    table += [([0], label) for label in labels[12:]]

    def saved(order_free):
        draw.shuffle(table)
        params = {"dialect": "3.5", "order_free": order_free, "base_score": 0}
        old = ref.train(params, LINE, PAIRS, 3)
        return ref.train(params | mode, *zip(*table, strict=True), 3, xgb_model=old).to_json()

    assert saved(True) == saved(True)
    assert saved(False) != saved(False)


OLD = {"dialect": "3.2"}
PROJECTED = VECTORS | {"multi_projection_ratio": 0.5}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"rate_drop": 2}, "rate_drop must be a finite number in [0, 1]"),
        ({"lambdarank_bias_norm": -1}, "lambdarank_bias_norm must be a finite number"),
        (BY_GRADIENT | {"tree_method": "exact"}, "is not supported with tree_method 'exact'."),
        (BY_GRADIENT | {"order_free": True}, "'gradient_based' is not supported with order_free."),
        (VECTORS | {"tree_method": "approx"}, "is not supported with tree_method 'approx'."),
        (VECTORS | OLD | {"booster": "dart"}, "with booster 'dart' in this dialect."),
        (VECTORS | OLD | {"monotone_constraints": [0]}, "with monotone_constraints in this"),
        (VECTORS | OLD | {"interaction_constraints": [[0]]}, "with interaction_constraints in"),
        (VECTORS | REFRESH, "is not supported with process_type 'update'."),
        (PROJECTED | {"dialect": "3.4"}, "below 1 is not supported with dialect '3.4'."),
        (PROJECTED | {"order_free": True}, "below 1 is not supported with order_free."),
        (PROJECTED | {"monotone_constraints": [1]}, "with monotone_constraints."),
        (PROJECTED | {"multi_projection_ratio": 0.4}, "must be at least 1/2 here."),
        ({"multi_projection_ratio": 0.5}, "with multi_strategy 'one_output_per_tree'."),
        ({"process_type": "update"}, "process_type 'update' needs an updater"),
        ({"updater": "refresh,prune"}, "updater 'refresh,prune' needs process_type 'update'."),
        ({"updater": "grow_colmaker"}, "updater 'grow_colmaker' is not supported"),
        (REFRESH | {"monotone_constraints": [1]}, "'refresh' is not supported with monotone"),
        (REFRESH, "needs an xgb_model of at least 2 rounds, not 0."),
    ],
)
def test_combinations_that_are_refused(params, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        ref.train({"dialect": "3.5"} | params, LINE, PAIRS, 2)


@pytest.mark.parametrize(
    ("first", "then", "message"),
    [
        ({"dialect": "paper"}, {}, "must have been trained in one of xgboost's dialects."),
        ({}, OLD, "The dialect of xgb_model is 3.5, and not 3.2."),
        ({}, {"objective": "count:poisson"}, "The objective of xgb_model is reg:squarederror,"),
        ({}, {"num_parallel_tree": 2}, "The num_parallel_tree of xgb_model is 1, and not 2."),
        (OLD, {"booster": "dart"}, "The booster of xgb_model is gbtree, and not dart."),
        ({}, {"labels": STEPS}, "The number of outputs of xgb_model is 2, and not 1."),
        ({}, {"rows": [[0, 0]] * 4}, "rows[0] has length 2, but 1 is needed."),
        ({}, {"feature_types": ["c"]}, "categorical features of xgb_model is [], and not [0]."),
        ({}, {"xgb_model": "model.json"}, "xgb_model must be a Model that train has returned"),
        ({}, PRUNE | {"num_boost_round": 3}, "an xgb_model of at least 3 rounds, not 2."),
        ({"rate_drop": 0.5}, PRUNE, "does not support trees that dropout has weighted."),
        (VECTORS, PRUNE, "process_type 'update' does not support vector leaves."),
    ],
)
def test_earlier_models_that_are_refused(first, then, message):
    old = ref.train({"dialect": "3.5"} | first, LINE, PAIRS, 2)
    keywords = {"rows": LINE, "labels": PAIRS, "num_boost_round": 2, "feature_types": None}
    keywords |= {"xgb_model": old}
    params = {name: value for name, value in then.items() if name not in keywords}
    with pytest.raises(ValueError, match=re.escape(message)):
        ref.train(params, **{name: then.get(name, value) for name, value in keywords.items()})
