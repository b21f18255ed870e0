"""One tree of either kind, as growers write it and the predictor reads it."""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.growing.state import DELETED, NO_NODE, NO_THRESHOLD, NODE

__all__ = ["DELETED", "NODE", "NO_NODE", "NO_THRESHOLD", "AnyTree", "Tree", "VectorTree"]


class Tree(NamedTuple):
    """A finished tree: its nodes by id, root first. It is never changed."""

    nodes: np.ndarray  # NODE
    categories: np.ndarray  # int32: for each categorical split, the rising codes that go right
    output: int  # which margin it adds to

    def per_output(self) -> "list[Tree]":
        return [self]


class VectorTree(NamedTuple):
    """A tree whose leaves hold a value for every output."""

    nodes: np.ndarray
    categories: np.ndarray
    leaf_values: np.ndarray  # float32 (nodes, outputs); zero at a split
    base_weights: np.ndarray  # float32 (nodes, targets), which are fewer after a projection
    output: int = 0

    def per_output(self) -> list[Tree]:
        """Ordinary trees that together predict the same."""
        leaves = self.nodes["left"] == NO_NODE
        trees = []
        for output, values in enumerate(self.leaf_values.T):
            nodes = self.nodes.copy()
            nodes["value"][leaves] = values[leaves]
            trees.append(Tree(nodes, self.categories, output))
        return trees


AnyTree = Tree | VectorTree
