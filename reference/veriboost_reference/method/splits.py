"""The search for a node's best split.

There is one search. It groups the node's rows by the value of a feature, and tries each gap
between groups. On the raw values that is the exact greedy method (algorithm 1 of the paper). On
values replaced by their bins, the groups are a histogram and it is the approximate method
(algorithm 2). Missing values join no group: each scan leaves them on its far side, so scanning
in both directions learns where they belong (algorithm 3).
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from .data import Row, column, is_missing
from .objective import Candidate, Sums, total
from .parameters import TreeParameters
from .rules import Rules
from .tree import Split


@dataclass(frozen=True)
class Task:
    """All that is needed to grow one tree. A node knows its rows by their index, as `members`.

    Here every node has the same task. The methods let a subclass give each node one of its own.
    """

    rows: Sequence[Row]  # binned, unless the method is exact
    gradients: Sequence[Sums]  # g and h of each row
    edges: Sequence[Sequence[float]] | None  # of each feature's bins; None for exact
    params: TreeParameters
    rules: Rules = field(default_factory=Rules)

    def weight(self, sums: Sums) -> float:
        """Return w* for a leaf with these sums."""
        return self.rules.leaf_weight(sums, self.params)

    def candidates(self, members: Sequence[int], feature: int) -> Iterator[Candidate]:
        """Yield a node's possible splits on one feature."""
        return candidates(self, members, feature)

    def below(self, split: Split, *sides: Sequence[int]) -> Sequence["Task"]:
        """Return the task on each side of a split: the same again."""
        return self, self


def histogram(values: Iterable[float], gradients: Iterable[Sums]) -> dict[float, Sums]:
    """Return G and H for each value that is present, in rising order of value.

    Sorting is the costly part. A fast implementation sorts each column once, into the paper's
    column blocks, and searches them in parallel; here every node sorts afresh.

    >>> histogram([90, 50, float("nan"), 90], [Sums(1, 1), Sums(2, 1), Sums(3, 1), Sums(4, 1)])
    {50: Sums(gradient=2, hessian=1), 90: Sums(gradient=5, hessian=2)}
    """
    groups: dict[float, Sums] = {}
    for value, pair in zip(values, gradients, strict=True):
        if not is_missing(value):
            groups[value] = groups.get(value, Sums()) + pair
    return dict(sorted(groups.items()))


def scan(groups: dict[float, Sums], upward: bool) -> Iterator[tuple[float, float | None, Sums]]:
    """Pass the groups one by one: yield the value passed, the next one, and the sums so far.

    >>> for step in scan({50: Sums(2, 1), 90: Sums(5, 2)}, upward=False):
    ...     print(*step)
    90 50 Sums(gradient=5, hessian=2)
    50 None Sums(gradient=7, hessian=3)
    """
    values = sorted(groups, reverse=not upward)
    running_sums = accumulate(groups[value] for value in values)
    return zip(values, [*values[1:], None], running_sums, strict=False)


def bin_edge(edges: Sequence[float], passed: float, upward: bool) -> float:
    """Return the threshold by which a scan leaves a bin.

    >>> bin_edge([0, 60, 90, 200], passed=60, upward=True)
    90
    >>> bin_edge([0, 60, 90, 200], passed=60, upward=False)
    60
    """
    return edges[bisect_right(edges, passed)] if upward else passed


def threshold(
    task: Task, feature: int, passed: float, following: float | None, upward: bool
) -> float:
    """Place a threshold after the value that a scan has just passed."""
    if task.edges is not None:
        return bin_edge(task.edges[feature], passed, upward)
    if following is None:
        return task.rules.threshold_beyond(passed, upward)
    return task.rules.threshold_between(passed, following)


def scan_directions(task: Task, feature: int) -> list[bool]:
    """Scan upward, with missing values on the right, then downward, with them on the left."""
    if task.edges is None:
        return task.rules.scan_directions(column(task.rows, feature))
    return [True, False]


def candidates(task: Task, members: Sequence[int], feature: int) -> Iterator[Candidate]:
    """Yield every way to part a node's rows by one feature.

    `near` holds the sums of the rows that the scan has passed, and the other side is what remains.
    The last step of a scan sets all the present values against the missing ones, if any.
    """
    values = [task.rows[i][feature] for i in members]
    gradients = [task.gradients[i] for i in members]
    parent, groups = total(gradients), histogram(values, gradients)
    has_missing = any(is_missing(value) for value in values)
    for upward in scan_directions(task, feature):
        for passed, following, near in scan(groups, upward):
            if following is None and not has_missing:
                continue
            left, right = (near, parent - near) if upward else (parent - near, near)
            cut = threshold(task, feature, passed, following, upward)
            split = Split(feature, cut, default_left=not upward)
            gain = task.rules.split_gain(left, right, parent, task.params)
            yield Candidate(split, left, right, gain)


def best_split(task: Task, members: Sequence[int], features: Iterable[int]) -> Candidate | None:
    """Return the allowed candidate of highest gain, and of several equal ones the first.

    The gap after 50 gains ½(4²/1 + 4²/2) = 12, and the gap after 60 gains ½(6²/2 + 6²/1) = 27:

    >>> gradients = [Sums(4, 1), Sums(2, 1), Sums(-6, 1)]
    >>> task = Task([[50], [60], [90]], gradients, None, TreeParameters(reg_lambda=0))
    >>> best = best_split(task, members=[0, 1, 2], features=[0])
    >>> best.split.threshold, best.gain
    (75.0, 27.0)
    """
    rules, params = task.rules, task.params
    allowed = (
        candidate
        for feature in features
        for candidate in task.candidates(members, feature)
        if rules.allows_child(candidate.left, params)
        and rules.allows_child(candidate.right, params)
        and rules.improves(candidate.gain, params)
    )
    return max(allowed, key=lambda candidate: candidate.gain, default=None)
