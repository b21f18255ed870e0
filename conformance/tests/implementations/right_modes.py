"""Right implementations of the other ways to train. Each is asked only about its own."""

import copy
import random

import numpy as np

from .right import DEFAULTS, Float64, document


def trees_of(model):
    return model["learner"]["gradient_booster"]["model"]["trees"]


class Dropout(Float64):
    SUPPORTS = Float64.SUPPORTS | {"dart"}

    def train(self, params, X, y, rounds):
        trees, steps, weights = [], np.empty((0, len(y))), np.empty(0)
        generator = random.Random(params["seed"])
        for index in range(rounds):
            dropped = self.drop(index, params, generator)
            margins = params["base_score"] + self.weights_in_training(weights, dropped) @ steps
            (tree,) = trees_of(super().train(params, X, y, 1, base_margin=margins))
            trees.append(tree | {"id": index})
            steps = np.vstack([steps, self.walk(tree, X)])
            factor, new = self.normalisation(dropped.sum(), params) if dropped.any() else (1, 1)
            weights = np.append(weights * np.where(dropped, factor, 1), new)
        model = document(params["objective"], 1, params["base_score"], X.shape[1], trees)
        model["learner"]["gradient_booster"]["weight_drop"] = weights.tolist()
        return model

    def drop(self, n_trees, params, generator):
        if not n_trees or generator.random() < params["skip_drop"]:
            return np.zeros(n_trees, bool)
        dropped = np.array([generator.random() < params["rate_drop"] for _ in range(n_trees)])
        dropped[generator.randrange(n_trees)] |= params["one_drop"] and not dropped.any()
        return dropped

    def weights_in_training(self, weights, dropped):
        return weights * ~dropped

    def normalisation(self, n_dropped, params):
        k = 1 if params["normalize_type"] == "forest" else n_dropped
        return k / (k + params["eta"]), 1 / (k + params["eta"])

    def predict(self, model, X):
        start = float(model["learner"]["learner_model_param"]["base_score"])
        weights = model["learner"]["gradient_booster"]["weight_drop"]
        return start + np.dot(weights, [self.walk(tree, X) for tree in trees_of(model)])


class VectorLeaves(Float64):
    SUPPORTS = Float64.SUPPORTS | {"multi_output_tree"}

    def train(self, params, X, y, rounds, sample_weight=None):
        run, trees = copy.copy(self), []
        run.p, run.X, run.random = DEFAULTS | params, X.astype(float), random.Random(0)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight.astype(float)
        margins = np.full(y.shape, float(params["base_score"]))
        for index in range(rounds):
            run.g, run.h = (margins - y) * weights[:, None], weights
            nodes = run.grow()
            values = [params["eta"] * node.weight for node in nodes]
            for node in nodes:
                node.weight, node.cover = 0, node.cover * y.shape[1]
            trees.append(run.saved(nodes, index) | {"base_weights": np.ravel(values).tolist()})
            trees[-1]["tree_param"]["size_leaf_vector"] = str(y.shape[1])
            margins += self.vectors(trees[-1], X)
        return document(params["objective"], 1, params["base_score"], X.shape[1], trees)

    def sums(self, rows):
        return self.g[rows].sum(axis=0), self.h[rows].sum()

    def weight(self, G, H):
        return np.array([Float64.weight(self, each, H) for each in G])

    def score(self, G, H):
        return sum(self.shrunk(each) ** 2 for each in G) / (H + self.p["lambda"])

    def vectors(self, tree, X):
        is_leaf = np.less(tree["left_children"], 0)
        ids = np.where(is_leaf, range(len(is_leaf)), tree["split_conditions"])
        leaves = self.walk(tree | {"split_conditions": ids}, X).astype(int)
        return np.reshape(tree["base_weights"], (len(ids), -1))[leaves]

    def predict(self, model, X):
        start = float(model["learner"]["learner_model_param"]["base_score"])
        return start + sum(self.vectors(tree, X) for tree in trees_of(model))


class GradientSampling(Float64):
    SUPPORTS = Float64.SUPPORTS | {"gradient_based"}

    def sample_rows(self):
        sizes, budget = self.sizes(), self.p["subsample"] * len(self.g)
        threshold = sizes.sum() / budget
        for _ in range(20):
            is_certain = sizes >= threshold
            threshold = sizes[~is_certain].sum() / (budget - is_certain.sum())
        chances = np.minimum(sizes / threshold, 1)
        self.reweigh(chances)
        return np.flatnonzero([self.random.random() < chance for chance in chances])

    def sizes(self):
        return np.sqrt(self.g**2 + self.h**2 / 10)

    def reweigh(self, chances):
        self.g, self.h = self.g / chances, self.h / chances


