"""SHAP values: a prediction shared out among the features, by Shapley's definition (1953).

Features are players, and a coalition of them is worth what the tree predicts from their values
alone. This module tries every coalition, so its time doubles with each feature that a tree uses.
TreeSHAP (Lundberg, Erion and Lee, 2018) gets the same numbers in polynomial time.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb

from ..method.data import Row, add_up
from ..method.tree import Node, walk

Coalition = frozenset[int]


def worth(tree: Node, row: Row, known: Coalition) -> float:
    """Return the tree's expected output. At an unknown feature, children count by their cover.

    >>> from veriboost_reference.method.tree import Split
    >>> tree = Node(0, Split(0, 75, True), (Node(-8, cover=1), Node(8, cover=3)), cover=4)
    >>> worth(tree, [60], known=frozenset()), worth(tree, [60], known=frozenset({0}))
    (4.0, -8)
    """
    if tree.split is None:
        return tree.value
    if tree.split.feature in known:
        return worth(tree.children[0 if tree.split.goes_left(row) else 1], row, known)
    if tree.cover == 0:  # a refreshed node that no row reached
        return add_up(worth(child, row, known) for child in tree.children) / 2
    return add_up(child.cover * worth(child, row, known) for child in tree.children) / tree.cover


def players(tree: Node) -> Coalition:
    """Return the features in use. The others add nothing, and change nobody's share."""
    return frozenset(node.split.feature for node in walk(tree) if node.split)


def coalitions(others: Coalition) -> Iterator[tuple[Coalition, int]]:
    """Yield each set of others that may come before a player, in a random order of all.

    Every size is as likely as any other, and so is every set of one size: 1 in the number given.

    >>> [(sorted(before), one_in) for before, one_in in coalitions(frozenset({0, 1}))]
    [([], 3), ([0], 6), ([1], 6), ([0, 1], 3)]
    """
    for size in range(len(others) + 1):
        for before in combinations(sorted(others), size):
            yield frozenset(before), (len(others) + 1) * comb(len(others), size)


def added_worth(tree: Node, row: Row, feature: int, known: Coalition) -> float:
    """Return what a feature adds to a coalition."""
    return worth(tree, row, known | {feature}) - worth(tree, row, known)


def shapley_value(tree: Node, row: Row, feature: int) -> float:
    """Return what a feature adds to those before it, on average over all orders.

    This tree gives 8 if both features are high, and 2 on average. Either feature adds 2 if it
    comes first, and 4 if it comes second:

    >>> from veriboost_reference.method.tree import Split
    >>> high = Node(0, Split(1, 0.5, True), (Node(0, cover=1), Node(8, cover=1)), cover=2)
    >>> tree = Node(0, Split(0, 0.5, True), (Node(0, cover=2), high), cover=4)
    >>> shapley_value(tree, [1, 1], feature=0)
    3.0
    """
    if feature not in players(tree):
        return 0
    return add_up(
        added_worth(tree, row, feature, before) / one_in
        for before, one_in in coalitions(players(tree) - {feature})
    )


def interaction(tree: Node, row: Row, first: int, second: int) -> float:
    """Return half of how much more one feature adds once the other is known, on average."""
    if not {first, second} <= players(tree):
        return 0
    return add_up(
        (added_worth(tree, row, first, before | {second}) - added_worth(tree, row, first, before))
        / (2 * one_in)
        for before, one_in in coalitions(players(tree) - {first, second})
    )


def bias(trees: Sequence[Node], row: Row, start: float) -> float:
    """Return the margin that is expected when nothing is known."""
    return start + add_up(worth(tree, row, frozenset()) for tree in trees)


def contributions(trees: Sequence[Node], row: Row, start: float) -> list[float]:
    """Return each feature's share and then the bias. They add up to the margin."""
    shares = [add_up(shapley_value(tree, row, f) for tree in trees) for f in range(len(row))]
    return [*shares, bias(trees, row, start)]


def interactions(trees: Sequence[Node], row: Row, start: float) -> list[list[float]]:
    """Spread each contribution over a row of a symmetric matrix. The diagonal has what is left."""
    matrix = []
    for i, share in enumerate(contributions(trees, row, start)):
        cells = [
            0 if j == i else add_up(interaction(tree, row, i, j) for tree in trees)
            for j in range(len(row) + 1)
        ]
        cells[i] = share - add_up(cells)
        matrix.append(cells)
    return matrix
