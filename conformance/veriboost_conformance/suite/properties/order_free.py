"""`order_free` is veriboost's own, so xgboost can judge it only where the two must coincide."""

from dataclasses import replace

import numpy as np
from hypothesis import assume, reject
from hypothesis import strategies as st

from ... import oracle
from ...comparing import compare
from ..assertions import require, require_ok
from ..capabilities import CORE_OBJECTIVES, POINTWISE_OBJECTIVES, STRUCTURES
from ..implementations import Fitted, Implementation, built_in
from ..problem import Problem
from ..registry import LAW, OURS, Budget, register
from ..strategies import edge_cases, generated
from ..strategies.portable import portable

_CONCEPT = "order-free training"
_ROW_BY_ROW = [
    *CORE_OBJECTIVES,
    *CORE_OBJECTIVES,
    *(
        name
        for name in POINTWISE_OBJECTIVES
        if name not in ("reg:absoluteerror", "reg:quantileerror")
    ),
    "survival:aft",
]
_SKETCHED = generated.Family(
    sizes=[20, 100],
    widths=[1, 2],
    rounds=[1, 2],
    params={"max_bin": [2, 3, 7, 16], "max_depth": [3]},
)
_PER_ROW = ("rows", "labels", "sample_weight", "base_margin", "label_bounds")


def _problems(supports: frozenset[str]) -> st.SearchStrategy[Problem]:
    objectives = [name for name in _ROW_BY_ROW if name in supports]
    tiny = edge_cases.problems(objectives, maybe=[*STRUCTURES, "base_margin", "sparse"])
    either = st.one_of(tiny, tiny, generated.problems(_SKETCHED))
    return either.map(lambda problem: replace(problem.with_params(order_free=True), recipe=None))


def _fit(implementation: Implementation, problem: Problem) -> Fitted:
    """Where a gradient overflows there is no model, and both must say so."""
    try:
        return implementation.fit(problem)
    except ValueError as error:
        if "no sum can be exact" not in str(error):
            raise
    for name in OURS:
        try:
            built_in(name).fit(problem)
        except ValueError:
            continue
        require(False, f"[order_free] a gradient overflowed, but the {name} went on")
    return reject()


@register(_CONCEPT, _problems, budget=Budget(30, 50, 300), only=("engine",))
def order_free_trees_are_the_references(implementation: Implementation, problem: Problem) -> None:
    """Every sum is exact, so nothing excuses a difference."""
    require_ok(
        compare(_fit(implementation, problem).model, built_in("reference").fit(problem).model)
    )


@register(
    _CONCEPT,
    lambda supports: st.tuples(_problems(supports), st.integers(0, 2**31)),
    budget=LAW,
    only=OURS,
)
def order_free_trees_ignore_the_order_of_rows(
    implementation: Implementation, example: tuple[Problem, int]
) -> None:
    problem = example[0].with_params(subsample=1)
    order = np.random.RandomState(example[1]).permutation(len(problem.rows))
    given = {name: getattr(problem, name) for name in _PER_ROW}
    moved = {name: [rows[i] for i in order] for name, rows in given.items() if rows is not None}
    shuffled = replace(problem, **moved)  # type: ignore[arg-type]
    require_ok(compare(_fit(implementation, problem).model, implementation.fit(shuffled).model))


@register(
    _CONCEPT,
    portable(
        objectives=CORE_OBJECTIVES, maybe=["sample_weight", "alpha"], methods=["hist", "exact"]
    ),
    budget=LAW,
    only=OURS,
)
def order_free_trees_are_xgboosts_where_nothing_rounds(
    implementation: Implementation, problem: Problem
) -> None:
    """Every value has its own bin, and a first round's gradients lie on the grid already."""
    problem = replace(problem, rounds=1).with_params(subsample=0.75, colsample_bytree=0.7)
    ours = implementation.fit(problem.with_params(order_free=True))
    require_ok(compare(ours.model, built_in("xgboost").fit(problem).model))


@register(_CONCEPT, _problems, budget=LAW, only=("engine",))
def order_free_trees_conform(implementation: Implementation, problem: Problem) -> None:
    model = _fit(implementation, problem).model
    report = oracle.audit_on(model, problem.data, problem.params, dialect=oracle.DIALECT)
    # Neither is an alarm about order: nothing to bound, or a defect that the dialect follows.
    assume(report.verdict != "inconclusive" or report.findings)
    assume(not report.cause or report.cause.name != "xgboost")
    require_ok(report)
