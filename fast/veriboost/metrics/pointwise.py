"""Metrics that are the weighted mean of a loss."""

import math
from collections.abc import Callable

import numpy as np

from veriboost.data.batches import communicator_of
from veriboost.metrics import losses
from veriboost.metrics.request import Request, Scorer, bound_once
from veriboost.native.thread_pool import get_pool
from veriboost.settings.errors import XGBoostError


def _mean_loss(request: Request, loss: losses.Loss, labels: np.ndarray, n_terms: int) -> Scorer:
    weights = request.kernel_weights()
    communicator, divisor = communicator_of(request.data), _total_weight(request) * n_terms
    totals = np.empty(-(-len(labels) // losses.BLOCK))
    n_tasks = -(-len(totals) // losses.BLOCKS_PER_TASK)
    skips = request.dialect.skips_weightless_rows
    job_for = bound_once(
        lambda p: losses.add_losses(loss, p, labels, weights, n_terms, skips, totals)
    )

    def score(predictions: np.ndarray) -> float:
        get_pool(request.n_threads).run(job_for(predictions), n_tasks)
        return (
            communicator.sum(float(totals.cumsum()[-1:].sum())) / divisor
        )  # a worker may have no rows

    return score


def _total_weight(request: Request) -> float:
    weights = request.kernel_weights()
    own = weights.sum(dtype=np.float64) if len(weights) else request.data.n_rows
    return communicator_of(request.data).sum(float(own))


def _mean(request: Request, loss: losses.Loss) -> Scorer:
    return _mean_loss(request, loss, request.labels(request.n_outputs), request.n_outputs)


def _root_mean(request: Request, loss: losses.Loss) -> Scorer:
    mean = _mean(request, loss)
    return lambda predictions: math.sqrt(mean(predictions))


def _over_classes(request: Request, loss: losses.Loss) -> Scorer:
    return _mean_loss(request, loss, request.classes()[:, None], 1)


def _over_alphas(request: Request, loss: Callable[[np.ndarray], losses.Loss], name: str) -> Scorer:
    alphas = np.array(getattr(request.params, name), np.float32)
    if len(alphas) != request.n_outputs:
        raise XGBoostError(
            f"The metric {request.name} needs a {name} for each of the model's "
            f"{request.n_outputs} output(s), but there are {len(alphas)}."
        )
    return _mean_loss(request, loss(alphas), request.labels(1), len(alphas))


def _error(request: Request) -> Scorer:
    threshold = 0.5 if request.argument is None else request.argument
    return _mean(request, losses.Error(np.float32(threshold)))


def _one(request: Request) -> float | np.float32:
    return 1.0 if request.dialect.float64_losses else np.float32(1)


METRICS: dict[str, Callable[[Request], Scorer]] = {
    "rmse": lambda r: _root_mean(r, losses.SquaredError()),
    "rmsle": lambda r: _root_mean(r, losses.SquaredLogError()),
    "mae": lambda r: _mean(r, losses.AbsoluteError()),
    "mape": lambda r: _mean(r, losses.RelativeError()),
    "mphe": lambda r: _mean(r, losses.PseudoHuber(np.float32(r.params.huber_slope), _one(r))),
    "logloss": lambda r: _mean(r, losses.LogLoss()),
    "error": _error,
    "mlogloss": lambda r: _over_classes(r, losses.ClassLogLoss()),
    "merror": lambda r: _over_classes(r, losses.ClassError()),
    "poisson-nloglik": lambda r: _mean(r, losses.Poisson(_one(r))),
    "gamma-nloglik": lambda r: _mean(r, losses.Gamma()),
    "gamma-deviance": lambda r: _mean(r, losses.GammaDeviance()),
    "tweedie-nloglik": lambda r: _mean(r, losses.Tweedie(np.float32(r.argument))),
    "quantile": lambda r: _over_alphas(r, losses.Pinball, "quantile_alpha"),
    "expectile": lambda r: _over_alphas(r, losses.Expectile, "expectile_alpha"),
}