class Updating(Float64):
    """It grows nothing, but takes the nodes of the earlier model's trees in turn."""

    SUPPORTS = Float64.SUPPORTS | {"refresh", "prune"}

    def train(self, params, X, y, rounds, sample_weight=None, xgb_model=None):
        run = copy.copy(self)
        run.earlier = xgb_model and copy.deepcopy(trees_of(xgb_model))
        return Float64.train(run, params, X, y, rounds, sample_weight)

    def grow(self):
        return super().grow() if self.earlier is None else None

    def saved(self, nodes, index):
        if self.earlier is None:
            return super().saved(nodes, index)
        tree = self.earlier[index]
        if self.p["updater"] == "refresh":
            self.refresh(tree, 0, np.arange(len(self.g)))
        else:
            self.prune(tree, 0, 0)
        return tree

    def refresh(self, tree, node, rows):
        sums, left = self.sums(rows), tree["left_children"][node]
        tree["base_weights"][node], tree["sum_hessian"][node] = self.weight(*sums), sums[1]
        if left < 0:
            return self.refresh_leaf(tree, node)
        test = tree["split_conditions"][node], tree["default_left"][node]
        values = self.X[rows, tree["split_indices"][node]]
        is_left = np.array([self.goes_left(x, *test) for x in values], bool)
        sides = rows[is_left], rows[~is_left]
        self.refresh_gain(tree, node, self.gain(*map(self.sums, sides), sums))
        self.refresh(tree, left, sides[0])
        return self.refresh(tree, left + 1, sides[1])

    def refresh_leaf(self, tree, node):
        if self.p["refresh_leaf"]:
            tree["split_conditions"][node] = self.p["eta"] * tree["base_weights"][node]

    def refresh_gain(self, tree, node, gain):
        tree["loss_changes"][node] = gain

    def prune(self, tree, node, depth):
        """Say whether the node ends as a leaf."""
        if (left := tree["left_children"][node]) < 0:
            return True
        are_leaves = [self.prune(tree, child, depth + 1) for child in (left, left + 1)]
        is_weak = tree["loss_changes"][node] < self.p["gamma"] or not self.may_split(depth)
        if not (is_weak and self.may_prune(are_leaves)):
            return False
        tree["left_children"][node] = tree["right_children"][node] = -1
        tree["split_conditions"][node] = self.p["eta"] * tree["base_weights"][node]
        return True

    def may_prune(self, children_are_leaves):
        return all(children_are_leaves)


class UnbiasedRanking(Float64):
    """`rank:pairwise` on all the pairs of queries of one size, with the paper's cost."""

    SUPPORTS = Float64.SUPPORTS | {"lambdarank_unbiased"}

    def train(self, params, X, y, rounds, qid):
        run = copy.copy(self)
        run.biases = np.ones((2, np.sum(qid == qid[0])))
        model = Float64.train(run, params, X, y, rounds)
        model["learner"]["objective"] |= dict(zip(["ti+", "tj-"], run.biases.tolist(), strict=True))
        return model

    def gradients(self, margins, y):
        scores, labels = (each.reshape(-1, self.biases.shape[1]) for each in (margins, y))
        is_pair = labels[:, :, None] > labels[:, None, :]
        p = 1 / (1 + np.exp(scores[:, None, :] - scores[:, :, None]))
        g, h = (is_pair * term / self.divisors() for term in (p - 1, 2 * p * (1 - p)))
        costs, (clicked, passed) = (is_pair * -np.log(p)).sum(axis=0), self.biases
        totals = np.array([costs @ (1 / passed), (1 / clicked) @ costs])
        self.biases[:] = (totals / totals[:, :1]) ** self.exponent()
        by_row = g.sum(axis=2) - g.sum(axis=1), h.sum(axis=2) + h.sum(axis=1)
        return tuple(each.reshape(-1, 1) for each in by_row)

    def divisors(self):
        return np.outer(*self.biases)

    def exponent(self):
        return 1 / (1 + self.p["lambdarank_bias_norm"])
