"""DART: the drops are replayed from the seed, and every tree's weight is checked."""

import json
from dataclasses import replace

import pytest
import xgboost
from auditing.problems import METHODS, RELEASE, STANDARD, mixture, problem
from auditing.tampering import each_number_changed, first_finding, outcome, trees_of
from veriboost_conformance import audit, compare, explain

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")
DROPOUTS = [
    {"rate_drop": 0.3, "skip_drop": 0.3},
    {"one_drop": True, "normalize_type": "forest"},
    {"rate_drop": 0.5, "sample_type": "weighted"},
    {"rate_drop": 0.1, "one_drop": True, "sample_type": "weighted"},
    {},
]


def dart(objective="binary:logistic", **params):
    params = {"booster": "dart", "rate_drop": 0.3, "max_depth": 3} | params
    return replace(problem(objective, **params), rounds=8)


def weights_of(document):
    booster = document["learner"]["gradient_booster"]
    return booster.get("weight_drop") or booster["model"]["weight_drop"]


@pytest.mark.parametrize("seed", range(30))
def test_honest_models_conform(seed):
    case = mixture(seed).given(booster="dart", **DROPOUTS[seed % len(DROPOUTS)])
    assert case.audit(case.saved()).ok


@pytest.mark.parametrize("method", METHODS)
def test_a_live_forest_for_classes_conforms(method):
    case = dart("multi:softprob", tree_method=method, num_parallel_tree=2, **STANDARD)
    assert audit(case.fit(), case.X, case.y).ok


def test_dropout_needs_its_booster_only_in_3_2():
    case = dart().without("booster")
    report = case.audit(case.saved())
    assert report.ok
    assert any("No tree was dropped" in note for note in report.notes) == (RELEASE < (3, 3))


def test_each_changed_weight_is_found():
    case = dart()
    for document, tree in each_number_changed(case.saved(), weights_of):
        assert first_finding(case.audit(document)) == ("tree_weight", tree, None)


def test_a_changed_leaf_is_found():
    case = dart()
    document = json.loads(case.saved())
    trees_of(document)[5]["split_conditions"][-1] *= 1.001
    assert first_finding(case.audit(document))[:2] == ("leaf", 5)


def test_weights_cannot_be_added_to_a_model_without_dropout():
    case = problem()
    document = json.loads(case.saved())
    document["learner"]["gradient_booster"]["weight_drop"] = [1.0, 1.0, 2.0, 1.0]
    assert first_finding(case.audit(document)) == ("tree_weight", 2, None)


def test_a_model_without_dropout_does_not_pass_for_one_with_it():
    report = dart(rate_drop=0.5).audit(dart(rate_drop=0).saved())
    assert outcome(report) == ("violates", "rate_drop")


@pytest.mark.parametrize(
    "forgotten", ["rate_drop", "skip_drop", "sample_type", "normalize_type", "seed"]
)
def test_a_forgotten_parameter_is_named(forgotten):
    case = dart(skip_drop=0.3, sample_type="weighted", normalize_type="forest", seed=42)
    case = replace(case, rounds=16)
    assert outcome(case.without(forgotten).audit(case.saved())) == ("inconclusive", forgotten)


def test_training_that_went_on_from_a_file_conforms():
    case = dart(subsample=0.8)
    earlier = case.saved()
    model = case.saved(xgb_model=earlier)
    assert case.audit(model, resumed_at=8).ok
    assert case.audit(model, xgb_model=earlier).ok
    assert outcome(case.audit(model)) == ("inconclusive", "resumed_at")


def test_a_slice_keeps_the_weights_of_later_rounds():
    case = dart(rate_drop=0.6)
    assert outcome(case.audit(case.fit()[:5].save_raw("json"))) == ("violates", "tree_weight")


def test_the_best_round_is_scored_under_the_weights_of_its_time():
    case = replace(dart(eta=1), rounds=30)
    held = case.X[::-1], case.y.clip(0, case.X[:, 0] > -1)[::-1]
    model = case.fit(
        evals=[(xgboost.DMatrix(*held), "held")], early_stopping_rounds=3, verbose_eval=False
    )
    assert model.best_iteration < model.num_boosted_rounds() - 1
    assert case.audit(model, eval_set=held).ok


def test_another_generator_is_inconclusive():
    assert outcome(dart().audit(dart().saved(), dialect="foreign")) == (
        "inconclusive",
        "unsupported",
    )


def test_diff_names_other_drops_and_other_weights():
    case = dart()
    report = compare(case.fit(), case.given(seed=5).fit(), case.X, case.y)
    assert report.cause.name == "sample"
    assert "seed 0 and 5" in report.cause.message
    changed, _ = next(each_number_changed(case.saved(), weights_of))
    assert "other DART weights" in compare(case.saved(), changed).cause.message


def test_explain_shows_the_drops_and_checks_the_weights():
    case = dart(rate_drop=1)
    node = explain(case.saved(), case.X, case.y, case.params, tree=2)
    assert node.ok
    assert "drops 2 trees from the margins: 0, 1." in " ".join(str(node).split())
    row = explain(case.saved(), case.X, case.y, case.params, row=0)
    assert row.ok
    assert [step.scale for step in row.steps] == pytest.approx(weights_of(json.loads(case.saved())))
    changed, _ = next(each_number_changed(case.saved(), weights_of))
    assert explain(changed, case.X, case.y, case.params, row=0).verdict == "violates"
