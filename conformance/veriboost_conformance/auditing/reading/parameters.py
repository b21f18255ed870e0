"""Gather the training parameters, remembering where each value came from."""

import difflib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...dialects import Dialect
from ...errors import InputError
from ...models import Model
from ...report import Parameter
from .. import parameter_table as table
from ..inputs import Parameters
from ..objectives import OBJECTIVES
from ..parameter_table import ALIASES, TREE_PARAMETERS, WITHOUT_EFFECT

# Every parameter that the audit knows.
PARAMETERS = {name: spec for own in OBJECTIVES.values() for name, spec in own.parameters.items()}
PARAMETERS |= TREE_PARAMETERS | table.RARE_PARAMETERS
PARAMETERS |= table.UNAUDITABLE_PARAMETERS | table.TRAINING_PARAMETERS

CONFIG_DEPTH = 5  # the levels of a save_config() that are read
IN_THE_FILE = ("objective", "num_parallel_tree", "max_delta_step")
BESIDE_THE_BOOSTER = {"feature_weights", "eval_metric", "early_stopping_rounds", "callbacks"}
BESIDE_THE_BOOSTER |= {"process_type", "updater"}  # which it forgets once it is trained
IN_FLOAT64 = ("lambdarank_bias_norm",)
# Each fit adds rounds to any that there were, and the file names its own objective and booster.
NOT_FROM_ESTIMATORS = {"num_boost_round", "objective", "booster"}


def gather_parameters(
    model: Model,
    given: Mapping | None,
    dialect: Dialect,
    resumed_at: Any = None,
    earlier: Model | None = None,
) -> Parameters:
    """Layer the sources: defaults, a live booster, the model's file, and last the user.

    Training that goes on from a live `earlier` booster inherits its parameters.
    """
    booster, stated = _from_memory(model)
    if earlier and earlier.config and not stated:
        booster = read_config(earlier.config)[0] | booster
    layers = {
        "default": {name: spec[0] for name, spec in PARAMETERS.items()}
        | dialect.defaults(model.objective),
        "booster": booster,
        "model": stored_parameters(model),
    }
    if given is not None and "learner" in given:
        layers["config"], trained = read_config(given)
        layers["config"] |= _metric_in(given)
        # A config may come with plain parameters beside it, which override it.
        plain = {name: v for name, v in given.items() if name not in ("learner", "version")}
        layers["user"] = _read_all(plain)
        stated = stated or trained or bool(plain)
    elif given is not None:
        layers["user"], stated = _read_all(given), True
    layers["user"] = layers.get("user", {}) | _read_all({"resumed_at": resumed_at})
    entries = {
        name: Parameter(name, value, source)
        for source, layer in layers.items()
        for name, value in layer.items()
    }
    parameters = Parameters(entries, stated)
    for resumed in parameters["resumed_at"] or ():
        if not 0 < resumed < model.n_rounds:
            raise InputError(
                f"resumed_at is {resumed}, but must be the number of rounds in the file that "
                f"training went on from: at least 1, and less than the model's {model.n_rounds}."
            )
    return parameters.changed(_resolved(parameters, model))


def _from_memory(model: Model) -> tuple[dict[str, Any], bool]:
    """Return what a live booster and its estimator know, and whether that describes a training.

    A booster that another release has unpickled has lost its parameters. Its estimator has not.
    """
    values, stated = read_config(model.config) if model.config else ({}, False)
    names = {
        *BESIDE_THE_BOOSTER,
        *(() if model.was_trained_here else PARAMETERS.keys() - NOT_FROM_ESTIMATORS),
    }
    own = _read_all({k: v for k, v in model.estimator_params.items() if ALIASES.get(k, k) in names})
    stated = stated or bool(own.keys() & TREE_PARAMETERS.keys())
    return values | _metric_in(model.config or {}) | own, stated


def _metric_in(config: Mapping) -> dict[str, Any]:
    metrics = config.get("learner", {}).get("metrics")
    last = metrics[-1] if isinstance(metrics, list) and metrics else None
    return _read_all({"eval_metric": last.get("name") if isinstance(last, dict) else last})


def stored_parameters(model: Model) -> dict[str, Any]:
    """Return the few parameters that xgboost itself reads from a model file."""
    own = OBJECTIVES[model.objective].parameters if model.objective in OBJECTIVES else {}
    names = {*own, "num_parallel_tree", "booster", "multi_strategy"}
    stored = {name: value for name, value in model.stored_params.items() if name in names}
    return _shortest(_read_all({**stored, "objective": model.objective}))


