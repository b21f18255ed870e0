"""The engine's side of a fit that xgboost has set up."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xgboost

from veriboost.api.booster.evaluation import as_users_see
from veriboost.api.booster.snapshot import Snapshot
from veriboost.boosting.randomness import Randomness
from veriboost.interop import limits, matrices, state
from veriboost.interop.limits import Call, Declined
from veriboost.model.ensemble import Model
from veriboost.model.tree import NO_NODE
from veriboost.settings.params import TreeParams

Gradients = dict[str, Any]  # "grad" and "hess"


class Training:
    """A booster of the engine's that goes on from an xgboost Booster, on one matrix."""

    def __init__(self, booster: xgboost.Booster, dtrain: xgboost.DMatrix, call: Call) -> None:
        self.dialect, self._call = limits.xgboost_dialect(), call
        self._config = config = state.config_of(booster)
        limits.check_config(config, call, self.dialect)
        limits.check_metrics(config, call)
        if call.update_params:  # xgboost has already set its trees aside
            booster = xgboost.Booster(model_file=call.arguments.get("xgb_model"))
        self.engine = state.engine_like(booster, config, self.dialect)
        self.n_rounds, self._n_earlier = 0, self.engine.num_boosted_rounds()
        if not (self._n_earlier or self.dialect.defers_params) and booster.num_features():
            raise Declined("it goes on from a model that has an intercept but no trees")
        if booster.num_features() not in (0, dtrain.num_col()):
            raise Declined("the matrix has another number of columns than the model")
        self.dtrain, self._copy = dtrain, matrices.copy_of(dtrain)
        self.engine._learner.adopt_shape(self._copy.matrix)
        self._first = self.now if limits.starts_again(config, call) else None
        self.engine.set_param(call.update_params)
        self._tree = self.now.tree_params()
        self._check_matrix()
        self._choose_order()

    @property
    def now(self) -> Snapshot:
        return self.engine._learner.now

    @property
    def _sketches(self) -> bool:
        return self._tree.tree_method != "exact" and not self._tree.updaters

    def coming_margins(self) -> np.ndarray:
        """Return the margins that a custom objective gets."""
        return self.engine._learner.coming_margins(self._copy.matrix).copy()

    def go_back(self) -> bool:
        """Undo all rounds if xgboost could not go on from them, and say whether that is so."""
        if self._first is not None:
            model = replace(self._first.model, base_score=self.now.model.base_score)
            self.engine._learner.now = self._first.with_model(model)
        return self._first is not None

    def _check_matrix(self) -> None:
        tree, dtrain = self._tree, self.dtrain
        if isinstance(dtrain, xgboost.QuantileDMatrix) and (
            tree.tree_method != "hist" or tree.max_bin != (dtrain.max_bin or TreeParams.max_bin)
        ):
            raise Declined("the QuantileDMatrix was made for other parameters")
        weighs_features = self._copy.matrix._data.feature_weights is not None
        if weighs_features and self.dialect.folds_share_generator:
            raise Declined(limits.SHARED_GENERATOR)
        matrices.check_codes(self._copy)
        matrices.check_categories(self._copy, self.now.model.schema, for_training=True)
        if tree.tree_method == "approx" and self._sketches:
            matrices.leave_cuts(dtrain)  # it may take over the cuts of the fit before

    def _choose_order(self) -> None:
        """Add up in xgboost's order where that may matter. The engine knows it for one thread."""
        now, data, is_custom = (
            self.now,
            self._copy.matrix._data,
            bool(self._call.arguments.get("obj")),
        )
        if now.params.get("in_order") or not limits.order_may_matter(now, data, is_custom):
            return
        if now.predictor.n_threads > 1 or not self._sketches or self.n_rounds:
            raise Declined("the order of sums matters under such weights or min_child_weight")
        self.engine._learner.set_params({"in_order": True})

    def add_round(self, iteration: int, gradients: Gradients | None, drops: bool) -> None:
        """Add a round, from the objective or from the given gradients, for which DART `drops`."""
        learner, matrix = self.engine._learner, self._copy.matrix
        if gradients is None and not self.now.is_fitted:
            self._take_class_intercepts()
        before = self.now
        if gradients is None:
            learner.update(matrix, iteration)
        else:
            shape = as_users_see(np.empty((matrix.num_row(), before.model.n_outputs), bool)).shape
            if not all(
                type(each) is np.ndarray and each.shape == shape for each in gradients.values()
            ):
                raise Declined(f"the custom objective did not return two arrays of shape {shape}")
            pair = gradients["grad"], gradients["hess"]
            learner.update_with(matrix, iteration, lambda _: pair, drops)
        self._note_cuts(before, gradients)
        if not self.n_rounds:
            self._has_negative_zero = self._find_negative_zeros()
        self._count_rounds(before)

    def add_rounds(self, n_rounds: int) -> None:
        """Add rounds with no return to Python between them."""
        before = self.now
        self.engine._learner.add_rounds(self._copy.matrix, n_rounds)
        self._count_rounds(before)

    def _count_rounds(self, before: Snapshot) -> None:
        model = self.now.model
        self.n_rounds += model.n_rounds - before.model.n_rounds
        for tree in model.trees[len(before.model.trees) :] if self._has_negative_zero.any() else ():
            splits = np.flatnonzero((tree.nodes["left"] != NO_NODE) & (tree.nodes["value"] == 0))
            splits = splits[self._has_negative_zero[tree.nodes["feature"][splits]]]
            tree.nodes["value"][splits] = -0.0

    def _find_negative_zeros(self) -> np.ndarray:
        """Say which features have a cut at -0. It predicts as 0 does, but is saved with its sign.

        Which of the two a column with both gets is an accident of xgboost's sort.
        """
        assert self.now.training
        cuts, data = self.now.training.cuts, self._copy.matrix._data
        may_have = self._sketches and (cuts is None or not cuts.values.all())
        found = np.zeros(data.n_features, bool)
        if may_have and matrices.has_negative_zero(data.features):
            if cuts is None:
                raise Declined("the data has -0, whose sign approx may give to a threshold")
            kept = matrices.cuts_of(self.dtrain)
            places = np.flatnonzero((kept.values == 0) & np.signbit(kept.values))
            found[kept.starts.searchsorted(places, "right") - 1] = True
        return found

    @property
    def can_add_rounds_at_once(self) -> bool:
        """approx must note each round's cuts, and ranking may be seeded by each round's number."""
        return self._tree.tree_method == "hist" and not self.now.objective.weighs_queries

    def _take_class_intercepts(self) -> None:
        """Let xgboost estimate them, since they depend on how its threads divide the classes."""
        objective = self.now.model.objective
        threads = self._config["learner"]["generic_param"]["nthread"]
        is_estimated = self.now.model.boost_from_average and objective.name.startswith("multi:")
        if is_estimated and threads != "1":
            self.now.objective.check(self._copy.matrix._data)
            outline = self._copy.outline()
            params = {"objective": objective.name, "num_class": objective.num_class}
            booster = xgboost.Booster(params | {"nthread": threads, "max_depth": 1}, [outline])
            booster.update(outline, 0)
            sizes = state.sizes_in(state.config_of(booster))
            self.engine.set_param("base_score", json.loads(sizes["base_score"]))

    def _note_cuts(self, before: Snapshot, gradients: Gradients | None) -> None:
        """If xgboost would have sketched in this round, the matrix is owed those cuts."""
        assert self.now.training
        cuts = self.now.training.cuts
        is_binned = isinstance(self.dtrain, xgboost.QuantileDMatrix)
        if is_binned or not self._sketches or (cuts and self.n_rounds):
            return
        if cuts:
            matrices.check_kept_cuts(self.dtrain, cuts)
        kept = gradients and {name: values.copy() for name, values in gradients.items()}
        model = replace(before.model, base_score=self.now.model.base_score)
        start = model, before.next_draws(), self._config
        self._copy.owed_round = partial(_train_one_round, *start, kept)

    def set_params(self, names: Sequence[str], config: state.Config) -> None:
        """Take these parameters of the trees from xgboost's configuration."""
        limits.check_config(config, self._call, self.dialect)
        values = state.gbtree_in(config)["tree_train_param"]
        self.engine.set_param({name: state.exact(values[name]) for name in names})
        self._choose_order()

    def leave_generator(self, goes_on: bool) -> None:
        """Put the generator that xgboost 3.2 keeps for the thread where its own fit would have.

        If xgboost `goes_on` with the fit, hist and approx take their first draw again.
        """
        if not self.dialect.folds_share_generator or self._tree.updaters:
            return
        seed = int(self._config["learner"]["generic_param"]["seed"])
        is_spent = self.n_rounds and (not goes_on or self._tree.tree_method == "exact")
        _spend_draws(seed, Randomness(seed).draws_until(self.now.next_draws()) if is_spent else 0)


def _spend_draws(seed: int, n_draws: int) -> None:
    """Seed xgboost 3.2's generator by a new booster, and spend draws by growing exact's trees.

    Each tree takes one draw, and two more for each row if it samples them.
    """
    n_rows = max(n_draws - 1, 0) // 2
    rows = xgboost.DMatrix(np.zeros((n_rows or 1, 1)), np.zeros(n_rows or 1), nthread=1)
    params = {"tree_method": "exact", "max_depth": 1, "seed": seed, "nthread": 1}
    booster = xgboost.Booster(params, [rows])
    booster.save_config()
    for tree in range(n_draws - 2 * n_rows):
        booster.set_param({"subsample": 0.5 if n_rows and not tree else 1})
        booster.update(rows, tree)


def _train_one_round(
    model: Model,
    randomness: Randomness,
    config: state.Config,
    gradients: Any,
    matrix: xgboost.DMatrix,
) -> None:
    xgboost.set_config(verbosity=0)  # for this thread, which ends with the round
    booster = xgboost.Booster()
    state.load_state(booster, model, randomness, state.exact(config))
    if gradients:
        booster.update(matrix, 0, lambda *_: (gradients["grad"], gradients["hess"]))
    else:
        booster.update(matrix, 0)
