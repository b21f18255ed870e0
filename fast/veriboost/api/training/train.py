"""train: boosting from parameters and a matrix."""

from collections.abc import MutableMapping, Sequence

from veriboost.api.booster import evaluation
from veriboost.api.booster.booster import Booster, CustomObjective
from veriboost.api.booster.checks import warn_of_divergence
from veriboost.api.help_text import append_section, describe
from veriboost.api.matrices.dmatrix import DMatrix, require_matrix
from veriboost.api.training.callbacks import EvalsLog, EvaluationMonitor, TrainingCallback
from veriboost.api.training.rounds import gather_callbacks, run_rounds
from veriboost.model.ensemble import EARLY_STOPPING_ATTRIBUTES
from veriboost.model.files.storage import Source
from veriboost.settings.errors import invalid
from veriboost.settings.params import PARAMETERS
from veriboost.settings.parsing import Params
from veriboost.settings.values import check_functions, whole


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
    """Train a booster on `dtrain`, and return it.

    Parameters
    ----------
    params
        A dict, or a list of pairs, with any of the other parameters below.
    dtrain
        The training data, as a DMatrix or a QuantileDMatrix.
    num_boost_round
        How many rounds to add. A round is one tree, or one for each class or target.
    evals
        A list of (matrix, name) pairs to score after each round.
    obj
        A function from (margins, dtrain) to (gradients, hessians), in place of the objective's.
    maximize
        Whether early stopping takes a higher score as better. By default the metric's name decides.
    early_stopping_rounds
        Stop when the last metric on the last of `evals` has not improved for this many rounds.
        The rounds after the best one stay, and `best_iteration` names that one.
    evals_result
        A dict to fill with each round's scores, by evaluation set and metric.
    verbose_eval
        Print the scores after every round (True), every so many rounds, or never (False).
    xgb_model
        A booster, a model file or its bytes, to go on from. It is left as it is.
    callbacks
        A list of `veriboost.callback.TrainingCallback`, to run around each round.
    custom_metric
        A function from (predictions, matrix) to (name, value). With `obj`, it gets margins.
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

    log: EvalsLog = {}
    if pairs or obj or any(type(hook) is not EvaluationMonitor for hook in hooks):
        booster, log, _ = run_rounds(booster, num_boost_round, hooks, step)
    else:  # nothing looks at the booster between rounds
        booster._learner.add_rounds(dtrain, whole(0)("num_boost_round", num_boost_round))
    now = booster._learner.now
    follows_xgboost = xgb_model is None and not now.params.get("order_free")
    if follows_xgboost and not now.model.trees and now.model.dialect.untrained_intercept is None:
        booster._learner.start(dtrain)
    warn_of_divergence(now.model)
    if evals_result is not None:
        evals_result.update(log)
    return booster.reset()


append_section(train, "Other Parameters", map(describe, PARAMETERS))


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
