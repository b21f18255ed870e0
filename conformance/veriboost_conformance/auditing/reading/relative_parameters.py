"""Read the parameters of LightGBM and scikit-learn, and restate them under xgboost's names."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...errors import InputError
from ...models import Model
from ...report import Parameter
from ..inputs import Parameters, RelativeParameters
from ..rounded import FLOAT32_MAX
from .parameters import PARAMETERS


@dataclass(frozen=True)
class Library:
    """The table of one library's parameters."""

    numbers: Mapping[str, str | None]  # those that the audit uses, with xgboost's name if any
    unauditable: Mapping[str, Any]  # the audit cannot follow training unless these are as given
    aliases: Mapping[str, str]
    fixed: Mapping[str, Any]  # what xgboost has a parameter for, and this library has not


LIGHTGBM = Library(
    numbers={
        "learning_rate": "eta",
        "lambda_l2": "lambda",
        "lambda_l1": "alpha",
        "min_gain_to_split": "gamma",
        "min_sum_hessian_in_leaf": "min_child_weight",
        "min_data_in_leaf": None,
        "max_depth": "max_depth",
        "num_leaves": "max_leaves",
        "scale_pos_weight": "scale_pos_weight",
        **dict.fromkeys(["is_unbalance", "boost_from_average"]),
        **dict.fromkeys(["max_bin", "min_data_in_bin", "use_missing", "feature_pre_filter"]),
        **dict.fromkeys(["bin_construct_sample_cnt", "data_random_seed", "enable_bundle"]),
        **dict.fromkeys(["feature_fraction", "feature_fraction_bynode", "bagging_freq"]),
        **dict.fromkeys(["bagging_fraction", "pos_bagging_fraction", "neg_bagging_fraction"]),
    },
    unauditable={
        "boosting": "gbdt",
        "data_sample_strategy": "bagging",
        "tree_learner": "serial",
        "device_type": "cpu",
        "histogram_pool_size": -1,
        **dict.fromkeys(["max_delta_step", "path_smooth", "extra_trees", "zero_as_missing"], 0),
        **dict.fromkeys(["use_quantized_grad", "cegb_penalty_split", "linear_tree"], 0),
        **dict.fromkeys(["monotone_constraints", "interaction_constraints", "feature_contri"]),
        **dict.fromkeys(["cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"]),
        **dict.fromkeys(["forcedsplits_filename", "forcedbins_filename", "max_bin_by_feature"]),
        **dict.fromkeys(["categorical_feature", "class_weight"]),
    },
    aliases={
        "eta": "learning_rate",
        "reg_lambda": "lambda_l2",
        "reg_alpha": "lambda_l1",
        "min_split_gain": "min_gain_to_split",
        "min_child_weight": "min_sum_hessian_in_leaf",
        "min_child_samples": "min_data_in_leaf",
        "max_leaves": "num_leaves",
        "subsample": "bagging_fraction",
        "subsample_freq": "bagging_freq",
        "subsample_for_bin": "bin_construct_sample_cnt",
        "colsample_bytree": "feature_fraction",
        "colsample_bynode": "feature_fraction_bynode",
        "boosting_type": "boosting",
        "random_state": "seed",
        "n_estimators": "num_iterations",
        "num_boost_round": "num_iterations",
        "early_stopping_rounds": "early_stopping_round",
        "importance_type": "saved_feature_importance_type",
        "n_jobs": "num_threads",
        "nthread": "num_threads",
        "verbose": "verbosity",
    },
    fixed={},
)
SCIKIT_LEARN = Library(
    numbers={
        "learning_rate": "eta",
        "l2_regularization": "lambda",
        "min_samples_leaf": None,
        "max_depth": "max_depth",
        "max_leaf_nodes": "max_leaves",
        **dict.fromkeys(["max_features", "early_stopping"]),
    },
    unauditable=dict.fromkeys(["monotonic_cst", "interaction_cst", "class_weight"]),
    aliases={},
    fixed={"min_child_weight": 1e-3},
)
LIBRARIES = {"LightGBM": LIGHTGBM, "scikit-learn": SCIKIT_LEARN}
_COLUMN_RATES = ("feature_fraction", "feature_fraction_bynode", "max_features")
_LEAST = {"max_depth": -math.inf, "data_random_seed": -math.inf, "max_bin": 2}
_LEAST |= {"bagging_freq": -math.inf, "bin_construct_sample_cnt": 1, "min_data_in_bin": 1}
_REAL = {"learning_rate", "lambda_l1", "lambda_l2", "l2_regularization", "min_gain_to_split"}
_REAL |= {"min_sum_hessian_in_leaf", "scale_pos_weight", "max_features"}
_TAKEN_FROM_THE_MODEL = ("objective", "num_class", "sigmoid", "reg_sqrt", "loss", "max_bins")
_SYNONYMS = {"false": "0", "true": "1", "softmax": "multiclass", "gbrt": "gbdt"}
_SYNONYMS |= dict.fromkeys(
    ["regression_l2", "l2", "mean_squared_error", "mse", "rmse"], "regression"
)


