"""The second chapter against its definitions. test_recorded.py holds it to xgboost."""

import math
from fractions import Fraction
from itertools import combinations, permutations, product

import numpy as np
import pytest
import veriboost_reference as ref
import xgboost as xgb
from further_problems import OBJECTIVES, further_problem
from veriboost_reference.extensions import sampling, shapley
from veriboost_reference.objectives import aft, cox, log_link, ranking, regression
from veriboost_reference.objectives.registry import find_metric
from veriboost_reference.parameters import Parameters

DIALECTS = ["3.2", "3.4", "3.5", "paper"]
SHAPES = Parameters(tweedie_variance_power=1.3, huber_slope=2)
PLAIN = {"eta": 1, "lambda": 0, "base_score": 0}
CUBE = [list(corner) for corner in product([0, 1], repeat=3)]


def differences(loss, at, step=1e-4):
    below, here, above = loss(at - step), loss(at), loss(at + step)
    slopes = (above - below) / (2 * step), (above - 2 * here + below) / step**2
    return pytest.approx(slopes, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(("y", "margin"), list(product([0.5, 3], [-0.4, 1.3])))
def test_derivatives_are_those_of_the_metrics(y, margin):
    for derivatives, loss in [
        (
            log_link.Poisson().derivatives(y, margin),
            lambda m: log_link.PoissonNegLogLik().term(y, math.exp(m)),
        ),
        (
            log_link.Gamma().derivatives(y, margin),
            lambda m: log_link.GammaNegLogLik().term(y, math.exp(m)),
        ),
        (
            log_link.Tweedie(SHAPES).derivatives(y, margin),
            lambda m: log_link.TweedieNegLogLik(argument="@1.3").term(y, math.exp(m)),
        ),
        (
            regression.SquaredLogError().derivatives(y, margin),
            lambda m: regression.RootMeanSquaredLogError().term(y, m) / 2,
        ),
        (
            regression.PseudoHuber(SHAPES).derivatives(y, margin),
            lambda m: regression.MeanPseudoHuberError(SHAPES).term(y, m),
        ),
    ]:
        assert derivatives == differences(loss, margin)


@pytest.mark.parametrize("law", aft.DISTRIBUTIONS.values())
@pytest.mark.parametrize("label", [(2, 2), (0, 2), (2, math.inf), (1, 3)])
def test_aft_derivatives_are_those_of_its_likelihood(law, label):
    expected = differences(lambda m: -math.log(aft.aft_likelihood(label, m, 0.7, law)), 0.4)
    assert aft.aft_derivatives(label, 0.4, 0.7, law) == expected


@pytest.mark.parametrize(
    ("distribution", "label", "margin", "expected"),
    [
        ("normal", (1, 2), 9e3, (15, 0.25)),
        ("normal", (1, math.inf), -9e3, (-15, 0.25)),
        ("logistic", (1, 1), -9e3, (-0.5, 1e-16)),
        ("logistic", (0, 1), 9e3, (0.5, 1e-16)),
        ("extreme", (1, 1), -9e3, (-15, 15)),
        ("extreme", (1, 1), 9e3, (0.5, 1e-16)),
    ],
)
def test_aft_falls_back_on_its_limits(distribution, label, margin, expected):
    assert aft.aft_clipped(label, margin, 2, distribution) == expected


@pytest.mark.parametrize("row", range(4))
def test_cox_derivatives_are_those_of_the_partial_likelihood(row):
    labels, margins = [1, -2, 3, 4], [0.3, -1, 0.8, 0.1]

    def loss(margin):
        hazards = [math.exp(margin if i == row else m) for i, m in enumerate(margins)]
        return 3 * cox.CoxNegLogLik().score_output(
            hazards, ref.Dataset([[0]] * len(labels), labels)
        )

    derivatives = cox.cox_derivatives(labels, margins, sum(map(math.exp, margins)))
    assert derivatives[row] == differences(loss, margins[row])


@pytest.mark.parametrize(("i", "j"), [(0, 1), (0, 3), (4, 1), (2, 4)])
def test_a_pair_is_weighed_by_what_swapping_it_would_change(i, j):
    def change(metric, labels):
        swapped = list(labels)
        swapped[i], swapped[j] = labels[j], labels[i]
        return pytest.approx(abs(metric(swapped) - metric(labels)))

    grades, bits = [0, 3, 1, 2, 0], [0, 1, 1, 1, 0]
    ndcg_change = ranking.NDCGRanking().metric_change(grades, i, j)
    assert ndcg_change == change(ranking.NDCG().query_score, grades)
    precision_change = ranking.MAPRanking().metric_change(bits, i, j)
    assert precision_change == change(ranking.MeanAveragePrecision().query_score, bits)


def test_sorted_runs_hold_the_best_of_all_sets_of_categories():
    codes, labels = [0, 1, 1, 2, 3, 3, 3, 4], [Fraction(y) for y in (7, 1, 2, 9, 0, 4, 5, 8)]

    def gain(chosen):
        sides = [
            [y for c, y in zip(codes, labels, strict=True) if (c in chosen) == s] for s in (0, 1)
        ]
        return (sum(sum(side) ** 2 / len(side) for side in sides) - sum(labels) ** 2 / 8) / 2

    params = PLAIN | {"dialect": "paper"}
    (tree,) = ref.train(params, [[c] for c in codes], labels, 1, feature_types=["c"]).trees
    assert tree.split.categories == {1, 3}
    assert tree.gain == max(gain(set_) for n in range(1, 5) for set_ in combinations(range(5), n))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("method", ["exact", "approx", "hist"])
def test_constraints_hold(dialect, method):
    params = PLAIN | {"dialect": dialect, "tree_method": method}
    line = [[x] for x in range(6)]
    rising = ref.train(params | {"monotone_constraints": (1,)}, line, [1, 2, 9, 8, 3, 4], 1)
    assert rising.predict(line) == [1, 2, 6, 6, 6, 6]
    labels = [4 * a + 8 * b + 2 * c for a, b, c in CUBE]
    apart = ref.train(params | {"interaction_constraints": [[0, 1], [1, 2]]}, CUBE, labels, 1)
    assert apart.predict(CUBE) == [1, 1, 9, 9, 5, 5, 13, 13]


def test_parallel_trees_under_approx_keep_the_interaction_constraint_that_xgboost_breaks():
    rows, labels = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 4, 8, 12]
    params = {"tree_method": "approx", "num_parallel_tree": 2, "colsample_bynode": 0.5, "seed": 6}
    params |= {"interaction_constraints": "[[0], [1]]", "lambda": 0, "nthread": 1}
    for tree in ref.train(params, rows, labels, 1).trees:
        assert len(shapley.players(tree)) == 1
    booster = xgb.train(params, xgb.DMatrix(np.array(rows), labels), 1)
    assert all(name in booster.get_dump()[1] for name in ("f0", "f1"))


