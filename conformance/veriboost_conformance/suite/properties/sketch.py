"""Properties of the quantile sketch: its cuts are xgboost's, and so are the trees on them."""

from dataclasses import replace

import numpy as np
import xgboost
from hypothesis import strategies as st
from veriboost.probe import Sketcher
from veriboost_reference.dialects import DIALECTS
from veriboost_reference.method.sketch import present

from ... import oracle
from ...platforms import HOST
from ..assertions import require_close
from ..implementations import ENGINE, OURS, Implementation
from ..problem import Problem
from ..registry import Budget, add, register
from ..strategies import edge_cases, generated
from .agreement import identical_pair

_CONCEPT, _BUDGET = "quantile sketch", Budget(15, 25, 200)
_SKETCHED = generated.Family(
    sizes=[20, 60, 150, 300],
    widths=[1, 2],
    methods=["hist", "approx"],
    rounds=[1, 2],
    params={"max_bin": [2, 3, 4, 7, 16, 64], "max_depth": [1, 3]},
)
_BY_HIST = generated.problems(replace(_SKETCHED, methods=["hist"]))


@register(_CONCEPT, _BY_HIST | edge_cases.problems(methods=["hist"]), only=OURS)
def cuts_are_identical(implementation: Implementation, problem: Problem) -> None:
    """The quantile sketch gives xgboost's cuts, whether or not a tree uses them."""
    matrix = problem.data.dmatrix(xgboost)
    xgboost.train({**problem.params, "nthread": 1}, matrix, 1)
    starts, cuts = matrix.get_quantile_cut()
    for feature, ours in enumerate(_streaming_cuts(implementation, problem)):
        require_close(f"the cuts of f{feature}", ours, cuts[starts[feature] : starts[feature + 1]])


def _streaming_cuts(implementation: Implementation, problem: Problem) -> list:
    """Return each feature's cuts, from the sketch that hist uses."""
    max_bin, weights = problem.params.get("max_bin", 256), problem.data.sample_weight
    if implementation.name == "engine":
        starts, cuts = Sketcher(problem.table, max_bin, oracle.DIALECT, HOST.name).streaming(
            weights
        )
        return np.split(cuts, starts[1:-1].astype(int))
    weights = np.ones(len(problem.rows)) if weights is None else weights
    columns = (present(column.tolist(), weights.tolist()) for column in problem.table.T)
    return [DIALECTS[oracle.DIALECT].streaming_edges(column, max_bin) for column in columns]


@st.composite
def _weighted_ties(draw: st.DrawFn) -> Problem:
    """Draw a column in which each value has a row so heavy that float32 loses later weights."""
    n_values, n_copies = draw(st.sampled_from([8, 12])), draw(st.integers(7, 17))
    order = np.random.RandomState(draw(st.integers(0, 2**31))).permutation(n_values * n_copies)
    return Problem(
        (order % n_values)[:, None].tolist(),
        [0] * len(order),
        {"tree_method": "hist", "max_bin": 4},
        sample_weight=np.where(order < n_values, 2**24, 1).tolist(),
    )


@st.composite
def _tall_tables(draw: st.DrawFn) -> Problem:
    """Draw every kind of column, with enough rows for the engine's shortcuts."""
    kinds = [*generated.MANY_VALUED, *generated.FEW_VALUED, *generated.BYTE_SIZED]
    return generated.generated(
        draw(st.integers(0, 2**31)),
        (draw(st.integers(17_000, 30_000)), len(kinds)),
        kinds,
        {"tree_method": "hist", "max_bin": draw(st.sampled_from([256, 100, 16]))},
        weights=draw(st.sampled_from([None, None, "whole", "fractional"])),
    )


# Sampling rows changes the number of bins from tree to tree, and with it the code for missing.
_MOVING_CUTS = generated.Family(
    sizes=[600, 2_000],
    widths=[2, 3],
    columns=["255 gappy levels", "256 gappy levels"],
    methods=["approx"],
    objectives=["binary:logistic"],
    rounds=[4],
    params={"max_bin": [200, 240], "subsample": [0.5], "max_depth": [4]},
)
_MOVING, _FEW = generated.problems(_MOVING_CUTS), Budget(4, 10, 40)
add("cuts_of_tall_tables_are_identical", _CONCEPT, _tall_tables(), cuts_are_identical, _FEW, ENGINE)
add("trees_on_moving_cuts_are_identical", _CONCEPT, _MOVING, identical_pair, _FEW, ENGINE)

_TIES, _LONG_COLUMNS = _weighted_ties(), generated.problems(_SKETCHED)
add("cuts_of_weighted_ties_are_identical", _CONCEPT, _TIES, cuts_are_identical, _BUDGET, OURS)
add("trees_on_sketched_cuts_are_identical", _CONCEPT, _LONG_COLUMNS, identical_pair, _BUDGET, OURS)
