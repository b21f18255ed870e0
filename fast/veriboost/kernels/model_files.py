"""Reading a model file's trees. Nothing in the file is trusted, so every index is checked here."""

from typing import Any

import numpy as np

from veriboost.kernels.growing.state import DELETED, NO_NODE
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import struct
from veriboost.native.primitives import copy

# A stretch of a UBJSON object: some fixed bytes, which the first object has from `start` to `stop`,
# and then nothing, an integer, or a count and that many items of `item_size` bytes.
STEP = struct(start=np.int64, stop=np.int64, item_size=np.int64)
NOTHING, INTEGER = -1, 0
# Where one object's step ends, and its count or its integer.
FOUND = struct(end=np.int64, number=np.int64)

SOUND, OUTSIDE, CIRCULAR, APART, UNKNOWN_FEATURE, TWO_PARENTS, NO_PARENT = range(7)

_INT8, _INT16, _INT32, _INT64 = b"iIlL"
_UNLIKE = -1


@inlined
def _width(marker: int) -> int:
    """Return how many bytes a signed integer of this type has, or 0 for any other type."""
    return (
        (marker == _INT8) + 2 * (marker == _INT16) + 4 * (marker == _INT32) + 8 * (marker == _INT64)
    )


@inlined
def _take_step(raw: np.ndarray, at: int, step: Any, found: Any) -> int:
    """Return where the step ends, or _UNLIKE. Writes `found`."""
    if step.stop - step.start >= len(raw) - at:  # at least a bracket follows
        return _UNLIKE
    for place in range(step.start, step.stop):
        if raw[at] != raw[place]:
            return _UNLIKE
        at += 1
    if step.item_size != NOTHING:
        width = _width(raw[at])
        if not 0 < width < len(raw) - at:
            return _UNLIKE
        number = (raw[at + 1] ^ 128) - 128  # the first byte has the sign
        for place in range(at + 2, at + 1 + width):
            number = number << 8 | raw[place]
        found.number, at = number, at + 1 + width
        if step.item_size != INTEGER:
            if not (0 <= number <= len(raw) and number * step.item_size <= len(raw) - at):
                return _UNLIKE
            at += number * step.item_size
    found.end = at
    return at


@kernel
def follow_steps(
    _task: int, _thread: int, raw: np.ndarray, steps: np.ndarray, found: np.ndarray
) -> None:
    """Take the first object's steps through each object of a list, until one is unlike it.

    Writes `found`, which has a row for each object.
    """
    at = steps[0].start
    for row in range(len(found)):
        for index in range(len(steps)):
            at = _take_step(raw, at, steps[index], found[row, index])
            if at == _UNLIKE:
                return


@kernel
def join_spans(
    _task: int,
    _thread: int,
    raw: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    joined: np.ndarray,
) -> None:
    """Copy these spans of bytes end to end. Writes `joined`."""
    at = 0
    for index in range(len(starts)):
        copy(raw[starts[index] : stops[index]], joined[at:])
        at += stops[index] - starts[index]


@inlined
def _link_split(tree: np.ndarray, node: int, right: int, n_features: int) -> tuple[int, int]:
    """Give a split's children their parent. Return a fault and its node. Writes `tree`."""
    left = tree[node].left
    if not (0 <= left < len(tree) and 0 <= right < len(tree)):
        return OUTSIDE, node
    if left <= node or right <= node:  # with children after their parent, no cycle can be
        return CIRCULAR, node
    if right != left + 1:
        return APART, node
    if not 0 <= tree[node].feature < n_features:
        return UNKNOWN_FEATURE, node
    for child in (left, right):
        if tree[child].parent != NO_NODE:
            return TWO_PARENTS, child
        tree[child].parent = node
    return SOUND, node


@kernel
def link_nodes(
    _task: int,
    _thread: int,
    nodes: np.ndarray,
    starts: np.ndarray,
    right: np.ndarray,
    stored_parents: np.ndarray,
    n_features: int,
    fault: np.ndarray,
) -> None:
    """Check trees that lie end to end, and give each node its parent, which must start as NO_NODE.

    Writes `nodes`, and in `fault` the first fault and its place.
    """
    for index in range(len(starts) - 1):
        root = starts[index]
        tree = nodes[root : starts[index + 1]]
        for node in range(len(tree)):
            this, problem, culprit = tree[node], SOUND, node
            is_orphan = node > 0 and this.parent == NO_NODE
            if this.left != NO_NODE:
                problem, culprit = _link_split(tree, node, right[root + node], n_features)
            if is_orphan:
                this.parent = min(stored_parents[root + node], len(tree) - 1)
                if problem == SOUND and this.feature != DELETED:
                    problem = NO_PARENT
            elif not 0 <= this.feature < n_features:  # otherwise a pruned split keeps its own
                this.feature = 0
            if problem != SOUND:
                fault[0], fault[1] = problem, root + culprit
                return
