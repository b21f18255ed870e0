"""What the relatives share: a greedy grower and a boosting loop, each with its rules left open."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from ..booster import new_term
from ..extensions.ensemble import Ensemble
from ..inputs.params import read_choice, read_integer, read_parameters
from ..inputs.tables import read_dataset, read_list
from ..method.data import Dataset, Row
from ..method.growing import Leaf, Proposal, new_leaf, split_leaf, within
from ..method.objective import Sums
from ..method.splits import Task
from ..method.tree import Node
from ..model import Model, starting_margins
from ..objectives.registry import find_objective
from ..parameters import Parameters

Choose = Callable[[Sequence[Proposal]], Proposal | None]


def highest_gain(proposals: Sequence[Proposal]) -> Proposal | None:
    """Take the first of the best. Each library breaks ties in a way of its own."""
    return max(proposals, key=lambda proposal: proposal[1].gain, default=None)


def grow(task: Task, propose: Callable[[Leaf], list[Proposal]], choose: Choose) -> Node:
    """Make one split at a time, chosen from all that any leaf proposes."""
    params = task.params
    root = new_leaf(task, range(len(task.rows)), node_id=0, depth=0)
    proposals, num_leaves = propose(root), 1
    while within(num_leaves, params.max_leaves) and (chosen := choose(proposals)):
        leaf, candidate = chosen
        proposals = [proposal for proposal in proposals if proposal[0] is not leaf]
        for child in split_leaf(leaf, candidate, left_id=2 * num_leaves - 1):
            if within(child.depth, params.max_depth):
                proposals += propose(child)
        num_leaves += 1
    return root.node


def boost(
    data: Dataset, params: Parameters, n_estimators: int, fit: Callable[[list[Sums]], Node | None]
) -> Model:
    """Start from the best constant, and add a tree each round until `fit` finds none."""
    objective = find_objective(params)
    model = Model(params, data.num_feature, objective.intercept(data))
    margins = starting_margins(model.base_score, None, len(data.rows), params)
    for _ in range(read_integer("n_estimators", n_estimators, 0)):
        tree = fit(objective.gradients(margins, data)[0])
        if tree is None:
            break
        model.rounds.append([new_term(tree, 0, params)])
        margins = Ensemble(model.rounds[-1:]).added_to(margins, data.rows, params.dialect)
    return model


def read_problem(
    rows: Sequence[Row], labels: Sequence[float], objective: str, **params: Any
) -> tuple[Dataset, Parameters]:
    """Check the input, and put it in the numbers of the "paper" dialect."""
    read_choice("objective", objective, ["reg:squarederror", "binary:logistic"])
    labels = read_list("labels", labels)
    in_fractions = any(isinstance(label, Fraction) for label in labels)
    settings = read_parameters({"dialect": "paper", "objective": objective} | params, in_fractions)
    return read_dataset(Dataset(rows, labels), settings), settings
