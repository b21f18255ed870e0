"""Expectiles: squared error that costs more on one side of the label than on the other."""

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.kernels.c_library import CLibrary
from veriboost.kernels.tasks import part
from veriboost.native.kernel import inlined, kernel
from veriboost.objectives.base.float32 import (
    LARGEST_EXPONENT,
    ONE,
    ZERO,
    applied,
    apply_expm1,
    logf,
)
from veriboost.objectives.base.gradients import Problem
from veriboost.objectives.base.means import Term
from veriboost.objectives.base.objective import Draws, Setup, Step
from veriboost.objectives.base.rows import labels_of
from veriboost.objectives.quantiles import Asymmetric, mean_over_alphas
from veriboost.settings.params import Block

_LEAST_GAP = np.float32(1e-6)  # between two expectiles
_CACHE_LINE = 16  # float32 values


@inlined
def _stack_expectiles(margins: np.ndarray, library: CLibrary) -> None:
    """Turn a row's margins into predictions. Each after the first gives a gap, by softplus."""
    for k in range(1, len(margins)):
        gap = max(margins[k], ZERO) + library.log1p(library.exp(-abs(margins[k])))
        margins[k] = margins[k - 1] + (_LEAST_GAP + gap)


@kernel
def _apply_expectiles(
    task: int, thread: int, n_tasks: int, margins: np.ndarray, library: CLibrary
) -> None:
    """Turn margins into expectiles that never cross.

    Writes `margins`. Reference: `objectives.expectiles.ExpectileError`.
    """
    start, stop = part(len(margins), n_tasks, task)
    for row in range(start, stop):
        _stack_expectiles(margins[row], library)


@kernel
def _expectile_gradients(
    task: int, thread: int, problem: Problem, alphas: np.ndarray, scratch: np.ndarray
) -> None:
    """Find the gradients of all expectiles. A margin moves its own prediction and every later one.

    Writes `problem.gradients`, `problem.has_diverged` and `scratch`.
    Reference: `objectives.expectiles.expectile_derivatives`.
    """
    start, stop = problem.rows_of(task)
    predictions = scratch[thread][: len(alphas)]
    for row in range(start, stop):
        label, weight = problem.labels[row, 0], problem.weight_of(row)
        for output in range(len(alphas)):
            predictions[output] = problem.margins[output, row]
        _stack_expectiles(predictions, problem.library)
        for output in range(len(alphas)):
            gradient = hessian = ZERO
            for k in range(output, len(alphas)):
                residual = predictions[k] - label
                price = alphas[k] if residual < 0 else ONE - alphas[k]
                gradient += price * residual * weight
                hessian += price * weight
            slope = _sigmoid(problem.margins[output, row], problem.library) if output else ONE
            problem.put(row, output, slope * gradient, slope * slope * hessian)
    problem.note_divergence(start, stop)


@inlined
def _sigmoid(margin: np.float32, library: CLibrary) -> np.float32:
    return ONE / (library.exp(min(-margin, LARGEST_EXPONENT)) + ONE)


class ExpectileError(Asymmetric):
    """`reg:expectileerror`, which has an output for each `expectile_alpha`."""

    default_metric = "expectile"
    alpha_name = "expectile_alpha"
    block = Block("expectile_loss_param", (alpha_name,))
    output_kernel = _apply_expectiles

    def steps(self, setup: Setup) -> list[Step]:
        scratch = np.empty((setup.n_threads, len(self.alphas) + _CACHE_LINE), np.float32)
        return [setup.step(_expectile_gradients(setup.problem, self.alphas, scratch))]

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        """Take one Newton step from the mean for each α, and let none fall below the one before."""
        mean = self.label_mean(data)
        residuals = mean - labels_of(data)
        weights = 1 if data.weights is None else data.weights[:, None]
        prices = np.where(residuals < 0, self.alphas, 1 - self.alphas)
        steps = self.unpenalised_step(prices * residuals * weights, prices * weights, data)
        return np.maximum.accumulate(mean + steps)

    def base_margin(self, base_score: np.ndarray) -> np.ndarray:
        """Undo `predict`, by the inverse of softplus."""
        gaps = np.maximum(np.diff(base_score) - _LEAST_GAP, _LEAST_GAP)
        shares = -applied(apply_expm1, -gaps, self.library)
        return np.append(base_score[0], gaps + logf(shares, self.library))


class ExpectileTerm(Term):
    """The term of the metric `expectile`. Reference: `objectives.expectiles.ExpectileLoss`."""

    alphas: np.ndarray

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        error = p[k] - y
        return (ONE - self.alphas[k] if error >= 0 else self.alphas[k]) * error * error


OBJECTIVES = {"reg:expectileerror": ExpectileError}
METRICS = {"expectile": mean_over_alphas(ExpectileTerm, ExpectileError)}
