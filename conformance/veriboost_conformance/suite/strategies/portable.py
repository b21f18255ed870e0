"""Portable problems: those on which any right implementation can be judged.

Numbers are moderate, and a column has so few values that every gap between them is a candidate
under any binning. Nothing is sampled. Only what the implementation supports is asked of it.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from hypothesis import strategies as st

from ..capabilities import CORE_OBJECTIVES, METHODS
from ..problem import Problem
from .choices import pick
from .constraints import constraints
from .objectives import OBJECTIVES
from .row_bytes import LABEL, MARGIN, row_bytes, rows_of, with_missing

ONE_OUTPUT = ("reg:squarederror", "binary:logistic")  # of the core objectives

_VALUES: list[Sequence[float]] = [range(4), [0, 1], range(-3, 5), [0.1, 0.2, 0.3, 0.7, -2.5]]
_REQUIRED: dict[str, Sequence[Any]] = {
    "eta": [1, 0.5, 0.3],
    "lambda": [1, 0, 0.5, 5],
    "max_depth": [1, 2, 3, 4],
    "min_child_weight": [0, 0.125, 1, 3],
}
_OPTIONAL: dict[str, Sequence[Any]] = {
    "alpha": [1, 0.25, 4],
    "gamma": [1, 0.25, 4, 12, 30],
    "max_delta_step": [1, 0.25, 3],
    "max_leaves": [3, 4, 5, 2],
    "grow_policy": ["lossguide"],
    "scale_pos_weight": [3, 0.5],
}
_MIXED = (*_OPTIONAL, "missing", "sample_weight", "base_margin")


def portable(
    *features: str,
    objectives: Sequence[str] = ("reg:squarederror",),
    maybe: Collection[str] = (),
    methods: Sequence[str] = METHODS,
) -> Callable[[frozenset[str]], st.SearchStrategy[Problem]]:
    """Use every one of `features`, and any of `maybe` that the implementation supports."""

    @st.composite
    def problems(draw: st.DrawFn, supports: frozenset[str]) -> Problem:
        used = [*features, *(name for name in maybe if name in supports and draw(st.booleans()))]
        params = {
            "objective": pick(draw, [name for name in objectives if name in supports]),
            "tree_method": pick(draw, [name for name in methods if name in supports]),
        }
        return _problem(draw, used, params | _parameters(draw, used, params["objective"]))

    return problems


any_portable = portable(objectives=CORE_OBJECTIVES, maybe=_MIXED)


def _problem(draw: st.DrawFn, used: Sequence[str], params: dict[str, Any]) -> Problem:
    """Draw the data, and the constraints, which depend on its width."""
    drawn = draw(row_bytes([2, 12, 24, 24, 32]))
    least_columns = 3 if "interaction_constraints" in used else 1
    values = draw(st.lists(st.sampled_from(_VALUES), min_size=least_columns, max_size=3))
    if "categorical" in used:
        values[0] = range(pick(draw, [3, 2, 6]))
    if "missing" in used or "sparse" in used:
        values = [with_missing(column, 4) for column in values]
    margins = drawn.columns(MARGIN, [0, 1, -0.5], params.get("num_class", 1))
    return Problem(
        rows_of([drawn.column(index, column) for index, column in enumerate(values)]),
        drawn.column(LABEL, OBJECTIVES[params["objective"]].labels[0]),
        params | constraints(draw, used, len(values)),
        rounds=draw(st.integers(1, 3)),
        sample_weight=drawn.weights([1, 2, 3, 5]) if "sample_weight" in used else None,
        base_margin=margins if "base_margin" in used else None,
        categorical=(0,) if "categorical" in used else (),
        sparse="sparse" in used,
    )


def _parameters(draw: st.DrawFn, used: Sequence[str], objective: str) -> dict[str, Any]:
    params: dict[str, Any] = {"num_class": 3} if objective.startswith("multi:") else {}
    if "intercept" not in used:
        params["base_score"] = pick(draw, OBJECTIVES[objective].base_scores[:2])
    choices = _REQUIRED | {name: _OPTIONAL[name] for name in used if name in _OPTIONAL}
    if objective != "binary:logistic":  # elsewhere it has no agreed meaning
        choices.pop("scale_pos_weight", None)
    return params | {name: pick(draw, values) for name, values in choices.items()}
