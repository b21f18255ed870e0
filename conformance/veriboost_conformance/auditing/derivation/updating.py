"""The statistics of a tree that `refresh` or `prune` made of an earlier model's.

`refresh` derives each node's numbers anew and keeps the splits. `prune` turns weak splits into
leaves from the bottom up, going by the gains that the tree has at that moment.
"""

from dataclasses import dataclass

import numpy as np
from veriboost.probe import cached_property

from ...models import Tree
from ..rounded import PARSING, TINY, UNIT
from .split_kernels import Rules
from .statistics import Derived, TreeStatistics

ABSENT = -1


class Refreshed(TreeStatistics):
    """`TreeStatistics` with the scores of `refresh`."""

    @cached_property
    def rules(self) -> Rules:
        rules, dialect = TreeStatistics.rules.func(self), self.inputs.dialect
        # Such a release adds alpha·|w| to a clipped score, where twice that should be taken off.
        slips = dialect.clipped_score_omits_l1 and rules.max_step < np.inf
        return rules._replace(
            score_alpha=-rules.reg_alpha / 2 if slips else rules.reg_alpha,
            least_hessian=rules.min_child_weight * dialect.zeroes_light_nodes,
        )


@dataclass(eq=False)
class UpdatedStatistics(Refreshed):
    """What each node of an updated tree must store. A number that must not change has the bound 0.

    An override calls the plain function of its base: `super()` would cache the base's value.
    """

    @property
    def original(self) -> Tree:
        """The tree as it was before."""
        assert self.inputs.earlier is not None
        return self.inputs.earlier.trees[self.index]

    @property
    def refreshes(self) -> bool:
        return "refresh" in self.inputs.updaters

    @cached_property
    def origins(self) -> np.ndarray:
        """Each node's id in the `original`, or ABSENT where that has no node at the same place."""
        tree, original = self.tree, self.original
        origins = np.full(len(tree.left), ABSENT)
        origins[0] = 0
        for node in tree.splits.tolist():
            if origins[node] != ABSENT and not original.is_leaf(origins[node]):
                origins[tree.children[node]] = original.children[origins[node]]
        return origins

    def _unchanged(self, name: str) -> Derived:
        values = np.append(self.original.stored(name), np.nan)[self.origins]
        return Derived(values, np.zeros(len(values)))

    @cached_property
    def covers(self) -> Derived:
        return TreeStatistics.covers.func(self) if self.refreshes else self._unchanged("cover")

    @cached_property
    def gains(self) -> Derived:
        return TreeStatistics.gains.func(self) if self.refreshes else self._unchanged("gain")

    @cached_property
    def weights(self) -> Derived:
        return TreeStatistics.weights.func(self) if self.refreshes else self._unchanged("weight")

    @cached_property
    def values(self) -> Derived:
        """A leaf keeps its value unless it is refreshed. A new one is eta times its weight."""
        if self.refreshes and self.inputs.params["refresh_leaf"]:
            return TreeStatistics.values.func(self)
        shrunk = self.inputs.step * self._unchanged("weight").value
        early = shrunk, (2 * UNIT + PARSING) * np.abs(shrunk) + TINY
        found = np.where(self.was_pruned_early, early, TreeStatistics.values.func(self))
        return Derived(*np.where(self.was_a_leaf, self._unchanged("leaf"), found))

    @property
    def was_a_leaf(self) -> np.ndarray:
        return np.isin(self.origins, self.original.leaves)

    @property
    def was_pruned_early(self) -> np.ndarray:
        """Say of each node whether it was a leaf by the time of the first refresh, if any."""
        return self._pruned_early[self.origins]

    @cached_property
    def _pruned_early(self) -> np.ndarray:
        prunes = self.inputs.updaters[0] == "prune"
        return self._collapsed(self.is_weak(self.original, self.original.gain) & prunes)

    @property
    def prunes_late(self) -> bool:
        """Whether `prune` goes by refreshed gains."""
        names = self.inputs.updaters
        return self.refreshes and "prune" in names[names.index("refresh") :]

    @cached_property
    def may_be_a_leaf(self) -> np.ndarray:
        """Say of each node whether pruning can have left it without children."""
        is_weak = self._pruned_early
        if self.prunes_late and not self.was_a_leaf[self.tree.leaves].all():
            partition = self.grown_from.partition_rows(self.original)
            whole = Refreshed(self.index, self.grown_from, partition, self.sampled)
            is_weak = is_weak | self.is_weak(self.original, whole.gains.least)
        return self._collapsed(is_weak)[self.origins]

    def is_weak(self, tree: Tree, gains: np.ndarray) -> np.ndarray:
        """Say of each split whether `prune` takes it, once both its children are leaves."""
        return (gains < self.inputs.gamma) | (tree.depths >= self.inputs.max_depth)

    def _collapsed(self, is_weak: np.ndarray) -> np.ndarray:
        """Say of each node of the `original` whether all the splits at and below it are weak."""
        tree = self.original
        collapsed = tree.left < 0
        for node in tree.splits[::-1].tolist():
            collapsed[node] = is_weak[node] and collapsed[tree.children[node]].all()
        return collapsed
