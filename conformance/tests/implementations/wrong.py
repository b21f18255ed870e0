"""Mistakes that people make when they write XGBoost from the paper or from memory."""

import math
import random

import numpy as np

from .right import DEFAULTS, Float64
from .right_modes import Dropout, GradientSampling, UnbiasedRanking, Updating, VectorLeaves

FAULTS = {}


def caught_by(prop, *checks):
    """Name the property that must reject this implementation, and the checks that may be why."""

    def enter(fault):
        FAULTS[fault.__name__] = (fault, prop, checks)
        return fault

    return enter


def ignoring(name, prop, *checks):
    def read(self, params):
        return params | {name: (DEFAULTS | {"min_child_weight": 0, "lambda": 1})[name]}

    caught_by(prop, *checks)(type(f"Ignores_{name}", (Float64,), {"read": read}))


ignoring("alpha", "alpha_conforms", "leaf", "weight", "gain")
ignoring("gamma", "gamma_conforms", "gamma")
ignoring("lambda", "squared_error_conforms", "leaf", "weight", "gain")
ignoring("min_child_weight", "logistic_conforms", "min_child_weight")
ignoring("max_delta_step", "max_delta_step_conforms", "leaf", "weight", "gain")
ignoring("max_leaves", "max_leaves_conforms", "leaves")
ignoring("grow_policy", "grow_policy_conforms", "order")
ignoring("scale_pos_weight", "scale_pos_weight_conforms", "cover")
ignoring("subsample", "rows_are_kept_at_the_stated_rate", "subsample")
for rate in ("colsample_bytree", "colsample_bylevel", "colsample_bynode"):
    ignoring(rate, f"{rate}_is_honoured", "colsample")


@caught_by("squared_error_conforms", "gain")
class KeepsTheHalf(Float64):
    def gain(self, left, right, parent):
        return super().gain(left, right, parent) / 2


@caught_by("squared_error_conforms", "gain", "unsplit")
class NoLambdaInTheParent(Float64):
    def gain(self, left, right, parent):
        return self.score(*left) + self.score(*right) - parent[0] ** 2 / parent[1]


@caught_by("gamma_conforms", "unsplit")
class ChargesGammaTwice(Float64):
    def worth_it(self, gain):
        return super().worth_it(gain - self.p["gamma"])


@caught_by("squared_error_conforms", "unsplit")
class NeverSplits(Float64):
    def worth_it(self, gain):
        return False


@caught_by("squared_error_conforms", "rounds")
class OneRoundTooFew(Float64):
    def rounds(self, rounds):
        return rounds - 1


@caught_by("squared_error_conforms", "depth")
class OneLevelTooDeep(Float64):
    def may_split(self, depth):
        return depth <= self.p["max_depth"]


@caught_by("squared_error_conforms", "best_split")
class TakesTheSecondBest(Float64):
    def choose(self, candidates):
        ranked = sorted((c for c in candidates if c[0] > 1e-6), key=lambda c: -c[0])
        return ranked[:2][-1] if ranked else None


@caught_by("squared_error_conforms", "best_split", "unsplit")
class SkipsTheLastGap(Float64):
    def thresholds(self, values):
        return super().thresholds(values)[:-1]


@caught_by("squared_error_conforms", "leaf")
class ShrinksTwice(Float64):
    def leaf_value(self, node):
        return self.p["eta"] * super().leaf_value(node)


@caught_by("squared_error_conforms", "leaf", "weight", "gain")
class TrainsOnUnshrunkMargins(Float64):
    def training_step(self, leaves):
        return leaves / self.p["eta"]


@caught_by("squared_error_conforms", "cover")
class SquaredErrorWithoutTheHalf(Float64):
    def gradients(self, margins, y):
        g, h = super().gradients(margins, y)
        return 2 * g, 2 * h


@caught_by("logistic_conforms", "cover")
class FirstOrderOnly(Float64):
    def logistic_hessian(self, p):
        return np.ones_like(p)


@caught_by("logistic_conforms", "cover")
class BaseScoreAsMargin(Float64):
    def link(self, score):
        return score


@caught_by("logistic_conforms", "min_child_weight")
class CountsRowsForMinChildWeight(Float64):
    def heavy_enough(self, rows):
        return len(rows) >= max(self.p["min_child_weight"], 1)


@caught_by("softmax_conforms", "cover")
class UndoubledSoftmaxHessian(Float64):
    def softmax_hessian(self, p):
        return p * (1 - p)


@caught_by("alpha_conforms", "gain", "unsplit")
class NoAlphaInTheGain(Float64):
    def score(self, G, H):
        return G * G / (H + self.p["lambda"])


@caught_by("an_idle_step_limit_changes_nothing", "gain", "unsplit")
class StepLimitDropsAlpha(Float64):
    def score(self, G, H):
        penalty = 2 * self.p["alpha"] * abs(self.weight(G, H))
        return super().score(G, H) + (penalty if self.p["max_delta_step"] else 0)


@caught_by("max_delta_step_conforms", "gain")
class ClipsLeavesButNotGains(Float64):
    def score(self, G, H):
        return self.shrunk(G) ** 2 / (H + self.p["lambda"])


