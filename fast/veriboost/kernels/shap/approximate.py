"""`approx_contribs`: each step of a row's path credits its change in the mean to the feature."""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.predicting.walking import Trees
from veriboost.kernels.shap.blocks import Algorithm, Block
from veriboost.kernels.shap.planning import Plan
from veriboost.native.kernel import inlined
from veriboost.native.layout import struct
from veriboost.native.primitives import local, view

_WALKERS = 32  # rows that step together, so that none waits for its own previous step
# A node in a quarter of a cache line. Children count from the first node of the first tree.
_COMPACT_NODE = struct(
    feature=np.int32, threshold=np.float32, left=np.int32, if_missing=np.uint8, categorical=np.uint8
)


def _compact_nodes(trees: Trees) -> np.ndarray:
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
def _side_taken(trees: Trees, tree: int, place: int, node: np.record, value: np.float32) -> int:
    """Return 1 if a value goes right at the compact node of this place, and otherwise 0."""
    if node.categorical:
        return trees.child(tree, trees.nodes[place], value) - trees.nodes[place].left
    return (value >= node.threshold) | (value != value) & node.if_missing


class AlongPaths(Algorithm):
    """Saabas's approximation. A leaf leads to itself, and changes nothing."""

    @np.errstate(invalid="ignore", over="ignore")
    def __init__(self, plan: Plan) -> None:
        self.nodes, means = _compact_nodes(plan.trees), plan.edges["mean"]
        self.nodes["feature"] = plan.columns[self.nodes["feature"]].clip(0)
        (splits,) = np.nonzero(self.nodes["left"] != np.arange(len(means)))
        self.changes = np.zeros((len(means), 2), np.float32)  # on going left and on going right
        children = self.nodes["left"][splits, None] + np.arange(2)
        self.changes[splits] = means[children] - means[splits, None]

    @inlined
    def credit(self, plan: Plan, tree: int, block: Block) -> None:
        """Walk the block's rows down one tree. Writes `block.shares`."""
        nodes, changes = self.nodes, view(self.changes, np.float32)
        root, places = plan.trees.node_starts[tree], local(np.int32, _WALKERS)
        for start in range(0, block.n_rows, _WALKERS):
            n_walkers = min(_WALKERS, block.n_rows - start)
            for i in range(n_walkers):
                places[i] = root
            moves = nodes[root].left - root
            while moves:
                moves = 0
                for i in range(n_walkers):
                    place = places[i]
                    column, left = nodes[place].feature, nodes[place].left
                    value = block.values[column, start + i]
                    side = _side_taken(plan.trees, tree, place, nodes[place], value)
                    block.shares[column, start + i] += changes[2 * place + side]
                    places[i] = left + side
                    moves |= nodes[left + side].left - (left + side)
