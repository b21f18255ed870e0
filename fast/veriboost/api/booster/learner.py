"""The changes that a Booster goes through, each from one snapshot to the next."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from veriboost.api.booster import checks
from veriboost.api.booster.snapshot import Snapshot, TrainingState
from veriboost.api.inputs import columns
from veriboost.api.matrices.dmatrix import DMatrix
from veriboost.api.threads import platform_of
from veriboost.boosting.randomness import Randomness
from veriboost.boosting.trainer import Trainer
from veriboost.boosting.tree_methods import cut_parameters, recall_cuts, remember_cuts
from veriboost.model.ensemble import DEFAULT_BASE_SCORE, Model
from veriboost.model.tree import Tree
from veriboost.objectives import make_metric, make_objective
from veriboost.settings import parsing, resolving
from veriboost.settings.dialects import DIALECTS
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import TREE

# Parameters that a model stores. Once set, the model alone holds them.
_STORED = {"base_score", "boost_from_average", "dialect", "num_parallel_tree", "num_target"}
_RESET_BY_LOADING = TREE.keys() - {"order_free"}


class Learner:
    """The holder of a booster's latest snapshot. To read two things of it, take `now` once."""

    def __init__(
        self,
        model: Model,
        params: dict[str, Any] | None = None,
        randomness: Randomness | None = None,
    ) -> None:
        self.now = Snapshot(model, params or {}, randomness)

    @property
    def model(self) -> Model:
        return self.now.model

    def change(self, step: Callable[[Snapshot], Snapshot]) -> None:
        """Put the step's result in place, or take it again if another thread's came first."""
        while True:
            before = self.now
            after = step(before)
            if self.now is before:
                self.now = after
                return

    def drop_caches(self) -> None:
        """Drop everything derived from the model and from data."""
        self.change(_without_data)

    def load(self, model: Model) -> None:
        """Take another model. As in xgboost, the generator and the general parameters stay."""
        objective = make_objective(model.objective, model.dialect)
        objective.base_margin(model.intercepts())  # refuse now what cannot predict
        self.change(lambda now: _with_model(now, model))

    def set_params(self, new: dict[str, Any]) -> None:
        """Apply parsed parameters, or change nothing if any is wrong."""
        self.change(lambda now: configured(now, new))

    def set_randomness(self, randomness: Randomness | None) -> None:
        self.change(lambda now: now.with_changes(randomness=randomness))

    def retune(self, params: dict[str, Any]) -> None:
        """Replace the parameters in mid-training. They may differ only in how trees grow."""
        if (training := self.now.training) and params != self.now.params:
            self.change(lambda now: _retuned(now, training, params))

    def start(self, matrix: DMatrix) -> None:
        """Do all that comes before the first round, which includes estimating the intercept."""
        self.change(lambda now: _ready(now, matrix, own_objective=True)[0])

    def adopt_shape(self, matrix: DMatrix) -> None:
        """Take the columns and the number of outputs from data, if the model has none yet."""
        self.change(lambda now: _with_shape(now, matrix))

    def update(self, matrix: DMatrix, iteration: int) -> None:
        """Add one round, from the objective's gradients."""
        self.change(lambda now: _boosted(*_ready(now, matrix, own_objective=True), iteration))

    def add_rounds(self, matrix: DMatrix, n_rounds: int) -> None:
        """Do `update` for iterations 0 to `n_rounds` - 1, with no snapshot after most of them."""
        first = self.model.n_rounds

        def step(now: Snapshot) -> Snapshot:
            done = now.model.n_rounds - first
            ready = _ready(now, matrix, own_objective=True)
            return _boosted(*ready, done, most_rounds=n_rounds - done)

        while self.model.n_rounds < first + n_rounds:
            self.change(step)

    def update_with(
        self, matrix: DMatrix, iteration: int, gradients: Callable[[np.ndarray], Any]
    ) -> None:
        """Add one round, from the gradients that a function gives for the margins."""
        before = self.now
        ready, training = _ready(before, matrix, own_objective=False)
        margins = training.margins
        pair = checks.read_gradients(gradients(margins), margins.shape, iteration)

        def step(now: Snapshot) -> Snapshot:
            # The function may have changed the booster, or called one of the matrix's setters.
            now = ready.with_changes(training=training) if now is before else now
            return _boosted(*_ready(now, matrix, own_objective=False), iteration, pair)

        self.change(step)


