"""Right implementations that are not identical to xgboost. An instance serves as an adapter.

Each rule is a method of its own, so that `wrong.py` can break one at a time.
"""

import copy
import itertools
import math
import random
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

DEFAULTS = {
    "alpha": 0,
    "gamma": 0,
    "max_delta_step": 0,
    "max_leaves": 0,
    "grow_policy": "depthwise",
    "scale_pos_weight": 1,
    "subsample": 1,
    "colsample_bytree": 1,
    "colsample_bylevel": 1,
    "colsample_bynode": 1,
}


@dataclass(eq=False)
class Node:
    rows: np.ndarray
    depth: int
    weight: float
    cover: float
    gain: float = 0
    feature: int = 0
    threshold: float = 0
    default_left: bool = False
    left: int = -1


class Float64:
    """Everything in float64, with its own thresholds, tie order and generator."""

    SUPPORTS = frozenset(
        {"hist", "reg:squarederror", "binary:logistic", "multi:softprob", *DEFAULTS}
        | {"missing", "sample_weight", "base_margin", "intercept"}
    )

    def train(self, params, X, y, rounds, sample_weight=None, base_margin=None):
        run = copy.copy(self)
        run.p = self.read(DEFAULTS | params)
        run.X, y = X.astype(float), y.astype(float)
        run.random = self.generator(params.get("seed", 0))
        outputs = params.get("num_class", 1)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight.astype(float)
        intercept = params["base_score"] if "base_score" in params else run.intercept(y, weights)
        weights = run.row_weights(y, weights)
        start = run.start(run.link(intercept), base_margin)
        margins = np.zeros((len(y), outputs)) + np.reshape(
            start, (-1, outputs if np.ndim(start) else 1)
        )
        trees = []
        for _ in range(self.rounds(rounds)):
            g, h = run.gradients(margins, y)
            for k in range(outputs):
                run.g, run.h = run.weighted(g[:, k], h[:, k], weights)
                trees.append(run.saved(run.grow(), len(trees)))
                margins[:, k] += run.training_step(self.walk(trees[-1], X))
        return document(params["objective"], outputs, intercept, X.shape[1], trees)

    def read(self, params):
        return params

    def generator(self, seed):
        return random.Random(seed)

    def rounds(self, rounds):
        return rounds

    def intercept(self, y, weights):
        return float(np.clip(np.average(y, weights=weights), *self.label_range()))

    def label_range(self):
        is_logistic = self.p["objective"] == "binary:logistic"
        return (1e-6, 1 - 1e-6) if is_logistic else (-math.inf, math.inf)

    def link(self, score):
        return logit(score) if self.p["objective"] == "binary:logistic" else score

    def start(self, intercept, base_margin):
        return intercept if base_margin is None else base_margin

    def row_weights(self, y, weights):
        return weights * np.where(y == 1, self.p["scale_pos_weight"], 1)

    def gradients(self, margins, y):
        if self.p["objective"] == "reg:squarederror":
            return margins - y[:, None], np.ones_like(margins)
        if self.p["objective"] == "binary:logistic":
            p = expit(margins)
            return p - y[:, None], self.logistic_hessian(p)
        p = softmax(margins, axis=1)
        return p - np.eye(p.shape[1])[y.astype(int)], self.softmax_hessian(p)

    def logistic_hessian(self, p):
        return np.maximum(p * (1 - p), 1e-16)

    def softmax_hessian(self, p):
        return np.maximum(2 * p * (1 - p), 1e-16)

    def weighted(self, g, h, weights):
        return g * weights, h * weights

    def training_step(self, leaves):
        return leaves

    def sums(self, rows):
        return self.g[rows].sum(), self.h[rows].sum()

    def shrunk(self, G):
        return math.copysign(max(abs(G) - self.p["alpha"], 0), G)

    def weight(self, G, H):
        limit = self.p["max_delta_step"] or math.inf
        return max(-limit, min(-self.shrunk(G) / (H + self.p["lambda"]), limit)) if H > 0 else 0

    def score(self, G, H):
        w = self.weight(G, H)
        return -(2 * G * w + (H + self.p["lambda"]) * w * w + 2 * self.p["alpha"] * abs(w))

    def gain(self, left, right, parent):
        return self.score(*left) + self.score(*right) - self.score(*parent)

    def heavy_enough(self, rows):
        return len(rows) and self.h[rows].sum() >= self.p["min_child_weight"]

    def worth_it(self, gain):
        return gain > 1e-6 and gain >= self.p["gamma"]

    def thresholds(self, values):
        """Midpoints, and one below all, which sets the missing against the present."""
        return [values[0] - 1, *((values[:-1] + values[1:]) / 2)] if len(values) else []

    def directions(self):
        return (True, False)

    def candidates(self, rows, features):
        for feature in features:
            x = self.X[rows, feature]
            missing = np.isnan(x)
            directions = self.directions() if missing.any() else (True,)
            for threshold, default_left in itertools.product(
                self.thresholds(np.unique(x[~missing])), directions
            ):
                is_left = np.where(missing, default_left, x < threshold)
                left, right = rows[is_left], rows[~is_left]
                if self.heavy_enough(left) and self.heavy_enough(right):
                    gain = self.gain(self.sums(left), self.sums(right), self.sums(rows))
                    yield gain, feature, threshold, default_left, left, right

    def choose(self, candidates):
        return max(candidates, key=lambda candidate: candidate[0], default=None)

    def sample_rows(self):
        return np.flatnonzero([self.random.random() < self.p["subsample"] for _ in self.g])

    def sample_columns(self, columns, rate):
        return sorted(self.random.sample(columns, max(1, int(self.p[rate] * len(columns)))))

    def may_split(self, depth):
        return depth < self.p["max_depth"]

    def is_full(self, leaves):
        return leaves == self.p["max_leaves"]

    def next_node(self, waiting):
        if self.p["grow_policy"] == "lossguide":
            return max(waiting, key=lambda node: waiting[node][0])
        return next(iter(waiting))

    def grow(self):
        nodes, waiting = [], {}
        by_tree = self.sample_columns(range(self.X.shape[1]), "colsample_bytree")
        by_level = [
            self.sample_columns(by_tree, "colsample_bylevel")
            for _ in range(self.p["max_depth"] + 1)
        ]

        def add(rows, depth):
            nodes.append(Node(rows, depth, self.weight(*self.sums(rows)), self.sums(rows)[1]))
            if self.may_split(depth):
                features = self.sample_columns(by_level[depth], "colsample_bynode")
                best = self.choose(list(self.candidates(rows, features)))
                if best and self.worth_it(best[0]):
                    waiting[nodes[-1]] = best

        add(self.sample_rows(), 0)
        while waiting and not self.is_full((len(nodes) + 1) // 2):
            node = self.next_node(waiting)
            node.gain, node.feature, node.threshold, node.default_left, *sides = waiting.pop(node)
            node.left = len(nodes)
            for rows in sides:
                add(rows, node.depth + 1)
        return nodes

    def leaf_value(self, node):
        return self.p["eta"] * node.weight

    def saved(self, nodes, index):
        return {
            "id": index,
            "tree_param": {"num_nodes": str(len(nodes))},
            "left_children": [node.left for node in nodes],
            "right_children": [node.left + (node.left > 0) for node in nodes],
            "split_indices": [node.feature for node in nodes],
            "split_conditions": [
                float(n.threshold if n.left > 0 else self.leaf_value(n)) for n in nodes
            ],
            "default_left": [int(node.default_left) for node in nodes],
            "loss_changes": [float(node.gain) for node in nodes],
            "sum_hessian": [float(node.cover) for node in nodes],
            "base_weights": [float(node.weight) for node in nodes],
        }

    def goes_left(self, x, threshold, default_left):
        return default_left if math.isnan(x) else x < np.float32(threshold)

    def walk(self, tree, X):
        def leaf(row, node=0):
            while (left := tree["left_children"][node]) > 0:
                test = tree["split_conditions"][node], tree["default_left"][node]
                node = left + (not self.goes_left(row[tree["split_indices"][node]], *test))
            return tree["split_conditions"][node]

        return np.array([leaf(row) for row in X])

    def predict(self, model, X):
        learner = model["learner"]
        objective, shape = learner["objective"]["name"], learner["learner_model_param"]
        forest = learner["gradient_booster"]["model"]
        start = float(shape["base_score"])
        margins = np.zeros((len(X), max(int(shape["num_class"]), 1)))
        margins += logit(start) if objective == "binary:logistic" else start
        for tree, output in zip(forest["trees"], forest["tree_info"], strict=True):
            margins[:, output] += self.walk(tree, X)
        return self.transform(objective, margins)

    def transform(self, objective, margins):
        if objective == "multi:softprob":
            return softmax(margins, axis=1)
        return expit(margins[:, 0]) if objective == "binary:logistic" else margins[:, 0]


class LastOfTies(Float64):
    """Compares gains as float32 and takes the last of equals, with thresholds on data values."""

    def choose(self, candidates):
        return max(reversed(candidates), key=lambda c: np.float32(c[0]), default=None)

    def thresholds(self, values):
        return values


def document(objective, outputs, intercept, n_features, trees):
    shape = {
        "base_score": str(intercept),
        "num_class": str(outputs if outputs > 1 else 0),
        "num_feature": str(n_features),
    }
    forest = {
        "gbtree_model_param": {"num_trees": str(len(trees))},
        "trees": trees,
        "tree_info": [index % outputs for index in range(len(trees))],
    }
    return {
        "learner": {
            "learner_model_param": shape,
            "objective": {"name": objective},
            "gradient_booster": {"name": "gbtree", "model": forest},
        }
    }
