"""SHAP values are xgboost's within its rounding, and add up to the margin."""

from typing import Any

import numpy as np
import veriboost
import xgboost

from ...dataset import as_numbers
from ...models import Model
from ..implementations import Fitted, Implementation
from ..problem import Problem
from ..registry import FEW, OURS, Budget, register
from ..strategies import edge_cases, generated
from .agreement import identical_pair, require_within
from .conformity import starting_margins

# Paths stay short, as on long ones xgboost's values are inexact (see the ledger).
_MANY_ROWS = generated.Family(
    sizes=[150, 400], widths=[3, 12], params={"max_depth": [6, 3, 8], "nthread": [2, 3]}
)
_REFERENCE_ROWS = 4  # it enumerates every subset of the features for each


@register(
    "SHAP",
    lambda _: generated.problems(_MANY_ROWS),
    budget=FEW,
    only=("engine",),
    name="shap_values_of_many_rows_agree",
)
@register(
    "SHAP",
    lambda _: edge_cases.problems(maybe=["categorical"]),
    budget=Budget(15, 30, 200),
    only=OURS,
)
def shap_values_agree(implementation: Implementation, problem: Problem) -> None:
    ours, theirs = identical_pair(implementation, problem)
    data, bound = problem.data, _rounding_bound(theirs.model)
    if implementation.name == "reference":
        data = data.take(np.arange(min(data.n_rows, _REFERENCE_ROWS)))

    def predict(name: str, fitted: Fitted, **request: bool) -> Any:
        if name == "reference":
            return np.array(fitted.native.predict(as_numbers(data.features).tolist(), **request))
        library = xgboost if name == "xgboost" else veriboost
        return fitted.native.predict(data.dmatrix(library), **request)

    for kind in ("pred_interactions", "pred_contribs"):
        values = predict(implementation.name, ours, **{kind: True})
        require_within(f"the {kind}", values, predict("xgboost", theirs, **{kind: True}), bound)
    margins = predict("xgboost", theirs, output_margin=True)
    require_within("the sums of contributions", values.sum(axis=-1, dtype=float), margins, bound)


def _rounding_bound(model: Model) -> float:
    """Bound xgboost's float32 rounding.

    A tree's share of any value is a sum over its leaves, with weights whose sizes add up to at
    most 2. A weight takes some 4 operations for each level, and the sum one for each leaf.
    """
    operations = max(4 * len(tree.levels) + len(tree.leaves) for tree in model.trees)
    size = sum(2 * abs(tree.value[tree.leaves]).max() for tree in model.trees)
    start = abs(starting_margins(model)).max()
    return (operations + len(model.trees)) * 2.0**-24 * (size + start)
