"""Each relative in the reference against its real library.

Libraries break ties in their own ways, and one tie changes all that follows. So wherever the
reference has to choose, a `Referee` makes it take the library's split, having first shown in exact
fractions that no other gains more. Every split of every tree is checked; none is excused.
"""

import math
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from unittest.mock import patch

import lightgbm
import numpy as np
import pytest
import sklearn
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor
from veriboost_conformance import compare
from veriboost_reference import relatives
from veriboost_reference.dialects import PAPER_IN_FRACTIONS
from veriboost_reference.inputs.installed import release_of
from veriboost_reference.method import losses
from veriboost_reference.method.boosting import bin_rows, sketch_columns
from veriboost_reference.method.objective import Sums
from veriboost_reference.relatives import first_order, leaf_wise, single_tree
from veriboost_reference.relatives.common import read_problem

seeded = settings(max_examples=100, derandomize=True, database=None, deadline=None)

DERIVATIVES = {
    "reg:squarederror": losses.squared_error_derivatives,
    "binary:logistic": losses.log_loss_derivatives,
}


@st.composite
def tables(draw, objective="reg:squarederror", missing=True):
    """Draw few rows of few values, so that ties are everywhere."""
    count = draw(st.integers(2, 24))
    values = [st.integers(0, 2), st.integers(-9, 9)]
    if missing:
        values.append(st.sampled_from([0, 1, 2, 5, math.nan]))
    column = st.one_of([st.lists(value, min_size=count, max_size=count) for value in values])
    rows = np.array(draw(st.lists(column, min_size=1, max_size=3)), float).T
    label = st.integers(0, 1 if objective == "binary:logistic" else 9)
    return rows, [0, 1, *draw(st.lists(label, min_size=count - 2, max_size=count - 2))]


def problems(missing):
    objectives = st.sampled_from(list(DERIVATIVES))
    return objectives.flatmap(lambda name: st.tuples(st.just(name), tables(name, missing)))


def parting(feature, left, right):
    return int(feature), frozenset({frozenset(left), frozenset(right)})


def rounding_bound(gradients):
    """Bound the error of a gain that a library computes in double precision.

    A gain is made of three scores, none above Σ g²/h. Each squares one sum of n terms and
    divides by another, for a relative error of 3n + 2 roundings; and two gains are compared.
    """
    largest_score = sum(pair.gradient**2 / pair.hessian for pair in gradients)
    return 2 * 3 * (3 * len(gradients) + 2) * 2.0**-53 * largest_score


def assert_same_margins(actual, stages, objective):
    """Allow for double-precision rounding alone, given the library's margins after each round.

    Under log loss, 1 − p keeps only the digits that exp(−|margin|) leaves it, and a leaf of such
    rows divides by it.
    """
    stages = np.array(stages).reshape(len(stages), -1)
    cancellation = np.exp(abs(stages[:-1]).max(0).clip(max=40)) * (objective == "binary:logistic")
    bound = 2.0**-53 * (1024 + 8 * cancellation) * (1 + abs(stages).max())
    assert (abs(np.array(actual, float) - stages[-1]) <= bound).all()


@dataclass
class Referee:
    """Chooses the library's splits, in its order, from those that the reference proposes."""

    rows: list
    wanted: list  # the library's splits
    bound: float = 0
    drops_features: bool = False  # as LightGBM does, below a node where they gained nothing
    doubtful: set = field(default_factory=set)

    def parting_of(self, leaf, candidate):
        left = {i for i in leaf.members if candidate.split.goes_left(self.rows[i])}
        return parting(candidate.split.feature, left, set(leaf.members) - left)

    def best_gain(self, proposals):
        """Leave out a feature that gained 0 further up: rounding decided whether it was kept."""
        best = {}
        for leaf, candidate in proposals:
            key = frozenset(leaf.members), candidate.split.feature
            best[key] = max(best.get(key, 0), candidate.gain)
        if self.drops_features:
            self.doubtful |= {key for key, gain in best.items() if gain <= self.bound}
        return max(
            (
                gain
                for (members, feature), gain in best.items()
                if not any(feature == f and members < above for above, f in self.doubtful)
            ),
            default=0,
        )

    def __call__(self, proposals):
        least = self.best_gain(proposals) - self.bound
        tied = {self.parting_of(*p): p for p in proposals if p[1].gain >= least}
        for split in self.wanted:
            if split in tied:
                self.wanted.remove(split)
                return tied[split]
        assert least <= 0, f"the library has none of the best splits {list(tied)}"
        return None


