"""Splits on a feature whose values are the codes 0, 1, 2, … of unordered categories.

Such a split sends a set of categories to the right. Among c categories there are 2^(c−1) ways to
choose it, but without penalties the best is always a run of them in order of −G/H (Fisher, 1958).
So it is enough to sort the categories and scan them like the values of a number.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..method.data import Row, is_missing
from ..method.objective import Sums, total
from ..method.tree import Split

NO_THRESHOLD = 2.0**-149  # what a model file holds in its place

# The categories that go right, `default_left`, and the sums on the right.
Partition = tuple[Sequence[int], bool, Sums]


@dataclass(frozen=True)
class CategorySplit(Split):
    """The question at a node: is the category outside this set? An unknown one is.

    >>> split = CategorySplit(0, NO_THRESHOLD, default_left=False, categories=frozenset({1, 3}))
    >>> [split.goes_left([code]) for code in (0, 1, 99, float("nan"))]
    [True, False, True, False]
    """

    categories: frozenset[int]

    def goes_left(self, row: Row) -> bool:
        value = row[self.feature]
        if is_missing(value):
            return self.default_left
        return value < 0 or int(value) not in self.categories


def category_edges(codes: Sequence[float]) -> list[float]:
    """Give a bin to every code up to the largest, whether it occurs or not.

    >>> category_edges([0, 2, float("nan")])
    [0, 1, 2, 3]
    """
    largest = max((int(code) for code in codes if not is_missing(code)), default=0)
    return list(range(largest + 2))


def one_against_rest(bins: Sequence[Sums], parent: Sums) -> Iterator[Partition]:
    """Send one category right: first alone, then together with the missing values.

    >>> for partition in one_against_rest([Sums(1, 1)], parent=Sums(5, 3)):
    ...     print(*partition)
    [0] True Sums(gradient=1, hessian=1)
    [0] False Sums(gradient=5, hessian=3)
    """
    missing = parent - total(bins)
    for code, sums in enumerate(bins):
        yield [code], True, sums
        yield [code], False, sums + missing


def runs(
    order: Sequence[int], bins: Sequence[Sums], parent: Sums, limit: int
) -> Iterator[Partition]:
    """Send the first few of the sorted categories right, then all but the last few.

    "Few" stays below `limit`. The missing values join the many.

    >>> [codes for codes, _, _ in runs([2, 0, 3, 1], [Sums()] * 4, Sums(), limit=3)]
    [[2], [2, 0], [2, 0, 3], [2, 0]]
    """
    sizes = range(1, min(len(order), limit))
    for size in sizes:
        yield order[:size], True, total(bins[code] for code in order[:size])
    for size in sizes:
        yield order[:-size], False, parent - total(bins[code] for code in order[::-1][:size])


def mean_step(sums: Sums) -> float:
    """Return −G/H, by which categories are sorted. Under squared error it is the mean residual.

    >>> mean_step(Sums(-6, 2)), mean_step(Sums())
    (3.0, 0)
    """
    return -sums.gradient / sums.hessian if sums.hessian > 0 else 0
