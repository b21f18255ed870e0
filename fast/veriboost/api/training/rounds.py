"""The loop over rounds that `train` and `cv` share."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from veriboost.api.booster.evaluation import Score
from veriboost.api.training.callbacks import (
    EarlyStopping,
    EvalsLog,
    EvaluationMonitor,
    TrainingCallback,
)
from veriboost.api.training.progress import showing_progress
from veriboost.settings import values
from veriboost.settings.errors import invalid, mistyped


def gather_callbacks(
    callbacks: Iterable[TrainingCallback] | None,
    verbose_eval: bool | int | None,
    early_stopping_rounds: int | None,
    maximize: bool | None,
    show_stdv: bool = False,
) -> list[TrainingCallback]:
    gathered = values.listed("callbacks", "callbacks", callbacks)
    for callback in gathered:
        # Other libraries derive their callbacks from xgboost's class, and those work too.
        if isinstance(callback, type) or not hasattr(callback, "after_iteration"):
            raise mistyped("A callback", "an instance of TrainingCallback", callback)
    if period := values.whole(0)("verbose_eval", verbose_eval or 0):
        gathered.append(EvaluationMonitor(period=period, show_stdv=show_stdv))
    if early_stopping_rounds:
        gathered.append(EarlyStopping(rounds=early_stopping_rounds, maximize=maximize))
    return list({id(callback): callback for callback in gathered}.values())


def run_rounds(
    model: Any,
    n_rounds: int,
    callbacks: Sequence[TrainingCallback],
    step: Callable[[Any, int], list[Score]],
) -> tuple[Any, EvalsLog, bool]:
    """Call `step`, which boosts once and scores, until the rounds end or a callback says stop.

    Returns the model, the scores, and whether a callback stopped it.
    """
    n_rounds = values.whole(0)("num_boost_round", n_rounds)
    log: EvalsLog = {}  # with OrderedDicts inside, so that it prints as xgboost's does
    stopped = True
    for callback in callbacks:
        model = _returned(callback.before_training(model), model, "before_training")
    with showing_progress(callbacks, n_rounds) as advance:
        for epoch in range(n_rounds):
            if any(callback.before_iteration(model, epoch, log) for callback in callbacks):
                break
            scores = step(model, epoch)
            for data, metric, value in scores:
                log.setdefault(data, OrderedDict()).setdefault(metric, []).append(value)
            advance(scores)
            if any(callback.after_iteration(model, epoch, log) for callback in callbacks):
                break
        else:
            stopped = False
    for callback in callbacks:
        model = _returned(callback.after_training(model), model, "after_training")
    return model, log, stopped


def _returned(result: Any, model: Any, hook: str) -> Any:
    if not isinstance(result, type(model)):
        raise invalid(f"The result of a callback's {hook}", "the model", result)
    return result
