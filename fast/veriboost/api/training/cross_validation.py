"""cv: the same training on every fold, round by round."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from veriboost.api.booster import evaluation
from veriboost.api.booster.booster import Booster, CustomObjective
from veriboost.api.booster.checks import warn_of_divergence
from veriboost.api.matrices.dmatrix import DMatrix, require_matrix
from veriboost.api.training.callbacks import TrainingCallback, TrainingCheckPoint
from veriboost.api.training.folds import split_matrix
from veriboost.api.training.rounds import gather_callbacks, run_rounds
from veriboost.api.training.train import boost_and_score
from veriboost.settings import values
from veriboost.settings.errors import XGBoostError, invalid
from veriboost.settings.parsing import Params, read_pairs


@dataclass
class Fold:
    """One fold's matrices and booster, under the names that xgboost gives callbacks."""

    dtrain: DMatrix
    dtest: DMatrix
    bst: Booster

    @property
    def watchlist(self) -> list[tuple[DMatrix, str]]:
        return [(self.dtrain, "train"), (self.dtest, "test")]


class Folds:
    """What a callback gets as its model. Setters reach every fold, and getters read the first."""

    def __init__(self, cvfolds: list[Fold]) -> None:
        self.cvfolds = cvfolds
        self._dialect = cvfolds[0].bst._dialect

    def set_attr(self, **kwargs: Any) -> None:
        for fold in self.cvfolds:
            fold.bst.set_attr(**kwargs)

    def set_param(self, params: Params | str, value: Any = None) -> None:
        for fold in self.cvfolds:
            fold.bst.set_param(params, value)

    def attr(self, key: str) -> str | None:
        return self.cvfolds[0].bst.attr(key)

    def num_boosted_rounds(self) -> int:
        return self.cvfolds[0].bst.num_boosted_rounds()

    @property
    def best_iteration(self) -> int:
        return self.cvfolds[0].bst.best_iteration

    @property
    def best_score(self) -> float:
        return self.cvfolds[0].bst.best_score


def cv(
    params: Params,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    nfold: int = 3,
    stratified: bool = False,
    folds: Any = None,
    metrics: str | Sequence[str] = (),
    obj: CustomObjective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    fpreproc: Callable[..., Any] | None = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int | None = 0,
    callbacks: Sequence[TrainingCallback] | None = None,
    shuffle: bool = True,
    custom_metric: evaluation.CustomMetric | None = None,
) -> Any:
    """Return each metric's mean and standard deviation over the folds, with a row for each round.

    `folds` is a scikit-learn splitter, or (training rows, test rows) pairs; `seed` shuffles the
    rows otherwise. `metrics` replaces `eval_metric`. `fpreproc(dtrain, dtest, params)` returns the
    three as each fold should use them. After early stopping, the last row is the best round.
    The other arguments are those of `train`.
    """
    values.check_functions(obj=obj, custom_metric=custom_metric, fpreproc=fpreproc)
    hooks = gather_callbacks(callbacks, verbose_eval, early_stopping_rounds, maximize, show_stdv)
    if any(
        getattr(hook, "save_best", False) or isinstance(hook, TrainingCheckPoint) for hook in hooks
    ):
        raise XGBoostError("cv has no single model to keep with save_best or a checkpoint.")
    settings = _with_metrics(params, metrics)
    dialect = Booster({"dialect": settings.get("dialect")})._dialect
    shuffle = bool(shuffle or (stratified and dialect.stratified_folds_always_shuffle))
    packs = []
    for inside, outside in split_matrix(dtrain, nfold, stratified, folds, seed, shuffle):
        own = settings.copy()
        if fpreproc:
            inside, outside, own = _preprocessed(fpreproc(inside, outside, own))
        packs.append(Fold(inside, outside, Booster(own, [inside])))
    rounds: list[list[evaluation.Score]] = []

    def step(model: Folds, epoch: int) -> list[evaluation.Score]:
        by_fold = []
        for index, fold in enumerate(model.cvfolds):
            _take_over_generator(fold.bst, model.cvfolds[index - 1].bst)
            evals = fold.watchlist
            by_fold.append(boost_and_score(fold.bst, fold.dtrain, epoch, evals, obj, custom_metric))
        rounds.append([_summarise(scores) for scores in zip(*by_fold, strict=True)])
        return rounds[-1]

    model, _, stopped = run_rounds(Folds(packs), num_boost_round, hooks, step)
    for fold in packs:
        warn_of_divergence(fold.bst._learner.model)
    has_best = stopped and model.attr("best_iteration") is not None
    return _history(rounds[: model.best_iteration + 1 if has_best else None], as_pandas)


def _preprocessed(result: Any) -> tuple[DMatrix, DMatrix, Any]:
    if not (isinstance(result, tuple | list) and len(result) == 3):
        raise invalid("The result of fpreproc", "(dtrain, dtest, params)", result)
    dtrain, dtest = (require_matrix(part, "A matrix from fpreproc") for part in result[:2])
    return dtrain, dtest, result[2]


def _take_over_generator(booster: Booster, previous: Booster) -> None:
    """In xgboost 3.2 the folds share a generator, which each seeds in its first round."""
    ours, theirs = booster._learner.now.randomness, previous._learner.now.randomness
    if ours and theirs and booster._dialect.folds_share_generator:
        ours = ours.copy()
        ours.master[:] = theirs.master
        booster._learner.set_randomness(ours)


def _with_metrics(params: Params, metrics: str | Sequence[str]) -> dict[str, Any]:
    pairs = read_pairs(params)
    given = [value for key, value in pairs if key == "eval_metric"]
    named = [
        name
        for value in ([metrics] if metrics else given)
        for name in values.names("metrics", value)
    ]
    return dict(pairs) | ({"eval_metric": named} if named else {})


def _summarise(scores: tuple[evaluation.Score, ...]) -> evaluation.Score:
    numbers = np.array([value for _, _, value in scores])
    return scores[0][0], scores[0][1], (float(numbers.mean()), float(numbers.std()))


def _history(rounds: list[list[evaluation.Score]], as_pandas: bool) -> Any:
    history: dict[str, list[float]] = {}
    for scores in rounds:
        for data, metric, (mean, deviation) in scores:
            history.setdefault(f"{data}-{metric}-mean", []).append(mean)
            history.setdefault(f"{data}-{metric}-std", []).append(deviation)
    if not as_pandas:
        return history
    import pandas as pd

    return pd.DataFrame(history)
