"""`to_xgboost` gives xgboost's own object, which predicts and trains on as ours does."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import veriboost
import xgboost

STORED = Path(__file__).parents[1] / "api" / "stored"


def test_a_booster_keeps_its_names_best_round_and_parameters(table):
    frame = pd.DataFrame(table.X, columns=list("abcd"))
    params = {"lambda": 3.61, "monotone_constraints": {"a": 1}, "eval_metric": ["mae", "rmse"]}
    params |= {"interaction_constraints": [["a"], ["b", "c"]], "order_free": False}
    params |= {} if xgboost.__version__.startswith("3.2") else {"subsample": 0.7}
    matrix, theirs = veriboost.DMatrix(frame, table.y), xgboost.DMatrix(frame, table.y)
    options = {"evals": [(matrix, "own")], "early_stopping_rounds": 2, "verbose_eval": False}
    booster = veriboost.train(params, matrix, 3, **options)
    twin = booster.to_xgboost()
    assert type(twin) is xgboost.Booster
    assert (twin.feature_names, twin.best_iteration) == (list("abcd"), 2)
    assert twin.eval(theirs) == booster.eval(matrix)
    twin.update(theirs, 3)
    booster.update(matrix, 3)
    assert twin.get_dump(with_stats=True) == booster.get_dump(with_stats=True)


@pytest.mark.parametrize("dialect", ["3.2", "3.5"])
def test_categories_of_any_dialect_reach_the_installed_release(table, dialect):
    frame = pd.DataFrame({"kind": pd.Categorical(np.array(list("uvwxyz"))[table.classes])})
    model = veriboost.XGBRegressor(n_estimators=2, dialect=dialect).fit(frame, table.y)
    reordered = frame.assign(kind=frame.kind.cat.reorder_categories(list("zyxwvu")))
    assert np.array_equal(model.to_xgboost().predict(reordered), model.predict(frame))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["xgboost-3.0.5-dart.json", "xgboost-2.1.4-vector.json"])
def test_models_that_the_engine_only_loads_convert_too(name):
    booster = veriboost.Booster(model_file=STORED / name)
    X = np.random.default_rng(0).normal(size=(20, booster.num_features()))
    twin = booster.to_xgboost()
    assert np.array_equal(twin.predict(xgboost.DMatrix(X)), booster.predict(veriboost.DMatrix(X)))


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("kind", ["XGBRegressor", "XGBClassifier", "XGBRFClassifier"])
def test_an_estimator_predicts_alike_and_pickles_without_veriboost(table, kind):
    X, y = np.nan_to_num(table.X, nan=-9), table.classes
    stopping = [veriboost.callback.EarlyStopping(1), veriboost.callback.ProgressBar()]
    options = {"callbacks": None if "RF" in kind else stopping, "monotone_constraints": [1]}
    model = getattr(veriboost, kind)(n_estimators=9, missing=-9, learning_rate=2, **options)
    model.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    pickled = pickle.dumps(model.to_xgboost())
    twin = pickle.loads(pickled)
    assert type(twin) is getattr(xgboost, kind) and b"veriboost" not in pickled
    assert np.array_equal(twin.predict(X), model.predict(X))
    assert twin.evals_result() == model.evals_result()
    twin.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    assert np.array_equal(twin.predict(X), model.predict(X))


def test_an_unfitted_estimator_gives_an_unfitted_one():
    twin = veriboost.XGBRanker(max_depth=2, dialect="3.4").to_xgboost()
    assert twin.max_depth == 2 and "dialect" not in twin.get_params()


def test_labels_that_xgboost_cannot_hold_are_refused(table):
    model = veriboost.XGBClassifier(n_estimators=1).fit(table.X, table.binary + 1)
    with pytest.raises(ValueError, match=r"not the labels \[1, 2\]"):
        model.to_xgboost()
