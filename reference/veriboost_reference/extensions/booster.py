"""Where the extensions meet the method. With none in use, these classes act as their bases do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..method.boosting import Booster, Edges, Round
from ..method.data import Dataset, column
from ..method.objective import Sums, total
from ..method.sampling import TreeColumns
from ..method.splits import Candidate, Task
from ..method.tree import Split
from ..parameters import Parameters
from .categories import category_candidates, category_edges
from .constraints import Bounds, Fit, divide_bounds, in_order, may_interact
from .ranking import queries
from .sampling import ExtendedSampler


@dataclass(frozen=True)
class ExtendedTask(Task):
    """A task that knows about categories, and remembers what the splits above a node forbid."""

    above: frozenset[int] = frozenset()  # the features on the path from the root
    own_bounds: Bounds = field(default_factory=Bounds)  # on this node's weight
    bounds: Bounds = field(default_factory=Bounds)  # on its children's

    def weight(self, sums: Sums) -> float:
        return self.own_bounds.clamp(super().weight(sums))

    def child_fit(self, sums: Sums) -> Fit:
        return sums, self.bounds.clamp(super().weight(sums))

    def direction(self, feature: int) -> int:
        """Return a feature's monotone constraint. Those past the end of the list are free."""
        directions = self.params.monotone_constraints
        return directions[feature] if feature < len(directions) else 0

    def may_use(self, feature: int) -> bool:
        """Apply the interaction constraints, which should leave the root free.

        Under exact, xgboost 3.2 and 3.4 open to the root one feature for each row of the table.
        """
        params = self.params
        if params.interaction_constraints is None:
            return True
        miscounts = params.tree_method == "exact" and params.dialect.counts_rows_as_features
        if miscounts and not self.above:
            return feature < len(self.rows)
        return may_interact(feature, self.above, params.interaction_constraints)

    def candidates(self, members: Sequence[int], feature: int) -> Iterator[Candidate]:
        params = self.params
        if not self.may_use(feature):
            return iter(())
        if feature in params.categorical_features:
            found = category_candidates(self, members, feature)
        else:
            found = super().candidates(members, feature)
        if params.dialect.constrains(params.monotone_constraints):
            return self.within_bounds(found, total(self.gradients[i] for i in members))
        return found

    def within_bounds(self, found: Iterator[Candidate], sums: Sums) -> Iterator[Candidate]:
        """Drop the candidates that are out of order, and value the rest at clamped weights."""
        parent = sums, self.weight(sums)
        for candidate in found:
            left, right = self.child_fit(candidate.left), self.child_fit(candidate.right)
            if in_order(self.direction(candidate.split.feature), left[1], right[1]):
                gain = self.params.dialect.bounded_gain(left, right, parent, self.params)
                yield replace(candidate, gain=gain)

    def below(self, split: Split, *sides: Sequence[int]) -> Sequence[Task]:
        weights = [self.child_fit(total(self.gradients[i] for i in side))[1] for side in sides]
        middle = self.params.dialect.weight_between(*weights)
        return [
            replace(self, above=self.above | {split.feature}, own_bounds=self.bounds, bounds=bounds)
            for bounds in divide_bounds(self.bounds, self.direction(split.feature), middle)
        ]


class ExtendedBooster(Booster):
    sampler: ExtendedSampler
    task_type = ExtendedTask

    def __init__(self, data: Dataset, params: Parameters) -> None:
        """Leave `margins` to the caller, as the intercept may need this booster's sampler."""
        super().__init__(data, [], params)
        self.round = 0
        self.params = replace(params, pair_seed=self.pair_seed)

    def pair_seed(self) -> int:
        """Draw the seed of a round's ranking pairs, from the same stream as its samples."""
        return self.sampler.pair_seed(self.round, len(queries(self.data)))

    def boost(self, round_: int) -> Round:
        self.round = round_
        return super().boost(round_)

    def samples(self, gradients: Sequence[Sums]) -> Iterator[tuple[list[int], TreeColumns]]:
        """Under exact, leave out the rows of negative hessian, which rounding can give to Cox."""
        exact = self.params.tree_method == "exact"
        usable = [i for i, pair in enumerate(gradients) if not (exact and pair.hessian < 0)]
        for drawn, columns in self.sampler.forest(len(usable), self.data.num_feature):
            yield [usable[i] for i in drawn], columns

    def sketch(self, data: Dataset, gradients: Sequence[Sums], members: Sequence[int]) -> Edges:
        if self.params.loss.task == "ranking":
            data = replace(data, sample_weight=self.params.dialect.query_sketch_weights(data))
        edges = super().sketch(data, gradients, members)
        for feature in self.params.categorical_features:
            edges[feature] = category_edges(column(data.rows, feature))
        return edges
