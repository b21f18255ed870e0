"""Boosting rounds on one data set."""

import math
from dataclasses import replace

import numpy as np

from veriboost.boosting.compiled_rounds import (
    CompiledRounds,
    Worker,
    fit_in_a_call,
    grows_side_by_side,
)
from veriboost.boosting.quantizer import GradientQuantizer
from veriboost.boosting.randomness import Randomness
from veriboost.boosting.row_sampling import RowSampler
from veriboost.boosting.tree_methods import TreeMethod, cut_parameters
from veriboost.data.batches import count_all_rows, shard_of
from veriboost.data.cuts import Cuts
from veriboost.data.dataset import Dataset, SparseRows
from veriboost.growers.distributed import DistributedGrower
from veriboost.growers.grower import Grower
from veriboost.growers.rules import adds_in_order, make_rules
from veriboost.kernels.growing.features import FeatureSampler
from veriboost.kernels.growing.state import GrowingTree
from veriboost.kernels.histograms.planning import MAX_CACHED_HIST_NODE
from veriboost.model.tree import Tree
from veriboost.native.layout import aligned_empty
from veriboost.native.thread_pool import ThreadPool, get_pool
from veriboost.objectives import Objective
from veriboost.prediction.forest import Forest
from veriboost.prediction.matrix_bins import MatrixBins
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import TreeParams
from veriboost.settings.thresholds import FIRST_CAPACITY, ONE_THREAD_CELLS


