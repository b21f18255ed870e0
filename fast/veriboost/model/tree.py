"""One tree, as growers write it and the predictor reads it."""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.growing.state import DELETED, NO_NODE, NODE

__all__ = ["DELETED", "NODE", "NO_NODE", "Tree"]


class Tree(NamedTuple):
    """A finished tree: its nodes by id, root first. It is never changed."""

    nodes: np.ndarray  # NODE
    categories: np.ndarray  # int32: for each categorical split, the rising codes that go right
    output: int  # which margin it adds to
