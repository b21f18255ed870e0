"""xgboost's parameters as the audit knows them: names, defaults and how to read a value."""

import ast
import math
from collections.abc import Callable
from typing import Any

import numpy as np

FLOAT32_MAX = float(np.finfo(np.float32).max)

# A reader returns a clean value, or raises ValueError or TypeError.
Reader = Callable[[Any], Any]


def _within(low: float, high: float, whole: bool = False) -> Reader:
    def read(value: Any) -> float:
        number = float(str(value) if isinstance(value, np.floating) else value)
        if not low <= number <= high or (whole and not number.is_integer()):
            raise ValueError(value)
        return int(number) if whole else number

    return read


def _one_of(*choices: str) -> Reader:
    return lambda value: choices[choices.index(value)]


def _switch(value: Any) -> bool:
    return ["0", "1", "false", "true"].index(str(value).lower()) % 2 == 1


def _literal(value: Any) -> Any:
    try:
        return ast.literal_eval(value or "None") if isinstance(value, str) else value
    except (SyntaxError, MemoryError, RecursionError):
        raise ValueError(value) from None


def _several(read: Reader) -> Reader:
    return lambda value: tuple(read(item) for item in np.ravel(_literal(value)))


def _directions(value: Any) -> Any:
    value = _literal(value)
    if isinstance(value, dict):
        return {name: int(np.sign(int(direction))) for name, direction in value.items()}
    return () if value is None else tuple(int(np.sign(int(item))) for item in np.ravel(value))


def _groups(value: Any) -> Any:
    value = _literal(value)
    return None if value is None else tuple(tuple(group) for group in value)


_AMOUNT = _within(0, FLOAT32_MAX), "a number, at least 0"
_SHARE = _within(math.ulp(0), 1), "a number above 0 and at most 1"
_COUNT = _within(0, 2**32, whole=True), "a whole number, at least 0"
_SWITCH = _switch, "true or false"
_ALPHAS = _several(_within(0, 1)), "one or more numbers from 0 to 1"


def _choice(*choices: str) -> tuple[Reader, str]:
    return _one_of(*choices), f"one of {', '.join(choices)}"


# name: (default, reader, what a value must be)
TREE_PARAMETERS: dict[str, tuple[Any, Reader, str]] = {
    "tree_method": ("auto", *_choice("auto", "hist", "approx", "exact")),
    "eta": (0.3, *_AMOUNT),
    "lambda": (1.0, *_AMOUNT),
    "alpha": (0.0, *_AMOUNT),
    "gamma": (0.0, *_AMOUNT),
    "min_child_weight": (1.0, *_AMOUNT),
    "max_delta_step": (0.0, *_AMOUNT),
    "max_depth": (6, *_COUNT),
    "max_leaves": (0, *_COUNT),
    "grow_policy": ("depthwise", *_choice("depthwise", "lossguide")),
    "max_bin": (256, _within(2, 2**31 - 1, whole=True), "a whole number, at least 2"),
    "subsample": (1.0, *_SHARE),
    "colsample_bytree": (1.0, *_SHARE),
    "colsample_bylevel": (1.0, *_SHARE),
    "colsample_bynode": (1.0, *_SHARE),
    "seed": (0, int, "a whole number"),
    "seed_per_iteration": (False, *_SWITCH),
    "feature_weights": (None, _several(_AMOUNT[0]), "a list of numbers, each at least 0"),
    "monotone_constraints": ((), _directions, "a list of -1, 0 and 1, or a dict of them by name"),
    "interaction_constraints": (None, _groups, "a list of lists of features"),
    "max_cat_to_onehot": (4, *_COUNT),
    "max_cat_threshold": (64, *_COUNT),
    "num_parallel_tree": (1, _within(1, 2**31, whole=True), "a whole number, at least 1"),
    "base_score": (None, _several(_within(-FLOAT32_MAX, FLOAT32_MAX)), "one or more numbers"),
    "objective": (None, lambda name: name + "", "the name of a built-in objective"),
}
OBJECTIVE_PARAMETERS: dict[str, tuple[Any, Reader, str]] = {
    "num_class": (0, *_COUNT),
    "scale_pos_weight": (1.0, *_AMOUNT),
    "tweedie_variance_power": (1.5, _within(1, 2), "a number from 1 to 2"),
    "huber_slope": (1.0, _within(-FLOAT32_MAX, FLOAT32_MAX), "a number"),
    "quantile_alpha": ((), *_ALPHAS),
    "expectile_alpha": ((), *_ALPHAS),
    "aft_loss_distribution": ("normal", *_choice("normal", "logistic", "extreme")),
    "aft_loss_distribution_scale": (1.0, _within(1e-45, FLOAT32_MAX), "a number above 0"),
    "lambdarank_pair_method": ("topk", *_choice("topk", "mean")),
    "lambdarank_num_pair_per_sample": (2**32 - 1, *_COUNT),  # xgboost's mark for "not set"
    "lambdarank_normalization": (True, *_SWITCH),
    "lambdarank_score_normalization": (True, *_SWITCH),
    "ndcg_exp_gain": (True, *_SWITCH),
}
# The audit cannot follow training unless these keep their defaults.
UNAUDITABLE_PARAMETERS: dict[str, tuple[Any, Reader, str]] = {
    "booster": ("gbtree", str, "text"),
    "device": ("cpu", str, "text"),
    "sampling_method": ("uniform", str, "text"),
    "process_type": ("default", str, "text"),
    "updater": (None, str, "text"),
    "multi_strategy": ("one_output_per_tree", str, "text"),
    "rate_drop": (0.0, *_AMOUNT),
    "skip_drop": (0.0, *_AMOUNT),
    "one_drop": (False, *_SWITCH),
    "lambdarank_unbiased": (False, *_SWITCH),
}
# Arguments of `train` or of an estimator, which no config holds.
ROUND_PARAMETERS: dict[str, tuple[Any, Reader, str]] = {
    "num_boost_round": (None, *_COUNT),
    "early_stopping_rounds": (None, *_COUNT),
    "callbacks": (None, bool, "a list"),
}
PARAMETERS = TREE_PARAMETERS | OBJECTIVE_PARAMETERS | UNAUDITABLE_PARAMETERS | ROUND_PARAMETERS
PARAMETERS["order_free"] = (False, *_SWITCH)  # veriboost's own, so listed only when it is set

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
        *("eval_metric", "disable_default_eval_metric", "importance_type", "enable_categorical"),
        *("feature_types", "max_cached_hist_node", "sparse_threshold", "use_label_encoder"),
        *("num_target", "lambdarank_bias_norm", "normalize_type", "sample_type", "refresh_leaf"),
        *("missing", "dialect"),
    }
)
