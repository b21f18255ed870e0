"""Predicting for a single row, where the wait for each node to load is what costs.

Values and thresholds become *keys*, which are integers in the same order. The row has two *slots*
for each feature. A missing value has the last key in the one and 0 in the other, so one comparison
sends it right or left. A leaf reads a slot that is always 0 and has itself on its left, so that a
walk needs no branch.
"""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.predicting.walking import Trees
from veriboost.kernels.sorting import key_of
from veriboost.native.kernel import Job, inlined, kernel
from veriboost.native.layout import Record, struct
from veriboost.native.primitives import copy, local, reinterpret, run_task, view, where

_WALKERS = 8  # trees that are walked in step, each in a register
_MIDDLE_KEY, _LAST_KEY = 2**31, 2**32 - 1
# A row goes right if its key exceeds the node's. A leaf has the bits of its output there instead.
# Children count from the first node of the first tree.
_COMPACT_NODE = struct(slot=np.uint32, key=np.uint32, left=np.uint32)
# The words through which a call says what it wants, and learns whether the row was bad.
FIRST_TREE, STOP_TREE, TRANSFORMS, N_INFINITE = range(4)


class CompactTrees(Record):
    """Trees in few bytes, to stay in cache. `compact_trees` fills it in."""

    def __init__(self, trees: Trees, n_features: int) -> None:
        self.trees, self.leaf_slot = trees, 2 * n_features
        self.nodes = np.empty(len(trees.nodes), _COMPACT_NODE)
        self.roots = np.zeros(len(trees.outputs) + _WALKERS, np.uint32)  # spare walkers take tree 0
        self.depths = np.zeros(len(trees.outputs), np.int32)  # the most of any walker from here on
        self.is_categorical = np.zeros(len(trees.outputs), np.uint8)
        self.scratch = np.zeros(np.diff(trees.node_starts).max(initial=0), np.int32)


@kernel
def compact_trees(_task: int, _thread: int, compact: CompactTrees) -> None:
    """Rewrite every tree, and find its depth. Writes `compact`."""
    depths = compact.scratch
    for tree in range(len(compact.depths)):
        nodes, first, deepest = compact.trees.nodes_of(tree), compact.trees.node_starts[tree], 0
        for i in range(len(nodes)):
            node, own = nodes[i], compact.nodes[first + i]
            own.slot, own.left = compact.leaf_slot, first + i
            own.key = reinterpret(node.value, np.uint32)
            if node.left != NO_NODE:
                own.slot, own.left = 2 * node.feature + node.default_left, first + node.left
                own.key = _MIDDLE_KEY + key_of(node.value) - 1
                depths[node.left] = depths[node.left + 1] = depths[i] + 1
                deepest = max(deepest, depths[i] + 1)
                compact.is_categorical[tree] |= node.categorical
        compact.roots[tree] = first
        for earlier in range(max(tree + 1 - _WALKERS, 0), tree + 1):
            compact.depths[earlier] = max(compact.depths[earlier], deepest)


class SingleRow(Record):
    """The buffers of one row's prediction: the row goes in `given`, and `margins` come out.

    `transform` turns those margins into predictions, in place.
    """

    def __init__(
        self,
        compact: CompactTrees,
        intercepts: np.ndarray,
        margins: np.ndarray,
        transform: Job | None,
    ) -> None:
        self.compact, self.intercepts, self.margins = compact, intercepts, margins
        self.given = np.empty((1, compact.leaf_slot // 2))
        self.slots = np.zeros(compact.leaf_slot + 1, np.uint32)
        self.leaves = np.empty(len(compact.roots), np.float32)  # by tree
        self.categorical_trees = compact.is_categorical.nonzero()[0]
        self.words = np.zeros(N_INFINITE + 1, np.int64)
        self.entry, self.arguments = (transform.entry, transform.arguments) if transform else (0, 0)


@kernel
def predict_row(_task: int, _thread: int, work: SingleRow) -> None:
    """Find a row's margins in a range of trees, and transform them if that is wanted.

    Writes `work`. Reference: `method.boosting.Ensemble.margin`.
    """
    words, row = work.words, work.given[0]
    first, stop = words[FIRST_TREE], words[STOP_TREE]
    words[N_INFINITE] = _fill_slots(row, work.slots)
    for tree in range(first, stop, _WALKERS):
        _walk_in_step(work.compact, tree, work.slots, view(work.leaves, np.uint32))
    for i in range(len(work.categorical_trees)):  # keys cannot answer their questions
        tree = work.categorical_trees[i]
        if first <= tree < stop:
            work.leaves[tree] = _walk_alone(work.compact.trees, tree, row)
    _add_leaves(work, first, stop)
    if words[TRANSFORMS] and work.entry and run_task(work.entry, work.arguments, 0, 0):
        raise IndexError


@inlined
def _fill_slots(row: np.ndarray, slots: np.ndarray) -> int:
    """Find a row's keys, and count its values that no float32 can hold. Writes `slots`."""
    n_infinite = 0
    for feature in range(len(row)):
        value = np.float32(row[feature])
        slots[2 * feature] = where(value == value, _MIDDLE_KEY + key_of(value), _LAST_KEY)
        slots[2 * feature + 1] = where(value == value, _MIDDLE_KEY + key_of(value), 0)
        n_infinite += abs(value) == np.float32(np.inf)
    return n_infinite


@inlined
def _walk_in_step(compact: CompactTrees, first: int, slots: np.ndarray, leaves: np.ndarray) -> None:
    """Walk some trees from `first` on. All take one step before any takes the next.

    Writes the bits of their outputs to `leaves`.
    """
    places = local(np.int64, _WALKERS)
    for i in range(_WALKERS):
        places[i] = compact.roots[first + i]
    for _ in range(compact.depths[first]):
        for i in range(_WALKERS):
            node = compact.nodes[places[i]]
            places[i] = node.left + (slots[node.slot] > node.key)
    for i in range(_WALKERS):
        leaves[first + i] = compact.nodes[places[i]].key


@inlined
def _walk_alone(trees: Trees, tree: int, row: np.ndarray) -> np.float32:
    """Return the output of one tree. Reference: `method.tree.find_leaf`."""
    nodes = trees.nodes_of(tree)
    node = nodes[0]
    while node.left != NO_NODE:
        node = nodes[trees.child(tree, node, np.float32(row[node.feature]))]
    return node.value


@inlined
def _add_leaves(work: SingleRow, first: int, stop: int) -> None:
    """Add up the intercepts and the leaves of a range of trees. Writes `work.margins`."""
    margins, outputs = work.margins[0], work.compact.trees.outputs
    if len(margins) == 1:  # one sum can stay in a register
        total = work.intercepts[0, 0]
        for tree in range(first, stop):
            total += work.leaves[tree]
        margins[0] = total
    else:
        copy(work.intercepts, work.margins)
        for tree in range(first, stop):
            margins[outputs[tree]] += work.leaves[tree]
