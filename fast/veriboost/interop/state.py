"""A model and its configuration, from one library to the other.

xgboost's own configuration is the source of every parameter. So xgboost alone resolves aliases,
applies defaults, and warns or refuses, and the engine trains on the values that came of it.
"""

import json
import re
from functools import lru_cache
from typing import Any

import numpy as np
import xgboost

from veriboost.api.booster.booster import Booster
from veriboost.boosting.randomness import Randomness
from veriboost.model.ensemble import Model
from veriboost.model.files import ubjson
from veriboost.model.files.writing import write_model
from veriboost.settings.decimals import read_decimal
from veriboost.settings.dialects import Dialect

Config = dict[str, Any]  # the JSON of `save_config`

_FRACTION = re.compile(r"\d+\.\d+(e-\d+)?|\d+e-\d+")
_DOUBLES = ("sparse_threshold", "lambdarank_bias_norm")
_LEAST_FIXED = 1e-10  # xgboost reads 19 decimals, which are too few for less


def config_of(booster: xgboost.Booster) -> Config:
    return json.loads(booster.save_config())


@lru_cache
def exact_text(number: float) -> str:
    """Spell a float32 so that xgboost reads it back unchanged, as it may not its usual digits."""
    usual = str(np.float32(number))
    return usual if number < _LEAST_FIXED or read_decimal(usual) == number else f"{number:.19f}"


def exact(config: Any) -> Any:
    """Return the configuration with each fraction spelt so that loading it changes no bit."""
    if isinstance(config, dict):
        return {k: v if k in _DOUBLES else exact(v) for k, v in config.items()}
    if isinstance(config, list):
        return list(map(exact, config))
    if isinstance(config, str) and _FRACTION.fullmatch(config):
        return exact_text(float(np.float32(config)))
    return config


def engine_like(booster: xgboost.Booster, config: Config, dialect: Dialect) -> Booster:
    """Return a booster of the engine's with the same trees, parameters and random generator.

    It has no feature names and no metrics, since xgboost checks the former and computes the latter.
    """
    learner = config["learner"]
    earlier = booster.save_raw() if booster.num_boosted_rounds() else None
    engine = Booster({"dialect": dialect.name}, model_file=earlier)
    engine.feature_names = None
    engine.load_config(json.dumps(exact(config | {"learner": learner | {"metrics": []}})))
    params = {
        "disable_default_eval_metric": True,
        "nthread": int(learner["generic_param"]["nthread"]) or xgboost.get_config()["nthread"],
    }
    if earlier is None:
        sizes = sizes_in(config)
        params |= {"num_target": sizes["num_target"], "num_class": sizes["num_class"]}
        if sizes["boost_from_average"] == "0":
            params["base_score"] = sizes["base_score"]
    engine.set_param(params)
    return engine


def load_state(
    booster: xgboost.Booster, model: Model, randomness: Randomness | None, config: Config
) -> None:
    """Replace all that an xgboost Booster holds, as unpickling would."""
    generic = config["learner"]["generic_param"]
    if randomness and "rng_state" in generic:
        generic = generic | {"rng_state": randomness.to_text()}
    document = write_model(model) | {"version": config["version"]}
    stored = document["learner"]["objective"]
    objective = config["learner"]["objective"] | {
        key: stored[key] for key in stored.keys() & model.objective_state.keys()
    }
    sections = config["learner"] | {"generic_param": generic, "objective": objective}
    state = b"".join(ubjson.encode({"Config": config | {"learner": sections}, "Model": document}))
    library = xgboost.core
    length = library.c_bst_ulong(len(state))
    library._check_call(library._LIB.XGBoosterUnserializeFromBuffer(booster.handle, state, length))


def gbtree_in(config: Config) -> dict[str, Any]:
    """Return the section on trees, which xgboost 3.2 has inside that of its DART booster."""
    booster = config["learner"]["gradient_booster"]
    return booster.get("gbtree", booster)


def sizes_in(config: Config) -> dict[str, str]:
    return config["learner"]["learner_model_param"]
