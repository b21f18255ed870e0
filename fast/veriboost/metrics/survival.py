"""Metrics for censored times."""

import math

import numpy as np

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


def aft_loss(request: Request) -> Scorer:
    (lower, upper), weights = _bounds(request), request.row_weights()
    distribution = request.params.aft_loss_distribution
    scale = float(np.float32(request.params.aft_loss_distribution_scale))
    exact, censored = np.flatnonzero(lower == upper), np.flatnonzero(lower != upper)
    with np.errstate(divide="ignore"):
        log_lower, log_upper = np.log(np.maximum(lower, 0)), np.log(np.maximum(upper, 0))

    @np.errstate(all="ignore")
    def score(margins: np.ndarray) -> float:
        low, high = (log_lower - margins[:, 0]) / scale, (log_upper - margins[:, 0]) / scale
        likelihood = np.empty(len(low))
        likelihood[exact] = _density(distribution, low[exact]) / (scale * lower[exact])
        likelihood[censored] = _below(distribution, high[censored])
        likelihood[censored] -= _below(distribution, low[censored])
        return _mean(-np.log(np.fmax(likelihood, _LEAST_LIKELIHOOD)), weights)

    return score


def _density(distribution: str, z: np.ndarray) -> np.ndarray:
    if distribution == "normal":
        return np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    if distribution == "extreme":
        return np.exp(z - np.exp(z))
    tail = np.exp(-abs(z))
    return tail / (1 + tail) ** 2


def _below(distribution: str, z: np.ndarray) -> np.ndarray:
    from scipy.special import erf

    if distribution == "normal":
        return 0.5 * (1 + erf(z / math.sqrt(2)))
    return 1 - np.exp(-np.exp(z)) if distribution == "extreme" else 1 / (1 + np.exp(-z))


def _mean(terms: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.average(terms.astype(np.float64, copy=False), weights=weights))
