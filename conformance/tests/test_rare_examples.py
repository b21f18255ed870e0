"""Examples that only a deep search reaches, kept so that every run tries them."""

from dataclasses import replace
from math import inf, nan

import numpy as np
import pytest
from veriboost.kernels.cuts.ties import GnuIntrosort
from veriboost_conformance import oracle
from veriboost_conformance.auditing.diagnosis.defects import ENDED_TREE, OVERFLOWED_GAIN
from veriboost_conformance.ledger import ENTRIES
from veriboost_conformance.suite import Problem, generated, replay
from veriboost_conformance.suite.implementations import BUILT_IN
from veriboost_reference.arithmetic.sorting import introsort

OBJECTIVES = [{"objective": "binary:logistic"}, {"objective": "multi:softprob", "num_class": 3}]


@pytest.mark.parametrize("has_base_margin", [False, True])
@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda params: params["objective"])
@pytest.mark.parametrize("method", ["hist", "approx"])
def test_a_forest_moves_a_row_beyond_the_last_cut_as_xgboost_does(
    method, objective, has_base_margin
):
    """The last row is too light or unsampled to be sketched, so its bin and its value part ways."""
    params = objective | {"tree_method": method, "num_parallel_tree": 2, "min_child_weight": 0}
    start = [[0] * params.get("num_class", 1)] * 4 if has_base_margin else None
    rows, labels = [[0], [nan], [0], [1]], [1, 0, 1, 0]
    weights = [1, 1, 1, 0] if method == "hist" else None
    for seed in range(8):
        sampled = params | {"subsample": 0.6, "seed": seed}
        problem = Problem(rows, labels, sampled, rounds=3, sample_weight=weights, base_margin=start)
        for name in ("reference", "engine"):
            replay("forests_are_identical", problem, built_in=name)
        model = oracle.train(problem.data, sampled, problem.rounds)
        assert oracle.audit_on(model, problem.data, sampled).ok


GAMMA = {"objective": "reg:gamma", "min_child_weight": 0}
POISSON = {"objective": "count:poisson", "base_score": 1, "max_delta_step": 0, "lambda": 0}
POISSON |= {"min_child_weight": 0}
# A margin of 100 leaves a row with a gradient of 1 and a hessian of 0.
BLOCKED = Problem(
    [[0, 0, 0], [0, 1, 0], [0, 1, 0], [1, 0, 0], [1, 0, 1]],
    [3, 1, 1, 0.25, 0.6],
    GAMMA | {"grow_policy": "lossguide", "lambda": 0.125},
    base_margin=[0, 100, 100, 0, 0],
)
RARE = {
    "every exponential of a softmax underflows": (
        "gradients_are_identical",
        Problem([[0]], [0], OBJECTIVES[1] | {"base_score": 0.5}, base_margin=[[-104] * 3]),
    ),
    "a censored time lies far in the tail": (
        "further_metrics_agree",
        Problem(
            [[0], [0]],
            None,
            {"objective": "survival:aft", "min_child_weight": 0}
            | {"aft_loss_distribution": "logistic", "aft_loss_distribution_scale": 0.5},
            label_bounds=[(0.01, 0.01), (100, inf)],
        ),
    ),
    "rounding makes a leaf without rows": (
        "samples_are_identical",
        Problem(
            [[x, x, 0, x] for x in (0, 0, 0, 0, nan, 1, 0, 1, 1, 1, 1)],
            [0] * 10 + [1],
            {"objective": "binary:logistic", "min_child_weight": 0, "lambda": 0, "base_score": 1e-7}
            | {f"colsample_by{unit}": 0.5 for unit in ("tree", "level", "node")}
            | {"subsample": 0.9, "seed": 0},
            rounds=3,
        ),
    ),
    "a winner's child has no hessian, and sums are exact": (
        "pointwise_trees_are_identical",
        Problem([[7], [nan]], [0.5, 1], GAMMA, base_margin=[100, -5]),
    ),
    "such a winner comes before a sound one": ("pointwise_trees_are_identical", BLOCKED),
    "several targets diverge from a stated intercept": (
        "mixed_trees_are_identical",
        Problem([[0]], [[1, 1]], POISSON, rounds=3, base_margin=[[-10, -10]]),
    ),
    "the winning split has a child without hessian": (
        "pointwise_trees_are_identical",
        Problem(
            [[0, -1e30, z] for z in (0, 0, 1, 1)]
            + [[0, y, 0] for y in (1, 1, 1e-30, 1)]
            + [[1, y, 0] for y in (1e-30, -1e30)],
            [0, 0, 0, -3e12, 1e12, 1e12, 1e12, 1e12, 0, 1e12],
            {"objective": "reg:pseudohubererror", "min_child_weight": 0},
        ),
    ),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["reference", "engine"])