def _without_data(now: Snapshot) -> Snapshot:
    randomness = now.randomness
    # xgboost 3.2 keeps the column generator with the data. Order-free training never breaks off.
    if randomness and not now.params.get("order_free"):
        randomness = randomness.without_column_generator()
    return Snapshot(now.model, now.params, randomness)


def _with_model(now: Snapshot, model: Model) -> Snapshot:
    params = now.params
    if now.model.n_features or not model.dialect.defers_params:
        params = {name: params[name] for name in params.keys() - _RESET_BY_LOADING}
    return _without_data(Snapshot(model, params, now.randomness))


def configured(now: Snapshot, new: dict[str, Any]) -> Snapshot:
    """The snapshot with these parsed parameters."""
    params = now.params | {name: new[name] for name in new.keys() - _STORED}
    if "eval_metric" in new:
        names = now.params.get("eval_metric", ()) + new["eval_metric"]
        params["eval_metric"] = tuple(dict.fromkeys(names))
    keeps_platform = platform_of(params) == now.model.dialect.platform
    if now.training and new.keys() <= parsing.GROWTH_ONLY and keeps_platform:
        return _retuned(now, now.training, params)
    if new.get("num_class", 0) > 1 and "objective" not in params and not now.model.trees:
        new = new | {"objective": "multi:softmax"}
    model = _with_params(now.model, new)
    make_objective(model.objective, model.dialect)
    for name in new.get("eval_metric", ()):
        make_metric(name, model.objective, model.dialect)
    randomness = now.randomness if model.dialect.name == now.model.dialect.name else None
    if randomness and params.get("seed", 0) != now.params.get("seed", 0):
        randomness = randomness.copy()
        randomness.reseed(params["seed"])
    return Snapshot(model, params, randomness)


def _retuned(now: Snapshot, training: TrainingState, params: dict[str, Any]) -> Snapshot:
    """Change how trees grow without losing the training margins: schedules do it each round."""
    now = now.with_changes(params=params)
    tree = now.tree_params()
    checks.check_growth(training.data, tree, now.objective, training.matrix._n_batches)
    training.matrix._prepare_training(training.data, tree, now.model.dialect)
    cuts = training.cuts if cut_parameters(tree) == cut_parameters(training.tree) else None
    return now.with_changes(training=training._replace(tree=tree, cuts=cuts))


def _with_shape(now: Snapshot, matrix: DMatrix) -> Snapshot:
    if now.model.trees:
        return now
    model = replace(now.model)
    if not model.n_features:
        checks.check_has_columns(matrix._data)
        known, found = model.schema, matrix._schema
        model.schema = replace(
            found,
            names=columns.read_names(known.names, matrix.num_col()) or found.names,
            types=columns.read_types(known.types, matrix.num_col()) or found.types,
        )
        model.n_features = matrix.num_col()
    model.n_targets = checks.count_targets(model, now.objective, matrix._data)
    return Snapshot(model, now.params, now.randomness)


def _ready(now: Snapshot, matrix: DMatrix, own_objective: bool) -> tuple[Snapshot, TrainingState]:
    """All that a round on this matrix starts from, checked."""
    training = now.training
    if not (training and training.source is matrix._data):
        return _started(_with_shape(now, matrix), matrix, own_objective)
    if own_objective and not training.checked:
        checks.check_objective(now.model, now.objective, training.data)
        training = training._replace(checked=True)
    return now, training


