"""Metrics that are the weighted mean of a term, and the kernel that adds the terms up.

As in xgboost, each weighted term is a float32, and they are added in float64 in blocks of rows.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from veriboost.data.batches import communicator_of
from veriboost.kernels.tasks import ceil_divide
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.objectives.base.float32 import ONE
from veriboost.objectives.base.metric import Metric, Request, Scorer, bound_once
from veriboost.objectives.base.rows import kernel_weights

LEAST_PROBABILITY = np.float32(1e-16)  # under a logarithm
_BLOCK_ROWS = 2048
_BLOCKS_PER_TASK = 4


class Term(Record):
    """What one prediction adds to a metric: a record of parameters with one compiled formula."""

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32 | float:
        """The loss of output k of a row that has the predictions p and the label y."""
        raise NotImplementedError


@kernel
def _add_terms(
    task: int,
    thread: int,
    term: Term,
    predictions: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    n_terms: int,
    skips_weightless: bool,
    totals: np.ndarray,
) -> None:
    """Add up each block's weighted terms. `weights` may be empty; one label column serves all.

    Writes `totals`. Reference: `objectives.metric.Metric`.
    """
    for block in range(task * _BLOCKS_PER_TASK, min((task + 1) * _BLOCKS_PER_TASK, len(totals))):
        total = 0.0
        for row in range(block * _BLOCK_ROWS, min((block + 1) * _BLOCK_ROWS, len(labels))):
            weight = weights[row] if len(weights) else ONE
            if skips_weightless and weight == 0:
                continue
            for k in range(n_terms):
                label = labels[row][min(k, labels.shape[1] - 1)]
                total += np.float32(term.of(predictions[row], label, k)) * weight
        totals[block] = total


def mean_scorer(request: Request, term: Term, labels: np.ndarray, n_terms: int) -> Scorer:
    """Return the mean of `n_terms` terms for each row, over the rows of all workers."""
    weights, workers = kernel_weights(request.row_weights()), communicator_of(request.data)
    own_weight = weights.sum(dtype=np.float64) if len(weights) else request.data.n_rows
    divisor = workers.sum(float(own_weight)) * n_terms
    totals = np.empty(ceil_divide(len(labels), _BLOCK_ROWS))
    skips = request.dialect.skips_weightless_rows
    add = bound_once(
        lambda p: _add_terms(term, p, labels, weights, n_terms, skips, totals),
        ceil_divide(len(totals), _BLOCKS_PER_TASK),
        request.n_threads,
    )

    def score(predictions: np.ndarray) -> float:
        add(predictions)
        return workers.sum(float(totals.cumsum()[-1:].sum())) / divisor  # it may have no rows

    return score


def mean_of(make_term: Callable[[Request], Term], root: bool = False, **details: Any) -> Metric:
    """Return the metric that is a term's mean over all rows and outputs, or that mean's root."""

    def scorer(request: Request) -> Scorer:
        n_outputs = request.n_outputs
        mean = mean_scorer(request, make_term(request), request.labels(n_outputs), n_outputs)
        return (lambda predictions: math.sqrt(mean(predictions))) if root else mean

    return Metric(scorer, is_mean=True, **details)
