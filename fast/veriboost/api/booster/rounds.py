"""Training a booster on a matrix: the checks before the first round, and each round after."""

from dataclasses import replace

import numpy as np

from veriboost.api.booster import checks
from veriboost.api.booster.snapshot import Snapshot, TrainingState, Unsaved
from veriboost.api.inputs import columns
from veriboost.api.matrices.dmatrix import DMatrix
from veriboost.boosting import dropout
from veriboost.boosting.growing import GrowingTrainer
from veriboost.boosting.trainer import Start, Trainer
from veriboost.boosting.tree_methods import recall_cuts, remember_cuts
from veriboost.boosting.updating import UpdatingTrainer
from veriboost.model.tree import AnyTree


def with_shape(now: Snapshot, matrix: DMatrix) -> Snapshot:
    if now.is_fitted:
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
    return now.with_model(model)


def ready(now: Snapshot, matrix: DMatrix, own_objective: bool) -> tuple[Snapshot, TrainingState]:
    """All that a round on this matrix starts from, checked."""
    training = now.training
    if not (training and training.source is matrix._data):
        return _started(with_shape(now, matrix), matrix, own_objective)
    if own_objective and not training.checked:
        checks.check_objective(now.model, now.objective, training.data)
        training = training._replace(checked=True)
    return now, training


def _started(now: Snapshot, matrix: DMatrix, own_objective: bool) -> tuple[Snapshot, TrainingState]:
    data, tree = now.data_of(matrix), now.tree_params()
    if (weights := dropout.current_weights(now.model, tree.dropout)) is not now.model.tree_weights:
        now = now.with_model(replace(now.model, tree_weights=weights))
    model, process_type = now.model, now.params.get("process_type", "default")
    checks.check_update(process_type, tree, model, now.unsaved.trees_to_update)
    checks.check_training_data(data, model.schema)
    checks.check_growth(data, tree, model, now.objective, matrix._n_batches)
    matrix._prepare_training(data, tree, model.dialect)
    checks.warn_of_unused(now.params, model, now.objective, tree)
    if own_objective:
        objective = now.objective.order_free() if tree.order_free else now.objective
        checks.check_objective(model, objective, data)
        if is_estimated := model.boost_from_average and not now.is_fitted:
            randomness = now.next_draws()
            estimate = objective.estimate_base_score(data, randomness)
            model = replace(model, base_score=tuple(estimate.tolist()))
            now = now.with_model(model, randomness)
        if data.n_rows:  # a Dask worker may have none
            objective.check_start(data, model.intercepts(), is_estimated)
    bins = now.bins_of(matrix, data) if model.trees else None
    return now, TrainingState(
        matrix,
        matrix._data,
        data,
        tree,
        now.predictor.margins(data, bins),
        by_value=bins is None and model.tree_weights is None,
        idle=[],
        cuts=recall_cuts(data, tree, model),
        first_round=model.n_rounds,
        checked=own_objective,
        stalled=bool(tree.updaters),
    )


def boosted(
    now: Snapshot,
    training: TrainingState,
    iteration: int,
    gradients: list[np.ndarray] | None = None,
    most_rounds: int = 1,
) -> Snapshot:
    """The snapshot after at least one more round, from these gradients or the objective's."""
    model, is_dart = now.model, now.model.tree_weights is not None
    if now.params.get("seed_per_iteration"):
        now, most_rounds = _reseeded(now, iteration), 1
    if is_dart and gradients is None:
        now, most_rounds = now.with_trees_dropped(), 1
    trainer = _take_trainer(now, training)
    trainer.randomness.round = iteration
    if gradients is not None:
        constant = now.objective.has_constant_hessian
        rounds = trainer.boost_gradients(*gradients, constant_hessian=constant)
    else:
        if is_dart:
            trainer.set_margins(now.training_margins(training))
        rounds = trainer.boost(now.objective, most_rounds)
    if trainer.cuts is not training.cuts:
        training = training._replace(cuts=trainer.cuts, first_round=model.n_rounds)
        remember_cuts(training.data, training.tree, model, rounds[0][0], trainer.cuts)
    if not training.stalled and (bare := _first_bare_outputs(rounds)):
        training = training._replace(stalled=True)
        if gradients is None:
            checks.warn_of_tiny_labels(model, training.data, bare)
    is_stale = len(now.unsaved.dropped) or (gradients is not None and training.margins is None)
    training = training._replace(margins=None if is_stale else trainer.margins(), idle=[trainer])
    return _with_rounds(now, rounds, trainer, training)


def _reseeded(now: Snapshot, iteration: int) -> Snapshot:
    index = iteration if now.model.dialect.reseeds_by_iteration else now.model.n_rounds
    randomness = now.next_draws()
    randomness.reseed(127 * now.params.get("seed", 0) + index)
    return now.with_changes(randomness=randomness)


def _with_rounds(
    now: Snapshot, rounds: list[list[AnyTree]], trainer: Trainer, training: TrainingState
) -> Snapshot:
    model, state = now.model.with_rounds(rounds), trainer.objective_state()
    model.objective_state = state or model.objective_state
    if model.tree_weights is not None:
        model.tree_weights = dropout.normalized(
            model.tree_weights, now.unsaved.dropped, len(rounds[0]), training.tree, model.dialect
        )
    return now.with_changes(
        model=model,
        predictor=now.predictor.for_longer(model),
        randomness=trainer.randomness.copy(),
        training=training,
        unsaved=Unsaved(trees_to_update=now.unsaved.trees_to_update, objective_state=state),
    )


def _first_bare_outputs(rounds: list[list[AnyTree]]) -> list[int]:
    """The outputs whose trees found no split, in the first round that has any."""
    bare = ([tree.output for tree in trees if len(tree.nodes) == 1] for trees in rounds)
    return next(filter(None, bare), [])


def _take_trainer(now: Snapshot, training: TrainingState) -> Trainer:
    """The last round's trainer or, if a round that never ended has taken that, a new one."""
    try:
        trainer = training.idle.pop()
    except IndexError:
        return _new_trainer(now, training)
    if not trainer.set_params(training.tree):
        return _new_trainer(now, training)
    trainer.randomness.state[:] = (now.randomness or now.next_draws()).state
    return trainer


def _new_trainer(now: Snapshot, training: TrainingState) -> Trainer:
    start = Start(
        training.data,
        training.tree,
        now.model,
        now.training_margins(training),
        now.next_draws(),
        now.unsaved.objective_state,
        now.predictor.n_threads,
    )
    if training.tree.updaters:
        return UpdatingTrainer(start, now.unsaved.trees_to_update)
    return GrowingTrainer(start, training.cuts, now.bins_of(training.matrix, training.data))
