"""The state of a growing tree.

A node is an index into several arrays: `nodes` has what the model will store, `sums` what only
training needs, and `splits` the best split that was found. Nodes are numbered as they are made, so
siblings are neighbours and the left one is odd. A node's rows are one range of `rows`.

Sums of gradients are float64 and everything stored in a model is float32, as in xgboost.
"""

from typing import Any

import numpy as np

from veriboost.kernels.bitsets import count_words
from veriboost.native.kernel import inlined
from veriboost.native.layout import Record, aligned_empty, struct
from veriboost.native.primitives import Vector, convert, load

NO_NODE = -1
DELETED = 2**31 - 1  # the `feature` of a pruned node, which keeps its place in the array
NO_THRESHOLD = np.float32(1e-45)  # what xgboost stores at a categorical split and a vector leaf

MOST_NEW_NODES = 512  # that one step of hist or approx makes
ROWS_AHEAD = 48  # below the root, rows lie scattered and must be asked for early

# The kinds of phase in a step. A serial phase has one task, and sets the counts of later ones.
SERIAL, BUILD, SCAN_BINS, SEARCH, DIVIDE, GATHER = range(6)

# A node as a model holds it.
NODE = struct(
    left=np.int32,  # NO_NODE at a leaf; the right child is always left + 1
    parent=np.int32,  # NO_NODE at the root
    feature=np.int32,
    value=np.float32,  # the threshold, or a leaf's output: the file's split_conditions
    base_weight=np.float32,
    gain=np.float32,
    cover=np.float32,
    default_left=np.uint8,
    categorical=np.uint8,
    categories_start=np.int32,  # this split's range of the tree's categories
    categories_stop=np.int32,
)

# The parameters, already rounded to float32, and the dialect's rules under their own names.
RULES = struct(
    reg_lambda=np.float64,
    reg_alpha=np.float64,
    max_delta_step=np.float64,
    min_child_weight=np.float64,
    min_scanned_hessian=np.float64,  # of the side that a scan has added up
    min_other_hessian=np.float64,
    min_split_hessian=np.float64,  # a lighter node has no two children that are heavy enough
    screening_alpha=np.float64,  # no more than the L1 penalty that scores really include
    absolute_floor=np.float64,  # a gain must exceed this,
    relative_floor=np.float64,  # and this share of the node's own score
    gamma=np.float32,
    eta=np.float32,
    colsample_bytree=np.float32,
    colsample_bylevel=np.float32,
    colsample_bynode=np.float32,
    max_depth=np.int64,
    max_leaves=np.int64,
    max_step=np.int64,  # how many nodes may split at once
    max_cat_to_onehot=np.int64,
    max_cat_threshold=np.int64,
    exact=np.bool_,
    lossguide=np.bool_,
    adds_in_order=np.bool_,
    monotone=np.bool_,
    interactions=np.bool_,
    samples_nodes=np.bool_,  # whether nodes of one tree can differ in their features
    float32_scores=np.bool_,
    float64_scores=np.bool_,
    zeroes_light_nodes=np.bool_,
    skips_light_siblings=np.bool_,
    stops_at_empty_step=np.bool_,
    shrinks_base_weights=np.bool_,
    midpoint_by_difference=np.bool_,
    sorts_categories_by_ratio=np.bool_,
    lasting_column_generator=np.bool_,
    root_features_limited_by_rows=np.bool_,
)

# A candidate split, with the sums of its two sides.
SPLIT = struct(
    left_g=np.float64,
    left_h=np.float64,
    right_g=np.float64,
    right_h=np.float64,
    gain=np.float32,  # 0 if there is no split
    feature=np.int32,
    threshold=np.float32,
    boundary=np.int32,  # bins, or keys of column entries, go left if they are below it
    start=np.int32,  # the node's range of the feature's column block
    stop=np.int32,
    default_left=np.bool_,
    categorical=np.bool_,
)

# What training knows about a node.
SUMS = struct(
    g=np.float64,
    h=np.float64,
    score=np.float64,  # what the children's scores must exceed
    lower=np.float32,  # monotone bounds on the weights of the children
    upper=np.float32,
    start=np.int32,  # the node's range of `rows`
    stop=np.int32,
    depth=np.int32,
    features=np.int32,  # its row of `feature_sets`
    searched=np.bool_,  # whether its best split is sought at all
    queued=np.bool_,  # whether that split may yet be made
)

# How far the tree has grown.
PROGRESS = struct(
    n_nodes=np.int64,
    first_new=np.int64,  # the nodes from here on were made by the latest step
    n_searched=np.int64,  # the nodes before this one have been searched
    n_queued=np.int64,
    n_splitting=np.int64,
    n_levels=np.int64,  # how many depths have drawn their columns
    finished=np.bool_,
    is_full=np.bool_,  # the tree needs more nodes than its arrays hold
)


