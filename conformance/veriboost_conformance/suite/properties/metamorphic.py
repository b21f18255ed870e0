"""Metamorphic properties: relations between two trainings, without sampling and on few values."""

from dataclasses import replace
from itertools import zip_longest

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from ...models import Model
from ..assertions import require
from ..implementations import Implementation
from ..problem import Problem
from ..registry import register
from ..strategies.portable import ONE_OUTPUT, portable
from ..traversal import leaves_reached
from .conformity import require_conformity

_IDLE_STEP = 1000  # a max_delta_step that never binds


@register("row weights", portable("sample_weight", objectives=ONE_OUTPUT), needs=["sample_weight"])
def whole_weights_equal_repeated_rows(implementation: Implementation, problem: Problem) -> None:
    """Rounding may break a tie another way, so each model is audited on the other's data."""
    times = problem.sample_weight
    rows, labels = (np.repeat(column, times, axis=0) for column in (problem.rows, problem.labels))
    repeated = replace(problem, rows=rows, labels=labels, sample_weight=None)
    require_conformity(implementation, implementation.fit(problem).model, repeated)
    require_conformity(implementation, implementation.fit(repeated).model, problem)


@register("invariance", portable(objectives=ONE_OUTPUT, maybe=["missing"]))
def only_the_order_of_values_matters(implementation: Implementation, problem: Problem) -> None:
    """A rising change of each feature keeps the partition, unless ties are broken at random."""
    bent = replace(problem, rows=problem.table**3 + 5 * problem.table + 100)
    before, after = (_groups(implementation.fit(p).model, p.table) for p in (problem, bent))
    _require_same_groups(before, after, "once x is x³ + 5x + 100")


def _groups(model: Model, table: np.ndarray) -> list[list[int]]:
    """Return, for each tree, the first row that shares each row's leaf.

    That depends neither on the nodes' ids, nor on which way round a split is stored.
    """
    leaves = [leaves_reached(tree, table).tolist() for tree in model.trees]
    return [[each.index(leaf) for leaf in each] for each in leaves]


def _require_same_groups(before: list[list[int]], after: list[list[int]], when: str) -> None:
    for index, (first, second) in enumerate(zip_longest(before, after)):
        require(first == second, f"[partition] tree {index} parts the rows otherwise {when}")


@register(
    "idle limits",
    portable(objectives=ONE_OUTPUT, maybe=["alpha", "gamma"]),
    needs=["max_delta_step"],
)
def an_idle_step_limit_changes_nothing(implementation: Implementation, problem: Problem) -> None:
    """The limit may change how a gain is rounded, so the model is audited as if it had none."""
    weights_are_bounded = problem.objective == "reg:squarederror" or problem.params["lambda"] > 0
    assume(weights_are_bounded)
    limited = implementation.fit(problem.with_params(max_delta_step=_IDLE_STEP))
    require_conformity(implementation, limited.model, problem.with_params(max_delta_step=0))


def _with_a_limit(supports: frozenset[str]) -> st.SearchStrategy[tuple[Problem, str]]:
    """Return problems, each with the name of a limit on the size of its trees."""
    optional = [name for name in ("gamma", "max_leaves") if name in supports]
    limits = st.sampled_from(["max_depth", "min_child_weight", *optional])
    return st.tuples(portable(objectives=ONE_OUTPUT, maybe=["alpha", "missing"])(supports), limits)


@register("idle limits", _with_a_limit)
def an_idle_size_limit_changes_nothing(
    implementation: Implementation, example: tuple[Problem, str]
) -> None:
    """The limit is set just short of where it would bind."""
    problem, limit = example
    free = implementation.fit(problem).model
    assume(any(tree.splits.size for tree in free.trees))
    value = _tightest(limit, free)
    if limit == "min_child_weight":  # lowering it would allow splits that the first model lacked
        value = max(value, problem.params[limit])
    limited = implementation.fit(problem := problem.with_params(**{limit: value})).model
    before, after = (_groups(model, problem.table) for model in (free, limited))
    _require_same_groups(before, after, f"once {limit} is {value:g}")
    require_conformity(implementation, limited, problem)


def _tightest(limit: str, model: Model) -> float:
    """Return the value of a limit that only just allows this model."""
    match limit:
        case "max_depth":
            return max(len(tree.levels) for tree in model.trees) - 1
        case "max_leaves":
            return max(len(tree.leaves) for tree in model.trees)
        case "gamma":
            return 0.99 * float(min(min(t.gain[t.splits], default=np.inf) for t in model.trees))
    return 0.99 * float(min(tree.cover[tree.leaves].min() for tree in model.trees))
