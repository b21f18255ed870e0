"""Properties of the paper's formulas: the reference's follow from their definitions."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import veriboost_reference as reference
from hypothesis import strategies as st
from veriboost_reference.method import losses, objective, sketch
from veriboost_reference.method.objective import Penalty, Sums

from ...models import read_model
from ...reference_calls import train_reference
from ..assertions import require
from ..implementations import Implementation
from ..problem import Problem
from ..registry import Budget, register
from ..strategies.portable import ONE_OUTPUT, portable
from .conformity import require_conformity

_SIGNED = st.builds(Fraction, st.integers(-40, 40), st.sampled_from([1, 2, 3, 7]))
_SIZES = _SIGNED.map(abs)
_PAIRS = st.tuples(_SIGNED, _SIZES.map(lambda size: size + Fraction(1, 8)))  # g, and h above 0
_MARGINS = st.lists(st.floats(-9, 9), min_size=3, max_size=5)
_PENALTIES = st.tuples(*[st.just(Fraction(0)) | _SIZES] * 4)  # λ, α, γ, δ

_register = functools.partial(register, budget=Budget(30, 40, 300), only=["reference"])


@_register("paper: derivatives", st.tuples(_SIGNED, _SIGNED, _SIGNED))
def squared_error_is_its_own_expansion(_: Implementation, example: Any) -> None:
    label, margin, step = example
    g, h = losses.squared_error_derivatives(label, margin)
    expansion = objective.second_order_expansion(losses.squared_error(label, margin), g, h, step)
    exact = losses.squared_error(label, margin + step)
    require(expansion == exact, f"the expansion is {expansion}, the loss {exact}")


def _require_derivatives(loss: Callable[[float], float], at: float, g: float, h: float) -> None:
    """Compare with central differences. These losses' third and fourth derivatives are below 1."""
    step = 2.0**-10
    below, here, above = loss(at - step), loss(at), loss(at + step)
    noise = 8 * 2.0**-53 * (1 + here)  # of one value of the loss
    slope, curvature = (above - below) / (2 * step), (above - 2 * here + below) / step**2
    require(abs(g - slope) <= step**2 / 6 + noise / step, f"g is {g}, the slope {slope}")
    bound = step**2 / 12 + 4 * noise / step**2
    require(abs(h - curvature) <= bound, f"h is {h}, the curvature {curvature}")


@_register("paper: derivatives", st.tuples(st.floats(0, 1), st.floats(-20, 20)))
def log_loss_has_these_derivatives(_: Implementation, example: Any) -> None:
    label, margin = example
    g, h = losses.log_loss_derivatives(label, margin)
    _require_derivatives(functools.partial(losses.log_loss, label), margin, g, h)


@_register("paper: derivatives", st.tuples(st.integers(0, 2), _MARGINS))
def softmax_loss_has_these_derivatives(_: Implementation, example: Any) -> None:
    label, margins = example

    def loss(k: int, margin: float) -> float:
        return losses.softmax_loss(label, [*margins[:k], margin, *margins[k + 1 :]])

    for k, (g, h) in enumerate(losses.softmax_derivatives(label, margins)):
        _require_derivatives(functools.partial(loss, k), margins[k], g, h)


def _cost(pairs: list[Any], weight: Any, penalty: Penalty) -> Any:
    """One leaf's objective from its definition: row by row, with no use of G or H."""
    rows = sum(objective.second_order_expansion(0, g, h, weight) for g, h in pairs)
    return rows + objective.complexity([weight], penalty)


def _sums(pairs: list[Any]) -> Sums:
    return objective.total(Sums(g, h) for g, h in pairs)


def _least_cost(pairs: list[Any], penalty: Penalty) -> Any:
    return _cost(pairs, Fraction(objective.leaf_weight(_sums(pairs), penalty)), penalty)


@_register("paper: leaf weight", st.tuples(st.lists(_PAIRS, min_size=1, max_size=4), _PENALTIES))
def the_leaf_weight_minimises_the_objective(_: Implementation, example: Any) -> None:
    """The objective is convex, so it is enough that no small allowed step lowers it."""
    pairs, penalty = example[0], Penalty(*example[1])
    limit = penalty.max_delta_step or math.inf
    weight = Fraction(objective.leaf_weight(_sums(pairs), penalty))
    require(abs(weight) <= limit, f"the weight {weight} is beyond the limit")
    for rival in (weight - Fraction(1, 10**30), weight + Fraction(1, 10**30)):
        is_worse = _cost(pairs, rival, penalty) > _cost(pairs, weight, penalty)
        require(is_worse or abs(rival) > limit, f"a step away from {weight} does no worse")


