"""Leaf-wise histogram boosting, as in LightGBM.

Its leaf weight and gain are XGBoost's. It always splits the best leaf next, limits the number of
leaves rather than the depth, and asks for rows as well as hessian in each leaf.

The bins here are the paper's quantiles. LightGBM places its own a little differently.
"""

import math
from collections import Counter
from collections.abc import Sequence

from ..inputs.params import read_integer, read_real
from ..method.boosting import bin_rows, sketch_columns
from ..method.data import Row, column, is_missing
from ..method.growing import Leaf, Proposal
from ..method.objective import Candidate, Sums, total
from ..method.splits import Task, candidates
from ..method.tree import Node
from ..model import Model
from .common import Choose, boost, grow, highest_gain, read_problem


def bin_names(values: Sequence[float]) -> list[float | None]:
    """Give the missing values a bin of their own."""
    return [None if is_missing(value) else value for value in values]


def estimated_rows(task: Task, leaf: Leaf, candidate: Candidate) -> tuple[int, int]:
    """Guess the rows on each side from their hessians, since a histogram holds no counts.

    One side is rounded bin by bin and the other gets the rest. Under squared error it is exact.
    """
    split, count = candidate.split, len(leaf.members)
    bins = bin_names(column(task.rows, split.feature))
    lopsided = max(Counter(bins).values()) / len(bins) >= 0.7  # stored sparsely by LightGBM
    counts_left = lopsided and not split.default_left
    side = [i for i in leaf.members if split.goes_left(task.rows[i]) == counts_left]
    rows_per_hessian = count / (candidate.left + candidate.right).hessian
    by_bin = [total(task.gradients[i] for i in side if bins[i] == name) for name in set(bins)]
    guess = sum(int(sums.hessian * rows_per_hessian + 0.5) for sums in by_bin)
    return (guess, count - guess) if counts_left else (count - guess, guess)


def allowed_splits(task: Task, leaf: Leaf, feature: int, min_child_samples: int) -> list[Candidate]:
    """List the splits that leave enough on both sides. A complete column is scanned one way."""
    complete = not any(is_missing(value) for value in column(task.rows, feature))
    return [
        candidate
        for candidate in candidates(task, leaf.members, feature)
        if (candidate.split.default_left or not complete)
        and task.rules.allows_child(candidate.left, task.params)
        and task.rules.allows_child(candidate.right, task.params)
        and min(estimated_rows(task, leaf, candidate)) >= min_child_samples
    ]


def best_if_it_pays(proposals: Sequence[Proposal]) -> Proposal | None:
    """Take the best proposal, unless it gains nothing."""
    return highest_gain([proposal for proposal in proposals if proposal[1].gain > 0])


def leaf_wise_tree(task: Task, min_child_samples: int, choose: Choose = best_if_it_pays) -> Node:
    """Split the best leaf, again and again. A feature of no use to a node is not tried below it."""
    # For each row, the features that are still of use in its leaf.
    features = {i: list(range(len(row))) for i, row in enumerate(task.rows)}

    def propose(leaf: Leaf) -> list[Proposal]:
        proposals = [
            (leaf, candidate)
            for feature in features[leaf.members[0]]
            for candidate in allowed_splits(task, leaf, feature, min_child_samples)
            if candidate.gain >= 0
        ]
        useful = sorted({candidate.split.feature for _, candidate in proposals})
        features.update(dict.fromkeys(leaf.members, useful))
        return proposals

    return grow(task, propose, choose)


def leaf_wise_boosting(
    rows: Sequence[Row],
    labels: Sequence[float],
    *,
    objective: str = "reg:squarederror",
    n_estimators: int = 100,
    learning_rate: float = 0.1,
    num_leaves: int = 31,
    max_depth: int = 0,
    max_bin: int = 255,
    min_child_samples: int = 20,
    min_child_weight: float = 1e-3,
    min_split_gain: float = 0,
    reg_lambda: float = 0,
    reg_alpha: float = 0,
) -> Model:
    """Boost leaf-wise trees, under squared error or "binary:logistic", until one cannot split.

    With three leaves to spend, the second split goes where it gains more:

    >>> rows, labels = [[0], [1], [2], [3]], [0, 2, 20, 30]
    >>> options = {"n_estimators": 1, "learning_rate": 1, "min_child_samples": 1}
    >>> leaf_wise_boosting(rows, labels, num_leaves=3, **options).predict(rows)
    [1.0, 1.0, 20.0, 30.0]
    """
    data, params = read_problem(
        rows,
        labels,
        objective,
        eta=learning_rate,
        max_leaves=read_integer("num_leaves", num_leaves, 2),
        max_depth=max_depth,
        max_bin=max_bin,
        min_child_weight=min_child_weight,
        gamma=read_real("min_split_gain", min_split_gain, float, 0, math.inf) / 2,  # it has no ½
        reg_lambda=reg_lambda,
        reg_alpha=reg_alpha,
    )
    least = read_integer("min_child_samples", min_child_samples, 0)
    edges = sketch_columns(data, data.weights, params)
    binned = bin_rows(data.rows, edges)

    def fit(gradients: list[Sums]) -> Node | None:
        tree = leaf_wise_tree(Task(binned, gradients, edges, params, params.dialect), least)
        return tree if tree.split else None

    return boost(data, params, n_estimators, fit)
