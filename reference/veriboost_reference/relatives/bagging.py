"""A random forest, as xgboost builds one with `num_parallel_tree`.

Boosting adds small corrections, each fitted to what the others left. A forest averages whole
answers, each fitted to the labels. That is one round of P trees with η = 1/P.
"""

from collections.abc import Sequence

from ..method.data import Row
from ..model import Model
from ..training import train


def random_forest(
    rows: Sequence[Row],
    labels: Sequence[float],
    *,
    n_estimators: int = 100,
    max_depth: int = 6,
    subsample: float = 0.8,
    colsample_bynode: float = 0.8,
    reg_lambda: float = 1e-5,
    random_state: int = 0,
    dialect: str | None = None,
) -> Model:
    """Average trees that differ only by their samples. Breiman's rows are drawn with replacement.

    Without sampling they are all one tree:

    >>> forest = random_forest([[0], [1]], [2, 8], n_estimators=4, subsample=1, reg_lambda=0)
    >>> forest.predict([[0], [1]])
    [2.0, 8.0]
    """
    params = {
        "num_parallel_tree": n_estimators,
        "eta": 1,  # shared among the trees
        "max_depth": max_depth,
        "subsample": subsample,
        "colsample_bynode": colsample_bynode,
        "reg_lambda": reg_lambda,
        "seed": random_state,
        "dialect": dialect,
    }
    return train(params, rows, labels, num_boost_round=1)
