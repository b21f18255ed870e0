"""The estimators are scikit-learn's kind, and give xgboost's numbers."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import veriboost as xgb
import xgboost
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import mean_absolute_error
from sklearn.utils.estimator_checks import parametrize_with_checks

_ROUNDING = "it allows 1e-7, and weighted rows round otherwise in float32, as in xgboost"
EXCEPTIONS = {
    "XGBRegressor": {"check_regressor_multioutput": "predictions are float32, as in xgboost"},
    "XGBClassifier": {
        "check_classifiers_multilabel_output_format_predict": "they are float64, as in xgboost",
    },
}
if xgb.get_config()["dialect"] != "3.5":  # whose rounding stays within the limit on this data
    for kind in ("dense", "sparse"):
        EXCEPTIONS["XGBClassifier"][f"check_sample_weight_equivalence_on_{kind}_data"] = _ROUNDING


@parametrize_with_checks(
    [xgb.XGBRegressor(n_estimators=10), xgb.XGBClassifier(n_estimators=10)],
    expected_failed_checks=lambda estimator: EXCEPTIONS[type(estimator).__name__],
)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("kind", "target", "params"),
    [
        ("XGBRegressor", "y", {"tree_method": "approx", "importance_type": "cover"}),
        ("XGBRegressor", "y", {"eval_metric": mean_absolute_error}),
        ("XGBClassifier", "binary", {"scale_pos_weight": 2, "max_bin": 16}),
        ("XGBClassifier", "classes", {"eval_metric": ["auc", "merror"], "subsample": 0.6}),
        ("XGBClassifier", "classes", {"objective": "multi:softmax"}),
    ],
    ids=str,
)
def test_a_fit_with_early_stopping_has_the_same_results(kind, target, params, table, both):
    X, y, weights = table.X, getattr(table, target), table.weights

    def script(lib):
        model = getattr(lib, kind)(early_stopping_rounds=3, **params).fit(
            X[:200],
            y[:200],
            sample_weight=weights[:200],
            eval_set=[(X[200:], y[200:])],
            sample_weight_eval_set=[weights[200:]],
        )
        return [
            model.best_iteration,
            model.best_score,
            list(model.evals_result()["validation_0"].values())[-1],
            model.predict(X),
            model.predict(X, output_margin=True, iteration_range=(0, 2)),
            model.apply(X),
            model.feature_importances_,
            model.intercept_,
            model.n_features_in_,
        ]

    for ours, theirs in zip(*both(script), strict=True):
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("target", ["binary", "classes"])
def test_probabilities_are_the_same(target, table, both):
    def script(lib):
        model = lib.XGBClassifier(n_estimators=3).fit(table.X, getattr(table, target))
        return model.predict_proba(table.X), model.classes_

    for ours, theirs in zip(*both(script), strict=True):
        assert_array_equal(ours, theirs, strict=True)


def test_a_custom_objective_takes_labels_first(table, both):
    def objective(labels, margins, sample_weight):
        return np.tanh(margins - labels) * sample_weight, sample_weight

    def script(lib):
        model = lib.XGBRegressor(n_estimators=3, objective=objective)
        return model.fit(table.X, table.y, sample_weight=table.weights).predict(table.X)

    assert_array_equal(*both(script))


@pytest.mark.parametrize("names", [["ant", "bée", "cat"], [1, 2, 3], [-1.0, 4.0, 9.0]], ids=str)
@pytest.mark.parametrize("hold", [np.array, pd.Series, pd.Categorical, pl.Series])
def test_any_labels_work_as_classes_and_survive_a_file(names, hold, table, tmp_path):
    labels = hold([names[code] for code in table.classes])
    numbered = xgb.XGBClassifier(n_estimators=2).fit(table.X, table.classes)
    model = clone(numbered).fit(table.X, labels, eval_set=[(table.X[:9], labels[:9])])
    model.save_model(tmp_path / "model.json")
    (loaded := xgb.XGBClassifier()).load_model(tmp_path / "model.json")
    for each in (model, loaded, pickle.loads(pickle.dumps(model))):
        assert each.classes_.tolist() == names
        assert each.predict(table.X).tolist() == [names[c] for c in numbered.predict(table.X)]


def test_a_later_batch_that_lacks_a_class_keeps_the_numbering(table):
    labels = np.array(["a", "b", "c"])[table.classes]
    first = xgb.XGBClassifier(n_estimators=2).fit(table.X, labels)
    rest = labels != "a"
    second = clone(first).fit(table.X[rest], labels[rest], xgb_model=first)
    assert second.classes_.tolist() == ["a", "b", "c"]
    assert second.score(table.X[rest], labels[rest]) >= first.score(table.X[rest], labels[rest])


def test_estimator_files_go_both_ways(table, tmp_path):
    for writer, reader in ((xgb, xgboost), (xgboost, xgb)):
        saved = writer.XGBClassifier(n_estimators=2).fit(table.X, table.classes)
        saved.save_model(tmp_path / "model.ubj")
        (loaded := reader.XGBClassifier()).load_model(tmp_path / "model.ubj")
        assert_array_equal(loaded.predict(table.X), saved.predict(table.X))
    with pytest.raises(ValueError, match="holds a classifier"):
        xgb.XGBRegressor().load_model(tmp_path / "model.ubj")


def test_extra_keywords_and_subclasses_survive_cloning(table):
    class Shifted(xgb.XGBRegressor):
        def __init__(self, shift=0, min_split_loss=1e9, **kwargs):
            super().__init__(**kwargs)
            self.shift, self.min_split_loss = shift, min_split_loss

    model = clone(Shifted(shift=2, max_depth=1, eta=1)).set_params(dialect="3.2", shift=3)
    wanted = {"shift": 3, "max_depth": 1, "eta": 1, "dialect": "3.2"}
    assert wanted.items() <= clone(model).get_params().items()
    assert '"version":[3,2,0]' in model.fit(table.X, table.y).get_booster().save_config()
    assert not model.feature_importances_.any()
    assert "dialect='3.2'" in repr(model)


def test_probabilities_under_multi_softmax_are_xgboosts(table, both):
    def probabilities(lib):
        model = lib.XGBClassifier(objective="multi:softmax", n_estimators=3)
        return model.fit(table.X, table.classes).predict_proba(table.X)

    assert_array_equal(*both(probabilities))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_ranker_takes_its_groups_by_position(table, both):
    def scores(lib):
        return lib.XGBRanker(n_estimators=2).fit(table.X, table.classes, [30] * 10).predict(table.X)

    assert_array_equal(*both(scores))


def test_a_lazy_polars_frame_is_collected(table):
    frame = pl.DataFrame(table.X)
    model = xgb.XGBRegressor(n_estimators=2).fit(frame.lazy(), pl.LazyFrame({"y": table.y}))
    expected = xgb.XGBRegressor(n_estimators=2).fit(frame, table.y).predict(frame)
    assert_array_equal(model.predict(frame.lazy()), expected)


def test_a_ranker_that_stopped_early_scores_as_xgboosts(table, both):
    frame = pd.DataFrame(table.X, columns=list("abcd")).assign(qid=np.arange(300) // 10)
    held_out = frame[200:], table.classes[200:]

    def score(lib):
        model = lib.XGBRanker(early_stopping_rounds=3)
        model.fit(frame[:200], table.classes[:200], eval_set=[held_out], verbose=False)
        return np.float32(model.score(*held_out))

    assert_array_equal(*both(score))
