"""Trees with vector leaves: every component is checked, and splits go by the summed gain."""

import json
from dataclasses import replace

import numpy as np
import pytest
import xgboost
from auditing.problems import OBJECTIVES, RELEASE, mixture, problem
from auditing.tampering import each_number_changed, first_finding, outcome, trees_of
from veriboost_conformance import InputError, compare, explain
from veriboost_conformance.auditing.derivation import replay, split_kernels
from veriboost_conformance.auditing.reading.arguments import read_inputs

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")
since_3_4 = pytest.mark.skipif(RELEASE < (3, 4), reason="3.2 refuses it beside vector leaves")
since_3_5 = pytest.mark.skipif(RELEASE < (3, 5), reason="the projection is new in 3.5")
PER_TARGET = ("reg:squarederror", "binary:logistic")
SHARED_LABEL = ("multi:softprob", "reg:quantileerror", "reg:expectileerror", "reg:normal")


def with_vectors(case):
    if case.params["objective"] in PER_TARGET:
        case = replace(case, y=np.column_stack([case.y, np.roll(case.y, 1), case.y[::-1]]))
    return case.given(multi_strategy="multi_output_tree", tree_method="hist")


CASE = with_vectors(problem(max_depth=2))


def drawn(seed):
    objectives = [name for name in PER_TARGET + SHARED_LABEL if name in OBJECTIVES]
    case = with_vectors(mixture(seed, objectives, (12, 40, 150), categories=RELEASE >= (3, 4)))
    if RELEASE < (3, 4):
        return case.without("monotone_constraints").without("interaction_constraints")
    return case


@pytest.mark.parametrize("seed", range(40))
def test_honest_models_conform(seed):
    case = drawn(seed)
    if seed % 4 == 0:
        case = case.given(sampling_method="gradient_based", subsample=0.5)
    if seed % 5 == 0 and RELEASE >= (3, 4):
        case = case.given(rate_drop=0.4)
    assert case.audit(case.saved()).ok


@pytest.mark.parametrize("seed", range(20))
def test_the_search_finds_what_xgboost_found(seed):
    """Or else a weaker split could pass."""
    case = drawn(seed)
    for stats in replay(read_inputs(case.fit(), case.X, case.y, case.params, **case.extras)):
        assert (stats.rival_gains.most >= stats.gains.least)[stats.tree.splits].all()


@since_3_5
@pytest.mark.parametrize("seed", range(16))
def test_honest_projections_conform(seed):
    case = drawn(seed).without("monotone_constraints").given(multi_projection_ratio=0.7)
    case = case.given(**{"sampling_method": "gradient_based", "subsample": 0.5} if seed % 2 else {})
    assert case.audit(case.saved()).ok


@pytest.mark.parametrize(
    "params",
    [
        {"alpha": 1, "max_delta_step": 0.4},
        pytest.param({"monotone_constraints": (1, -1, 1, 1)}, marks=since_3_4),
        pytest.param({"multi_projection_ratio": 0.7}, marks=since_3_5),
    ],
)
def test_each_changed_number_is_found(params):
    case = CASE.given(**params)
    model = case.saved()
    assert case.audit(model).ok
    checks = {"leaf_weights": "leaf", "base_weights": "weight", "sum_hessian": "cover"}
    for key, check in (checks | {"loss_changes": "gain"}).items():
        for document, place in each_number_changed(model, lambda d, key=key: trees_of(d)[3][key]):
            if check != "gain" or trees_of(document)[3]["left_children"][place] >= 0:
                assert first_finding(case.audit(document))[:2] == (check, 3), (key, place)


def test_two_leaves_cannot_swap_their_vectors():
    document = json.loads(CASE.saved())
    rows = trees_of(document)[1]["right_children"]
    rows[-2:] = rows[:-3:-1]
    assert first_finding(CASE.audit(document))[:2] == ("leaf", 1)


@pytest.mark.parametrize(
    ("other", "check"),
    [
        ({"colsample_bytree": 0.25}, "best_split"),
        ({"max_depth": 1}, "unsplit"),
        ({"max_bin": 7}, "threshold"),
    ],
)
def test_true_numbers_do_not_excuse_a_wrong_choice(other, check):
    case = CASE.given(max_bin=16)
    report = case.audit(case.given(**other).saved())
    assert not report.ok
    assert check in {finding.check for finding in report.findings}


@since_3_4
@pytest.mark.parametrize("one_hot", [1, 10])
def test_categories_are_searched(one_hot):
    case = with_vectors(problem(categories=True, max_cat_to_onehot=one_hot, max_depth=3))
    model = case.saved()
    assert any(tree["categories"] for tree in trees_of(json.loads(model)))
    assert case.audit(model).ok
    assert not case.given(max_cat_to_onehot=11 - one_hot).audit(model).ok