@_register("paper: gain", st.tuples(*[st.lists(_PAIRS, min_size=1, max_size=3)] * 2, _PENALTIES))
def the_gain_is_the_fall_in_the_objective(_: Implementation, example: Any) -> None:
    left, right, penalty = example[0], example[1], Penalty(*example[2])
    before = _least_cost(left + right, penalty)
    after = _least_cost(left, penalty) + _least_cost(right, penalty)
    gain = objective.split_gain(_sums(left), _sums(right), _sums(left + right), penalty)
    require(gain == before - after, f"the gain is {gain}, the fall {before - after}")
    score = objective.structure_score([_sums(left), _sums(right)], penalty)
    require(score == after, f"the structure score is {score}, the objective {after}")


def _partitions(rows: list[list[float]]) -> Iterator[list[bool]]:
    """Every way in which one threshold and one default direction can part the rows."""
    for column in zip(*rows, strict=True):
        for threshold, default_left in itertools.product({*column, math.inf}, (True, False)):
            yield [default_left if math.isnan(x) else x < threshold for x in column]


@_register("paper: split search", portable(maybe=["missing", "alpha", "gamma", "max_delta_step"]))
def greedy_search_equals_brute_force(_: Implementation, problem: Problem) -> None:
    """For one split. Deeper trees are greedy, and no better than that."""
    params = problem.params | {"dialect": "paper", "max_depth": 1, "base_score": 0, "eta": 1}
    labels: list[Any] = [Fraction(label) for label in problem.labels]
    model = reference.train(params, problem.rows, labels, num_boost_round=1)
    penalty, pairs = model.params.penalty, [(-label, 1) for label in labels]
    costs = [_least_cost(pairs, penalty)]
    for goes_left in _partitions(problem.rows):
        sides = [
            [p for p, left in zip(pairs, goes_left, strict=True) if left is s]
            for s in (True, False)
        ]
        if min(map(len, sides)) >= max(problem.params["min_child_weight"], 1):
            costs.append(sum(_least_cost(side, penalty) for side in sides))
    steps = model.predict(problem.rows)
    root = model.trees[0]
    reached = sum(g * step + h * step**2 / 2 for (g, h), step in zip(pairs, steps, strict=True))
    weights: list[Any] = [Fraction(leaf.value) for leaf in root.children or [root]]
    reached += objective.complexity(weights, penalty)
    require(reached == min(costs), f"the tree's objective is {reached}, the least {min(costs)}")


_PENALISED = portable(objectives=ONE_OUTPUT, maybe=["gamma", "alpha", "missing"])


@_register("paper: xgboost's gamma", _PENALISED)
def the_paper_model_conforms_at_twice_gamma(
    implementation: Implementation, problem: Problem
) -> None:
    model = train_reference(problem.data, problem.params, problem.rounds, "paper")
    doubled = problem.with_params(gamma=2 * problem.params.get("gamma", 0))
    require_conformity(implementation, read_model(model), doubled)


def _rank_error(summary: sketch.Summary) -> Any:
    """The widest doubt about the rank of any value, listed or not (the paper's definition A.2)."""
    at = (entry.high - entry.low - entry.weight for entry in summary)
    between = (above.before - below.after for below, above in itertools.pairwise(summary))
    return max([*at, *between])


_ROW = st.tuples(st.integers(0, 60), _SIZES.map(lambda weight: weight + 1))
_ROWS = st.lists(_ROW, min_size=3, max_size=12)
_CHUNK = st.tuples(_ROWS, st.integers(0, 5), st.integers(3, 12))  # with its partner and its size


@_register("paper: sketch", st.lists(_CHUNK, min_size=2, max_size=6))
def a_summary_keeps_its_rank_error(_: Implementation, chunks: Any) -> None:
    """Through merges in any order. A merge adds no share of error; a prune to s adds 1/(s − 1)."""
    waiting = [(sketch.summarise(rows), rows, Fraction(0)) for rows, _, _ in chunks]
    for _rows, partner, size in chunks[1:]:
        first, second = waiting.pop(), waiting.pop(partner % len(waiting))
        summary = sketch.prune(sketch.merge(first[0], second[0]), size)
        rows, share = first[1] + second[1], max(first[2], second[2]) + Fraction(1, size - 1)
        for entry in summary:
            below = sum(weight for value, weight in rows if value < entry.value)
            on = sum(weight for value, weight in rows if value == entry.value)
            is_true = entry.low <= below and entry.high >= below + on and entry.weight <= on
            require(is_true, f"{entry} is false: {below} lies below the value and {on} on it")
        error, total = _rank_error(summary), sum(weight for _, weight in rows)
        require(error <= share * total, f"the rank error is {error}, above {share} of {total}")
        waiting.insert(0, (summary, rows, share))
