"""An example adapter for scikit-learn's HistGradientBoostingRegressor. From this folder, run:

    veriboost suite --implementation scikit_learn_adapter.py \\
        --expected-failures scikit_learn_failures.txt

scikit-learn gives the root a value of 0. So a lone root adds nothing, and the root's gain lacks the
root's own score. As that would fail nearly every property, the adapter makes up for both. So it
fits one tree at a time to the residuals. The trees and the loss are private to scikit-learn.
"""

import json
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn._loss import HalfSquaredError
from sklearn.ensemble import HistGradientBoostingRegressor
from veriboost_conformance.suite import Leaf, Split, build_model

SUPPORTS = {"hist", "reg:squarederror", "missing"}
SUPPORTS |= {"monotone_constraints", "interaction_constraints"}


class _NoIntercept(HalfSquaredError):
    def fit_intercept_only(self, y_true: np.ndarray, sample_weight: Any = None) -> np.ndarray:
        return np.zeros(1)


@dataclass
class Model:
    """Each round is an estimator of one tree, or the value of a lone leaf."""

    base_score: float
    n_features: int
    rounds: list[HistGradientBoostingRegressor | float] = field(default_factory=list)
    roots: list[Leaf | Split] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return build_model(self.roots, "reg:squarederror", self.base_score, self.n_features)


def train(params: dict[str, Any], X: np.ndarray, y: np.ndarray, rounds: int) -> Model:
    model = Model(params["base_score"], X.shape[1])
    X = np.where(np.isnan(X).all(axis=0), 0, X)  # scikit-learn 1.9 crashes on an empty column
    for _ in range(rounds):
        residuals = y - predict(model, X)
        estimator = _estimator(params, X.shape[1]).fit(X, residuals)
        root = _node(estimator._predictors[0][0].nodes, 0)
        weight = residuals.sum() / (len(y) + params["lambda"])
        if isinstance(root, Split) and (gain := root.gain - weight * residuals.sum()) > 1e-6:
            model.roots.append(replace(root, gain=gain))
            model.rounds.append(estimator)
        else:
            model.roots.append(Leaf(params["eta"] * weight, cover=len(y)))
            model.rounds.append(float(params["eta"] * weight))
    return model


def predict(model: Model, X: np.ndarray) -> np.ndarray:
    steps = [each if isinstance(each, float) else each.predict(X) for each in model.rounds]
    return sum(steps, np.full(len(X), float(model.base_score)))


def _estimator(params: dict[str, Any], n_features: int) -> HistGradientBoostingRegressor:
    signs = params.get("monotone_constraints", "null").replace("(", "[").replace(")", "]")
    groups = json.loads(params.get("interaction_constraints", "null"))
    alone = [[j] for j in range(n_features)]  # or those in no group would be a group together
    return HistGradientBoostingRegressor(
        loss=_NoIntercept(),
        max_iter=1,
        learning_rate=params["eta"],
        l2_regularization=params["lambda"],
        max_depth=params["max_depth"],
        max_leaf_nodes=None,
        min_samples_leaf=max(math.ceil(params["min_child_weight"]), 1),  # each hessian is 1
        monotonic_cst=json.loads(signs),
        interaction_cst=groups and groups + alone,
        early_stopping=False,
    )


def _node(nodes: np.ndarray, index: int) -> Leaf | Split:
    node = nodes[index]
    if node["is_leaf"]:
        return Leaf(node["value"], cover=node["count"])
    return Split(
        node["feature_idx"],
        _node(nodes, node["left"]),
        _node(nodes, node["right"]),
        gain=node["gain"],
        cover=node["count"],
        threshold=node["num_threshold"],
        missing_left=node["missing_go_to_left"],
        equal_goes_left=True,
    )
