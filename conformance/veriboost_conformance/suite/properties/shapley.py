"""Properties of SHAP values: they are xgboost's within its rounding, and add up to the margin."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...dataset import Dataset, as_numbers
from ...models import Model
from ..assertions import ROUNDING, require_close
from ..implementations import ENGINE, LIBRARIES, OURS, Fitted, Implementation
from ..problem import Problem
from ..registry import FEW, Budget, add, register
from ..strategies import edge_cases, generated
from .agreement import identical_pair
from .prediction import starting_margins

# Paths stay short, as on long ones xgboost's values are inexact (see the ledger).
_MANY_ROWS = generated.Family(
    sizes=[150, 400], widths=[3, 12], params={"max_depth": [6, 3, 8], "nthread": [2, 3]}
)
_REFERENCE_ROWS = 4  # it enumerates every subset of the features for each


@register("SHAP", edge_cases.problems(maybe=["categorical"]), budget=Budget(15, 30, 200), only=OURS)
def shap_values_agree(implementation: Implementation, problem: Problem) -> None:
    """Contributions and interactions are xgboost's, and the contributions add up."""
    ours, theirs = identical_pair(implementation, problem)
    data = problem.data
    if implementation.name == "reference":
        requests = [data.take(np.arange(min(data.n_rows, _REFERENCE_ROWS)))]
    else:  # the engine takes a few rows one by one, and many in blocks
        margins = np.linspace(-1, 1, data.n_rows * len(theirs.model.intercept))
        shifted = replace(data, base_margin=margins.reshape(data.n_rows, -1))
        requests = [data, shifted, shifted.take(np.arange(min(data.n_rows, 2)))]
    for rows in requests:
        _require_same_values(implementation, ours, theirs, rows)


def _require_same_values(
    implementation: Implementation, ours: Fitted, theirs: Fitted, data: Dataset
) -> None:
    start = starting_margins(theirs.model) if data.base_margin is None else data.base_margin
    bound = _rounding_bound(theirs.model, float(abs(start).max()))

    def predict(name: str, fitted: Fitted, **request: bool) -> Any:
        if name == "reference":
            return np.array(fitted.native.predict(as_numbers(data.features).tolist(), **request))
        return fitted.native.predict(data.dmatrix(LIBRARIES[name]), **request)

    for kind in ("pred_interactions", "pred_contribs"):
        values = predict(implementation.name, ours, **{kind: True})
        require_close(f"the {kind}", values, predict("xgboost", theirs, **{kind: True}), bound)
    margins = predict("xgboost", theirs, output_margin=True)
    require_close("the sums of contributions", values.sum(axis=-1, dtype=float), margins, bound)


_examples = generated.problems(_MANY_ROWS)
add("shap_values_of_many_rows_agree", "SHAP", _examples, shap_values_agree, FEW, ENGINE)


def _rounding_bound(model: Model, start: float) -> float:
    """Bound xgboost's float32 rounding.

    A tree's share of any value is a sum over its leaves, with weights whose sizes add up to at
    most 2. A weight takes some 4 operations for each level, and the sum one for each leaf.
    """
    operations = max(4 * len(tree.levels) + len(tree.leaves) for tree in model.trees)
    size = sum(2 * abs(tree.value[tree.leaves]).max() for tree in model.trees)
    return (operations + len(model.trees)) * ROUNDING * (size + start)
