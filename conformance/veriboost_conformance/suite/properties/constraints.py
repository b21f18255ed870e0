"""Monotone and interaction constraints hold, whoever built the trees."""

import itertools

import numpy as np

from ..assertions import require
from ..implementations import Implementation
from ..problem import Problem
from ..registry import register
from ..strategies.portable import portable

_SMOOTH = ("reg:squarederror", "binary:logistic")


@register(
    "monotone constraints",
    portable(
        "monotone_constraints", objectives=_SMOOTH, maybe=["missing", "alpha", "sample_weight"]
    ),
    needs=["monotone_constraints"],
)
def predictions_are_monotone(implementation: Implementation, problem: Problem) -> None:
    """Over the whole grid of the columns' values, not only at the training rows."""
    fitted = implementation.fit(problem)
    axes = [np.unique(column) for column in problem.table.T]  # NaN comes last
    grid = np.array(list(itertools.product(*axes)))
    predictions = fitted.predict(grid).reshape([len(axis) for axis in axes])
    signs = problem.params["monotone_constraints"].strip("()").split(",")
    for feature, sign in enumerate(map(int, signs)):
        present = predictions.compress(~np.isnan(axes[feature]), axis=feature)
        worst = (sign * np.diff(present, axis=feature)).min(initial=0)
        require(
            worst >= 0,
            f"[monotone] as f{feature} rises, a prediction goes {-worst:g} the wrong way",
        )
