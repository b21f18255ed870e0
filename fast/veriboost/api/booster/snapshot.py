"""A booster at one moment, and what can be asked of it.

A change to a booster makes a new snapshot, which takes the old one's place in one assignment.
Working memory that serves many rounds is taken out of its snapshot while in use, and put back when
it is whole again. So an interrupt, another thread and a forked child all find the booster as it
was before a change or as it is after it, and there are no locks.
"""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from veriboost.api.booster import checks
from veriboost.api.booster.eval_set import EvalSet
from veriboost.api.booster.predictor import Predictor
from veriboost.api.inputs import columns
from veriboost.api.matrices.dmatrix import DMatrix
from veriboost.api.matrices.quantile_dmatrix import QuantileDMatrix
from veriboost.api.threads import platform_of, thread_count
from veriboost.boosting import dropout
from veriboost.boosting.randomness import Randomness
from veriboost.boosting.trainer import Trainer
from veriboost.data.cuts import Cuts
from veriboost.data.dataset import Dataset
from veriboost.model.ensemble import Model
from veriboost.model.importance import Importances
from veriboost.model.tree import AnyTree
from veriboost.native.caching import cached_property
from veriboost.objectives import OBJECTIVES, Objective, make_metric, make_objective
from veriboost.objectives.base.gradients import ObjectiveState
from veriboost.prediction.matrix_bins import MatrixBins
from veriboost.settings import resolving
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import TreeParams


class TrainingState(NamedTuple):
    """How far training on one matrix has come. A new Trainer can go on from here."""

    matrix: DMatrix
    source: Dataset  # the matrix's data, which any of its setters replaces
    data: Dataset
    tree: TreeParams
    margins: np.ndarray | None  # never changed; None after DART has changed the earlier trees
    by_value: bool  # whether they are also what `predict` gives
    idle: list[Trainer]  # at most one, which has these margins
    cuts: Cuts | None = None  # of every tree from `first_round` on
    first_round: int = 0
    checked: bool = False  # against the objective, which custom gradients never need
    stalled: bool = False  # some tree has found no split


class Unsaved(NamedTuple):
    """What training carries from one round to the next, but which no file or copy keeps."""

    dropped: np.ndarray = dropout.NONE_DROPPED  # the trees that the coming round leaves out
    trees_to_update: Sequence[AnyTree] = ()  # all that the model had when the update began
    objective_state: ObjectiveState = MappingProxyType({})  # in float64


_NOTHING = Unsaved()


