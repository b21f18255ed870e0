"""Predicting for a single row, where the wait for each node to load is what costs."""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.predicting.walking import Trees
from veriboost.native.kernel import kernel
from veriboost.native.primitives import copy, where


@kernel
def predict_row(
    task: int,
    thread: int,
    trees: Trees,
    row: np.ndarray,
    intercepts: np.ndarray,
    places: np.ndarray,
    active: np.ndarray,
    margins: np.ndarray,
    n_infinite: np.ndarray,
) -> None:
    """Write the margins of a float64 row, and how many of its values no float32 can hold.

    All the trees take one step before any takes the next, so that their loads overlap.
    """
    count = 0
    for feature in range(len(row)):
        count += abs(np.float32(row[feature])) == np.float32(np.inf)
    n_infinite[0] = count
    n_active = len(active)
    for tree in range(n_active):
        places[tree], active[tree] = trees.node_starts[tree], tree
    while n_active:
        n_kept = 0
        for i in range(n_active):
            tree = active[i]
            node = trees.nodes[places[tree]]
            child = trees.child(tree, node, np.float32(row[node.feature]))
            is_split = node.left != NO_NODE
            places[tree] = where(is_split, trees.node_starts[tree] + child, places[tree])
            active[n_kept] = tree
            n_kept += is_split
        n_active = n_kept
    copy(intercepts, margins)
    for tree in range(len(places)):
        margins[trees.outputs[tree]] += trees.nodes[places[tree]].value
