"""What a tree is asked to minimise, and the leaf weight and the gain that follow from it.

The argument has four steps. Penalise the loss; replace the loss by a parabola; minimise the
parabola in each leaf; compare those minima before and after a split.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .data import add_up
from .losses import Derivatives
from .tree import Split


@dataclass(frozen=True)
class Penalty:
    """The price of a tree's complexity, under xgboost's names."""

    reg_lambda: float = 0  # λ, on the squares of the leaf weights
    reg_alpha: float = 0  # α, on their absolute values
    gamma: float = 0  # γ, on each leaf
    max_delta_step: float = 0  # δ, the largest weight allowed; 0 for no limit


@dataclass(frozen=True)
class Sums:
    """G and H, the gradient and hessian summed over some rows; for one row, g and h."""

    gradient: float = 0
    hessian: float = 0

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.gradient + other.gradient, self.hessian + other.hessian)

    def __sub__(self, other: "Sums") -> "Sums":
        return Sums(self.gradient - other.gradient, self.hessian - other.hessian)


def weighted(derivatives: Derivatives, weight: float) -> Sums:
    """Return u·g and u·h: a row of weight u counts as u rows.

    >>> weighted((-3, 1), weight=2)
    Sums(gradient=-6, hessian=2)
    """
    gradient, hessian = derivatives
    return Sums(gradient * weight, hessian * weight)


def total(parts: Iterable[Sums]) -> Sums:
    """Return G = Σ g and H = Σ h.

    >>> total([Sums(-1, 1), Sums(-5, 1)])
    Sums(gradient=-6, hessian=2)
    """
    return sum(parts, start=Sums())


def complexity(weights: Sequence[float], penalty: Penalty) -> float:
    """Return Ω = γT + ½λ‖w‖² + α‖w‖₁ for a tree of T leaves (equation 2, with xgboost's α).

    Two leaves cost 2·10, their squares ½·2·25 and their sizes 1·7:

    >>> complexity([3, -4], Penalty(gamma=10, reg_lambda=2, reg_alpha=1))
    52.0
    """
    squares = add_up(weight**2 for weight in weights)
    sizes = add_up(abs(weight) for weight in weights)
    leaves = len(weights)
    return penalty.gamma * leaves + penalty.reg_lambda * squares / 2 + penalty.reg_alpha * sizes


def regularised_objective(
    losses: Iterable[float], leaf_weights: Iterable[Sequence[float]], penalty: Penalty
) -> float:
    """Return Σ ℓ(y, ŷ) + Σ Ω(f), given each row's loss and each tree's weights (equation 2).

    >>> regularised_objective([1, 2], [[3, -4], [0]], Penalty(gamma=10))
    33.0
    """
    return add_up(losses) + add_up(complexity(weights, penalty) for weights in leaf_weights)


def second_order_expansion(loss: float, gradient: float, hessian: float, step: float) -> float:
    """Return ℓ + g·f + ½h·f², the parabola that stands in for the loss after a step f.

    For squared error it is exact. A prediction 3 too low loses 4.5; after a step of 2, only 0.5:

    >>> second_order_expansion(loss=4.5, gradient=-3, hessian=1, step=2)
    0.5
    """
    return loss + gradient * step + hessian * step**2 / 2


def leaf_objective(sums: Sums, weight: float, penalty: Penalty) -> float:
    """Return G·w + ½(H + λ)w² + α|w|: one leaf's share of the objective (equation 4).

    All the rows of a leaf take the same step w, so their parabolas add up to this one.

    >>> [leaf_objective(Sums(-6, 2), w, Penalty(reg_lambda=1)) for w in (1, 2, 3)]
    [-4.5, -6.0, -4.5]
    """
    curvature = sums.hessian + penalty.reg_lambda
    return sums.gradient * weight + curvature * weight**2 / 2 + penalty.reg_alpha * abs(weight)


def soft_threshold(gradient: float, reg_alpha: float) -> float:
    """Move G towards 0 by α, and no further. This is all that the L1 penalty does.

    >>> [soft_threshold(gradient, reg_alpha=2) for gradient in (-6, -1, 1, 6)]
    [-4, 0, 0, 4]
    """
    if gradient > reg_alpha:
        return gradient - reg_alpha
    if gradient < -reg_alpha:
        return gradient + reg_alpha
    return 0


def limit_step(weight: float, max_delta_step: float) -> float:
    """Clip w to [−δ, δ], unless δ is 0.

    >>> limit_step(-5, max_delta_step=2), limit_step(-5, max_delta_step=0)
    (-2, -5)
    """
    if max_delta_step == 0:
        return weight
    return max(-max_delta_step, min(weight, max_delta_step))


def leaf_weight(sums: Sums, penalty: Penalty) -> float:
    """Return w* = −G / (H + λ), where the leaf's parabola is lowest (equation 5).

    Two rows, each predicted 3 too low, move by less than 3. A leaf with no curvature stays put.

    >>> leaf_weight(Sums(-6, 2), Penalty(reg_lambda=1))
    2.0
    >>> leaf_weight(Sums(-6, 0), Penalty(reg_lambda=1))
    0
    """
    if sums.hessian <= 0:
        return 0
    gradient = soft_threshold(sums.gradient, penalty.reg_alpha)
    return limit_step(-gradient / (sums.hessian + penalty.reg_lambda), penalty.max_delta_step)


def leaf_score(sums: Sums, penalty: Penalty) -> float:
    """Return twice the fall in the objective at w*: G² / (H + λ), if α and δ are 0.

    >>> leaf_score(Sums(-6, 2), Penalty(reg_lambda=1))  # 36 / 3
    12.0
    """
    return -2 * leaf_objective(sums, leaf_weight(sums, penalty), penalty)


def structure_score(leaves: Sequence[Sums], penalty: Penalty) -> float:
    """Return −½ Σ G²/(H + λ) + γT: the best that a tree of this shape can do (equation 6).

    >>> structure_score([Sums(-6, 2), Sums(6, 2)], Penalty(reg_lambda=1, gamma=5))  # −12 + 10
    -2.0
    """
    scores = add_up(leaf_score(sums, penalty) for sums in leaves)
    return -scores / 2 + penalty.gamma * len(leaves)


def split_gain(left: Sums, right: Sums, parent: Sums, penalty: Penalty) -> float:
    """Return ½[G_L²/(H_L + λ) + G_R²/(H_R + λ) − G²/(H + λ)] − γ (equation 7).

    It is the fall in the structure score when one leaf becomes two. xgboost reports the bracket
    alone, without the ½ and without γ.

    >>> split_gain(Sums(-6, 2), Sums(6, 2), Sums(0, 4), Penalty(reg_lambda=1, gamma=5))
    7.0
    """
    children = leaf_score(left, penalty) + leaf_score(right, penalty)
    return (children - leaf_score(parent, penalty)) / 2 - penalty.gamma


@dataclass(frozen=True)
class Candidate:
    """A possible split, with the sums on either side of it and its gain."""

    split: Split
    left: Sums
    right: Sums
    gain: float
