"""Properties of identity: the reference and the engine give what xgboost gives, bit for bit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import xgboost
from hypothesis import strategies as st

from ..assertions import require, require_close
from ..capabilities import CORE_OBJECTIVES
from ..implementations import OURS, Fitted, Implementation
from ..problem import Problem
from ..registry import FEW, Budget, add, register
from ..strategies import generated
from ..strategies.choices import pick
from ..strategies.edge_cases import problems
from ..strategies.objectives import OBJECTIVES, count_outputs
from ..traversal import with_boundary_rows
from .agreement import identical_pair

_IMPORTANCES = ("weight", "gain", "cover", "total_gain", "total_cover")
# Two ways of scaling a random draw to a range agree on short shuffles, and part on long ones.
_MANY_COLUMNS = generated.Family(
    sizes=[8],
    widths=[300, 80, 700],
    columns=["normal"],
    objectives=["reg:squarederror"],
    rounds=[1, 2],
    params={"colsample_bytree": [0.1, 0.02], "colsample_bylevel": [1, 0.5], "max_depth": [2]},
)
_WIDE = generated.problems(_MANY_COLUMNS)


@st.composite
def one_row(draw: st.DrawFn, objectives: Sequence[str]) -> Problem:
    """Draw a problem whose model stores a row's h as its cover, and −g/λ, exactly, as its leaf."""
    name = draw(st.sampled_from(objectives))
    params = {"objective": name, **draw(OBJECTIVES[name].params)}
    params |= {"eta": 1, "lambda": 2**60, "min_child_weight": 0, "base_score": 0.5}
    outputs = count_outputs(params)
    labels = range(outputs) if "num_class" in params else pick(draw, OBJECTIVES[name].labels)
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


_add = partial(add, check=identical_pair, only=OURS)
_add("trees_are_identical", "trees", problems(), budget=Budget(100, 200, 2_500))
_add("samples_are_identical", "sampling", problems(always=["sampling"]))
_add("samples_of_many_columns_are_identical", "sampling", _WIDE, budget=FEW)
_add("trees_on_base_margins_are_identical", "base margin", problems(always=["base_margin"]))
_add("gradients_are_identical", "gradients", one_row(CORE_OBJECTIVES), budget=Budget(40, 60, 1_000))


@register("prediction", problems(), only=OURS)
def predictions_are_identical(implementation: Implementation, problem: Problem) -> None:
    """The models are identical, and so are their predictions on and beside every threshold."""
    require_same_predictions(*identical_pair(implementation, problem), problem)


def require_same_predictions(ours: Fitted, theirs: Fitted, problem: Problem) -> None:
    """Compare predictions at the training rows, and on and beside every threshold."""
    features = problem.features(with_boundary_rows(theirs.model, problem.table, with_missing=True))
    require_close("the predictions", ours.predict(features), theirs.predict(features))


@register("model files", problems(), only=OURS)
def xgboost_loads_the_saved_model(implementation: Implementation, problem: Problem) -> None:
    """xgboost predicts from our file what we predict from our model."""
    ours = implementation.fit(problem)
    loaded = xgboost.Booster({"nthread": 1}, model_file=bytearray(ours.saved))
    data = replace(problem.data, base_margin=None)
    expected = loaded.predict(data.dmatrix(xgboost))
    require_close("the predictions", ours.predict(data.features), expected)


@register("importance", problems(), only=OURS)
def importances_are_identical(implementation: Implementation, problem: Problem) -> None:
    """Every kind of feature importance is xgboost's."""
    pair = identical_pair(implementation, problem)
    for kind in _IMPORTANCES:
        ours, theirs = (fitted.native.get_score(importance_type=kind) for fitted in pair)
        require(list(ours) == list(theirs), f"{kind} is given for {list(ours)}, not {list(theirs)}")
        require_close(f"the importances by {kind}", [*ours.values()], [*theirs.values()])
