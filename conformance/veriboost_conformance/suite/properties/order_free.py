"""Properties of `order_free`, which is veriboost's own: xgboost can judge few of its models."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from ...comparing import compare
from ..assertions import require_ok
from ..capabilities import CORE_OBJECTIVES
from ..implementations import ENGINE, OURS, Implementation, fit_built_in
from ..problem import Problem
from ..registry import PORTABLE, Budget, add, register
from ..strategies import edge_cases, generated
from ..strategies.objectives import AVAILABLE, IN_REFERENCE
from ..strategies.portable import portable
from .conformity import follows_its_dialect

_CONCEPT = "order-free training"
# Those whose gradient depends on no other row. The core objectives come twice as often.
_OBJECTIVES = [*CORE_OBJECTIVES, *(name for name in AVAILABLE if IN_REFERENCE[name].row_by_row)]
_SKETCHED = generated.Family(
    sizes=[20, 100],
    widths=[1, 2],
    rounds=[1, 2],
    params={"max_bin": [2, 3, 7, 16], "max_depth": [3], "nthread": [2]},
)
_PER_ROW = ("rows", "labels", "sample_weight", "base_margin", "label_bounds")
_TINY = edge_cases.problems(_OBJECTIVES, maybe=[*edge_cases.EXTRAS, "dropout", "vector_leaves"])
_PROBLEMS = st.one_of(_TINY, _TINY, generated.problems(_SKETCHED)).map(
    lambda problem: replace(problem.with_params(order_free=True), recipe=None)
)
_UNROUNDED = portable(
    objectives=CORE_OBJECTIVES, maybe=["sample_weight", "alpha"], methods=["hist", "exact"]
)


@register(_CONCEPT, _PROBLEMS, budget=Budget(30, 50, 300), only=ENGINE)
def order_free_trees_are_the_references(implementation: Implementation, problem: Problem) -> None:
    """Every sum is exact, so there is no reason for any difference."""
    require_ok(compare(implementation.fit(problem).model, fit_built_in("reference", problem).model))


@register(_CONCEPT, st.tuples(_PROBLEMS, st.integers(0, 2**31)), budget=PORTABLE, only=OURS)
def order_free_trees_ignore_the_order_of_rows(
    implementation: Implementation, example: tuple[Problem, int]
) -> None:
    """Shuffling the rows changes nothing, as long as none are sampled."""
    problem = example[0].with_params(subsample=1)
    order = np.random.RandomState(example[1]).permutation(len(problem.rows))
    given = {name: getattr(problem, name) for name in _PER_ROW}
    moved = {name: [rows[i] for i in order] for name, rows in given.items() if rows is not None}
    shuffled = replace(problem, **moved)  # type: ignore[arg-type]
    require_ok(compare(implementation.fit(problem).model, implementation.fit(shuffled).model))


@register(_CONCEPT, _UNROUNDED, budget=PORTABLE, only=OURS)
def order_free_trees_are_xgboosts_where_nothing_rounds(
    implementation: Implementation, problem: Problem
) -> None:
    """Every value has its own bin, and a first round's gradients lie on the grid already."""
    problem = replace(problem, rounds=1).with_params(subsample=0.75, colsample_bytree=0.7)
    ours = implementation.fit(problem.with_params(order_free=True))
    require_ok(compare(ours.model, fit_built_in("xgboost", problem).model))


add("order_free_trees_conform", _CONCEPT, _PROBLEMS, follows_its_dialect, PORTABLE, ENGINE)
