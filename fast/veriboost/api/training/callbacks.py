"""Hooks that run around each round of training."""

import os
import pickle
import re
from collections.abc import Callable, Sequence
from typing import Any

from veriboost.model.files.atomic import Path, expanded, write_atomically
from veriboost.settings import values
from veriboost.settings.errors import XGBoostError, also, mistyped, warn

# For each evaluation set and metric, a value per round; in `cv`, a (mean, deviation) pair.
EvalsLog = dict[str, dict[str, list[Any]]]

_MAXIMISED = re.compile("auc|pre|ndcg|map(?!e$)")
_MAXIMISED_SINCE_3_5 = re.compile("ams@|interval-regression-accuracy")


class TrainingCallback:
    """The base class of callbacks. Override any of the four hooks.

    `epoch` counts from 0 in each call of `train` or `cv`.
    """

    __module__ = "veriboost.callback"
    EvalsLog = EvalsLog

    def before_training(self, model: Any) -> Any:
        """Return the model to train."""
        return model

    def after_training(self, model: Any) -> Any:
        """Return the model to hand back."""
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        """Return True to stop."""
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        """Return True to stop."""
        return False


class LearningRateScheduler(TrainingCallback):
    """A callback that sets the learning rate from a sequence, or from a function of the epoch.

    Before dialect 3.5 an epoch's rate is set after it, so the first round uses the parameters'.
    """

    __module__ = "veriboost.callback"

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        if not (callable(learning_rates) or hasattr(learning_rates, "__getitem__")):
            raise mistyped("learning_rates", "a function or a sequence", learning_rates)
        self.learning_rates = learning_rates

    def before_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if not model._dialect.schedules_a_round_late:
            self._set_rate(model, epoch)
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if model._dialect.schedules_a_round_late:
            self._set_rate(model, epoch)
        return False

    def _set_rate(self, model: Any, epoch: int) -> None:
        rates = self.learning_rates
        if not callable(rates) and epoch >= len(rates):
            raise also(
                IndexError, f"learning_rates has {len(rates)} rates, and none for epoch {epoch}."
            )
        model.set_param("learning_rate", rates(epoch) if callable(rates) else rates[epoch])


class EarlyStopping(TrainingCallback):
    """A callback that stops after `rounds` rounds without a gain of more than `min_delta`.

    It watches the last metric of the last evaluation set unless they are named. `save_best` drops
    the rounds after the best one. `stopping_history` keeps the scores that it watched.
    """

    __module__ = "veriboost.callback"

    def __init__(
        self,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool = False,
        min_delta: float = 0.0,
    ) -> None:
        self.rounds = values.whole(0)("early_stopping_rounds", rounds)
        self.metric_name = metric_name
        self.data = data_name
        self.maximize = maximize
        self.save_best = save_best
        values.non_negative("min_delta", min_delta)
        self.min_delta = float(min_delta)
        self.starting_round = self.current_rounds = 0
        self.best: float | None = None
        self.stopping_history: EvalsLog = {}

    def before_training(self, model: Any) -> Any:
        self.starting_round, self.current_rounds, self.best = model.num_boosted_rounds(), 0, None
        self.stopping_history = {}
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if not evals_log:
            raise XGBoostError("Early stopping needs an evaluation set with a metric.")
        data = _named_or_last("The evaluation set", self.data, evals_log)
        name = _named_or_last("The metric", self.metric_name, evals_log[data])
        score = evals_log[data][name][-1]
        self.stopping_history.setdefault(data, {}).setdefault(name, []).append(score)
        score = score[0] if isinstance(score, tuple) else score
        if self._improves(self._maximises(name, model), score):
            self.best, self.current_rounds = score, 0
            model.set_attr(best_score=score, best_iteration=self.starting_round + epoch)
        else:
            self.current_rounds += 1
        return self.current_rounds >= self.rounds

    def _maximises(self, metric: str, model: Any) -> bool:
        if self.maximize is not None:
            return self.maximize
        if not _MAXIMISED_SINCE_3_5.match(metric):
            return bool(_MAXIMISED.match(metric))
        if model._dialect.minimises_ams_and_intervals and self.best is None:
            warn(f"As in xgboost before 3.5, early stopping minimises {metric}; set maximize=True.")
        return not model._dialect.minimises_ams_and_intervals

    def _improves(self, maximises: bool, score: float) -> bool:
        if self.best is None:
            return True
        if maximises:
            return score - self.min_delta > self.best
        return self.best - self.min_delta > score

    def after_training(self, model: Any) -> Any:
        if not self.save_best or self.best is None:
            return model
        best = model[: model.best_iteration + 1]
        best.set_attr(best_iteration=model.best_iteration, best_score=model.best_score)
        return best


def _named_or_last(what: str, name: str | None, known: dict[str, Any]) -> str:
    return values.one_of(what, name or next(reversed(known)), known)


class EvaluationMonitor(TrainingCallback):
    """A callback that prints the scores every `period` rounds and after the last, on rank 0."""

    __module__ = "veriboost.callback"

    def __init__(
        self,
        rank: int = 0,
        period: int = 1,
        show_stdv: bool = False,
        logger: Callable[[str], None] | None = None,
    ) -> None:
        values.check_functions(logger=logger)
        self.rank = rank
        self.period = values.whole(1)("period", period)
        self.show_stdv = show_stdv
        self.logger = logger
        self.unprinted = ""

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if evals_log and self.rank == 0:
            self.unprinted = f"[{epoch}]" + "".join(
                f"\t{data}-{metric}:{self._format(scores[-1])}"
                for data, metrics in evals_log.items()
                for metric, scores in metrics.items()
            )
            if epoch % self.period == 0:
                self._flush()
        return False

    def after_training(self, model: Any) -> Any:
        self._flush()
        return model

    def _format(self, score: Any) -> str:
        parts = score[: 1 + bool(self.show_stdv)] if isinstance(score, tuple) else [score]
        return "+".join(f"{part:.5f}" for part in parts)

    def _flush(self) -> None:
        line, self.unprinted = self.unprinted, ""
        if line and self.logger:
            self.logger(line + "\n")
        elif line:
            print(line, flush=True)


class TrainingCheckPoint(TrainingCallback):
    """A callback that saves every `interval` rounds, as `directory/name_ROUND.ubj` or `.pkl`."""

    __module__ = "veriboost.callback"
    default_format = "ubj"

    def __init__(
        self,
        directory: Path,
        name: str = "model",
        as_pickle: bool = False,
        interval: int = 100,
    ) -> None:
        self.directory = expanded(directory, "directory")
        self.name = name
        self.as_pickle = as_pickle
        self.interval = values.whole(1)("interval", interval)
        self.starting_round = 0

    def before_training(self, model: Any) -> Any:
        if not os.path.isdir(self.directory):
            raise XGBoostError(f"The checkpoint directory {self.directory!r} does not exist.")
        self.starting_round = model.num_boosted_rounds()
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if epoch and epoch % self.interval == 0:
            stem = os.path.join(self.directory, f"{self.name}_{self.starting_round + epoch}")
            if self.as_pickle:
                write_atomically(f"{stem}.pkl", pickle.dumps(model))
            else:
                model.save_model(f"{stem}.{self.default_format}")
        return False


class ProgressBar(TrainingCallback):
    """A callback that shows the rounds done and the last score, in a notebook or a terminal."""

    __module__ = "veriboost.callback"
