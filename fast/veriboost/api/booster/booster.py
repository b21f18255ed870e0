"""Booster: a model that can be trained further, asked for predictions, inspected and saved."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self, SupportsIndex

import numpy as np

from veriboost.api.booster import evaluation
from veriboost.api.booster.inspection import InspectionMixin
from veriboost.api.booster.learner import Learner
from veriboost.api.booster.predictor import ALL_ROUNDS
from veriboost.api.booster.single_row import ROW_TYPES
from veriboost.api.booster.snapshot import Snapshot
from veriboost.api.inputs import columns, rows
from veriboost.api.inputs.features import read_features
from veriboost.api.inputs.numbers import as_array
from veriboost.api.matrices.dmatrix import DMatrix, require_matrix
from veriboost.boosting.randomness import Randomness
from veriboost.model.ensemble import Model
from veriboost.model.files import storage
from veriboost.model.schema import UNKNOWN
from veriboost.settings.config import default_dialect
from veriboost.settings.dialects import DIALECTS, Dialect
from veriboost.settings.errors import XGBoostError, also, wrong_type
from veriboost.settings.parsing import Params, parse_params
from veriboost.settings.values import check_functions, listed, one_of, text

CustomObjective = Callable[[np.ndarray, DMatrix], tuple[Any, Any]]

_PICKLE_FORMAT = 1
_UNRECORDED = replace(DIALECTS["3.5"], name="unrecorded")  # stands in while a file is read


class Booster(InspectionMixin):
    """A boosted ensemble of trees. `train` makes one; `model_file` loads one.

    `cache` lists matrices that it will be trained on; the first gives it its columns.
    """

    __module__ = "veriboost.core"

    def __init__(
        self,
        params: Params | None = None,
        cache: Sequence[DMatrix] | None = None,
        model_file: "Booster | storage.Source | None" = None,
    ) -> None:
        parsed = {} if params is None else parse_params(params)
        stated = DIALECTS.get(parsed.get("dialect", ""))
        if isinstance(model_file, Booster):
            self._learner = model_file.copy()._learner
        elif model_file is None:
            self._learner = Learner(Model(stated or default_dialect()))
        else:
            model = _load(model_file, stated)
            self._learner = Learner(Model(model.dialect))
            self._learner.load(model)
        if parsed:
            self._learner.set_params(parsed)
        for matrix in listed("cache", "matrices", cache)[:1]:
            self._learner.adopt_shape(require_matrix(matrix, "Each item of cache"))

    def set_param(self, params: Params | str, value: Any = None) -> None:
        """Set parameters from a dict or a list of pairs, or one by name. Metrics accumulate."""
        if isinstance(params, str) and value is None:
            raise XGBoostError(f"set_param needs a value for {params!r}.")
        given = [(params, value)] if isinstance(params, str) else params
        self._learner.set_params(parse_params(given))

    def update(self, dtrain: DMatrix, iteration: int, fobj: CustomObjective | None = None) -> None:
        """Add one round. `fobj(margins, dtrain)` may supply its gradients and hessians."""
        if fobj is None:
            self._learner.update(require_matrix(dtrain, "dtrain"), iteration)
        else:
            self.boost(dtrain, iteration, fobj=fobj)

    def boost(
        self,
        dtrain: DMatrix,
        iteration: int,
        grad: Any = None,
        hess: Any = None,
        fobj: CustomObjective | None = None,
    ) -> None:
        """Add one round from the given gradients and hessians, or from those of `fobj`."""
        if (fobj is None) == (grad is None) or (grad is None) != (hess is None):
            raise XGBoostError("boost needs either grad and hess, or fobj.")
        check_functions(fobj=fobj)
        if hasattr(type(fobj), "split_grad"):
            raise XGBoostError(
                "An objective's split_grad is not supported; use multi_projection_ratio."
            )

        def gradients(margins: np.ndarray) -> Any:
            return fobj(evaluation.as_users_see(margins.copy()), dtrain) if fobj else (grad, hess)

        self._learner.update_with(
            require_matrix(dtrain, "dtrain"), iteration, gradients, drops=fobj is not None
        )

    def eval_set(
        self,
        evals: evaluation.Evals,
        iteration: int = 0,
        feval: evaluation.CustomMetric | None = None,
        output_margin: bool = True,
    ) -> str:
        """Return a line with every metric on every (matrix, name) pair."""
        check_functions(feval=feval)
        pairs = evaluation.read_evals(evals)
        return evaluation.score_line(self._learner.now, pairs, iteration, feval, output_margin)

    def eval(self, data: DMatrix, name: str = "eval", iteration: int = 0) -> str:
        return self.eval_set([(data, name)], iteration)

    def predict(
        self,
        data: DMatrix,
        output_margin: bool = False,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        approx_contribs: bool = False,
        pred_interactions: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: tuple[int, int] = (0, 0),
        strict_shape: bool = False,
    ) -> np.ndarray:
        """Predict values, margins, leaf ids, or each feature's or pair's share of the margin.

        Every round counts, also after early stopping, unless `iteration_range` says otherwise.
        With `training`, DART leaves out some trees, and a following `boost` reweighs those.
        """
        if sum(map(bool, (output_margin, pred_leaf, pred_contribs, pred_interactions))) > 1:
            raise XGBoostError(
                "Ask for one of output_margin, pred_leaf, pred_contribs and pred_interactions."
            )
        now = self._learner.now
        predictor = now.predictor
        table = now.data_of(require_matrix(data, "data"), validate_features)
        rounds = predictor.rounds(iteration_range)
        if pred_leaf:
            return predictor.leaves(table.features, rounds, strict_shape)
        if pred_contribs or pred_interactions:
            return predictor.contributions(
                table.features,
                table.base_margin,
                rounds,
                pairs=pred_interactions,
                approximate=approx_contribs,
                strict_shape=strict_shape,
            )
        if training:
            predictor = self._learner.drop_trees()
        is_whole = predictor is now.predictor and rounds == (0, now.model.n_rounds)
        margins = now.known_margins(data, table) if is_whole else None
        if margins is not None:
            return predictor.shaped(margins, output_margin, strict_shape)
        return predictor.values(
            table.features, table.base_margin, rounds, output_margin, strict_shape
        )

    def inplace_predict(
        self,
        data: Any,
        iteration_range: tuple[int, int] = ALL_ROUNDS,
        predict_type: str = "value",
        missing: float = np.nan,
        validate_features: bool = True,
        base_margin: Any = None,
        strict_shape: bool = False,
    ) -> np.ndarray:
        """Predict a "value" or a "margin" straight from an array, frame or sparse matrix."""
        output_margin = one_of("predict_type", predict_type, ("value", "margin")) == "margin"
        predictor = self._learner.now.predictor
        model, rounds = predictor.model, predictor.rounds(iteration_range)
        if type(data) is list:
            data = as_array(data, "X")
        if model.n_features == 1 and type(data) is np.ndarray and data.ndim == 1:
            data = data[:, None]
        if (
            type(data) is np.ndarray
            and data.shape == (1, model.n_features)
            and data.dtype in ROW_TYPES
            and base_margin is None
            and missing != missing
        ):
            result = predictor.row_values(data, rounds, output_margin, strict_shape)
            if result is not None:
                return result
        features, schema = read_features(data, missing, predictor.n_threads)
        if schema.names and validate_features:
            columns.check_names(schema.names, model.schema.names)
        columns.check_width(features, model.n_features)
        if schema is not UNKNOWN:
            features = columns.recode(features, schema, model.schema)
        if base_margin is not None:
            base_margin = rows.read_base_margin(base_margin, features.shape[0])
        return predictor.values(features, base_margin, rounds, output_margin, strict_shape)

    def save_model(self, fname: storage.Path) -> None:
        """Save as JSON if the name ends in .json, and as UBJSON otherwise. It is all or nothing."""
        storage.save(self._learner.now.predictor.model.copy(), fname)

    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        """Return the model file's content, as "ubj" or "json"."""
        return storage.to_bytearray(self._learner.now.predictor.model.copy(), raw_format)

    def load_model(self, fname: storage.Source) -> None:
        """Load a file, or its content, that veriboost or xgboost saved.

        To go on training, set the parameters afterwards: as in xgboost, the trees' are reset.
        """
        self._learner.load(_load(fname, self._dialect))

    def save_config(self) -> str:
        """Return the parameters and the random generator, as JSON in xgboost's layout."""
        from veriboost.api.booster.configuration import write_config

        return write_config(self._learner.now)

    def load_config(self, config: str) -> None:
        """Take the parameters and the random generator from either library's `save_config`."""
        from veriboost.api.booster.configuration import with_config

        self._learner.change(lambda now: with_config(now, text("config", config)))

    def to_xgboost(self) -> Any:
        """Return an `xgboost.Booster` with the same trees, names, attributes and parameters."""
        from veriboost.interop.conversion import convert_booster

        return convert_booster(self)

    def reset(self) -> Self:
        """Release the training data and all that was derived from it."""
        self._learner.drop_caches()
        return self

    def copy(self) -> Self:
        now = self._learner.now
        return self._with_model(now.model.copy(), now)

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def __getitem__(self, rounds: Any) -> Self:
        """Return a booster with one round, or with a slice of the rounds."""
        now = self._learner.now
        n_rounds = now.model.n_rounds
        rounds = slice(None) if rounds is ... else rounds
        if not isinstance(rounds, slice | SupportsIndex):
            raise wrong_type("A booster's index", "a round's number or a slice", rounds)
        if isinstance(rounds, slice):
            # As in iteration_range, an end of 0 means the last round.
            kept = range(n_rounds)[rounds.start : rounds.stop or None : rounds.step]
            inside = (rounds.stop or 0) <= n_rounds and len(kept) > 0 and kept.step > 0
        else:
            inside = -n_rounds <= int(rounds) < n_rounds
            kept = range(n_rounds)[rounds:][:1]
        if not inside:
            raise also(IndexError, f"{rounds} does not select from the model's {n_rounds} rounds.")
        return self._with_model(now.model.keep_rounds(kept), now)

    def __iter__(self) -> Iterator[Self]:
        return (self[index] for index in range(self.num_boosted_rounds()))

    @property
    def _dialect(self) -> Dialect:
        return self._learner.model.dialect

    def _with_model(self, model: Model, now: Snapshot) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _learner=Learner(model, now.params, now.randomness))
        return twin.reset()

    def __getstate__(self) -> dict[str, Any]:
        # Only built-in types, so that a pickle outlives any change to the classes behind this one.
        now = self._learner.now
        return {
            "format": _PICKLE_FORMAT,
            "model": storage.to_bytes(now.model.copy(), "ubj"),
            "params": now.params,
            "randomness": None if now.randomness is None else now.randomness.state.tolist(),
            "instance": {key: value for key, value in vars(self).items() if key != "_learner"},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > _PICKLE_FORMAT:
            raise XGBoostError("This pickle is from a later veriboost; upgrade to open it.")
        words = state["randomness"]
        randomness = None if words is None else Randomness.restore(np.array(words, np.uint32))
        learner = Learner(_load(state["model"]), dict(state["params"]), randomness)
        learner.drop_caches()
        vars(self).update(state["instance"], _learner=learner)

    @property
    def feature_names(self) -> list[str] | None:
        return list(self._learner.model.schema.names or ()) or None

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        model = self._learner.model
        model.schema = replace(model.schema, names=columns.read_names(names, model.n_features))

    @property
    def feature_types(self) -> list[str] | None:
        return list(self._learner.model.schema.types or ()) or None

    @feature_types.setter
    def feature_types(self, types: Sequence[str] | None) -> None:
        model = self._learner.model
        model.schema = replace(model.schema, types=columns.read_types(types, model.n_features))


def _load(source: storage.Source, dialect: Dialect | None = None) -> Model:
    """A saved model in the dialect that it records, or else in this one, or else in the default."""
    model = storage.load(source, _UNRECORDED)
    if model.dialect is _UNRECORDED:
        model.dialect = dialect or default_dialect()
    return model
