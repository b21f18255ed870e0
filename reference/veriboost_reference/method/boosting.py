"""Boosting: each round fits new trees to the gradients of the model so far.

    ŷ = intercept + Σ η·f(x)

A model has one output for each class, or just one. Each output has its own margin and trees.
"""

from collections.abc import Iterator, Sequence

from ..parameters import Parameters
from .data import Dataset, Row, column
from .growing import grow_tree
from .objective import Sums
from .sampling import Sampler, TreeColumns
from .sketch import bin_value, present
from .splits import Task
from .tree import Node, tree_output

Round = list[list[Node]]  # for each output, its `num_parallel_tree` trees
Edges = list[list[float]]  # for each feature, the edges of its bins


def add_trees(margin: float, trees: Sequence[Node], row: Row, params: Parameters) -> float:
    """Return ŷ + Σ η·f(x): the additive model (equation 1).

    >>> from veriboost_reference.dialects import PAPER
    >>> add_trees(200, trees=[Node(-80), Node(20)], row=[60], params=Parameters(PAPER))
    140
    """
    for tree in trees:
        margin = params.dialect.rounded(margin + tree_output(tree, row))
    return margin


def add_round(
    margins: Sequence[Sequence[float]], grown: Round, rows: Sequence[Row], params: Parameters
) -> list[list[float]]:
    """Return the margins of every row and output after one more round."""
    return [
        [add_trees(margin, trees, row, params) for margin, trees in zip(before, grown, strict=True)]
        for before, row in zip(margins, rows, strict=True)
    ]


def sketch_columns(data: Dataset, weights: Sequence[float], params: Parameters) -> Edges:
    """Bin every feature at its weighted quantiles."""
    dialect = params.dialect
    sketch = dialect.sorted_edges if sketches_every_tree(params) else dialect.streaming_edges
    return [
        sketch(present(column(data.rows, feature), weights), params.max_bin)
        for feature in range(data.num_feature)
    ]


def sketches_every_tree(params: Parameters) -> bool:
    """Say whether the bins follow the hessians as these change. Under hist they never do."""
    return params.tree_method == "approx" and not params.loss.sketches_once


def sketch_weights(
    data: Dataset, gradients: Sequence[Sums], members: Sequence[int], params: Parameters
) -> Sequence[float]:
    """Weigh rows by their sample weight under hist, and by their hessian under approx."""
    if params.tree_method == "hist":
        return data.weights
    sampled = set(members)
    return [
        params.dialect.sketch_weight(pair.hessian, weight) if i in sampled else 0
        for i, (pair, weight) in enumerate(zip(gradients, data.weights, strict=True))
    ]


def bin_rows(rows: Sequence[Row], edges: Edges) -> list[Row]:
    """Replace every value by its bin.

    >>> bin_rows([[55, 7], [95, 8]], edges=[[0, 60, 200], [0, 8, 9]])
    [[0, 0], [60, 8]]
    """
    return [[bin_value(*pair) for pair in zip(row, edges, strict=True)] for row in rows]


class Booster:
    """What lasts from tree to tree in a training run: the margins, the bins and the sampler."""

    task_type = Task  # `extensions` put a refined one in its place

    def __init__(self, data: Dataset, margins: list[list[float]], params: Parameters) -> None:
        self.data = data
        self.margins = margins  # by row, then by output
        self.params = params
        self.sampler: Sampler = params.dialect.sampler(params)
        self.edges: Edges | None = None
        self.rows = data.rows  # as the trees see them: binned, once there are bins

    def boost(self, round_: int) -> Round:
        """Take all the gradients first, then grow each output's trees and add them."""
        self.sampler.start_round(round_)
        gradients = self.params.loss.gradients(self.margins, self.data, self.params)
        grown = []
        for output in range(self.params.num_output):
            trees = self.fit_forest([row[output] for row in gradients])
            self.update_margins(output, trees)
            grown.append(trees)
        return grown

    def fit_forest(self, gradients: Sequence[Sums]) -> list[Node]:
        """Grow `num_parallel_tree` trees, usually one, from the same gradients."""
        trees = []
        for members, columns in self.samples(gradients):
            self.update_bins(gradients, members)
            task = self.task_type(self.rows, gradients, self.edges, self.params)
            trees.append(grow_tree(task, members, columns))
        return trees

    def samples(self, gradients: Sequence[Sums]) -> Iterator[tuple[list[int], TreeColumns]]:
        """Yield the rows and the columns of each tree."""
        return self.sampler.forest(len(gradients), self.data.num_feature)

    def sketch(self, data: Dataset, gradients: Sequence[Sums], members: Sequence[int]) -> Edges:
        """Return the edges of the bins for the next tree."""
        weights = sketch_weights(data, gradients, members, self.params)
        return sketch_columns(data, weights, self.params)

    def update_bins(self, gradients: Sequence[Sums], members: Sequence[int]) -> None:
        """Bin the table before the first tree, and under approx again before each."""
        data, params = self.data, self.params
        if params.tree_method != "exact" and (self.edges is None or sketches_every_tree(params)):
            self.edges = self.sketch(data, gradients, members)
            self.rows = bin_rows(data.rows, self.edges)

    def update_margins(self, output: int, trees: Sequence[Node]) -> None:
        """Move every row, sampled or not.

        Routing rows by their bins, as in the tree's growth, or by their values differs only for
        a row beyond the outer edges, which the paper puts at infinity.
        """
        by_bin = self.params.dialect.routes_by_bin(self.data, self.params)
        rows = self.rows if by_bin else self.data.rows
        for margins, row in zip(self.margins, rows, strict=True):
            margins[output] = add_trees(margins[output], trees, row, self.params)
