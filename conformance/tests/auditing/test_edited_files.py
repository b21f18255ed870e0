"""An edit outside the nodes that changes xgboost's predictions passes neither audit nor diff."""

import json
from dataclasses import replace

import numpy as np
import pytest
import veriboost_reference
import xgboost
from auditing.problems import problem
from veriboost_conformance import InputError, audit, compare, explain

CASE = problem("multi:softprob", categories=True, max_depth=3, max_cat_to_onehot=1)
FOREST = "learner/gradient_booster/model"


@pytest.fixture(scope="module")
def saved():
    return CASE.saved()


def edited(saved, path, change):
    """Replace the value at a path, which may be absent, by a function of it."""
    document = holder = json.loads(saved)
    *steps, last = path.split("/")
    for step in steps:
        holder = holder[int(step) if step.isdecimal() else step]
    holder[last] = change(holder.get(last))
    return document


def with_attribute(saved, **attributes):
    return edited(saved, "learner/attributes", lambda _: attributes)


def outcome(report):
    return str(report.verdict), [(f.check, f.stored, f.expected) for f in report.findings]


@pytest.mark.parametrize(
    ("path", "change"),
    [
        (f"{FOREST}/trees/0/default_left", lambda flags: [2 * flag or 2 for flag in flags]),
        (f"{FOREST}/trees/0/split_type", lambda flags: [257] * len(flags)),
        (f"{FOREST}/cats/feature_segments", lambda starts: starts[::-1]),
        (f"{FOREST}/cats/sorted_idx", lambda order: [0] * len(order)),
        (f"{FOREST}/cats/sorted_idx", lambda order: order[::-1]),
        ("learner/learner_model_param/base_score", lambda text: text.strip("[]")),
        ("learner/learner_model_param/base_score", lambda _: "0_5E-1"),
        ("learner/learner_model_param/num_class", lambda _: "\uff13"),
        ("learner/attributes/best_iteration", lambda _: "-2"),
    ],
)
def test_what_xgboost_reads_in_another_way_is_refused(saved, path, change):
    with pytest.raises(InputError, match=path.split("/")[-1]):
        compare(saved, edited(saved, path, change))


def test_a_field_that_xgboost_would_not_find_is_refused(saved):
    with pytest.raises(InputError, match="escaped letter"):
        CASE.audit(saved.replace(b'"split_type"', rb'"split\u005ftype"'))


def test_a_repeated_field_of_which_xgboost_keeps_the_first_is_refused():
    content = bytes(CASE.fit().save_raw("ubj"))
    key = b"L" + (4).to_bytes(8) + b"name"
    with pytest.raises(InputError, match="damaged"):
        CASE.audit(content.replace(key, key + b"SL" + bytes(8) + key))


def test_sets_of_categories_out_of_order_are_refused(saved):
    document = json.loads(saved)
    for tree in document["learner"]["gradient_booster"]["model"]["trees"]:
        for key in ("categories_nodes", "categories_segments", "categories_sizes"):
            tree[key].reverse()
    with pytest.raises(InputError, match="categories_nodes"):
        CASE.audit(document)


def test_a_category_named_twice_is_refused(saved):
    document = json.loads(saved)
    names = document["learner"]["gradient_booster"]["model"]["cats"]["enc"][3]
    names["utf8_bytes" if "utf8_bytes" in names else "values"][0] = ord("b")
    with pytest.raises(InputError, match="category of 'z' twice"):
        CASE.audit(document)


@pytest.mark.parametrize("place", ["learner/gradient_booster", FOREST])
def test_weights_on_the_trees_are_seen_wherever_they_stand(saved, place):
    document = edited(saved, f"{place}/weight_drop", lambda _: [0.5] * 12)
    assert {finding.check for finding in CASE.audit(document).findings} == {"tree_weight"}
    assert outcome(compare(saved, document)) == ("differs", [("scale", 1, 0.5)])


def test_two_lists_of_weights_are_refused(saved):
    document = edited(saved, f"{FOREST}/weight_drop", lambda _: [0.5] * 12)
    document["learner"]["gradient_booster"]["weight_drop"] = [1.0] * 12
    with pytest.raises(InputError, match="two lists of DART weights"):
        CASE.audit(document)