class Snapshot:
    """A booster's model, parameters and generators at one moment, with caches made from them."""

    def __init__(
        self,
        model: Model,
        params: dict[str, Any],
        randomness: Randomness | None = None,
        unsaved: Unsaved = _NOTHING,
    ) -> None:
        if (platform := platform_of(params)) != model.dialect.platform:
            model = replace(model, dialect=replace(model.dialect, platform=platform))
        self.model = model
        self.params = params
        self.randomness = randomness  # None until the first draw, when the seed decides
        self.unsaved = unsaved
        self.training: TrainingState | None = None
        self._importances: Importances | None = None
        self._eval_sets: WeakKeyDictionary[DMatrix, EvalSet] = WeakKeyDictionary()

    @cached_property
    def objective(self) -> Objective:
        return make_objective(self.model.objective, self.model.dialect)

    @cached_property
    def predictor(self) -> Predictor:
        if not self.model.n_features:
            raise XGBoostError("The booster is empty; train it or load a model first.")
        return Predictor(self.model, self.objective, thread_count(self.params.get("nthread")))

    @property
    def is_fitted(self) -> bool:
        return bool(self.model.trees or self.unsaved.trees_to_update)

    def importances(self) -> Importances:
        known = self._importances
        if known is None or known.n_trees != len(self.model.trees):  # training has gone on
            known = self._importances = Importances(self.model)
        return known

    def with_changes(self, **changes: Any) -> "Snapshot":
        """A snapshot that keeps this one's caches, so the changes must leave them true."""
        changed = object.__new__(Snapshot)
        changed.__dict__ = self.__dict__ | changes
        return changed

    def with_model(self, model: Model, randomness: Randomness | None = None) -> "Snapshot":
        """A snapshot with another model, and so without caches."""
        return Snapshot(model, self.params, randomness or self.randomness, self.unsaved)

    def with_trees_dropped(self) -> "Snapshot":
        """The snapshot in which DART has drawn the trees that the coming round leaves out."""
        params = resolving.dropout_params(self.params)
        weights = dropout.current_weights(self.model, params)
        if weights is None:
            return self
        randomness = self.next_draws()
        dropped = dropout.drop_trees(weights, params, self.model.dialect, randomness)
        now = self
        if self.model.tree_weights is None:
            now = self.with_model(replace(self.model, tree_weights=weights))
        return now.with_changes(
            randomness=randomness, unsaved=now.unsaved._replace(dropped=dropped)
        )

    def training_margins(self, training: TrainingState) -> np.ndarray:
        """The margins that the coming round starts from, which the caller must not change."""
        if training.margins is not None and not len(self.unsaved.dropped):
            return training.margins
        data, predictor = training.data, self.predictor.without(self.unsaved.dropped)
        return predictor.margins(data, self.bins_of(training.matrix, data))

    def next_draws(self) -> Randomness:
        """Generators that give what the booster would draw next, and are the caller's own."""
        return self.randomness.copy() if self.randomness else Randomness(self.params.get("seed", 0))

    def tree_params(self) -> TreeParams:
        # As in xgboost, an objective that came with a loaded model changes no default.
        model, named = self.model, OBJECTIVES.get(self.params.get("objective", ""), Objective)
        params = named.tree_defaults(model.dialect) | self.params
        return resolving.tree_params(params, model.dialect, model.n_features, model.schema.names)

    def metric_names(self) -> tuple[str, ...]:
        default = not self.params.get("disable_default_eval_metric")
        return self.params.get("eval_metric") or (self.objective.default_metric,) * default

    def data_of(self, matrix: DMatrix, validate_features: bool = True) -> Dataset:
        """A matrix's data, held to the model's columns."""
        if validate_features:
            columns.check_names(matrix._schema.names, self.model.schema.names)
        matrix._widen_to(self.model.n_features)
        columns.check_width(matrix._data.features, self.model.n_features)
        return matrix._coded_for(self.model.schema)

    def bins_of(self, matrix: DMatrix, data: Dataset) -> MatrixBins | None:
        """The bins that training and evaluation go by, if xgboost would not have the values."""
        if isinstance(matrix, QuantileDMatrix) and not self.params.get("order_free"):
            return MatrixBins(data, matrix._cuts_in(self.model.dialect))
        return None

    def known_margins(self, matrix: DMatrix, data: Dataset) -> np.ndarray | None:
        """A copy of margins that training keeps, so that predicting in each round costs a round."""
        training = self.training
        if training is None:
            return None
        if training.data is data:
            is_known = training.by_value and training.margins is not None
            return np.array(training.margins) if is_known else None
        eval_set = self._eval_sets.pop(matrix, None)
        if eval_set is None:
            return None
        fits = eval_set.data is data and eval_set.n_rounds <= self.model.n_rounds
        margins = self._margins(eval_set).copy() if fits else None
        by_value, self._eval_sets[matrix] = eval_set.by_value, eval_set
        return margins if by_value else None

    def margins_of(self, matrix: DMatrix, name: str) -> np.ndarray:
        """A copy of an evaluation set's margins."""
        eval_set = self._take_eval_set(matrix, name)
        margins = self._margins(eval_set).copy()
        self._eval_sets[matrix] = eval_set
        return margins

    def evaluate(self, matrix: DMatrix, name: str) -> list[tuple[str, float]]:
        """Each built-in metric's value on an evaluation set."""
        eval_set = self._take_eval_set(matrix, name)
        scores = eval_set.scores(self.predictor, self._margins(eval_set))
        self._eval_sets[matrix] = eval_set
        return scores

    def _margins(self, eval_set: EvalSet) -> np.ndarray:
        training = self.training
        if training is None:
            return eval_set.margins(self.predictor, None)
        if training.source is eval_set.source and training.margins is not None:
            return training.margins
        grown_on = training.cuts if training.first_round <= eval_set.n_rounds else None
        return eval_set.margins(self.predictor, grown_on)

    def _take_eval_set(self, matrix: DMatrix, name: str) -> EvalSet:
        eval_set = self._eval_sets.pop(matrix, None)
        if (
            eval_set
            and eval_set.source is matrix._data
            and eval_set.n_rounds <= self.model.n_rounds
        ):
            return eval_set
        predictor, model, is_default = self.predictor, self.model, "eval_metric" not in self.params
        try:
            data = matrix._as_evaluated(self.data_of(matrix), model.dialect)
            checks.check_rows(data)
            scorers = {}
            for metric in self.metric_names():
                bind = make_metric(metric, model.objective, model.dialect, is_default)
                scorers[metric] = bind(data, model.n_outputs, predictor.n_threads)
            margins = predictor.starting_margins(data.n_rows, data.base_margin)
            return EvalSet(matrix._data, data, self.bins_of(matrix, data), margins, scorers)
        except XGBoostError as error:
            raise XGBoostError(f"Cannot evaluate {name!r}. {error}") from None
