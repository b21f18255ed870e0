"""The reference and the engine give what xgboost gives, bit for bit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xgboost
from hypothesis import strategies as st
from veriboost_reference.dialects import DIALECTS
from veriboost_reference.method.sketch import present

from ... import oracle
from ..assertions import require
from ..capabilities import CORE_OBJECTIVES
from ..implementations import Implementation
from ..problem import Problem
from ..registry import FEW, MANY, OURS, Budget, register
from ..strategies import edge_cases, generated
from ..strategies.objectives import OBJECTIVES, count_outputs
from ..traversal import awkward_rows
from .agreement import agree, identical_pair, require_equal

_IMPORTANCES = ("weight", "gain", "cover", "total_gain", "total_cover")
_SKETCHED = generated.Family(
    sizes=[20, 60, 150, 300],
    widths=[1, 2],
    methods=["hist", "approx"],
    rounds=[1, 2],
    params={"max_bin": [2, 3, 4, 7, 16, 64], "max_depth": [1, 3]},
)
# Two ways of scaling a random draw to a range agree on short shuffles, and part on long ones.
_MANY_COLUMNS = generated.Family(
    sizes=[8],
    widths=[300, 80, 700],
    columns=["normal"],
    objectives=["reg:squarederror"],
    rounds=[1, 2],
    params={"colsample_bytree": [0.1, 0.02], "colsample_bylevel": [1, 0.5], "max_depth": [2]},
)


@register("trees", lambda _: edge_cases.problems(), budget=MANY, only=OURS)
def trees_are_identical(implementation: Implementation, problem: Problem) -> None:
    agree(implementation.fit(problem), problem)


@register("sampling", lambda _: edge_cases.problems(always=["sampling"]), only=OURS)
def samples_are_identical(implementation: Implementation, problem: Problem) -> None:
    agree(implementation.fit(problem), problem)


@register("sampling", lambda _: generated.problems(_MANY_COLUMNS), budget=FEW, only=OURS)
def samples_of_many_columns_are_identical(implementation: Implementation, problem: Problem) -> None:
    agree(implementation.fit(problem), problem)


@register("base margin", lambda _: edge_cases.problems(always=["base_margin"]), only=OURS)
def trees_on_base_margins_are_identical(implementation: Implementation, problem: Problem) -> None:
    agree(implementation.fit(problem), problem)


@register("sparse input", lambda _: edge_cases.problems(always=["sparse"]), only=("engine",))
def trees_on_sparse_input_are_identical(implementation: Implementation, problem: Problem) -> None:
    predictions_are_identical(implementation, problem)


@st.composite
def one_row(draw: st.DrawFn, objectives: Sequence[str]) -> Problem:
    """A model that stores a row's g and h: h as its cover, and −g/λ, exactly, as its leaf."""
    name = draw(st.sampled_from(objectives))
    params = {"objective": name, **draw(OBJECTIVES[name].params)}
    params |= {"eta": 1, "lambda": 2**60, "min_child_weight": 0, "base_score": 0.5}
    outputs = count_outputs(params)
    labels = (
        range(outputs) if "num_class" in params else draw(st.sampled_from(OBJECTIVES[name].labels))
    )
    # Whole numbers spread more evenly than the floats that hypothesis draws.
    margin = st.integers(-(2**24), 2**24).map(lambda n: n / 2**21) | st.floats(-120, 120, width=32)
    margins = draw(st.lists(margin, min_size=outputs, max_size=outputs))
    return Problem(
        [[0]],
        [draw(st.sampled_from(labels))],
        params,
        sample_weight=[draw(st.sampled_from([1, 0.3, 7]))],
        base_margin=[margins] if outputs > 1 else margins,
    )


@register("gradients", lambda _: one_row(CORE_OBJECTIVES), budget=Budget(40, 60, 1_000), only=OURS)
def gradients_are_identical(implementation: Implementation, problem: Problem) -> None:
    agree(implementation.fit(problem), problem)


