"""Tiny problems aimed at trouble: ties, copies, adjacent floats, extreme scales and parameters."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from hypothesis import strategies as st

from ..capabilities import COLUMN_RATES, CONSTRAINTS, CORE_OBJECTIVES, METHODS
from ..problem import Problem
from . import modes
from .choices import optionally, pick, seldom
from .constraints import constraints
from .objectives import IN_REFERENCE, OBJECTIVES, RANKING, count_outputs
from .row_bytes import (
    LABEL,
    MARGIN,
    MOST_COLUMNS,
    QUERY,
    RowBytes,
    adjacent_floats,
    row_bytes,
    rows_of,
    with_missing,
)

EXTRAS = ["categorical", *CONSTRAINTS, "feature_weights", "targets", "num_parallel_tree"]
EXTRAS += ["base_margin", "sparse"]

_VALUES: list[Sequence[float]] = [
    [0, 1],
    [0, 1, 2, 3],
    range(-4, 5),
    range(64),
    [0.1, 0.2, 0.3, 0.7],
    [0, 0, 0, 0, 0, 1, 2],
    [7],
    [-0.0, 0.0, 1],
    adjacent_floats(1, 4),
    adjacent_floats(-0.1, 3),
    [16777216, 16777217, 16777218, 16777220],  # the first two are one float32
    [0, 1e-45, 3e-45, 1e-38, 1e-7, -1e-7],
    [-1e30, 1e-30, 1, 1e30],
    [-3e38, -2e38, 2e38, 3e38],  # a sum of two overflows
]
_ANY_VALUES = st.lists(
    st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1, max_size=6
)
_CODES: list[Sequence[float]] = [range(3), range(2), range(5), range(12), [0], [1, 4, 9], [0, 70]]
_CATEGORY_LIMITS = optionally(max_cat_to_onehot=[1, 4, 7], max_cat_threshold=[2, 1, 4])
_WEIGHTS: list[list[float]] = [[1, 2, 3], [1, 1, 0], [0, 0, 1, 2], [0.1, 0.5, 1.7], [1e-3, 1, 1e3]]
_MARGINS: list[list[float]] = [[0, 1, -1], [0.1, -0.7, 2.5], [0, 5, -5, 20, -20, 100, -100]]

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
_SAMPLED = st.lists(st.sampled_from(["subsample", *COLUMN_RATES]), min_size=1, unique=True)
_SEEDS = st.sampled_from([0, 1, 42, -1, 2**32 + 5]) | st.integers(0, 2**31)


@st.composite
def parameters(
    draw: st.DrawFn, methods: Sequence[str] = METHODS, sampled: bool = False
) -> dict[str, Any]:
    """Draw the parameters of the trees. If `sampled`, at least one sampling rate is among them."""
    params = {"tree_method": pick(draw, methods), "min_child_weight": pick(draw, _MIN_CHILD_WEIGHT)}
    for name, values in _PARAMETERS.items():
        if seldom(draw, 3):
            params[name] = pick(draw, values)
    if sampled or seldom(draw, 3):
        params |= {name: pick(draw, _RATES) for name in draw(_SAMPLED)}
        params["seed"] = draw(_SEEDS)
        if seldom(draw, 5):
            params["seed_per_iteration"] = True
    return accepted(params)


def accepted(params: dict[str, Any]) -> dict[str, Any]:
    """Take out the two settings that xgboost's exact method refuses."""
    if params["tree_method"] == "exact":
        params.pop("colsample_bynode", None)
        if params.get("max_depth") == 0:
            del params["max_depth"]
    return params


def _column(draw: st.DrawFn, drawn: RowBytes, index: int, earlier: list[list]) -> list[float]:
    """Draw a numeric column, which may be a copy or the negative of an earlier one."""
    if earlier and seldom(draw, 6):
        sign = pick(draw, [1, -1])
        return [sign * value for value in pick(draw, earlier)]
    values = draw(_ANY_VALUES) if seldom(draw, 10) else pick(draw, _VALUES)
    missing = pick(draw, [0, 0, 0, 0, 0, 0, 4, 4, 4, 2, 2, 1])
    if missing:  # one value in that many
        values = [math.nan] if missing == 1 else with_missing(values, missing)
    return drawn.column(index, values)


def _categories(draw: st.DrawFn, drawn: RowBytes, index: int) -> list[float]:
    codes = pick(draw, _CODES)
    return drawn.column(index, with_missing(codes, 4) if seldom(draw, 3) else codes)


def _table(draw: st.DrawFn, drawn: RowBytes, used: Collection[str]) -> dict[str, Any]:
    """Return the rows, and what else is given for each column."""
    is_wide = not {"sampling", "feature_weights", "interaction_constraints"}.isdisjoint(used)
    width = draw(st.integers(2, MOST_COLUMNS) if is_wide else st.integers(1, 4))
    subsets = st.sets(st.integers(0, width - 1), min_size=1)
    categorical = draw(subsets) if "categorical" in used else ()
    columns: list[list[float]] = []
    for j in range(width):
        columns.append(
            _categories(draw, drawn, j) if j in categorical else _column(draw, drawn, j, columns)
        )
    table = {"rows": rows_of(columns), "categorical": tuple(sorted(categorical))}
    if "feature_weights" in used:
        table["feature_weights"] = [1, *(pick(draw, [1, 0, 0.7, 3]) for _ in columns[1:])]
    return table


