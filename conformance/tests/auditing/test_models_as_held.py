"""Models in pipelines and searches, saved again by a later release, resumed or stopped early."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost
from auditing.problems import METHODS, RELEASE, STANDARD, problem
from auditing.record_releases import PARAMETERS
from auditing.tampering import trees_of
from auditing.test_releases import RELEASES, X, Y, stored
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder
from veriboost_conformance import InputError, audit

TABLE = problem(categories=True)


def pipeline(encoder, last=None):
    steps = make_column_transformer((encoder, ["z"]), remainder=StandardScaler())
    return make_pipeline(steps, last or xgboost.XGBRegressor(n_estimators=3, max_depth=3, n_jobs=1))


def target_encoder(seed):
    if "shuffle" in (defaults := TargetEncoder().get_params()) and defaults["shuffle"] is True:
        return TargetEncoder(random_state=seed)
    return TargetEncoder(cv=KFold(shuffle=True, random_state=seed))


@pytest.mark.parametrize(
    "encoder", [OneHotEncoder(), target_encoder(0)], ids=["plain", "cross-fitted"]
)
def test_a_pipeline_is_audited_on_its_raw_data(encoder):
    model = pipeline(encoder).fit(TABLE.X, TABLE.y)
    report = audit(model, TABLE.X, TABLE.y)
    assert report.ok and any("pipeline" in line for line in report.not_checked)


def test_a_pipeline_fails_on_other_rows_or_with_a_changed_step():
    model = pipeline(OneHotEncoder()).fit(TABLE.X, TABLE.y)
    assert audit(model, TABLE.X[20:], TABLE.y[20:]).verdict == "violates"
    model[0].named_transformers_["remainder"].mean_ += 0.1
    assert audit(model, TABLE.X, TABLE.y).verdict == "violates"


def test_a_search_stands_for_its_best_estimator_inside_or_outside_a_pipeline():
    last = xgboost.XGBRegressor(n_estimators=2, n_jobs=1)
    inside = pipeline(OneHotEncoder(), GridSearchCV(last, {"max_depth": [1, 2]}, cv=2))
    outside = GridSearchCV(pipeline(OneHotEncoder()), {"xgbregressor__eta": [0.1, 0.5]}, cv=2)
    for model in (inside, outside):
        assert audit(model.fit(TABLE.X, TABLE.y), TABLE.X, TABLE.y).ok


def test_what_cannot_be_unwrapped_is_named():
    search = GridSearchCV(pipeline(OneHotEncoder()), {})
    for model, data, message in [
        (search, TABLE.X, "GridSearchCV has not been fitted"),
        (GridSearchCV(search, {}, refit=False), TABLE.X, "refit is False"),
        (pipeline(OneHotEncoder()), TABLE.X, "XGBRegressor has not been fitted"),
        (pipeline(OneHotEncoder()).fit(TABLE.X, TABLE.y), TABLE.X[["w"]], "cannot transform"),
        (pipeline(target_encoder(None)).fit(TABLE.X, TABLE.y), TABLE.X, "no fixed random_state"),
    ]:
        with pytest.raises(InputError, match=message):
            audit(model, data, TABLE.y)


@pytest.mark.parametrize("release", RELEASES[:-1])
def test_the_release_of_a_model_that_was_saved_again_is_worked_out(release):
    for entry, params in zip(stored(release), PARAMETERS, strict=True):
        model = entry["model"] | {"version": [3, 5, 0]}
        report = audit(model, X, Y, params)
        assert report.verdict == "conforms", str(report)
        if params["tree_method"] == "hist":  # whose cuts changed after 3.2
            assert report.dialect == ("3.2" if release < "3.3" else "3.4")
            assert any("bears the version 3.5.0" in note for note in report.notes)
    trees_of(model)[-1]["split_conditions"][-1] *= 1.001
    assert {(f.tree, f.check) for f in audit(model, X, Y, params).findings} == {(3, "leaf")}


def test_a_stated_dialect_is_not_replaced():
    model = stored("3.2.0")[0]["model"] | {"version": [3, 5, 0]}
    assert not audit(model, X, Y, PARAMETERS[0], dialect="3.5").ok


def test_an_earlier_releases_defaults_excuse_no_model_of_a_later_one():
    case = problem(categories=True)
    for unstated in ({"base_score": 0.5}, {"max_cat_to_onehot": 4 if RELEASE >= (3, 5) else 8}):
        assert not case.audit(case.given(**unstated).saved()).ok


def test_an_estimator_knows_the_parameters_that_its_booster_has_lost():
    model = xgboost.XGBRegressor(n_estimators=3, max_depth=2, subsample=0.8, base_score=0.3)
    model = pickle.loads(pickle.dumps(model.fit(X, Y)))
    model._Booster = xgboost.Booster(model_file=model.get_booster().save_raw())
    assert audit(model, X, Y).ok
    # The intercept that load_model copies from the file is not the user's word.
    (loaded := xgboost.XGBRegressor(max_depth=2, subsample=0.8)).load_model(
        model._Booster.save_raw()
    )
    assert audit(loaded, X, Y).cause.name == "base_score"


@pytest.mark.parametrize("mark", [b"binf", b""])
def test_the_old_binary_format_is_named(mark):
    names = b"".join(len(name).to_bytes(8, "little") + name for name in (b"reg:linear", b"gbtree"))
    with pytest.raises(InputError, match=r"old binary format.*save_model"):
        audit(mark + np.random.RandomState(0).bytes(136) + names, X, Y)


@pytest.mark.parametrize("objective", ["reg:squarederror", "multi:softprob"])
@pytest.mark.parametrize("method", METHODS)
def test_training_that_was_resumed_conforms_once_that_is_stated(method, objective):
    case = replace(problem(objective, 600, tree_method=method, max_depth=3, **STANDARD), rounds=2)
    model = case.saved(xgb_model=case.saved(xgb_model=case.saved()))
    assert case.audit(model, resumed_at=[2, 4]).ok
    report = case.audit(model)
    assert (report.verdict, report.cause.name) == ("inconclusive", "resumed_at")
    assert "--resumed-at 2 --resumed-at 4" in report.next_step
    assert case.audit(model, resumed_at=[2, 3]).verdict == "violates"
    with pytest.raises(InputError, match="resumed_at is 6"):
        case.audit(model, resumed_at=6)


def stopped(objective="binary:logistic", **params):
    """Return a problem, its held-out rows, and the parsed model that stopped early on them."""
    whole = problem(objective, 400, eta=0.8, max_depth=4, **params)

    def part(rows):
        extras = {
            k: tuple(b[rows] for b in v) if k == "label_bounds" else v[rows]
            for k, v in whole.extras.items()
        }
        return replace(
            whole,
            X=whole.X[rows],
            y=whole.y if whole.y is None else whole.y[rows],
            extras=extras,
            rounds=30,
        )

    case, held = part(slice(300)), part(slice(300, None))
    watched = {
        "evals": [(held.matrix(), "held")],
        "early_stopping_rounds": 2,
        "verbose_eval": False,
    }
    return case, (held.X, held.y, held.extras), json.loads(case.saved(**watched))


@pytest.mark.parametrize(
    ("objective", "params"),
    [
        ("binary:logistic", {"eval_metric": ["logloss", "auc"]}),
        ("binary:logistic", {"eval_metric": "error"}),
        ("reg:squarederror", {}),
        ("multi:softprob", {}),
        ("rank:ndcg", {}),
        ("survival:aft", {"aft_loss_distribution_scale": 1.2}),
    ],
)
def test_the_best_round_and_its_score_follow_from_the_held_out_rows(objective, params):
    case, held, model = stopped(objective, **params)
    case, attributes = case.given(early_stopping_rounds=2), model["learner"]["attributes"]
    assert case.audit(model, eval_set=held).ok
    best, score = int(attributes["best_iteration"]), float(attributes["best_score"])
    for name, wrong in [("best_iteration", best + 1), ("best_score", score * 1.00001)]:
        model["learner"]["attributes"] = attributes | {name: str(wrong)}
        report = case.audit(model, eval_set=held)
        assert (report.verdict, report.findings[0].check) == ("violates", name)


def test_stopping_by_other_rules_does_not_pass():
    case, held, model = stopped(eval_metric="auc")
    assert (
        case.given(early_stopping_rounds=1).audit(model, eval_set=held).findings[0].check
        == "rounds"
    )
    assert case.audit(model, eval_set=(case.X, case.y)).verdict == "violates"
    report = case.given(eval_metric=None).audit(model, eval_set=[held])
    assert (report.verdict, report.cause.name) == ("inconclusive", "eval_metric")
    assert "eval_metric=auc" in report.next_step
    model["learner"]["attributes"] = {}
    assert not case.given(early_stopping_rounds=2).audit(model, eval_set=held).ok
    with pytest.raises(InputError, match="In eval_set: The data has 2 features"):
        case.audit(model, eval_set=(held[0][:, :2], held[1]))


def test_the_command_takes_the_resumed_round_and_the_held_out_rows(command):
    case, (X_held, y_held, _), _ = stopped(subsample=0.8)
    watched = {"evals": [(xgboost.DMatrix(X_held, y_held), "held")], "early_stopping_rounds": 2}
    start = replace(case, rounds=1).saved()
    Path("model.json").write_bytes(case.saved(xgb_model=start, verbose_eval=False, **watched))
    Path("params.json").write_text(json.dumps(case.params))
    for name, features, labels in [("train", case.X, case.y), ("held", X_held, y_held)]:
        pd.DataFrame(features).add_prefix("f").assign(y=labels).to_parquet(f"{name}.parquet")
    words = "audit model.json train.parquet --target y --params params.json --resumed-at 1"
    assert command(f"{words} --eval-set held.parquet")[0] == 0
    assert command(f"{words} --eval-set train.parquet")[0] == 1
