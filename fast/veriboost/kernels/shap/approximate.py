"""`approx_contribs`: each step of a row's path credits its change in the mean to the feature."""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.shap.blocks import Block, Method
from veriboost.kernels.shap.planning import Plan
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import struct

WALKERS = 32  # rows that step together, so that none waits for its own previous step

# A node, small enough for deep trees to stay in cache. A leaf leads to itself, and changes nothing.
STEP = struct(
    column=np.int32,
    threshold=np.float32,
    left=np.int32,
    missing_goes_right=np.uint8,
    categorical=np.uint8,
)


class AlongPaths(Method):
    steps: np.ndarray  # STEP, beside the nodes
    changes: np.ndarray  # in the mean: two for each node, on going left and on going right
    places: np.ndarray  # each thread's walkers

    @inlined
    def credit(self, plan: Plan, tree: int, block: Block) -> None:
        first, places = plan.trees.node_starts[tree], self.places[block.thread]
        steps, changes = self.steps[first:], self.changes[2 * first :]
        for start in range(0, block.n_rows, WALKERS):
            n_walkers = min(WALKERS, block.n_rows - start)
            for i in range(n_walkers):
                places[i] = 0
            moves = steps[0].left
            while moves:
                moves = 0
                for i in range(n_walkers):
                    node = places[i]
                    step = steps[node]
                    column, left = step.column, step.left
                    value = block.values[column, start + i]
                    side = (value >= step.threshold) | (value != value) & step.missing_goes_right
                    if step.categorical:
                        side = plan.trees.child(tree, plan.trees.nodes[first + node], value) - left
                    block.shares[column, start + i] += changes[2 * node + side]
                    places[i] = left + side
                    moves |= steps[left + side].left - (left + side)


@kernel
def plan_steps(tree: int, thread: int, plan: Plan, steps: np.ndarray, changes: np.ndarray) -> None:
    """Fill a tree's steps and changes, which start as zeros."""
    first, nodes, edges = (
        plan.trees.node_starts[tree],
        plan.trees.nodes_of(tree),
        plan.edges_of(tree),
    )
    for i in range(len(nodes)):
        node, step = nodes[i], steps[first + i]
        if node.left == NO_NODE:
            step.left, step.threshold = i, np.nan
            continue
        step.column, step.threshold, step.left = edges[node.left].column, node.value, node.left
        step.missing_goes_right, step.categorical = node.default_left == 0, node.categorical
        for side in range(2):
            changes[2 * (first + i) + side] = edges[node.left + side].mean - edges[i].mean
