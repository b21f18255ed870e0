"""Metrics that lower a threshold through the scores: auc, aucpr and ams."""

import math
from functools import partial

import numpy as np

from veriboost.kernels.sorting import entry_key, entry_payload
from veriboost.native.kernel import inlined
from veriboost.objectives.base.float32 import ONE
from veriboost.objectives.base.metric import Argument, Metric, Request, Scorer
from veriboost.objectives.base.ordering import Measure, measurer
from veriboost.objectives.base.rows import kernel_weights, query_starts_of
from veriboost.settings.errors import warn

_AMS_REGULARISER = 10.0


class Curve(Measure):
    """The area under a curve through the running weights of true and false positives."""

    labels: np.ndarray  # (outputs, rows)
    weights: np.ndarray  # empty if they are all 1

    @inlined
    def weight(self, row: int) -> np.float32:
        return self.weights[row] if len(self.weights) else ONE

    @inlined
    def strip(self, true: float, false: float, next_true: float, next_false: float) -> float:
        """The area between two points, before it is scaled."""
        raise NotImplementedError

    @inlined
    def scale(self, true: float, false: float) -> float:
        raise NotImplementedError

    @inlined
    def of(self, ranked: np.ndarray, output: int) -> float:
        labels, row = self.labels[output], entry_payload(ranked[0])
        # xgboost finds the first row's negative weight in float64, and the others' in float32.
        true = np.float64(labels[row] * self.weight(row))
        false = (1.0 - labels[row]) * self.weight(row)
        area = last_true = last_false = 0.0
        for i in range(1, len(ranked)):
            if entry_key(ranked[i]) != entry_key(ranked[i - 1]):
                area += self.strip(last_true, last_false, true, false)
                last_true, last_false = true, false
            row = entry_payload(ranked[i])
            true += labels[row] * self.weight(row)
            false += (ONE - labels[row]) * self.weight(row)
        area += self.strip(last_true, last_false, true, false)
        return area / self.scale(true, false) if true > 0 and false > 0 else math.nan


class Roc(Curve):
    """The ROC curve, for `auc`. Reference: `objectives.areas.auc`."""

    @inlined
    def strip(self, true: float, false: float, next_true: float, next_false: float) -> float:
        return (next_false - false) * (true + next_true) / 2

    @inlined
    def scale(self, true: float, false: float) -> float:
        return true * false


class PrecisionRecall(Curve):
    """The precision-recall curve, for `aucpr`. Reference: `objectives.areas.aucpr`."""

    @inlined
    def strip(self, true: float, false: float, next_true: float, next_false: float) -> float:
        """The exact integral of precision, taking both weights to grow linearly."""
        if next_true == true:
            return 0.0
        gained, called = next_true - true, true + false
        also_called = gained + (next_false - false)
        precision = gained / also_called  # of the step alone
        growth = math.log1p(also_called / called) if called > 0 else 0.0
        return precision * (gained + (true - precision * called) * growth)

    @inlined
    def scale(self, true: float, false: float) -> float:
        return true


class Concordance(Measure):
    """The share of pairs whose higher label, or else earlier row, scores higher. A tie is half.

    Reference: `objectives.areas.concordance`.
    """

    labels: np.ndarray

    @inlined
    def of(self, ranked: np.ndarray, output: int) -> float:
        halves = 0
        for i in range(len(ranked)):
            row = entry_payload(ranked[i])
            for j in range(i + 1, len(ranked)):
                other = entry_payload(ranked[j])
                ours, theirs = self.labels[row], self.labels[other]
                agrees = (ours > theirs) | ((ours == theirs) & (row < other))
                halves += 1 if entry_key(ranked[i]) == entry_key(ranked[j]) else 2 * agrees
        return halves / (len(ranked) * (len(ranked) - 1)) if len(ranked) >= 3 else math.nan


def _area_under(curve: type[Curve], request: Request) -> Scorer:
    if request.data.query_starts is not None:
        return _by_query(curve, request)
    multi_class = request.params.num_class > 1
    if multi_class:
        labels = (request.classes() == np.arange(request.n_outputs)[:, None]).astype(np.float32)
    else:
        labels = np.ascontiguousarray(_fractions(request).T)
    weights = kernel_weights(request.row_weights())
    weighted = weights if len(weights) else ONE
    positives = (labels * weighted).sum(axis=1, dtype=np.float64)
    if not (positives.all() and ((1 - labels) * weighted).any(axis=1).all()):
        warn(f"{request.name} is NaN, because a class is absent from the evaluation set.")
    shares = positives if multi_class and curve is Roc else np.ones(len(labels))
    areas = measurer(
        curve(labels, weights), query_starts_of(request.data), len(labels), request.n_threads
    )
    return lambda predictions: float((areas(predictions) * shares).sum() / shares.sum())


def _fractions(request: Request) -> np.ndarray:
    labels = request.labels(request.n_outputs)
    request.refuse_labels((labels < 0) | (labels > 1), "labels from 0 to 1")
    return labels


def _by_query(curve: type[Curve], request: Request) -> Scorer:
    """The plain mean over the queries for which the area exists. A weight matters only if 0."""
    weights = request.data.weights
    unweighed = 0.0 if curve is Roc else math.nan
    factors = 1.0 if weights is None else np.where(weights > 0, 1.0, unweighed)
    measure: Measure = Concordance(request.sole_label())
    if curve is not Roc:
        measure = curve(_fractions(request).T, np.empty(0, np.float32))
    areas = measurer(measure, query_starts_of(request.data), 1, request.n_threads)

    def score(predictions: np.ndarray) -> float:
        found = areas(predictions) * factors
        found = found[~np.isnan(found)]
        return float(found.mean()) if len(found) else math.nan

    return score


def _median_significance(request: Request) -> Scorer:
    """The Higgs challenge's measure for the top fraction of rows; for 0 or 1, its best value."""
    signal, n = request.sole_label() > 0.5, request.data.n_rows
    weights = request.row_weights()
    weights = np.ones(n) if weights is None else weights.astype(np.float64)
    n_top = int(np.float32(request.argument) * np.float32(n)) or n

    def score(predictions: np.ndarray) -> float:
        order = np.argsort(-predictions[:, 0], kind="stable")
        top = order[: min(n_top, n - 1)]
        s = np.cumsum(weights[top] * signal[top])
        b = np.cumsum(weights[top] * ~signal[top]) + _AMS_REGULARISER
        significance = np.sqrt(np.maximum(2 * ((s + b) * np.log1p(s / b) - s), 0))
        if n_top < n:
            return float(significance[-1])
        return float(significance[np.diff(predictions[order, 0]) != 0].max(initial=0))

    return score


METRICS = {
    "auc": Metric(partial(_area_under, Roc)),
    "aucpr": Metric(partial(_area_under, PrecisionRecall)),
    "ams": Metric(
        _median_significance,
        argument=Argument("a fraction of the rows", lambda share: 0 <= share <= 1, True),
    ),
}
