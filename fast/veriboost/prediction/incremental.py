"""Keeping the margins of a small evaluation set up to date, round by round."""

from collections.abc import Sequence

import numpy as np

from veriboost.data.dataset import Features
from veriboost.data.reading import read_rows
from veriboost.kernels.predicting.walking import Trees, walk_margins
from veriboost.model.tree import NODE, Tree

# Up to this many walks from a root to a leaf, making a Forest takes longer than the walks.
MOST_WALKS = 4096


class IncrementalPredictor:
    """A kernel bound once, to buffers that each round's trees are copied into."""

    def __init__(self, features: Features, margins: np.ndarray) -> None:
        self._rows, self._margins = read_rows(features), margins
        self._trees = _buffers_for(0, 0, 0)

    def add(self, trees: Sequence[Tree]) -> None:
        nodes = b"".join([tree.nodes.tobytes() for tree in trees])
        n_codes = sum([len(tree.categories) for tree in trees])
        buffers = self._trees
        if (
            len(trees) != len(buffers.outputs)
            or len(nodes) > buffers.nodes.nbytes
            or n_codes > len(buffers.categories)
        ):
            buffers = self._trees = _buffers_for(
                len(trees), 2 * len(nodes) // NODE.itemsize, 2 * n_codes
            )
            self._node_bytes = buffers.nodes.view(np.uint8).data
            self._job = walk_margins(1, buffers, self._rows, self._margins)
        self._node_bytes[: len(nodes)] = nodes
        first_node = first_code = 0
        for index, tree in enumerate(trees):
            buffers.categories[first_code : first_code + len(tree.categories)] = tree.categories
            first_node, first_code = first_node + len(tree.nodes), first_code + len(tree.categories)
            buffers.node_starts[index + 1], buffers.category_starts[index + 1] = (
                first_node,
                first_code,
            )
            buffers.outputs[index] = tree.output
        self._job.run()


def _buffers_for(n_trees: int, n_nodes: int, n_codes: int) -> Trees:
    return Trees(
        nodes=np.empty(n_nodes, NODE),
        node_starts=np.zeros(n_trees + 1, np.int64),
        categories=np.empty(n_codes, np.int32),
        category_starts=np.zeros(n_trees + 1, np.int64),
        outputs=np.empty(n_trees, np.int64),
    )
