"""Metrics of the best-scored rows of each query: ndcg, map and pre."""

from collections.abc import Callable

import numpy as np

from veriboost.kernels.sorting import entry_payload
from veriboost.metrics.ordering import Measure, measurer
from veriboost.metrics.request import Request, Scorer
from veriboost.native.kernel import inlined
from veriboost.settings.errors import XGBoostError

_LARGEST_EXPONENT = 31


class DiscountedGain(Measure):
    gains: np.ndarray  # of each row
    discounts: np.ndarray  # of each rank that counts

    @inlined
    def of(self, ranked: np.ndarray, output: int) -> float:
        total = 0.0
        for rank in range(min(len(ranked), len(self.discounts))):
            total += self.gains[entry_payload(ranked[rank])] * self.discounts[rank]
        return total


class PrecisionSum(Measure):
    """The precision down to each relevant row, added up."""

    labels: np.ndarray
    n_top: int

    @inlined
    def of(self, ranked: np.ndarray, output: int) -> float:
        total = hits = 0.0
        for rank in range(min(len(ranked), self.n_top)):
            label = self.labels[entry_payload(ranked[rank])]
            hits += label
            total += label * hits / (rank + 1)
        return total


class _Queries:
    def __init__(self, request: Request) -> None:
        self.labels = request.sole_label().astype(np.float64)
        self.starts, self._n_threads = request.query_starts(), request.n_threads
        sizes, weights = np.diff(self.starts), request.data.weights
        if weights is not None and len(weights) != len(sizes):
            raise XGBoostError(f"The metric {request.name} needs one weight for each query.")
        self.weights = np.ones(len(sizes)) if weights is None else weights.astype(np.float64)
        self.n_top = int(min(request.argument or request.dialect.default_top_ranks, sizes.max()))
        self.top_sizes = np.minimum(sizes, self.n_top)

    def measurer(self, measure: Measure) -> Callable[[np.ndarray], np.ndarray]:
        return measurer(measure, self.starts, 1, self._n_threads)

    def mean(self, weighted: np.ndarray) -> float:
        return min(float(weighted.sum() / self.weights.sum()), 1.0)


def ndcg(request: Request) -> Scorer:
    queries = _Queries(request)
    gains = labels = queries.labels
    if request.params.ndcg_exp_gain:
        wrong = (labels < 0) | (labels > _LARGEST_EXPONENT) | (labels != np.floor(labels))
        request.refuse_labels(wrong, "a whole number from 0 to 31, unless ndcg_exp_gain is off")
        gains = np.exp2(labels) - 1
    gain_of = queries.measurer(DiscountedGain(gains, 1 / np.log2(np.arange(queries.n_top) + 2)))
    ideal = gain_of(request.labels(1))
    scale = np.divide(queries.weights, ideal, out=np.zeros_like(ideal), where=ideal > 0)
    free = (ideal <= 0) * float(not request.minus)  # the score of a query with nothing relevant
    if request.dialect.weighs_empty_queries:
        free *= queries.weights
    return lambda predictions: queries.mean(gain_of(predictions) * scale + free)


def mean_average_precision(request: Request) -> Scorer:
    queries = _binary_queries(request)
    precisions = queries.measurer(PrecisionSum(queries.labels, queries.n_top))
    attainable = np.minimum(np.add.reduceat(queries.labels, queries.starts[:-1]), queries.top_sizes)
    free = (attainable == 0) * float(not request.minus)
    divisors = np.maximum(attainable, 1)
    return lambda scores: queries.mean((precisions(scores) / divisors + free) * queries.weights)


def precision(request: Request) -> Scorer:
    queries = _binary_queries(request)
    hits = queries.measurer(DiscountedGain(queries.labels, np.ones(queries.n_top)))
    scale = queries.weights / queries.top_sizes
    return lambda predictions: queries.mean(hits(predictions) * scale)


def _binary_queries(request: Request) -> _Queries:
    queries = _Queries(request)
    request.refuse_labels((queries.labels != 0) & (queries.labels != 1), "0 or 1")
    return queries
