"""Metrics that depend on the order of the scores, and the kernel that sorts for them."""

from collections.abc import Callable

import numpy as np

from veriboost.kernels.sorting import SORT_COUNTERS, key_of, make_entry, sort_entries
from veriboost.kernels.tasks import count_row_tasks, part
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.objectives.base.metric import bound_once


class Measure(Record):
    """A number that follows from the order of a query's rows: a record with one formula."""

    @inlined
    def of(self, ranked: np.ndarray, output: int) -> float:
        """The value for one query, whose rows come as sort entries from the highest score down."""
        raise NotImplementedError


@kernel
def _measure_queries(
    task: int,
    thread: int,
    n_tasks: int,
    measure: Measure,
    scores: np.ndarray,
    starts: np.ndarray,
    scratch: np.ndarray,
    counters: np.ndarray,
    values: np.ndarray,
) -> None:
    """Sort each query by each output's scores, with ties in row order, and measure it.

    Writes `values`, `scratch` and `counters`. Reference: `objectives.ranking.RankingMetric`.
    """
    n_outputs = scores.shape[1]
    first, stop = part(len(values), n_tasks, task)
    for index in range(first, stop):
        query, output = index // n_outputs, index % n_outputs
        start = starts[query]
        ranked = scratch[2 * thread][: starts[query + 1] - start]
        for i in range(len(ranked)):
            ranked[i] = make_entry(key_of(-scores[start + i, output]), start + i)
        sort_entries(ranked, scratch[2 * thread + 1], counters[thread])
        values[index] = measure.of(ranked, output)


def measurer(
    measure: Measure, starts: np.ndarray, n_outputs: int, n_threads: int
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from scores to the measure of each query and output."""
    n_values = (len(starts) - 1) * n_outputs
    n_tasks = min(n_values, count_row_tasks(starts[-1] * n_outputs))
    n_threads = n_threads if n_tasks > 1 else 1
    scratch = np.empty((2 * n_threads, np.diff(starts).max()), np.int64)
    counters = np.empty((n_threads, SORT_COUNTERS), np.uint32)
    values = np.empty(n_values)
    run = bound_once(
        lambda scores: _measure_queries(
            n_tasks, measure, scores, starts, scratch, counters, values
        ),
        n_tasks,
        n_threads,
    )

    def measure_all(scores: np.ndarray) -> np.ndarray:
        run(scores)
        return values.copy()

    return measure_all
