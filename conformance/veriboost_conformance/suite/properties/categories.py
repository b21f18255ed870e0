"""A category is its name. Its code in some data frame is an accident."""

import numpy as np
import pandas as pd

from ..implementations import Implementation
from ..problem import Problem
from ..registry import register
from ..strategies.portable import portable
from .agreement import require_equal

_CATEGORICAL = portable("categorical", methods=["hist", "approx"], maybe=["missing"])


@register("categories", _CATEGORICAL, needs=["categorical", "category_names", "hist"])
def categories_are_known_by_name(implementation: Implementation, problem: Problem) -> None:
    """A row scores the same in a frame that lists the categories backwards, or only its own."""
    fitted, frame = implementation.fit(problem), problem.data.features
    names = problem.data.categorical_columns
    expected = fitted.predict(frame)
    backwards = {n: frame[n].cat.reorder_categories(frame[n].cat.categories[::-1]) for n in names}
    require_equal(
        "[category] with the list reversed, the predictions",
        fitted.predict(frame.assign(**backwards)),
        expected,
    )
    for row in frame.dropna(subset=names).index[:3]:
        alone = frame.loc[[row]].assign(**{n: pd.Categorical([frame.at[row, n]]) for n in names})
        require_equal(
            f"[category] for row {row} alone, the predictions",
            fitted.predict(alone),
            expected[[row]],
        )


@register("categories", _CATEGORICAL, needs=["categorical", "category_names", "hist"])
def an_unseen_category_borrows_no_score(implementation: Implementation, problem: Problem) -> None:
    """It is refused with a ValueError, or else its score does not depend on how it is spelt."""
    fitted, frame = implementation.fit(problem), problem.data.features
    name = problem.data.categorical_columns[0]
    scores: list[np.ndarray] = []
    for unseen in ("a", *(f"{known}x" for known in frame[name].cat.categories)):
        try:
            scores.append(
                fitted.predict(frame.assign(**{name: pd.Categorical([unseen] * len(frame))}))
            )
        except ValueError:
            continue
        require_equal(
            f"[category] under the unseen {unseen!r}, the predictions", scores[-1], scores[0]
        )
