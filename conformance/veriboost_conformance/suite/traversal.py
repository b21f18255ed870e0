"""The routing of rows through a model's trees, in code that owes nothing to any implementation."""

import numpy as np

from ..models import Model, Tree


def rows_by_node(tree: Tree, table: np.ndarray) -> dict[int, np.ndarray]:
    """Return the indices of the rows that pass through each node."""
    rows = {0: np.arange(len(table))}
    for node in tree.splits.tolist():
        values = table[rows[node], tree.feature[node]]
        if node in tree.categories:
            passes = ~np.isin(values, tree.categories[node])
        else:
            passes = values < tree.threshold[node]
        left = np.where(np.isnan(values), tree.default_left[node], passes)
        rows[int(tree.left[node])] = rows[node][left]
        rows[int(tree.right[node])] = rows[node][~left]
    return rows


def leaves_reached(tree: Tree, table: np.ndarray) -> np.ndarray:
    """Return the leaf in which each row ends."""
    rows = rows_by_node(tree, table)
    leaves = np.zeros(len(table), int)
    for leaf in tree.leaves.tolist():
        leaves[rows[leaf]] = leaf
    return leaves


def leaf_values(model: Model, table: np.ndarray) -> np.ndarray:
    """Return what each tree adds to each row's margins, shaped (trees, rows, outputs)."""
    values = np.zeros((len(model.trees), len(table), model.n_outputs))
    for index, tree in enumerate(model.trees):
        leaves = leaves_reached(tree, table)
        for part in tree.components:
            values[index, :, part.output] = tree.scale * part.value[leaves]
    return values


def with_boundary_rows(model: Model, table: np.ndarray, with_missing: bool) -> np.ndarray:
    """Add, for each split, a row that reaches it, moved onto and beside its threshold."""
    extra = []
    for tree in model.trees:
        rows = rows_by_node(tree, table)
        for node in tree.splits.tolist():
            values = [np.float32("nan")] if with_missing else []
            if node not in tree.categories:
                at = np.float32(tree.threshold[node])
                values += [at, *np.nextafter(at, np.array([-np.inf, np.inf], np.float32))]
            for value in values:
                if rows[node].size and not np.isinf(value):
                    extra.append(table[rows[node][0]].copy())
                    extra[-1][tree.feature[node]] = value
    return np.vstack([table, *extra])