@pytest.mark.parametrize("example", RARE)
def test_the_property_holds_where(example, name):
    replay(*RARE[example], built_in=name)


def test_a_tree_that_a_dropped_winner_ended_is_blamed_on_xgboost():
    report = oracle.audit_on(
        oracle.train(BLOCKED.data, BLOCKED.params, 1), BLOCKED.data, BLOCKED.params
    )
    expected = (False, ENDED_TREE) if oracle.DIALECT == "3.2" else (True, None)
    assert (report.ok, report.cause) == expected


@pytest.mark.parametrize(
    ("problem", "stunting"),
    [
        (Problem([[0], [1]], [-1e20, 1e20], {"max_delta_step": 1}), {"min_child_weight": 1.5}),
        (Problem([[0], [1]], [-1e20, 1e20], {"alpha": 9.9e19}), {"min_child_weight": 1.5}),
        (
            Problem(
                [[x, y] for x in (1 + 2**-23, 1 + 2**-22) for y in (0, 1)],
                [-5.5, 3.5, 5.5, -3.5],
                {"tree_method": "exact", "gamma": 10},
            ),
            {"gamma": 1e6},
        ),
    ],
    ids=["clipped", "shrunk", "scanned downward"],
)
def test_xgboost_is_not_blamed_for_a_stump_where_it_would_split(problem, stunting):
    data, params = problem.data, problem.params | {"base_score": 0, "lambda": 0}
    params["min_child_weight"] = 1  # or the booster's own would be believed
    assert oracle.audit_on(oracle.train(data, params, 1), data, params).ok
    report = oracle.audit_on(oracle.train(data, params | stunting, 1), data, params)
    assert (report.verdict, report.cause) == ("violates", None)


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("weight", [1e-3, 1, 1e10])
@pytest.mark.parametrize("label", [1e10, 1e19, 2.5e19, 1e20])
def test_the_audit_blames_an_overflow_just_where_xgboost_loses_the_split(label, weight, method):
    params = {"tree_method": method, "base_score": 0, "min_child_weight": 0, "lambda": 0}
    data = Problem([[0], [1]], [0, label], params, sample_weight=[weight] * 2).data
    model = oracle.train(data, params, 1)
    report, was_split = oracle.audit_on(model, data, params), "<" in model.get_dump()[0]
    assert (report.ok, report.cause) == ((True, None) if was_split else (False, OVERFLOWED_GAIN))


@pytest.mark.parametrize("name", ["reference", "engine"])
@pytest.mark.parametrize("seed", range(10))
def test_areas_agree_where_labels_and_weights_are_both_fractions(seed, name):
    random = np.random.default_rng(seed)
    rows, (labels, weights) = random.integers(3, size=(12, 2)), random.uniform(0.1, 1, (2, 12))
    params = OBJECTIVES[0] | {"min_child_weight": 0, "eval_metric": ["auc", "aucpr"]}
    problem = Problem(rows.tolist(), labels.tolist(), params, sample_weight=weights.tolist())
    replay("metrics_agree", problem, built_in=name)


