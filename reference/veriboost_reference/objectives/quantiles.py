"""Losses whose best constant is the median or another quantile. r is the residual m − y.

|r| has no curvature for Newton's method to use. So its corner is rounded off, over a width S that
follows the residuals from round to round, and h is that of a parabola which lies above the loss.
"""

from collections.abc import Sequence
from itertools import accumulate

from ..arithmetic.float32 import Float32, f32
from ..arithmetic.libm import fmax, hypot, sqrt, tanh
from ..method.data import Dataset, add_up, column
from ..method.losses import Derivatives
from ..method.objective import Sums
from ..parameters import Parameters
from .base import Blocks, Objective, ScalarObjective, Table, times
from .metric import Metric

CORNER_WIDTH = 0.04  # of the pinball loss, as a share of S
LEAST_CURVATURE = 3e-4  # of the pinball loss, as a share of the most
LEAST_TOTAL_WEIGHT = 1e-6


def weighted_quantile(values: Sequence[float], weights: Sequence[float], alpha: float) -> float:
    """Return the smallest value that has the share α of the weight at or below it.

    >>> weighted_quantile([10, 20, 30], weights=[1, 1, 6], alpha=0.25)
    20
    """
    pairs = sorted(pair for pair in zip(values, weights, strict=True) if pair[1] > 0)
    ranks = list(accumulate(weight for _, weight in pairs))
    return next(v for (v, _), rank in zip(pairs, ranks, strict=True) if rank >= alpha * ranks[-1])


def residuals_and_width(
    margins: Sequence[float], data: Dataset, params: Parameters
) -> tuple[list[float], float]:
    """Return each r, and S: the square of the mean of √|r|, which outliers barely move."""
    dialect, total_weight = params.dialect, add_up(data.weights)
    if total_weight < LEAST_TOTAL_WEIGHT:
        raise ValueError(f"{params.objective} needs weights that add up to {LEAST_TOTAL_WEIGHT}.")
    residuals = [dialect.number(m) - y for m, y in zip(margins, data.labels, strict=True)]
    roots = [float(u * sqrt(abs(r))) for r, u in zip(residuals, data.weights, strict=True)]
    mean = dialect.long_sum(roots) / total_weight
    return residuals, dialect.number(mean * mean)


def absolute_derivatives(residual: float, weight: float, width: float) -> Derivatives:
    """Return g = u·r·c and h = u·c, where c = S / √(S² + r²): least squares, reweighted.

    Far from the corner g levels off at ±S, so each row pulls alike.

    >>> absolute_derivatives(residual=4, weight=1, width=3)
    (2.4, 0.6)
    """
    length = hypot(width, residual)
    curvature = width / length if length > 0 else 1
    return weight * residual * curvature, weight * curvature


class AbsoluteError(ScalarObjective):
    """`reg:absoluteerror`: the loss |r|."""

    metric = "mae"
    row_by_row = False
    needs_rule = "smooths_quantiles"

    def all_derivatives(self, margins: Sequence[float], data: Dataset) -> list[Derivatives]:
        residuals, width = residuals_and_width(margins, data, self.params)
        rows = zip(residuals, data.weights, strict=True)
        return [absolute_derivatives(residual, weight, width) for residual, weight in rows]

    def estimate(self, data: Dataset) -> float:
        """Return the median."""
        return weighted_quantile(data.labels, data.weights, 0.5)


class XGBoostAbsoluteError(AbsoluteError):
    """Absolute error in xgboost. Before 3.5, one step from the mean stood in for the median."""

    def estimate(self, data: Dataset) -> float:
        if self.dialect.fits_intercepts_to_losses:
            return super().estimate(data)
        return f32(self.mean(data) + self.step_from(self.mean(data), data))


class MeanAbsoluteError(Metric):
    """`mae`: the mean of |p − y|."""

    def term(self, label: float, prediction: float) -> float:
        return abs(prediction - label)


def price(residual: float, alpha: float) -> float:
    """Return the price c of an error: α for a prediction that is too low, else 1 − α.

    >>> price(residual=-2, alpha=0.75), price(residual=2, alpha=0.75)
    (0.75, 0.25)
    """
    return alpha if residual < 0 else 1 - alpha


