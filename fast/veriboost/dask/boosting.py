"""What each worker does in training: the ordinary rounds, on a matrix of its own rows."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from veriboost.api.booster import evaluation
from veriboost.api.booster.booster import Booster, CustomObjective
from veriboost.api.booster.learner import Learner
from veriboost.api.booster.snapshot import Snapshot
from veriboost.api.inputs.batches import BatchInfo, located, row_data
from veriboost.api.matrices.dmatrix import DMatrix
from veriboost.api.training.train import boost_and_score
from veriboost.boosting.randomness import Randomness
from veriboost.dask.cluster.actor import WorkerContext
from veriboost.dask.shards import Pieces, TableLayout, read_partitions, shard_matrix
from veriboost.data.batches import shard_of
from veriboost.data.dataset import Dataset
from veriboost.model.ensemble import Model
from veriboost.objectives import find_metric, make_metric
from veriboost.objectives.base.gathering import Score, on_one_worker


class Task(NamedTuple):
    """What stays the same throughout one call of `train`. Table 0 is the training data."""

    evals: list[tuple[int, str]]
    objective: CustomObjective | None
    metric: evaluation.CustomMetric | None


class Round(NamedTuple):
    """What the first worker sends the client after a round."""

    trees: list[Any]
    scores: list[evaluation.Score]
    base_score: tuple[float, ...]
    tree_weights: np.ndarray | None  # of all trees, under DART
    randomness: Randomness | None  # as it stands after the round


@dataclass
class _WorkerState:
    """What a worker keeps from one command of a training to the next."""

    tables: list[Pieces]
    matrices: list[DMatrix] = field(default_factory=list)
    task: Task = field(default=Task([], None, None))
    booster: Booster = field(default_factory=Booster)


def read_tables(
    context: WorkerContext, tables: list[tuple[str, dict[str, Any]]]
) -> list[dict[int, BatchInfo]]:
    """Convert the partitions, given each table's name and options, and return their infos."""
    context.state = _WorkerState(
        [
            read_partitions(partitions, name, options | {"nthread": context.n_threads})
            for partitions, (name, options) in zip(context.tables, tables, strict=True)
        ]
    )
    return [{index: piece[1] for index, piece in table.items()} for table in context.state.tables]


def set_task(context: WorkerContext, layouts: list[TableLayout], task: Task) -> None:
    state: _WorkerState = context.state
    state.matrices = [
        shard_matrix(layout, pieces, context.communicator)
        for layout, pieces in zip(layouts, state.tables, strict=True)
    ]
    state.task = task._replace(
        objective=task.objective and _skipping_empty(task.objective),
        metric=task.metric and _on_all_rows(task.metric),
    )


def set_model(
    context: WorkerContext, model: Model, params: dict[str, Any], randomness: Randomness | None
) -> None:
    state: _WorkerState = context.state
    state.booster._learner = Learner(model, _with_threads(params, context), randomness)
    _check_labels(state, state.booster._learner.now)


def boost(context: WorkerContext, epoch: int, params: dict[str, Any]) -> Round | None:
    """Add a round. Since the last one, `params` may have changed only in how trees grow."""
    state: _WorkerState = context.state
    learner, task = state.booster._learner, state.task
    learner.retune(_with_threads(params, context))
    evals = [(state.matrices[table], name) for table, name in task.evals]
    scores = boost_and_score(
        state.booster, state.matrices[0], epoch, evals, task.objective, task.metric
    )
    if context.communicator.rank > 0:
        return None
    model = learner.model
    trees = model.trees[model.round_starts[-2] :]
    return Round(trees, scores, model.base_score, model.tree_weights, learner.now.randomness)


def _with_threads(params: dict[str, Any], context: WorkerContext) -> dict[str, Any]:
    asked = params.get("nthread") or 0
    return params | {"nthread": asked if asked > 0 else context.n_threads}


def _check_labels(state: _WorkerState, now: Snapshot) -> None:
    """Check partition by partition, where a row's number still means something to the user."""
    model = now.model
    for data, info in state.tables[0].values() if state.task.objective is None else ():
        with located(info.name):
            now.objective.check(data)
    for table, _ in state.task.evals:
        for data, info in state.tables[table].values():
            with located(info.name):
                for name in (name for name in now.metric_names() if find_metric(name).is_mean):
                    make_metric(name, model.objective, model.dialect)(data, model.n_outputs, 1)


def _skipping_empty(objective: CustomObjective) -> CustomObjective:
    return lambda margins, matrix: (
        objective(margins, matrix) if len(margins) else (margins, margins)
    )


def _on_all_rows(metric: evaluation.CustomMetric) -> evaluation.CustomMetric:
    def bind(whole: Dataset) -> Score:
        labelled = DMatrix(whole.features, **row_data(whole))
        return lambda predictions: metric(predictions, labelled)

    @cache
    def scorer(matrix: DMatrix) -> Score:
        shard = shard_of(matrix._data)
        assert shard
        return on_one_worker(matrix._data, shard, bind)

    def score(predictions: np.ndarray, matrix: DMatrix) -> Any:
        return scorer(matrix)(predictions)

    return score
