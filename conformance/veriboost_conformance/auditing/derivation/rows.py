"""All that the audit does with rows: routing them, and summing them by node and by bin."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from veriboost.probe import cached_property

from ...models import Model, Tree
from ..inputs import Data
from . import row_kernels
from .bin_tables import BinTable
from .row_kernels import G_ERROR, KEY, Histograms


def route(model: Model, tree: Tree, features: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return the leaf that each row reaches, with these thresholds in place of the tree's."""
    shape = tree.nodes, tree.depths, tree.children
    splits = *shape, tree.feature, strict(thresholds, model), tree.default_left
    return row_kernels.route(np.ascontiguousarray(features.T), splits, *category_sets(tree))


def category_sets(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's range of codes, or -1, and the codes of all nodes end to end."""
    codes: list[int] = []
    set_bounds = np.full((len(tree.left), 2), -1)
    for node, members in tree.categories.items():
        set_bounds[node] = len(codes), len(codes) + len(members)
        codes += members
    return set_bounds, np.array(codes, np.int64)


def strict(thresholds: np.ndarray, model: Model) -> np.ndarray:
    """Return thresholds for the test `<`, whichever test the model uses."""
    return np.nextafter(thresholds, np.inf) if model.equal_goes_left else thresholds


@dataclass(frozen=True, eq=False)
class RowPartition:
    """The leaf of one tree in which each row falls, and the sums that follow from that."""

    data: Data
    tree: Tree
    terms: np.ndarray  # each row's g, h and their errors, in float32
    leaves: np.ndarray  # of every row
    sampled_leaves: np.ndarray  # the same, or UNSAMPLED

    @cached_property
    def totals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's sums and its number of sampled rows."""
        shape = self.tree.children, self.tree.post_order
        own = row_kernels.node_sums(self.sampled_leaves, self._term_columns, *shape)
        return self.data.allreduce(own, lambda a, b: (a[0] + b[0], a[1] + b[1]))

    def histograms(self, feature: int, cuts: np.ndarray) -> Histograms:
        """Sum a feature's rows by leaf and bin, those of other workers too."""
        column = self.data.columns[feature]
        sorting, binning = (column.order, column.rank_starts), column.binned(cuts)
        rows = self.sampled_leaves, self._term_columns, self.totals[1]
        own = row_kernels.histograms_by_order(sorting, binning, rows, self.tree.leaf_order)
        return self._merged(own)

    def all_histograms(
        self, features: set[int], tables: list[BinTable]
    ) -> Iterator[tuple[int, Histograms]]:
        """Yield these features in rising order, each with its `histograms`."""
        for table in tables:
            wanted = [feature for feature in table.cuts if feature in features]
            if wanted and table.suits(len(self.tree.leaf_order)):
                yield from zip(wanted, self._by_table(wanted, table), strict=True)
            else:
                yield from ((each, self.histograms(each, table.cuts[each])) for each in wanted)

    def _by_table(self, features: list[int], table: BinTable) -> Iterator[Histograms]:
        terms, leaf_order = self._term_columns, self.tree.leaf_order
        add_up = partial(row_kernels.cells_by_leaf, table.slots, table.width, self.sampled_leaves)
        cells = add_up(terms[:G_ERROR], leaf_order)
        errors = add_up(terms[G_ERROR:], leaf_order) if self._has_errors else cells[:0]
        for feature in features:
            keys = self.data.columns[feature].binned(table.cuts[feature])[1]
            own = cells, errors, table.first_slots[feature], keys, leaf_order, len(self.tree.left)
            yield self._merged(row_kernels.histograms_from_cells(*own))

    @property
    def _has_errors(self) -> bool:
        """Whether any sampled row's terms carry an error. None is negative, so the sums tell."""
        return bool(self.totals[0][:, G_ERROR:].any())

    @cached_property
    def _term_columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.terms.T)

    def _merged(self, own: Histograms) -> Histograms:
        return (
            _allreduce_histograms(own, self.tree.leaf_order, self.data) if self.data.shard else own
        )

    def rows_at(self, node: int) -> np.ndarray:
        """Return the sampled rows that reach a node."""
        below = np.zeros(len(self.tree.left) + 1, bool)  # the last entry answers for UNSAMPLED
        below[node] = True
        for split in self.tree.splits:
            below[self.tree.children[split]] |= below[split]
        return np.flatnonzero(below[self.sampled_leaves])


def _allreduce_histograms(own: Histograms, leaf_order: np.ndarray, data: Data) -> Histograms:
    """Merge the workers' histograms. Each group travels with its leaf's place from the left."""
    groups, starts, ends = own
    filled = np.concatenate([groups[starts[leaf] : ends[leaf]] for leaf in leaf_order])
    places = np.arange(len(leaf_order)).repeat((ends - starts)[leaf_order])
    places, groups = data.allreduce((places, filled), _merge_groups)
    bounds = places.searchsorted(np.arange(len(leaf_order) + 1))
    starts[leaf_order], ends[leaf_order] = bounds[:-1], bounds[1:]
    return groups.copy(), starts, ends


def _merge_groups(first: tuple, second: tuple) -> tuple[np.ndarray, np.ndarray]:
    places, groups = map(np.concatenate, zip(first, second, strict=True))
    order = np.lexsort((groups[:, KEY], places))
    places, groups, keys = places[order], groups[order], groups[order, KEY]
    is_first = np.ones(len(places), bool)
    is_first[1:] = (places[1:] != places[:-1]) | (keys[1:] != keys[:-1])
    sums = np.add.reduceat(groups[:, :KEY], np.flatnonzero(is_first))
    return places[is_first], np.column_stack([sums, keys[is_first]])
