"""Laws for any module with xgboost's API. One that lacks a name is not asked about it."""

import pickle
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from hypothesis import assume
from sklearn.metrics import roc_auc_score

from ....comparing import compare
from ....models import Model
from ...assertions import ROUNDING, require, require_close, require_ok
from ...capabilities import CORE_OBJECTIVES, XGBOOST_API, offered
from ...implementations import Implementation
from ...outside_models import read_outside_model
from ...problem import Problem
from ...registry import register
from ...strategies.portable import ONE_OUTPUT, portable
from ...traversal import with_boundary_rows
from ..conformity import require_conformity
from ..prediction import expected_predictions

_law = partial(register, needs=[XGBOOST_API])
_portable = partial(portable, objectives=CORE_OBJECTIVES[:3], maybe=["missing"])
_WEIGHTED = _portable(maybe=["missing", "sample_weight"])
# Libraries choose their code by the number of rows, so there is a batch of every order of size.
_BATCH_ROWS = (1, 2, 17, 130, 1_100, 9_000)


def _train(library: Any, problem: Problem, data: Any = None, **keywords: Any) -> Any:
    train = offered(library, "train", *keywords)
    data = problem.data.dmatrix(library) if data is None else data
    return train({"nthread": 1, **problem.params}, data, problem.rounds, **keywords)


def _model(booster: Any, problem: Problem) -> Model:
    return read_outside_model(booster.save_raw("json"), problem)


def _require_predictions(how: str, predict: Callable, model: Model, table: np.ndarray) -> None:
    expected, bound = expected_predictions(model, table)
    require_close(f"[prediction] {how}, the predictions", predict(table), expected, bound)


def _rounds_of(model: Model, start: int, stop: int) -> Model:
    return replace(model, trees=model.trees[model.round_starts[start] : model.round_starts[stop]])


@_law("prediction in place", _portable())
def inplace_predictions_follow_from_the_model(subject: Implementation, problem: Problem) -> None:
    """That holds for each row alone, and for batches of any size, type and layout."""
    fitted = subject.fit(problem)
    predict = offered(fitted.native, "inplace_predict")
    table = with_boundary_rows(fitted.model, problem.table, "missing" in subject.supports)
    for row in table[-8:]:
        _require_predictions("for one row in place", predict, fitted.model, row[None])
    for size in _BATCH_ROWS:
        batch = table[np.arange(size) % len(table)]
        for given in (batch, np.asfortranarray(batch), batch.astype(np.float64)):
            _require_predictions(f"for {size:,} rows in place", predict, fitted.model, given)


@_law("iteration range", _portable())
def a_range_of_rounds_predicts_with_its_trees(subject: Implementation, problem: Problem) -> None:
    """`iteration_range` means the same to both ways of predicting, for one row or for many."""
    library, fitted = subject.library, subject.fit(replace(problem, rounds=4))
    predict = offered(fitted.native, "predict", "iteration_range")

    def from_matrix(table: np.ndarray, **keywords: Any) -> np.ndarray:
        return predict(library.DMatrix(table), **keywords)

    ways = [from_matrix, *filter(None, [getattr(fitted.native, "inplace_predict", None)])]
    for span in [(0, 1), (0, 3), (1, 3), (3, 4), (0, 4)]:
        model = _rounds_of(fitted.model, *span)
        for way in ways:
            for table in (problem.table, problem.table[:1]):
                _require_predictions(
                    f"for {span}", partial(way, iteration_range=span), model, table
                )


@_law(
    "QuantileDMatrix",
    _portable(methods=["hist"], maybe=["missing", "sample_weight"]),
    needs=[XGBOOST_API, "hist"],
)
def a_model_of_binned_data_conforms(subject: Implementation, problem: Problem) -> None:
    """Every value has a bin of its own here, so binning loses nothing."""
    data, make = problem.data, offered(subject.library, "QuantileDMatrix")
    weights = {} if data.sample_weight is None else {"weight": data.sample_weight}
    booster = _train(subject.library, problem, make(data.features, label=data.labels, **weights))
    require_conformity(subject, _model(booster, problem), problem)


@_law("continued training", _WEIGHTED)
def a_continued_model_conforms(subject: Implementation, problem: Problem) -> None:
    """The old trees stay, the new ones are fitted to their margins, and the old model is intact."""
    first = _train(subject.library, problem)
    before = _model(first, problem)
    whole = _model(_train(subject.library, replace(problem, rounds=2), xgb_model=first), problem)
    require_conformity(subject, whole, replace(problem, rounds=problem.rounds + 2))
    kept = _rounds_of(whole, 0, problem.rounds)
    require_ok(compare(replace(kept, round_starts=before.round_starts), before))
    require_ok(compare(_model(first, problem), before))


@_law("model files", _portable())
def a_saved_model_loads_whole(subject: Implementation, problem: Problem) -> None:
    """It has the same trees, and gives the same predictions, from each format and from a pickle."""
    library, fitted = subject.library, subject.fit(problem)
    copies = []
    with tempfile.TemporaryDirectory() as folder:
        for name in ("model.json", "model.ubj"):
            offered(fitted.native, "save_model")(path := str(Path(folder, name)))
            copies.append(offered(library, "Booster", "model_file")(model_file=path))
    if type(fitted.native) is library.Booster and hasattr(library.Booster, "__setstate__"):
        copies.append(pickle.loads(pickle.dumps(fitted.native)))
    for copy in copies:
        require_ok(compare(_model(copy, problem), fitted.model))
        found = copy.predict(library.DMatrix(problem.table))
        require_close(
            "[prediction] once loaded, the predictions", found, fitted.predict(problem.table)
        )


