"""Several targets: each column of labels is a problem of its own, with one tree in every round.

The problems share nothing but the table, the parameters and the stream of random numbers.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..method.data import Dataset
from ..method.objective import Sums
from ..objectives import Margins, Objective
from ..parameters import Parameters


def by_target(data: Dataset) -> list[Dataset]:
    """Return one data set for each column of labels.

    >>> [one.labels for one in by_target(Dataset([[0], [0]], labels=[[1, 2], [3, 4]]))]
    [(1, 3), (2, 4)]
    """
    if not isinstance(data.labels[0], Sequence):
        return [data]
    return [replace(data, labels=labels) for labels in zip(*data.labels, strict=True)]


def for_each_target(single: Objective) -> Objective:
    """Extend an objective with one output to any number of them."""

    def gradients(
        margins: Sequence[Margins], data: Dataset, params: Parameters
    ) -> list[list[Sums]]:
        columns = [
            single.gradients([[row[target]] for row in margins], one, params)
            for target, one in enumerate(by_target(data))
        ]
        return [[pair for (pair,) in row] for row in zip(*columns, strict=True)]

    return replace(
        single,
        gradients=gradients,
        intercept=lambda data, params: [
            single.intercept(one, params)[0] for one in by_target(data)
        ],
        link=lambda scores: [single.link([score])[0] for score in scores],
        transform=lambda margins: [single.transform([margin])[0] for margin in margins],
    )


def with_several_targets(objectives: dict[str, Objective]) -> dict[str, Objective]:
    return {
        name: for_each_target(objective) if objective.task == "numbers" else objective
        for name, objective in objectives.items()
    }
