"""Small models of every kind, and ways to make a port of one."""

import json
import warnings
from functools import cache

import numpy as np
import xgboost
from veriboost_conformance.suite import generated
from veriboost_conformance.suite.strategies.objectives import IN_XGBOOST

NUMBERS = ["gappy", "rounded", "levels", "mostly zero", "heavy tail"]
CLASSES = {"objective": "multi:softprob", "num_class": 3}
_OWN_PARAMS = {
    "multi:softprob": CLASSES,
    "multi:softmax": {"num_class": 3},
    "reg:quantileerror": {"quantile_alpha": [0.45, 0.5, 0.55]},
    "reg:expectileerror": {"expectile_alpha": [0.2, 0.5, 0.8]},
}
KINDS = {
    **{name: {"objective": name, **_OWN_PARAMS.get(name, {})} for name in IN_XGBOOST},
    "exact": {"tree_method": "exact", "gamma": 2},
    "dart": {"booster": "dart", "rate_drop": 0.3, "one_drop": True},
    "forest": CLASSES | {"num_parallel_tree": 2, "subsample": 0.7},
    "categories": {"columns": ["40 categories", "gappy", "3 categories"]},
    "two targets": {"two_targets": True},
    "vector leaves": {"two_targets": True, "multi_strategy": "multi_output_tree"},
    "vector classes": CLASSES | {"multi_strategy": "multi_output_tree"},
}


@cache
def trained(kind="reg:squarederror", rounds=6, depth=4, seed=0):
    params = {"max_depth": depth, "nthread": 1, **KINDS[kind]}
    columns, two_targets = params.pop("columns", NUMBERS), params.pop("two_targets", False)
    problem = generated(seed, (400, len(columns)), columns, params, two_targets=two_targets)
    with warnings.catch_warnings(action="ignore"):  # that booster="dart" is deprecated
        return xgboost.train(params, problem.data.dmatrix(xgboost), rounds)


def port_of(booster, **options):
    """Return xgboost itself as a port."""
    described = {"feature_names": booster.feature_names, "feature_types": booster.feature_types}
    return lambda rows: booster.predict(xgboost.DMatrix(rows, nthread=1, **described), **options)


def document_of(booster):
    return json.loads(booster.save_raw("json"))


def trees_in(document):
    booster = document["learner"]["gradient_booster"]
    return booster.get("gbtree", booster)["model"]["trees"]


def loaded(document):
    with warnings.catch_warnings(action="ignore"):
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(json.dumps(document).encode()))


def edited(booster, edit):
    """Return the port of a copy of a model, after `edit` has changed its list of trees."""
    document = document_of(booster)
    edit(trees_in(document))
    return port_of(loaded(document))


def step(value, towards=np.inf):
    return float(np.nextafter(np.float32(value), np.float32(towards)))
