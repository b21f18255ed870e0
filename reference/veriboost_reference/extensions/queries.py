"""Queries: groups of neighbouring rows, such as the results of one search, that are ranked."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from ..method.data import Dataset


def queries(data: Dataset) -> list[list[int]]:
    """Return the rows of each query. Without `qid`, all rows form one.

    >>> queries(Dataset([[0]] * 3, labels=[0] * 3, qid=[4, 4, 7]))
    [[0, 1], [2]]
    """
    qid = data.qid or [0] * len(data.rows)
    return [list(rows) for _, rows in groupby(range(len(qid)), key=lambda i: qid[i])]


def best_first(rows: Iterable[int], scores: Sequence[float]) -> list[int]:
    """Sort rows by falling score. Tied rows keep their order.

    >>> best_first([0, 1, 2], scores=[0.5, 0.9, 0.5])
    [1, 0, 2]
    """
    return sorted(rows, key=lambda i: -scores[i])
