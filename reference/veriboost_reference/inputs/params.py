"""From a dictionary of xgboost's parameters to checked `Parameters`."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields, replace
from fractions import Fraction
from typing import Any

from ..dialects import DIALECTS, PAPER, PAPER_IN_FRACTIONS, Dialect
from ..evaluation import find_metric
from ..parameters import Parameters

ALIASES = {
    "alpha": "reg_alpha",
    "lambda": "reg_lambda",
    "learning_rate": "eta",
    "min_split_loss": "gamma",
    "random_state": "seed",
}
WITHOUT_EFFECT = {"n_jobs", "nthread", "validate_parameters", "verbosity"}  # on any model
CHOICES = {
    "booster": ["gbtree"],
    "device": ["cpu"],
    "grow_policy": ["depthwise", "lossguide"],
    "sampling_method": ["uniform"],
    "tree_method": ["auto", "hist", "approx", "exact"],
}
LEAST_INTEGER = {
    "max_bin": 2,
    "max_depth": 0,
    "max_leaves": 0,
    "num_class": 0,
    "num_parallel_tree": 1,
    "seed": -(2**63),
}
LARGEST_REAL = {  # none may be negative
    "colsample_bylevel": 1,
    "colsample_bynode": 1,
    "colsample_bytree": 1,
    "eta": math.inf,
    "gamma": math.inf,
    "max_delta_step": math.inf,
    "min_child_weight": math.inf,
    "reg_alpha": math.inf,
    "reg_lambda": math.inf,
    "scale_pos_weight": math.inf,
    "subsample": 1,
}


def read_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if str(value) not in choices:
        raise ValueError(f"{name} {value!r} is not supported; choose from {', '.join(choices)}.")
    return str(value)


def read_integer(name: str, value: Any, least: int) -> int:
    try:
        number = Fraction(str(value))
        if number.denominator == 1 and number >= least:
            return int(number)
    except (ValueError, ZeroDivisionError):
        pass
    raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def read_real(
    name: str, value: Any, read: Callable[[float], float], least: float, largest: float
) -> float:
    try:
        number = read(float(value) if isinstance(value, str) else value)
        if math.isfinite(number) and least <= number <= largest:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{name} must be a finite number in [{least}, {largest}], not {value!r}.")


def as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def read_value(name: str, value: Any, dialect: Dialect) -> Any:
    if name in CHOICES:
        return read_choice(name, value, CHOICES[name])
    if name in LEAST_INTEGER:
        return read_integer(name, value, LEAST_INTEGER[name])
    if name in LARGEST_REAL:
        return read_real(name, value, dialect.read_parameter, 0, LARGEST_REAL[name])
    match name:
        case "objective":
            return read_choice(name, value, dialect.objectives)
        case "base_score":
            return tuple(
                read_real(name, v, dialect.read, -math.inf, math.inf) for v in as_tuple(value)
            )
        case "eval_metric":
            return tuple(str(metric) for metric in as_tuple(value))
        case "seed_per_iteration":
            word = read_choice(name, str(value).lower(), ["true", "false", "1", "0"])
            return word in ("true", "1")
    raise ValueError(f"The parameter {name!r} is not supported.")


def without_aliases(params: Mapping[str, Any]) -> dict[str, Any]:
    """Give each parameter one name. As in xgboost, None asks for the default."""
    named: dict[str, Any] = {}
    for spelling, value in params.items():
        name = ALIASES.get(spelling, spelling)
        if value is None or name in WITHOUT_EFFECT:
            continue
        if name in named and named[name] != value:
            raise ValueError(f"{name} is given twice, as {named[name]!r} and as {value!r}.")
        named[name] = value
    return named


def read_parameters(params: Mapping[str, Any], in_fractions: bool = False) -> Parameters:
    given = without_aliases(params)
    name = given.pop("dialect", os.environ.get("VERIBOOST_DIALECT") or "3.4")
    dialect = DIALECTS[read_choice("dialect", name, DIALECTS)]
    if dialect is PAPER and in_fractions:
        dialect = PAPER_IN_FRACTIONS
    defaults = {name: getattr(Parameters, name) for name in LARGEST_REAL}  # to be rounded too
    values = {name: read_value(name, value, dialect) for name, value in (defaults | given).items()}
    kept = {field.name: values[field.name] for field in fields(Parameters) if field.name in values}
    parameters = settle(Parameters(dialect, **kept))
    check_outputs(parameters)
    return parameters


def settle(params: Parameters) -> Parameters:
    """Fill in the values that depend on other parameters."""
    params = replace(params, eval_metric=params.eval_metric or (params.loss.default_metric,))
    if params.base_score is not None and len(params.base_score) == 1:
        params = replace(params, base_score=params.base_score * params.num_output)
    if params.tree_method == "auto":
        return replace(params, tree_method="hist")
    if params.tree_method == "exact":
        if params.max_depth == 0:
            raise ValueError("tree_method 'exact' needs a max_depth above 0.")
        if params.colsample_bynode != 1:
            raise ValueError("tree_method 'exact' does not support colsample_bynode.")
        return replace(params, grow_policy="depthwise", max_leaves=0)  # as in xgboost
    return params


def check_outputs(params: Parameters) -> None:
    """Check that the classes, the intercept and the metrics suit the objective."""
    loss = params.loss
    if loss.multiclass != (params.num_output > 1):
        raise ValueError(f"num_class {params.num_class} does not suit {params.objective}.")
    if params.base_score is not None:
        if len(params.base_score) != params.num_output:
            raise ValueError(f"base_score needs one value, or one for each of {params.num_output}.")
        least, largest = loss.label_range
        if not all(least <= score <= largest for score in params.base_score):
            raise ValueError(f"base_score must be in [{least}, {largest}] for {params.objective}.")
    for name in params.eval_metric:
        if find_metric(name).multiclass not in (None, loss.multiclass):
            raise ValueError(f"eval_metric {name!r} does not suit {params.objective}.")
