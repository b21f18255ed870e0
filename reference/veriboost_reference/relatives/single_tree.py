"""One regression tree (CART), as in scikit-learn's `DecisionTreeRegressor`.

It is a single round of XGBoost from a margin of 0, with λ = 0 and η = 1. Then g = −y and h = 1,
so the leaf weight −G/H is the mean label, and the gain is the fall in squared error.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..booster import new_term
from ..extensions.ensemble import Ensemble
from ..inputs.params import read_integer
from ..method.data import Row
from ..method.growing import Leaf, Proposal
from ..method.objective import Sums
from ..method.splits import Task, candidates
from ..method.tree import Node
from ..model import Model
from ..parameters import Parameters
from .common import Choose, grow, highest_gain, read_problem


def regression_tree(
    rows: Sequence[Row],
    targets: Sequence[float],
    params: Parameters,
    min_samples_leaf: int,
    choose: Choose = highest_gain,
) -> Node:
    """Split every leaf whose targets differ, even for no gain: nothing is charged for a leaf."""
    gradients = [Sums(-target, params.dialect.read(1)) for target in targets]
    task = Task(rows, gradients, None, replace(params, eta=1, reg_lambda=0), params.dialect)

    def propose(leaf: Leaf) -> list[Proposal]:
        if len({targets[i] for i in leaf.members}) == 1:
            return []
        return [
            (leaf, candidate)
            for feature in range(len(rows[0]))
            for candidate in candidates(task, leaf.members, feature)
            if min(candidate.left.hessian, candidate.right.hessian) >= min_samples_leaf
        ]

    return grow(task, propose, choose)


def cart(
    rows: Sequence[Row], labels: Sequence[float], *, max_depth: int = 0, min_samples_leaf: int = 1
) -> Model:
    """Fit one tree. A `max_depth` of 0 is no limit.

    >>> cart([[50], [60], [90], [100]], [100, 140, 260, 300], max_depth=1).predict([[55], [95]])
    [120.0, 280.0]
    """
    data, params = read_problem(rows, labels, "reg:squarederror", max_depth=max_depth)
    least = read_integer("min_samples_leaf", min_samples_leaf, 1)
    tree = regression_tree(data.rows, data.labels, params, least)
    return Model(params, data.num_feature, [0], Ensemble([[new_term(tree, 0, params)]]))
