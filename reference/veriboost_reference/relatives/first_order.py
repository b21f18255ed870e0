"""Friedman's gradient boosting, as in scikit-learn's `GradientBoosting*`.

The gradient alone shapes a tree. Curvature comes in afterwards, when each leaf's step is chosen.
"""

from collections.abc import Sequence

from ..inputs.params import read_integer
from ..method.data import Row
from ..method.objective import Penalty, Sums, leaf_weight, total
from ..method.tree import Node, find_leaf, leaves, shrink
from ..model import Model
from ..parameters import Parameters
from .common import boost, read_problem
from .single_tree import regression_tree


def line_search(sums: Sums) -> float:
    """Return the step that lowers a leaf's loss most, by one iteration of Newton's method.

    That is exact for squared error. For log loss scikit-learn goes no further either.

    >>> line_search(Sums(gradient=-1, hessian=0.5))
    2.0
    """
    return leaf_weight(sums, Penalty())


def first_order_tree(
    rows: Sequence[Row], gradients: Sequence[Sums], params: Parameters, min_samples_leaf: int
) -> Node:
    """Fit a regression tree to −g, then search for each leaf's own step."""
    tree = regression_tree(rows, [-pair.gradient for pair in gradients], params, min_samples_leaf)
    for leaf in leaves(tree):
        members = [i for i, row in enumerate(rows) if find_leaf(tree, row) is leaf]
        leaf.weight = line_search(total(gradients[i] for i in members))
        leaf.value = shrink(leaf.weight, params.eta)
    return tree


def gradient_boosting(
    rows: Sequence[Row],
    labels: Sequence[float],
    *,
    objective: str = "reg:squarederror",
    n_estimators: int = 100,
    learning_rate: float = 0.1,
    max_depth: int = 3,
    min_samples_leaf: int = 1,
) -> Model:
    """Boost regression trees, under squared error or "binary:logistic".

    Each round here halves what is left of the error:

    >>> gradient_boosting([[0], [1]], [0, 8], n_estimators=2, learning_rate=0.5).predict([[0], [1]])
    [1.0, 7.0]
    """
    data, params = read_problem(rows, labels, objective, eta=learning_rate, max_depth=max_depth)
    least = read_integer("min_samples_leaf", min_samples_leaf, 1)
    return boost(
        data, params, n_estimators, lambda g: first_order_tree(data.rows, g, params, least)
    )
