"""Predicting for a single row, where the wait for each node to load is what costs."""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.predicting.walking import Trees
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, struct
from veriboost.native.primitives import copy

# A node in a quarter of a cache line. Children count from the first node of the first tree.
_COMPACT_NODE = struct(
    feature=np.int32, threshold=np.float32, left=np.int32, if_missing=np.uint8, categorical=np.uint8
)


def compact_nodes(trees: Trees) -> np.ndarray:
    """Return the nodes in compact form. A leaf leads to itself, so that a walk needs no branch."""
    nodes, starts = trees.nodes, trees.node_starts
    is_split, compact = nodes["left"] != NO_NODE, np.empty(len(nodes), _COMPACT_NODE)
    children = nodes["left"] + starts[:-1].repeat(np.diff(starts))
    compact["feature"] = nodes["feature"] * is_split
    compact["threshold"] = np.where(is_split, nodes["value"], np.nan)
    compact["left"] = np.where(is_split, children, np.arange(len(nodes)))
    compact["if_missing"] = is_split & (nodes["default_left"] == 0)
    compact["categorical"] = is_split & (nodes["categorical"] != 0)
    return compact


@inlined
def side_taken(trees: Trees, tree: int, place: int, node: np.record, value: np.float32) -> int:
    """Return 1 if a value goes right at the compact node of this place, and otherwise 0."""
    if node.categorical:
        return trees.child(tree, trees.nodes[place], value) - trees.nodes[place].left
    return (value >= node.threshold) | (value != value) & node.if_missing


class SingleRow(Record):
    """The buffers of one row's prediction: the row goes in `given`, and `margins` come out."""

    def __init__(self, trees: Trees, n_features: int, intercepts: np.ndarray) -> None:
        self.trees, self.nodes, self.intercepts = trees, compact_nodes(trees), intercepts
        self.given = np.empty((1, n_features))
        self.row = np.empty(n_features, np.float32)
        self.places = np.empty(len(trees.outputs), np.int64)  # by tree: where the row is
        self.margins = intercepts.copy()  # (1, outputs)
        self.n_infinite = np.zeros(1, np.int64)  # the values that no float32 can hold


@kernel
def predict_row(_task: int, _thread: int, work: SingleRow) -> None:
    """Find a row's margins. All trees take one step before any takes the next, so loads overlap.

    Writes `work`. Reference: `method.boosting.Ensemble.margin`.
    """
    trees, row, places, count = work.trees, work.row, work.places, 0
    for feature in range(len(row)):
        row[feature] = work.given[0, feature]
        count += abs(row[feature]) == np.float32(np.inf)
    work.n_infinite[0] = count
    copy(trees.node_starts[: len(places)], places)
    moves = 1
    while moves:
        moves = 0
        for tree in range(len(places)):
            place, node = places[tree], work.nodes[places[tree]]
            following = node.left + side_taken(trees, tree, place, node, row[node.feature])
            places[tree], moves = following, moves | (following ^ place)
    copy(work.intercepts, work.margins)
    for tree in range(len(places)):
        work.margins[0, trees.outputs[tree]] += trees.nodes[places[tree]].value
