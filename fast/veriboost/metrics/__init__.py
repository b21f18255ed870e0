"""xgboost's evaluation metrics, by name."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from veriboost.data.batches import shard_of
from veriboost.data.dataset import Dataset
from veriboost.metrics import curves, pointwise, ranking, survival
from veriboost.metrics.gathering import on_one_worker
from veriboost.metrics.request import Request, Scorer
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError, unknown_choice
from veriboost.settings.params import ObjectiveParams

__all__ = ["METRICS", "Scorer", "is_mean", "make_metric"]

METRICS: dict[str, Callable[[Request], Scorer]] = {
    **pointwise.METRICS,
    "auc": partial(curves.area_under, curves.Roc),
    "aucpr": partial(curves.area_under, curves.PrecisionRecall),
    "ams": curves.median_significance,
    "ndcg": ranking.ndcg,
    "map": ranking.mean_average_precision,
    "pre": ranking.precision,
    "aft-nloglik": survival.aft_loss,
    "interval-regression-accuracy": survival.interval_accuracy,
    "cox-nloglik": survival.cox_loss,
}

# What may follow "@" in a metric's name: how a message describes it, and its test.
_TOP_RANKS = "a whole number of ranks", lambda k: k >= 1 and k.is_integer()
_ARGUMENTS: dict[str, tuple[str, Callable[[float], bool]]] = {
    "error": ("a threshold", math.isfinite),
    "tweedie-nloglik": ("a variance power from 1 to below 2", lambda power: 1 <= power < 2),
    "ams": ("a fraction of the rows", lambda fraction: 0 <= fraction <= 1),
    "ndcg": _TOP_RANKS,
    "map": _TOP_RANKS,
    "pre": _TOP_RANKS,
}
_NEED_ARGUMENT = ("tweedie-nloglik", "ams")
_RANKING = ("ndcg", "map", "pre")  # which may end in "-"


def make_metric(
    name: str, params: ObjectiveParams, dialect: Dialect, is_default: bool = False
) -> Callable[[Dataset, int, int], Scorer]:
    """Check a name, and return `bind(data, n_outputs, n_threads)`, which checks the data."""
    minus = name.endswith("-") and name.startswith(_RANKING)
    family, at, spelt = name.removesuffix("-" * minus).partition("@")
    if family not in METRICS:
        raise unknown_choice("The metric", name, METRICS)
    argument = _read_argument(name, family, spelt) if at or family in _NEED_ARGUMENT else None
    if is_default:  # xgboost does not pass the objective's scale on to its default metric
        params = replace(params, aft_loss_distribution_scale=1.0)

    def bind(data: Dataset, n_outputs: int, n_threads: int) -> Scorer:
        if (shard := shard_of(data)) and not is_mean(name):
            return on_one_worker(data, shard, lambda whole: bind(whole, n_outputs, n_threads))
        request = Request(name, argument, minus, params, dialect, data, n_outputs, n_threads)
        return METRICS[family](request)

    return bind


def is_mean(name: str) -> bool:
    """Whether the metric follows from a sum over the rows."""
    return name.partition("@")[0] in pointwise.METRICS


def _read_argument(name: str, family: str, spelt: str) -> float:
    if family not in _ARGUMENTS:
        raise XGBoostError(f"The metric {family} takes nothing after '@', but is given {name!r}.")
    wanted, allows = _ARGUMENTS[family]
    try:
        argument = float(spelt)
    except ValueError:
        argument = math.nan
    if not allows(argument):
        raise XGBoostError(f"The metric {name!r} needs '@' and {wanted}.")
    return argument