def sklearn_splits(estimator, rows):
    tree, paths = estimator.tree_, estimator.decision_path(rows.astype(np.float32)).toarray()
    members = [np.flatnonzero(reached).tolist() for reached in paths.T]
    nodes = zip(tree.feature, tree.children_left, tree.children_right, strict=True)
    return [parting(f, members[left], members[right]) for f, left, right in nodes if left != -1]


def lightgbm_splits(tree, leaf_of_row):
    splits = {}

    def members(node):
        if "split_index" not in node:
            return np.flatnonzero(leaf_of_row == node.get("leaf_index", 0)).tolist()
        left, right = members(node["left_child"]), members(node["right_child"])
        splits[node["split_index"]] = parting(node["split_feature"], left, right)
        return left + right

    members(tree["tree_structure"])
    return [splits[index] for index in sorted(splits)]


def refereed_cart(rows, labels, estimator, **params):
    referee = Referee(rows, sklearn_splits(estimator, rows))
    refereed = partial(single_tree.regression_tree, choose=referee)
    with patch.object(single_tree, "regression_tree", refereed):
        model = relatives.cart(rows, [Fraction(label) for label in labels], **params)
    assert not referee.wanted, "the library went on splitting"
    return model


@pytest.mark.xfail(
    release_of(sklearn.__version__) < [1, 9],
    reason="Until then, its tree can miss the split of present values from missing ones.",
    raises=(AssertionError, ExceptionGroup),  # hypothesis groups failures that differ
)
@seeded
@given(tables(), st.integers(0, 3), st.integers(1, 3))
def test_cart_is_scikit_learns_tree(table, max_depth, min_samples_leaf):
    rows, labels = table
    real = DecisionTreeRegressor(
        max_depth=max_depth or None, min_samples_leaf=min_samples_leaf, random_state=0
    ).fit(rows, labels)
    model = refereed_cart(
        rows, labels, real, max_depth=max_depth, min_samples_leaf=min_samples_leaf
    )
    assert [float(value) for value in model.predict(rows)] == real.predict(rows).tolist()


def test_the_referee_rejects_a_split_that_is_not_the_best():
    rows = np.array([[0.0], [1], [2]])
    fitted_to_other_labels = DecisionTreeRegressor(max_depth=1).fit(rows, [0, 9, 9])
    with pytest.raises(AssertionError, match="none of the best splits"):
        refereed_cart(rows, [0, 4, 9], fitted_to_other_labels, max_depth=1)


@seeded
@given(
    problems(missing=False), st.sampled_from([0.1, 0.5, 1]), st.integers(1, 3), st.integers(1, 3)
)
def test_gradient_boosting_is_scikit_learns(problem, learning_rate, max_depth, min_samples_leaf):
    objective, (rows, labels) = problem
    params = {"n_estimators": 3, "learning_rate": learning_rate, "max_depth": max_depth}
    params["min_samples_leaf"] = min_samples_leaf
    classifies = objective == "binary:logistic"
    estimator = GradientBoostingClassifier if classifies else GradientBoostingRegressor
    real = estimator(**params, random_state=0).fit(rows, labels)
    real_trees = iter(real.estimators_[:, 0])

    def refereed(table, targets, settings, least):
        # Targets carry the rounding of the margins, which are as large as the labels.
        bound = rounding_bound([Sums(max(labels), 1)] * len(labels))
        referee = Referee(rows, sklearn_splits(next(real_trees), rows), bound)
        exact = [Fraction(target) for target in targets]
        settings = replace(settings, dialect=PAPER_IN_FRACTIONS, reg_alpha=0, gamma=0)
        return single_tree.regression_tree(table, exact, settings, least, referee)

    with patch.object(first_order, "regression_tree", refereed):
        model = relatives.gradient_boosting(rows, labels, objective=objective, **params)
    stages = real.staged_decision_function(rows) if classifies else real.staged_predict(rows)
    assert_same_margins(model.predict(rows, output_margin=True), list(stages), objective)


LEAF_WISE = st.fixed_dictionaries(
    {
        "learning_rate": st.sampled_from([0.1, 0.5]),
        "num_leaves": st.sampled_from([31, 2, 3, 5]),
        "max_depth": st.integers(0, 3),
        "min_child_samples": st.integers(1, 3),
        "min_child_weight": st.sampled_from([1e-3, 0.41, 1.7]),
        "min_split_gain": st.sampled_from([0, 0, 0.3]),
        "reg_lambda": st.sampled_from([0, 1.5]),
        "reg_alpha": st.sampled_from([0, 0, 0.4]),
    }
)


