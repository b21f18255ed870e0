"""Rounds that grow new trees."""

import numpy as np

from veriboost.boosting.compiled_rounds import (
    CompiledRounds,
    Worker,
    fit_in_a_call,
    grows_side_by_side,
)
from veriboost.boosting.projection import project_gradients
from veriboost.boosting.row_sampling import RowSampler
from veriboost.boosting.trainer import Start, Trainer, count_cells
from veriboost.boosting.tree_methods import TreeMethod
from veriboost.data.batches import count_all_rows, shard_of
from veriboost.data.cuts import Cuts
from veriboost.growers.distributed import DistributedGrower
from veriboost.growers.grower import Grower
from veriboost.growers.rules import adds_in_order
from veriboost.kernels.growing.features import FeatureSampler
from veriboost.kernels.growing.scalar_leaves import ScalarLeaves
from veriboost.kernels.growing.state import GrowingTree, Leaves
from veriboost.kernels.growing.vector_leaves import VectorLeaves
from veriboost.kernels.histograms.planning import MAX_CACHED_HIST_NODE
from veriboost.model.tree import AnyTree
from veriboost.native.layout import aligned_empty
from veriboost.native.thread_pool import ThreadPool, get_pool
from veriboost.objectives import Objective
from veriboost.prediction.matrix_bins import MatrixBins
from veriboost.prediction.vector_forest import make_forest
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import TreeParams
from veriboost.settings.thresholds import FIRST_CAPACITY