def test_a_failed_midpoint_is_not_set_aside_where_sums_are_exact(monkeypatch):
    params = {"tree_method": "exact", "base_score": 0}
    rows = [[-3e38], [-2e38], [2e38]]
    overflowed = BUILT_IN["reference"].fit(Problem(rows, [1, 0, 0], params))
    assert overflowed.model.trees[0].threshold[0] == -inf
    monkeypatch.setitem(BUILT_IN, "engine", replace(BUILT_IN["engine"], fit=lambda _: overflowed))
    with pytest.raises(AssertionError, match="tree 0, node 0"):
        replay("trees_are_identical", Problem(rows, [0, 0, 1], params))


NARROW_ROOT = Problem(
    [[0, 0, 0], [0, 0, 1]],
    [1, 0],
    {"objective": "reg:squarederror", "tree_method": "exact", "interaction_constraints": "[[0]]"}
    | {"base_score": 0, "eta": 1, "lambda": 1, "max_depth": 1, "min_child_weight": 0},
)


@pytest.mark.parametrize("name", ["reference", "engine", "xgboost"])
def test_a_root_that_counts_rows_for_columns_is_no_failure(name):
    replay("interaction_constraints_conforms", NARROW_ROOT, built_in=name)


@pytest.mark.skipif(
    not ENTRIES["a_constrained_root_counts_rows_for_columns"].affects(oracle.DIALECT),
    reason="this release counts the columns",
)
def test_such_a_root_fails_anyone_else():
    with pytest.raises(AssertionError, match=r"\[unsplit\] tree 0, node 0"):
        replay("interaction_constraints_conforms", NARROW_ROOT, implementation="xgboost")


@pytest.mark.parametrize(
    ("low", "high", "cause"),
    [
        (2e38, 3e38, "xgboost"),
        (1, 1 + 2**-23, "xgboost"),
        (1 + 2**-23, 1 + 2**-22, "xgboost"),
        (1, 2, None),
    ],
    ids=["overflows", "rounds down", "rounds up", "holds"],
)
def test_a_midpoint_that_failed_in_a_pruned_split_is_named(low, high, cause):
    """The first split is weak, and stays only for a second one, which is never reached."""
    rows = [[x, y] for x in (low, high, nan) for y in (0, 1)]
    assert cause_after_pruning(rows, [4, -3, -4, 3, 0, 0]) == cause


def test_a_failed_midpoint_is_named_though_a_sound_one_ties_with_it():
    """xgboost takes the highest of the tied gaps, and the audit tries the lowest first."""
    rows = [[x, y] for x in (0, 2e38, 3e38) for y in (0, 1)]
    assert cause_after_pruning(rows, [4, -3, 0, 0, -4, 3]) == "xgboost"


def cause_after_pruning(rows, labels):
    params = {"tree_method": "exact", "gamma": 5, "base_score": 0}
    data = Problem(rows, labels, params).data
    report = oracle.audit_on(oracle.train(data, params, 1), data, params)
    return None if report.ok else report.cause.name


def test_the_order_of_weighted_ties_reaches_the_trees():
    columns, params = ["mostly zero", "normal"], {"max_depth": 40, "min_child_weight": 0}
    problem = generated(0, (12_003, 4), columns, params, weights="fractional")
    replay("trees_with_unlimited_depth_are_identical", problem)


def test_both_sorts_leave_ties_alike_where_quicksort_gives_way_to_heapsort():
    """Values that rise and then fall defeat the median of three."""
    values = np.minimum(np.arange(4000), np.arange(4000)[::-1]) // 2
    entries = values << 32 | np.arange(4000)
    GnuIntrosort().sort_roughly(entries, np.empty(100, np.int64))  # as plain Python
    finished = sorted((divmod(entry, 2**32) for entry in entries.tolist()), key=lambda e: e[0])
    assert finished == introsort([(value, row) for row, value in enumerate(values.tolist())])