@since_3_4
def test_min_child_weight_holds_for_the_mean_cover():
    report = CASE.given(min_child_weight=60).audit(CASE.given(min_child_weight=20).saved())
    assert first_finding(report)[0] in ("min_child_weight", "best_split")
    assert report.cause.name == "min_child_weight"


@since_3_4
def test_every_output_is_held_to_a_monotone_constraint():
    report = CASE.given(monotone_constraints=(-1, -1, -1, -1)).audit(CASE.saved())
    assert report.verdict == "violates"
    assert "monotone" in {finding.check for finding in report.findings}


def test_a_tie_must_be_broken_as_xgboost_does():
    case = replace(CASE, X=CASE.X[:, [0, 0]])
    document = json.loads(case.saved())
    trees_of(document)[2]["split_indices"][0] = 1
    assert first_finding(case.audit(document)) == ("tie", 2, 0)


@pytest.mark.parametrize(
    "params",
    [
        {"eta": 0.1},
        {"lambda": 5},
        {"subsample": 0.8},
        pytest.param({"multi_projection_ratio": 0.7}, marks=since_3_5),
    ],
)
def test_a_forgotten_parameter_is_named(params):
    assert outcome(CASE.audit(CASE.given(**params).saved())) == ("inconclusive", *params)


def test_scalar_trees_do_not_pass_for_vector_leaves():
    scalar = CASE.without("multi_strategy").saved()
    assert outcome(CASE.audit(scalar)) == ("violates", "multi_strategy")
    assert "only one of the models has vector leaves" in compare(CASE.saved(), scalar).cause.message


@pytest.mark.parametrize(
    ("params", "dialect", "sentence"),
    [
        ({"tree_method": "approx"}, None, "only under hist"),
        ({"process_type": "update", "updater": "prune"}, None, "cannot refresh or prune"),
        ({"monotone_constraints": (1,)}, "3.2", "does not combine vector leaves with monotone"),
        ({"multi_projection_ratio": 0.2}, "3.5", "leaves none of the 3 outputs"),
        ({"multi_projection_ratio": 0.7, "monotone_constraints": (1,)}, "3.5", "does not combine"),
        ({"multi_projection_ratio": 0.7, "order_free": True}, "3.5", "under order_free"),
    ],
)
def test_what_cannot_be_trained_is_refused(params, dialect, sentence):
    with pytest.raises(InputError, match=sentence):
        CASE.given(**params).audit(CASE.saved(), dialect=dialect)


def test_reduced_gradients_of_a_custom_objective_are_beyond_the_audit():
    document = json.loads(CASE.saved())
    for tree in trees_of(document):
        del tree["base_weights"][len(tree["parents"]) :]
    assert "reduced gradients" in CASE.audit(document, dialect="3.4").cause.message


def test_diff_names_the_output_and_the_cause():
    *_, (changed, _) = each_number_changed(CASE.saved(), lambda d: trees_of(d)[1]["leaf_weights"])
    assert "leaf value of output 2" in compare(CASE.saved(), changed).findings[0].message
    models = CASE.fit(), CASE.given(eta=0.1).fit()
    report = compare(*models, CASE.X, CASE.y)
    assert "eta 0.3 and 0.1" in report.cause.message
    one, other = (model.predict(xgboost.DMatrix(CASE.X)) for model in models)
    assert report.prediction_change.largest == pytest.approx(abs(one - other).max())


def test_explain_works_out_every_output():
    arguments = CASE.saved(), CASE.X, CASE.y, CASE.params
    root, leaf = (explain(*arguments, tree=1, node=node) for node in (0, 3))
    assert root.ok and leaf.ok
    assert [*root.numbers] == ["cover", "gain", "weight 0", "weight 1", "weight 2"]
    assert [*leaf.numbers] == ["cover", "leaf 0", "leaf 1", "leaf 2"]
    assert [split.outcome for split in root.splits[:2]] == ["chosen", "lower"]
    row = explain(*arguments, row=5)
    assert (row.verdict, len(row.steps)) == ("conforms", 4 * 3)
    assert row.prediction == CASE.fit().predict(xgboost.DMatrix(CASE.X))[5].tolist()


def test_a_weight_without_a_bound_leaves_the_score_without_one_and_not_with_nan():
    rules = split_kernels.Rules(0.0, 0.0, 0.0, 0.0, np.inf, 1e-9, 1e-9, *[0.0] * 5, 1.0, 1.0)
    score, error = split_kernels._weight_and_score((0.0,) * 4, (-np.inf, np.inf, 0.0), rules)[2:]
    assert (score, error) == (0, np.inf)
