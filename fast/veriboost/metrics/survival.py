"""Metrics for censored times."""

import math

import numpy as np

from veriboost.kernels.losses.survival import FailureTime, failure_time, likelihood_between
from veriboost.metrics.request import Request, Scorer, bound_once
from veriboost.native.kernel import kernel
from veriboost.settings.errors import XGBoostError

_LEAST_LIKELIHOOD = 1e-12


@kernel
def _add_cox_losses(
    task: int,
    thread: int,
    hazards: np.ndarray,
    order: np.ndarray,
    labels: np.ndarray,
    mean: np.ndarray,
) -> None:
    """`order` lists the rows by rising time, and `labels` is in that order."""
    at_risk = total = leaving = 0.0
    n_events = 0
    for row in range(len(hazards)):
        at_risk += hazards[row, 0]
    for i in range(len(order)):
        hazard = hazards[order[i], 0]
        if labels[i] > 0:
            total -= math.log(hazard) - math.log(at_risk)
            n_events += 1
        leaving += hazard
        if i + 1 == len(order) or abs(labels[i]) < abs(labels[i + 1]):
            at_risk, leaving = at_risk - leaving, 0.0
    mean[0] = total / n_events


def cox_loss(request: Request) -> Scorer:
    """Breslow's negative log partial likelihood for each event. It ignores weights."""
    labels, mean = request.sole_label(), np.empty(1)
    order = np.argsort(abs(labels), kind="stable")
    ordered = labels[order]
    job_for = bound_once(lambda hazards: _add_cox_losses(hazards, order, ordered, mean))

    def score(hazards: np.ndarray) -> float:
        job_for(hazards).run()
        return float(mean[0])

    return score


def _bounds(request: Request) -> tuple[np.ndarray, np.ndarray]:
    request.require_one_output()
    lower, upper = request.data.label_lower_bound, request.data.label_upper_bound
    if lower is None or upper is None:
        raise XGBoostError(
            f"The metric {request.name} needs label_lower_bound and label_upper_bound."
        )
    return lower.astype(np.float64), upper.astype(np.float64)


def interval_accuracy(request: Request) -> Scorer:
    (lower, upper), weights = _bounds(request), request.row_weights()

    def score(margins: np.ndarray) -> float:
        with np.errstate(over="ignore"):
            times = np.exp(margins[:, 0], dtype=np.float64)
        return _mean((lower <= times) & (times <= upper), weights)

    return score


@kernel
def _take_aft_losses(
    task: int,
    thread: int,
    model: FailureTime,
    margins: np.ndarray,
    times: np.ndarray,
    losses: np.ndarray,
) -> None:
    """A tail's probability is a difference near 1, so every bit of the distribution shows."""
    for row in range(len(losses)):
        lower, upper = model.log_lower[row], model.log_upper[row]
        low, high = (lower - margins[row, 0]) / model.scale, (upper - margins[row, 0]) / model.scale
        if lower == upper:
            likelihood = model.noise.density(high).level / (model.scale * times[row])
        else:
            likelihood = likelihood_between(model.noise, low, high)[0]
        losses[row] = -math.log(likelihood if likelihood > _LEAST_LIKELIHOOD else _LEAST_LIKELIHOOD)


def aft_loss(request: Request) -> Scorer:
    (lower, upper), weights, params = _bounds(request), request.row_weights(), request.params
    noise, scale = params.aft_loss_distribution, params.aft_loss_distribution_scale
    model = failure_time(noise, scale, lower, upper)
    losses = np.empty(len(lower))
    job_for = bound_once(lambda margins: _take_aft_losses(model, margins, lower, losses))

    def score(margins: np.ndarray) -> float:
        job_for(margins).run()
        return _mean(losses, weights)

    return score


def _mean(terms: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.average(terms.astype(np.float64, copy=False), weights=weights))
