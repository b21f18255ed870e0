"""Properties of predictions: they follow from the model, obey constraints and know categories."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from ...models import Model
from ..assertions import ROUNDING, require, require_close
from ..capabilities import CORE_OBJECTIVES
from ..implementations import Fitted, Implementation
from ..problem import Problem
from ..registry import register
from ..strategies.portable import ONE_OUTPUT, portable
from ..traversal import leaf_values, with_boundary_rows

_NEEDS = ["categorical", "category_names", "hist"]
_CATEGORICAL = portable("categorical", methods=["hist", "approx"], maybe=["missing"])


@register("prediction", portable(objectives=CORE_OBJECTIVES[:3], maybe=["missing"]))
def predictions_follow_from_the_model(implementation: Implementation, problem: Problem) -> None:
    """Rows are put on each threshold, one float32 to either side of it, and left missing."""
    require_predictions(implementation, implementation.fit(problem), problem)


def require_predictions(implementation: Implementation, fitted: Fitted, problem: Problem) -> None:
    """Require that an implementation predicts what its saved model says."""
    table = with_boundary_rows(fitted.model, problem.table, "missing" in implementation.supports)
    expected, bound = expected_predictions(fitted.model, table)
    require_close("[prediction] the predictions", fitted.predict(table), expected, bound)


def starting_margins(model: Model) -> np.ndarray:
    """Return the margins before any tree, for a model of a core objective."""
    if model.objective == "binary:logistic":
        return logit(model.intercept.clip(1e-6, 1 - 1e-6))
    return model.intercept


def expected_predictions(model: Model, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictions, and how far float32 arithmetic could take each from them."""
    is_logistic = model.objective == "binary:logistic"
    start = starting_margins(model)
    steps = leaf_values(model, table)
    margins = start + steps.sum(axis=0)
    # Each tree costs a rounded leaf, a rounded addition and, if it has a weight, two more. The link
    # and the transform take under eight more operations, and neither transform has a slope above 1.
    size = 1 + (abs(start) + abs(steps).sum(axis=0)).max(axis=1, keepdims=True)
    bound = (2 * len(steps) + 2 * np.sum(model.scales != 1) + 8) * ROUNDING * size
    if model.objective.startswith("multi:"):
        return softmax(margins, axis=1), bound
    predictions = expit(margins) if is_logistic else margins
    return (predictions, bound) if model.n_outputs > 1 else (predictions[:, 0], bound[:, 0])


@register(
    "monotone constraints",
    portable(
        "monotone_constraints", objectives=ONE_OUTPUT, maybe=["missing", "alpha", "sample_weight"]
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
        message = f"[monotone] as f{feature} rises, a prediction goes {-worst:g} the wrong way"
        require(worst >= 0, message)


@register("categories", _CATEGORICAL, needs=_NEEDS)
def categories_are_known_by_name(implementation: Implementation, problem: Problem) -> None:
    """A row scores the same in a frame that lists the categories backwards, or only its own."""
    fitted, frame = implementation.fit(problem), problem.data.features
    names = problem.data.categorical_columns
    expected = fitted.predict(frame)
    backwards = {n: frame[n].cat.reorder_categories(frame[n].cat.categories[::-1]) for n in names}
    found = fitted.predict(frame.assign(**backwards))
    require_close("[category] with the list reversed, the predictions", found, expected)
    for row in frame.dropna(subset=names).index[:3]:
        alone = frame.loc[[row]].assign(**{n: pd.Categorical([frame.at[row, n]]) for n in names})
        found = fitted.predict(alone)
        require_close(f"[category] for row {row} alone, the predictions", found, expected[[row]])


@register("categories", _CATEGORICAL, needs=_NEEDS)
def an_unseen_category_borrows_no_score(implementation: Implementation, problem: Problem) -> None:
    """It is refused with a ValueError, or else its score does not depend on how it is spelt."""
    fitted, frame = implementation.fit(problem), problem.data.features
    name = problem.data.categorical_columns[0]
    scores: list[np.ndarray] = []
    for unseen in ("a", *(f"{known}x" for known in frame[name].cat.categories)):
        rows = frame.assign(**{name: pd.Categorical([unseen] * len(frame))})
        try:
            scores.append(fitted.predict(rows))
        except ValueError:
            continue
        require_close(f"[category] under the unseen {unseen!r}, the scores", scores[-1], scores[0])
