"""Adding up each feature's splits."""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.native.kernel import kernel
from veriboost.native.layout import struct

TOTALS = struct(weight=np.int64, gain=np.float32, cover=np.float32)


@kernel
def add_splits(
    _task: int,
    _thread: int,
    nodes: np.ndarray,
    roots: np.ndarray,
    waiting: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add in xgboost's order: tree by tree and depth first, with the right branch before the left.

    Writes `totals`, and `waiting`, a stack of splits with room for the largest tree's nodes.
    """
    for tree in range(len(roots)):
        root = roots[tree]
        waiting[0] = root
        n_waiting = np.int64(nodes[root].left != NO_NODE)
        while n_waiting:
            n_waiting -= 1
            split = nodes[waiting[n_waiting]]
            total = totals[split.feature]
            total.weight += 1
            total.gain += split.gain
            total.cover += split.cover
            for side in range(2):  # a leaf is pushed too, and overwritten, which saves a branch
                child = root + split.left + side
                waiting[n_waiting] = child
                n_waiting += nodes[child].left != NO_NODE
