"""All that the audit does with rows. The rest of it sees only their sums."""

from dataclasses import dataclass

import numpy as np
from veriboost.probe import cached_property

from ...models.model import LEAF, Tree
from ..inputs.audit_inputs import AuditInputs
from ..inputs.data import Data
from . import row_kernels


class Column:
    """One feature, sorted once. Its distinct values have ranks, and missing values the last."""

    def __init__(self, values: np.ndarray) -> None:
        self.order = np.argsort(values).astype(np.int32)
        rising = values[self.order][: np.count_nonzero(values == values)]
        firsts = np.flatnonzero(np.append(len(rising) > 0, rising[1:] > rising[:-1]))
        self.distinct = rising[firsts]
        self.rank_starts = np.append(firsts, [len(rising), len(values)]).astype(np.int32)
        self.ranks = np.empty_like(self.order)
        self.ranks[self.order] = np.repeat(np.arange(len(firsts) + 1), np.diff(self.rank_starts))
        self._last_binning: tuple[np.ndarray, ...] | None = None

    def binned(self, cuts: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return each rank's bin, and each bin's key: the cut above it, or else its one value."""
        if not len(cuts):
            keys = np.append(self.distinct.astype(np.float64), row_kernels.MISSING)
            return np.arange(len(keys), dtype=np.int32), keys
        if self._last_binning is None or self._last_binning[0] is not cuts:
            bins = np.append(cuts[:-1].searchsorted(self.distinct, "right"), len(cuts))
            self._last_binning = cuts, bins.astype(np.int32), np.append(cuts, row_kernels.MISSING)
        return self._last_binning[1:]


class Columns:
    def __init__(self, features: np.ndarray) -> None:
        self.features = features
        self._columns = [Column(np.ascontiguousarray(values)) for values in features.T]

    def __getitem__(self, feature: int) -> Column:
        return self._columns[feature]


class Layout:
    """A tree in the arrays that the kernels take."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.children = np.column_stack([tree.left, tree.right])
        children, waiting, reverse = self.children.tolist(), [0], []
        while waiting:
            reverse.append(node := waiting.pop())
            if children[node][0] != LEAF:
                waiting += children[node]
        self.post_order = np.array(reverse[::-1])
        self.leaf_order = self.post_order[tree.left[self.post_order] == LEAF]

    def route(self, inputs: AuditInputs, thresholds: np.ndarray) -> np.ndarray:
        """Return each row's leaf."""
        tree = self.tree
        codes: list[int] = []
        set_bounds = np.full((len(tree.left), 2), -1)
        for node, members in tree.categories.items():
            set_bounds[node] = len(codes), len(codes) + len(members)
            codes += members
        return row_kernels.route(
            inputs.data.features,
            self.children,
            tree.feature,
            strict(thresholds, inputs),
            tree.default_left,
            set_bounds,
            np.array(codes, np.int64),
        )


def strict(thresholds: np.ndarray, inputs: AuditInputs) -> np.ndarray:
    """Return thresholds for the test `<`, whichever test the model uses."""
    return np.nextafter(thresholds, np.inf) if inputs.model.equal_goes_left else thresholds


@dataclass(frozen=True, eq=False)
class RowPartition:
    """Where the rows fall in one tree."""

    data: Data
    layout: Layout
    columns: Columns
    terms: np.ndarray  # (n, 4) float32
    leaves: np.ndarray  # of every row
    sampled_leaves: np.ndarray  # the same, or UNSAMPLED

    @cached_property
    def totals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's sums and its number of sampled rows."""
        layout = self.layout
        own = row_kernels.node_sums(
            self.sampled_leaves, self.terms, layout.children, layout.post_order
        )
        return self.data.allreduce(own, lambda a, b: (a[0] + b[0], a[1] + b[1]))

    def histograms(self, feature: int, cuts: np.ndarray) -> tuple:
        """Sum a feature's rows by leaf and key."""
        own = self._own_histograms(feature, cuts)
        return _pool_histograms(own, self.layout.leaf_order, self.data) if self.data.shard else own

    def _own_histograms(self, feature: int, cuts: np.ndarray) -> tuple:
        column, leaf_order = self.columns[feature], self.layout.leaf_order
        bins, keys = column.binned(cuts)
        rest = bins, keys, self.sampled_leaves, self.terms, self.totals[1], leaf_order
        if len(leaf_order) * len(keys) <= len(self.terms):
            return row_kernels.histograms_by_table(column.ranks, *rest)
        return row_kernels.histograms_by_order(column.order, column.rank_starts, *rest)

    def rows_at(self, node: int) -> np.ndarray:
        """Return the sampled rows that reach a node."""
        tree = self.layout.tree
        below = np.zeros(len(tree.left) + 1, bool)  # the last entry answers for UNSAMPLED
        below[node] = True
        for split in tree.splits:
            below[self.layout.children[split]] |= below[split]
        return np.flatnonzero(below[self.sampled_leaves])


def _pool_histograms(own: tuple, leaf_order: np.ndarray, data: Data) -> tuple:
    """Groups travel with the place of their leaf, from left to right."""
    groups, starts, ends = own
    filled = np.concatenate([groups[starts[leaf] : ends[leaf]] for leaf in leaf_order])
    places = np.arange(len(leaf_order)).repeat((ends - starts)[leaf_order])
    places, groups = data.allreduce((places, filled), _merge_groups)
    bounds = places.searchsorted(np.arange(len(leaf_order) + 1))
    starts[leaf_order], ends[leaf_order] = bounds[:-1], bounds[1:]
    return groups.copy(), starts, ends


def _merge_groups(first: tuple, second: tuple) -> tuple[np.ndarray, np.ndarray]:
    places, groups = map(np.concatenate, zip(first, second, strict=True))
    order = np.lexsort((groups[:, row_kernels.KEY], places))
    places, groups, keys = places[order], groups[order], groups[order, row_kernels.KEY]
    is_first = np.ones(len(places), bool)
    is_first[1:] = (places[1:] != places[:-1]) | (keys[1:] != keys[:-1])
    sums = np.add.reduceat(groups[:, : row_kernels.KEY], np.flatnonzero(is_first))
    return places[is_first], np.column_stack([sums, keys[is_first]])