def _score(metric: str, predictions: np.ndarray, problem: Problem) -> tuple[float, float]:
    """Return a metric by its definition, and how far float32 terms may take it from that.

    A term takes a few roundings, each relative to it or, in log(1 - p), to 1.
    """
    p, y, weights = predictions.astype(float), np.array(problem.labels), problem.sample_weight
    mean = partial(np.average, weights=weights)
    match metric:
        case "rmse":
            score = np.sqrt(mean((p - y) ** 2))
        case "mae":
            score = mean(abs(p - y))
        case "error":
            score = mean((p > 0.5) != y)
        case "auc":
            score = roc_auc_score(y, p, sample_weight=weights)
        case "merror":
            score = mean(p.argmax(axis=1) != y)
        case _:
            right = p[np.arange(len(y)), y] if p.ndim > 1 else np.where(y, p, 1 - p)
            score = mean(-np.log(right.clip(1e-16)))
    return float(score), 8 * ROUNDING * max(float(score), 1)


_METRICS = {
    "reg:squarederror": ["rmse", "mae"],
    "binary:logistic": ["logloss", "error", "auc"],
    "multi:softprob": ["mlogloss", "merror"],
}


def _with_rows(problem: Problem, rows: Any) -> Problem:
    weights = problem.sample_weight and np.array(problem.sample_weight)[rows].tolist()
    labels = np.array(problem.labels)[rows].tolist()
    return replace(problem, rows=problem.table[rows], labels=labels, sample_weight=weights)


@_law("metrics", _WEIGHTED)
def metrics_of_a_large_table_follow_from_its_predictions(
    subject: Implementation, problem: Problem
) -> None:
    """The table is drawn from the training rows in sorted order, so that no part is typical."""
    assume(len(set(problem.labels)) > 1)
    library, metrics = subject.library, _METRICS[problem.objective]
    large = _with_rows(problem, np.sort(np.arange(20_011) % len(problem.rows)))
    history: dict[str, Any] = {}
    asked = {"evals": [(large.data.dmatrix(library), "large")], "evals_result": history}
    booster = _train(library, problem.with_params(eval_metric=metrics), verbose_eval=False, **asked)
    predictions = booster.predict(library.DMatrix(large.table))
    for metric in metrics:
        scores = history["large"][metric]
        require(len(scores) == problem.rounds, f"[metric] {metric} has {len(scores)} values")
        expected, bound = _score(metric, predictions, large)
        require_close(f"[metric] the last values of {metric}", scores[-1:], [expected], bound)


@_law("cross-validation", _WEIGHTED)
def cross_validation_scores_a_model_of_each_fold(subject: Implementation, problem: Problem) -> None:
    """Its last row has the mean and the deviation of the scores of models trained one by one."""
    assume(len(problem.rows) >= 6)
    library, metric = subject.library, _METRICS[problem.objective][0]
    rows = np.arange(len(problem.rows))
    folds = [(rows[rows % 3 != k], rows[rows % 3 == k]) for k in range(3)]
    params = {"nthread": 1, "eval_metric": metric, **problem.params}
    cv = offered(library, "cv", "folds")
    table = cv(params, problem.data.dmatrix(library), problem.rounds, folds=folds)
    boosters = [_train(library, _with_rows(problem, train)) for train, _ in folds]
    for side, name in enumerate(["train", "test"]):
        parts = [_with_rows(problem, fold[side]) for fold in folds]
        pairs = zip(boosters, parts, strict=True)
        scores, bounds = np.transpose(
            [_score(metric, b.predict(library.DMatrix(part.table)), part) for b, part in pairs]
        )
        found = [list(table[f"{name}-{metric}-{column}"])[-1] for column in ("mean", "std")]
        what = f"[cv] the mean and the deviation of {name}-{metric}"
        require_close(what, found, [scores.mean(), scores.std()], bounds.max())


@_law("estimators", _portable(objectives=ONE_OUTPUT, maybe=["missing", "sample_weight"]))
def an_estimator_conforms_and_predicts_by_its_model(
    subject: Implementation, problem: Problem
) -> None:
    """The regressor and the classifier pass on their parameters and their weights."""
    data, is_classifier = problem.data, problem.objective == "binary:logistic"
    assume(not is_classifier or set(problem.labels) == {0, 1})
    aliases = {"eta": "learning_rate", "lambda": "reg_lambda"}
    params = {aliases.get(name, name): value for name, value in problem.params.items()}
    make = offered(subject.library, "XGBClassifier" if is_classifier else "XGBRegressor")
    estimator = make(n_estimators=problem.rounds, n_jobs=1, **params)
    estimator.fit(data.features, data.labels, **data.extras)
    model = _model(estimator.get_booster(), problem)
    require_conformity(subject, model, problem)
    if not is_classifier:
        _require_predictions("from the regressor", estimator.predict, model, problem.table)
        return
    chances = estimator.predict_proba(problem.table)
    _require_predictions("from the classifier", lambda _: chances[:, 1], model, problem.table)
    require_close(
        "[prediction] the sums of chances", chances.sum(axis=1), [1] * len(chances), 2 * ROUNDING
    )
    require_close("[prediction] the classes", estimator.predict(problem.table), chances[:, 1] > 0.5)
