"""An example adapter for LightGBM. From this folder, run:

    veriboost suite --implementation lightgbm_adapter.py --expected-failures lightgbm_failures.txt

LightGBM ends training at a root that it cannot split, where xgboost keeps that root as a leaf. As
that would fail nearly every property, the adapter adds the leaf. So it trains one round at a time.
"""

import json
from dataclasses import dataclass, field
from typing import Any

import lightgbm
import numpy as np
from scipy.special import expit, logit
from veriboost_conformance.suite import Leaf, Split, build_model

SUPPORTS = {"hist", "reg:squarederror", "binary:logistic", "missing", "sample_weight"}
SUPPORTS |= {"alpha", "gamma", "max_delta_step", "monotone_constraints", "interaction_constraints"}

_NAMES = {
    "eta": "learning_rate",
    "lambda": "lambda_l2",
    "alpha": "lambda_l1",
    "gamma": "min_gain_to_split",
    "max_depth": "max_depth",
    "max_delta_step": "max_delta_step",
}
# These lift the limits that xgboost does not have.
_FIXED = {
    "num_leaves": 64,
    "min_data_in_leaf": 0,
    "min_data_in_bin": 1,
    "feature_pre_filter": False,
}
_QUIET = {"verbosity": -1, "num_threads": 1}


@dataclass
class Model:
    """Each round is a booster of one tree, or the value of a lone leaf."""

    params: dict[str, Any]
    n_features: int
    rounds: list[lightgbm.Booster | float] = field(default_factory=list)
    roots: list[Leaf | Split] = field(default_factory=list)

    @property
    def is_logistic(self) -> bool:
        return self.params["objective"] == "binary:logistic"

    def margins(self, X: np.ndarray) -> np.ndarray:
        start = self.params["base_score"]
        margins = np.full(len(X), logit(start) if self.is_logistic else float(start))
        for each in self.rounds:
            margins += each if isinstance(each, float) else each.predict(X, raw_score=True)
        return margins

    def to_json(self) -> dict[str, Any]:
        params = self.params
        return build_model(self.roots, params["objective"], params["base_score"], self.n_features)


def train(
    params: dict[str, Any], X: np.ndarray, y: np.ndarray, rounds: int, sample_weight: Any = None
) -> Model:
    model = Model(params, X.shape[1])
    for _ in range(rounds):
        data = lightgbm.Dataset(X, y, weight=sample_weight, init_score=model.margins(X))
        # Any other booster has been through text, which keeps six digits of a gain.
        booster = lightgbm.train(_translated(model), data, 1, keep_training_booster=True)
        root = booster.dump_model()["tree_info"][0]["tree_structure"]
        node = _node(root) if "split_gain" in root else _lone_leaf(model, X, y, sample_weight)
        model.roots.append(node)
        model.rounds.append(node.value if isinstance(node, Leaf) else booster)
    return model


def predict(model: Model, X: np.ndarray) -> np.ndarray:
    return expit(model.margins(X)) if model.is_logistic else model.margins(X)


def _translated(model: Model) -> dict[str, Any]:
    params = {theirs: model.params[name] for name, theirs in _NAMES.items() if name in model.params}
    # At 0, LightGBM would count a leaf's rows instead.
    params["min_sum_hessian_in_leaf"] = model.params["min_child_weight"] or 1e-12
    if signs := model.params.get("monotone_constraints"):
        params["monotone_constraints"] = signs.strip("()")
    if groups := model.params.get(
        "interaction_constraints"
    ):  # to xgboost, any feature may act alone
        params["interaction_constraints"] = json.loads(groups) + [
            [j] for j in range(model.n_features)
        ]
    objective = "cross_entropy" if model.is_logistic else "regression"
    return params | {"objective": objective} | _FIXED | _QUIET


def _node(node: dict[str, Any]) -> Leaf | Split:
    if "split_gain" not in node:
        return Leaf(node["leaf_value"], cover=node["leaf_weight"])
    left, right = _node(node["left_child"]), _node(node["right_child"])
    is_learnt = node["missing_type"] == "NaN"  # otherwise a missing value counts as 0
    return Split(
        node["split_feature"],
        left,
        right,
        gain=node["split_gain"],
        cover=left.cover + right.cover,
        threshold=node["threshold"],
        missing_left=node["default_left"] if is_learnt else node["threshold"] >= 0,
        equal_goes_left=True,
    )


def _lone_leaf(model: Model, X: np.ndarray, y: np.ndarray, weights: Any) -> Leaf:
    params, p = model.params, predict(model, X)
    weights = np.ones(len(y)) if weights is None else weights
    G, H = weights @ (p - y), weights @ (p * (1 - p)) if model.is_logistic else weights.sum()
    weight = -np.sign(G) * max(abs(G) - params.get("alpha", 0), 0) / (H + params["lambda"])
    limit = params.get("max_delta_step") or np.inf
    return Leaf(float(params["eta"] * np.clip(weight, -limit, limit)), cover=H)