def test_features_are_drawn_in_proportion_to_their_weights():
    grid = [(k + 0.5) / 20 for k in range(20)]
    firsts = [sampling.weighted_order([0, 1], [1, 3], luck)[0] for luck in product(grid, grid)]
    assert sum(firsts) / len(firsts) == pytest.approx(0.75, abs=0.01)
    params = {"dialect": "paper", "colsample_bytree": 0.4}
    model = ref.train(params, CUBE, list(range(8)), 5, feature_weights=[0, 1, 0])
    assert model.get_score().keys() == {"f1"}


def test_shapley_values_are_the_mean_over_all_orders():
    labels = [Fraction(y) for y in (3, 1, 4, 1, 5, 9, 2, 6)]
    model = ref.train({"dialect": "paper"}, CUBE, labels, 1, [1, 2, 3, 1, 2, 3, 1, 2])
    (tree,), row = model.trees, CUBE[5]
    orders = list(permutations(range(3)))
    means = [
        sum(shapley.added_worth(tree, row, f, frozenset(o[: o.index(f)])) for o in orders) / 6
        for f in range(3)
    ]
    (shares,), (matrix,) = (
        model.predict([row], **{k: True}) for k in ("pred_contribs", "pred_interactions")
    )
    assert shares[:3] == means
    assert [sum(shares)] == model.predict([row])
    assert [sum(cells) for cells in matrix] == shares
    assert matrix == [list(cells) for cells in zip(*matrix, strict=True)]
    assert matrix[0][2] != 0


def test_several_targets_are_separate_models():
    labels = [[a + 2 * b, 5 * c + a] for a, b, c in CUBE]
    params = {"objective": "count:poisson"}
    together = ref.train(params, CUBE, labels, 2).predict(CUBE)
    apart = [ref.train(params, CUBE, y, 2).predict(CUBE) for y in zip(*labels, strict=True)]
    assert together == [list(row) for row in zip(*apart, strict=True)]


@pytest.mark.parametrize("seed", range(2, len(OBJECTIVES)))
def test_the_paper_dialect_learns_every_objective(seed):
    params, data, _, _ = further_problem(seed + 2 * len(OBJECTIVES))
    params = {name: params[name] for name in params if name.endswith(("objective", "_alpha"))}
    params |= {"dialect": "paper", "min_child_weight": 0, "eta": 0.2}
    rows = [[i] for i in range(len(data.rows))]
    evals = [(ref.Dataset(rows, data.labels, qid=data.qid), "seen")]
    if params["objective"] == "binary:logitraw":
        params["eval_metric"] = "error"  # its default takes margins for probabilities
    model = ref.train(params, rows, data.labels, 20, qid=data.qid, evals=evals)
    ((name, scores),) = model.evals_result["seen"].items()
    if find_metric(name, model.params).maximize:
        assert scores[-1] == pytest.approx(1)
    else:
        assert scores[-1] < scores[0] or scores[-1] == 0


