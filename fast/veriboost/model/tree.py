"""One tree, as growers write it and the predictor reads it."""

from typing import NamedTuple

import numpy as np

NO_NODE = -1
DELETED = 2**31 - 1  # the `feature` of a pruned node, which keeps its place in the array

NODE = np.dtype(
    [
        ("left", np.int32),  # NO_NODE at a leaf; the right child is always left + 1
        ("parent", np.int32),  # NO_NODE at the root
        ("feature", np.int32),
        ("value", np.float32),  # the threshold, or a leaf's output: the file's split_conditions
        ("base_weight", np.float32),
        ("gain", np.float32),
        ("cover", np.float32),
        ("default_left", np.uint8),
        ("categorical", np.uint8),
        ("categories_start", np.int32),  # this split's stretch of Tree.categories
        ("categories_stop", np.int32),
    ],
    align=True,
)


class Tree(NamedTuple):
    """Nodes by id, root first. Never changed once made."""

    nodes: np.ndarray  # NODE
    categories: np.ndarray  # int32: for each categorical split, the rising codes that go right
    output: int  # which margin it adds to
