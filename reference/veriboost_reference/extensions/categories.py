"""Splits on a feature whose values are the codes 0, 1, 2, … of unordered categories.

Such a split sends a set of categories to the right. Among c categories there are 2^(c−1) ways to
choose it, but without penalties the best is always a run of them in order of −G/H (Fisher, 1958).
So it is enough to sort the categories and scan them like the values of a number.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..method.data import Row, is_missing
from ..method.objective import Sums, total
from ..method.splits import Candidate, Task, histogram
from ..method.tree import Split

NO_THRESHOLD = 2.0**-149  # what a model file holds in its place

Parting = tuple[Sequence[int], bool, Sums]  # who goes right, `default_left`, the sums on the right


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


def one_against_rest(bins: Sequence[Sums], parent: Sums) -> Iterator[Parting]:
    """Send one category right: first alone, then together with the missing values.

    >>> for parting in one_against_rest([Sums(1, 1)], parent=Sums(5, 3)):
    ...     print(*parting)
    [0] True Sums(gradient=1, hessian=1)
    [0] False Sums(gradient=5, hessian=3)
    """
    missing = parent - total(bins)
    for code, sums in enumerate(bins):
        yield [code], True, sums
        yield [code], False, sums + missing


def runs(order: Sequence[int], bins: Sequence[Sums], parent: Sums, limit: int) -> Iterator[Parting]:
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


def partings(bins: Sequence[Sums], parent: Sums, task: Task) -> Iterator[Parting]:
    """Try a few categories one by one, and many in sorted runs."""
    params = task.params
    if len(bins) < params.max_cat_to_onehot:
        return one_against_rest(bins, parent)
    order = sorted(
        range(len(bins)), key=lambda code: params.dialect.category_key(bins[code], params)
    )
    return runs(order, bins, parent, params.max_cat_threshold)


def category_candidates(task: Task, members: Sequence[int], feature: int) -> Iterator[Candidate]:
    """Yield the ways to part a node's rows by one categorical feature."""
    assert task.edges is not None, "categories need bins, which the exact method lacks"
    gradients = [task.gradients[i] for i in members]
    parent = total(gradients)
    groups = histogram([task.rows[i][feature] for i in members], gradients)
    bins = [groups.get(code, Sums()) for code in task.edges[feature][:-1]]
    for codes, default_left, right in partings(bins, parent, task):
        split = CategorySplit(feature, NO_THRESHOLD, default_left, frozenset(codes))
        left = parent - right
        gain = task.params.dialect.split_gain(left, right, parent, task.params)
        yield Candidate(split, left, right, gain)
