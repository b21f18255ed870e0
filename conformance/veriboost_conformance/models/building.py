"""Build a model in xgboost's JSON format from plain nodes, as an adapter for the suite must."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .model import LEAF

_NO_PARENT = 2**31 - 1
_SETS = ("categories", "categories_nodes", "categories_segments", "categories_sizes")


@dataclass(frozen=True)
class Leaf:
    """A leaf. `value` includes the learning rate, and `cover` is the sum of its rows' hessians."""

    value: float
    cover: float


@dataclass(frozen=True)
class Split:
    """A split. A row goes left if its value is below `threshold`, or is none of `categories`.

    `gain` is on xgboost's scale, without the paper's factor of a half. Set `equal_goes_left` if
    your library tests `value <= threshold`.
    """

    feature: int
    left: "Leaf | Split"
    right: "Leaf | Split"
    gain: float
    cover: float
    threshold: float = 0.0
    missing_left: bool = False
    equal_goes_left: bool = False
    categories: Collection[int] = ()


def build_model(
    trees: Sequence[Leaf | Split],
    objective: str,
    base_score: float | Sequence[float],
    n_features: int,
    num_class: int = 0,
) -> dict[str, Any]:
    """Return the model that has these roots, as a dict that xgboost can load once saved as JSON.

    With several classes, each round has one tree for each class in turn.

    >>> stump = Split(0, Leaf(-1, cover=2), Leaf(1, cover=2), gain=4, cover=4, threshold=2.5)
    >>> model = build_model([stump], "reg:squarederror", base_score=0, n_features=1)
    >>> model["learner"]["gradient_booster"]["model"]["trees"][0]["split_conditions"]
    [2.5, -1.0, 1.0]
    """
    scores = ",".join(repr(float(score)) for score in np.ravel(base_score))
    shape = {"base_score": f"[{scores}]", "num_class": str(num_class), "num_target": "1"}
    forest = {
        "gbtree_model_param": {"num_trees": str(len(trees)), "num_parallel_tree": "1"},
        "tree_info": [index % max(num_class, 1) for index in range(len(trees))],
        "trees": [_tree(root, index, n_features) for index, root in enumerate(trees)],
    }
    learner = {
        "attributes": {},
        "learner_model_param": shape | {"num_feature": str(n_features)},
        "objective": {"name": objective, **_objective_block(objective, num_class)},
        "gradient_booster": {"name": "gbtree", "model": forest},
    }
    return {"learner": learner, "version": [3, 1, 0]}  # the first with a list of intercepts


def _objective_block(objective: str, num_class: int) -> dict[str, dict[str, str]]:
    """Return the block that xgboost's loader requires. Empty, it leaves parameters at defaults."""
    if objective.startswith("multi:"):
        return {"softmax_multiclass_param": {"num_class": str(num_class)}}
    blocks = {
        "count:poisson": "poisson_regression_param",
        "reg:tweedie": "tweedie_regression_param",
    }
    return {blocks.get(objective, "reg_loss_param"): {}}


def _tree(root: Leaf | Split, index: int, n_features: int) -> dict[str, Any]:
    """Number the nodes level by level, so that siblings have consecutive ids."""
    nodes, parents, rows = [root], [_NO_PARENT], []
    sets: dict[str, list[int]] = {name: [] for name in _SETS}
    for number, node in enumerate(nodes):  # the list grows meanwhile
        rows.append(_fields(node, len(nodes)))
        if isinstance(node, Split):
            nodes += [node.left, node.right]
            parents += [number, number]
            if len(node.categories):
                sets["categories_nodes"].append(number)
                sets["categories_segments"].append(len(sets["categories"]))
                sets["categories_sizes"].append(len(node.categories))
                sets["categories"] += sorted(map(int, node.categories))
    sizes = {"num_nodes": len(nodes), "num_feature": n_features, "size_leaf_vector": 1}
    tree_param = {name: str(size) for name, size in sizes.items()}
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return {"id": index, "tree_param": tree_param, "parents": parents, **columns, **sets}


def _fields(node: Leaf | Split, next_id: int) -> dict[str, float]:
    """Return a node's entry in each of a tree's arrays."""
    split = node if isinstance(node, Split) else None
    return {
        "left_children": next_id if split else LEAF,
        "right_children": next_id + 1 if split else LEAF,
        "split_indices": int(split.feature) if split else 0,
        "split_conditions": _threshold(node) if isinstance(node, Split) else float(node.value),
        "split_type": int(len(split.categories) > 0) if split else 0,
        "default_left": int(split.missing_left) if split else 0,
        "loss_changes": float(split.gain) if split else 0.0,
        "sum_hessian": float(node.cover),
        "base_weights": 0.0,
    }


def _threshold(split: Split) -> float:
    """Return the least float32 that goes right, which parts float32 values as the split does."""
    largest = float(np.finfo(np.float32).max)
    nearest = np.float32(np.clip(split.threshold, -largest, largest))
    goes_left = (
        split.equal_goes_left
        if float(nearest) == split.threshold
        else float(nearest) < split.threshold
    )
    with np.errstate(over="ignore"):
        return float(np.nextafter(nearest, np.float32(np.inf)) if goes_left else nearest)
