"""Cox's proportional hazards, for times at which some rows had not yet had their event.

A positive label is the time of an event; any other is minus the time of leaving the study.
"""

import math

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.kernels.exponential import exponentiate
from veriboost.native.kernel import kernel
from veriboost.native.layout import Record
from veriboost.objectives.base.gradients import Problem
from veriboost.objectives.base.metric import Metric, Request, Scorer, bound_once
from veriboost.objectives.base.objective import Draws, Setup, Step
from veriboost.objectives.log_link import LogLink


class Timeline(Record):
    """The rows in order of time. xgboost adds up float32 hazards, but takes off float64 ones."""

    rows: np.ndarray
    labels: np.ndarray
    hazards: np.ndarray
    float32_hazards: np.ndarray


@kernel
def _find_hazards(task: int, thread: int, problem: Problem, timeline: Timeline) -> None:
    """Take exp(margin) for each row, in order of time and in both precisions.

    Writes `timeline.hazards` and `timeline.float32_hazards`.
    Reference: `objectives.cox.cox_derivatives`.
    """
    start, stop = problem.rows_of(task)
    for i in range(start, stop):
        timeline.float32_hazards[i] = problem.margins[0, timeline.rows[i]]
    for i in range(start, stop):
        timeline.hazards[i] = math.exp(np.float64(timeline.float32_hazards[i]))
    exponentiate(timeline.float32_hazards[start:stop], problem.library)


@kernel
def _cox_gradients(task: int, thread: int, problem: Problem, timeline: Timeline) -> None:
    """Find the gradients in one task, as each row needs the running sums of those before it.

    Writes `problem.gradients` and `problem.has_diverged`.
    Reference: `objectives.cox.cox_derivatives`.
    """
    at_risk = leaving = time = inverses = inverse_squares = 0.0
    for i in range(len(timeline.rows)):
        at_risk += timeline.float32_hazards[i]
    for i in range(len(timeline.rows)):
        row, label, hazard = timeline.rows[i], timeline.labels[i], timeline.hazards[i]
        if abs(label) > time:
            at_risk, leaving, time = at_risk - leaving, 0.0, abs(label)
        leaving += hazard
        if label > 0:
            inverses += 1 / at_risk
            inverse_squares += 1 / (at_risk * at_risk)
        chances, weight = hazard * inverses, problem.weight_of(row)
        curvature = chances - hazard * hazard * inverse_squares
        problem.put(row, 0, (chances - (label > 0)) * weight, curvature * weight)
    problem.note_divergence(0, len(timeline.rows))


class Cox(LogLink):
    """`survival:cox`, which predicts a hazard ratio."""

    default_metric = "cox-nloglik"
    is_rowwise = False
    accepts_score_of_0 = True

    def check(self, data: Dataset) -> None:
        self.require_one_label(data)

    def steps(self, setup: Setup) -> list[Step]:
        problem, labels = setup.problem, setup.problem.labels[:, 0]
        # The bits of positive floats order as they do; with rows beside them, ties stay in order.
        keys = abs(labels).view(np.int32).astype(np.int64) << 32 | np.arange(len(labels))
        rows = np.sort(keys).astype(np.uint32)
        timeline = Timeline(rows, labels[rows], np.empty(len(rows)), np.empty_like(labels))
        return [setup.step(_find_hazards(problem, timeline)), _cox_gradients(problem, timeline).run]

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        if self.dialect.fits_intercepts_to_losses:
            return np.ones(1, np.float32)
        return super().estimate_base_score(data, draws)


@kernel
def _add_cox_losses(
    task: int,
    thread: int,
    hazards: np.ndarray,
    order: np.ndarray,
    labels: np.ndarray,
    mean: np.ndarray,
) -> None:
    """Find the mean loss of the events. `order` and `labels` list the rows by rising time.

    Writes `mean`. Reference: `objectives.cox.CoxNegLogLik`.
    """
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


def _cox_loss(request: Request) -> Scorer:
    """Return Breslow's negative log partial likelihood for each event. It ignores weights."""
    labels, mean = request.sole_label(), np.empty(1)
    order = np.argsort(abs(labels), kind="stable")
    ordered = labels[order]
    add_losses = bound_once(lambda hazards: _add_cox_losses(hazards, order, ordered, mean))

    def score(hazards: np.ndarray) -> float:
        add_losses(hazards)
        return float(mean[0])

    return score


OBJECTIVES = {"survival:cox": Cox}
METRICS = {"cox-nloglik": Metric(_cox_loss)}
