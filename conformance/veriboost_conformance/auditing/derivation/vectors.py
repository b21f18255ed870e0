"""The statistics of a tree with vector leaves.

Each output has those of a scalar tree with the same splits. Only the choice of a split joins them:
its gain and its covers are their sums.
"""

from dataclasses import replace

import numpy as np
from veriboost.probe import cached_property

from ...models import Tree
from ..rounded import UNIT
from . import split_kernels as kernels
from .row_kernels import H
from .split_kernels import Rules
from .statistics import Derived, TreeStatistics


class OutputStatistics(TreeStatistics):
    """The statistics of one output, or of one mixture of them, in a tree with vector leaves."""

    @cached_property
    def rules(self) -> Rules:
        rules = TreeStatistics.rules.func(self)
        rules = rules._replace(score_alpha=rules.reg_alpha, pools=1.0)
        if not self.inputs.dialect.limits_vector_leaves:
            return rules
        least = rules.min_child_weight
        return rules._replace(min_child_weight=0.0, least_hessian=least, has_linear_scores=1.0)


class VectorStatistics(TreeStatistics):
    """`TreeStatistics` whose weights, values and limits are those of its parts."""

    def _part(self, tree: Tree, terms: np.ndarray) -> TreeStatistics:
        grown_from = replace(self.grown_from, terms=terms)
        partition = replace(self.partition, tree=tree, terms=terms)
        return OutputStatistics(self.index, grown_from, partition, self.sampled)

    @cached_property
    def leaf_parts(self) -> list[TreeStatistics]:
        return list(map(self._part, self.tree.components, self.grown_from.leaf_terms))

    @cached_property
    def split_parts(self) -> list[TreeStatistics]:
        """A mixture has weights, and no leaf values."""
        tree, nothing = self.tree, np.full(len(self.tree.left), np.nan)
        if not self.inputs.projects or tree.weight_vectors is None:
            return self.leaf_parts
        trees = (tree.scalar(i, nothing, own) for i, own in enumerate(tree.weight_vectors.T))
        return list(map(self._part, trees, self.grown_from.split_terms))

    @cached_property
    def sums(self) -> np.ndarray:
        return np.sum([part.sums for part in self.split_parts], axis=0)

    @property
    def counts(self) -> np.ndarray:
        return self.split_parts[0].counts

    @cached_property
    def rules(self) -> Rules:
        """The outputs are searched together, so under the widest of their slacks."""
        return Rules(*np.max([part.rules for part in self.split_parts], axis=0).tolist())

    @cached_property
    def gains(self) -> Derived:
        return Derived(*np.sum([part.gains for part in self.split_parts], axis=0))

    @cached_property
    def covers(self) -> Derived:
        """xgboost may add up the outputs' covers in float32."""
        h, error = np.sum([part.covers for part in self.split_parts], axis=0)
        return Derived(h, error + len(self.split_parts) * UNIT * np.abs(h))

    @cached_property
    def status(self) -> np.ndarray:
        tree, sums, status = self.tree, self.sums_by_part, np.zeros(len(self.tree.left))
        for node in tree.splits.tolist():
            tables = np.zeros((sums.shape[1], 1, kernels.FEATURE))
            tables[:, 0, kernels.H_LEFT] = sums[tree.left[node], :, H]
            kernels.join_outputs(tables, 1, sums[node], self.rules)
            status[node] = tables[0, 0, kernels.STATUS]
        return status
