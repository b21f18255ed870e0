"""Gradients, predictions and intercepts as xgboost computes them, in single precision."""

import math
from collections.abc import Callable, Iterable, Sequence

from ..method.data import Dataset, add_up
from ..method.losses import squared_error_derivatives
from ..method.objective import Sums
from ..parameters import Parameters
from .float32 import Float32, expf, f32, logf

LEAST_HESSIAN = f32(1e-16)
LARGEST_EXPONENT = f32(88.7)  # a little more and expf overflows
LEAST_NORMAL = 2.0**-126
LEAST_SHARE = Float32(1e-6)
BLOCK = 2048


class DivergedError(ValueError):
    """Training has moved the margins to where a gradient is not finite."""


def squared_error_gradients(label: float, margins: Sequence[float], weight: float) -> list[Sums]:
    gradient, hessian = squared_error_derivatives(label, Float32(margins[0]))
    return [Sums(float(gradient * weight), hessian * weight)]


def capped_sigmoid(margin: float) -> float:
    """Return the sigmoid, which never quite reaches 0.

    >>> capped_sigmoid(0), capped_sigmoid(-1000) > 0
    (0.5, True)
    """
    return float(1 / (expf(min(-margin, LARGEST_EXPONENT)) + 1))


def log_loss_gradients(label: float, margins: Sequence[float], weight: float) -> list[Sums]:
    """Floor the hessian, which rounds to 0 once the model is sure, then weigh the row.

    >>> log_loss_gradients(label=1, margins=[0], weight=2)
    [Sums(gradient=-1.0, hessian=0.5)]
    """
    p = Float32(capped_sigmoid(margins[0]))
    hessian = Float32(max(p * (1 - p), LEAST_HESSIAN))
    return [Sums(float((p - label) * weight), float(hessian * weight))]


def shifted_softmax(margins: Sequence[float], shift: float) -> list[float]:
    """Return the softmax, with only its denominator summed in double precision."""
    exponentials = [expf(margin - shift) for margin in margins]
    denominator = add_up(float(exponential) for exponential in exponentials)
    return [float(exponential / denominator) for exponential in exponentials]


def _probabilities(margins: Sequence[float], shift: float) -> list[Float32]:
    probabilities = shifted_softmax(margins, shift)
    if any(math.isnan(p) for p in probabilities):
        raise DivergedError(f"The margins {list(margins)} give no probabilities: it diverged.")
    return [Float32(p) for p in probabilities]


def softmax_gradients(label: float, margins: Sequence[float], weight: float) -> list[Sums]:
    """Double the hessian, weigh the row, and only then floor it. The shift is never negative.

    >>> softmax_gradients(label=1, margins=[0, 0], weight=1)
    [Sums(gradient=0.5, hessian=0.5), Sums(gradient=-0.5, hessian=0.5)]
    """
    probabilities = _probabilities(margins, shift=max(*margins, LEAST_NORMAL))
    return [
        Sums(
            float((p - (k == label)) * weight), max(float(2 * p * (1 - p) * weight), LEAST_HESSIAN)
        )
        for k, p in enumerate(probabilities)
    ]


def softmax_residual_gradients(label: float, margins: Sequence[float], weight: float) -> list[Sums]:
    """Take |g| as the hessian, so that no leaf's weight exceeds 1 (3.5).

    >>> softmax_residual_gradients(label=1, margins=[-500, 0, -500], weight=1)[1].hessian < 2e-16
    True
    >>> softmax_residual_gradients(label=1, margins=[0, -500], weight=1)
    [Sums(gradient=1.0, hessian=1.0), Sums(gradient=-1.0, hessian=1.0)]
    """
    probabilities = _probabilities(margins, shift=max(margins))
    gradients = [float((p - (k == label)) * weight) for k, p in enumerate(probabilities)]
    return [Sums(gradient, max(abs(gradient), LEAST_HESSIAN)) for gradient in gradients]


def add_in_blocks(terms: Iterable[float]) -> float:
    """Add up each block of terms, and then the blocks (3.5).

    >>> add_up([2.0**53] + [1.0] * 2049) - 2**53, add_in_blocks([2.0**53] + [1.0] * 2049) - 2**53
    (0.0, 2.0)
    """
    listed = list(terms)
    return add_up(add_up(listed[start : start + BLOCK]) for start in range(0, len(listed), BLOCK))


def label_mean(data: Dataset, add: Callable[[Iterable[float]], float] = add_up) -> float:
    """Return the weighted mean, dividing each label before it is added.

    >>> label_mean(Dataset([[0], [0]], labels=[10, 20], sample_weight=[3, 1]))
    12.5
    """
    total_weight = add_up(data.weights)
    pairs = zip(data.labels, data.weights, strict=True)
    return f32(add(label / total_weight * weight for label, weight in pairs))


def newton_step(sums: Sums) -> float:
    """Return −G/H without any penalty: the intercept once `scale_pos_weight` is not 1.

    >>> newton_step(Sums(-6, 2))
    3.0
    """
    return f32(-sums.gradient / max(sums.hessian, f32(1e-6)))


def clamped_logit(probability: float) -> float:
    """Return the margin of a probability, kept away from 0 and 1.

    >>> clamped_logit(0.5) == 0, round(clamped_logit(0), 1)
    (True, -13.8)
    """
    clamped = Float32(max(LEAST_SHARE, min(probability, 1 - LEAST_SHARE)))
    return float(-logf(1 / clamped - 1))


def centred_log_shares(data: Dataset, params: Parameters) -> list[float]:
    """Return the log of each class's share of the weight, less the mean of those logs."""
    class_weights = [Float32(0)] * params.num_class
    for label, weight in zip(data.labels, data.weights, strict=True):
        class_weights[int(label)] += weight
    return centred_logs(class_weights, add_up(data.weights), params.dialect.log_share)


def centred_logs(
    class_weights: Sequence[float], total_weight: float, log_share: Callable[[float], float]
) -> list[float]:
    """Centre the logs of the shares, each raised a little so that an absent class has one.

    >>> centred_logs([2, 2], total_weight=4, log_share=logf)
    [0.0, 0.0]
    """
    scale = 1 / total_weight
    logs = [Float32(log_share(float(weight) * scale + LEAST_SHARE)) for weight in class_weights]
    mean = add_up(log / len(logs) for log in logs)
    return [float(log - mean) for log in logs]
