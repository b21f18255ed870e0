"""Absolute, quantile and expectile error.

The first two have a corner, which is rounded off over a width that follows the residuals.
"""

import math

import numpy as np

from veriboost.kernels.losses.pointwise import Derivatives, Loss, Point, hypotenuse
from veriboost.kernels.losses.problem import LARGEST_EXPONENT, ONE, TWO, ZERO, Problem
from veriboost.kernels.tasks import part
from veriboost.native.kernel import inlined, kernel
from veriboost.native.primitives import copy

LEAST_GAP = np.float32(1e-6)  # between two expectiles
_CORNER = np.float32(0.04)  # of the quantile loss, as a share of the width
_MOST_CURVATURE = np.float32(12.5)
_LEAST_CURVATURE_SHARE = np.float32(3e-4)
_TANH_IS_ONE = 10  # from here on, in float32


@kernel
def add_root_errors(
    task: int, thread: int, problem: Problem, block_rows: int, totals: np.ndarray
) -> None:
    """Add up weight · √|residual| for one block of rows and one output: a cell of `totals`."""
    block, output = divmod(task, totals.shape[1])
    total = 0.0
    for row in range(block * block_rows, min((block + 1) * block_rows, len(problem.margins))):
        residual = problem.margins[row, output] - problem.label_of(row, output)
        total += float(problem.weight_of(row) * np.float32(math.sqrt(abs(residual))))
    totals[block, output] = total


class Absolute(Loss):
    widths: np.ndarray  # by output

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        width, residual = self.widths[at.output], at.margin - at.label
        length = hypotenuse(width, residual)
        curvature = width / length if length > 0 else ONE
        return at.weight * residual * curvature, at.weight * curvature


class Quantile(Loss):
    widths: np.ndarray
    alphas: np.ndarray

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        width = self.widths[at.output]
        if width == 0:
            return ZERO, ZERO
        x = (at.margin - at.label) / (_CORNER * width)
        step = np.float32(math.copysign(ONE, x) if abs(x) >= _TANH_IS_ONE else math.tanh(x))
        share = max(step / x, _LEAST_CURVATURE_SHARE) if x != 0 else ONE
        gradient = width / TWO * (step + ONE - TWO * self.alphas[at.output])
        return gradient * at.weight, _MOST_CURVATURE * share * at.weight


@inlined
def _stack_expectiles(margins: np.ndarray) -> None:
    """Turn a row's margins into predictions. Each after the first gives a gap, by softplus."""
    for k in range(1, len(margins)):
        gap = max(margins[k], ZERO) + np.float32(math.log1p(math.exp(-abs(margins[k]))))
        margins[k] = margins[k - 1] + (LEAST_GAP + gap)


@kernel
def apply_expectiles(task: int, thread: int, n_tasks: int, margins: np.ndarray) -> None:
    start, stop = part(len(margins), n_tasks, task)
    for row in range(start, stop):
        _stack_expectiles(margins[row])


@kernel
def expectile_gradients(
    task: int, thread: int, problem: Problem, alphas: np.ndarray, scratch: np.ndarray
) -> None:
    """A margin moves its own prediction and every later one."""
    start, stop = problem.rows_of(task)
    predictions = scratch[thread][: len(alphas)]
    for row in range(start, stop):
        margins, label, weight = (
            problem.margins[row],
            problem.labels[row, 0],
            problem.weight_of(row),
        )
        copy(margins, predictions)
        _stack_expectiles(predictions)
        for output in range(len(alphas)):
            gradient = hessian = ZERO
            for k in range(output, len(alphas)):
                residual = predictions[k] - label
                price = alphas[k] if residual < 0 else ONE - alphas[k]
                gradient += price * residual * weight
                hessian += price * weight
            slope = _sigmoid(margins[output]) if output else ONE
            problem.put(row, output, slope * gradient, slope * slope * hessian)
    problem.note_divergence(start, stop)


@inlined
def _sigmoid(margin: np.float32) -> np.float32:
    return ONE / (np.float32(math.exp(min(-margin, LARGEST_EXPONENT))) + ONE)
