"""The loss of one prediction, and the kernel that adds them up.

As in xgboost, each weighted loss is a float32, and they are added in float64 in blocks of rows.
"""

import math

import numpy as np

from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import Real

BLOCK = 2048
BLOCKS_PER_TASK = 4

_ZERO, _ONE, _TWO = np.float32(0), np.float32(1), np.float32(2)
_LEAST_PROBABILITY = np.float32(1e-16)
_LEAST_GAMMA = np.float32(1e-6)


class Loss(Record):
    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32 | float:
        """The loss of output k of a row that has the predictions p and the label y."""
        raise NotImplementedError


@kernel
def add_losses(
    task: int,
    thread: int,
    loss: Loss,
    predictions: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    n_terms: int,
    skips_weightless: bool,
    totals: np.ndarray,
) -> None:
    """Write each block's total. `weights` may be empty; one label column serves every term."""
    for block in range(task * BLOCKS_PER_TASK, min((task + 1) * BLOCKS_PER_TASK, len(totals))):
        total = 0.0
        for row in range(block * BLOCK, min((block + 1) * BLOCK, len(labels))):
            weight = weights[row] if len(weights) else _ONE
            if skips_weightless and weight == 0:
                continue
            for k in range(n_terms):
                label = labels[row][min(k, labels.shape[1] - 1)]
                total += np.float32(loss.of(predictions[row], label, k)) * weight
        totals[block] = total


class SquaredError(Loss):
    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        return (y - p[k]) * (y - p[k])


class SquaredLogError(Loss):
    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> float:
        error = math.log1p(y) - math.log1p(p[k])
        return error * error


class AbsoluteError(Loss):
    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        return abs(y - p[k])


class RelativeError(Loss):
    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        return abs((y - p[k]) / y)


class PseudoHuber(Loss):
    slope: np.float32
    one: Real  # its type sets the precision

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> Real:
        slope = self.one * self.slope
        ratio = (self.one * y - p[k]) / slope
        return slope * slope * (math.sqrt(_ONE + ratio * ratio) - _ONE)


class LogLoss(Loss):
    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32 | float:
        if y * (_ONE - y) == 0:  # a hard label takes one logarithm and no branch on its value
            return -math.log(max(y * p[k] + (_ONE - y) * (_ONE - p[k]), _LEAST_PROBABILITY))
        if_positive = math.log(max(p[k], _LEAST_PROBABILITY))
        if_negative = math.log(max(_ONE - p[k], _LEAST_PROBABILITY))
        return -y * if_positive - (_ONE - y) * if_negative


class Error(Loss):
    threshold: np.float32

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        return _ONE - y if p[k] > self.threshold else y


class ClassLogLoss(Loss):
    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> float:
        return -math.log(max(p[int(y)], _LEAST_PROBABILITY))


class ClassError(Loss):
    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        best = 0
        for other in range(1, len(p)):
            if p[other] > p[best]:
                best = other
        return _ZERO if best == y else _ONE


class Poisson(Loss):
    one: Real  # its type sets the precision

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> Real:
        mean = self.one * max(p[k], _LEAST_PROBABILITY)
        log_factorial = _ZERO if y * (y - _ONE) == 0 else math.lgamma(y + self.one)
        return log_factorial + mean - math.log(mean) * y


class Gamma(Loss):
    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        rate = _ONE / max(p[k], _LEAST_GAMMA)
        return y * rate - math.log(rate)


class GammaDeviance(Loss):
    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        mean, label = p[k] + _LEAST_GAMMA, y + _LEAST_GAMMA
        return _TWO * (math.log(mean / label) + label / mean - _ONE)


class Tweedie(Loss):
    power: np.float32

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        low, high, log_mean = _ONE - self.power, _TWO - self.power, math.log(p[k])
        return math.exp(high * log_mean) / high - y * math.exp(low * log_mean) / low


class Pinball(Loss):
    alphas: np.ndarray

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        error = y - p[k]
        return (self.alphas[k] if error >= 0 else self.alphas[k] - _ONE) * error


class Expectile(Loss):
    alphas: np.ndarray

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        error = p[k] - y
        return (_ONE - self.alphas[k] if error >= 0 else self.alphas[k]) * error * error
