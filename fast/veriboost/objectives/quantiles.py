"""Medians and other quantiles: absolute error and the pinball loss.

Both losses have a corner, which is rounded off over a width that follows the residuals.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.kernels.tasks import ceil_divide
from veriboost.native.kernel import inlined, kernel
from veriboost.objectives.base.float32 import ONE, TWO, ZERO, hypotenuse
from veriboost.objectives.base.gradients import Derivatives, Loss, Point, Problem
from veriboost.objectives.base.means import Term, mean_of, mean_scorer
from veriboost.objectives.base.metric import Metric, Request, Scorer
from veriboost.objectives.base.objective import (
    LEAST_TOTAL,
    Draws,
    Objective,
    Setup,
    Step,
    pointwise_step,
)
from veriboost.objectives.base.rows import add_in_order, labels_of
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import Block

_CORNER = np.float32(0.04)  # of the pinball loss, as a share of the width
_MOST_CURVATURE = np.float32(12.5)
_LEAST_CURVATURE_SHARE = np.float32(3e-4)
_TANH_IS_ONE = 10  # from here on, in float32


class Asymmetric(Objective):
    """An objective that predicts in any dialect, and trains only where it `smooths_quantiles`."""

    def check(self, data: Dataset) -> None:
        name = self.params.name
        self.require_dialect(self.dialect.smooths_quantiles, "3.4")
        labels_of(data)
        if self.alpha_name:
            self.require_one_label(data)
            if not len(self.alphas):
                raise XGBoostError(f"{name} needs {self.alpha_name}, which was not set.")
            for below, above in pairwise(self.alphas):
                if below > above:
                    raise XGBoostError(
                        f"{self.alpha_name} must rise, but {above:g} follows {below:g}."
                    )


@kernel
def _add_root_errors(
    task: int, thread: int, problem: Problem, block_rows: int, totals: np.ndarray
) -> None:
    """Add up weight · √|residual| for one block of rows and one output.

    Writes `totals`. Reference: `objectives.quantiles.residuals_and_width`.
    """
    block, output = divmod(task, totals.shape[1])
    total = 0.0
    for row in range(block * block_rows, min((block + 1) * block_rows, problem.margins.shape[1])):
        residual = problem.margins[output, row] - problem.label_of(row, output)
        total += float(problem.weight_of(row) * np.float32(math.sqrt(abs(residual))))
    totals[block, output] = total


class _Cornered(Asymmetric):
    """An objective whose corner is rounded off, over the square of the mean of √|residual|."""

    is_rowwise = False

    def loss_for(self, widths: np.ndarray) -> Loss:
        """Return the loss, which must read `widths` anew in each round."""
        raise NotImplementedError

    def check(self, data: Dataset) -> None:
        super().check(data)
        if (total := self.total_weight(data)) < LEAST_TOTAL:
            raise XGBoostError(
                f"{self.params.name} needs weights that add up to 1e-06 or more, not {total:g}."
            )

    def steps(self, setup: Setup) -> list[Step]:
        data = setup.data
        block_rows = self.dialect.mean_block_rows or data.n_rows
        totals = np.empty((ceil_divide(data.n_rows, block_rows), self.n_outputs(data)))
        widths, total_weight = np.empty(totals.shape[1], np.float32), self.total_weight(data)

        def set_widths() -> None:
            widths[:] = np.square(add_in_order(totals) / total_weight)

        add = setup.step(_add_root_errors(setup.problem, block_rows, totals), totals.size)
        return [add, set_widths, pointwise_step(setup, self.loss_for(widths))]

    def label_quantiles(self, data: Dataset, alphas: np.ndarray) -> np.ndarray:
        """Return the quantiles of each column of labels, one column after another."""
        columns, weights = labels_of(data).T, data.weights
        if self.dialect.fits_intercepts_to_losses:
            found = [_least_loss_quantiles(column, weights, alphas) for column in columns]
        elif weights is None:
            found = [_interpolated_quantiles(column, alphas) for column in columns]
        else:
            found = [_weighted_quantiles(column, weights, alphas) for column in columns]
        return np.concatenate(found, dtype=np.float32)


def _interpolated_quantiles(values: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """Return the values at ranks α(n + 1), counting from 1, or at the nearest end."""
    ordered, count = np.sort(values), len(values)
    ranks, fractions = np.divmod(np.clip(alphas.astype(float) * (count + 1), 1, count), 1)
    below = ordered[ranks.astype(int) - 1]
    above = ordered[np.minimum(ranks.astype(int), count - 1)]
    return below + fractions * (above - below)


def _weighted_quantiles(values: np.ndarray, weights: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """Return the first values whose running weight, in float32, reaches each share of the total."""
    order = np.argsort(values, kind="stable")
    ranks = weights[order].cumsum()
    return values[order[ranks.searchsorted(ranks[-1] * alphas)]]


def _least_loss_quantiles(
    values: np.ndarray, weights: np.ndarray | None, alphas: np.ndarray
) -> np.ndarray:
    """Do the same in float64, among the rows that have weight."""
    if weights is None:
        return np.sort(values)[
            np.arange(1, len(values) + 1).searchsorted(alphas * np.float64(len(values)))
        ]
    weighty = weights > 0
    return _weighted_quantiles(values[weighty], weights[weighty].astype(float), alphas)


class AbsoluteLoss(Loss):
    """The derivatives of absolute error. Reference: `objectives.quantiles.absolute_derivatives`."""

    widths: np.ndarray  # by output

    @inlined
    def derivatives(self, at: Point) -> Derivatives:
        width, residual = self.widths[at.output], at.margin - at.label
        length = hypotenuse(width, residual)
        curvature = width / length if length > 0 else ONE
        return at.weight * residual * curvature, at.weight * curvature


class AbsoluteError(_Cornered):
    """`reg:absoluteerror`, which predicts the median."""

    default_metric = "mae"

    def loss_for(self, widths: np.ndarray) -> Loss:
        return AbsoluteLoss(widths)

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        if self.dialect.fits_intercepts_to_losses:
            return self.label_quantiles(data, np.array([0.5], np.float32))
        mean = self.label_mean(data)
        return mean + self.newton_step(data, draws, mean)


class PinballLoss(Loss):
    """The pinball loss's derivatives. Reference: `objectives.quantiles.pinball_derivatives`."""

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


