"""What SHAP needs to know about the trees, whatever the rows.

A column is a feature that some split uses. An edge has the id of the node that it leads to.
"""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.predicting.walking import Trees
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, struct

EDGE = struct(
    mean=np.float64,  # of the leaves below, by cover
    column=np.int32,  # of the split that the edge leaves
    level=np.int32,  # 1 just below the root
    earlier=np.int32,  # the level of the nearest edge above that has the same column, or 0
    n_columns=np.int32,  # how many different ones there are from the root to here
    fraction=np.float32,  # of the split's cover that takes this edge
    earlier_share=np.float32,  # the product of the fractions of this column's edges above
)


class Plan(Record):
    """The trees, their edges and the features that they use. `plan_tree` fills in the edges."""

    def __init__(self, trees: Trees, n_features: int) -> None:
        self.trees, self.edges = trees, np.zeros(len(trees.nodes), EDGE)  # beside the nodes
        used = trees.nodes["feature"][trees.nodes["left"] != NO_NODE]
        self.features = np.unique(used).astype(int)  # by column
        self.columns = np.full(n_features, -1, np.int32)  # by feature; -1 if it has none
        self.columns[self.features] = np.arange(len(self.features))

    @inlined
    def edges_of(self, tree: int) -> np.ndarray:
        """Return the edges from one tree's root on."""
        return self.edges[self.trees.node_starts[tree] :]


@kernel
def plan_tree(tree: int, thread: int, plan: Plan) -> None:
    """Work out a tree's edges, going by every node's coming after its parent.

    Writes `plan.edges`.
    """
    nodes, edges = plan.trees.nodes_of(tree), plan.edges_of(tree)
    for split in range(len(nodes)):
        node = nodes[split]
        if node.left == NO_NODE:
            continue
        column, above = plan.columns[node.feature], split
        while above and edges[above].column != column:
            above = nodes[above].parent
        for child in range(node.left, node.left + 2):
            edge, earlier = edges[child], edges[above]
            edge.column, edge.level, edge.earlier = column, edges[split].level + 1, earlier.level
            edge.n_columns = edges[split].n_columns + (above == 0)
            edge.fraction = nodes[child].cover / node.cover if node.cover > 0 else 0.5
            edge.earlier_share = earlier.earlier_share * earlier.fraction if above else 1.0
    for i in range(len(nodes) - 1, -1, -1):
        if nodes[i].left == NO_NODE:
            edges[i].mean = nodes[i].value
        else:
            left, right = edges[nodes[i].left], edges[nodes[i].left + 1]
            edges[i].mean = left.fraction * left.mean + right.fraction * right.mean


@kernel
def mark_pairs(tree: int, thread: int, plan: Plan, meet: np.ndarray) -> None:
    """Mark each column that the tree splits on, against those of the splits above.

    Writes `meet`.
    """
    nodes, edges = plan.trees.nodes_of(tree), plan.edges_of(tree)
    for split in range(len(nodes)):
        above = split if nodes[split].left != NO_NODE else 0
        while above:
            meet[plan.columns[nodes[split].feature], edges[above].column] = True
            above = nodes[above].parent
