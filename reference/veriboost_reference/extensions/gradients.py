"""From a loss's formula to the g and h of a whole table, in the dialect's precision."""

import math
from collections.abc import Callable, Iterable, Sequence

from ..library.curvatures import aft_clipped
from ..library.losses import DivergedError
from ..library.overloads import exp, sqrt
from ..method.data import Dataset, add_up, column
from ..method.objective import Sums
from ..objectives import Gradients, Margins, row_weights
from ..parameters import Parameters
from . import quantiles, ranking, survival
from .losses import Derivatives

LEAST_TOTAL_WEIGHT = 1e-6

Table = list[list[Sums]]  # by row, then by output


def stored(columns: Iterable[Iterable[Derivatives]], params: Parameters) -> Table:
    """Round each output's derivatives and arrange them by row. Training ends if one overflows."""
    rounded = params.dialect.rounded
    table = [[Sums(rounded(g), rounded(h)) for g, h in row] for row in zip(*columns, strict=True)]
    for i, row in enumerate(table):
        if not all(math.isfinite(pair.gradient + pair.hessian) for pair in row):
            raise DivergedError(
                f"{params.objective} has no finite gradient at row {i}: it diverged."
            )
    return table


def weighing(formula: Callable[[float, float, float, Parameters], Derivatives]) -> Gradients:
    """Apply a formula of label, margin and weight to every row."""

    def gradients(margins: Sequence[Margins], data: Dataset, params: Parameters) -> Table:
        number = params.dialect.number
        rows = zip(data.labels, column(margins, 0), row_weights(data, params), strict=True)
        return stored([[formula(number(y), number(m), u, params) for y, m, u in rows]], params)

    return gradients


def times(derivatives: Derivatives, weight: float) -> Derivatives:
    return derivatives[0] * weight, derivatives[1] * weight


def weighed(formula: Callable[[float, float, Parameters], Derivatives]) -> Gradients:
    """Apply a formula of label and margin to every row, and multiply by the row's weight."""
    return weighing(lambda y, m, weight, params: times(formula(y, m, params), weight))


def residuals(margins: Sequence[float], data: Dataset, params: Parameters) -> list[float]:
    return [params.dialect.number(m) - y for m, y in zip(margins, data.labels, strict=True)]


def corner_width(residuals: Sequence[float], data: Dataset, params: Parameters) -> float:
    """Return S, the square of the mean of √|r|: a typical residual, which outliers barely move."""
    total_weight = add_up(data.weights)
    if total_weight < LEAST_TOTAL_WEIGHT:
        raise ValueError(f"{params.objective} needs weights that add up to {LEAST_TOTAL_WEIGHT}.")
    roots = (float(u * sqrt(abs(r))) for r, u in zip(residuals, data.weights, strict=True))
    mean = params.dialect.long_sum(roots) / total_weight
    return params.dialect.number(mean * mean)


def absolute(margins: Sequence[Margins], data: Dataset, params: Parameters) -> Table:
    errors = residuals(column(margins, 0), data, params)
    width = corner_width(errors, data, params)
    rows = zip(errors, data.weights, strict=True)
    return stored([[quantiles.absolute_derivatives(r, u, width) for r, u in rows]], params)


def quantile(margins: Sequence[Margins], data: Dataset, params: Parameters) -> Table:
    columns = []
    for output, alpha in enumerate(params.quantile_alpha):
        errors = residuals(column(margins, output), data, params)
        width = corner_width(errors, data, params)
        derivatives = [quantiles.quantile_derivatives(r, alpha, width) for r in errors]
        columns.append(list(map(times, derivatives, data.weights)))
    return stored(columns, params)


def expectile(margins: Sequence[Margins], data: Dataset, params: Parameters) -> Table:
    """A margin moves its own prediction and every later one."""
    number = params.dialect.number
    alphas = [number(alpha) for alpha in params.expectile_alpha]

    def of_row(row: Margins, label: float, weight: float) -> list[Derivatives]:
        errors = [p - label for p in quantiles.expectiles([number(m) for m in row])]
        slopes = [1, *(number(params.dialect.sigmoid(m)) for m in row[1:])]
        return [
            quantiles.expectile_derivatives(errors[j:], alphas[j:], weight, slope)
            for j, slope in enumerate(slopes)
        ]

    return stored(zip(*map(of_row, margins, data.labels, data.weights), strict=True), params)


def cox(margins: Sequence[Margins], data: Dataset, params: Parameters) -> Table:
    """xgboost adds up the hazards from single precision, but takes them off again in double."""
    order = sorted(range(len(margins)), key=lambda i: abs(data.labels[i]))
    labels, scores = [data.labels[i] for i in order], [margins[i][0] for i in order]
    all_at_risk = add_up(float(exp(params.dialect.number(score))) for score in scores)
    by_row = dict(zip(order, survival.cox_derivatives(labels, scores, all_at_risk), strict=True))
    return stored([[times(by_row[i], weight) for i, weight in enumerate(data.weights)]], params)


def aft(margins: Sequence[Margins], data: Dataset, params: Parameters) -> Table:
    number, scale = params.dialect.number, params.aft_loss_distribution_scale
    derivatives = []
    for label, row, weight in zip(survival.intervals(data), margins, data.weights, strict=True):
        g, h = aft_clipped(label, row[0], scale, params.aft_loss_distribution)
        derivatives.append(times((number(g), number(h)), weight))
    return stored([derivatives], params)


def lambda_rank(change: ranking.Change) -> Gradients:
    return lambda margins, data, params: stored(
        [ranking.ranking_derivatives(column(margins, 0), data, change, params)], params
    )
