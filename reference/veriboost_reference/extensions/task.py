"""The task of a node under categories and constraints. Without them it acts as the textbook's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..method.objective import Candidate, Sums, total
from ..method.splits import Task, histogram
from ..method.tree import Split
from .categories import NO_THRESHOLD, CategorySplit, Partition, one_against_rest, runs
from .constraints import Bounds, Fit, divide_bounds, in_order, may_interact
from .dialect import Dialect
from .parameters import ExtendedParameters


@dataclass(frozen=True)
class ExtendedTask(Task):
    """A task that knows about categories, and remembers what the splits above a node forbid."""

    params: ExtendedParameters
    rules: Dialect = field(default_factory=Dialect)
    above: frozenset[int] = frozenset()  # the features on the path from the root
    own_bounds: Bounds = field(default_factory=Bounds)  # on this node's weight
    bounds: Bounds = field(default_factory=Bounds)  # on its children's

    def sums(self, members: Sequence[int]) -> Sums:
        """Return G and H for some rows."""
        return total(self.gradients[i] for i in members)

    def weight(self, sums: Sums) -> float:
        """Return w*, held within the node's bounds."""
        return self.own_bounds.clamp(super().weight(sums))

    def candidates(self, members: Sequence[int], feature: int) -> Iterator[Candidate]:
        """Yield the splits on one feature that the constraints allow."""
        if not self.may_use(feature):
            return iter(())
        if feature in self.params.categorical_features:
            found = self.category_candidates(members, feature, self.category_keys(members, feature))
        else:
            found = super().candidates(members, feature)
        directions = self.params.monotone_constraints
        if any(directions) or (directions and self.rules.zero_constraints_count):
            bounded = self.within_bounds(found, self.sums(members))
            return (each for each in bounded if self.leaves_are_in_order(each.split, members))
        return found

    def below(self, split: Split, *sides: Sequence[int]) -> Sequence[Task]:
        """Return the task on each side of a split, with its path and its bounds."""
        weights = [self.child_fit(self.sums(side))[1] for side in sides]
        middle = self.rules.weight_between(*weights)
        return [
            replace(self, above=self.above | {split.feature}, own_bounds=self.bounds, bounds=bounds)
            for bounds in divide_bounds(self.bounds, self.direction(split.feature), middle)
        ]

    # Categories

    def category_bins(self, members: Sequence[int], feature: int) -> list[Sums]:
        """Return G and H for each category of a feature."""
        assert self.edges is not None, "categories need bins, which the exact method lacks"
        codes = [self.rows[i][feature] for i in members]
        groups = histogram(codes, [self.gradients[i] for i in members])
        return [groups.get(code, Sums()) for code in self.edges[feature][:-1]]

    def category_keys(self, members: Sequence[int], feature: int) -> list[float]:
        """Return the numbers by which a feature's categories are sorted."""
        bins = self.category_bins(members, feature)
        return [self.rules.category_key(sums, self.params) for sums in bins]

    def category_candidates(
        self, members: Sequence[int], feature: int, keys: Sequence[float]
    ) -> Iterator[Candidate]:
        """Yield the ways to part a node's rows by one categorical feature."""
        bins, parent = self.category_bins(members, feature), self.sums(members)
        for codes, default_left, right in self.partitions(bins, parent, keys):
            split = CategorySplit(feature, NO_THRESHOLD, default_left, frozenset(codes))
            left = parent - right
            gain = self.rules.split_gain(left, right, parent, self.params)
            yield Candidate(split, left, right, gain)

    def partitions(
        self, bins: Sequence[Sums], parent: Sums, keys: Sequence[float]
    ) -> Iterator[Partition]:
        """Try a few categories one by one, and many in sorted runs."""
        if len(bins) < self.params.max_cat_to_onehot:
            return one_against_rest(bins, parent)
        order = sorted(range(len(bins)), key=lambda code: keys[code])
        return runs(order, bins, parent, self.params.max_cat_threshold)

    # Constraints

    def may_use(self, feature: int) -> bool:
        """Say whether the interaction constraints open a feature to this node."""
        if self.params.interaction_constraints is None:
            return True
        is_exact_root = self.params.tree_method == "exact" and not self.above
        if is_exact_root and self.rules.root_features_limited_by_rows:
            return feature < len(self.rows)
        return may_interact(feature, self.above, self.params.interaction_constraints)

    def direction(self, feature: int) -> int:
        """Return a feature's monotone constraint. Those past the end of the list are free."""
        directions = self.params.monotone_constraints
        return directions[feature] if feature < len(directions) else 0

    def child_fit(self, sums: Sums) -> Fit:
        """Return a child's sums, with the weight that it would get."""
        return sums, self.bounds.clamp(super().weight(sums))

    def within_bounds(self, found: Iterator[Candidate], sums: Sums) -> Iterator[Candidate]:
        """Drop the candidates that are out of order, and value the rest at clamped weights."""
        parent = sums, self.weight(sums)
        for candidate in found:
            left, right = self.child_fit(candidate.left), self.child_fit(candidate.right)
            if in_order(self.direction(candidate.split.feature), left[1], right[1]):
                gain = self.rules.bounded_gain(left, right, parent, self.params)
                yield replace(candidate, gain=gain)

    def leaves_are_in_order(self, split: Split, members: Sequence[int]) -> bool:
        """Say whether a split of bins is still in order once each side's rows are added up afresh.

        A scan finds one side by subtraction, and rounding can leave nothing true of a light side.
        """
        direction = self.direction(split.feature)
        if direction == 0 or self.edges is None:
            return True
        left = total(self.gradients[i] for i in members if split.goes_left(self.rows[i]))
        right = total(self.gradients[i] for i in members if not split.goes_left(self.rows[i]))
        return in_order(direction, self.child_fit(left)[1], self.child_fit(right)[1])