RANKED = {"params": {"objective": "rank:ndcg"}}
AFT = {"params": {"objective": "survival:aft"}}


@pytest.mark.parametrize(
    ("change", "start"),
    [
        ({"feature_types": ["c"]}, "feature_types has length 1, but 2 is needed."),
        ({"feature_types": ["c", "text"]}, "feature type 'text' is not supported"),
        ({"feature_types": ["c", "q"], "rows": [[0, 0], [-1, 0]]}, "rows[1][0] must be the code"),
        ({"feature_types": ["c", "q"], "rows": [[0.5, 0], [1, 0]]}, "rows[0][0] must be the code"),
        (
            {"feature_types": ["c", "q"], "params": {"tree_method": "exact"}},
            "tree_method 'exact' does not support categorical features.",
        ),
        ({"feature_weights": [1, -1]}, "feature_weights[1] must be a finite number in [0, inf]"),
        ({"params": {"monotone_constraints": (1, 0, 1)}}, "monotone_constraints has more entries"),
        ({"params": {"monotone_constraints": (2,)}}, "monotone_constraints 2 is not supported"),
        ({"params": {"monotone_constraints": "(1,"}}, "monotone_constraints must be a list"),
        (
            {"params": {"interaction_constraints": [[0, 7]]}},
            "interaction_constraints names feature 7",
        ),
        ({"params": {"huber_slope": 0}}, "huber_slope must be other than 0"),
        ({"params": {"tweedie_variance_power": 2}}, "tweedie_variance_power must be at least 1"),
        (
            {"params": {"aft_loss_distribution_scale": 0}},
            "aft_loss_distribution_scale must be above",
        ),
        ({"params": {"objective": "reg:quantileerror"}}, "reg:quantileerror needs quantile_alpha."),
        ({"params": {"quantile_alpha": [0.9, 0.1]}}, "quantile_alpha must be in rising order"),
        (
            {"params": {"objective": "reg:absoluteerror", "dialect": "3.2"}},
            "objective 'reg:absoluteerror' is not supported in this dialect; use 3.4 or 3.5.",
        ),
        (
            {"params": {"objective": "reg:absoluteerror"}, "sample_weight": [1e-9, 1e-9]},
            "reg:absoluteerror needs weights that add up to",
        ),
        (
            {"params": {"objective": "reg:gamma"}},
            "labels[0] must be above 0 for reg:gamma, not 0.0.",
        ),
        ({"params": {"objective": "count:poisson", "base_score": 0}}, "base_score must be above 0"),
        (
            {"params": {"objective": "reg:tweedie"}, "labels": [0, 0]},
            "reg:tweedie has no finite gradient at row 0",
        ),
        ({"params": {"eval_metric": "quantile"}}, "eval_metric 'quantile' does not suit"),
        ({"params": {"eval_metric": "ndcg@0"}}, "eval_metric 'ndcg@0' is not supported"),
        ({"params": {"eval_metric": "tweedie-nloglik"}}, "eval_metric 'tweedie-nloglik' is not"),
        (
            {"params": {"eval_metric": "map"}, "evals": [(ref.Dataset([[0, 0]], [2]), "set")]},
            "labels[0] must be 0 or 1 for map, not 2.0.",
        ),
        ({"labels": [[0, 1], [1]]}, "labels[1] has length 1, but 2 is needed."),
        (RANKED | {"labels": [[0, 1], [1, 0]]}, "labels[0] has length 2, but 1 is needed."),
        (RANKED | {"labels": [0, 32]}, "labels[1] must be a whole number from 0 to 31"),
        (RANKED | {"qid": [1, 0]}, "qid must not fall, but does at qid[1]."),
        (RANKED | {"qid": [3, 3], "sample_weight": [1, 1]}, "sample_weight has length 2, but 1 is"),
        (AFT, "labels[0] must be a list, not 0."),
        (AFT | {"labels": [(1, 2), (2, 1)]}, "labels[1][1] must be a finite number in [2.0, inf]"),
        (AFT | {"labels": [(1, 2), (0, 0)]}, "labels[1][1] must be above 0."),
    ],
)
def test_bad_input(change, start):
    params = {"dialect": "3.4"} | change.get("params", {})
    with pytest.raises(ValueError) as caught:
        ref.train(**{"rows": [[0, 1], [1, 0]], "labels": [0, 1]} | change | {"params": params})
    assert str(caught.value).startswith(start)
