"""Boosting rounds on one data set."""

from dataclasses import replace

import numpy as np

from veriboost.boosting.grid import Grid
from veriboost.boosting.methods import Method
from veriboost.boosting.objectives import Objective
from veriboost.boosting.planter import Planter
from veriboost.boosting.randomness import Randomness
from veriboost.data.batches import count_all_rows, shard_of
from veriboost.data.dataset import Dataset
from veriboost.growers.grower import Grower, make_growth, make_sampler
from veriboost.growers.rules import make_rules
from veriboost.growers.shared import SharedGrower
from veriboost.model.tree import Tree
from veriboost.native.layout import aligned_empty
from veriboost.native.team import team_of
from veriboost.prediction.forest import Forest
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import TreeParams

_FIRST_CAPACITY = 2**14  # nodes; a tree that needs more is grown again with more


class Trainer:
    """Grows rounds of trees, and keeps `margins` up to date with them."""

    def __init__(
        self,
        data: Dataset,
        params: TreeParams,
        dialect: Dialect,
        randomness: Randomness,
        margins: np.ndarray,
        num_parallel_tree: int,
        n_threads: int,
    ) -> None:
        self.margins = margins
        self._data, self._params, self._dialect = data, params, dialect
        self._randomness = randomness
        self._n_parallel, self._n_threads = num_parallel_tree, n_threads
        self._gradients = aligned_empty((margins.shape[1], data.n_rows, 2), np.float32)
        self._method = Method(data, params, dialect, n_threads)
        self._objective: Objective | None = None
        self._make_room(_first_capacity(params))

    def set_params(self, params: TreeParams) -> None:
        old, self._params = self._params, params
        if _cut_by(params) != _cut_by(old):
            self._method = Method(self._data, params, self._dialect, self._n_threads)
        if replace(old, eta=params.eta) == params:
            self._grower.tree.rules[:] = self._rules()
        else:
            self._make_room(_first_capacity(params))

    def boost(self, objective: Objective) -> list[Tree]:
        if objective is not self._objective:
            self._fill_gradients = objective.gradient_filler(
                self._data, self.margins, self._gradients, self._randomness, self._n_threads
            )
            self._objective = objective
        self._fill_gradients()
        return self._grow_round(objective.has_constant_hessian)

    def boost_gradients(
        self, grad: np.ndarray, hess: np.ndarray, *, constant_hessian: bool = False
    ) -> list[Tree]:
        self._gradients[:, :, 0], self._gradients[:, :, 1] = grad.T, hess.T
        return self._grow_round(constant_hessian)

    def _rules(self) -> np.ndarray:
        eta = np.float32(self._params.eta) / np.float32(self._n_parallel)
        return make_rules(replace(self._params, eta=float(eta)), self._dialect)

    def _make_room(self, capacity: int) -> None:
        data, params, randomness = self._data, self._params, self._randomness
        self._team = team = team_of(self._n_threads)
        shard = shard_of(data)
        n_categories = self._method.count_categories()
        tree = make_growth(
            self._rules(), params, data.features.shape, capacity, n_categories, self._n_threads
        )
        if len(self._gradients) == 1 and params.subsample == 1:  # the tree needs no copy
            tree = replace(tree, gradients=self._gradients.ravel())
        sampler = make_sampler(
            tree,
            params.interaction_constraints,
            data.feature_weights,
            randomness.master,
            randomness.column_generator,
        )
        self._grower = (
            SharedGrower(tree, sampler, params, team, shard.peers)
            if shard
            else Grower(tree, sampler, params, team)
        )
        self._planter = Planter(
            tree, self._gradients, self.margins, params, randomness, team, shard
        )
        self._grid = Grid(data, self._gradients) if params.order_free else None
        self._has_search = False

    def _grow_round(self, constant_hessian: bool) -> list[Tree]:
        if self._team is not team_of(self._n_threads):  # another thread or process has taken over
            self._make_room(len(self._grower.tree.nodes))
        if self._grid:
            self._grid.round_gradients(self._team)
        trees = []
        for output in range(self.margins.shape[1]):
            trees += self._grow_forest(output, constant_hessian)
        if self._follows_values():
            Forest(trees, self._data.n_features).add_margins(
                self._data.features, self.margins, self._n_threads
            )
        else:
            self._planter.finish_round()
        return trees

    def _follows_values(self) -> bool:
        """Return whether margins come from predicting afresh, rather than from the partition."""
        repredicts = (
            self._dialect.repredicts_with_base_margin and self._data.base_margin is not None
        )
        return repredicts or self._n_parallel > 1 or self._params.tree_method == "exact"

    def _grow_forest(self, output: int, constant_hessian: bool) -> list[Tree]:
        """Grow one output's trees, starting again with more room if one of them needs it."""
        draws = self._randomness.state.copy()
        trees: list[Tree] = []
        while len(trees) < self._n_parallel:
            if trees and self._params.tree_method == "approx":
                self._planter.replant()
            else:
                self._plant(output, constant_hessian)
            if tree := self._grower.grow(output):
                trees.append(tree)
            else:
                self._randomness.state[:], trees = draws, []
                self._enlarge()
        if not self._follows_values():
            self._planter.add_leaves()
        return trees

    def _plant(self, output: int, constant_hessian: bool) -> None:
        """Sample rows and columns, in the order in which xgboost spends its draws."""
        method, randomness, grower = self._params.tree_method, self._randomness, self._grower
        lasting = self._dialect.lasting_column_generator
        if lasting and method != "exact" and not randomness.has_column_generator:
            randomness.renew_column_generator()
            if method == "hist":
                grower.sample_features()  # xgboost draws one sample that it never uses
        if method == "approx":
            grower.sample_features()
        self._planter.plant(output)
        if lasting and method == "exact":
            randomness.renew_column_generator()
        if method != "approx":
            grower.sample_features()
        if not self._has_search or self._method.sketches_again(constant_hessian):
            grower.use(self._method.search(grower.tree, self._planter.kept, constant_hessian))
            self._has_search = True

    def _enlarge(self) -> None:
        self._planter.finish_round()  # the earlier outputs' leaves would go with it
        capacity = len(self._grower.tree.nodes)
        if capacity > 64 * count_all_rows(self._data):
            raise XGBoostError(
                "A tree keeps splitting without dividing its rows; set a smaller max_depth."
            )
        self._make_room(4 * capacity)


def _cut_by(params: TreeParams) -> tuple[str, int, bool]:
    return params.tree_method, params.max_bin, params.order_free


def _first_capacity(params: TreeParams) -> int:
    leaves = 2 ** min(params.max_depth or 64, 64)
    if params.max_leaves and params.tree_method != "exact":
        leaves = min(leaves, params.max_leaves)
    return min(2 * leaves, _FIRST_CAPACITY)
