"""Boosting: each round fits one more tree to the gradients of the model so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .data import Dataset, Row, column, weighted_mean
from .growing import grow_tree
from .losses import Derivatives, log_loss_derivatives, logit, squared_error_derivatives
from .objective import Sums, weighted
from .parameters import TreeParameters
from .sampling import Sampler, TreeColumns
from .sketch import bin_edges, bin_value, present
from .splits import Task
from .tree import Node, tree_output

Edges = list[list[float]]  # for each feature, the edges of its bins


@dataclass(frozen=True)
class Loss:
    """What boosting needs to know about a loss."""

    derivatives: Callable[[float, float], Derivatives]  # from a label and a margin
    link: Callable[[float], float]  # from a prediction to its margin


SQUARED_ERROR = Loss(squared_error_derivatives, link=float)
LOG_LOSS = Loss(log_loss_derivatives, link=logit)


def add_trees(margin: float, trees: Sequence[Node], row: Row) -> float:
    """Return ŷ + Σ η·f(x): the additive model (equation 1).

    >>> add_trees(200, trees=[Node(-80), Node(20)], row=[60])
    140
    """
    for tree in trees:
        margin += tree_output(tree, row)
    return margin


@dataclass(frozen=True)
class Ensemble:
    """A model: a constant margin to start from, and the trees that correct it."""

    intercept: float
    trees: list[Node] = field(default_factory=list)

    def margin(self, row: Row) -> float:
        """Return ŷ for one row."""
        return add_trees(self.intercept, self.trees, row)


def sketch_weights(
    data: Dataset, hessians: Sequence[float], members: Sequence[int], params: TreeParameters
) -> Sequence[float]:
    """Return how much each row counts when the bins are made.

    Under approx the sampled rows count by their hessian, so the bins move from tree to tree. Under
    hist all rows count by their sample weight, so a fast implementation need only bin them once.
    """
    if params.tree_method == "hist":
        return data.weights
    sampled = set(members)
    return [hessian if i in sampled else 0 for i, hessian in enumerate(hessians)]


def sketch_columns(data: Dataset, weights: Sequence[float], params: TreeParameters) -> Edges:
    """Return the edges of every feature's bins, at its weighted quantiles."""
    columns = [column(data.rows, feature) for feature in range(data.num_feature)]
    return [bin_edges(present(values, weights), params.max_bin) for values in columns]


def bin_rows(rows: Sequence[Row], edges: Edges) -> list[Row]:
    """Replace every value by its bin.

    >>> bin_rows([[55, 7], [95, 8]], edges=[[0, 60, 200], [0, 8, 9]])
    [[0, 0], [60, 8]]
    """
    return [[bin_value(*pair) for pair in zip(row, edges, strict=True)] for row in rows]


def fit_tree(
    data: Dataset, gradients: Sequence[Sums], sampler: Sampler, params: TreeParameters
) -> Node:
    """Draw a sample, bin the table unless the method is exact, and grow one tree."""
    members, features = sampler.start_tree(len(data.rows), data.num_feature)
    if params.tree_method == "exact":
        task = Task(data.rows, gradients, None, params)
    else:
        weights = sketch_weights(data, [pair.hessian for pair in gradients], members, params)
        edges = sketch_columns(data, weights, params)
        task = Task(bin_rows(data.rows, edges), gradients, edges, params)
    return grow_tree(task, members, TreeColumns(sampler, features))


def train(
    data: Dataset, rounds: int, params: TreeParameters, loss: Loss = SQUARED_ERROR
) -> Ensemble:
    """Start from the best constant, and fit each tree to what the model so far gets wrong.

    Four houses cost 200 on average. One split finds that the two small ones cost 80 less:

    >>> houses = Dataset(rows=[[50], [60], [90], [100]], labels=[100, 140, 260, 300])
    >>> model = train(houses, rounds=1, params=TreeParameters(eta=1, reg_lambda=0, max_depth=1))
    >>> model.intercept, model.margin([55]), model.margin([95])
    (200.0, 120.0, 280.0)
    """
    model = Ensemble(intercept=loss.link(weighted_mean(data.labels, data.weights)))
    sampler = Sampler(params)
    for _ in range(rounds):
        gradients = [
            weighted(loss.derivatives(label, model.margin(row)), weight)
            for row, label, weight in zip(data.rows, data.labels, data.weights, strict=True)
        ]
        model.trees.append(fit_tree(data, gradients, sampler, params))
    return model