@register(
    "quantile sketch",
    lambda _: (
        generated.problems(replace(_SKETCHED, methods=["hist"]))
        | edge_cases.problems(methods=["hist"])
    ),
    only=OURS,
)
def cuts_are_identical(implementation: Implementation, problem: Problem) -> None:
    matrix = problem.data.dmatrix(xgboost)
    xgboost.train({**problem.params, "nthread": 1}, matrix, 1)
    starts, cuts = matrix.get_quantile_cut()
    for feature, ours in enumerate(_streaming_cuts(implementation, problem)):
        require_equal(f"the cuts of f{feature}", ours, cuts[starts[feature] : starts[feature + 1]])


@st.composite
def _weighted_ties(draw: st.DrawFn) -> Problem:
    """Each value has one row so heavy that, in float32, the weights added after it are lost."""
    n_values, n_copies = draw(st.sampled_from([8, 12])), draw(st.integers(7, 17))
    order = np.random.RandomState(draw(st.integers(0, 2**31))).permutation(n_values * n_copies)
    return Problem(
        (order % n_values)[:, None].tolist(),
        [0] * len(order),
        {"tree_method": "hist", "max_bin": 4},
        sample_weight=np.where(order < n_values, 2**24, 1).tolist(),
    )


register(
    "quantile sketch",
    lambda _: _weighted_ties(),
    budget=Budget(15, 25, 200),
    only=OURS,
    name="cuts_of_weighted_ties_are_identical",
)(cuts_are_identical)


def _streaming_cuts(implementation: Implementation, problem: Problem) -> list:
    max_bin, weights = problem.params.get("max_bin", 256), problem.data.sample_weight
    if implementation.name == "engine":
        from veriboost.probe import Sketcher

        starts, cuts = Sketcher(problem.table, max_bin, oracle.DIALECT).streaming(weights)
        return np.split(cuts, starts[1:-1].astype(int))
    weights = np.ones(len(problem.rows)) if weights is None else weights
    columns = (present(column.tolist(), weights.tolist()) for column in problem.table.T)
    return [DIALECTS[oracle.DIALECT].streaming_edges(column, max_bin) for column in columns]


@register(
    "quantile sketch",
    lambda _: generated.problems(_SKETCHED),
    budget=Budget(15, 25, 200),
    only=OURS,
)
def trees_on_sketched_cuts_are_identical(implementation: Implementation, problem: Problem) -> None:
    agree(implementation.fit(problem), problem)


@register("prediction", lambda _: edge_cases.problems(), only=OURS)
def predictions_are_identical(implementation: Implementation, problem: Problem) -> None:
    ours, theirs = identical_pair(implementation, problem)
    features = problem.features(awkward_rows(theirs.model, problem.table, with_missing=True))
    require_equal("the predictions", ours.predict(features), theirs.predict(features))


@register("model files", lambda _: edge_cases.problems(), only=OURS)
def xgboost_loads_the_saved_model(implementation: Implementation, problem: Problem) -> None:
    ours = implementation.fit(problem)
    loaded = xgboost.Booster({"nthread": 1}, model_file=bytearray(ours.saved))
    data = replace(problem.data, base_margin=None)
    require_equal(
        "the predictions", ours.predict(data.features), loaded.predict(data.dmatrix(xgboost))
    )


@register("importance", lambda _: edge_cases.problems(), only=OURS)
def importances_are_identical(implementation: Implementation, problem: Problem) -> None:
    pair = identical_pair(implementation, problem)
    for kind in _IMPORTANCES:
        ours, theirs = (fitted.native.get_score(importance_type=kind) for fitted in pair)
        require(list(ours) == list(theirs), f"{kind} is given for {list(ours)}, not {list(theirs)}")
        require_equal(f"the importances by {kind}", [*ours.values()], [*theirs.values()])
