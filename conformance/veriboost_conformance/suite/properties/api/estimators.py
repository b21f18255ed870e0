"""The engine's scikit-learn estimators fit and predict as xgboost's do."""

import pickle
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ....dataset import Dataset
from ...problem import Problem
from ...registry import Budget
from ...strategies.generated import problems
from ...strategies.objectives import RANKING
from .same_answers import NUMBERS, WITH_CATEGORIES, ZERO_WEIGHTS, same_answers, scores_in
from .training import halves

_ALIASES = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "seed": "random_state",
    "nthread": "n_jobs",
}
_FAMILIES = [
    NUMBERS,
    ZERO_WEIGHTS,
    WITH_CATEGORIES,
    replace(NUMBERS, objectives=RANKING, sizes=[400]),
]


def _estimator(library: Any, problem: Problem, choice: dict) -> Any:
    params = {_ALIASES.get(name, name): value for name, value in problem.params.items()}
    params |= {"n_estimators": 10, "enable_categorical": bool(problem.categorical)}
    params |= {"importance_type": choice["importance_type"], "missing": choice["missing"]}
    if problem.qid is not None:
        return library.XGBRanker(early_stopping_rounds=choice["patience"], **params)
    kind = "Regressor" if problem.objective.startswith("reg:") else "Classifier"
    if choice["is_forest"] and params["tree_method"] != "exact":  # which samples no nodes' columns
        for name in ("learning_rate", "subsample", "reg_lambda"):  # a forest has its own defaults
            del params[name]
        return getattr(library, f"XGBRF{kind}")(**params | {"n_estimators": 3})
    return getattr(library, f"XGB{kind}")(early_stopping_rounds=choice["patience"], **params)


def _fit(estimator: Any, train: Dataset, held_out: Dataset, **keywords: Any) -> None:
    """The first evaluation set is the training set itself, but for its weights or labels."""
    changed = "labels" if train.sample_weight is None else "sample_weight"
    watched = replace(train, **{changed: getattr(train, changed)[::-1].copy()}), held_out
    names = {"qid": "eval_qid"}
    for name in held_out.extras:
        keywords[names.get(name, f"{name}_eval_set")] = [each.extras[name] for each in watched]
    eval_set = [(each.features, each.labels) for each in watched]
    estimator.fit(
        train.features, train.labels, eval_set=eval_set, verbose=False, **train.extras, **keywords
    )


@same_answers(
    "estimators",
    st.one_of(*map(problems, _FAMILIES)),
    Budget(30, 60, 300),
    patience=[None, 1, 2],
    is_forest=[False, False, False, True],
    is_continued=[False, False, True],
    base_margin=[False, False, True],
    missing=[np.nan, np.nan, 0],
    importance_type=[None, "weight", "total_cover"],
)
def estimators_agree(library: Any, problem: Problem, choice: dict) -> dict:
    """After early stopping, every way of predicting stops at the best round."""
    data = problem.data
    if problem.objective == "binary:logistic":
        data = replace(data, labels=np.round(problem.labels))
    if problem.objective.startswith("multi:") and problem.params["num_class"] == 2:
        problem = problem.with_params(objective="multi:softmax")  # or xgboost predicts two columns
    if choice["base_margin"] and "num_class" not in problem.params:
        data = replace(data, base_margin=np.arange(data.n_rows) % 5 / 4)
    estimator, (train, held_out) = _estimator(library, problem, choice), halves(data)
    _fit(estimator, train, held_out)
    answers: dict[str, Any] = {
        f"at first, {k}": v for k, v in scores_in(estimator.evals_result()).items()
    }
    if choice["is_continued"]:
        _fit(estimator, held_out, train, xgb_model=estimator.get_booster())
    answers |= {
        "the model": estimator.get_booster(),
        "the best round": getattr(estimator, "best_iteration", None),
        "the importances": estimator.feature_importances_,
        "the intercept": estimator.intercept_,
        **scores_in(estimator.evals_result()),
    }
    loaded = type(estimator)(
        missing=choice["missing"], enable_categorical=bool(problem.categorical)
    )
    with tempfile.TemporaryDirectory() as folder:
        estimator.save_model(path := Path(folder, "model.json"))
        loaded.load_model(path)
    copies = {
        "fitted": estimator,
        "loaded": loaded,
        "unpickled": pickle.loads(pickle.dumps(estimator)),
    }
    for how, each in copies.items():
        answers |= {f"{name}, {how}": a for name, a in _predictions(each, held_out).items()}
    return answers


def _predictions(estimator: Any, data: Dataset) -> dict[str, np.ndarray]:
    X, margins = data.features, data.base_margin
    answers = {
        "the predictions": estimator.predict(X, base_margin=margins),
        "the prediction for one row": estimator.predict(X[:1]),
        "the margins of round 0": estimator.predict(X, output_margin=True, iteration_range=(0, 1)),
        "the leaves": estimator.apply(X),
        "the leaves of round 0": estimator.apply(X, iteration_range=(0, 1)),
    }
    if hasattr(estimator, "predict_proba"):
        answers["the probabilities"] = estimator.predict_proba(X, base_margin=margins)
        answers["the probabilities of round 0"] = estimator.predict_proba(X, iteration_range=(0, 1))
    return answers
