"""`to_xgboost`: xgboost's own object for one of the engine's boosters or estimators."""

import copy
import json
from dataclasses import replace
from typing import Any

import xgboost

from veriboost.api.booster.booster import Booster
from veriboost.api.booster.snapshot import Snapshot
from veriboost.interop import state
from veriboost.model.files import storage
from veriboost.settings.dialects import DIALECTS
from veriboost.settings.errors import XGBoostError
from veriboost.settings.installed import installed_dialect
from veriboost.settings.parsing import NAMES

_OURS_ALONE = {"dialect", "order_free", "platform"}
_CONSTRAINTS = {"monotone_constraints", "interaction_constraints"}
# Each of xgboost's callbacks, with the attribute of ours that holds each of its arguments.
_CALLBACKS = {
    "EarlyStopping": ("rounds", "metric_name", "maximize", "save_best", "min_delta", "data_name"),
    "EvaluationMonitor": ("rank", "period", "show_stdv"),
    "LearningRateScheduler": ("learning_rates",),
    "TrainingCheckPoint": ("directory", "name", "as_pickle", "interval"),
}


def convert_booster(booster: Booster) -> xgboost.Booster:
    now = booster._learner.now
    # Releases store category names differently.
    model = replace(now.predictor.model.copy(), dialect=DIALECTS[installed_dialect()])
    twin = xgboost.Booster(model_file=storage.to_bytearray(model, "ubj"))
    twin.set_param(_booster_params(now))
    config = state.config_of(twin)
    generic = config["learner"]["generic_param"]
    if now.randomness and "rng_state" in generic:
        generic["rng_state"] = now.randomness.to_text()
        twin.load_config(json.dumps(state.exact(config)))
    return twin


def _booster_params(now: Snapshot) -> list[tuple[str, Any]]:
    params = {name: value for name, value in now.params.items() if name not in _OURS_ALONE}
    if params.keys() & _CONSTRAINTS:  # by position, and spelt as every release reads them
        tree = now.tree_params()
        spelt = {
            "monotone_constraints": f"({','.join(map(str, tree.monotone_constraints))})",
            "interaction_constraints": json.dumps(tree.interaction_constraints or "").strip('"'),
        }
        params |= {name: spelt[name] for name in params.keys() & _CONSTRAINTS}
    metrics = [("eval_metric", name) for name in params.pop("eval_metric", ())]
    return [(name, _spelt(value)) for name, value in params.items()] + metrics


def _spelt(value: Any) -> Any:
    if isinstance(value, float):
        return state.exact_text(value)
    return list(value) if isinstance(value, tuple) else value


def convert_estimator(estimator: Any) -> Any:
    from veriboost.api.estimators.classes import are_numbers_from_zero

    ours = next(each for each in type(estimator).__mro__ if each.__module__ == "veriboost.sklearn")
    twin = getattr(xgboost, ours.__name__)(**_estimator_params(estimator, ours))
    if not estimator.__sklearn_is_fitted__():
        return twin
    booster = estimator.get_booster()
    if hasattr(estimator, "classes_"):
        if not are_numbers_from_zero(estimator.classes_):
            raise XGBoostError(
                f"xgboost's classifier knows only the classes 0 to K - 1, not the labels "
                f"{estimator.classes_.tolist()!r:.80}; convert get_booster() instead, whose class "
                "k is classes_[k]."
            )
        twin.n_classes_ = estimator.n_classes_
        if not callable(twin.objective):  # its `predict` goes by this, which its `fit` rewrites
            twin.objective = booster._learner.model.objective.name
    twin._Booster = convert_booster(booster)
    if hasattr(estimator, "evals_result_"):
        twin.evals_result_ = copy.deepcopy(estimator.evals_result_)
    return twin


def _estimator_params(estimator: Any, ours: type) -> dict[str, Any]:
    known = (NAMES | set(ours._get_param_names())) - _OURS_ALONE  # type: ignore[attr-defined]
    given = estimator.get_params(deep=False)
    params = {name: value for name, value in given.items() if name in known and value is not None}
    if isinstance(directions := params.get("monotone_constraints"), list):
        params["monotone_constraints"] = tuple(directions)
    if "callbacks" in params:
        params["callbacks"] = list(filter(None, map(_convert_callback, params["callbacks"])))
    return params


def _convert_callback(callback: Any) -> Any:
    """Return the callback as xgboost takes it, or None if it is written for veriboost alone."""
    kind = type(callback)
    if kind.__module__ == "veriboost.callback" and kind.__name__ in _CALLBACKS:
        held = vars(callback) | {"data_name": getattr(callback, "data", None)}
        arguments = {name: held[name] for name in _CALLBACKS[kind.__name__]}
        if not callable(rates := arguments.get("learning_rates", callable)):
            arguments["learning_rates"] = list(rates)
        return getattr(xgboost.callback, kind.__name__)(**arguments)
    return callback if isinstance(callback, xgboost.callback.TrainingCallback) else None
