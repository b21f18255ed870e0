"""`approx_contribs`: each step of a row's path credits its change in the mean to the feature."""

import numpy as np

from veriboost.kernels.predicting.single_row import compact_nodes, side_taken
from veriboost.kernels.shap.blocks import Algorithm, Block
from veriboost.kernels.shap.planning import Plan
from veriboost.native.kernel import inlined
from veriboost.native.primitives import local, view

_WALKERS = 32  # rows that step together, so that none waits for its own previous step


class AlongPaths(Algorithm):
    """Saabas's approximation. A leaf leads to itself, and changes nothing."""

    @np.errstate(invalid="ignore", over="ignore")
    def __init__(self, plan: Plan) -> None:
        self.nodes, means = compact_nodes(plan.trees), plan.edges["mean"]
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
                    side = side_taken(plan.trees, tree, place, nodes[place], value)
                    block.shares[column, start + i] += changes[2 * place + side]
                    places[i] = left + side
                    moves |= nodes[left + side].left - (left + side)