class _InFloat64(Parameters):
    """Parameters that reach training as they were given, and not as float32."""

    def real(self, name: str) -> float:
        return float(self[name])

    def may_have_drifted(self, name: str) -> bool:
        return False


def read_relative_parameters(
    model: Model, given: Mapping | None, n_rows: int
) -> RelativeParameters:
    """Return the parameters that the model holds, with any that the user states in their place."""
    library = LIBRARIES[model.library]
    raw = {name: Parameter(name, v, "model") for name, v in model.stored_params.items()}
    for spelling, value in (given or {}).items():
        name = library.aliases.get(spelling, spelling)
        if name not in raw and name not in library.unauditable:
            raise InputError(f"The audit knows no parameter {spelling!r} of {model.library}.")
        if value is not None or name == "class_weight" or library is SCIKIT_LEARN:
            raw[name] = Parameter(name, value, "user")
    entries = {name: _number(raw, name, model) for name in library.numbers}
    reasons = [
        _beyond(raw[name])
        for name, needed in library.unauditable.items()
        if name in raw and _tidy(raw[name].value) != needed
    ]
    reasons += [
        f"{name} is {stored} in the model, but {raw[name].value} in the parameters"
        for name, stored in model.stored_params.items()
        if name in _TAKEN_FROM_THE_MODEL and str(_tidy(stored)) != str(_tidy(raw[name].value))
    ]
    settings = RelativeParameters(entries, True, library is LIGHTGBM, reasons)
    if settings.is_lightgbm:
        return replace(settings, unsupported=reasons + _lightgbm_reasons(settings, model))
    return replace(settings, unsupported=reasons + _holdout(settings, model, n_rows))


def _tidy(value: Any) -> Any:
    """Read a value alike from a file's text and from Python."""
    text = _SYNONYMS.get(str(value).lower(), str(value).lower())
    if text in ("", "none", "[]"):
        return None
    try:
        return float(text)
    except ValueError:
        return text


def _number(raw: Mapping[str, Parameter], name: str, model: Model) -> Parameter:
    if name not in raw:
        raise InputError(f"The {model.library} model does not record its parameter {name}.")
    value, least = _tidy(raw[name].value) or 0.0, _LEAST.get(name, 0)
    if name == "early_stopping" and value == "auto":
        value = float(model.stored_params[name])
    is_real = name in _REAL or "fraction" in name
    fits = isinstance(value, float) and least <= value <= FLOAT32_MAX
    if not (fits and (is_real or value.is_integer())):
        need = "a number" if is_real else "a whole number"
        need += f", at least {least}" if least > -math.inf else ""
        raise InputError(f"The parameter {name} must be {need}, not {raw[name].value!r}.")
    return Parameter(name, value if is_real else int(value), raw[name].source)


def _beyond(parameter: Parameter) -> str:
    if parameter.name == "class_weight":
        return "class_weight must be stated as None, and its weights given as sample_weight"
    return f"{parameter.name} = {parameter.value!r} is beyond the audit"


def _lightgbm_reasons(settings: RelativeParameters, model: Model) -> list[str]:
    reasons = []
    rates = [settings[f"{kind}bagging_fraction"] for kind in ("", "pos_", "neg_")]
    if settings["bagging_freq"] > 0 and min(rates) < 1:
        reasons.append("bagging drew each tree's rows, and they are unknown")
    # A tree that holds the intercept, or never split, records a rate of 1.
    later = zip(model.rates[model.n_outputs :], model.trees[model.n_outputs :], strict=True)
    recorded = {rate for rate, tree in later if len(tree.splits)}
    if len(recorded) > 1:
        reasons.append("the learning rate changed during training")
    return reasons


def _holdout(settings: RelativeParameters, model: Model, n_rows: int) -> list[str]:
    """Return a reason not to audit if scikit-learn's early stopping set some rows aside."""
    used = int(model.trees[0].cover[0]) if model.trees else n_rows
    if not settings["early_stopping"] or used >= n_rows:
        return []
    return [
        f"early stopping kept {used:,} of the {n_rows:,} rows for training, and which is unknown "
        "(fit with early_stopping=False, or with X_val)"
    ]


def restated(settings: RelativeParameters, model: Model) -> Parameters:
    """Return what the shared checks ask for, under xgboost's names."""
    library = LIBRARIES[model.library]
    values = {name: entry[0] for name, entry in PARAMETERS.items()}
    values |= {"tree_method": "hist", "grow_policy": "lossguide", "objective": model.objective}
    values |= {theirs: settings[own] for own, theirs in library.numbers.items() if theirs}
    values |= library.fixed
    values["max_depth"] = max(values["max_depth"], 0)
    # A sample for each node is the weakest claim, and covers one for each tree.
    rates = [settings[name] for name in _COLUMN_RATES if name in settings.entries]
    values["colsample_bynode"] = min(rates)
    return _InFloat64({name: Parameter(name, v, "model") for name, v in values.items()}, True)
