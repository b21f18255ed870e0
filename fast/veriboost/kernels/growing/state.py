"""What is known while a tree grows.

Sums of gradients are float64 and everything stored in a model is float32, as in xgboost.
"""

import numpy as np

from veriboost.native.kernel import inlined
from veriboost.native.layout import Record, struct

NO_NODE = -1
DELETED = 2**31 - 1  # the `feature` of a pruned node, which keeps its place in the array

# The kinds of phase in a step. A serial phase has one task, and sets the counts of later ones.
SERIAL, BUILD, REDUCE, SEARCH, DIVIDE, GATHER = range(6)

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
    categories_start=np.int32,  # this split's stretch of the tree's categories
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
    monotone=np.bool_,
    interactions=np.bool_,
    float32_scores=np.bool_,
    float64_scores=np.bool_,
    zeroes_light_nodes=np.bool_,
    skips_light_siblings=np.bool_,
    stops_at_empty_step=np.bool_,
    shrinks_base_weights=np.bool_,
    midpoint_by_difference=np.bool_,
    sorts_categories_by_ratio=np.bool_,
    lasting_column_generator=np.bool_,
    draws_by_division=np.bool_,
    root_features_limited_by_rows=np.bool_,
)

SPLIT = struct(
    left_g=np.float64,
    left_h=np.float64,
    right_g=np.float64,
    right_h=np.float64,
    gain=np.float32,  # 0 if there is no split
    feature=np.int32,
    threshold=np.float32,
    boundary=np.int32,  # bins, or keys of column entries, go left if they are below it
    start=np.int32,  # the node's stretch of the feature's column block
    stop=np.int32,
    default_left=np.bool_,
    categorical=np.bool_,
)

SUMS = struct(
    g=np.float64,
    h=np.float64,
    score=np.float64,  # what the children's scores must exceed
    lower=np.float32,  # monotone bounds on the weights of the children
    upper=np.float32,
    start=np.int32,  # the node's stretch of `rows`
    stop=np.int32,
    depth=np.int32,
    features=np.int32,  # its row of `feature_sets`
    in_spare=np.bool_,  # whether its stretch is of `spare_rows` instead
    searched=np.bool_,  # whether its best split is sought at all
    queued=np.bool_,  # whether that split may yet be made
)

PROGRESS = struct(
    n_nodes=np.int64,
    first_new=np.int64,  # the nodes from here on were made by the latest step
    n_searched=np.int64,  # the nodes before this one have been searched
    n_queued=np.int64,
    n_splitting=np.int64,
    n_levels=np.int64,  # how many depths have drawn their columns
    finished=np.bool_,
    out_of_room=np.bool_,
)


class GrowingTree(Record):
    """One growing tree. Arrays are indexed by node unless they say otherwise."""

    rules: np.ndarray  # one RULES
    progress: np.ndarray  # one PROGRESS
    task_counts: np.ndarray  # of each kind of phase, in the step under way
    gradients: np.ndarray  # float32: g and h of each row in turn
    rows: np.ndarray  # uint32, grouped by node and rising within each
    spare_rows: np.ndarray
    monotone: np.ndarray  # int8 by feature
    feature_sets: np.ndarray  # bit sets; the first is the tree's
    nodes: np.ndarray  # NODE
    sums: np.ndarray  # SUMS
    splits: np.ndarray  # SPLIT
    split_categories: np.ndarray  # bit sets of the codes that go right
    found: np.ndarray  # each thread's best SPLIT for each new node
    found_categories: np.ndarray
    queue: np.ndarray  # a heap of the nodes that could split
    splitting: np.ndarray  # the nodes that the latest step split

    @inlined
    def row_array(self, is_spare: bool) -> np.ndarray:
        return self.spare_rows if is_spare else self.rows

    @inlined
    def rows_of(self, node: int) -> np.ndarray:
        sums = self.sums[node]
        return self.row_array(sums.in_spare)[sums.start : sums.stop]
