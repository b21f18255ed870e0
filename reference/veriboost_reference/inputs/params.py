"""From a dictionary of xgboost's parameters to checked `Parameters`."""

import ast
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields, replace
from fractions import Fraction
from typing import Any

from ..dialects import DIALECTS, PAPER, PAPER_IN_FRACTIONS, RELEASES
from ..extensions.dialect import Dialect
from ..extensions.updating import UPDATERS
from ..objectives.aft import DISTRIBUTIONS
from ..objectives.base import POSITIVE, Requirement
from ..objectives.registry import find_metric, find_objective, objectives_of
from ..parameters import Parameters
from ..platforms import HOST, PLATFORMS, Linux, Windows
from .installed import default_dialect

ALIASES = {
    "alpha": "reg_alpha",
    "lambda": "reg_lambda",
    "learning_rate": "eta",
    "min_split_loss": "gamma",
    "n_jobs": "nthread",
    "random_state": "seed",
}
WITHOUT_EFFECT = {"validate_parameters", "verbosity"}  # on any model
CHOICES = {
    "aft_loss_distribution": list(DISTRIBUTIONS),
    "booster": ["gbtree", "dart"],
    "device": ["cpu"],
    "grow_policy": ["depthwise", "lossguide"],
    "lambdarank_pair_method": ["topk", "mean"],
    "multi_strategy": ["one_output_per_tree", "multi_output_tree"],
    "normalize_type": ["tree", "forest"],
    "platform": list(PLATFORMS),
    "process_type": ["default", "update"],
    "sample_type": ["uniform", "weighted"],
    "sampling_method": ["uniform", "gradient_based"],
    "tree_method": ["auto", "hist", "approx", "exact"],
}
LEAST_INTEGER = {
    "lambdarank_num_pair_per_sample": 1,
    "max_bin": 2,
    "max_cat_threshold": 1,
    "max_cat_to_onehot": 1,
    "max_depth": 0,
    "max_leaves": 0,
    "nthread": -(2**31),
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
    "multi_projection_ratio": 1,
    "rate_drop": 1,
    "reg_alpha": math.inf,
    "reg_lambda": math.inf,
    "scale_pos_weight": math.inf,
    "skip_drop": 1,
    "subsample": 1,
}
FURTHER_REALS = {
    "aft_loss_distribution_scale": POSITIVE,
    "huber_slope": Requirement("other than 0", lambda slope, params: slope != 0),
    "tweedie_variance_power": Requirement(
        "at least 1 and below 2", lambda power, params: 1 <= power < 2
    ),
}
SWITCHES = {
    "lambdarank_normalization",
    "lambdarank_score_normalization",
    "lambdarank_unbiased",
    "ndcg_exp_gain",
    "one_drop",
    "order_free",
    "refresh_leaf",
    "seed_per_iteration",
}


def read_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Read one of a few names."""
    if str(value) not in choices:
        raise ValueError(f"{name} {value!r} is not supported; choose from {', '.join(choices)}.")
    return str(value)


def read_integer(name: str, value: Any, least: int) -> int:
    """Read a whole number, which may be given as text."""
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
    """Read a finite number within bounds, which may be given as text."""
    try:
        number = read(float(value) if isinstance(value, str) else value)
        if math.isfinite(number) and least <= number <= largest:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{name} must be a finite number in [{least}, {largest}], not {value!r}.")


def as_tuple(value: Any) -> tuple[Any, ...]:
    """Return the items of a list, or else the one value."""
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def read_nested(name: str, value: Any) -> tuple[Any, ...]:
    """Read a list, which may be given as text: "(1,0,-1)" or "[[0, 1], [2]]"."""
    if not isinstance(value, str):
        return as_tuple(value)
    try:
        return as_tuple(ast.literal_eval(value.strip()))
    except (ValueError, SyntaxError):
        raise ValueError(f"{name} must be a list of numbers, not {value!r}.") from None


def read_objective(value: Any, dialect: Dialect) -> str:
    """Read the name of an objective that the dialect has."""
    if value == "reg:linear":  # its name before xgboost 0.90, which still works
        return "reg:squarederror"
    others = " or ".join(other.name for other in RELEASES if str(value) in objectives_of(other))
    if others and str(value) not in objectives_of(dialect):
        raise ValueError(f"objective {value!r} is not supported in this dialect; use {others}.")
    return read_choice("objective", value, objectives_of(dialect))


def read_alphas(name: str, value: Any, dialect: Dialect) -> tuple[float, ...]:
    """Read the levels of quantiles or expectiles."""
    alphas = [read_real(name, alpha, dialect.read, 0, 1) for alpha in read_nested(name, value)]
    if alphas != sorted(alphas):
        raise ValueError(f"{name} must be in rising order, not {value!r}.")
    return tuple(alphas)


def read_value(name: str, value: Any, dialect: Dialect) -> Any:
    """Read any one parameter."""
    if name in CHOICES:
        return read_choice(name, value, CHOICES[name])
    if name in LEAST_INTEGER:
        return read_integer(name, value, LEAST_INTEGER[name])
    if name in LARGEST_REAL:
        return read_real(name, value, dialect.read_parameter, 0, LARGEST_REAL[name])
    if name in FURTHER_REALS:
        return read_real(name, value, dialect.read_parameter, -math.inf, math.inf)
    if name in SWITCHES:
        return read_choice(name, str(value).lower(), ["true", "false", "1", "0"]) in ("true", "1")
    match name:
        case "objective":
            return read_objective(value, dialect)
        case "base_score":
            return tuple(
                read_real(name, v, dialect.read, -math.inf, math.inf) for v in as_tuple(value)
            )
        case "eval_metric":
            return tuple(str(metric) for metric in as_tuple(value))
        case "lambdarank_bias_norm":  # the only real that is kept in double precision
            return read_real(name, value, float, 0, math.inf)
        case "updater":
            steps = value.split(",") if isinstance(value, str) else as_tuple(value)
            return tuple(read_choice(name, step, UPDATERS) for step in steps)
        case "quantile_alpha" | "expectile_alpha":
            return read_alphas(name, value, dialect)
        case "monotone_constraints":
            signs = read_nested(name, value)
            return tuple(int(read_choice(name, sign, ["-1", "0", "1"])) for sign in signs)
        case "interaction_constraints":
            groups = map(as_tuple, read_nested(name, value))
            return tuple(tuple(read_integer(name, f, 0) for f in group) for group in groups)
    raise ValueError(f"The parameter {name!r} is not supported.")


def without_aliases(params: Mapping[str, Any]) -> dict[str, Any]:
    """Give each parameter one name. As in xgboost, None asks for the default."""
    if not isinstance(params, Mapping):
        raise ValueError(f"params must be a dict, not {params!r}.")
    named: dict[str, Any] = {}
    for spelling, value in params.items():
        name = ALIASES.get(spelling, spelling)
        if value is None or name in WITHOUT_EFFECT:
            continue
        if name in named and named[name] != value:
            raise ValueError(f"{name} is given twice, as {named[name]!r} and as {value!r}.")
        named[name] = value
    return named


def read_dialect(name: Any, in_fractions: bool) -> Dialect:
    """Return the dialect of this name, or else that of the installed xgboost."""
    if name is None:
        name = default_dialect([release.name for release in RELEASES])
    dialect = DIALECTS[read_choice("dialect", name, DIALECTS)]
    return PAPER_IN_FRACTIONS if dialect is PAPER and in_fractions else dialect


def choose_platform(values: Mapping[str, Any], dialect: Dialect) -> Linux:
    """Return the stated platform or else this machine's, on one thread unless more are stated."""
    if values.get("order_free") or not dialect.is_release:
        return Linux()  # these models are the same everywhere
    platform = PLATFORMS[values["platform"]] if "platform" in values else HOST
    return Windows(threads=max(values.get("nthread", 1), 1)) if platform is Windows else platform()