def _count_targets(objective: str, used: Collection[str]) -> int:
    return 2 if "targets" in used and IN_REFERENCE[objective].labels == "numbers" else 1


def _targets(
    draw: st.DrawFn, drawn: RowBytes, params: dict[str, Any], used: Collection[str]
) -> dict[str, Any]:
    """Return the labels, and what else is given for each row or query."""
    name, outputs = params["objective"], count_outputs(params)
    values = range(outputs) if "num_class" in params else pick(draw, OBJECTIVES[name].labels)
    n_targets = _count_targets(name, used)
    labels = drawn.columns(LABEL, values, n_targets)
    field = "label_bounds" if IN_REFERENCE[name].labels == "intervals" else "labels"
    targets: dict[str, Any] = {"labels": None} | {field: labels}
    if seldom(draw, 3):
        targets["sample_weight"] = drawn.weights(pick(draw, _WEIGHTS))
    if "base_margin" in used:
        margins = pick(draw, _MARGINS)
        targets["base_margin"] = drawn.columns(MARGIN, margins, outputs * n_targets)
    if name in RANKING:
        targets["qid"] = sorted(drawn.column(QUERY, range(3)))
        if "sample_weight" in targets:
            queries = RowBytes(drawn.rows[: len(set(targets["qid"]))])
            targets["sample_weight"] = queries.weights(pick(draw, _WEIGHTS))
    return targets


def _job(
    draw: st.DrawFn,
    drawn: RowBytes,
    table: dict[str, Any],
    lasting: dict[str, Any],
    methods: Sequence[str],
    used: Collection[str],
) -> Problem:
    """Draw one training on a table. `lasting` has the parameters that a model file keeps."""
    name, is_sampled = lasting["objective"], "sampling" in used or "feature_weights" in used
    params = lasting | draw(parameters(modes.allowed_methods(methods, used), is_sampled))
    if seldom(draw, 4):
        params["base_score"] = pick(draw, OBJECTIVES[name].base_scores)
    if "categorical" in used:
        params |= draw(_CATEGORY_LIMITS)
    params |= modes.mode_parameters(draw, used, count_outputs(params) * _count_targets(name, used))
    # What these do to the gradients shows from the second round on.
    builds_up = not {"dropout", "unbiased", "update"}.isdisjoint(used)
    return Problem(
        params=params | constraints(draw, used, len(table["rows"][0])),
        rounds=draw(st.integers(2, 6) if builds_up else st.integers(1, 4)),
        sparse="sparse" in used and "categorical" not in used,
        **table,
        **_targets(draw, drawn, params, used),
    )


@st.composite
def problems(
    draw: st.DrawFn,
    objectives: Sequence[str] = CORE_OBJECTIVES,
    methods: Sequence[str] = METHODS,
    always: Collection[str] = (),
    maybe: Collection[str] = (),
) -> Problem:
    """Draw a problem that uses all of `always` and some of `maybe`.

    They hold "sampling", "unbiased", or any of EXTRAS, MODES and STARTS.
    """
    used = modes.compatible([*always, *(feature for feature in maybe if seldom(draw, 3))])
    used += ["targets"] * ("vector_leaves" in used)
    name = pick(draw, objectives)
    lasting = {"objective": name, **draw(OBJECTIVES[name].params)}
    if "num_parallel_tree" in used:
        lasting["num_parallel_tree"] = draw(st.integers(2, 3))
    drawn = draw(row_bytes([1, 4, 10, 10, 20, 20, 32]))
    table = _table(draw, drawn, used)
    if set(modes.STARTS).isdisjoint(used):
        return _job(draw, drawn, table, lasting, methods, used)

    # The two jobs share some of their rows, each with labels of its own. A model refuses a category
    # that it has not seen.
    first, last = sorted(draw(st.integers(0, len(drawn.rows) - 1)) for _ in range(2))
    seen = slice(None if "categorical" in used or not seldom(draw, 3) else last + 1)
    before = RowBytes([row[::-1] for row in drawn.rows[seen]])
    rows, features = table.pop("rows"), modes.earlier_features(draw, used)
    earlier = _job(draw, before, table | {"rows": rows[seen]}, lasting, methods, features)
    later = _job(
        draw, RowBytes(drawn.rows[first:]), table | {"rows": rows[first:]}, lasting, methods, used
    )
    return replace(
        later,
        params=modes.going_on(draw, later.params, used),
        rounds=min(later.rounds, earlier.rounds) if "update" in used else later.rounds,
        earlier=earlier,
    )