def _started(now: Snapshot, matrix: DMatrix, own_objective: bool) -> tuple[Snapshot, TrainingState]:
    model = now.model
    if model.tree_weights is not None:
        raise XGBoostError("Training a DART model is not supported; it can only predict.")
    data, tree = now.data_of(matrix), now.tree_params()
    checks.check_training_data(data, model.schema)
    checks.check_growth(data, tree, now.objective, matrix._n_batches)
    matrix._prepare_training(data, tree, model.dialect)
    checks.warn_of_unused(now.params, now.objective, tree)
    if own_objective:
        objective = now.objective.order_free() if tree.order_free else now.objective
        checks.check_objective(model, objective, data)
        if is_estimated := model.boost_from_average and not model.trees:
            randomness = now.next_draws()
            estimate = objective.estimate_base_score(data, randomness)
            model = replace(model, base_score=tuple(estimate.tolist()))
            now = Snapshot(model, now.params, randomness)
        if data.n_rows:  # a Dask worker may have none
            objective.check_start(data, model.intercepts(), is_estimated)
    bins = now.bins_of(matrix, data) if model.trees else None
    margins = now.predictor.starting_margins(data.n_rows, data.base_margin)
    now.predictor.add_margins(data.features, margins, (0, model.n_rounds), bins)
    return now, TrainingState(
        matrix,
        matrix._data,
        data,
        tree,
        margins,
        by_value=bins is None,
        idle=[],
        cuts=recall_cuts(data, tree, model),
        first_round=model.n_rounds,
        checked=own_objective,
    )


def _boosted(
    now: Snapshot,
    training: TrainingState,
    iteration: int,
    gradients: list[np.ndarray] | None = None,
    most_rounds: int = 1,
) -> Snapshot:
    model, trainer = now.model, _take_trainer(now, training)
    trainer.randomness.round = iteration
    if now.params.get("seed_per_iteration"):
        index = iteration if model.dialect.reseeds_by_iteration else model.n_rounds
        trainer.randomness.reseed(127 * now.params.get("seed", 0) + index)
        most_rounds = 1
    if gradients is None:
        rounds = trainer.boost(now.objective, most_rounds)
    else:
        constant = now.objective.has_constant_hessian
        rounds = trainer.boost_gradients(*gradients, constant_hessian=constant)
    if trainer.cuts is not training.cuts:
        training = training._replace(cuts=trainer.cuts, first_round=model.n_rounds)
        remember_cuts(training.data, training.tree, model, rounds[0][0], trainer.cuts)
    if not training.stalled and (bare := _first_bare_outputs(rounds)):
        training = training._replace(stalled=True)
        if gradients is None:
            checks.warn_of_tiny_labels(model, training.data, bare)
    training = training._replace(margins=trainer.margins(), idle=[trainer])
    return now.with_rounds(rounds, trainer.randomness.copy(), training)


def _first_bare_outputs(rounds: list[list[Tree]]) -> list[int]:
    """The outputs whose trees found no split, in the first round that has any."""
    bare = ([tree.output for tree in trees if len(tree.nodes) == 1] for trees in rounds)
    return next(filter(None, bare), [])


def _take_trainer(now: Snapshot, training: TrainingState) -> Trainer:
    """The last round's trainer or, if a round that never ended has taken that, a new one."""
    try:
        trainer = training.idle.pop()
    except IndexError:
        return Trainer(
            training.data,
            training.tree,
            now.model.dialect,
            now.next_draws(),
            training.margins,
            now.model.num_parallel_tree,
            now.predictor.n_threads,
            training.cuts,
            now.bins_of(training.matrix, training.data),
        )
    trainer.set_params(training.tree)
    trainer.randomness.state[:] = (now.randomness or now.next_draws()).state
    return trainer


def _with_params(old: Model, params: dict[str, Any]) -> Model:
    """The model with those parameters that it stores."""
    model = replace(
        old,
        dialect=DIALECTS[params.get("dialect", old.dialect.name)],
        objective=resolving.objective_params(params, old.objective),
        n_targets=params.get("num_target", old.n_targets),
        num_parallel_tree=params.get("num_parallel_tree", old.num_parallel_tree),
        boost_from_average=params.get("boost_from_average", old.boost_from_average),
    )
    if "base_score" in params:
        model.base_score = params["base_score"] or (DEFAULT_BASE_SCORE,)
        model.boost_from_average = False
    if old.trees and model.n_outputs != old.n_outputs:
        raise XGBoostError(
            f"The parameters ask for {model.n_outputs} outputs, "
            f"but the model has trees for {old.n_outputs}."
        )
    if model.n_features:
        checks.check_base_score(model, model.n_outputs)
    return model
