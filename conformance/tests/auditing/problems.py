"""Small training problems for every objective, and random mixtures of parameters."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from veriboost_conformance import audit
from veriboost_conformance.auditing.objectives import OBJECTIVES as KNOWN

RELEASE = tuple(int(part) for part in xgboost.__version__.split(".")[:2])
METHODS = ("hist", "approx", "exact")
STANDARD = {"eta": 0.05, "subsample": 0.9, "colsample_bytree": 0.9}
CORE_OBJECTIVES = ("reg:squarederror", "binary:logistic", "multi:softprob")
SINCE_3_4 = ("reg:absoluteerror", "reg:quantileerror", "reg:expectileerror")
OBJECTIVES = (
    *CORE_OBJECTIVES,
    *("multi:softmax", "reg:logistic", "binary:logitraw", "binary:hinge", "count:poisson"),
    *("reg:gamma", "reg:tweedie", "reg:squaredlogerror", "reg:pseudohubererror"),
    *("survival:cox", "survival:aft", "rank:ndcg", "rank:pairwise", "rank:map"),
    *(SINCE_3_4 * (RELEASE >= (3, 4))),
    *(("reg:squaredlog1perror", "reg:normal") * (RELEASE >= (3, 5))),
)


@dataclass(frozen=True)
class Problem:
    X: Any
    y: Any
    params: dict
    extras: dict = field(default_factory=dict)  # audit's keywords
    rounds: int = 4

    def given(self, **params):
        return replace(self, params=self.params | params)

    def with_extras(self, **extras):
        return replace(self, extras=self.extras | extras)

    def without(self, name):
        return replace(self, params={k: v for k, v in self.params.items() if k != name})

    def matrix(self, library=xgboost):
        arrays = dict(self.extras)
        arrays["weight"] = arrays.pop("sample_weight", None)
        arrays["feature_weights"] = self.params.get("feature_weights")
        if "label_bounds" in arrays:
            arrays["label_lower_bound"], arrays["label_upper_bound"] = arrays.pop("label_bounds")
        return library.DMatrix(self.X, self.y, enable_categorical=True, **arrays)

    def fit(self, library=xgboost, **keywords):
        params = {"nthread": 1} | self.params
        params.pop("feature_weights", None)
        return library.train(params, self.matrix(library), self.rounds, **keywords)

    def saved(self, **keywords):
        """A file's content, which unlike a booster knows no parameters."""
        return self.fit(**keywords).save_raw("json")

    def audit(self, model, **keywords):
        return audit(model, self.X, self.y, self.params, **self.extras | keywords)


def problem(objective="reg:squarederror", rows=200, categories=False, **params):
    """Four features: continuous, a few integers with zeros, a tenth missing, and six codes."""
    random = np.random.RandomState(0)
    X = random.randn(rows, 4)
    X[:, 1], X[:, 3] = random.randint(0, 5, rows), random.randint(0, 6, rows)
    signal = np.sin(2 * X) @ [1, 0.7, 0.7, 0.7] + 0.3 * random.randn(rows)
    X[random.rand(rows) < 0.1, 2] = np.nan
    if categories:
        codes = pd.Categorical.from_codes(X[:, 3].astype(int), list("abcdef"))
        X = pd.DataFrame(X, columns=list("wxyz")).assign(z=codes)
    return _labelled(X, signal, objective, random).given(**params)


def _labelled(X, signal, objective, random):
    params, extras, y = {"objective": objective}, {}, signal
    if objective.startswith("multi:"):
        y, params["num_class"] = np.floor(2 * signal) % 3, 3
    elif objective.startswith("binary:") or objective == "rank:map":
        y = 1.0 * (signal > 0)
    elif objective.startswith("rank:"):
        y = np.clip(np.round(signal + 1), 0, 4)
    elif objective == "reg:logistic":
        y = 1 / (1 + np.exp(-signal))
    elif objective in ("count:poisson", "reg:tweedie"):
        y = np.floor(np.exp(signal)) + np.eye(1, len(signal))[0]
    elif objective in ("reg:gamma", "reg:squaredlogerror"):
        y = np.exp(signal)
    elif objective == "survival:cox":
        y = np.exp(signal) * random.choice([1, 1, -1], len(signal))
    elif objective == "survival:aft":
        time, kind, y = np.exp(signal), random.randint(0, 4, len(signal)), None
        extras["label_bounds"] = time * (kind != 1), time * np.array([1, 1, 2, np.inf])[kind]
    elif objective in ("reg:quantileerror", "reg:expectileerror"):
        params[objective[4:-5] + "_alpha"] = [0.2, 0.9]
    elif not KNOWN[objective].labels[0](y).all():
        y = np.exp(signal)
    if objective.startswith("rank:"):
        extras["qid"] = np.arange(len(signal)) // 20
    return Problem(X, y, params, extras)


