"""Telling several classes apart, which are labelled 0, 1, 2 and so on. Each has its own margin."""

import math
from collections.abc import Sequence

from ..arithmetic.float32 import Float32
from ..arithmetic.libm import exp, log
from ..arithmetic.overflow import DivergedError
from ..method.data import Dataset, add_up, weighted_mean
from ..method.losses import Derivatives, softmax, softmax_derivatives
from ..method.objective import Sums
from .base import Blocks, Objective, Table, times
from .binary import LEAST_HESSIAN, LEAST_NORMAL, LEAST_SHARE, LogLoss
from .metric import Metric


def likeliest_class(scores: Sequence[float]) -> int:
    """Return the first class of highest score.

    >>> likeliest_class([0.2, 0.4, 0.4])
    1
    """
    return scores.index(max(scores))


class Softmax(Objective):
    """`multi:softprob` and `multi:softmax`: −log of the probability given to the true class."""

    metric = "mlogloss"
    labels = "classes"

    def derivatives(
        self, label: float, margins: Sequence[float], weight: float
    ) -> list[Derivatives]:
        """Return a row's u·g and u·h for each class."""
        return [times(pair, weight) for pair in softmax_derivatives(label, margins)]

    def gradients(self, margins: Table, data: Dataset) -> list[list[Sums]]:
        by_row = map(self.derivatives, data.labels, margins, data.weights)
        return [[Sums(float(g), float(h)) for g, h in pairs] for pairs in zip(*by_row, strict=True)]

    def intercept(self, data: Dataset) -> list[float]:
        """Return margins, centred on 0, whose softmax is each class's share of the weight."""
        shares = [
            weighted_mean([label == k for label in data.labels], data.weights)
            for k in range(self.params.num_class)
        ]
        if 0 in shares:
            raise ValueError(
                f"Class {shares.index(0)} has no weight to start from; set base_score."
            )
        logs = [math.log(share) for share in shares]
        return [one - add_up(logs) / len(logs) for one in logs]

    def transform(self, margins: Sequence[float]) -> list[float]:
        return softmax(margins)

    def predict(self, margins: Sequence[float]) -> list[float]:
        """Return the probabilities, or under `multi:softmax` the class."""
        if self.params.objective == "multi:softmax":
            return [likeliest_class(margins)]
        return self.transform(margins)

    def saved(self) -> Blocks:
        return self.block("softmax_multiclass_param", "num_class")


def shifted_softmax(margins: Sequence[float], shift: float) -> list[float]:
    """Return the softmax in single precision, with only its denominator added up in double."""
    exponentials = [exp(Float32(margin - shift)) for margin in margins]
    denominator = add_up(float(exponential) for exponential in exponentials)
    return [exponential / denominator for exponential in exponentials]


class XGBoostSoftmax(Softmax):
    """Softmax in xgboost. A larger h makes up for the terms between classes, which are left out."""

    def derivatives(
        self, label: float, margins: Sequence[float], weight: float
    ) -> list[Derivatives]:
        """`softmax_hessian_is_error`: h = |g|. Before, it was twice the textbook's.

        Either is floored after the row is weighed. The earlier rule never shifts the margins up.
        """
        is_error = self.dialect.softmax_hessian_is_error
        shift = max(margins) if is_error else max(*margins, LEAST_NORMAL)
        derivatives = []
        for k, p in enumerate(shifted_softmax(margins, shift)):
            if math.isnan(p):
                raise DivergedError(
                    f"The margins {list(margins)} give no probabilities: it diverged."
                )
            gradient = (p - (k == label)) * weight
            hessian = abs(gradient) if is_error else 2 * p * (1 - p) * weight
            derivatives.append((gradient, max(hessian, LEAST_HESSIAN)))
        return derivatives

    def intercept(self, data: Dataset) -> list[float]:
        """Raise each share a little, so that a class which is absent has a logarithm too."""
        shares = [share + LEAST_SHARE for share in self.class_shares(data)]
        in_double = self.dialect.float64_class_logs
        logs = [Float32(log(float(share) if in_double else share)) for share in shares]
        mean = add_up(one / len(logs) for one in logs)
        return [float(one - mean) for one in logs]

    def class_shares(self, data: Dataset) -> list[float]:
        """Return each class's share of the weight, which is added up in single precision."""
        add = math.fsum if self.params.order_free else add_up
        rows = list(zip(data.labels, data.weights, strict=True))
        weights = [
            add([Float32(u) for y, u in rows if y == k]) for k in range(self.params.num_class)
        ]
        return [float(weight) * (1 / add(data.weights)) for weight in weights]

    def transform(self, margins: Sequence[float]) -> list[float]:
        return [float(p) for p in shifted_softmax(margins, shift=max(margins))]


class MulticlassLogLoss(LogLoss):
    """`mlogloss`: the mean of −log of the probability given to the true class."""

    labels = ("classes",)

    def score(self, predictions: Table, data: Dataset) -> float:
        rows = zip(data.labels, predictions, strict=True)
        return self.mean([self.surprise(row[int(label)]) for label, row in rows], data)


class MulticlassError(Metric):
    """`merror`: the share of rows whose likeliest class is not the true one."""

    labels = ("classes",)

    def score(self, predictions: Table, data: Dataset) -> float:
        rows = zip(data.labels, predictions, strict=True)
        return self.mean([likeliest_class(row) != label for label, row in rows], data)
