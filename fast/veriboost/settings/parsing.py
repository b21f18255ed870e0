"""From the parameters a user writes to checked values under one name each."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from veriboost.settings import values as v
from veriboost.settings.errors import XGBoostError, invalid, warn
from veriboost.settings.params import OBJECTIVE, PARAMETERS, TREE

Params = Mapping[str, Any] | Iterable[tuple[str, Any]]


def _read_device(name: str, value: Any) -> str:
    """Do as xgboost does on a machine that has no GPU."""
    if value != "cpu":
        if not re.fullmatch(r"(cuda|gpu)(:\d+)?", v.text(name, value)):
            raise invalid(name, "'cpu', 'cuda' or 'gpu'", value)
        warn(f"veriboost uses no GPU, so device={value!r} runs on the CPU.")
    return "cpu"


# These steer xgboost's own speed and checks, and cannot change a model.
WITHOUT_EFFECT: dict[str, v.Reader] = {
    "device": _read_device,
    "validate_parameters": v.flag,
    "sparse_threshold": v.fraction,
    "max_cached_hist_node": v.whole(1, 2**64),
    "debug_synchronize": v.flag,
    "fail_on_invalid_gpu_id": v.flag,
}

# Features that veriboost lacks, each with the value that leaves it switched off, if there is one.
ONLY_VALUE: dict[str, Any] = {
    "default_direction": "learn",
    "opt_dense_col": 1,
    "updater_seq": None,
    "feature_selector": None,
    "top_k": None,
    "gpu_id": None,
}

ALIASES = {
    "learning_rate": "eta",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
    "n_jobs": "nthread",
    "random_state": "seed",
}

READERS = {name: entry.metadata["read"] for name, entry in PARAMETERS.items()} | WITHOUT_EFFECT
NAMES = {*READERS, *ALIASES, *ONLY_VALUE}
GROWTH_ONLY = TREE.keys() - OBJECTIVE.keys()  # these can change without a new start

# Settings of other calls, which are often put among the parameters by mistake.
_ARGUMENTS = {
    "n_estimators": "train's num_boost_round",
    "num_boost_round": "train's num_boost_round or an estimator's n_estimators",
    "early_stopping_rounds": "train's argument of that name",
    "missing": "DMatrix's argument of that name",
    "enable_categorical": "DMatrix's argument of that name",
}


def parse_params(params: Params) -> dict[str, Any]:
    """Check every value and resolve aliases. A value of None counts as not given."""
    parsed: dict[str, Any] = {}
    spelt: dict[str, str] = {}
    # Of two aliases xgboost obeys the later in the alphabet.
    for given, value in sorted(read_pairs(params), key=lambda pair: pair[0]):
        name = ALIASES.get(given, given)
        if name not in READERS:
            _reject_or_warn(name, value)
            continue
        value = READERS[name](given, value)
        if name == "eval_metric":
            value = parsed.get(name, ()) + value
        elif spelt.get(name, given) != given and parsed[name] != value:
            warn(f"{spelt[name]} and {given} are one parameter but differ; using {given}.")
        parsed[name], spelt[name] = value, given
    return parsed


def read_pairs(params: Params) -> list[tuple[str, Any]]:
    try:
        pairs = params.items() if isinstance(params, Mapping) else params
        return [(str(name), value) for name, value in pairs if value is not None]
    except (TypeError, ValueError):
        raise invalid("params", "a dict or a list of (name, value) pairs", params) from None


def _reject_or_warn(name: str, value: Any) -> None:
    if name in ONLY_VALUE:
        only = ONLY_VALUE[name]
        if str(value).lower().removesuffix(".0") in _spellings(only):
            return
        instead = "" if only is None else f"; only {only!r} is"
        raise XGBoostError(f"{name}={value!r} is not supported{instead}.")
    if name in _ARGUMENTS:
        warn(f"The parameter {name!r} is not used; set {_ARGUMENTS[name]} instead.")
    else:
        # xgboost only warns too, and many working scripts carry a stray parameter.
        import difflib

        near = difflib.get_close_matches(name.lower(), [*NAMES, *_ARGUMENTS], n=1, cutoff=0.65)
        advice = f"; did you mean {near[0]!r}?" if near else "."
        warn(f"The parameter {name!r} is unknown and not used{advice}")


def _spellings(value: Any) -> set[str]:
    return {str(value), str(bool(value)).lower()} if isinstance(value, int) else {value}
