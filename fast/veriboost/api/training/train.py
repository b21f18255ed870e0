"""train: boosting from parameters and a matrix."""

from collections.abc import MutableMapping, Sequence

from veriboost.api.booster import evaluation
from veriboost.api.booster.booster import Booster, CustomObjective
from veriboost.api.booster.checks import warn_of_divergence
from veriboost.api.matrices.dmatrix import DMatrix, require_matrix
from veriboost.api.training.callbacks import EvalsLog, TrainingCallback
from veriboost.api.training.rounds import gather_callbacks, run_rounds
from veriboost.model.ensemble import EARLY_STOPPING_ATTRIBUTES
from veriboost.model.files.storage import Source
from veriboost.settings.parsing import Params
from veriboost.settings.values import check_functions, invalid


def train(
    params: Params,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    evals: evaluation.Evals | None = None,
    obj: CustomObjective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: EvalsLog | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Booster | Source | None = None,
    callbacks: Sequence[TrainingCallback] | None = None,
    custom_metric: evaluation.CustomMetric | None = None,
) -> Booster:
    """Boost for `num_boost_round` rounds, from nothing or from a copy of `xgb_model`.

    `evals` lists (matrix, name) pairs. They are scored after each round; the scores are printed
    every `verbose_eval` rounds and put in `evals_result`. With `early_stopping_rounds`, training
    stops when the last score has not improved for that long, and the rounds after the best stay.

    `obj(margins, dtrain)` returns gradients and hessians. `custom_metric(predictions, matrix)`
    returns (name, value); it gets margins if `obj` is given.
    """
    check_functions(obj=obj, custom_metric=custom_metric)
    if not isinstance(evals_result, MutableMapping | None):
        raise invalid("evals_result", "a dict to fill", evals_result)
    pairs = evaluation.read_evals(evals)
    hooks = gather_callbacks(callbacks, verbose_eval, early_stopping_rounds, maximize)
    booster = Booster(params, [require_matrix(dtrain, "dtrain")], xgb_model)
    # An estimator would stop predicting at an earlier run's best round.
    booster.set_attr(**dict.fromkeys(EARLY_STOPPING_ATTRIBUTES))

    def step(model: Booster, epoch: int) -> list[evaluation.Score]:
        return boost_and_score(model, dtrain, epoch, pairs, obj, custom_metric)

    booster, log, _ = run_rounds(booster, num_boost_round, hooks, step)
    warn_of_divergence(booster._learner.model)
    if evals_result is not None:
        evals_result.update(log)
    return booster.reset()


def boost_and_score(
    booster: Booster,
    dtrain: DMatrix,
    epoch: int,
    evals: evaluation.Evals,
    obj: CustomObjective | None,
    metric: evaluation.CustomMetric | None,
) -> list[evaluation.Score]:
    booster.update(dtrain, epoch, obj)
    if not evals:
        return []
    now = booster._learner.now
    scores = evaluation.built_in_scores(now, evals)
    return scores + evaluation.custom_scores(now, evals, metric, obj is not None)
