"""The values of `objective` and `eval_metric`. Each family has one file, as in the reference.

    regression    squared error, squared log error and the pseudo-Huber loss
    binary        log loss and the hinge loss
    multiclass    softmax
    log_link      Poisson, gamma and Tweedie regression
    quantiles     absolute error and the pinball loss
    expectiles    squared error that costs more on one side
    normal        the mean and the variance together
    cox, aft      survival analysis
    ranking       LambdaMART, whose kernels are in `lambdamart`
    areas         the metrics `auc`, `aucpr` and `ams`

A family's file has its kernels, its objectives and its metrics, and ends with the tables that name
them. What the families share is in `base`. Kernels keep xgboost's precision and order of
operations, so do not rearrange a formula.
"""

from collections.abc import Callable
from dataclasses import replace

from veriboost.data.batches import shard_of
from veriboost.data.dataset import Dataset
from veriboost.objectives import (
    aft,
    areas,
    binary,
    cox,
    expectiles,
    log_link,
    multiclass,
    normal,
    quantiles,
    ranking,
    regression,
)
from veriboost.objectives.base.gathering import on_one_worker
from veriboost.objectives.base.metric import Metric, Request, Scorer
from veriboost.objectives.base.objective import Objective
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import unknown_choice
from veriboost.settings.params import ObjectiveParams
from veriboost.settings.values import one_of

_FAMILIES = (
    regression,
    binary,
    multiclass,
    log_link,
    quantiles,
    expectiles,
    normal,
    cox,
    aft,
    ranking,
)

OBJECTIVES: dict[str, type[Objective]] = {
    name: objective for family in _FAMILIES for name, objective in family.OBJECTIVES.items()
}
METRICS: dict[str, Metric] = {
    name: metric for family in (*_FAMILIES, areas) for name, metric in family.METRICS.items()
}


def make_objective(params: ObjectiveParams, dialect: Dialect) -> Objective:
    return OBJECTIVES[one_of("The objective", params.name, OBJECTIVES)](params, dialect)


def find_metric(name: str) -> Metric:
    """Return the metric that a name such as "rmse", "error@0.7" or "ndcg@5-" stands for."""
    family = name.removesuffix("-").partition("@")[0]
    metric = METRICS.get(family)
    if metric is None or (name == f"{family}-" and not metric.takes_minus):
        raise unknown_choice("The metric", name, METRICS)
    return metric


def make_metric(
    name: str, params: ObjectiveParams, dialect: Dialect, is_default: bool = False
) -> Callable[[Dataset, int, int], Scorer]:
    """Check a name, and return `bind(data, n_outputs, n_threads)`, which checks the data."""
    metric = find_metric(name)
    argument, minus = metric.read_suffix(name)
    if is_default:  # xgboost does not pass the objective's scale on to its default metric
        params = replace(params, aft_loss_distribution_scale=1.0)
    if is_default and name == "ndcg":  # but it does pass on that pairs come from the whole query
        dialect = replace(dialect, default_top_ranks=2**31)

    def bind(data: Dataset, n_outputs: int, n_threads: int) -> Scorer:
        if (shard := shard_of(data)) and not metric.is_mean:
            return on_one_worker(data, shard, lambda whole: bind(whole, n_outputs, n_threads))
        request = Request(name, argument, minus, params, dialect, data, n_outputs, n_threads)
        return metric.scorer(request)

    return bind