def read_parameters(params: Mapping[str, Any], in_fractions: bool = False) -> Parameters:
    """Check every parameter, and fill in the defaults."""
    given = without_aliases(params)
    dialect = read_dialect(given.pop("dialect", None), in_fractions)
    if read_value("num_class", given.get("num_class", 0), dialect) > 1:
        given.setdefault("objective", "multi:softmax")
    defaults = {name: getattr(Parameters, name) for name in LARGEST_REAL}  # to be rounded too
    objective = read_objective(given.get("objective", Parameters.objective), dialect)
    defaults |= objectives_of(dialect)[objective].defaults(dialect)
    defaults["max_cat_to_onehot"] = dialect.default_max_cat_to_onehot
    values = {name: read_value(name, value, dialect) for name, value in (defaults | given).items()}
    if values.get("order_free") and not dialect.is_release:
        raise ValueError("order_free needs one of xgboost's dialects.")
    dialect = dialect.on(choose_platform(values, dialect))
    kept = {field.name: values[field.name] for field in fields(Parameters) if field.name in values}
    parameters = settle(Parameters(dialect, **kept))
    check_objective(parameters)
    return parameters


def settle(params: Parameters) -> Parameters:
    """Fill in the values that depend on other parameters."""
    objective = find_objective(params)
    outputs = len(getattr(params, objective.alphas)) if objective.alphas else objective.outputs
    params = replace(params, num_target=outputs)
    if not params.eval_metric:
        params = replace(params, eval_metric=(objective.default_metric(),), metric_by_default=True)
    if params.tree_method == "auto" or params.process_type == "update":  # which grows no tree
        return replace(params, tree_method="hist")
    if params.tree_method == "exact":
        if params.max_depth == 0:
            raise ValueError("tree_method 'exact' needs a max_depth above 0.")
        if params.colsample_bynode != 1:
            raise ValueError("tree_method 'exact' does not support colsample_bynode.")
        return replace(params, grow_policy="depthwise", max_leaves=0)  # as in xgboost
    return params


def check_objective(params: Parameters) -> None:
    """Check that the classes, the intercept and the metrics suit the objective."""
    objective = find_objective(params)
    if (objective.labels == "classes") != (params.num_class > 1):
        raise ValueError(f"num_class {params.num_class} does not suit {params.objective}.")
    if params.num_target == 0:
        raise ValueError(f"{params.objective} needs {objective.alphas}.")
    for name, rule in FURTHER_REALS.items():
        if not rule.holds(getattr(params, name), params):
            raise ValueError(f"{name} must be {rule.words}, not {getattr(params, name)}.")
    required = objective.score_requirement
    if not all(required.holds(score, params) for score in params.base_score or ()):
        raise ValueError(f"base_score must be {required.words} for {params.objective}.")
    for name in params.eval_metric:
        metric = find_metric(name, params)
        if objective.labels not in metric.labels or not metric.suits_outputs():
            raise ValueError(f"eval_metric {name!r} does not suit {params.objective}.")
    if params.order_free and not objective.row_by_row:
        raise ValueError(f"objective {params.objective!r} is not supported with order_free.")
