"""Tiny problems aimed at trouble: ties, copies, adjacent floats, extreme scales and parameters."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from hypothesis import strategies as st

from ..capabilities import COLUMN_RATES, CORE_OBJECTIVES, METHODS
from ..problem import Problem
from .dice import LABEL, MARGIN, Dice, dice, neighbours, rows_of, with_gaps
from .objectives import OBJECTIVES

_VALUES: list[Sequence[float]] = [
    [0, 1],
    [0, 1, 2, 3],
    range(-4, 5),
    range(64),
    [0.1, 0.2, 0.3, 0.7],
    [0, 0, 0, 0, 0, 1, 2],
    [7],
    [-0.0, 0.0, 1],
    neighbours(1, 4),
    neighbours(-0.1, 3),
    [16777216, 16777217, 16777218, 16777220],  # the first two are one float32
    [0, 1e-45, 3e-45, 1e-38, 1e-7, -1e-7],
    [-1e30, 1e-30, 1, 1e30],
    [-3e38, -2e38, 2e38, 3e38],  # a sum of two overflows
]
_ANY_VALUES = st.lists(
    st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1, max_size=6
)
_WEIGHTS = [[1, 2, 3], [1, 1, 0], [0, 0, 1, 2], [0.1, 0.5, 1.7], [1e-3, 1, 1e3]]
_MARGINS = [[0, 1, -1], [0.1, -0.7, 2.5], [0, 5, -5, 20, -20, 100, -100]]

_PARAMETERS: dict[str, Sequence[Any]] = {
    "eta": [1, 0.5, 0.1, 0, 2],
    "lambda": [0, 0, 0.1, 5, 1e-6, 1e4, 3.61],  # xgboost's parser misreads the last by an ulp
    "alpha": [0.5, 1, 0.01, 3, 3.89],
    "gamma": [0.5, 1, 0.01, 2, 1e-7],
    "max_delta_step": [1, 0.25, 0.1, 100],
    "max_depth": [1, 2, 3, 4, 12, 0],
    "max_leaves": [2, 3, 4, 5, 7, 1],
    "grow_policy": ["lossguide"],
    "max_bin": [2, 3, 4, 5, 8, 16, 1000],
}
_MIN_CHILD_WEIGHT = [0, 0, 0.1, 0.25, 1, 1, 2, 5]
_RATES = [0.5, 0.9, 0.75, 0.29, 0.01, 1]
_SEEDS = st.sampled_from([0, 1, 42, -1, 2**32 + 5]) | st.integers(0, 2**31)


def seldom(draw: st.DrawFn, one_in: int) -> bool:
    return draw(st.sampled_from(range(one_in))) == one_in - 1


@st.composite
def parameters(
    draw: st.DrawFn, methods: Sequence[str] = METHODS, sampled: bool = False
) -> dict[str, Any]:
    params = {
        "tree_method": draw(st.sampled_from(methods)),
        "min_child_weight": draw(st.sampled_from(_MIN_CHILD_WEIGHT)),
    }
    for name, values in _PARAMETERS.items():
        if seldom(draw, 3):
            params[name] = draw(st.sampled_from(values))
    if sampled or seldom(draw, 3):
        rates = draw(
            st.lists(st.sampled_from(["subsample", *COLUMN_RATES]), min_size=1, unique=True)
        )
        params |= {name: draw(st.sampled_from(_RATES)) for name in rates}
        params["seed"] = draw(_SEEDS)
        if seldom(draw, 5):
            params["seed_per_iteration"] = True
    if params["tree_method"] == "exact":  # xgboost refuses these two
        params.pop("colsample_bynode", None)
        if params.get("max_depth") == 0:
            del params["max_depth"]
    return params


def _column(draw: st.DrawFn, thrown: Dice, index: int, earlier: list[list[float]]) -> list[float]:
    if earlier and seldom(draw, 6):
        sign = draw(st.sampled_from([1, -1]))
        return [sign * value for value in draw(st.sampled_from(earlier))]
    palette = draw(_ANY_VALUES) if seldom(draw, 10) else draw(st.sampled_from(_VALUES))
    gaps = draw(st.sampled_from([0, 0, 0, 0, 0, 0, 4, 4, 4, 2, 2, 1]))
    if gaps:
        palette = [math.nan] if gaps == 1 else with_gaps(palette, gaps)
    return thrown.column(index, palette)


@st.composite
def problems(
    draw: st.DrawFn,
    objectives: Sequence[str] = CORE_OBJECTIVES,
    methods: Sequence[str] = METHODS,
    always: Collection[str] = (),
) -> Problem:
    """`always` may hold "sampling", "base_margin" and "sparse"."""
    name = draw(st.sampled_from(objectives))
    objective = OBJECTIVES[name]
    params = {"objective": name, **draw(objective.params)}
    params |= draw(parameters(methods, "sampling" in always))
    if seldom(draw, 4):
        params["base_score"] = draw(st.sampled_from(objective.base_scores))
    thrown = draw(dice([1, 4, 10, 10, 20, 20, 32]))
    columns: list[list[float]] = []
    for index in range(draw(st.integers(2, 8) if "sampling" in always else st.integers(1, 4))):
        columns.append(_column(draw, thrown, index, columns))
    outputs = params.get("num_class", 1)
    palette = range(outputs) if outputs > 1 else draw(st.sampled_from(objective.labels))
    has_margin = "base_margin" in always
    return Problem(
        rows_of(columns),
        thrown.column(LABEL, palette),
        params,
        rounds=draw(st.integers(1, 4)),
        sample_weight=thrown.weights(draw(st.sampled_from(_WEIGHTS))) if seldom(draw, 3) else None,
        base_margin=thrown.columns(MARGIN, draw(st.sampled_from(_MARGINS)), outputs)
        if has_margin
        else None,
        sparse="sparse" in always,
    )