def numbered_bins(rows, labels, max_bin):
    """Hand LightGBM the reference's bins, numbered from 1, since it would place its own."""
    data, params = read_problem(rows, labels, "reg:squarederror", max_bin=max_bin)
    binned = np.array(bin_rows(data.rows, sketch_columns(data, data.weights, params)))
    numbers = np.array([np.unique(column, return_inverse=True)[1] + 1 for column in binned.T]).T
    return np.where(np.isnan(binned), np.nan, numbers)


@seeded
@given(problems(missing=True), LEAF_WISE, st.sampled_from([255, 2, 4]))
def test_leaf_wise_boosting_is_lightgbms(problem, params, max_bin):
    objective, (rows, labels) = problem
    bins = numbered_bins(rows, labels, max_bin)
    fixed = {"objective": "binary" if objective == "binary:logistic" else "regression"}
    fixed |= {"min_data_in_bin": 1, "feature_pre_filter": False, "num_threads": 1, "verbose": -1}
    real = lightgbm.train(params | fixed, lightgbm.Dataset(bins, np.array(labels)), 3)
    trees, leaves = real.dump_model()["tree_info"], real.predict(bins, pred_leaf=True).T
    real_splits = [lightgbm_splits(*pair) for pair in zip(trees, leaves, strict=True)] + [[]]
    mean = sum(labels) / len(labels)
    margins = [[losses.logit(mean) if objective == "binary:logistic" else mean] * len(labels)]
    margins += [real.predict(bins, raw_score=True, num_iteration=n) for n in (1, 2, 3)]
    rounds = zip(margins, real_splits, strict=False)
    leaf_wise_tree = leaf_wise.leaf_wise_tree

    def refereed(task, least):
        # LightGBM rounds its gradients to single precision. Take its very ones, to judge its ties.
        real_margins, wanted = next(rounds)
        pairs = np.float32(list(map(DERIVATIVES[objective], labels, real_margins))).astype(float)
        own = [(pair.gradient, pair.hessian) for pair in task.gradients]
        assert np.allclose(own, pairs, rtol=0, atol=2**-23 * max(labels))
        gradients = [Sums(Fraction(g), Fraction(h)) for g, h in pairs]
        penalty = {name: Fraction(value) for name, value in vars(task.params.penalty).items()}
        exact = replace(task.params, dialect=PAPER_IN_FRACTIONS, **penalty)
        referee = Referee(task.rows, wanted, rounding_bound(gradients), drops_features=True)
        exact_task = replace(task, gradients=gradients, params=exact, rules=PAPER_IN_FRACTIONS)
        tree = leaf_wise_tree(exact_task, least, referee)
        assert not referee.wanted, "the library went on splitting"
        return tree

    with patch.object(leaf_wise, "leaf_wise_tree", refereed):
        model = relatives.leaf_wise_boosting(
            rows, labels, objective=objective, n_estimators=3, max_bin=max_bin, **params
        )
    assert_same_margins(model.predict(rows, output_margin=True), margins, objective)


FOREST = st.fixed_dictionaries(
    {"n_estimators": st.integers(1, 5), "random_state": st.integers(0, 99)},
    optional={
        "max_depth": st.integers(0, 3),
        "subsample": st.sampled_from([0.5, 1]),
        "colsample_bynode": st.sampled_from([0.4, 1]),
        "reg_lambda": st.sampled_from([0, 1]),
    },
)


@seeded
@given(tables(), FOREST)
def test_the_random_forest_is_xgboosts(tmp_path_factory, table, params):
    """Here even the ties fall alike."""
    forest = {"subsample": 0.8, "colsample_bynode": 0.8, "reg_lambda": 1e-5} | params
    forest |= {"num_parallel_tree": params["n_estimators"], "n_estimators": 1, "learning_rate": 1}
    real = xgboost.XGBRegressor(**forest, n_jobs=1).fit(*table)
    model = relatives.random_forest(*table, **params, dialect=xgboost.__version__[:3])
    path = tmp_path_factory.getbasetemp() / "forest.json"
    path.write_text(model.to_json())
    assert compare(path, real).verdict == "identical"