class QuantileError(_Cornered):
    """`reg:quantileerror`, which has an output for each `quantile_alpha`."""

    default_metric = "quantile"
    alpha_name = "quantile_alpha"
    block = Block("quantile_loss_param", (alpha_name,))

    def loss_for(self, widths: np.ndarray) -> Loss:
        return PinballLoss(widths, self.alphas)

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        return self.label_quantiles(data, self.alphas)

    def predict(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        """Each quantile is fitted by itself, so they can cross. From 3.4 they are put in order."""
        if self.dialect.smooths_quantiles and margins.shape[1] > 1:
            margins.sort(axis=1)
        return margins


class AbsoluteTerm(Term):
    """The term of `mae`. Reference: `objectives.quantiles.MeanAbsoluteError`."""

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        return abs(y - p[k])


class PinballTerm(Term):
    """The term of the metric `quantile`. Reference: `objectives.quantiles.PinballLoss`."""

    alphas: np.ndarray

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        error = y - p[k]
        return (self.alphas[k] if error >= 0 else self.alphas[k] - ONE) * error


def mean_over_alphas(term: Callable[[np.ndarray], Term], objective: type[Objective]) -> Metric:
    """Return a metric that holds each of an objective's outputs to the one label, at its own α."""

    def scorer(request: Request) -> Scorer:
        alphas = objective(request.params, request.dialect).alphas
        if len(alphas) != request.n_outputs:
            raise XGBoostError(
                f"The metric {request.name} needs a {objective.alpha_name} for each of the model's "
                f"{request.n_outputs} output(s), but there are {len(alphas)}."
            )
        return mean_scorer(request, term(alphas), request.labels(1), len(alphas))

    return Metric(scorer, is_mean=True, block=objective.block)


OBJECTIVES = {"reg:absoluteerror": AbsoluteError, "reg:quantileerror": QuantileError}
METRICS = {
    "mae": mean_of(lambda _: AbsoluteTerm()),
    "quantile": mean_over_alphas(PinballTerm, QuantileError),
}
