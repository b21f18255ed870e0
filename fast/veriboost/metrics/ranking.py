"""Metrics of the best-scored rows of each query: ndcg, map and pre."""

import numpy as np

from veriboost.metrics.request import Request, Scorer, falling_order, rising_order
from veriboost.settings.errors import XGBoostError

_DEFAULT_TOP = 32
_LARGEST_EXPONENT = 31


class _Queries:
    """The top ranks of all queries, laid end to end."""

    def __init__(self, request: Request) -> None:
        self.labels = request.sole_label().astype(np.float64)
        starts, weights = request.query_starts(), request.data.weights
        sizes = np.diff(starts)
        if weights is not None and len(weights) != len(sizes):
            raise XGBoostError(f"The metric {request.name} needs one weight for each query.")
        self.weights = np.ones(len(sizes)) if weights is None else weights.astype(np.float64)
        self.label_sums = np.add.reduceat(self.labels, starts[:-1])
        self.top_sizes = np.minimum(sizes, min(int(request.argument or _DEFAULT_TOP), 2**31))
        self.top_starts = self.top_sizes.cumsum() - self.top_sizes
        self.ranks = np.arange(self.top_sizes.sum()) - self.top_starts.repeat(self.top_sizes)
        self._places = self.ranks + starts[:-1].repeat(self.top_sizes)
        self._query_of_row = np.arange(len(sizes), dtype=np.uint32).repeat(sizes)

    def top_labels(self, scores: np.ndarray) -> np.ndarray:
        order = falling_order(scores.ravel())
        return self.labels[order[rising_order(self._query_of_row[order])[self._places]]]

    def add_up(self, terms: np.ndarray) -> np.ndarray:
        return np.add.reduceat(terms, self.top_starts)

    def mean(self, weighted: np.ndarray) -> float:
        return min(float(weighted.sum() / self.weights.sum()), 1.0)


def ndcg(request: Request) -> Scorer:
    queries = _Queries(request)
    labels, exponential = queries.labels, request.params.ndcg_exp_gain
    if exponential:
        wrong = (labels < 0) | (labels > _LARGEST_EXPONENT) | (labels != np.floor(labels))
        request.refuse_labels(wrong, "a whole number from 0 to 31, unless ndcg_exp_gain is off")
    discounts = 1 / np.log2(queries.ranks + 2)

    def discounted_gain(scores: np.ndarray) -> np.ndarray:
        top = queries.top_labels(scores)
        return queries.add_up((np.exp2(top) - 1 if exponential else top) * discounts)

    ideal = discounted_gain(request.sole_label())
    scale = np.divide(queries.weights, ideal, out=np.zeros_like(ideal), where=ideal > 0)
    # As in xgboost, the score of a query with nothing relevant is not multiplied by its weight.
    free = (ideal <= 0) * float(not request.minus)
    return lambda predictions: queries.mean(discounted_gain(predictions) * scale + free)


def mean_average_precision(request: Request) -> Scorer:
    queries = _binary_queries(request)
    attainable = np.minimum(queries.label_sums, queries.top_sizes)
    free = (attainable == 0) * float(not request.minus)

    def score(predictions: np.ndarray) -> float:
        top = queries.top_labels(predictions)
        hits = top.cumsum()
        hits -= (hits - top)[queries.top_starts].repeat(queries.top_sizes)
        precisions = queries.add_up(top * hits / (queries.ranks + 1))
        return queries.mean((precisions / np.maximum(attainable, 1) + free) * queries.weights)

    return score


def precision(request: Request) -> Scorer:
    queries = _binary_queries(request)
    scale = queries.weights / queries.top_sizes
    return lambda predictions: queries.mean(queries.add_up(queries.top_labels(predictions)) * scale)


def _binary_queries(request: Request) -> _Queries:
    queries = _Queries(request)
    request.refuse_labels((queries.labels != 0) & (queries.labels != 1), "0 or 1")
    return queries
