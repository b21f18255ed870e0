"""Where the order of additions parts a model from xgboost's: what is set aside, and what fails."""

import json
from dataclasses import replace
from math import inf, nan

import pytest
from veriboost_conformance import oracle
from veriboost_conformance.suite import Problem, replay
from veriboost_conformance.suite.assertions import NotIdentical
from veriboost_conformance.suite.divergence import xgboost_diverges_from_our_model
from veriboost_conformance.suite.implementations import BUILT_IN, Fitted
from veriboost_conformance.suite.properties.agreement import require_identical
from veriboost_conformance.suite.set_aside import find_reason

SOFTMAX = {"objective": "multi:softprob", "min_child_weight": 0}
# A tie goes to a midpoint that overflows.
TIED = Problem(
    [[-3e38], [2e38], [-2e38], [-2e38], [2e38]],
    [1, 0, 0, 0, 0],
    SOFTMAX | {"num_class": 2, "tree_method": "exact", "base_score": 0.5},
    sample_weight=[1, 1, 0, 0, 1],
)
# Only a direct sum keeps the row whose hessian is 1e-16.
LIGHT = Problem(
    [[0]] * 19 + [[nan], [1]],
    [0] * 21,
    SOFTMAX | {"num_class": 3, "lambda": 0, "subsample": 0.75, "seed": 0},
    base_margin=[[0, 0, 0]] * 19 + [[0, 0, 100], [0, 0, 0]],
)
EXACT = {"tree_method": "exact", "base_score": 0, "max_depth": 1}
FEATHER = Problem(
    [[0], [1]], [1e17, 0], {"lambda": 0, "min_child_weight": 0}, sample_weight=[1e-17, 1]
)
OVERFLOWING = Problem([[-3e38], [-2e38], [2e38]], [4, 0, 0], EXACT)
ADJACENT = [
    Problem([[low], [low + 2**-23], [2], [nan]], [0, 6, 6, 6], EXACT) for low in (1, 1 + 2**-23)
]


def saved(problem):
    """Return the reference's model, and the first tree in it."""
    model = json.loads(BUILT_IN["reference"].fit(problem).native.to_json())
    return model, model["learner"]["gradient_booster"]["model"]["trees"][0]


def follows(model, problem):
    return oracle.passes_but_for_rounding(oracle.audit_on(model, problem.data, problem.params))


@pytest.mark.parametrize("problem", [TIED, LIGHT], ids=["tied", "light"])
def test_the_engine_is_identical_and_the_reference_follows_the_dialect(problem):
    require_identical(BUILT_IN["engine"].fit(problem), problem)
    assert follows(saved(problem)[0], problem)
    replay("trees_are_identical", problem, built_in="reference")


@pytest.mark.parametrize("problem", [OVERFLOWING, *ADJACENT])
def test_a_failed_midpoint_violates_the_audit_for_rounding_alone(problem):
    model = oracle.train(problem.data, problem.params, 1)
    assert oracle.audit_on(model, problem.data, problem.params).verdict == "violates"
    assert follows(model, problem)


@pytest.mark.parametrize("problem", [OVERFLOWING, *ADJACENT])
@pytest.mark.parametrize(("field", "node"), [("loss_changes", 0), ("split_conditions", 2)])
def test_a_failed_midpoint_hides_no_wrong_number(problem, field, node):
    model, tree = saved(problem)
    tree[field][node] *= 1.001
    assert not follows(model, problem)


@pytest.mark.parametrize("limit", [{"gamma": 100}, {"min_child_weight": 1.5}])
def test_a_failed_midpoint_hides_no_broken_limit(limit):
    assert not follows(saved(OVERFLOWING)[0], replace(OVERFLOWING, params=EXACT | limit))


def test_a_failed_midpoint_hides_no_better_split():
    weaker = Problem([[-3e38, 0], *[[-2e38, 0]] * 3], [4, 0, 0, -9], EXACT)
    model, _ = saved(weaker)
    assert follows(model, weaker)
    assert not follows(model, replace(weaker, rows=[*weaker.rows[:3], [-2e38, 1]]))


@pytest.mark.parametrize("field", ["split_conditions", "sum_hessian"])
def test_a_light_leaf_must_hold_its_own_rows_numbers(field):
    model, tree = saved(FEATHER)
    assert oracle.audit_on(model, FEATHER.data, FEATHER.params).verdict == "inconclusive"
    assert follows(model, FEATHER)
    tree[field][tree["sum_hessian"].index(min(tree["sum_hessian"]))] *= 1.001
    assert not follows(model, FEATHER)


