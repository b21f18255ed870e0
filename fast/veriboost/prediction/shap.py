"""SHAP values: each feature's share of the margins, or each pair's."""

import math

import numpy as np

from veriboost.data.batches import Batches
from veriboost.data.dataset import Features
from veriboost.data.reading import read_rows
from veriboost.kernels.predicting.walking import Trees
from veriboost.kernels.shap import blocks, planning
from veriboost.kernels.shap.approximate import AlongPaths
from veriboost.kernels.shap.exact import POINT_LANES, Rules
from veriboost.kernels.shap.many_rows import LANES, ManyRows
from veriboost.kernels.shap.one_row import OneRow
from veriboost.model.tree import NO_NODE
from veriboost.native.caching import cached_property
from veriboost.native.thread_pool import get_pool
from veriboost.settings.errors import XGBoostError
from veriboost.settings.thresholds import SHAP_ROWS_ONE_BY_ONE

_MOST_ROWS = 128  # in a block; more would push the stacks out of the nearest cache
_NO_PAIRS = np.empty((0, 2), np.int64)
_NO_SLOTS = np.empty((0, 0), np.int32)


class Explainer:
    """A forest that is prepared for SHAP values.

    It chooses the algorithm and the size of a block.
    """

    def __init__(self, trees: Trees, n_features: int) -> None:
        _check_covers(trees)
        self._plan = planning.Plan(trees, n_features)
        get_pool(1).run(planning.plan_tree(self._plan), len(trees.outputs))
        self._rules = Rules(self._plan)
        self._root_means = self._plan.edges["mean"][trees.node_starts[:-1]]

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
        is_few = not SHAP_ROWS_ONE_BY_ONE.exceeded_by(n_rows)
        if is_few and not approximate and self._rules.most_points <= POINT_LANES:
            block_rows = 1
        n_tasks = -(-n_rows // block_rows)
        pool = get_pool(n_threads if n_tasks > 1 else 1)
        joint, slots = self._pairs if pairs and not approximate else (_NO_PAIRS, _NO_SLOTS)
        algorithm: blocks.Algorithm
        if approximate:
            algorithm = self._along_paths
        elif block_rows == 1:
            algorithm = OneRow(self._rules, slots, pool.size, POINT_LANES, 1)
        else:
            algorithm = ManyRows(self._rules, slots, pool.size, self._rules.most_points, block_rows)
        cells = self._cells(joint) if pairs else plan.features[:, None].repeat(2, axis=1)
        shares = blocks.Shares(cells, joint, result, pool.size, block_rows)
        pool.run(blocks.explain_block(plan, read_rows(features), algorithm, shares), n_tasks)

    @cached_property
    def _along_paths(self) -> AlongPaths:
        return AlongPaths(self._plan)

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


def _check_covers(trees: Trees) -> None:
    """Refuse covers that cannot serve as the probabilities of a node's two sides."""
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
