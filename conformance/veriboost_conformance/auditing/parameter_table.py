"""xgboost's parameters as the audit knows them: names, defaults and how to read a value.

An objective's own parameters stand in its entry in `objectives`.
"""

import ast
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..platforms import PLATFORMS
from .rounded import FLOAT32_MAX

# A reader returns a clean value, or raises ValueError or TypeError.
Reader = Callable[[Any], Any]
# A parameter's default, its reader, and in words what a value must be.
Spec = tuple[Any, Reader, str]

CUSTOM_METRIC = "a function"
UPDATERS = frozenset({"refresh", "prune"})  # those that change the trees of an earlier model


def within(low: float, high: float, whole: bool = False) -> Reader:
    """Return a reader of one number in a closed range."""

    def read(value: Any) -> float:
        number = float(str(value) if isinstance(value, np.floating) else value)
        if not low <= number <= high or (whole and not number.is_integer()):
            raise ValueError(value)
        return int(number) if whole else number

    return read


def _switch(value: Any) -> bool:
    return ["0", "1", "false", "true"].index(str(value).lower()) % 2 == 1


def _objective(name: Any) -> str:
    return "reg:squarederror" if name == "reg:linear" else name + ""


def _literal(value: Any) -> Any:
    try:
        return ast.literal_eval(value or "None") if isinstance(value, str) else value
    except (SyntaxError, MemoryError, RecursionError):
        raise ValueError(value) from None


def several(read: Reader) -> Reader:
    """Return a reader of one value or a list of them, which may be given as text."""
    return lambda value: tuple(read(item) for item in np.ravel(_literal(value)))


def _directions(value: Any) -> Any:
    value = _literal(value)
    if isinstance(value, dict):
        return {name: int(np.sign(int(direction))) for name, direction in value.items()}
    return () if value is None else tuple(int(np.sign(int(item))) for item in np.ravel(value))


def _groups(value: Any) -> Any:
    value = _literal(value)
    return None if value is None else tuple(tuple(group) for group in value)


def _last_metric(value: Any) -> str | None:
    """Return the metric that early stopping watches."""
    last = value[-1] if isinstance(value, list | tuple) and value else value
    return CUSTOM_METRIC if callable(last) else str(last) if last else None


AMOUNT = within(0, FLOAT32_MAX), "a number, at least 0"
SHARE = within(math.ulp(0), 1), "a number above 0 and at most 1"
FRACTION = within(0, 1), "a number from 0 to 1"
COUNT = within(0, 2**32, whole=True), "a whole number, at least 0"
SWITCH = _switch, "true or false"
REAL = within(-FLOAT32_MAX, FLOAT32_MAX), "a number"


def choice(*choices: str) -> tuple[Reader, str]:
    """Return a reader of one of these names, and its requirement in words."""
    return lambda value: choices[choices.index(value)], f"one of {', '.join(choices)}"


TREE_PARAMETERS: dict[str, Spec] = {
    "tree_method": ("auto", *choice("auto", "hist", "approx", "exact")),
    "eta": (0.3, *AMOUNT),
    "lambda": (1.0, *AMOUNT),
    "alpha": (0.0, *AMOUNT),
    "gamma": (0.0, *AMOUNT),
    "min_child_weight": (1.0, *AMOUNT),
    "max_delta_step": (0.0, *AMOUNT),
    "max_depth": (6, *COUNT),
    "max_leaves": (0, *COUNT),
    "grow_policy": ("depthwise", *choice("depthwise", "lossguide")),
    "max_bin": (256, within(2, 2**31 - 1, whole=True), "a whole number, at least 2"),
    "subsample": (1.0, *SHARE),
    "colsample_bytree": (1.0, *FRACTION),
    "colsample_bylevel": (1.0, *FRACTION),
    "colsample_bynode": (1.0, *FRACTION),
    "seed": (0, int, "a whole number"),
    "seed_per_iteration": (False, *SWITCH),
    "feature_weights": (None, several(AMOUNT[0]), "a list of numbers, each at least 0"),
    "monotone_constraints": ((), _directions, "a list of -1, 0 and 1, or a dict of them by name"),
    "interaction_constraints": (None, _groups, "a list of lists of features"),
    "max_cat_to_onehot": (4, *COUNT),
    "max_cat_threshold": (64, *COUNT),
    "num_parallel_tree": (1, within(1, 2**31, whole=True), "a whole number, at least 1"),
    "base_score": (None, several(REAL[0]), "one or more numbers"),
    "objective": (None, _objective, "the name of a built-in objective"),
}
DROPOUT_PARAMETERS: dict[str, Spec] = {
    "rate_drop": (0.0, *FRACTION),
    "skip_drop": (0.0, *FRACTION),
    "one_drop": (False, *SWITCH),
    "sample_type": ("uniform", *choice("uniform", "weighted")),
    "normalize_type": ("tree", *choice("tree", "forest")),
}
# A report lists these only where they differ from their defaults.
RARE_PARAMETERS: dict[str, Spec] = {
    "booster": ("gbtree", str, "text"),
    **DROPOUT_PARAMETERS,
    "sampling_method": ("uniform", *choice("uniform", "gradient_based")),
    "process_type": ("default", *choice("default", "update")),
    "updater": (None, str, "text"),
    "refresh_leaf": (True, *SWITCH),
    "multi_strategy": ("one_output_per_tree", *choice("one_output_per_tree", "multi_output_tree")),
    "multi_projection_ratio": (1.0, *FRACTION),
}
# The audit cannot follow training unless these keep their defaults.
UNAUDITABLE_PARAMETERS: dict[str, Spec] = {
    "device": ("cpu", str, "text"),
    "default_direction": ("learn", str, "text"),
    "opt_dense_col": (1.0, *FRACTION),
}
# These are never taken from a config, and a report lists them only if they are set.
TRAINING_PARAMETERS: dict[str, Spec] = {
    "order_free": (False, *SWITCH),  # veriboost's own
    "platform": (None, *choice(*PLATFORMS)),  # likewise
    "boost_from_average": (None, *SWITCH),
    "num_boost_round": (None, *COUNT),
    "early_stopping_rounds": (None, *COUNT),
    "eval_metric": (None, _last_metric, "a name or a list of names"),
    "callbacks": (None, bool, "a list"),
    "resumed_at": (None, several(COUNT[0]), "a round or a list of rounds"),  # the audit's own
}

ALIASES = {
    "learning_rate": "eta",
    "reg_lambda": "lambda",
    "reg_alpha": "alpha",
    "min_split_loss": "gamma",
    "random_state": "seed",
    "n_estimators": "num_boost_round",
}
# These change no tree. `missing` and `dialect` are read before the parameters are.
WITHOUT_EFFECT = frozenset(
    {
        *("nthread", "n_jobs", "verbosity", "validate_parameters", "use_rmm", "predictor"),
        *("disable_default_eval_metric", "importance_type", "enable_categorical"),
        *("feature_types", "max_cached_hist_node", "sparse_threshold", "use_label_encoder"),
        *("debug_synchronize", "fail_on_invalid_gpu_id", "num_target"),
        *("missing", "dialect"),
    }
)
