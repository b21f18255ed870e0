"""Models that were updated, or trained further, are audited against the earlier model."""

import json
from dataclasses import replace

import numpy as np
import pytest
import xgboost
from auditing.problems import RELEASE, STANDARD, mixture, problem
from auditing.tampering import each_number_changed, first_finding, outcome, trees_of
from veriboost_conformance import InputError, audit, compare, explain

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*(manually specified|deprecated|not used)")
UPDATERS = ["refresh", "prune", "refresh,prune", "prune,refresh"]
CASE = problem(max_depth=3)
EARLIER = replace(CASE, X=1.1 * CASE.X[:100], y=CASE.y[:100]).saved()


def update(updater, **params):
    return CASE.given(process_type="update", updater=updater, **{"gamma": 2} | params)


def audited(case, model=None):
    return case.audit(model or case.saved(xgb_model=EARLIER), xgb_model=EARLIER)


@pytest.mark.parametrize("seed", range(40))
def test_honest_updates_conform(seed):
    case = mixture(seed).without("monotone_constraints")
    earlier = replace(case, X=case.X.iloc[::-1]).saved()
    case = case.given(process_type="update", updater=UPDATERS[seed % 4], refresh_leaf=seed % 3 > 0)
    case = case.given(
        **[
            {"gamma": 0.5},
            {"max_depth": 2},
            {"alpha": 0.5, "max_delta_step": 0.2},
            {},
            {"min_child_weight": 4},
        ][seed % 5]
    )
    assert case.audit(case.saved(xgb_model=earlier), xgb_model=earlier).ok


@pytest.mark.parametrize("refresh_leaf", [True, False])
@pytest.mark.parametrize("updater", UPDATERS)
def test_each_changed_number_is_found(updater, refresh_leaf):
    case = update(updater, refresh_leaf=refresh_leaf)
    model = case.saved(xgb_model=EARLIER)
    tree = trees_of(json.loads(model))[3]
    splits = {node for node, left in enumerate(tree["left_children"]) if left >= 0}
    alive = {0, *(tree[side][n] for n in splits for side in ("left_children", "right_children"))}
    assert (len(alive) < len(tree["parents"])) == ("prune" in updater)
    for key in ("split_conditions", "sum_hessian", "base_weights", "loss_changes"):
        for document, node in each_number_changed(model, lambda d, key=key: trees_of(d)[3][key]):
            if node in (splits if key == "loss_changes" else alive):
                assert first_finding(audited(case, document))[1:] == (3, node), key


def test_a_changed_direction_or_intercept_is_found():
    case = update("prune")
    document = json.loads(case.saved(xgb_model=EARLIER))
    trees_of(document)[1]["default_left"][0] ^= 1
    assert first_finding(audited(case, document)) == ("unchanged", 1, 0)
    document["learner"]["learner_model_param"]["base_score"] = "[1E0]"
    assert first_finding(audited(case, document))[0] == "intercept"


@pytest.mark.parametrize("updater", UPDATERS[1:])
@pytest.mark.parametrize("other", [{"gamma": 0}, {"gamma": 6}, {"max_depth": 1}])
def test_pruning_too_much_or_too_little_is_found(updater, other):
    report = audited(update(updater), update(updater, **other).saved(xgb_model=EARLIER))
    assert report.verdict == "violates"
    assert "prune" in {finding.check for finding in report.findings}


def test_a_refresh_must_not_prune():
    pruned = update("refresh,prune").saved(xgb_model=EARLIER)
    assert outcome(audited(update("refresh"), pruned)) == ("violates", "updater")


@pytest.mark.parametrize("forgotten", ["eta", "gamma", "lambda", "refresh_leaf"])
def test_a_forgotten_parameter_is_named(forgotten):
    case = update(
        "refresh,prune", eta=0.1, refresh_leaf=forgotten != "refresh_leaf", **{"lambda": 3}
    )
    report = audited(case.without(forgotten), case.saved(xgb_model=EARLIER))
    assert outcome(report) == ("inconclusive", forgotten)


def test_an_unstated_update_is_named():
    report = audited(CASE, update("refresh").saved(xgb_model=EARLIER))
    assert outcome(report) == ("inconclusive", "process_type")
    assert "updater = refresh" in report.cause.message


def test_an_update_needs_the_earlier_model():
    case = update("refresh")
    report = case.audit(case.saved(xgb_model=EARLIER))
    assert report.verdict == "inconclusive"
    assert "give the earlier model as xgb_model" in report.cause.message
    assert outcome(CASE.audit(case.saved(xgb_model=EARLIER))) == ("violates", "refresh")


def test_a_live_earlier_booster_hands_on_its_parameters():
    earlier = CASE.given(eta=0.1).fit()
    params = {"process_type": "update", "updater": "refresh"}
    model = xgboost.train(params, xgboost.DMatrix(CASE.X, -CASE.y), 4, xgb_model=earlier)
    assert audit(model.save_raw("json"), CASE.X, -CASE.y, params, xgb_model=earlier).ok