class GrowingTrainer(Trainer):
    """A trainer that grows each round's trees.

    `cuts` are those of earlier rounds, and `bins` those of a QuantileDMatrix.
    """

    def __init__(self, start: Start, cuts: Cuts | None, bins: MatrixBins | None) -> None:
        super().__init__(start)
        self._bins, self._weighs_trees = bins, start.model.tree_weights is not None
        self._method = TreeMethod(self._data, self._params, self._dialect, self._n_threads, cuts)
        self._compiled: CompiledRounds | None = None
        self._skips_rows_or_prunes = False
        self._allocate(_first_capacity(self._params))

    @property
    def cuts(self) -> Cuts | None:
        return self._method.cuts

    def set_params(self, params: TreeParams) -> bool:
        if params is self._params:
            return True
        is_schedule = super().set_params(params)
        self._grower.tree.rules["eta"] = self._eta()
        return is_schedule

    def boost(self, objective: Objective, most_rounds: int = 1) -> list[list[AnyTree]]:
        filler = self._filler_for(objective)
        self._claim_threads()
        if self._compiled and not (filler.needs_python or self._quantizer):
            self._start_column_generator()
            return self._compiled.grow(filler, most_rounds)
        return super().boost(objective)

    @property
    def _has_vector_leaves(self) -> bool:
        return self._params.has_vector_leaves(len(self._margins))

    def _allocate(self, capacity: int) -> None:
        """Allocate the growers, for trees of up to `capacity` nodes."""
        self._pool, rules = get_pool(self._n_threads), self._rules()
        self._has_search, self._compiled = False, None
        if self._can_compile_rounds(capacity):
            self._compile_rounds(rules, capacity)
        else:
            self._grower, self._row_sampler = self._make_worker(rules, capacity, self._pool)

    def _can_compile_rounds(self, capacity: int) -> bool:
        """Say whether nothing within a round needs Python."""
        data, params, n_outputs = self._data, self._params, len(self._gradients)
        return (
            params.tree_method == "hist"
            and self._n_parallel == 1
            and 2 * _most_leaves(params) <= FIRST_CAPACITY.limit
            and not (self._has_vector_leaves or params.samples_by_gradient)
            and not (self._predicts_afresh() or shard_of(data) or adds_in_order(params))
            and fit_in_a_call(
                n_outputs * count_cells(data),
                n_outputs * capacity,
                self._method.count_categories(),
            )
        )

    def _compile_rounds(self, rules: np.ndarray, capacity: int) -> None:
        n_outputs = len(self._gradients)
        pool, own_pools = self._pool, [self._pool]
        if grows_side_by_side(self._params, self._data.features.shape, n_outputs, pool.size):
            pool = get_pool(min(pool.size, n_outputs))
            own_pools = [ThreadPool(1) for _ in range(pool.size)]
        workers = [self._make_worker(rules, capacity, own) for own in own_pools]
        for grower, row_sampler in workers:
            kept = row_sampler.sample.kept
            grower.use(self._method.search(grower.tree, kept, constant_hessian=False))
        self._grower, self._row_sampler = workers[0]
        self._compiled = CompiledRounds(workers, n_outputs, pool)

    def _make_worker(self, rules: np.ndarray, capacity: int, pool: ThreadPool) -> Worker:
        data, params, randomness = self._data, self._params, self.randomness
        leaves, gradients = self._make_leaves(capacity, pool.size), self._tree_gradients()
        monotone = np.array(params.monotone_constraints or np.zeros(data.n_features), np.int8)
        n_categories, shard = self._method.count_categories(), shard_of(data)
        tree = GrowingTree(rules, leaves, gradients, monotone, capacity, n_categories, pool.size)
        generators = randomness.master, randomness.column_generator
        columns = FeatureSampler(
            tree, params.interaction_constraints, data.feature_weights, generators, self._dialect
        )
        arrays = self._all_gradients, self._margins
        rows = RowSampler(tree, *arrays, params, self._dialect, randomness, pool, shard)
        if shard:
            return Worker(DistributedGrower(tree, columns, pool, shard.communicator), rows)
        return Worker(Grower(tree, columns, pool), rows)

    def _make_leaves(self, capacity: int, n_threads: int) -> Leaves:
        if not self._has_vector_leaves:
            return ScalarLeaves()
        n_outputs = len(self._margins)
        return VectorLeaves(self._params.count_targets(n_outputs), n_outputs, capacity, n_threads)

    def _tree_gradients(self) -> np.ndarray:
        """Return the round's gradients if a tree takes all of them, and else room for its share."""
        n_taken = len(self._all_gradients) if self._has_vector_leaves else 1
        shape = n_taken, 2 * self._data.n_rows
        if n_taken == len(self._all_gradients) and self._params.subsample == 1:
            return self._all_gradients.reshape(shape)
        return aligned_empty(shape, np.float32)

    def _claim_threads(self) -> None:
        if self._pool is not get_pool(self._n_threads):  # another thread or process has taken over
            self._allocate(len(self._grower.tree.nodes))

    def _make_trees(self, constant_hessian: bool) -> list[AnyTree]:
        self._claim_threads()
        n_outputs = len(self._margins)
        if n_targets := self._params.count_projected(n_outputs):
            project_gradients(
                self._all_gradients, n_targets, self._dialect, self.randomness, self._pool
            )
        self._start_column_generator()
        self._skips_rows_or_prunes = self._params.tree_method == "exact" and not self._is_plain()
        if self._compiled:
            return self._compiled.grow(None, 1)[0]
        outputs = range(1 if self._has_vector_leaves else n_outputs)
        trees = [tree for k in outputs for tree in self._grow_forest(k, constant_hessian)]
        if self._predicts_afresh():
            margins = self.margins()
            forest = make_forest(trees, self._data.n_features, bins=self._bins)
            forest.add_margins(self._data.features, margins, self._n_threads)
            self.set_margins(margins)
        return trees

    def _start_column_generator(self) -> None:
        method, randomness = self._params.tree_method, self.randomness
        is_lasting = self._dialect.lasting_column_generator and method != "exact"
        if is_lasting and not randomness.has_column_generator:
            randomness.renew_column_generator()
            if method == "hist":
                self._grower.sample_features()  # xgboost draws one sample that it never uses

    def _is_plain(self) -> bool:
        """Return whether every row will reach a leaf of exact's one tree, and none be pruned."""
        params = self._params
        keeps_rows = params.subsample == 1 and self._gradients[:, :, 1].min(initial=0) >= 0
        return bool(keeps_rows and params.gamma == 0 and self._n_parallel == 1)

    def _predicts_afresh(self) -> bool:
        """Return whether margins come from predicting afresh, rather than from the partition."""
        return (
            self._skips_rows_or_prunes
            or self._weighs_trees
            or (self._dialect.repredicts_with_base_margin and self._data.base_margin is not None)
            or (self._dialect.repredicts_forests and self._n_parallel > 1)
        )

    def _grow_forest(self, output: int, constant_hessian: bool) -> list[AnyTree]:
        """Grow one output's trees, or those of all with vector leaves.

        If one of them needs larger arrays, all start again.
        """
        draws = self.randomness.state.copy()
        own = self._margins if self._has_vector_leaves else self._margins[output]
        margins = own.copy() if self._n_parallel > 1 else None
        trees: list[AnyTree] = []
        while len(trees) < self._n_parallel:
            if trees and self._params.tree_method == "approx":
                self._row_sampler.remake_root()
            else:
                self._start_tree(output, constant_hessian)
            if tree := self._grower.grow(output):
                FIRST_CAPACITY.record(len(tree.nodes))
                trees.append(tree)
                if not self._predicts_afresh():
                    self._row_sampler.add_leaves()
            else:
                if trees:
                    own[:] = margins
                self.randomness.state[:], trees = draws, []
                self._enlarge()
        return trees

    def _start_tree(self, output: int, constant_hessian: bool) -> None:
        """Sample rows and columns, in the order in which xgboost spends its draws."""
        method, randomness, grower = self._params.tree_method, self.randomness, self._grower
        if method == "approx":
            grower.sample_features()
        by_bins = self._dialect.sums_vector_roots_by_bins or not self._has_vector_leaves
        self._row_sampler.make_root(output, self._method.root_bins() if by_bins else None)
        if self._dialect.lasting_column_generator and method == "exact":
            randomness.renew_column_generator()
        if method != "approx":
            grower.sample_features()
        if not self._has_search or self._method.sketches_again(constant_hessian):
            kept = self._row_sampler.sample.kept
            grower.use(self._method.search(grower.tree, kept, constant_hessian))
            self._has_search = True

    def _enlarge(self) -> None:
        capacity = len(self._grower.tree.nodes)
        if capacity > max(64 * count_all_rows(self._data), MAX_CACHED_HIST_NODE):
            raise XGBoostError(
                "A tree keeps splitting without dividing its rows; set a smaller max_depth."
            )
        self._allocate(4 * capacity)


def _most_leaves(params: TreeParams) -> int:
    leaves = 2 ** min(params.max_depth or 64, 64)
    if params.max_leaves and params.tree_method != "exact":
        leaves = min(leaves, params.max_leaves)
    return leaves


def _first_capacity(params: TreeParams) -> int:
    return min(2 * _most_leaves(params), FIRST_CAPACITY.limit)