class Leaves(Record):
    """What a tree's nodes hold: one weight each, or a vector. The rest of growing is the same.

    A tree is grown on `n_targets` gradients for each row, and adds to `n_outputs` margins.
    """

    def __init__(self, n_targets: int, n_outputs: int) -> None:
        self.n_targets, self.n_outputs = n_targets, n_outputs

    def add_root(self, tree: "GrowingTree", totals: np.ndarray) -> None:
        """Append the root, given each target's G and H."""
        raise NotImplementedError

    def totals(self, tree: "GrowingTree", node: int, target: int) -> tuple[float, float]:
        """Return one target's G and H in a node."""
        raise NotImplementedError

    def open(self, tree: "GrowingTree", node: int) -> None:
        """Give a new node its monotone bounds and its score."""
        raise NotImplementedError

    def update_best_split(
        self, tree: "GrowingTree", at: Any, sums: np.ndarray, count: int, scanned_is_left: bool
    ) -> int:
        """Do `best_split.update_best_split`, on a row of `sums` for each target."""
        raise NotImplementedError

    def found_by_threads(self) -> list[np.ndarray]:
        """Return the arrays of its own that go with the tree's `best`, and are indexed alike."""
        return []

    def keep_split(self, node: int, thread: int, place: int) -> None:
        """Keep for a node what those arrays hold of its best split."""
        raise NotImplementedError

    def finish(self, tree: "GrowingTree") -> None:
        """Prune if the method does, and fill in covers, weights and leaf values."""
        raise NotImplementedError

    def value(self, tree: "GrowingTree", node: int, output: int) -> np.float32:
        """Return what a finished leaf adds to one of the tree's outputs."""
        raise NotImplementedError


class GrowingTree(Record):
    """A tree of up to `capacity` nodes. Arrays are indexed by node unless they say otherwise.

    Memory that stays unused is never touched, so a generous capacity costs nothing.
    """

    def __init__(
        self,
        rules: np.ndarray,
        leaves: Leaves,
        gradients: np.ndarray,
        monotone: np.ndarray,
        capacity: int,
        n_categories: int,
        n_threads: int,
    ) -> None:
        n_sets = 1 + capacity * rules["samples_nodes"].item()
        category_words = count_words(n_categories)
        self.rules = rules  # one RULES
        self.leaves = leaves
        self.progress = np.zeros(1, PROGRESS)
        self.task_counts = np.ones(GATHER + 1, np.int64)  # of each kind of phase, in this step
        # float32 by target: g and h of each row in turn. Under a projection the outputs' follow.
        self.target_gradients, self.gradients = gradients, gradients[0]
        self.padded_rows = aligned_empty(len(self.gradients) // 2 + ROWS_AHEAD, np.uint32)
        self.padded_rows[-ROWS_AHEAD:] = 0
        self.rows = self.padded_rows[:-ROWS_AHEAD]  # by node, and rising within each
        self.spare_rows = aligned_empty(len(self.rows), np.uint32)  # scratch for dividing them
        self.monotone = monotone  # int8 by feature
        self.feature_sets = np.empty((n_sets, count_words(len(monotone))), np.int64)  # bit sets
        self.feature_sets[0] = -1  # the tree's own: every feature, until it is sampled
        self.nodes = np.empty(capacity, NODE)
        self.sums = np.empty(capacity, SUMS)
        self.splits = np.empty(capacity, SPLIT)
        self.split_categories = np.empty((capacity, category_words), np.int64)  # those going right
        self.best = np.empty((n_threads, capacity), SPLIT)  # by thread and new node
        n_new = min(capacity, MOST_NEW_NODES)
        self.best_categories = np.empty((n_threads, n_new, category_words), np.int64)
        self.queue = np.empty(capacity, np.int64)  # a heap of the nodes that could split
        self.splitting = np.empty(capacity, np.int32)  # the nodes that the latest step split

    @inlined
    def best_of(self, node: int, thread: int) -> np.record:
        """Return the best split that one thread has found so far for a new node."""
        return self.best[thread, node - self.progress[0].first_new]

    @inlined
    def rows_of(self, node: int) -> np.ndarray:
        """Return the rows that reach a node, in rising order."""
        return self.rows[self.sums[node].start : self.sums[node].stop]

    @inlined
    def give_rows_to_children(self, node: int, n_left: int) -> None:
        """Divide a node's range of rows after its first `n_left`. Writes `sums`."""
        sums, child = self.sums[node], self.nodes[node].left
        left, right = self.sums[child], self.sums[child + 1]
        left.start, right.stop = sums.start, sums.stop
        left.stop = right.start = sums.start + n_left


@inlined
def gradient_pair(gradients: np.ndarray, row: int) -> Vector:
    """Return a row's g and h, as a vector of two float64."""
    return convert(load(gradients, 2 * row, 2), np.float64)
