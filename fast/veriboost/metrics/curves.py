"""Metrics that lower a threshold through the scores: auc, aucpr and ams."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from veriboost.metrics.request import Request, Scorer, falling_order
from veriboost.settings.errors import warn

# From the running weights of true and false positives, which start at 0, to the area.
Area = Callable[[np.ndarray, np.ndarray], float]

_AMS_REGULARISER = 10.0


def roc_area(true: np.ndarray, false: np.ndarray) -> float:
    return float((np.diff(false) * (true[1:] + true[:-1])).sum() / 2 / (true[-1] * false[-1]))


def precision_recall_area(true: np.ndarray, false: np.ndarray) -> float:
    """The exact integral, taking both counts to grow linearly through each step."""
    steps = np.flatnonzero(true[1:] != true[:-1])
    before, gained = true[steps], true[steps + 1] - true[steps]
    called, also_called = before + false[steps], gained + false[steps + 1] - false[steps]
    precision = gained / also_called  # of the step alone
    growth = np.log1p(np.divide(also_called, called, out=np.zeros_like(called), where=called > 0))
    return float((precision * (gained + (before - precision * called) * growth)).sum() / true[-1])


class _Curve:
    """Rows that each hold some positive and some negative weight."""

    def __init__(self, labels: np.ndarray, weights: np.ndarray | None) -> None:
        weight = np.float32(1) if weights is None else weights
        # As one complex number, a row's two weights take one random access and one running sum.
        self._weights = np.empty(len(labels), np.complex64)
        self._weights.real, self._weights.imag = labels * weight, (1 - labels) * weight
        self.positive = float(self._weights.real.sum(dtype=np.float64))
        self.has_both = self.positive > 0 and bool(self._weights.imag.any())

    def area(self, area: Area, scores: np.ndarray) -> float:
        if not self.has_both:
            return math.nan
        order = falling_order(scores)
        running = np.zeros(len(order) + 1, np.complex128)
        running[1:] = self._weights.take(order)
        running.cumsum(out=running)
        ordered = scores.take(order)
        running = running[np.concatenate([[True], ordered[1:] != ordered[:-1], [True]])]
        return area(running.real, running.imag)


def area_under(area: Area, request: Request) -> Scorer:
    if request.data.query_starts is not None:
        return _by_query(area, request)
    multi_class = request.params.num_class > 1
    if multi_class:
        labels = (request.classes()[:, None] == np.arange(request.n_outputs)).astype(np.float32)
    else:
        labels = request.labels(request.n_outputs)
        request.refuse_labels((labels < 0) | (labels > 1), "labels from 0 to 1")
    curves = [_Curve(column, request.data.weights) for column in labels.T]
    if not all(curve.has_both for curve in curves):
        warn(f"{request.name} is NaN, because a class is absent from the evaluation set.")
    by_weight = multi_class and area is roc_area
    shares = [curve.positive if by_weight else 1.0 for curve in curves]

    def score(predictions: np.ndarray) -> float:
        areas = (curve.area(area, p) for curve, p in zip(curves, predictions.T, strict=True))
        return sum(a * share for a, share in zip(areas, shares, strict=True)) / sum(shares)

    return score


def _by_query(area: Area, request: Request) -> Scorer:
    """The plain mean over the queries for which the area exists."""
    labels = request.sole_label()
    queries = [slice(*ends) for ends in pairwise(request.query_starts().tolist())]
    if area is roc_area:
        orders = [q.start + falling_order(labels[q]) for q in queries if q.stop - q.start >= 3]
        return lambda predictions: _mean([_concordance(predictions[rows, 0]) for rows in orders])
    request.refuse_labels((labels < 0) | (labels > 1), "labels from 0 to 1")
    curves = [(q, curve) for q in queries if (curve := _Curve(labels[q], None)).has_both]
    return lambda predictions: _mean([curve.area(area, predictions[q, 0]) for q, curve in curves])


def _mean(areas: list[float]) -> float:
    return sum(areas) / len(areas) if areas else math.nan


def _concordance(scores: np.ndarray) -> float:
    """The share of pairs whose earlier row scores higher, with a tie as half."""
    n = len(scores)
    ahead = 0.0
    for start in range(0, n, 256):  # in strips, so that memory does not grow as n squared
        signs = np.sign(scores[start : start + 256, None] - scores[start:])
        ahead += float(np.triu(signs).sum(dtype=np.float64))
    return 0.5 + ahead / (n * (n - 1))


def median_significance(request: Request) -> Scorer:
    """The Higgs challenge's measure for the top fraction of rows; for 0 or 1, its best value."""
    signal, n = request.sole_label() > 0.5, request.data.n_rows
    weights = request.row_weights()
    weights = np.ones(n) if weights is None else weights.astype(np.float64)
    n_top = int(np.float32(request.argument) * np.float32(n)) or n

    def score(predictions: np.ndarray) -> float:
        order = falling_order(predictions[:, 0])
        top = order[: min(n_top, n - 1)]
        s = np.cumsum(weights[top] * signal[top])
        b = np.cumsum(weights[top] * ~signal[top]) + _AMS_REGULARISER
        significance = np.sqrt(np.maximum(2 * ((s + b) * np.log1p(s / b) - s), 0))
        if n_top < n:
            return float(significance[-1])
        return float(significance[np.diff(predictions[order, 0]) != 0].max(initial=0))

    return score
