"""The formulas against their definitions, and the paper dialect against the formulas."""

import json
import math
from fractions import Fraction
from itertools import product

import pytest
import veriboost_reference as ref
from veriboost_reference.method import losses, objective, sketch
from veriboost_reference.method.objective import Penalty, Sums
from veriboost_reference.method.tree import Split, find_leaf, leaves, walk

NAN = math.nan
ROWS = [[50, 1], [60, NAN], [70, 3], [80, 2], [90, NAN], [100, 1], [100, 2], [120, 3]]
LABELS = [Fraction(label) for label in (10, 31, 13, 22, 35, 24, 29, 20)]
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]]


def paper(rows=ROWS, labels=LABELS, rounds=1, weights=None, **params):
    return ref.train({"dialect": "paper", "eta": 1} | params, rows, labels, rounds, weights)


def differences(loss, at, step=1e-4):
    below, here, above = loss(at - step), loss(at), loss(at + step)
    return pytest.approx(((above - below) / (2 * step), (above - 2 * here + below) / step**2), 1e-5)


@pytest.mark.parametrize(("label", "margin"), list(product([0, 0.3, 1], [-2, 0.7])))
def test_derivatives_are_those_of_the_losses(label, margin):
    for loss, derivatives in [
        (losses.squared_error, losses.squared_error_derivatives),
        (losses.log_loss, losses.log_loss_derivatives),
    ]:
        assert derivatives(label, margin) == differences(lambda m, f=loss: f(label, m), margin)


@pytest.mark.parametrize("label", [0, 1, 2])
def test_softmax_derivatives_are_those_of_its_loss(label):
    expected = differences(lambda margin: losses.softmax_loss(label, [0.2, margin, -1]), 0.9)
    assert losses.softmax_derivatives(label, [0.2, 0.9, -1])[1] == expected


@pytest.mark.parametrize(("gradient", "alpha", "limit"), list(product([-9, -1, 6], [0, 3], [0, 1])))
def test_no_weight_beats_the_leaf_weight(gradient, alpha, limit):
    sums, penalty = Sums(Fraction(gradient), 2), Penalty(1, alpha, max_delta_step=limit)
    grid = [Fraction(k, 3) for k in range(-12, 13) if not limit or abs(k) <= 3 * limit]
    best = min(grid, key=lambda weight: objective.leaf_objective(sums, weight, penalty))
    assert objective.leaf_weight(sums, penalty) == best


@pytest.mark.parametrize("method", ["exact", "approx", "hist"])
def test_gains_add_up_to_the_fall_in_the_objective(method):
    penalty = Penalty(reg_lambda=Fraction(1, 2), reg_alpha=1, gamma=2)

    def cost(model):
        errors = map(losses.squared_error, LABELS, model.predict(ROWS))
        weights = [leaf.weight for leaf in leaves(model.trees[0])]
        return objective.regularised_objective(errors, [weights], penalty)

    params = vars(penalty) | {"tree_method": method, "base_score": 1}
    grown, stump = paper(**params), paper(**params, min_child_weight=9)
    assert len(leaves(grown.trees[0])) > 1
    assert cost(stump) - cost(grown) == sum(node.gain for node in walk(grown.trees[0]))


@pytest.mark.parametrize("method", ["exact", "approx", "hist"])
def test_the_split_has_the_lowest_structure_score_of_all(method):
    def score(split):
        sides = [Sums(), Sums()]
        for row, label in zip(ROWS, LABELS, strict=True):
            sides[split.goes_left(row)] += Sums(23 - label, 1)
        return objective.structure_score(sides, Penalty(reg_lambda=1))

    every = [Split(*split) for split in product([0, 1], range(125), [False, True])]
    assert score(paper(tree_method=method).trees[0].split) == min(map(score, every))


@pytest.mark.parametrize(
    ("method", "labels", "expected"),
    [
        ("exact", [0, 9, 9], Split(0, 2, default_left=False)),
        ("exact", [0, 9, 0], Split(0, 2, default_left=True)),
        ("exact", [0, 0, 9], Split(0, math.inf, default_left=False)),
        ("hist", [0, 9, 0], Split(0, 3, default_left=True)),
        ("hist", [0, 0, 9], Split(0, math.inf, default_left=False)),
    ],
)
def test_missing_values_join_the_rows_that_they_resemble(method, labels, expected):
    assert paper([[1], [3], [NAN]], labels, tree_method=method).trees[0].split == expected


def test_a_split_must_gain_more_than_gamma():
    # G = ±2 and H = 1 on each side: the gain is ½(2 + 2) − γ.
    trees = [paper([[0], [1]], [0, 4], gamma=gamma).trees[0] for gamma in (1.5, 2)]
    assert [(tree.gain, len(tree.children)) for tree in trees] == [(0.5, 2), (0, 0)]


