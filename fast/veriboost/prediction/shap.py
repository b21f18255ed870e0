"""Each feature's share of the margins, or each pair's."""

import math
from functools import cache

import numpy as np

from veriboost.data.batches import Batches
from veriboost.data.dataset import Features, SparseRows
from veriboost.data.reading import flatten
from veriboost.kernels.predicting.walking import DenseRows, Trees
from veriboost.kernels.shap import blocks, planning
from veriboost.kernels.shap.approximate import STEP, WALKERS, AlongPaths, plan_steps
from veriboost.kernels.shap.exact import POINT_LANES, Quadrature
from veriboost.kernels.shap.many_rows import LANES, ManyRows
from veriboost.kernels.shap.one_row import OneRow
from veriboost.model.tree import NO_NODE
from veriboost.native.caching import cached_property
from veriboost.native.layout import aligned_empty
from veriboost.native.thread_pool import get_pool
from veriboost.settings.errors import XGBoostError

_MOST_ROWS = 128  # in a block; more would push the stacks out of the nearest cache
_FEW_ROWS = 3  # are quicker one by one
_CACHE_LINE = 16  # values, by which threads keep apart
_NO_PAIRS = np.empty((0, 2), np.int64)
_NO_SLOTS = np.empty((0, 0), np.int32)


