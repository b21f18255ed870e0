"""Several targets: each column of labels is a problem of its own, with one tree in every round.

The problems share nothing but the table, the parameters and the stream of random numbers.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..method.data import Dataset


def by_target(data: Dataset) -> list[Dataset]:
    """Return one data set for each column of labels.

    >>> [one.labels for one in by_target(Dataset([[0], [0]], labels=[[1, 2], [3, 4]]))]
    [(1, 3), (2, 4)]
    """
    if not isinstance(data.labels[0], Sequence):
        return [data]
    return [replace(data, labels=labels) for labels in zip(*data.labels, strict=True)]
