"""One tree's nodes, each as an object to draw."""

from typing import Any, NamedTuple

import numpy as np

from veriboost.model.walking import Listing, Splits


class Leaf(NamedTuple):
    """A leaf, with one value or with one for each output."""

    id: int
    depth: int
    cover: float
    values: list[float]


class Split(NamedTuple):
    """A split, stated as a question with a child for yes and one for no."""

    id: int
    depth: int
    cover: float
    gain: float
    feature: int
    left: int
    yes: int  # the child for which the condition holds
    no: int
    missing: int
    name: str
    # A threshold (an int for an integer feature), a set of codes, or None for an indicator.
    condition: float | int | list[int] | None


def walk(tree: Listing) -> list[Leaf | Split]:
    """The nodes depth first, left before right."""
    splits, leaves = tree.splits, tree.leaves
    numbers = splits.ids, splits.depths, splits.covers, splits.gains, splits.features
    children = splits.left, splits.yes, splits.no, splits.missing
    of_splits = [column.tolist() for column in (*numbers, *children)]
    of_leaves = [c.tolist() for c in (leaves.ids, leaves.depths, leaves.covers, leaves.values)]
    (nodes,) = tree.depth_first(
        list(map(Split, *of_splits, splits.spelled_names(), _conditions(splits))),
        list(map(Leaf, *of_leaves)),
    )
    return nodes


def _conditions(splits: Splits) -> list[Any]:
    conditions = splits.thresholds.astype(object)
    conditions[splits.integral] = np.fromiter(splits.integral_thresholds(), object)
    conditions[splits.categorical] = np.fromiter(splits.category_sets, object)
    conditions[splits.indicator] = None
    return conditions.tolist()
