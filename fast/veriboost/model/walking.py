"""A tree's nodes as people read them, for dumps, tables and pictures."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from veriboost.model.ensemble import AnyTree, VectorTree, category_set
from veriboost.model.schema import Schema
from veriboost.model.tree import NO_NODE


class Leaf(NamedTuple):
    """A leaf, with one value or with one for each output."""

    id: int
    depth: int
    cover: float
    value: float | list[float]


class Split(NamedTuple):
    """A split, stated as a question with a child for yes and one for no."""

    id: int
    depth: int
    cover: float
    gain: float
    feature: int
    name: str
    # A threshold (an int for an integer feature), a set of codes, or None for an indicator.
    condition: float | int | list[int] | None
    threshold: float
    left: int
    yes: int  # the child for which the condition holds
    no: int
    missing: int


def walk(tree: AnyTree, schema: Schema) -> Iterator[Leaf | Split]:
    """Visit the nodes depth first, left before right. Deleted nodes are never reached."""
    fields = ("left", "feature", "value", "gain", "cover", "default_left", "categorical")
    nodes = list(zip(*(tree.nodes[field].tolist() for field in fields), strict=True))
    waiting = [(0, 0)]
    while waiting:
        node, depth = waiting.pop()
        left, feature, value, gain, cover, default_left, categorical = nodes[node]
        if left == NO_NODE:
            shown = tree.leaf_values[node].tolist() if isinstance(tree, VectorTree) else value
            yield Leaf(node, depth, cover, shown)
            continue
        kind = schema.types[feature] if schema.types else "q"
        missing, other = (left, left + 1) if default_left else (left + 1, left)
        condition, yes, no = value, left, left + 1
        if categorical:
            condition, yes, no = category_set(tree, node).tolist(), left + 1, left
        elif kind == "i":  # xgboost reads it as: is the value present?
            condition, yes, no = None, other, missing
        elif kind == "int" and math.isfinite(value):
            condition = math.ceil(value)
        name = schema.name(feature)
        yield Split(
            node, depth, cover, gain, feature, name, condition, value, left, yes, no, missing
        )
        waiting += [(left + 1, depth + 1), (left, depth + 1)]
