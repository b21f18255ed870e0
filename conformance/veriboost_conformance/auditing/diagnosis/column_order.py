"""Work out from one tree which column of the data stood for each of its features."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..checks.numbers import agrees
from ..derivation import TreeStatistics
from ..derivation.row_kernels import G, H
from .cuts import goes_left


def column_order(stats: TreeStatistics) -> list[int]:
    """Return each feature's column. A feature stays in its place unless another has to move."""
    candidates, order = _candidates(stats), list(range(stats.inputs.model.n_features))
    costs = np.full((len(candidates), len(order)), 2.0 * len(order))
    for row, (feature, columns) in zip(costs, candidates.items(), strict=True):
        row[columns] = columns != feature
    for feature, column in zip(candidates, linear_sum_assignment(costs)[1].tolist(), strict=True):
        place = order.index(column)
        order[feature], order[place] = column, order[feature]
    return order


def _candidates(stats: TreeStatistics) -> dict[int, np.ndarray]:
    """Going down the tree, keep for each feature the columns that suit all its splits."""
    model, tree = stats.inputs.model, stats.tree
    numeric = np.setdiff1d(np.arange(model.n_features), list(model.categorical))
    candidates: dict[int, np.ndarray] = {}
    rows = {0: np.arange(len(stats.inputs.data))}
    for node in tree.splits.tolist():
        here, feature = rows.pop(node, None), int(tree.feature[node])
        if here is None or node in tree.categories:
            continue
        columns = _suiting(stats, node, here, candidates.get(feature, numeric))
        if len(columns):
            left = goes_left(tree, node, stats.inputs.data.features[here, columns[0]])
            candidates[feature] = columns
            rows[tree.left[node]], rows[tree.right[node]] = here[left], here[~left]
    return candidates


def _suiting(stats: TreeStatistics, node: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the columns that give the left child its cover and, of those, the nearest gain."""
    terms, tree = stats.grown_from.terms[rows][:, [G, H]].astype(np.float64), stats.tree
    features = stats.inputs.data.features
    own = [goes_left(tree, node, features[rows, column]) @ terms for column in columns]
    sums = stats.inputs.data.allreduce(np.array([*own, terms.sum(axis=0)]))
    left, whole = sums[:-1], sums[-1:]
    fits = agrees(tree.cover[tree.left[node]], left[:, 1], stats.covers.bound[0])
    if not fits.any():
        return columns[fits]

    def score(pairs: np.ndarray) -> np.ndarray:
        return pairs[:, 0] ** 2 / np.maximum(pairs[:, 1] + stats.rules.reg_lambda, 1e-16)

    gains = score(left[fits]) + score(whole - left[fits]) - score(whole)
    return columns[fits][np.isclose(gains, gains[np.abs(gains - tree.gain[node]).argmin()])]
