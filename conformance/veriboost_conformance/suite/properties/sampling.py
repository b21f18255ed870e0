"""Properties of sampling that hold whatever generator an implementation uses.

Those that rest on chance fail a right implementation less than once in 10⁹ examples.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from ..assertions import require
from ..capabilities import COLUMN_RATES, METHODS
from ..implementations import Implementation
from ..problem import Problem
from ..registry import FEW, Budget, Examples, add, register
from ..strategies.portable import portable
from .conformity import require_conformity

_CHANCE = 1e-9
_PLAIN = {"objective": "reg:squarederror", "base_score": 0, "lambda": 1, "min_child_weight": 0}
_SEEDS = st.integers(0, 2**31 - 1)


def _settings(name: str, rates: list[float]) -> Examples:
    """Parameters alone: these properties each bring a table made for them."""

    def draw_from(supports: frozenset[str]) -> st.SearchStrategy[dict[str, Any]]:
        methods = [method for method in METHODS if method in supports]
        if name == "colsample_bynode" and len(methods) > 1:  # xgboost's exact method refuses it
            methods = [method for method in methods if method != "exact"]
        choices = {"tree_method": st.sampled_from(methods), name: st.sampled_from(rates)}
        return st.fixed_dictionaries({**choices, "seed": _SEEDS})

    return draw_from


def chance_spread(draws: int, trees: int) -> float:
    """Return how far the number of rows kept may be from its mean.

    That is Hoeffding's bound, plus two rows a tree for a generator that starts badly (xgboost's).
    """
    return math.sqrt(draws * math.log(2 / _CHANCE) / 2) + 2 * trees


def _row_counting_problem(params: dict[str, Any], n_rows: int, rounds: int) -> Problem:
    """Under squared error a root's cover is the number of rows in its sample."""
    rows, labels = [[i % 2] for i in range(n_rows)], [i % 3 for i in range(n_rows)]
    return Problem(rows, labels, _PLAIN | {"eta": 0.1, "max_depth": 1} | params, rounds)


@register("sampling", _settings("subsample", [0.5, 0.25, 0.75]), budget=FEW, needs=["subsample"])
def rows_are_kept_at_the_stated_rate(
    implementation: Implementation, params: dict[str, Any]
) -> None:
    n_rows, rounds = 500, 2
    model = implementation.fit(_row_counting_problem(params, n_rows, rounds)).model
    kept, draws = sum(tree.cover[0] for tree in model.trees), n_rows * rounds
    spread = chance_spread(draws, rounds)
    expected = params["subsample"] * draws
    require(
        abs(kept - expected) <= spread,
        f"[subsample] the roots cover {kept:g} of {draws} rows, not {expected:g} ± {spread:.0f}",
    )


def _binary_weights(n_rows: int) -> list[int]:
    """Powers of two: a root's cover, read in binary, lists the rows in its sample."""
    return [2**row for row in range(n_rows)]


@register(
    "sampling", _settings("subsample", [0.5]), budget=FEW, needs=["subsample", "sample_weight"]
)
def each_tree_draws_its_rows_from_the_seed(
    implementation: Implementation, params: dict[str, Any]
) -> None:
    def samples(seed: int) -> list[float]:
        problem = _row_counting_problem(params | {"seed": seed}, n_rows=20, rounds=4)
        model = implementation.fit(replace(problem, sample_weight=_binary_weights(20))).model
        return [tree.cover[0] for tree in model.trees]

    first = samples(params["seed"])
    require(len(set(first)) > 1, "[subsample] every tree has the same rows")
    require(first == samples(params["seed"]), "[seed] one seed gives two different samples")
    require(first != samples(params["seed"] + 1000), "[seed] another seed gives the same samples")


def _sampled_tree(supports: frozenset[str]) -> st.SearchStrategy[Problem]:
    def sampled(problem: Problem, seed: int) -> Problem:
        rows, labels = problem.rows[:12], problem.labels[:12]
        params = problem.params | {"subsample": 0.75, "seed": seed}
        return Problem(rows, labels, params, sample_weight=_binary_weights(len(rows)))

    return st.builds(sampled, portable()(supports), _SEEDS)


@register("sampling", _sampled_tree, needs=["subsample", "sample_weight"])
def a_tree_conforms_on_the_rows_it_kept(implementation: Implementation, problem: Problem) -> None:
    fitted = implementation.fit(problem)
    require(fitted.model.trees, "[rounds] there is no tree")
    cover = fitted.model.trees[0].cover[0]
    is_a_sum = 0 <= cover < 2 ** len(problem.rows) and cover % 1 == 0
    require(is_a_sum, f"[cover] the root's cover {cover} is no sum of the rows' weights")
    kept = [row for row, weight in enumerate(problem.sample_weight) if int(cover) & weight]
    assume(kept)
    columns = (problem.rows, problem.labels, problem.sample_weight)
    rows, labels, weights = ([column[row] for row in kept] for column in columns)
    params = problem.params | {"subsample": 1}
    require_conformity(
        implementation, fitted.model, Problem(rows, labels, params, sample_weight=weights)
    )


def _column_ranking_problem(params: dict[str, Any]) -> Problem:
    """Four columns, each far more use than the next, and steps too small to change that."""
    rows = [[(i >> j) & 1 for j in range(4)] for i in range(16)]
    labels = [27 * a + 9 * b + 3 * c + d - 20 for a, b, c, d in rows]
    return Problem(rows, labels, _PLAIN | {"eta": 0.001, "lambda": 0, "max_depth": 4} | params, 64)


def columns_are_sampled(implementation: Implementation, params: dict[str, Any]) -> None:
    """Offered two columns of the four, a root takes the better: never f3, and f0 by chance."""
    problem = _column_ranking_problem(params)
    trees = implementation.fit(problem).model.trees
    roots = {int(tree.feature[0]) for tree in trees if tree.splits.size}
    require(0 in roots and len(roots) > 1, f"[colsample] roots split only on {sorted(roots)}")
    require(3 not in roots, "[colsample] a root splits on the worst column, so it had no second")
    by_tree = max(len(np.unique(tree.feature[tree.splits])) for tree in trees)
    if "colsample_bytree" in params:
        require(by_tree == 2, f"[colsample] a tree uses {by_tree} columns, not 2")
        return
    require(by_tree > 2, "[colsample] no tree uses more columns than one sample holds")
    by_level = max(
        len(np.unique(tree.feature[np.intersect1d(level, tree.splits)]))
        for tree in trees
        for level in tree.levels[:2]
    )
    expected = 1 if "colsample_bylevel" in params else 2  # the root's children are alike
    require(
        by_level == expected, f"[colsample] sibling nodes use {by_level} columns, not {expected}"
    )


for _rate in COLUMN_RATES:
    _examples, _budget = _settings(_rate, [0.5]), Budget(2, 3, 6)
    add(f"{_rate}_is_honoured", "sampling", _examples, columns_are_sampled, _budget, needs=[_rate])
