"""One round of boosting as xgboost runs it: `method.boosting.train`, with everything switched on.

Beyond the textbook's loop it has several outputs, several trees for each, bins that last from tree
to tree, and margins that are kept from round to round, because each addition to them is rounded.
A round may leave earlier trees out, and may take its trees from an earlier model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from .extensions import dropout, gradient_sampling, order_free, projection
from .extensions.categories import category_edges
from .extensions.ensemble import Ensemble, Round, Term, VectorNode
from .extensions.task import ExtendedTask
from .extensions.updating import updated
from .extensions.vector_leaves import joined, with_vectors
from .method.boosting import Edges, bin_rows, sketch_weights
from .method.data import Dataset, Row, column
from .method.growing import grow_tree
from .method.objective import Sums
from .method.sampling import TreeColumns
from .method.sketch import WeightedValue, present
from .method.tree import Node, leaves
from .objectives.base import Table
from .objectives.registry import find_objective
from .parameters import Parameters
from .releases.cuts import outer_edges

Gradients = Sequence[Sequence[Sums]]  # by output, then by row


def new_term(tree: Node, output: int, params: Parameters) -> Term:
    """Return a tree that has just been grown, as a term of the model.

    Up to 3.4, hist and approx store η·w in place of a leaf's w, but not at a root of one value.
    """
    if not params.dialect.shrinks_base_weights or params.tree_method == "exact":
        return Term(tree, output)
    ids = frozenset(leaf.id for leaf in leaves(tree))
    return Term(tree, output, shrunk=ids if isinstance(tree, VectorNode) else ids - {tree.id})


class Booster:
    """What lasts from tree to tree in a training run: the model, margins, bins and sampler."""

    def __init__(self, data: Dataset, params: Parameters) -> None:
        self.data = data
        self.params = params
        self.dialect = params.dialect
        self.sampler = self.dialect.sampler(params)
        self.objective = find_objective(params, self.sampler)
        self.ensemble = Ensemble()
        self.to_update: Sequence[Round] = []
        self.starts: Table = []  # the margins before any tree
        self.margins: Table = []
        self.edges: Edges | None = None
        self.rows = data.rows  # as the trees see them: binned, once there are bins

    def start(self, starts: Table, earlier: Ensemble) -> None:
        """Take an earlier model's trees, if any: to go on from them, or to update them."""
        if self.params.process_type == "update":
            self.to_update = earlier.rounds
        else:
            self.ensemble.rounds += earlier.rounds
            self.ensemble.weights += earlier.weights
        self.starts = starts
        self.margins = self.ensemble.added_to(starts, self.data.rows, self.dialect)

    def boost(self, iteration: int) -> None:
        """Add one round to the model. `iteration` counts the rounds of this training run."""
        round_ = len(self.ensemble.rounds)
        self.sampler.start_round(iteration if self.dialect.reseeds_by_iteration else round_)
        if self.weighs_trees:
            self.boost_with_dropout()
        else:
            self.ensemble.rounds.append(self.fit_round())

    def gradients(self) -> Gradients:
        """Return g and h at the present margins."""
        return self.objective.gradients(self.margins, self.data)

    def fit_round(self) -> Round:
        """Take all the gradients first, then make the round's trees and add them."""
        gradients = self.gradients()
        if self.params.process_type == "update":
            return self.update_round(gradients)
        if self.params.has_vector_leaves:
            return self.add_forest(self.fit_vector_forest(gradients), output=0)
        forests = (self.add_forest(self.fit_forest(one), k) for k, one in enumerate(gradients))
        return [term for forest in forests for term in forest]

    def add_forest(self, trees: Sequence[Node], output: int) -> list[Term]:
        """Move the margins by new trees, while the bins are still those that they were grown on."""
        terms = [new_term(tree, output, self.params) for tree in trees]
        repredicts = self.dialect.repredicts(self.data, self.params)
        self.update_margins(terms, self.data.rows if repredicts else self.rows)
        return terms

    def update_margins(self, terms: list[Term], rows: Sequence[Row]) -> None:
        """Move the margins of every row, sampled or not."""
        self.margins = Ensemble([terms]).added_to(self.margins, rows, self.dialect)

    # Growing trees

    def task(self, gradients: Sequence[Sums], **changed: Any) -> ExtendedTask:
        """Return the task of one of `num_parallel_tree` trees, which share the learning rate."""
        eta = self.dialect.rounded(self.params.eta / self.params.num_parallel_tree)
        params = replace(self.params, eta=eta, **changed)
        return ExtendedTask(self.rows, gradients, self.edges, params, self.dialect)

    def fit_forest(self, gradients: Sequence[Sums]) -> list[Node]:
        """Grow `num_parallel_tree` trees, usually one, for one output."""
        chances = self.row_chances([gradients])
        gradients, trees = self.reweighted(gradients, chances), []
        for members, columns in self.samples(gradients, chances):
            self.update_bins(gradients, members)
            trees.append(grow_tree(self.task(gradients), members, columns))
        return trees

    def fit_vector_forest(self, gradients: Gradients) -> list[Node]:
        """Grow `num_parallel_tree` trees, each for all the outputs."""
        mixtures = self.mixtures(gradients)
        gamma = self.dialect.projected_gamma(self.params.gamma, len(mixtures), len(gradients))
        chances, trees = self.row_chances(mixtures), []
        for members, columns in self.samples(gradients[0], chances):
            self.update_bins(gradients[0], members)
            searched, fitted = (
                joined([self.task(self.reweighted(one, chances), gamma=gamma) for one in outputs])
                for outputs in (mixtures, gradients)
            )
            shape = grow_tree(searched, members, columns)
            trees.append(with_vectors(shape, members, searched, fitted))
        return trees

    def mixtures(self, gradients: Gradients) -> Gradients:
        """Return the gradients on which a vector tree looks for splits: usually just these."""
        ratio, num_output = self.params.multi_projection_ratio, len(gradients)
        count = projection.num_mixture(ratio, num_output, self.dialect)
        if count == num_output:
            return gradients
        basis = projection.random_basis(count, num_output, self.sampler.normals())
        return projection.projected(gradients, basis, self.dialect)

    # Samples

    def row_chances(self, gradients: Gradients) -> Sequence[float] | None:
        """Return each row's chance to be sampled, if it depends on the gradients."""
        if not self.params.samples_by_gradient:
            return None
        rows = list(zip(*gradients, strict=True))
        return gradient_sampling.keep_chances(rows, self.params.subsample, self.dialect)

    def reweighted(
        self, gradients: Sequence[Sums], chances: Sequence[float] | None
    ) -> Sequence[Sums]:
        """Make up for unequal chances. A uniform sample is taken as it is."""
        if chances is None:
            return gradients
        return gradient_sampling.reweighted(gradients, chances, self.dialect)

    def samples(
        self, gradients: Sequence[Sums], chances: Sequence[float] | None
    ) -> Iterator[tuple[list[int], TreeColumns]]:
        """Yield the rows and the columns of each tree.

        The exact method leaves out the rows of negative hessian, which rounding can give to Cox.
        """
        is_exact = self.params.tree_method == "exact"
        usable = [i for i, pair in enumerate(gradients) if not (is_exact and pair.hessian < 0)]
        self.sampler.row_chances = chances
        for drawn, columns in self.sampler.forest(len(usable), self.data.num_feature):
            yield [usable[i] for i in drawn], columns

    # Dropout

    @property
    def weighs_trees(self) -> bool:
        """Whether the rounds are DART's. Once a model's trees have weights, they always are."""
        if self.dialect.has_dart_booster:
            return self.params.is_dart_booster
        return self.params.asks_for_dropout or bool(self.ensemble.weights)

    def boost_with_dropout(self) -> None:
        """Fit a round to the model without some of its trees, and share the weight with those."""
        ensemble, params, dialect = self.ensemble, self.params, self.dialect
        weights, dropped = ensemble.tree_weights, []
        if weights or dialect.has_dart_booster:
            dropped = dropout.choose_dropped(weights, self.sampler, dialect)
        thinned = Ensemble(ensemble.rounds, dropout.scaled(weights, dropped, 0, dialect))
        self.margins = thinned.added_to(self.starts, self.data.rows, dialect)
        grown = self.fit_round()

        eta = dialect.rounded(params.eta / len(grown)) if dialect.has_dart_booster else params.eta
        factor, weight = dropout.normalisation(len(dropped), eta, params.normalize_type, dialect)
        ensemble.rounds.append(grown)
        ensemble.weights = dropout.scaled(weights, dropped, factor, dialect) + [weight] * len(grown)

    # Updating

    def update_round(self, gradients: Gradients) -> Round:
        """Update the earlier model's next round, on all the rows and without bins."""
        earlier = self.to_update[len(self.ensemble.rounds)]
        terms = [updated(term, self.task(gradients[term.output])) for term in earlier]
        self.update_margins(terms, self.data.rows)
        return terms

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

    def gradients(self) -> Gradients:
        return [order_free.gradients_on_grid(output) for output in super().gradients()]

    def sketch_weights(self, gradients: Sequence[Sums], members: Sequence[int]) -> Sequence[float]:
        return order_free.in_steps(super().sketch_weights(gradients, members))

    def sketch(self, values: Sequence[WeightedValue]) -> list[float]:
        """Put the outer edges around every value, even one of no weight."""
        lower, upper = outer_edges(max((value for value, _ in values), default=0))
        return [lower, *order_free.true_quantiles(values, self.params.max_bin), upper]
