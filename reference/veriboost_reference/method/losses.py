"""Losses ℓ(y, ŷ), each with its gradient g and hessian h in the margin ŷ.

The margin is what the trees add up to. Classification turns it into a probability first.
"""

import math
from collections.abc import Sequence

from .data import add_up

Derivatives = tuple[float, float]  # g and h


def squared_error(label: float, margin: float) -> float:
    """Return ½(y − ŷ)².

    >>> squared_error(label=10, margin=7)
    4.5
    """
    return (label - margin) ** 2 / 2


def squared_error_derivatives(label: float, margin: float) -> Derivatives:
    """Return g = ŷ − y and h = 1. A prediction that is too low has a negative gradient.

    >>> squared_error_derivatives(label=10, margin=7)
    (-3, 1)
    """
    return margin - label, 1


def sigmoid(margin: float) -> float:
    """Return the probability p = 1 / (1 + exp(−ŷ)).

    A margin of log 3 stands for odds of three to one:

    >>> round(sigmoid(math.log(3)), 6)
    0.75
    """
    return softmax([margin, 0])[0]


def logit(probability: float) -> float:
    """Return the margin log(p / (1 − p)), which undoes the sigmoid.

    >>> logit(0.75) == math.log(3)
    True
    """
    return math.log(probability / (1 - probability))


def log_loss(label: float, margin: float) -> float:
    """Return −y·log p − (1 − y)·log(1 − p).

    >>> log_loss(label=1, margin=0) == math.log(2)
    True
    """
    return -label * math.log(sigmoid(margin)) - (1 - label) * math.log(sigmoid(-margin))


def log_loss_derivatives(label: float, margin: float) -> Derivatives:
    """Return g = p − y and h = p(1 − p). The surer the model, the less the row weighs.

    >>> log_loss_derivatives(label=1, margin=0)
    (-0.5, 0.25)
    """
    probability = sigmoid(margin)
    return probability - label, probability * (1 - probability)


def softmax(margins: Sequence[float]) -> list[float]:
    """Return pₖ = exp(ŷₖ) / Σ exp(ŷⱼ), from one margin per class.

    Subtracting the largest margin changes no ratio, and keeps the exponentials from overflowing.

    >>> softmax([1000, 1000, 1000, 1000])
    [0.25, 0.25, 0.25, 0.25]
    """
    exponentials = [math.exp(margin - max(margins)) for margin in margins]
    return [exponential / add_up(exponentials) for exponential in exponentials]


def softmax_loss(label: int, margins: Sequence[float]) -> float:
    """Return −log of the probability given to the true class.

    >>> softmax_loss(label=2, margins=[0, 0, 0, 0]) == math.log(4)
    True
    """
    return -math.log(softmax(margins)[label])


def softmax_derivatives(label: float, margins: Sequence[float]) -> list[Derivatives]:
    """Return gₖ = pₖ − [y = k] and hₖ = pₖ(1 − pₖ) for each class k.

    Each class gets a tree of its own, so the hessian's terms between classes are left out.

    >>> softmax_derivatives(label=1, margins=[0, 0])
    [(0.5, 0.25), (-0.5, 0.25)]
    """
    return [(p - (k == label), p * (1 - p)) for k, p in enumerate(softmax(margins))]