@pytest.mark.parametrize(
    ("params", "sentence"),
    [
        ({"process_type": "update"}, "needs an updater"),
        ({"updater": "prune"}, "needs process_type = update"),
    ],
)
def test_what_cannot_be_trained_is_refused(params, sentence):
    with pytest.raises(InputError, match=sentence):
        audited(CASE.given(**params), EARLIER)


def test_an_earlier_model_of_another_table_is_refused():
    with pytest.raises(InputError, match="xgb_model has 3 features, but the model has 4"):
        CASE.audit(EARLIER, xgb_model=replace(CASE, X=CASE.X[:, :3]).saved())


def test_only_3_2_refreshes_under_a_monotone_constraint():
    case = update("refresh", monotone_constraints=(1, 0, 0, -1))
    if RELEASE < (3, 4):
        assert audited(case).ok
    else:
        with pytest.raises(InputError, match="cannot refresh a model under monotone_constraints"):
            audited(case, EARLIER)


def test_training_that_went_on_is_audited_on_its_own_data():
    case = CASE.given(**STANDARD)
    model = case.saved(xgb_model=EARLIER)
    report = audited(case.given(num_boost_round=4), model)
    assert (report.verdict, report.trees) == ("conforms", 4)
    assert any("xgb_model" in line for line in report.not_checked)
    for index, check in ((1, "unchanged"), (6, "leaf")):
        document = json.loads(model)
        trees_of(document)[index]["split_conditions"][-1] *= 1.001
        assert first_finding(audited(case, document))[:2] == (check, index)


def test_an_estimator_shows_the_earlier_trees_only_its_bins():
    earlier = xgboost.XGBRegressor(n_estimators=3).fit(1.1 * CASE.X[:100], CASE.y[:100])
    model = xgboost.XGBRegressor(n_estimators=3, max_bin=8).fit(CASE.X, CASE.y, xgb_model=earlier)
    report = audit(model, CASE.X, CASE.y, xgb_model=earlier)
    assert report.ok
    assert any("QuantileDMatrix" in note for note in report.notes)


def test_rounds_are_counted_as_the_release_does_when_training_goes_on():
    case = problem("rank:ndcg", lambdarank_pair_method="mean", seed_per_iteration=True, **STANDARD)
    earlier = case.saved()
    model = case.saved(xgb_model=earlier)
    assert case.audit(model, xgb_model=earlier).ok
    assert case.audit(model, resumed_at=4).ok


def test_only_a_live_booster_holds_the_generator_that_training_went_on_with():
    case = CASE.given(**STANDARD)
    earlier = case.fit()
    model = case.saved(xgb_model=earlier)
    unknown = "inconclusive", "generator"
    assert outcome(case.audit(model, xgb_model=earlier.save_raw("json"))) == unknown
    known = ("conforms", None) if RELEASE >= (3, 4) else unknown
    assert outcome(case.audit(model, xgb_model=earlier)) == known


def test_diff_tells_a_refresh_and_a_wrong_one():
    case = update("refresh")
    model, other = (own.saved(xgb_model=EARLIER) for own in (case, case.given(eta=0.1)))
    assert "refreshed copy" in compare(EARLIER, model).cause.message
    report = compare(model, other, case.X, case.y, case.params, xgb_model=EARLIER)
    assert "eta 0.3 and 0.1" in report.cause.message
    report = compare(EARLIER, model, case.X, case.y, case.params, xgb_model=EARLIER)
    assert "the second model is what this training makes of the other" in report.cause.message


@pytest.mark.parametrize("updater", UPDATERS)
def test_explain_says_what_the_update_did(updater):
    case = update(updater)
    arguments = case.saved(xgb_model=EARLIER), case.X, case.y, case.params
    lefts = (trees_of(json.loads(model))[3]["left_children"] for model in (arguments[0], EARLIER))
    node = int(np.not_equal(*lefts).argmax())
    explained = explain(*arguments, tree=3, node=node, xgb_model=EARLIER)
    assert explained.ok
    assert ("It is a leaf now" in " ".join(str(explained).split())) == ("prune" in updater)
    assert explain(*arguments, row=3, xgb_model=EARLIER).ok


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_a_model_with_weights_of_1_goes_on_drawing_for_them():
    X, y, params = np.arange(40.0)[:, None], np.arange(40.0) % 7, {"subsample": 0.5, "seed": 0}
    first = params | {"booster": "dart", "skip_drop": 1}
    earlier = xgboost.train(first, xgboost.DMatrix(X, y), 2).save_raw()
    model = xgboost.train(params, xgboost.DMatrix(X, y), 2, xgb_model=earlier).save_raw()
    assert audit(model, X, y, params, xgb_model=earlier, resumed_at=2).ok
