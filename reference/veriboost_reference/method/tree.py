"""The model: a regression tree, and a sum of them.

A tree is a function f(x) = w[q(x)]. Its structure q sends a row to a leaf, and w gives each leaf
a number (equation 1).
"""

from collections.abc import Iterator
from dataclasses import dataclass

from .data import Row, is_missing


@dataclass(frozen=True)
class Split:
    """The question at a node: is this feature below the threshold?

    >>> small = Split(feature=0, threshold=75, default_left=True)
    >>> small.goes_left([60]), small.goes_left([75]), small.goes_left([float("nan")])
    (True, False, True)
    """

    feature: int
    threshold: float
    default_left: bool

    def goes_left(self, row: Row) -> bool:
        value = row[self.feature]
        return self.default_left if is_missing(value) else value < self.threshold


@dataclass
class Node:
    """A leaf, or a split with a left and a right child. A tree is known by its root.

    Prediction needs only the first three fields. The others record how the node came about.
    """

    value: float  # η·w: what the node adds to a margin if it is a leaf
    split: Split | None = None
    children: tuple["Node", ...] = ()
    id: int = 0
    weight: float = 0  # w
    cover: float = 0  # H, the hessian sum of its rows
    gain: float = 0


def walk(tree: Node) -> Iterator[Node]:
    """Visit every node, a parent before its children and, as xgboost does, right before left."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(node.children)


def leaves(tree: Node) -> list[Node]:
    """Return the leaves from left to right."""
    return [node for node in walk(tree) if node.split is None][::-1]


def find_leaf(tree: Node, row: Row) -> Node:
    """Return q(x), the leaf that a row ends in.

    >>> tree = Node(0, Split(0, 75, default_left=True), children=(Node(-80, id=1), Node(80, id=2)))
    >>> find_leaf(tree, [60]).id, find_leaf(tree, [90]).id
    (1, 2)
    """
    node = tree
    while node.split is not None:
        left, right = node.children
        node = left if node.split.goes_left(row) else right
    return node


def tree_output(tree: Node, row: Row) -> float:
    """Return f(x) = w[q(x)], shrunk by the learning rate.

    >>> tree = Node(0, Split(0, 75, default_left=True), children=(Node(-80), Node(80)))
    >>> tree_output(tree, [60]), tree_output(tree, [90])
    (-80, 80)
    """
    return find_leaf(tree, row).value


def shrink(weight: float, eta: float) -> float:
    """Return η·w. A tree that takes only part of its step leaves work for later trees.

    >>> shrink(weight=80, eta=0.25)
    20.0
    """
    return eta * weight