class Explainer:
    def __init__(self, trees: Trees, n_features: int) -> None:
        _check_covers(trees)
        features = np.unique(trees.nodes["feature"][trees.nodes["left"] != NO_NODE]).astype(int)
        columns = np.full(n_features, -1, np.int32)
        columns[features] = np.arange(len(features))
        edges = np.zeros(len(trees.nodes), planning.EDGE)
        self._plan = planning.Plan(trees, edges, features, columns)
        get_pool(1).run(planning.plan_tree(self._plan), len(trees.outputs))
        self._n_levels = int(edges["level"].max(initial=0)) + 1
        self._rules = _make_rules(self._plan)
        self._most_points = int(self._rules[1].max(initial=0))
        self._root_means = edges["mean"][trees.node_starts[:-1]]

    def shares(
        self,
        features: Features,
        starting_margins: np.ndarray,
        n_threads: int,
        *,
        pairs: bool,
        approximate: bool,
    ) -> np.ndarray:
        """Return (rows, outputs, features + 1), with that last axis twice for pairs.

        The last cell is the bias. Approximate shares have no interactions, as in xgboost.
        """
        plan, (n_rows, n_outputs) = self._plan, starting_margins.shape
        shape = (len(plan.columns) + 1,) * (2 if pairs else 1)
        result = np.zeros((n_rows, n_outputs, math.prod(shape)), np.float32)
        for rows, batch in features if isinstance(features, Batches) else [(slice(None), features)]:
            self._fill(result[rows], batch, n_threads, pairs, approximate)
        means = np.bincount(plan.trees.outputs, self._root_means, n_outputs)
        result[:, :, -1] = starting_margins + means
        return result.reshape(n_rows, n_outputs, *shape)

    def _fill(
        self, result: np.ndarray, features: Features, n_threads: int, pairs: bool, approximate: bool
    ) -> None:
        plan, n_rows = self._plan, len(result)
        block_rows = min((n_rows // (LANES * n_threads) + 1) * LANES, _MOST_ROWS)
        if n_rows <= _FEW_ROWS and not approximate and self._most_points <= POINT_LANES:
            block_rows = 1
        n_tasks = -(-n_rows // block_rows)
        pool = get_pool(n_threads if n_tasks > 1 else 1)
        joint, slots = self._pairs if pairs and not approximate else (_NO_PAIRS, _NO_SLOTS)
        method: blocks.Method
        if approximate:
            method = AlongPaths(*self._steps, np.empty((pool.size, 2 * WALKERS), np.int32))
        else:
            method = self._quadrature(slots, pool.size, block_rows)
        cells = self._cells(joint) if pairs else plan.features[:, None].repeat(2, axis=1)
        values = aligned_empty((pool.size, len(plan.features), block_rows), np.float32)
        values[:] = 0  # for the lanes past the last row
        shares = aligned_empty((pool.size, len(cells), block_rows), np.float32)
        tally = blocks.Tally(values, shares, cells, joint, result)
        pool.run(blocks.explain_block(plan, _source(features), method, tally), n_tasks)

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray]:
        plan, n_nodes = self._plan, len(self._plan.edges)
        steps, changes = np.zeros(n_nodes, STEP), np.zeros(2 * n_nodes, np.float32)
        get_pool(1).run(plan_steps(plan, steps, changes), len(plan.trees.outputs))
        return steps, changes

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of columns that meet on some path, and a table of their slots."""
        plan, n_columns = self._plan, len(self._plan.features)
        meet = np.zeros((n_columns, n_columns), bool)
        get_pool(1).run(planning.mark_pairs(plan, meet), len(plan.trees.outputs))
        first, second = np.triu(meet | meet.T, 1).nonzero()
        slots = np.zeros(meet.shape, np.int32)
        slots[first, second] = slots[second, first] = n_columns + np.arange(len(first))
        return np.column_stack([first, second]), slots

    def _cells(self, pairs: np.ndarray) -> np.ndarray:
        """Return each slot's places in a flat matrix: on its diagonal, or mirrored about it."""
        features = self._plan.features
        places = np.concatenate([np.column_stack([features, features]), features[pairs]])
        return places * (len(self._plan.columns) + 1) + places[:, ::-1]

    def _quadrature(self, slots: np.ndarray, n_threads: int, block_rows: int) -> Quadrature:
        n_levels, n_points = self._n_levels, POINT_LANES if block_rows == 1 else self._most_points
        shared = (
            *self._rules,
            slots,
            np.empty((n_threads, n_levels + _CACHE_LINE), np.int32),
            aligned_empty((n_threads, 2, n_levels + _CACHE_LINE, block_rows), np.float32),
            aligned_empty((n_threads, 4, n_levels, n_points, block_rows), np.float32),
        )
        if block_rows == 1:
            return OneRow(*shared)
        return ManyRows(*shared, np.empty((n_threads, 4, n_points + _CACHE_LINE), np.float32))


def _make_rules(plan: planning.Plan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the fields of a `Quadrature` that give each tree as few points as are exact for it."""
    longest = np.maximum.reduceat(plan.edges["n_columns"], plan.trees.node_starts[:-1])
    counts, rule_of_tree = np.unique((longest.clip(1) + 1) // 2, return_inverse=True)
    rules = np.zeros((len(counts), 2, counts.max(initial=0) + POINT_LANES), np.float32)
    rules[:, 0] = 0.5  # any t strictly between 0 and 1 keeps the spare lanes finite
    for rule, count in zip(rules, counts.tolist(), strict=True):
        rule[:, :count] = _gauss_legendre(count)
    return rules, counts, rule_of_tree


def _check_covers(trees: Trees) -> None:
    covers, is_split = trees.nodes["cover"], trees.nodes["left"] != NO_NODE
    is_valid = (covers >= 0) & (covers < np.inf)
    roots = trees.node_starts[:-1]
    is_valid[roots] = ~is_split[roots] | (is_valid[roots] & (covers[roots] > 0))
    if not is_valid.all():
        node = is_valid.argmin()
        tree = roots.searchsorted(node, "right") - 1
        raise XGBoostError(
            f"SHAP values weigh nodes by their cover (sum_hessian), but node {node - roots[tree]} "
            f"of tree {tree} has {covers[node]:g}."
        )


@cache
def _gauss_legendre(count: int) -> np.ndarray:
    """Return the points and weights for an integral from 0 to 1."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return np.array([points + 1, weights]) / 2


def _source(features: Features) -> blocks.DenseSource | blocks.SparseSource:
    if isinstance(features, SparseRows):
        return blocks.SparseSource(features.starts, features.columns, features.values)
    return blocks.DenseSource(DenseRows(*flatten(features)))