@pytest.mark.parametrize("gain", [0, 60])
def test_a_light_leaf_hides_no_better_split(gain):
    params = FEATHER.params | {"max_depth": 1, "base_score": 0, "eta": 1}
    problem = Problem([[0], [1], [2]], [1, 0, 10], params, sample_weight=[1e-17, 1, 1])
    model, tree = saved(problem)
    assert tree["loss_changes"][0] == 50
    tree.update(split_conditions=[1.0, 1.0, 5.0], base_weights=[5.0, 1.0, 5.0])
    tree["sum_hessian"], tree["loss_changes"][0] = [2.0, 1e-17, 2.0], float(gain)
    assert oracle.audit_on(model, problem.data, params).verdict == "inconclusive"
    assert not follows(model, problem)


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_a_light_leaf_hides_no_split_short_of_gamma(method):
    rows = FEATHER.rows[::-1] if method == "exact" else FEATHER.rows  # exact scans downward
    problem = replace(FEATHER, rows=rows, params=FEATHER.params | {"tree_method": method})
    model, tree = saved(problem)
    gamma = 2 * tree["loss_changes"][0]
    assert gamma > 0
    assert follows(model, problem)
    assert not follows(model, replace(problem, params=problem.params | {"gamma": gamma}))


def test_an_overflowed_gain_hides_no_wrong_leaf():
    params = FEATHER.params | {"base_score": 0}
    problem = Problem([[0], [1], [2]], [0, 1e20, 0.1], params, 2, sample_weight=[1, 1, 1e-12])
    model, _ = saved(problem)
    model["learner"]["gradient_booster"]["model"]["trees"][1]["split_conditions"][0] = -7
    with pytest.raises(NotIdentical) as failure:
        require_identical(Fitted(None, model, None), problem)
    assert find_reason(failure.value, "trees_are_identical", BUILT_IN["reference"]) is None


def test_the_references_light_leaves_keep_a_monotone_constraint():
    """A side whose sums come from a subtraction seems in order, and by its own rows is not."""
    params = {"lambda": 0, "min_child_weight": 0, "base_score": 0, "monotone_constraints": "(1)"}
    problem = Problem([[0], [1], [2]], [1, 2, -1e16], params, sample_weight=[1.5e-16, 1, 1.5e-16])
    low, middle, high = BUILT_IN["reference"].fit(problem).predict(problem.table)
    assert low <= middle <= high


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
def test_a_cover_may_be_infinite_only_where_float32_cannot_hold_it(method):
    params = {"tree_method": method, "base_score": 0, "max_depth": 1}
    problem = Problem([[0], [1], [2]], [0, 0, 1], params, sample_weight=[2e38, 2e38, 1])
    model = json.loads(BUILT_IN["xgboost"].fit(problem).native.save_raw("json"))
    covers = model["learner"]["gradient_booster"]["model"]["trees"][0]["sum_hessian"]
    assert covers[0] == inf and oracle.audit_on(model, problem.data, params).ok
    lighter = replace(problem, sample_weight=[1e38, 1e38, 1])
    findings = oracle.audit_on(model, lighter.data, params).findings
    assert ("cover", 0) in [(finding.check, finding.node) for finding in findings]


def test_a_light_leaf_is_no_violation_when_eta_is_zero():
    problem = replace(FEATHER, params=FEATHER.params | {"eta": 0})
    report = oracle.audit_on(saved(problem)[0], problem.data, problem.params)
    assert (report.verdict, report.findings) == ("inconclusive", [])


def test_a_leaf_that_rounding_may_push_to_its_limit_may_be_rounded_there():
    """The sums say 0 within ±100, and float32 makes 0.3 times 100 a little over 30."""
    params = {"lambda": 0, "min_child_weight": 0, "max_delta_step": 100, "base_score": 0}
    problem = Problem([[0]] * 3, [1e30, 1, -1e30], params)
    model, tree = saved(problem)
    for value, verdict in [(30.000002, "conforms"), (30.001, "violates")]:
        tree["split_conditions"][0] = tree["base_weights"][0] = value
        assert oracle.audit_on(model, problem.data, params).verdict == verdict


# In 3.2 the engine loses a light side, and a row's every margin then falls below -104.
STRAYING = Problem(
    [[34], [32], [6], [45], [28]],
    [1, 0, 1, 1, 0],
    SOFTMAX | {"num_class": 2, "tree_method": "approx"},
    rounds=2,
    sample_weight=[1000, 1000, 1000, 1000, 0.001],
    base_margin=[[0, -100], [5, 20], [5, 5], [0, -100], [20, 0]],
)


def test_a_stop_on_a_model_of_our_own_is_no_failure():
    replay("trees_on_base_margins_are_identical", STRAYING)


@pytest.mark.parametrize("problem", [replace(LIGHT, rounds=2), replace(OVERFLOWING, rounds=2)])
def test_a_stop_is_not_set_aside_where_the_next_gradients_are_finite(problem):
    assert not xgboost_diverges_from_our_model(BUILT_IN["reference"].fit, problem)


def test_a_stop_is_not_set_aside_by_a_wrong_model():
    def overshooting(shorter):
        model, _ = saved(shorter)
        for tree in model["learner"]["gradient_booster"]["model"]["trees"]:
            tree["split_conditions"][-1] = -1e4
        return Fitted(None, json.dumps(model).encode(), None)

    assert not xgboost_diverges_from_our_model(overshooting, replace(LIGHT, rounds=2))
