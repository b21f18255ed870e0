"""The audit's arrays say what the reference's plain loops say, at every node that they search."""

import math
from unittest.mock import patch

import numpy as np
import pytest
import veriboost_reference
from auditing.problems import CORE_OBJECTIVES, mixture
from hypothesis import given, settings
from hypothesis import strategies as st
from veriboost_conformance.auditing.derivation import replay
from veriboost_conformance.auditing.derivation.computed_gains import computed_gains
from veriboost_conformance.auditing.derivation.split_kernels import DOUBTFUL, LEGAL
from veriboost_conformance.auditing.reading.arguments import read_inputs
from veriboost_reference import booster
from veriboost_reference.method import growing


def train_and_watch(problem, dialect):
    """Return the case of the reference's model, and for each tree the searches that it made."""
    trees, grow_tree, best_split = [], booster.grow_tree, growing.best_split

    def watched_tree(*arguments):
        trees.append([])
        return grow_tree(*arguments)

    def watched_search(task, members, features):
        best = best_split(task, members, features)
        trees[-1].append((task, list(members), list(features), best))
        return best

    params, weights = problem.params | {"dialect": dialect}, problem.extras.get("sample_weight")
    codes = problem.X.apply(lambda c: c.cat.codes.where(c.notna()) if c.dtype == "category" else c)
    keywords = {
        "sample_weight": None if weights is None else weights.tolist(),
        "feature_weights": params.pop("feature_weights", None),
        "feature_types": ["c" if kind == "category" else "q" for kind in problem.X.dtypes],
    }
    rows, labels = codes.to_numpy(float).tolist(), problem.y.tolist()
    with (
        patch.object(booster, "grow_tree", watched_tree),
        patch.object(growing, "best_split", watched_search),
    ):
        model = veriboost_reference.train(params, rows, labels, 3, **keywords)
    return read_inputs(model, rows, labels, problem.params, **problem.extras), trees


def assert_same_search(stats, node, task, members, features, best):
    pairs = [task.gradients[row] for row in members]
    assert stats.grown_from.terms[members, :2].tolist() == [[p.gradient, p.hessian] for p in pairs]
    assert np.flatnonzero(stats.sampled[node]).tolist() == features
    for feature in np.flatnonzero(stats.allowed[node]).tolist():
        assert_same_candidates(stats, node, feature, list(task.candidates(members, feature)))
    if best:
        left = np.array([[best.left.gradient, best.left.hessian]])
        least, most = computed_gains(stats, np.array([node]), left)
        assert not (best.gain < least[0] or best.gain > most[0])
    gain, error = stats.rival_gains.at(node)
    assert gain - error <= (best.gain if best else 1e-6)


def assert_same_candidates(stats, node, feature, theirs):
    ours = stats.candidates(node, feature)
    rules, total = stats.rules, stats.sums[node, :2]

    def same(own, other):
        sides = np.array([own.left_sums, total - own.left_sums])
        near = abs(sides - [other.left.gradient, other.left.hessian]) <= [
            rules.g_slack,
            rules.h_slack,
        ]
        return near.all(axis=1).any() and abs(max(own.gain, 0) - max(other.gain, 0)) <= own.error

    def is_legal(other):
        lighter = min(other.left.hessian, other.right.hessian)
        return lighter >= rules.min_child_weight and lighter > rules.h_slack

    if all(math.isfinite(own.error) for own in ours):  # else the categories' order is in doubt
        for other in filter(is_legal, theirs):
            assert any(same(own, other) for own in ours if own.status >= DOUBTFUL), other
    for own in ours:
        assert own.status != LEGAL or any(same(own, other) for other in theirs), own


@pytest.mark.parametrize("dialect", ["3.2", "3.4", "3.5"])
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32 - 1))
def test_gradients_samples_and_candidates_are_the_references(dialect, seed):
    objectives = (*CORE_OBJECTIVES, "count:poisson", "reg:tweedie", "reg:pseudohubererror")
    case, trees = train_and_watch(mixture(seed, objectives, sizes=(3, 12, 30)), dialect)
    for stats, searches in zip(replay(case), trees, strict=True):
        nodes = {tuple(stats.partition.rows_at(n)): n for n in stats.tree.nodes[::-1]}
        assert tuple(searches[0][1]) == tuple(stats.partition.rows_at(0))
        for search in searches:
            if (node := nodes.get(tuple(search[1]))) is not None:
                assert_same_search(stats, node, *search)
            else:
                assert case.prunes_afterwards
