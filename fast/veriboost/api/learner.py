"""The state behind a Booster: a model, its parameters, and whatever makes the next round cheap."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from veriboost.api import checks
from veriboost.api.dmatrix import DMatrix
from veriboost.api.inputs import columns
from veriboost.api.predictor import Predictor
from veriboost.api.threads import thread_count
from veriboost.api.watching import Watched
from veriboost.boosting.objectives import Objective, make_objective
from veriboost.boosting.randomness import Randomness
from veriboost.boosting.trainer import Trainer
from veriboost.data.dataset import Dataset
from veriboost.metrics import make_metric
from veriboost.model.ensemble import DEFAULT_BASE_SCORE, Model
from veriboost.native.caching import cached_property
from veriboost.settings import parsing, resolving
from veriboost.settings.dialects import DIALECTS
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import TreeParams

# Parameters that a model stores. Once set, the model alone holds them.
_STORED = {"base_score", "boost_from_average", "dialect", "num_parallel_tree", "num_target"}


@dataclass
class _Training:
    matrix: DMatrix
    source: Dataset  # the matrix's data, which any of its setters replaces
    data: Dataset
    trainer: Trainer
    checked: bool = False  # against the objective, which custom gradients never need


class Learner:
    def __init__(self, model: Model, params: dict[str, Any] | None = None) -> None:
        self.model = model
        self.params = params or {}
        self.randomness: Randomness | None = None
        self._training: _Training | None = None
        self._watched: WeakKeyDictionary[DMatrix, Watched] = WeakKeyDictionary()

    @cached_property
    def objective(self) -> Objective:
        return make_objective(self.model.objective, self.model.dialect)

    @cached_property
    def predictor(self) -> Predictor:
        if not self.model.n_features:
            raise XGBoostError("The booster is empty; train it or load a model first.")
        return Predictor(self.model, self.objective, thread_count(self.params.get("nthread")))

    def tree_params(self) -> TreeParams:
        model = self.model
        return resolving.tree_params(
            self.params, model.dialect, model.n_features, model.schema.names
        )

    def forget(self) -> None:
        """Drop everything derived from the model and from data."""
        self._training = None
        self._watched.clear()
        vars(self).pop("objective", None)
        vars(self).pop("predictor", None)

    def set_params(self, given: parsing.Params) -> None:
        """Apply parameters, or change nothing if any is wrong."""
        new = parsing.parse_params(given)
        if "eval_metric" in new:
            names = self.params.get("eval_metric", ()) + new["eval_metric"]
            new["eval_metric"] = tuple(dict.fromkeys(names))
        params = self.params | {name: new[name] for name in new.keys() - _STORED}
        if self._training and new.keys() <= parsing.GROWTH_ONLY:
            self._retune(self._training, params)
            return
        model = _with_params(self.model, new)
        make_objective(model.objective, model.dialect)
        for name in new.get("eval_metric", ()):
            make_metric(name, model.objective, model.dialect)
        if (
            params.get("seed", 0) != self.params.get("seed", 0)
            or model.dialect != self.model.dialect
        ):
            self.randomness = None
        self.model, self.params = model, params
        self.forget()

    def _retune(self, training: _Training, params: dict[str, Any]) -> None:
        """Change how trees grow without losing the training margins: schedules do it each round."""
        model = self.model
        tree = resolving.tree_params(params, model.dialect, model.n_features, model.schema.names)
        checks.check_growth(training.data, tree)
        training.matrix._prepare_training(training.data, tree, model.dialect)
        training.trainer.set_params(tree)
        self.params = params

    def meet(self, matrix: DMatrix) -> None:
        """Take the columns and the number of outputs from data, if the model has none yet."""
        model = self.model
        if model.trees:
            return
        if not model.n_features:
            checks.check_has_columns(matrix._data)
            known, found = model.schema, matrix._schema
            model.schema = replace(
                found,
                names=columns.read_names(known.names, matrix.num_col()) or found.names,
                types=columns.read_types(known.types, matrix.num_col()) or found.types,
            )
            model.n_features = matrix.num_col()
        model.n_targets = checks.count_targets(model, matrix._data)
        self.forget()

    def data_of(self, matrix: DMatrix, validate_features: bool = True) -> Dataset:
        """A matrix's data, held to the model's columns."""
        if validate_features:
            columns.check_names(matrix._schema.names, self.model.schema.names)
        matrix._widen_to(self.model.n_features)
        columns.check_width(matrix._data.features, self.model.n_features)
        return matrix._coded_for(self.model.schema)

    def update(self, matrix: DMatrix, iteration: int) -> None:
        """Add one round, from the objective's gradients."""
        training = self._train_on(matrix, own_objective=True)
        self._reseed()
        if self.randomness:
            self.randomness.round = iteration
        self.model.add_round(training.trainer.boost(self.objective))

    def update_with(
        self, matrix: DMatrix, iteration: int, gradients: Callable[[np.ndarray], Any]
    ) -> None:
        """Add one round, from the gradients that a function gives for the margins."""
        trainer = self._train_on(matrix, own_objective=False).trainer
        self._reseed()
        pair = checks.read_gradients(gradients(trainer.margins), trainer.margins.shape, iteration)
        # A custom objective may have called a setter, and so ended that trainer's life.
        trainer = self._train_on(matrix, own_objective=False).trainer
        self.model.add_round(
            trainer.boost_gradients(*pair, constant_hessian=self.objective.has_constant_hessian)
        )

    def _reseed(self) -> None:
        if self.randomness and self.params.get("seed_per_iteration"):
            self.randomness.reseed(127 * self.params.get("seed", 0) + self.model.n_rounds)

    def _train_on(self, matrix: DMatrix, own_objective: bool) -> _Training:
        training = self._training
        if not (training and training.source is matrix._data):
            training = self._training = self._start(matrix, own_objective)
        elif own_objective and not training.checked:
            checks.check_objective(self.model, self.objective, training.data)
            training.checked = True
        return training

    def _start(self, matrix: DMatrix, own_objective: bool) -> _Training:
        self.meet(matrix)
        model = self.model
        if model.tree_weights is not None:
            raise XGBoostError("Training a DART model is not supported; it can only predict.")
        data, tree = self.data_of(matrix), self.tree_params()
        checks.check_training_data(data, model.schema)
        checks.check_growth(data, tree)
        matrix._prepare_training(data, tree, model.dialect)
        resolving.warn_of_unused(self.params, model.objective, tree)
        self.randomness = self.randomness or Randomness(self.params.get("seed", 0))
        if own_objective:
            objective = self.objective.order_free() if tree.order_free else self.objective
            checks.check_objective(model, objective, data)
            if model.boost_from_average and not model.trees:
                estimate = objective.estimate_base_score(data, self.randomness)
                model.base_score = tuple(estimate.tolist())
                self.forget()
            checks.check_scale(model, data)
        predictor = self.predictor
        margins = predictor.starting_margins(data.n_rows, data.base_margin)
        predictor.add_margins(data.features, margins, (0, model.n_rounds))
        trainer = Trainer(
            data,
            tree,
            model.dialect,
            self.randomness,
            margins,
            model.num_parallel_tree,
            predictor.n_threads,
        )
        return _Training(matrix, matrix._data, data, trainer, checked=own_objective)

    def margins_of(self, matrix: DMatrix, name: str) -> np.ndarray:
        """The current margins of an evaluation set, which the caller must not change."""
        watched = self._watch(matrix, name)
        if self._training and self._training.source is matrix._data:
            return self._training.trainer.margins
        return watched.margins()

    def known_margins(self, data: Dataset) -> np.ndarray | None:
        """Margins that training keeps anyway, so that predicting in each round costs one round."""
        if self._training is None:
            return None
        if self._training.data is data:
            return self._training.trainer.margins
        watched = next((w for w in self._watched.values() if w.data is data), None)
        return None if watched is None else watched.margins()

    def evaluate(self, matrix: DMatrix, name: str) -> list[tuple[str, float]]:
        """Each built-in metric's value on an evaluation set."""
        margins = self.margins_of(matrix, name)
        return self._watched[matrix].scores(margins)

    def metric_names(self) -> tuple[str, ...]:
        default = not self.params.get("disable_default_eval_metric")
        return self.params.get("eval_metric") or (self.objective.default_metric,) * default

    def _watch(self, matrix: DMatrix, name: str) -> Watched:
        watched = self._watched.get(matrix)
        if watched and watched.source is matrix._data:
            return watched
        predictor, model, is_default = self.predictor, self.model, "eval_metric" not in self.params
        try:
            data = matrix._as_evaluated(self.data_of(matrix), model.dialect)
            checks.check_rows(data)
            scorers = {}
            for metric in self.metric_names():
                bind = make_metric(metric, model.objective, model.dialect, is_default)
                scorers[metric] = bind(data, model.n_outputs, predictor.n_threads)
            watched = Watched(matrix._data, data, predictor, scorers)
        except XGBoostError as error:
            raise XGBoostError(f"Cannot evaluate {name!r}. {error}") from None
        self._watched[matrix] = watched
        return watched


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
