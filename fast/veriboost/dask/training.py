"""train: the client runs the callbacks and keeps the model, and the workers grow its rounds."""

from collections.abc import Callable, Sequence
from typing import Any

from distributed import Client

from veriboost.api.booster import evaluation
from veriboost.api.booster.booster import Booster, CustomObjective
from veriboost.api.booster.checks import warn_of_divergence, warn_of_unused
from veriboost.api.booster.learner import Learner
from veriboost.api.training.callbacks import EvalsLog, TrainingCallback
from veriboost.api.training.rounds import gather_callbacks, run_rounds
from veriboost.dask import boosting
from veriboost.dask.cluster.group import WorkerGroup, WorkerGroupLost
from veriboost.dask.cluster.partitions import client_or_default
from veriboost.dask.matrix import DaskDMatrix, DaskQuantileDMatrix, require_dask_matrix
from veriboost.dask.shards import TableLayout, lay_out_table, shard_matrix
from veriboost.data.communicator import SINGLE_PROCESS
from veriboost.model.ensemble import EARLY_STOPPING_ATTRIBUTES
from veriboost.model.files.storage import Source
from veriboost.settings import parsing
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import TreeParams
from veriboost.settings.values import check_functions


class TrainingInterrupted(XGBoostError):
    """Workers were lost and training could not go on. `booster` holds the finished rounds."""

    __module__ = "veriboost.dask"
    booster: Booster


def train(
    client: Client | None,
    params: parsing.Params,
    dtrain: DaskDMatrix,
    num_boost_round: int = 10,
    evals: Sequence[tuple[DaskDMatrix, str]] | None = None,
    *,
    obj: CustomObjective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Booster | Source | None = None,
    callbacks: Sequence[TrainingCallback] | None = None,
    custom_metric: evaluation.CustomMetric | None = None,
) -> dict[str, Any]:
    """Like `veriboost.train` with `order_free=True`. Returns {"booster": ..., "history": ...}.

    Callbacks run on the client. `obj` runs on each worker and sees that worker's rows.
    `custom_metric` sees the predictions and labels of a whole evaluation set.
    """
    client = client_or_default(client)
    check_functions(obj=obj, custom_metric=custom_metric)
    hooks = gather_callbacks(callbacks, verbose_eval, early_stopping_rounds, maximize)
    booster = Booster(params, model_file=xgb_model)
    booster.set_attr(**dict.fromkeys(EARLY_STOPPING_ATTRIBUTES))
    if "order_free" not in parsing.parse_params(params or {}):
        booster.set_param("order_free", True)
    _check_params(booster._learner.now.params)
    if obj is None:
        booster._learner.now.objective.order_free()  # which refuses some
    _check_bins(dtrain, booster._learner.now.params)
    names = {require_dask_matrix(dtrain, "dtrain"): "the training data"}
    pairs = evaluation.read_evals(evals, require_dask_matrix)
    for matrix, name in pairs:
        names.setdefault(matrix, f"the evaluation set {name!r}")
    numbered = [(list(names).index(matrix), name) for matrix, name in pairs]
    driver = _Driver(client, names, boosting.Task(numbered, obj, custom_metric))
    with driver.group:
        driver.adopt_shape(booster)
        log: EvalsLog
        booster, log, _ = run_rounds(booster, num_boost_round, hooks, driver.boost)
    warn_of_divergence(booster._learner.model)
    return {"booster": booster.reset(), "history": log}


def _check_bins(dtrain: DaskDMatrix, params: dict[str, Any]) -> None:
    max_bin = params.get("max_bin", TreeParams.max_bin)
    if isinstance(dtrain, DaskQuantileDMatrix) and max_bin != dtrain._max_bin:
        raise XGBoostError(
            f"max_bin is {max_bin}, but the DaskQuantileDMatrix has {dtrain._max_bin}."
        )


def _check_params(params: dict[str, Any]) -> None:
    if not params.get("order_free"):
        raise XGBoostError("Training on Dask is always order-free; leave out order_free=False.")
    if params.get("process_type") == "update":
        raise XGBoostError("process_type='update' is not supported on Dask; use veriboost.train.")
    if (method := params.get("tree_method", "auto")) not in ("auto", "hist"):
        raise XGBoostError(f"tree_method={method!r} is not supported on Dask; use 'hist'.")


class _Driver:
    """The client's side of a training. Its model is a checkpoint for any new group of workers."""

    def __init__(self, client: Client, names: dict[DaskDMatrix, str], task: boosting.Task) -> None:
        self._names, self._task = names, task
        self.group = WorkerGroup(client, [matrix._partitions for matrix in names])
        self._layouts: list[TableLayout] = []
        self._in_step: tuple[Any, ...] = ()  # the state of the booster that the group has

    def adopt_shape(self, booster: Booster) -> None:
        self._with_retries(booster, lambda: None)
        learner = booster._learner
        learner.adopt_shape(shard_matrix(self._layouts[0], {}, SINGLE_PROCESS))
        now = learner.now
        warn_of_unused(now.params, now.model, now.objective, now.tree_params())

    def boost(self, booster: Booster, epoch: int) -> list[evaluation.Score]:
        learner, now = booster._learner, booster._learner.now
        _check_params(now.params)

        def grow() -> boosting.Round:
            if _state_of(learner) != self._in_step:  # a new group, or a callback's doing
                self.group.run(boosting.set_model, now.model, now.params, now.randomness)
            return self.group.run(boosting.boost, epoch, now.params)[0]

        grown = self._with_retries(booster, grow)
        if grown.base_score != learner.model.base_score or grown.tree_weights is not None:
            learner.model.base_score, learner.model.tree_weights = (
                grown.base_score,
                grown.tree_weights,
            )
            learner.drop_caches()
        learner.model.add_round(grown.trees)
        learner.set_randomness(grown.randomness)
        self._in_step = _state_of(learner)
        return grown.scores

    def _with_retries(self, booster: Booster, action: Callable[[], Any]) -> Any:
        try:
            return self.group.with_retries(self._prepare, action)
        except WorkerGroupLost as loss:
            raise _interrupted(booster, str(loss)) from loss.__cause__

    def _prepare(self) -> None:
        group, self._in_step = self.group, ()
        named = [(name, matrix._options) for matrix, name in self._names.items()]
        by_actor = group.run(boosting.read_tables, named)
        infos = [
            {number: info for part in parts for number, info in part.items()}
            for parts in zip(*by_actor, strict=True)
        ]
        checksums = [{n: (o.shape[0], o.checksum) for n, o in table.items()} for table in infos]
        group.require_same_rows(checksums)
        self._layouts = [
            lay_out_table(table, name, options["feature_weights"])
            for table, (name, options) in zip(infos, named, strict=True)
        ]
        group.run(boosting.set_task, self._layouts, self._task)


def _state_of(learner: Learner) -> tuple[Any, ...]:
    """Return all that a callback can change, except for what `boosting.boost` follows."""
    model, given = learner.model, learner.now.params
    params = {name: given[name] for name in given.keys() - parsing.GROWTH_ONLY}
    stored = model.dialect, model.objective, model.base_score, model.num_parallel_tree
    return learner, learner.now.randomness, params, stored, model.n_rounds


def _interrupted(booster: Booster, reason: str) -> TrainingInterrupted:
    error = TrainingInterrupted(
        f"Training stopped after {booster.num_boosted_rounds()} rounds, because {reason}; "
        "to go on, pass this error's `booster` as xgb_model."
    )
    error.booster = booster.reset()
    return error