def test_the_file_holds_the_gain_as_xgboost_would_report_it():
    learner = json.loads(paper([[0], [1]], [0, 4], gamma=1.5).to_json())["learner"]
    assert learner["gradient_booster"]["model"]["trees"][0]["loss_changes"] == [4, 0, 0]


def test_only_exact_keeps_a_weak_split_above_strong_ones():
    models = [paper(XOR, [0, 9, 9, 1], gamma=1, tree_method=name) for name in ("exact", "hist")]
    assert [len(leaves(model.trees[0])) for model in models] == [4, 1]


def test_a_split_that_gains_nothing_is_never_tried():
    assert paper(XOR, [0, 9, 9, 0], tree_method="exact").trees[0].split is None


def test_a_weight_counts_as_so_many_copies():
    weighted = paper(weights=[3] + [1] * 7, rounds=2, eta=0.3)
    copied = paper(ROWS + ROWS[:1] * 2, LABELS + LABELS[:1] * 2, rounds=2, eta=0.3)
    assert weighted.predict(ROWS) == copied.predict(ROWS)
    assert all(isinstance(value, Fraction) for value in weighted.predict(ROWS))


def test_approx_cuts_by_hessian_and_hist_by_count():
    # The model is already sure of the first three rows, so they have next to no hessian.
    rows, labels, margins = [[i] for i in range(8)], [0] * 6 + [1] * 2, [-9] * 3 + [0] * 5
    params = {
        "dialect": "paper",
        "objective": "binary:logistic",
        "max_bin": 2,
        "min_child_weight": 0,
    }
    thresholds = [
        ref.train(params | {"tree_method": name, "lambda": 0}, rows, labels, 1, base_margin=margins)
        .trees[0]
        .split.threshold
        for name in ("approx", "hist")
    ]
    assert thresholds == [5, 4]


def test_the_intercept_predicts_the_weighted_shares():
    rows, weights = [[0]] * 3, [1, 2, 5]
    binary = paper(rows, [0, 1, 0], 0, weights, objective="binary:logistic", scale_pos_weight=2)
    multi = paper(rows, [0, 1, 2], 0, weights, objective="multi:softprob", num_class=3)
    assert binary.predict([[0]]) == pytest.approx([0.4])
    assert multi.predict([[0]])[0] == pytest.approx([1 / 8, 2 / 8, 5 / 8])
    assert sum(multi.base_score) == pytest.approx(0)


@pytest.mark.parametrize("classes", [{"objective": "binary:logistic"}, {"num_class": 2}])
def test_classification_takes_newton_steps(classes):
    # At p = ½, g = ∓½ and h = ¼ for each unit of weight, so w = ±1 / (½ + λ).
    params = {"objective": "multi:softprob", "min_child_weight": 0, "lambda": 0.5} | classes
    tree = paper([[0], [1]], [0, 1], 1, [2, 2], **params).trees[-1]
    assert [find_leaf(tree, row).value for row in ([0], [1])] == [-1, 1]


def test_samples_follow_their_rates_and_the_seed():
    rows, labels = [[i] * 4 for i in range(40)], list(range(40))

    def samples(**params):
        model = paper(rows, labels, 8, subsample=0.75, colsample_bytree=0.5, max_depth=1, **params)
        return [(tree.cover, tree.split.feature) for tree in model.trees]

    covers, features = zip(*samples(), strict=True)
    assert sum(covers) / 8 == pytest.approx(30, abs=3)
    assert {0} < set(features) <= {0, 1, 2}  # the lower of two tied columns
    assert samples(seed=1) == samples(seed=1) != samples(seed=2)
    assert samples(seed=1) != samples(seed=1, seed_per_iteration=True)


def test_merging_exact_summaries_loses_nothing():
    first, second = [(5, 1), (1, 2), (9, 3), (5, 4)], [(0, 2), (5, 1), (7, 1), (12, 6)]
    merged = sketch.merge(sketch.summarise(first), sketch.summarise(second))
    assert merged == sketch.summarise(first + second)
    assert sketch.merge([], merged) == sketch.merge(merged, []) == merged


def test_pruned_and_merged_summaries_still_bound_every_rank():
    halves = [[(value, 1 + value % 3) for value in range(start, 40, 2)] for start in (0, 1)]
    merged = sketch.merge(*(sketch.prune(sketch.summarise(half), 5) for half in halves))
    exact = sketch.summarise(halves[0] + halves[1])
    assert len(merged) == 10
    for entry in merged:
        assert entry.low <= exact[entry.value].low < exact[entry.value].high <= entry.high


@pytest.mark.parametrize(
    ("weights", "max_bin", "cuts"),
    [([1] * 8, 4, [2, 4, 6]), ([9, 0, 1, 1], 3, [2, 3]), ([30, 1, 1, 1], 3, [])],
)
def test_quantiles_share_the_weight(weights, max_bin, cuts):
    assert sketch.weighted_quantiles(enumerate(weights), max_bin) == cuts