class Trainer:
    """The state of training on one data set. It grows rounds of trees, and keeps the margins.

    It is of no more use after a round that did not end. `cuts` are those of earlier rounds, and
    `bins` those of a QuantileDMatrix.
    """

    def __init__(
        self,
        data: Dataset,
        params: TreeParams,
        dialect: Dialect,
        randomness: Randomness,
        margins: np.ndarray,
        num_parallel_tree: int,
        n_threads: int,
        cuts: Cuts | None = None,
        bins: MatrixBins | None = None,
    ) -> None:
        self._margins, self._bins = margins.T.copy(), bins  # each output's lie side by side
        self._data, self._params, self._dialect = data, params, dialect
        self.randomness = randomness
        self._n_parallel = num_parallel_tree
        self._n_threads = _count_useful_threads(margins.shape[1] * _count_cells(data), n_threads)
        self._gradients = aligned_empty((margins.shape[1], data.n_rows, 2), np.float32)
        self._method = TreeMethod(data, params, dialect, self._n_threads, cuts)
        self._compiled: CompiledRounds | None = None
        self._objective: Objective | None = None
        self._skips_rows_or_prunes = False
        self._allocate(_first_capacity(params))

    @property
    def cuts(self) -> Cuts | None:
        """The cuts that all its trees share, if they do."""
        return self._method.cuts

    def margins(self) -> np.ndarray:
        """Return a copy of the margins, of shape (rows, outputs)."""
        return self._margins.T.copy()

    def set_params(self, params: TreeParams) -> None:
        old, self._params = self._params, params
        if params is old:
            return
        if vars(old) | {"eta": params.eta} == vars(params):  # as a schedule does in each round
            self._grower.tree.rules["eta"] = self._eta()
            return
        cuts = self.cuts if cut_parameters(params) == cut_parameters(old) else None
        self._method = TreeMethod(self._data, params, self._dialect, self._n_threads, cuts)
        self._allocate(_first_capacity(params))

    def boost(self, objective: Objective, most_rounds: int = 1) -> list[list[Tree]]:
        """Grow one round of trees on the objective's gradients, or more if that is quicker."""
        if objective is not self._objective:
            self._filler = objective.gradient_filler(
                self._data, self._margins, self._gradients, self.randomness, self._n_threads
            )
            self._objective = objective
        self._start_round()
        if self._compiled and not (self._filler.needs_python or self._quantizer):
            self._start_column_generator()
            return self._compiled.grow(self._filler, most_rounds)
        self._filler()
        return self._grow_round(objective.has_constant_hessian)

    def boost_gradients(
        self, grad: np.ndarray, hess: np.ndarray, *, constant_hessian: bool = False
    ) -> list[list[Tree]]:
        """Grow one round of trees on gradients that the caller has worked out."""
        self._gradients[:, :, 0], self._gradients[:, :, 1] = grad.T, hess.T
        self._start_round()
        return self._grow_round(constant_hessian)

    def _eta(self) -> float:
        return float(np.float32(self._params.eta) / np.float32(self._n_parallel))

    def _rules(self) -> np.ndarray:
        return make_rules(replace(self._params, eta=self._eta()), self._dialect)

    def _allocate(self, capacity: int) -> None:
        """Allocate the growers, for trees of up to `capacity` nodes."""
        self._pool, rules = get_pool(self._n_threads), self._rules()
        self._quantizer = (
            GradientQuantizer(self._data, self._gradients) if self._params.order_free else None
        )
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
            and not (self._predicts_afresh() or shard_of(data) or adds_in_order(params))
            and fit_in_a_call(
                n_outputs * _count_cells(data),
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
        gradients = self._gradients.ravel()
        if len(self._gradients) > 1 or params.subsample < 1:  # the tree needs a copy of its own
            gradients = aligned_empty(2 * data.n_rows, np.float32)
        monotone = np.array(params.monotone_constraints or np.zeros(data.n_features), np.int8)
        n_categories, shard = self._method.count_categories(), shard_of(data)
        tree = GrowingTree(rules, gradients, monotone, capacity, n_categories, pool.size)
        generators = randomness.master, randomness.column_generator
        columns = FeatureSampler(
            tree, params.interaction_constraints, data.feature_weights, generators, self._dialect
        )
        arrays, platform = (self._gradients, self._margins), self._dialect.platform
        rows = RowSampler(tree, *arrays, params, platform, randomness, pool, shard)
        if shard:
            return Worker(DistributedGrower(tree, columns, pool, shard.communicator), rows)
        return Worker(Grower(tree, columns, pool), rows)

    def _start_round(self) -> None:
        if self._pool is not get_pool(self._n_threads):  # another thread or process has taken over
            self._allocate(len(self._grower.tree.nodes))

    def _grow_round(self, constant_hessian: bool) -> list[list[Tree]]:
        """Grow one round on the gradients as they stand."""
        if self._quantizer:
            self._quantizer.round_gradients(self._pool)
        self._start_column_generator()
        self._skips_rows_or_prunes = self._params.tree_method == "exact" and not self._is_plain()
        if self._compiled:
            return self._compiled.grow(None, 1)
        outputs = range(len(self._gradients))
        trees = [tree for k in outputs for tree in self._grow_forest(k, constant_hessian)]
        if self._predicts_afresh():
            margins = self.margins()
            forest = Forest(trees, self._data.n_features, bins=self._bins)
            forest.add_margins(self._data.features, margins, self._n_threads)
            self._margins[:] = margins.T
        return [trees]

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
            or (self._dialect.repredicts_with_base_margin and self._data.base_margin is not None)
            or (self._dialect.repredicts_forests and self._n_parallel > 1)
        )

    def _grow_forest(self, output: int, constant_hessian: bool) -> list[Tree]:
        """Grow one output's trees, starting again with larger arrays if one of them needs it."""
        draws = self.randomness.state.copy()
        margins = self._margins[output].copy() if self._n_parallel > 1 else None
        trees: list[Tree] = []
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
                    self._margins[output] = margins
                self.randomness.state[:], trees = draws, []
                self._enlarge()
        return trees

    def _start_tree(self, output: int, constant_hessian: bool) -> None:
        """Sample rows and columns, in the order in which xgboost spends its draws."""
        method, randomness, grower = self._params.tree_method, self.randomness, self._grower
        if method == "approx":
            grower.sample_features()
        self._row_sampler.make_root(output, self._method.root_bins())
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


def _count_cells(data: Dataset) -> int:
    features = data.features
    return len(features.values) if isinstance(features, SparseRows) else math.prod(features.shape)


def _count_useful_threads(n_cells: int, n_threads: int) -> int:
    """Return how many threads a round of so many cells pays for.

    Each thread adds a cost c to the barriers, so work W takes W/T + cT, which is least at √(W/c).
    """
    if not ONE_THREAD_CELLS.exceeded_by(n_cells):
        return 1
    return min(n_threads, 1 + math.isqrt(n_cells // (ONE_THREAD_CELLS.limit + 1)))
