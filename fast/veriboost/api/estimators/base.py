"""XGBModel: what all the estimators share."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from veriboost.api.booster.booster import Booster
from veriboost.api.booster.predictor import read_range
from veriboost.api.estimators import adapters, saving
from veriboost.api.estimators.parameters import Parameters, with_parameter_docs
from veriboost.api.inputs import columns
from veriboost.api.inputs.batches import located
from veriboost.api.matrices.dmatrix import DMatrix, ZeroCopyDMatrix
from veriboost.api.matrices.quantile_dmatrix import ZeroCopyQuantileDMatrix
from veriboost.api.training.callbacks import EvalsLog
from veriboost.api.training.train import train
from veriboost.model.files import storage
from veriboost.settings import values
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError


class FitInputs(NamedTuple):
    """What `fit` was given, before any matrix is made of it."""

    training: dict[str, Any]  # the arguments of a DMatrix
    sets: list[dict[str, Any]]  # likewise, for each eval_set
    params: dict[str, Any]
    earlier: Booster | None  # to go on from


@with_parameter_docs
class XGBModel(Parameters):
    """Gradient-boosted trees as a scikit-learn estimator. The parameters are xgboost's."""

    __module__ = "veriboost.sklearn"
    _default_objective = "reg:squarederror"
    _kind: str | None = None
    _missing_from_file: float | None = None  # the next file replaces it; the user's own stays
    _Booster: Booster  # xgboost's name, which scripts and other libraries reach for

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_Booster")

    def get_booster(self) -> Booster:
        try:
            return self._Booster
        except AttributeError:
            raise NotFittedError("Call fit or load_model first.") from None

    def set_params(self, **params: Any) -> Self:
        super().set_params(**params)
        # Threads are the one thing that can change for a model already fitted.
        if self.__sklearn_is_fitted__():
            for name in params.keys() & {"n_jobs", "nthread"}:
                self._Booster.set_param(name, params[name] or 0)
        return self

    def get_xgb_params(self) -> dict[str, Any]:
        params = super().get_xgb_params()
        params["objective"] = params["objective"] or self._default_objective
        params["eval_metric"] = adapters.built_in_metrics(self.eval_metric)
        return params

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Sequence[tuple[Any, Any]] | None = None,
        verbose: bool | int | None = True,
        xgb_model: "XGBModel | Booster | storage.Source | None" = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
    ) -> Self:
        """Train from nothing, or go on from `xgb_model`.

        `eval_set` lists (X, y) pairs to score after each round, and `verbose` says how often to
        print the scores. Early stopping watches the last metric on the last pair.
        """
        training, sets = adapters.matrix_arguments(locals())
        return self._fit(training, sets, verbose, xgb_model, feature_weights)

    def _fit(
        self,
        training: dict[str, Any],
        sets: list[dict[str, Any]],
        verbose: bool | int | None,
        xgb_model: Any,
        feature_weights: Any,
    ) -> Self:
        if training["label"] is None:
            raise XGBoostError("fit requires y to be passed, but the target y is None.")
        earlier = xgb_model.get_booster() if isinstance(xgb_model, XGBModel) else xgb_model
        if not isinstance(earlier, Booster | None):
            earlier = Booster(model_file=earlier)
        # A set that is the training data shares its margins, and so costs no prediction.
        sets = [
            training if all(given[key] is training[key] for key in given) else given
            for given in sets
        ]
        params = self.get_xgb_params()
        attributes = self._encode_targets(FitInputs(training, sets, params, earlier))
        training["feature_weights"] = (
            self.feature_weights if feature_weights is None else feature_weights
        )
        dtrain = self._matrix(training, params)
        evals = []
        for index, given in enumerate(sets):
            with located(f"eval_set[{index}]"):
                matrix = dtrain if given is training else self._matrix(given, params, dtrain)
            evals.append((matrix, f"validation_{index}"))
        log: EvalsLog = {}
        booster = self._train(
            params,
            dtrain,
            self.get_num_boosting_rounds(),
            evals=evals,
            obj=adapters.as_objective(self.objective) if callable(self.objective) else None,
            early_stopping_rounds=self.early_stopping_rounds,
            evals_result=log,
            verbose_eval=values.whole(0)("verbose", verbose or 0),
            xgb_model=earlier,
            callbacks=self.callbacks,
            custom_metric=adapters.as_metric(self.eval_metric, _dialect_for(params, earlier)),
        )
        booster.set_attr(**attributes)
        self._set_fitted({"_Booster": booster}, log)
        return self

    def _train(self, *arguments: Any, **keywords: Any) -> Booster:
        return train(*arguments, **keywords)

    def _encode_targets(self, inputs: FitInputs) -> dict[str, str | None]:
        """Rewrite labels and parameters in place. Return the attributes that undo it."""
        return {}

    def _matrix(
        self, arguments: dict[str, Any], params: dict[str, Any], ref: DMatrix | None = None
    ) -> DMatrix:
        arguments = arguments | {
            "missing": self.missing,
            "nthread": params.get("nthread", self.n_jobs),
            "feature_types": self.feature_types,
            "enable_categorical": self.enable_categorical,
        }
        matrix: DMatrix
        if params.get("tree_method") in ("exact", "approx"):
            matrix = ZeroCopyDMatrix(**arguments)
        else:
            matrix = ZeroCopyQuantileDMatrix(**arguments, max_bin=params.get("max_bin"), ref=ref)
        if ref is not None and matrix.feature_names is None:
            columns.check_width(matrix._data.features, ref.num_col())
            matrix.feature_names = ref.feature_names  # as in predict, an array goes by position
        return matrix

    def _set_fitted(self, fitted: dict[str, Any], log: EvalsLog) -> None:
        """Take these attributes and scores in one step, which an interrupt cannot divide."""
        kept = {name: value for name, value in vars(self).items() if name != "evals_result_"}
        self.__dict__ = kept | fitted | ({"evals_result_": log} if log else {})

    def predict(
        self,
        X: Any,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> np.ndarray:
        """Predict with the rounds up to the best one, or with those in `iteration_range`."""
        try:
            return self.get_booster().inplace_predict(
                self._features_of(X),
                iteration_range=self._rounds(iteration_range),
                predict_type="margin" if output_margin else "value",
                missing=self.missing,
                validate_features=validate_features,
                base_margin=base_margin,
            )
        except columns.WidthError as error:
            raise XGBoostError(str(error).replace("the model", type(self).__name__)) from None

    def _features_of(self, X: Any) -> Any:
        """Return the table to predict from, without any column that is not a feature."""
        return X

    def _rounds(self, iteration_range: Any) -> Any:
        """The range, in which an end of 0 stands for the best round if there is one."""
        best = self._Booster.attr("best_iteration")
        if best is None:
            return iteration_range
        begin, end = read_range(iteration_range)
        return begin, end or int(best) + 1

    def apply(self, X: Any, iteration_range: tuple[int, int] | None = None) -> np.ndarray:
        """Return the id of the leaf that each row reaches in each tree."""
        booster = self.get_booster()
        matrix = ZeroCopyDMatrix(self._features_of(X), missing=self.missing, nthread=self.n_jobs)
        return booster.predict(
            matrix,
            pred_leaf=True,
            validate_features=matrix.feature_names is not None,
            iteration_range=self._rounds(iteration_range),
        )

    def evals_result(self) -> EvalsLog:
        """Return each round's scores, by evaluation set ("validation_0", ...) and metric."""
        if not hasattr(self, "evals_result_"):
            raise XGBoostError("There are no scores, because fit was given no eval_set.")
        return self.evals_result_

    def save_model(self, fname: storage.Path) -> None:
        """Save the booster, with this estimator's kind and its marker for missing values."""
        saving.add_estimator_info(self.get_booster(), self._kind, self.missing).save_model(fname)

    def load_model(self, fname: storage.Source) -> None:
        """Load a model file. Its marker for missing values applies, unless you have set one."""
        booster = Booster({"n_jobs": self.n_jobs}, model_file=fname)
        missing = saving.pop_estimator_info(booster, self._kind)
        loaded = {"_Booster": booster, "objective": booster._learner.model.objective.name}
        if not saving.is_marker(self.missing) or self.missing == self._missing_from_file:
            loaded |= {"missing": missing, "_missing_from_file": missing}
        if "c" in (booster.feature_types or ()):  # so that training can go on from an array
            loaded["feature_types"] = booster.feature_types
        self._set_fitted(loaded, {})

    def to_xgboost(self) -> Any:
        """Return xgboost's estimator of the same kind, with these parameters and this model."""
        from veriboost.interop.conversion import convert_estimator

        return convert_estimator(self)

    @property
    def n_features_in_(self) -> int:
        return self.get_booster().num_features()

    @property
    def feature_names_in_(self) -> np.ndarray:
        names = self.get_booster().feature_names
        if names is None:
            raise AttributeError("feature_names_in_ exists only after fitting on a data frame.")
        return np.array(names, object)

    @property
    def best_score(self) -> float:
        return self.get_booster().best_score

    @property
    def best_iteration(self) -> int:
        return self.get_booster().best_iteration

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the `importance_type`, by default "gain"."""
        now = self.get_booster()._learner.now
        used, scores = now.importances().scores(self.importance_type or "gain")
        shares = np.zeros(now.model.n_features, np.float32)
        shares[used] = scores
        return shares / (shares.sum() or 1)

    @property
    def intercept_(self) -> np.ndarray:
        """The base score of each output."""
        return self.get_booster()._learner.model.intercepts()


def _dialect_for(params: dict[str, Any], earlier: Booster | None) -> Dialect:
    named = params.get("dialect")
    return (Booster({"dialect": named}) if named or earlier is None else earlier)._dialect
