"""Unbiased LambdaMART (Hu, Wang, Peng and Li, 2019): ranking when the labels are clicks.

Users click on what they are shown first, so a click says less at the top of a page than further
down. Each position gets two ratios: t⁺ for a clicked row there, and t⁻ for one that was passed
over. A pair's loss is divided by both, and after each round they are fitted to the losses.

A row's position is its place among its query's rows as they are given, which is how it was shown.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..arithmetic.libm import divide, log

LEAST_RATIO = 1e-16


def pair_loss(probability: float, change: float) -> float:
    """Return Δ·log(1 / (1 − p)), where p is the model's belief that a pair is in order.

    This is xgboost's formula. The log loss that the gradients come from is Δ·log(1 / p).

    >>> pair_loss(probability=0, change=3)
    0.0
    """
    return log(divide(1, 1 - probability)) * change


def refitted(ratios: Sequence[float], losses: Sequence[float], norm: float) -> list[float]:
    """Return each position's loss over the first's, drawn towards 1 by `lambdarank_bias_norm`.

    >>> refitted([1, 1], losses=[8, 2], norm=0), refitted([1, 1], losses=[8, 2], norm=1)
    ([1.0, 0.25], [1.0, 0.5])
    """
    if losses[0] >= LEAST_RATIO:
        return [(loss / losses[0]) ** (1 / (1 + norm)) for loss in losses]
    return list(ratios)


@dataclass(frozen=True)
class PositionBias:
    """t⁺ and t⁻ of the first few positions. With none, ranking is as it is without them."""

    clicked: Sequence[float] = ()  # t⁺
    passed: Sequence[float] = ()  # t⁻

    def tracks(self, better: int, worse: int) -> bool:
        """Say whether both positions of a pair have ratios."""
        return max(better, worse) < len(self.clicked)

    def divisor(self, better: int, worse: int) -> float:
        """Return t⁺·t⁻ for the positions of a pair's rows, or 1 if either is unknown or 0.

        >>> bias = PositionBias(clicked=[1, 0.5], passed=[1, 0.8])
        >>> bias.divisor(1, 0), bias.divisor(2, 0)
        (0.5, 1)
        """
        if not self.tracks(better, worse):
            return 1
        clicked, passed = self.clicked[better], self.passed[worse]
        return clicked * passed if clicked >= LEAST_RATIO and passed >= LEAST_RATIO else 1

    def fitted_to(self, pairs: Sequence[tuple[int, int, float]], norm: float) -> "PositionBias":
        """Return the next ratios, given each tracked pair's two positions and its loss.

        Each kind of ratio is fitted with the other held as it is (equations 30 and 31).
        """
        as_better, as_worse = [0.0] * len(self.clicked), [0.0] * len(self.passed)
        for better, worse, loss in pairs:
            if self.passed[worse] >= LEAST_RATIO:
                as_better[better] += loss / self.passed[worse]
            if self.clicked[better] >= LEAST_RATIO:
                as_worse[worse] += loss / self.clicked[better]
        clicked = refitted(self.clicked, as_better, norm)
        return PositionBias(clicked, refitted(self.passed, as_worse, norm))
