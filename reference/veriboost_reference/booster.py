"""One round of boosting as xgboost runs it: `method.boosting.train`, with everything switched on.

Beyond the textbook's loop it has several outputs, several trees for each, bins that last from tree
to tree, and margins that are kept from round to round, because each addition to them is rounded.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .extensions import order_free
from .extensions.categories import category_edges
from .extensions.dialect import Dialect
from .extensions.task import ExtendedTask
from .method.boosting import Edges, bin_rows, sketch_weights
from .method.data import Dataset, Row, column
from .method.growing import grow_tree
from .method.objective import Sums
from .method.sampling import TreeColumns
from .method.sketch import WeightedValue, present
from .method.tree import Node, tree_output
from .objectives.base import Table
from .objectives.registry import find_objective
from .parameters import Parameters
from .releases.cuts import outer_edges

Round = list[list[Node]]  # for each output, its `num_parallel_tree` trees


def add_forest(margin: float, trees: Sequence[Node], row: Row, dialect: Dialect) -> float:
    """Return ŷ + Σ η·f(x), rounded after each tree."""
    for tree in trees:
        margin = dialect.rounded(margin + tree_output(tree, row))
    return margin


def add_round(
    margins: Table, grown: Round, rows: Sequence[Row], dialect: Dialect
) -> list[list[float]]:
    """Return the margins of every row and output after one more round."""
    return [
        [
            add_forest(margin, trees, row, dialect)
            for margin, trees in zip(before, grown, strict=True)
        ]
        for before, row in zip(margins, rows, strict=True)
    ]


class Booster:
    """What lasts from tree to tree in a training run: the margins, the bins and the sampler."""

    def __init__(self, data: Dataset, params: Parameters) -> None:
        self.data = data
        self.params = params
        self.dialect = params.dialect
        self.sampler = self.dialect.sampler(params)
        self.objective = find_objective(params, self.sampler)
        self.margins: list[list[float]] = []  # by row, then by output; the caller starts them off
        self.edges: Edges | None = None
        self.rows = data.rows  # as the trees see them: binned, once there are bins

    def boost(self, round_: int) -> Round:
        """Take all the gradients first, then grow each output's trees and add them."""
        self.sampler.start_round(round_)
        grown = []
        for output, gradients in enumerate(self.objective.gradients(self.margins, self.data)):
            grown.append(self.fit_forest(gradients))
            self.update_margins(output, grown[-1])
        return grown

    def fit_forest(self, gradients: Sequence[Sums]) -> list[Node]:
        """Grow `num_parallel_tree` trees, usually one, which share the learning rate."""
        eta = self.dialect.rounded(self.params.eta / self.params.num_parallel_tree)
        params, trees = replace(self.params, eta=eta), []
        for members, columns in self.samples(gradients):
            self.update_bins(gradients, members)
            task = ExtendedTask(self.rows, gradients, self.edges, params, self.dialect)
            trees.append(grow_tree(task, members, columns))
        return trees

    def samples(self, gradients: Sequence[Sums]) -> Iterator[tuple[list[int], TreeColumns]]:
        """Yield the rows and the columns of each tree.

        The exact method leaves out the rows of negative hessian, which rounding can give to Cox.
        """
        is_exact = self.params.tree_method == "exact"
        usable = [i for i, pair in enumerate(gradients) if not (is_exact and pair.hessian < 0)]
        for drawn, columns in self.sampler.forest(len(usable), self.data.num_feature):
            yield [usable[i] for i in drawn], columns

    def update_margins(self, output: int, trees: Sequence[Node]) -> None:
        """Move the margin of every row, sampled or not."""
        rows = self.data.rows if self.dialect.repredicts(self.data, self.params) else self.rows
        for margins, row in zip(self.margins, rows, strict=True):
            margins[output] = add_forest(margins[output], trees, row, self.dialect)

    # Bins

    @property
    def sketches_every_tree(self) -> bool:
        """Whether the bins follow the hessians as these change. Under hist they never do."""
        return self.params.tree_method == "approx" and not self.objective.sketches_once

    def update_bins(self, gradients: Sequence[Sums], members: Sequence[int]) -> None:
        """Bin the table before the first tree, and under approx again before each."""
        if self.params.tree_method != "exact" and (self.edges is None or self.sketches_every_tree):
            weights = self.sketch_weights(gradients, members)
            self.edges = [self.feature_edges(j, weights) for j in range(self.data.num_feature)]
            self.rows = bin_rows(self.data.rows, self.edges)

    def sketch_weights(self, gradients: Sequence[Sums], members: Sequence[int]) -> Sequence[float]:
        """Return how much each row counts when the bins are made."""
        data = self.data
        if self.objective.labels == "ranking":
            data = replace(data, sample_weight=self.dialect.query_sketch_weights(data))
        rows = zip(gradients, data.weights, strict=True)
        hessians = [self.dialect.sketch_weight(pair.hessian, weight) for pair, weight in rows]
        return sketch_weights(data, hessians, members, self.params)

    def feature_edges(self, feature: int, weights: Sequence[float]) -> list[float]:
        """Return the edges of one feature's bins."""
        values = column(self.data.rows, feature)
        if feature in self.params.categorical_features:
            return category_edges(values)
        return self.sketch(present(values, weights))

    def sketch(self, values: Sequence[WeightedValue]) -> list[float]:
        """Return edges at the weighted quantiles of a column."""
        if self.sketches_every_tree:
            return self.dialect.sorted_edges(values, self.params.max_bin)
        return self.dialect.streaming_edges(values, self.params.max_bin)


class OrderFreeBooster(Booster):
    """The booster of `order_free`, whose sums are exact and whose cuts are the true quantiles."""

    def fit_forest(self, gradients: Sequence[Sums]) -> list[Node]:
        return super().fit_forest(order_free.gradients_on_grid(gradients))

    def sketch_weights(self, gradients: Sequence[Sums], members: Sequence[int]) -> Sequence[float]:
        return order_free.in_steps(super().sketch_weights(gradients, members))

    def sketch(self, values: Sequence[WeightedValue]) -> list[float]:
        """Put the outer edges around every value, even one of no weight."""
        lower, upper = outer_edges(max((value for value, _ in values), default=0))
        return [lower, *order_free.true_quantiles(values, self.params.max_bin), upper]
