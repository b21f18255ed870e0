"""Regression on a normal distribution, whose two outputs are the mean and the log variance."""

import math
from dataclasses import replace

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.kernels.c_library import CLibrary
from veriboost.native.kernel import inlined, kernel
from veriboost.objectives.base.float32 import TWO, ZERO
from veriboost.objectives.base.gradients import Problem
from veriboost.objectives.base.means import Term, mean_scorer
from veriboost.objectives.base.metric import Metric, Request, Scorer
from veriboost.objectives.base.objective import Draws, Objective, Setup, Step
from veriboost.objectives.base.rows import labels_of
from veriboost.settings.errors import XGBoostError
from veriboost.settings.values import FLOAT32_MAX

_NOISE = 2.0**-23  # added to each squared residual, so that the best variance is never 0
_LARGEST_LOG = math.log(FLOAT32_MAX)
_LARGEST_DERIVATIVE = math.sqrt(FLOAT32_MAX) / 2
_LOG_TWO_PI = np.float32(math.log(2 * math.pi))


@inlined
def _put_limited(problem: Problem, row: int, output: int, gradient: float, hessian: float) -> None:
    scale = _LARGEST_DERIVATIVE / max(abs(gradient), hessian, _LARGEST_DERIVATIVE)
    problem.put(row, output, gradient * scale, hessian * scale)


@kernel
def _normal_gradients(task: int, thread: int, problem: Problem) -> None:
    """Find the gradients of both outputs, in float64.

    Writes `problem.gradients` and `problem.has_diverged`. Reference: `objectives.normal.Normal`.
    """
    start, stop = problem.rows_of(task)
    for row in range(start, stop):
        weight = np.float64(problem.weight_of(row))
        residual = np.float64(problem.margins[0, row]) - np.float64(problem.labels[row, 0])
        exponent = -np.float64(problem.margins[1, row])
        precision = math.exp(min(max(exponent, -_LARGEST_LOG), _LARGEST_LOG))
        ratio = (residual * residual + _NOISE) * precision
        _put_limited(problem, row, 0, weight * residual * precision, weight * precision)
        _put_limited(problem, row, 1, weight * (0.5 * (1 - ratio)), weight * ((1 + 2 * ratio) / 6))
    problem.note_divergence(start, stop)


class Normal(Objective):
    """`reg:normal`, which predicts how far off it is likely to be."""

    default_metric = "normal-nloglik"
    outputs_for_one_label = 2

    def check(self, data: Dataset) -> None:
        self.require_dialect(self.dialect.has_log1p_and_normal, "3.5")
        self.require_one_label(data)

    def steps(self, setup: Setup) -> list[Step]:
        return [setup.step(_normal_gradients(setup.problem))]

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        mean = self.label_mean(data)
        gaps = labels_of(data).astype(float) - mean
        weights = np.ones_like(gaps) if data.weights is None else data.weights[:, None]
        terms = np.hstack([weights * gaps * gaps, weights])
        squares, weight = self.total(terms, data) if self.adds_exactly else self.long_sum(terms)
        return np.array([mean[0], math.log(squares / weight + _NOISE)], np.float32)


class NormalTerm(Term):
    """The term of `normal-nloglik`. Reference: `objectives.normal.NormalNegLogLik`."""

    library: CLibrary

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        error, ratio = abs(y - p[0]), ZERO
        if error != 0:
            ratio = self.library.exp(TWO * self.library.log(error) - p[1])
        return (_LOG_TWO_PI + p[1] + ratio) / TWO


def _normal_scorer(request: Request) -> Scorer:
    if request.n_outputs != 2:
        raise XGBoostError(f"The metric {request.name} needs two outputs, not {request.n_outputs}.")
    counts_all_rows = replace(request.dialect, skips_weightless_rows=False)
    return mean_scorer(
        replace(request, dialect=counts_all_rows), NormalTerm(request.library), request.labels(1), 1
    )


OBJECTIVES = {"reg:normal": Normal}
METRICS = {"normal-nloglik": Metric(_normal_scorer, is_mean=True)}
