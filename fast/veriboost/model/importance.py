"""How much a model relies on each feature."""

import numpy as np

from veriboost.model.ensemble import Model
from veriboost.model.tree import NO_NODE, NODE
from veriboost.settings.values import one_of

KINDS = ("weight", "gain", "cover", "total_gain", "total_cover")


def importances(model: Model, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The features that are split on, and the float32 score of each."""
    kind = one_of("importance_type", kind, KINDS)
    # Joining bytes skips numpy's slow comparison of one structured type per tree.
    nodes = np.frombuffer(b"".join([tree.nodes.tobytes() for tree in model.trees]), NODE)
    splits = _splits_in_order(nodes["left"], np.array([len(t.nodes) for t in model.trees], int))
    features = nodes["feature"][splits]
    counts = np.bincount(features).astype(np.float32)
    used = np.flatnonzero(counts)
    if kind == "weight":
        return used, counts[used]
    totals = np.zeros_like(counts)
    np.add.at(totals, features, nodes[kind.removeprefix("total_")][splits])
    return used, totals[used] if kind.startswith("total_") else totals[used] / counts[used]


def _splits_in_order(left: np.ndarray, tree_sizes: np.ndarray) -> np.ndarray:
    """The splits of trees laid end to end, in the order that xgboost adds up their scores.

    That is tree by tree and depth first, with the right branch before the left.
    """
    roots = tree_sizes.cumsum() - tree_sizes
    is_split, left = left != NO_NODE, left + roots.repeat(tree_sizes)
    levels, level = [], roots
    while len(level := level[is_split[level]]):
        levels.append(level)
        level = np.concatenate([left[level], left[level] + 1])
    n_splits = np.zeros(len(left), int)  # in the branch that starts at each node
    for level in reversed(levels):
        n_splits[level] = 1 + n_splits[left[level]] + n_splits[left[level] + 1]
    places = np.zeros(len(left), int)
    places[roots] = n_splits[roots].cumsum() - n_splits[roots]
    order = np.empty(n_splits[roots].sum(), int)
    for level in levels:
        order[places[level]] = level
        places[left[level] + 1] = places[level] + 1
        places[left[level]] = places[level] + 1 + n_splits[left[level] + 1]
    return order
