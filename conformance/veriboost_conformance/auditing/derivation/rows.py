"""All that the audit does with rows. The rest of it sees only their sums."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...models.model import LEAF, Tree
from ..inputs.case import Case
from . import row_kernels


class Columns:
    """The features, each sorted once, with missing values last."""

    def __init__(self, features: np.ndarray) -> None:
        self.features = features
        self.orders = [np.argsort(column, kind="stable").astype(np.int32) for column in features.T]
        self.values = [features[order, index] for index, order in enumerate(self.orders)]

    @cached_property
    def distinct(self) -> list[int]:
        """How many values each feature has."""
        return [int(np.count_nonzero(v[1:] > v[:-1]) + (v[0] == v[0])) for v in self.values]

    @cached_property
    def largest(self) -> np.ndarray:
        return np.fmax.reduce(self.features, axis=0, initial=0)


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

    def route(self, case: Case, thresholds: np.ndarray) -> np.ndarray:
        """Return each row's leaf."""
        tree = self.tree
        codes: list[int] = []
        set_bounds = np.full((len(tree.left), 2), -1)
        for node, members in tree.categories.items():
            set_bounds[node] = len(codes), len(codes) + len(members)
            codes += members
        return row_kernels.route(
            case.data.features,
            self.children,
            tree.feature,
            strict(thresholds, case),
            tree.default_left,
            set_bounds,
            np.array(codes, np.int64),
        )


def strict(thresholds: np.ndarray, case: Case) -> np.ndarray:
    """Return thresholds for the test `<`, whichever test the model uses."""
    return np.nextafter(thresholds, np.inf) if case.model.equal_goes_left else thresholds


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the rows fall in one tree."""

    layout: Layout
    columns: Columns
    terms: np.ndarray  # (n, 4) float32
    leaves: np.ndarray  # of every row
    sampled_leaves: np.ndarray  # the same, or UNSAMPLED

    @cached_property
    def totals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's sums and its number of sampled rows."""
        layout = self.layout
        return row_kernels.node_sums(
            self.sampled_leaves, self.terms, layout.children, layout.post_order
        )

    def histograms(self, feature: int, cuts: np.ndarray) -> tuple:
        return row_kernels.leaf_histograms(
            self.columns.orders[feature],
            self.columns.values[feature],
            cuts,
            self.sampled_leaves,
            self.terms,
            self.totals[1],
            self.layout.leaf_order,
        )

    def rows_at(self, node: int) -> np.ndarray:
        """Return the sampled rows that reach a node."""
        tree = self.layout.tree
        below = np.zeros(len(tree.left) + 1, bool)  # the last entry answers for UNSAMPLED
        below[node] = True
        for split in tree.splits:
            below[self.layout.children[split]] |= below[split]
        return np.flatnonzero(below[self.sampled_leaves])
