"""Predicting for a single row, where the wait for each node to load is what costs."""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.predicting.walking import Trees
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import struct
from veriboost.native.primitives import copy, where

# A node in a quarter of a cache line. Children count from the first node of the first tree.
HOP = struct(feature=np.int32, threshold=np.float32, left=np.int32, if_missing=np.int32)
_CATEGORICAL = -1


def compact_nodes(trees: Trees) -> np.ndarray:
    """Return every node as a hop. A leaf leads to itself, so that a walk needs no branch."""
    nodes, starts = trees.nodes, trees.node_starts
    is_leaf, hops = nodes["left"] == NO_NODE, np.empty(len(nodes), HOP)
    children = nodes["left"] + starts[:-1].repeat(np.diff(starts))
    hops["feature"] = np.where(nodes["categorical"], _CATEGORICAL, nodes["feature"]) * ~is_leaf
    hops["threshold"] = np.where(is_leaf, np.nan, nodes["value"])
    hops["left"] = np.where(is_leaf, np.arange(len(nodes)), children)
    hops["if_missing"] = hops["left"] + (~is_leaf & (nodes["default_left"] == 0))
    return hops


@inlined
def _next_place(trees: Trees, hops: np.ndarray, tree: int, place: int, row: np.ndarray) -> int:
    hop = hops[place]
    if hop.feature == _CATEGORICAL:
        node = trees.nodes[place]
        return trees.node_starts[tree] + trees.child(tree, node, row[node.feature])
    value = row[hop.feature]
    return where(value == value, hop.left + (value >= hop.threshold), hop.if_missing)


@kernel
def predict_row(
    task: int,
    thread: int,
    trees: Trees,
    hops: np.ndarray,
    given: np.ndarray,
    intercepts: np.ndarray,
    row: np.ndarray,
    places: np.ndarray,
    margins: np.ndarray,
    n_infinite: np.ndarray,
) -> None:
    """Write the margins of a float64 row, and how many of its values no float32 can hold.

    All the trees take one step before any takes the next, so that their loads overlap.
    """
    count = 0
    for feature in range(len(row)):
        row[feature] = given[feature]
        count += abs(row[feature]) == np.float32(np.inf)
    n_infinite[0] = count
    copy(trees.node_starts[: len(places)], places)
    moves = 1
    while moves:
        moves = 0
        for tree in range(len(places)):
            place = _next_place(trees, hops, tree, places[tree], row)
            moves |= place ^ places[tree]
            places[tree] = place
    copy(intercepts, margins)
    for tree in range(len(places)):
        margins[trees.outputs[tree]] += trees.nodes[places[tree]].value
