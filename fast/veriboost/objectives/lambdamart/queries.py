"""One query of a ranking problem, with its rows in the model's order, best first."""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.sorting import entry_payload, key_of, make_entry, sort_entries
from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record
from veriboost.objectives.base.gradients import Problem

LANES = 16  # pairs worked on at once
_NO_LABEL = np.float32(np.nan)  # neither better nor worse than any other


class Query(NamedTuple):
    """One query's rows, best first. Arrays are by rank, and go on `LANES` places past the last."""

    number: int
    first_row: int
    size: int
    rows: np.ndarray
    labels: np.ndarray
    margins: np.ndarray
    gradients: np.ndarray
    hessians: np.ndarray
    pairs: np.ndarray  # three rows of float32, for whoever forms pairs
    terms: np.ndarray  # three rows of float64, for the metric
    sorting: np.ndarray  # for `sort_falling`


class Queries(Record):
    """Where queries and tasks start, and each thread's room for the arrays of a `Query`."""

    starts: np.ndarray
    task_starts: np.ndarray
    rows: np.ndarray
    singles: np.ndarray
    doubles: np.ndarray
    sorting: np.ndarray

    @inlined
    def ranked(self, problem: Problem, number: int, thread: int) -> Query:
        start, stop = self.starts[number], self.starts[number + 1]
        size, rows, singles = stop - start, self.rows[thread], self.singles[thread]
        labels, margins, gradients, hessians = singles[0], singles[1], singles[2], singles[3]
        terms, sorting = self.doubles[thread], self.sorting[thread]
        order = sort_falling(problem.margins[0][start:stop], sorting)
        for rank in range(size):
            rows[rank] = row = start + entry_payload(order[rank])
            labels[rank], margins[rank] = problem.labels[row, 0], problem.margins[0, row]
            gradients[rank] = hessians[rank] = 0
        for rank in range(size, size + LANES):
            labels[rank], margins[rank] = _NO_LABEL, margins[0]
        return Query(
            number,
            start,
            size,
            rows,
            labels,
            margins,
            gradients,
            hessians,
            singles[4:],
            terms,
            sorting,
        )


@compiled
def sort_falling(values: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Return entries whose payloads are the positions from the greatest value down, ties in order.

    `room` holds twice the values and `SORT_COUNTERS` more.
    """
    entries = room[: len(values)]
    for i in range(len(values)):
        entries[i] = make_entry(key_of(-values[i]), i)
    sort_entries(entries, room[len(values) :], room[2 * len(values) :])
    return entries