def _read_all(given: Mapping) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for spelling, raw in given.items():
        name = ALIASES.get(spelling, spelling)
        if raw is None or name in WITHOUT_EFFECT:
            continue
        value = _read(name, spelling, raw)
        if values.setdefault(name, value) != value:
            raise InputError(f"The parameter {name} is given twice, as {values[name]} and {value}.")
    return values


def _read(name: str, spelling: str, raw: Any) -> Any:
    if name not in PARAMETERS:
        nearest = difflib.get_close_matches(str(name), [*PARAMETERS, *ALIASES, *WITHOUT_EFFECT], 1)
        hint = f": did you mean {nearest[0]}?" if nearest else "."
        raise InputError(f"The audit knows no parameter {name!r}{hint}")
    _, reader, requirement = PARAMETERS[name]
    try:
        return reader(raw)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"The parameter {spelling} must be {requirement}, not {raw!r}.") from None


def read_config(config: Mapping) -> tuple[dict[str, Any], bool]:
    """Read `save_config()`, and say whether it describes a training.

    A booster loaded from a file reports defaults. It gives itself away by having no metric;
    then only values that someone has changed since are believed.
    """
    learner = config.get("learner")
    if not isinstance(learner, dict) or "gradient_booster" not in learner:
        raise InputError("The parameters have a key 'learner' but are not a save_config().")
    found = _texts(learner, CONFIG_DEPTH)
    if "tree_method" not in found:
        raise InputError("The parameters are not the save_config() of a tree booster.")
    # Only an intercept that training was given is a parameter, and every config names an updater.
    if found.pop("boost_from_average", "1") != "0" or not learner.get("metrics"):
        found.pop("base_score", None)
    if not learner["gradient_booster"].get("specified_updater"):
        found.pop("updater", None)
    found.pop("process_type", None)  # which is saved as "default", whatever it was
    values = _read_all({name: value for name, value in found.items() if name in PARAMETERS})
    values = _shortest(values)
    if learner.get("metrics"):
        return values, True
    moved = {name: value for name, value in values.items() if value != PARAMETERS[name][0]}
    moved.pop("max_cat_to_onehot", None)  # its default depends on the release
    return moved, any(name in TREE_PARAMETERS and name not in IN_THE_FILE for name in moved)


def _shortest(values: dict[str, Any]) -> dict[str, Any]:
    """Drop the digits with which xgboost prints the float32 nearest to 0.3 as 0.300000012."""
    narrow = (k for k, v in values.items() if isinstance(v, float) and k not in IN_FLOAT64)
    return values | {name: float(str(np.float32(values[name]))) for name in narrow}


def _texts(section: Mapping, depth: int) -> dict[str, str]:
    """Flatten a config. Its nesting differs between releases, but its names do not."""
    found = {name: value for name, value in section.items() if isinstance(value, str)}
    for value in section.values():
        if isinstance(value, dict) and depth:
            found |= _texts(value, depth - 1)
    return found


def _resolved(parameters: Parameters, model: Model) -> dict[str, Any]:
    """Settle the values that depend on the model: names of features, and "auto"."""
    method = parameters["tree_method"]
    if method == "auto":
        method = "exact" if (0,) < model.version < (2,) else "hist"
    directions = parameters["monotone_constraints"]
    if isinstance(directions, dict):
        by_index = {_feature(model, name): direction for name, direction in directions.items()}
        directions = tuple(by_index.get(index, 0) for index in range(model.n_features))
    weights = parameters["feature_weights"]
    if len(directions) > model.n_features:
        raise _count_fault("monotone_constraints", len(directions), model)
    if weights is not None and len(weights) != model.n_features:
        raise _count_fault("feature_weights", len(weights), model)
    groups = parameters["interaction_constraints"]
    if groups is not None:
        groups = tuple(tuple(_feature(model, member) for member in group) for group in groups)
    is_configured = parameters.entries["updater"].source in ("booster", "config")
    updates = is_configured and set(str(parameters["updater"]).split(",")) <= table.UPDATERS
    return {
        "process_type": "update" if updates else parameters["process_type"],
        "tree_method": method,
        "monotone_constraints": directions,
        "interaction_constraints": groups,
    }


def _count_fault(name: str, count: int, model: Model) -> InputError:
    return InputError(f"The parameter {name} has {count} entries for {model.n_features} features.")


def _feature(model: Model, name: Any) -> int:
    if isinstance(name, str) and name in model.feature_names:
        return model.feature_names.index(name)
    if isinstance(name, int | np.integer) and 0 <= name < model.n_features:
        return int(name)
    raise InputError(f"A constraint names the feature {name!r}, which the model does not have.")
