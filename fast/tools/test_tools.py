"""The table of tools in docs/patch.md is true. `tox -e tools` installs them and runs this."""

import re
from pathlib import Path

import numpy as np
import pytest
import veriboost
import xgboost

PAGE = (Path(__file__).parents[2] / "docs" / "patch.md").read_text(encoding="utf-8")
WAYS = ("import", "to_xgboost", "patch")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 5)).astype(np.float32)
Y = (X[:, 0] * X[:, 1] + X[:, 2] + RANDOM.normal(size=300) > 0).astype(int)
PARAMS = {"n_jobs": 1, "max_depth": 3, "subsample": 0.8}


def classifier(library):
    return library.XGBClassifier(n_estimators=8, **PARAMS)


def train(library, params, **options):
    held_out = [(library.DMatrix(X[200:], Y[200:]), "valid")]
    matrix = library.DMatrix(X[:200], Y[:200])
    return library.train(PARAMS | params, matrix, 8, evals=held_out, verbose_eval=False, **options)


# Tools that take a fitted model.


def shap(model):
    from shap import TreeExplainer

    return TreeExplainer(model).shap_values(X)


def dtreeviz(model):
    from dtreeviz import model as view

    tree = view(model, X, Y, tree_index=2, feature_names=[f"f{i}" for i in range(5)])
    return tree.explain_prediction_path(X[0])


def onnxmltools(model):
    from onnxmltools import convert_xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType
    from onnxruntime import InferenceSession

    graph = convert_xgboost(model, initial_types=[("rows", FloatTensorType([None, 5]))])
    return InferenceSession(graph.SerializeToString()).run(None, {"rows": X})[1]


def treelite(model):
    from treelite import frontend, gtil

    return gtil.predict(frontend.from_xgboost(model.get_booster()), X, nthread=1)


# Tools that take part in training.


def optuna(library):
    from optuna import create_study, pruners, samplers
    from optuna_integration import XGBoostPruningCallback

    def loss(trial):
        params = {"eta": trial.suggest_float("eta", 0.01, 0.6, log=True)}
        booster = train(library, params, callbacks=[XGBoostPruningCallback(trial, "valid-rmse")])
        return float(np.std(booster.inplace_predict(X) - Y))

    study = create_study(sampler=samplers.RandomSampler(0), pruner=pruners.MedianPruner(2))
    study.optimize(loss, n_trials=8)
    return [(trial.state, trial.intermediate_values) for trial in study.trials]


def mlflow(library):
    from mlflow import MlflowClient, set_tracking_uri, start_run
    from mlflow.xgboost import autolog

    set_tracking_uri(f"sqlite:///{Path.cwd()}/runs.db")
    autolog(log_models=False, importance_types=[])
    try:
        with start_run() as run:
            train(library, {})
    finally:
        autolog(disable=True)
    return [each.value for each in MlflowClient().get_metric_history(run.info.run_id, "valid-rmse")]


def flaml(library):
    from flaml import AutoML

    search = AutoML(estimator_list=["xgboost"], max_iter=6, n_jobs=1, seed=1, verbose=0)
    search.fit(X, Y, task="classification", eval_method="holdout")
    assert isinstance(search.model.estimator, library.XGBClassifier)
    return search.predict_proba(X)


def scikit_learn(library):
    from sklearn.model_selection import GridSearchCV

    search = GridSearchCV(classifier(library), {"max_depth": [2, 4]}, cv=2, n_jobs=2)
    return search.fit(X, Y).predict_proba(X), search.cv_results_["mean_test_score"]


TAKE_A_MODEL = {
    "shap": shap,
    "dtreeviz": dtreeviz,
    "onnxmltools": onnxmltools,
    "treelite": treelite,
}
TRAIN = {"optuna": optuna, "mlflow": mlflow, "FLAML": flaml, "scikit-learn": scikit_learn}


def use(tool, library, convert=lambda model: model):
    if tool in TRAIN:
        return TRAIN[tool](library)
    return TAKE_A_MODEL[tool](convert(classifier(library).fit(X, Y)))


def cells(tool):
    row = re.search(rf"^\| {tool} .*", PAGE, re.MULTILINE)[0]
    return dict(zip(WAYS, [cell.strip() for cell in row.split("|")[-4:-1]], strict=True))


@pytest.mark.parametrize(
    ("tool", "way"),
    [(tool, way) for tool in TAKE_A_MODEL | TRAIN for way in WAYS if cells(tool)[way]],
)
def test_the_table_is_true(tool, way, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = use(tool, xgboost)
    if way == "patch":
        with veriboost.patch_xgboost() as patch:
            np.testing.assert_equal(use(tool, xgboost), expected)
        assert patch.trained and not patch.fallbacks
    elif way == "to_xgboost":
        np.testing.assert_equal(use(tool, veriboost, veriboost.XGBModel.to_xgboost), expected)
    elif cells(tool)[way] == "works":
        np.testing.assert_equal(use(tool, veriboost), expected)
    else:
        with pytest.raises(Exception):  # noqa: B017 (each tool fails in its own way)
            np.testing.assert_equal(use(tool, veriboost), expected)
    assert way == "import" or cells(tool)[way] == "works"