@pytest.mark.parametrize(
    ("path", "value", "findings"),
    [
        (f"{FOREST}/iteration_indptr", [0, 4, 6, 9, 12], [("rounds", 3, 4)]),
        # Features are matched by name, so a node differs too.
        ("learner/feature_names", list("wyxz"), [("names", "x", "y"), ("feature", 2, 2)]),
        ("learner/attributes/best_iteration", "1", [("best_iteration", 4, 2)]),
    ],
)
def test_the_same_trees_put_to_another_use_differ(saved, path, value, findings):
    report = compare(saved, edited(saved, path, lambda _: value), CASE.X, CASE.y, CASE.params)
    assert (*outcome(report), report.cause.name) == ("differs", findings, "real")


def test_names_that_one_model_lacks_are_listed_as_not_compared(saved):
    report = compare(saved, edited(saved, f"{FOREST}/cats", lambda _: {}))
    assert report.not_checked == ["The names of the categories: only the first model has any."]


@pytest.mark.parametrize(
    ("stated", "attributes", "expected"),
    [
        ({"n_estimators": 4}, {}, ("conforms", [])),
        ({"n_estimators": 5}, {}, ("violates", [("rounds", 4, 5)])),
        ({"num_boost_round": 3}, {"best_iteration": "2"}, ("violates", [("rounds", 4, 3)])),
        ({"n_estimators": 4}, {"best_iteration": "1"}, ("inconclusive", [("rounds", 2, 4)])),
        ({"n_estimators": 9}, {"best_iteration": "3"}, ("inconclusive", [("rounds", 4, 9)])),
        ({"n_estimators": 9, "early_stopping_rounds": 2}, {}, ("conforms", [])),
        ({"n_estimators": 3, "early_stopping_rounds": 2}, {}, ("violates", [("rounds", 4, 3)])),
    ],
)
def test_a_stated_number_of_rounds_is_checked(saved, stated, attributes, expected):
    assert outcome(CASE.given(**stated).audit(with_attribute(saved, **attributes))) == expected


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_a_random_forests_estimators_are_the_trees_of_one_round():
    case = problem()
    forest = xgboost.XGBRFRegressor(n_estimators=3, max_depth=2, n_jobs=1).fit(case.X, case.y)
    assert audit(forest.get_booster().save_raw(), case.X, case.y, forest.get_params()).ok


def test_an_early_stop_is_told_with_the_estimators_prediction():
    case = replace(problem(), rounds=3)
    booster = case.fit()
    booster.set_attr(best_iteration="0")
    assert "an estimator predicts with 1 of the 3 rounds" in str(case.audit(booster))
    expected = booster.inplace_predict(case.X[:1], iteration_range=(0, 1))[0]
    text = " ".join(str(explain(booster, case.X, case.y, row=0)).split())
    assert f"after 1 tree, and predicts {np.float32(expected)!s}." in text


@pytest.mark.parametrize("name", ["paper", "foreign"])
def test_a_file_cannot_choose_wider_rules_for_itself(name):
    case = problem()
    document = with_attribute(case.saved(), veriboost_dialect=name)
    document["learner"]["gradient_booster"]["model"]["trees"][-1]["split_conditions"][0] -= 1e-5
    report = case.audit(document)
    assert (report.verdict, report.cause.name) == ("inconclusive", "dialect")
    assert case.audit(document, dialect="foreign").ok


def test_blank_entries_for_pruned_nodes_say_nothing_of_the_depth_that_was_grown():
    random = np.random.RandomState(10)
    X, y = (random.normal(size=shape).astype("f4").tolist() for shape in ((40, 4), 40))
    params = {"tree_method": "exact", "gamma": 1.5, "colsample_bylevel": 0.6, "seed": 10}
    params |= {"max_depth": 5, "dialect": "3.5"}
    model = json.loads(veriboost_reference.train(params, X, y, 3).to_json())
    assert audit(model, X, y, params).ok
