"""Expectiles, which are to the mean what quantiles are to the median.

The loss is ½c·r², where r = p − y. The price c is α for a prediction that is too low, else 1 − α.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from ..arithmetic.float32 import widened
from ..arithmetic.libm import exp, expm1, fmax, log, log1p
from ..method.data import Dataset, add_up
from ..method.losses import Derivatives
from ..method.objective import Sums
from .base import Blocks, Objective, Table
from .quantiles import PinballLoss, price

LEAST_GAP = 1e-6  # between two expectiles


def softplus(x: float) -> float:
    """Return log(1 + exp(x)), which is positive and has the sigmoid as its slope.

    >>> softplus(1000), softplus(-1000)
    (1000.0, 0.0)
    """
    return x + log1p(exp(-x)) if x > 0 else log1p(exp(x))


def expectile_derivatives(
    residuals: Sequence[float], alphas: Sequence[float], weight: float, slope: float
) -> Derivatives:
    """Return g = s·Σ c·r·u and h = s²·Σ c·u for a margin that moves some predictions at rate s.

    >>> expectile_derivatives(residuals=[-2, 4], alphas=[0.25, 0.75], weight=1, slope=0.5)
    (0.25, 0.125)
    """
    prices = [price(residual, alpha) for residual, alpha in zip(residuals, alphas, strict=True)]
    gradient = add_up(c * r * weight for c, r in zip(prices, residuals, strict=True))
    return slope * gradient, slope * slope * add_up(c * weight for c in prices)


class ExpectileError(Objective):
    """`reg:expectileerror`, with one output for each `expectile_alpha`."""

    metric = "expectile"
    labels = "one number"
    alphas = "expectile_alpha"
    needs_rule = "smooths_quantiles"

    def transform(self, margins: Sequence[float]) -> list[float]:
        """Return predictions that cannot cross: each margin after the first gives a gap.

        >>> [round(p, 3) for p in ExpectileError().transform([5, 30, -30])]
        [5, 35.0, 35.0]
        """
        first, *rest = map(self.number, margins)
        return [widened(p) for p in accumulate([first, *(LEAST_GAP + softplus(m) for m in rest)])]

    def link(self, scores: Sequence[float]) -> list[float]:
        """Undo `transform`.

        >>> [round(m, 3) for m in ExpectileError().link(ExpectileError().transform([5, 2, -1]))]
        [5, 2.0, -1.0]
        """
        margins = [scores[0]]
        for below, above in pairwise(map(self.number, scores)):
            gap = fmax(above - below - LEAST_GAP, LEAST_GAP)
            margins.append(float(gap + log(-expm1(-gap))))
        return margins

    def derivatives(
        self, label: float, margins: Sequence[float], weight: float
    ) -> list[Derivatives]:
        """Return a row's g and h for each margin, which moves its own prediction and all later."""
        alphas = [self.number(alpha) for alpha in self.params.expectile_alpha]
        residuals = [self.number(prediction) - label for prediction in self.transform(margins)]
        slopes = [1, *(self.number(self.dialect.sigmoid(margin)) for margin in margins[1:])]
        return [
            expectile_derivatives(residuals[j:], alphas[j:], weight, slope)
            for j, slope in enumerate(slopes)
        ]

    def gradients(self, margins: Table, data: Dataset) -> list[list[Sums]]:
        by_row = map(self.derivatives, data.labels, margins, data.weights)
        return [self.stored(output) for output in zip(*by_row, strict=True)]

    def intercept(self, data: Dataset) -> list[float]:
        """Take one Newton step from the mean for each α, and let none fall below the one before."""
        mean, estimates = self.mean(data), []
        for alpha in self.params.expectile_alpha:
            rows = [
                expectile_derivatives([self.number(mean) - y], [self.number(alpha)], u, slope=1)
                for y, u in zip(data.labels, data.weights, strict=True)
            ]
            step = self.step(Sums(float(g), float(h)) for g, h in rows)
            estimates.append(self.dialect.rounded(mean + step))
        return list(accumulate(estimates, max))

    def saved(self) -> Blocks:
        return self.block("expectile_loss_param", "expectile_alpha")


class ExpectileLoss(PinballLoss):
    """`expectile`: the mean of c·(p − y)² over the rows and the outputs.

    >>> ExpectileLoss().cost(residual=-4, alpha=0.75)
    12.0
    """

    alphas = "expectile_alpha"

    def cost(self, residual: float, alpha: float) -> float:
        return super().cost(residual, alpha) * abs(residual)
