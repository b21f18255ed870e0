"""A model's trees laid end to end, and the kernels that take rows through them."""

from typing import NamedTuple

import numpy as np

from ..auditing.compiling import compiled
from ..models.model import LEAF, Model

_ROWS_IN_CACHE = 1024


class Forest(NamedTuple):
    """Trees in one set of arrays. A node is an index into them, and its right child is left + 1."""

    # By tree.
    roots: np.ndarray
    output: np.ndarray  # the first margin that it adds to
    width: np.ndarray  # how many it adds to: several if it has vector leaves
    weight: np.ndarray  # DART's
    # By node.
    tree: np.ndarray
    left: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray  # NaN at a categorical split
    default_left: np.ndarray
    values: np.ndarray  # (nodes, the largest width)
    code_starts: np.ndarray  # a split sends codes[code_starts[node] : code_starts[node + 1]] right
    codes: np.ndarray

    def place(self, node: int) -> tuple[int, int]:
        """Return a node's tree, and its id in that tree."""
        return int(self.tree[node]), int(node - self.roots[self.tree[node]])


def forest_of(model: Model) -> Forest:
    trees = model.trees
    sizes = np.array([len(tree.left) for tree in trees], np.int64)
    roots, owners = sizes.cumsum() - sizes, np.arange(len(trees)).repeat(sizes)
    widths = np.array([tree.values.shape[1] for tree in trees], np.int64)

    def joined(field: str, dtype: type) -> np.ndarray:
        return np.concatenate([np.empty(0, dtype), *(getattr(tree, field) for tree in trees)])

    left, threshold = joined("left", np.int64), joined("threshold", float)
    threshold[np.isnan(threshold)] = -np.inf  # no value is below either
    values = np.zeros((len(left), widths.max(initial=1)))
    counts = np.zeros(len(left) + 1, np.int64)
    codes: list[int] = []
    for root, width, tree in zip(roots, widths, trees, strict=True):
        values[root + tree.leaves, :width] = tree.values[tree.leaves]
        for node, listed in sorted(tree.categories.items()):
            threshold[root + node], counts[root + node + 1] = np.nan, len(listed)
            codes += listed
    return Forest(
        roots=roots,
        output=np.array([tree.output for tree in trees], np.int64),
        width=widths,
        weight=np.array([tree.scale for tree in trees], float),
        tree=owners,
        left=np.where(left == LEAF, LEAF, left + roots[owners]),
        feature=joined("feature", np.int64),
        threshold=threshold,
        default_left=joined("default_left", bool),
        values=values,
        code_starts=counts.cumsum(),
        codes=np.array(codes, np.float32),
    )


@compiled(_nrt=False, forceinline=True)
def first_at_least(values: np.ndarray, start: int, stop: int, least: float) -> int:
    """Return where `least` would go in the rising `values[start:stop]`."""
    while start < stop:
        middle = (start + stop) // 2
        if values[middle] < least:
            start = middle + 1
        else:
            stop = middle
    return start


# Without reference counts, which would cost more than the walk.
@compiled(_nrt=False, forceinline=True)
def child(forest: Forest, node: int, value: float) -> int:
    """Return the child of a split that a value goes to."""
    if np.isnan(value):
        return forest.left[node] + (not forest.default_left[node])
    if np.isnan(forest.threshold[node]):
        stop = forest.code_starts[node + 1]
        place = first_at_least(forest.codes, forest.code_starts[node], stop, value)
        return forest.left[node] + (place < stop and forest.codes[place] == value)
    return forest.left[node] + (value >= forest.threshold[node])


@compiled(_nrt=False, forceinline=True)
def _leaf(forest: Forest, node: int, table: np.ndarray, row: int) -> int:
    while forest.left[node] != LEAF:
        node = child(forest, node, table[row, forest.feature[node]])
    return node


@compiled(_nrt=False)
def _add_leaves(forest: Forest, table: np.ndarray, sums: np.ndarray) -> None:
    for first in range(0, len(table), _ROWS_IN_CACHE):
        for tree, root in enumerate(forest.roots):
            for row in range(first, min(first + _ROWS_IN_CACHE, len(table))):
                leaf = _leaf(forest, root, table, row)
                for k in range(forest.width[tree]):
                    term, output = forest.weight[tree] * forest.values[leaf, k], forest.output[tree]
                    sums[row, output + k, 0] += term
                    sums[row, output + k, 1] += abs(term)


def leaf_sums(forest: Forest, table: np.ndarray, n_outputs: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum of each row's leaves and that of their magnitudes, by output."""
    sums = np.zeros((len(table), n_outputs, 2))
    _add_leaves(forest, table, sums)
    return sums[..., 0], sums[..., 1]


@compiled(_nrt=False)
def _find_leaves(forest: Forest, table: np.ndarray, rows: np.ndarray, nodes: np.ndarray) -> None:
    for i, row in enumerate(rows):
        nodes[i] = _leaf(forest, nodes[i], table, row)


def leaves_below(
    forest: Forest, table: np.ndarray, rows: np.ndarray, nodes: np.ndarray | int
) -> np.ndarray:
    """Return the leaf in which each of these rows ends, if it starts from its node."""
    leaves = np.full(len(rows), nodes, np.int64)
    _find_leaves(forest, table, rows, leaves)
    return leaves


@compiled(_nrt=False)
def _find_children(forest: Forest, table: np.ndarray, rows: np.ndarray, nodes: np.ndarray) -> None:
    for i, row in enumerate(rows):
        nodes[i] = child(forest, nodes[i], table[row, forest.feature[nodes[i]]])


def children(
    forest: Forest, table: np.ndarray, rows: np.ndarray, splits: np.ndarray | int
) -> np.ndarray:
    """Return the child to which each of these rows goes from its split."""
    nodes = np.full(len(rows), splits, np.int64)
    _find_children(forest, table, rows, nodes)
    return nodes


def wrong_turn(
    forest: Forest, table: np.ndarray, rows: np.ndarray, splits: np.ndarray
) -> np.ndarray:
    """Return how the value of its tree changes if each row takes the other side of its split."""
    taken = children(forest, table, rows, splits)
    other = 2 * forest.left[splits] + 1 - taken
    right, wrong = (forest.values[leaves_below(forest, table, rows, n)] for n in (taken, other))
    return (wrong - right) * forest.weight[forest.tree[splits], None]


def outputs_of(forest: Forest, nodes: np.ndarray) -> np.ndarray:
    """Return the margin that each column of these nodes' values belongs to."""
    first, width = forest.output[forest.tree[nodes], None], forest.values.shape[1]
    # Beside vector leaves, a plain tree's further columns hold 0, and so may go anywhere.
    return first if width == 1 else (first + np.arange(width)) % width