def pinball_derivatives(residual: float, alpha: float, width: float) -> Derivatives:
    """Return S times the slope of the pinball loss, with tanh for the step from −α to 1 − α.

    >>> [pinball_derivatives(r, alpha=0.75, width=1)[0] for r in (-10, 0, 10)]
    [-0.75, -0.25, 0.25]
    """
    if width == 0:
        return 0, 0
    x = residual / (CORNER_WIDTH * width)
    curvature = fmax(tanh(x) / x, LEAST_CURVATURE) if x else 1
    return width / 2 * (tanh(x) + 1 - 2 * alpha), 0.5 / CORNER_WIDTH * curvature


class QuantileError(Objective):
    """`reg:quantileerror`: the pinball loss c·|r|, with one output for each `quantile_alpha`."""

    metric = "quantile"
    labels = "one number"
    alphas = "quantile_alpha"
    row_by_row = False
    needs_rule = "smooths_quantiles"

    def gradients(self, margins: Table, data: Dataset) -> list[list[Sums]]:
        outputs = []
        for output, alpha in enumerate(self.params.quantile_alpha):
            residuals, width = residuals_and_width(column(margins, output), data, self.params)
            derivatives = [pinball_derivatives(residual, alpha, width) for residual in residuals]
            outputs.append(self.stored(map(times, derivatives, data.weights)))
        return outputs

    def intercept(self, data: Dataset) -> list[float]:
        return [self.quantile(data, alpha) for alpha in self.params.quantile_alpha]

    def quantile(self, data: Dataset, alpha: float) -> float:
        """Return one quantile of the labels."""
        return weighted_quantile(data.labels, data.weights, alpha)

    def transform(self, margins: Sequence[float]) -> list[float]:
        """Put the quantiles in order. Each is fitted by itself, so they can cross."""
        return sorted(margins)

    def saved(self) -> Blocks:
        return self.block("quantile_loss_param", "quantile_alpha")


def interpolated_quantile(values: Sequence[float], alpha: float) -> float:
    """Return the value at rank α(n + 1), counting from 1, or the nearest end.

    >>> interpolated_quantile([10, 20, 30], alpha=0.625)
    25.0
    """
    ordered, count = sorted(values), len(values)
    if alpha <= 1 / (count + 1):
        return ordered[0]
    if alpha >= count / (count + 1):
        return ordered[-1]
    rank, fraction = divmod(alpha * (count + 1), 1)
    below, above = ordered[int(rank) - 1], ordered[int(rank)]
    return f32(below + fraction * f32(above - below))


class XGBoostQuantileError(QuantileError):
    """The pinball loss in xgboost."""

    def quantile(self, data: Dataset, alpha: float) -> float:
        """Before 3.5, interpolate if there are no weights. So weights of 1 are not as none."""
        if self.dialect.fits_intercepts_to_losses:
            return super().quantile(data, alpha)
        if data.sample_weight is None:
            return interpolated_quantile(data.labels, alpha)
        pairs = sorted(zip(data.labels, data.weights, strict=True), key=lambda pair: pair[0])
        ranks = list(accumulate(Float32(weight) for _, weight in pairs))
        reached = zip(pairs, ranks, strict=True)
        return next(label for (label, _), rank in reached if rank >= ranks[-1] * alpha)


class PinballLoss(Metric):
    """`quantile`: the mean of c·|p − y| over the rows and the outputs.

    >>> PinballLoss().cost(residual=-4, alpha=0.75)
    3.0
    """

    alphas = "quantile_alpha"

    def suits_outputs(self) -> bool:
        return len(getattr(self.params, self.alphas)) == self.params.num_output

    def cost(self, residual: float, alpha: float) -> float:
        """Return the score of one prediction."""
        return price(residual, alpha) * abs(residual)

    def score(self, predictions: Table, data: Dataset) -> float:
        means = []
        for output, alpha in enumerate(getattr(self.params, self.alphas)):
            rows = zip(column(predictions, output), data.labels, strict=True)
            costs = [self.cost(self.number(p) - y, self.number(alpha)) for p, y in rows]
            means.append(self.mean(costs, data))
        return add_up(means) / len(means)
