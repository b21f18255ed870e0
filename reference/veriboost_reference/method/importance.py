"""Feature importance: five ways to sum up the splits that use a feature."""

from collections.abc import Callable, Iterable

from .data import add_up
from .tree import Node, walk

IMPORTANCE_TYPES = ("weight", "gain", "cover", "total_gain", "total_cover")


def splits_by_feature(trees: Iterable[Node]) -> dict[int, list[Node]]:
    """Group the split nodes by feature. A feature that is never used is left out."""
    nodes: dict[int, list[Node]] = {}
    for tree in trees:
        for node in walk(tree):
            if node.split is not None:
                nodes.setdefault(node.split.feature, []).append(node)
    return dict(sorted(nodes.items()))


def importance(
    splits: list[Node], importance_type: str, number: Callable[[float], float] = float
) -> float:
    """Count one feature's splits, or take the total or the mean of their gain or cover.

    `number` is the type in which they are added.

    >>> splits = [Node(0, gain=10, cover=8), Node(0, gain=2, cover=4)]
    >>> [importance(splits, kind) for kind in ("weight", "total_gain", "gain", "cover")]
    [2, 12.0, 6.0, 6.0]
    """
    match importance_type:
        case "weight":
            return len(splits)
        case "total_gain":
            return add_up(number(node.gain) for node in splits)
        case "total_cover":
            return add_up(number(node.cover) for node in splits)
        case _:
            return importance(splits, f"total_{importance_type}", number) / len(splits)