@caught_by("missing_conforms", "direction", "best_split", "unsplit")
class MissingAlwaysLeft(Float64):
    def directions(self):
        return (True,)


@caught_by("missing_conforms", "best_split", "unsplit")
class NeverSplitsOffTheMissing(Float64):
    def thresholds(self, values):
        return super().thresholds(values)[1:]


@caught_by("sample_weight_conforms", "cover")
class UnweightedHessian(Float64):
    def weighted(self, g, h, weights):
        return g * weights, h


@caught_by("base_margin_conforms", "leaf", "weight", "gain", "unsplit")
class AddsBaseMarginToTheIntercept(Float64):
    def start(self, intercept, base_margin):
        return intercept + (0 if base_margin is None else base_margin)


@caught_by("the_intercept_is_the_best_constant", "intercept")
class UnweightedIntercept(Float64):
    def intercept(self, y, weights):
        return super().intercept(y, None)


@caught_by("predictions_follow_from_the_model", "prediction")
class EqualGoesLeft(Float64):
    """Its thresholds are midpoints, so its trees are right, and so are its training rows."""

    def goes_left(self, x, threshold, default_left):
        return default_left if math.isnan(x) else x <= np.float32(threshold)


@caught_by("predictions_follow_from_the_model", "prediction")
class PredictsMissingAsZero(Float64):
    def predict(self, model, X):
        return super().predict(model, np.nan_to_num(X))


@caught_by("predictions_follow_from_the_model", "prediction")
class PredictsMargins(Float64):
    def transform(self, objective, margins):
        return margins if margins.shape[1] > 1 else margins[:, 0]


@caught_by("each_tree_draws_its_rows_from_the_seed", "subsample")
class SamplesRowsOnce(Float64):
    def sample_rows(self):
        self.kept = self.kept if hasattr(self, "kept") else super().sample_rows()
        return self.kept


@caught_by("each_tree_draws_its_rows_from_the_seed", "seed")
class IgnoresTheSeed(Float64):
    def generator(self, seed):
        return random.Random(0)


@caught_by("a_tree_conforms_on_the_rows_it_kept", "leaf")
class FitsLeavesToUnsampledRowsToo(Float64):
    def leaf_value(self, node):
        rows = np.arange(len(self.g)) if node.depth == 0 else node.rows
        return self.p["eta"] * self.weight(*self.sums(rows))


@caught_by("a_round_stands_in_for_the_trees_it_dropped", "leaf")
class TrainsWithTheDroppedTrees(Dropout):
    def weights_in_training(self, weights, dropped):
        return weights


@caught_by("a_round_stands_in_for_the_trees_it_dropped", "tree_weight")
class NormalisesAsThePaperDoes(Dropout):
    def normalisation(self, n_dropped, params):
        return super().normalisation(n_dropped, params | {"eta": 1})


@caught_by("trees_are_dropped_at_the_stated_rate", "dropout")
class AlwaysDropsOne(Dropout):
    def drop(self, n_trees, params, generator):
        return super().drop(n_trees, params | {"one_drop": 1}, generator)


@caught_by("trees_are_dropped_at_the_stated_rate", "dropout")
class DropsAtHalfTheRate(Dropout):
    def drop(self, n_trees, params, generator):
        return super().drop(n_trees, params | {"rate_drop": params["rate_drop"] / 2}, generator)


@caught_by("a_tree_of_vector_leaves_conforms", "gain", "best_split", "unsplit")
class SplitsForTheFirstTarget(VectorLeaves):
    def score(self, G, H):
        return super().score(G[:1], H)


@caught_by("a_tree_of_vector_leaves_conforms", "min_child_weight")
class AddsTheTargetsForMinChildWeight(VectorLeaves):
    def heavy_enough(self, rows):
        return len(rows) and self.h[rows].sum() * self.g.shape[1] >= self.p["min_child_weight"]


@caught_by("rows_are_kept_by_the_size_of_their_gradients", "subsample")
class CountsAKeptRowOnce(GradientSampling):
    def reweigh(self, chances):
        pass


@caught_by("rows_are_kept_by_the_size_of_their_gradients", "cover")
class SizesRowsWithoutTheHessian(GradientSampling):
    def sizes(self):
        return abs(self.g)


@caught_by("a_refreshed_model_conforms", "gain")
class KeepsTheOldGains(Updating):
    def refresh_gain(self, tree, node, gain):
        pass


@caught_by("a_refreshed_model_conforms", "leaf")
class AlwaysRefreshesLeaves(Updating):
    def read(self, params):
        return params | {"refresh_leaf": 1}


@caught_by("a_pruned_model_conforms", "prune")
class PrunesAboveAStrongSplit(Updating):
    def may_prune(self, children_are_leaves):
        return True


@caught_by("pairs_are_divided_by_their_position_biases", "position_bias")
class IgnoresTheBiasNorm(UnbiasedRanking):
    def exponent(self):
        return 1


@caught_by("pairs_are_divided_by_their_position_biases", "cover")
class DividesByTheClickedPositionAlone(UnbiasedRanking):
    def divisors(self):
        return self.biases[0][:, None]