_CHOICES = {
    "eta": [0.05, 1],
    "lambda": [0.1, 5],
    "alpha": [0.1, 1],
    "gamma": [0.01, 0.3, 2],
    "min_child_weight": [0, 0.1, 3],
    "max_delta_step": [0.2, 1],
    "max_depth": [1, 3, 10],
    "subsample": [0.5, 0.9],
    "colsample_bytree": [0.5, 0.9],
    "colsample_bylevel": [0.5],
    "seed": [1, 99],
    "seed_per_iteration": [True],
    "base_score": [0.4],
}
_BINNED_CHOICES = {
    "max_bin": [2, 4, 16],
    "max_leaves": [2, 5, 9],
    "grow_policy": ["lossguide"],
    "colsample_bynode": [0.6],
    "max_cat_to_onehot": [1, 8],
    "max_cat_threshold": [2, 4],
}
_OWN_CHOICES = {
    "binary:logistic": {"scale_pos_weight": [0.3, 3.61]},
    "reg:tweedie": {"tweedie_variance_power": [1.1, 1.9]},
    "reg:pseudohubererror": {"huber_slope": [0.3, 2.7]},
    "survival:aft": {
        "aft_loss_distribution": ["logistic", "extreme"],
        "aft_loss_distribution_scale": [0.5, 1.2],
    },
    "rank:ndcg": {
        "lambdarank_pair_method": ["mean"],
        "lambdarank_num_pair_per_sample": [1, 3],
        "lambdarank_normalization": [False],
        "lambdarank_score_normalization": [False],
        "ndcg_exp_gain": [False],
    },
}


def mixture(seed, objectives=OBJECTIVES, sizes=(2, 5, 12, 40, 150), categories=True):
    """Draw a table, an objective and parameters."""
    random = np.random.RandomState(seed)

    def pick(choices):
        return choices[random.randint(len(choices))]

    rows, method, objective = pick(sizes), pick(METHODS), pick(objectives)
    columns = [_column(random, rows) for _ in range(pick([1, 2, 3, 6]))]
    X = pd.DataFrame(np.column_stack(columns)).add_prefix("x")
    signal = np.sin(3 * X.fillna(1).to_numpy()) @ random.randn(len(columns))
    signal += pick([0, 1]) * random.randn(rows)
    if categories and method != "exact" and random.rand() < 0.4:
        codes = np.nan_to_num(7 * columns[0] % 9, nan=-1).astype(int)
        X["x0"] = pd.Categorical.from_codes(codes, list("abcdefghij"))
    found = _labelled(X, signal.round(pick([0, 6])), objective, random).given(tree_method=method)
    choices = _CHOICES | _OWN_CHOICES.get(objective, {})
    choices |= {} if method == "exact" else _BINNED_CHOICES
    groups = [sorted(set(random.randint(0, len(columns), 2).tolist())) for _ in range(2)]
    choices["monotone_constraints"] = [tuple(random.randint(-1, 2, len(columns)).tolist())]
    choices["feature_weights"] = [(random.rand(len(columns)) + 0.1).round(2).tolist()]
    # Together, these two meet a defect of xgboost's, which has a test of its own.
    choices |= pick([{"interaction_constraints": [json.dumps(groups)]}, {"num_parallel_tree": [3]}])
    found = found.given(
        **{k: pick(values) for k, values in choices.items() if random.rand() < 0.25}
    )
    if random.rand() < 0.35:
        weights = pick([random.rand(rows) + 0.01, random.randint(0, 4, rows) + np.eye(1, rows)[0]])
        by_query = random.rand((rows + 19) // 20) + 0.5
        found = found.with_extras(sample_weight=by_query if "qid" in found.extras else weights)
    return found


def _column(random, rows):
    kinds = [random.randn(rows), 1e4 * random.randn(rows), random.randint(0, 4, rows), [1] * rows]
    values = np.array(kinds[random.choice(4, p=[0.3, 0.1, 0.5, 0.1])], float)
    values[random.rand(rows) < random.choice([0, 0, 0.1, 0.7])] = np.nan
    return values
