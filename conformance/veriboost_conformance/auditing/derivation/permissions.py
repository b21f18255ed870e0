"""Which features each node was free to split on."""

import numpy as np

from ...models.model import LEAF, Tree
from ..inputs.case import Case
from .sampling import Sampler

SPLITS_PER_STEP = 256


def sampled_columns(case: Case, tree: Tree, sampler: Sampler, covers: np.ndarray) -> np.ndarray:
    """Return, by node and feature, the column samples. This spends the tree's draws."""
    params = case.params
    sampled = np.zeros((len(tree.left), case.model.n_features), bool)
    if not case.samples_columns:
        sampled[:] = True
    elif not case.knows_samples:
        for nodes in sample_sharers(case, tree):
            splits = nodes[tree.left[nodes] != LEAF]
            sampled[np.ix_(nodes, tree.feature[splits])] = True
    elif params["colsample_bylevel"] == params["colsample_bynode"] == 1:
        sampled[:, sampler.node_columns(0)] = True
    else:
        for node in _evaluated_nodes(case, tree, covers):
            sampled[node, sampler.node_columns(tree.depths[node])] = True
    return sampled


def sample_sharers(case: Case, tree: Tree) -> list[np.ndarray]:
    """Group the nodes that drew from the same columns."""
    if case.params["colsample_bynode"] < 1:
        return list(tree.nodes[:, None])
    return tree.levels if case.params["colsample_bylevel"] < 1 else [tree.nodes]


def _evaluated_nodes(case: Case, tree: Tree, covers: np.ndarray) -> list[int]:
    """Return the nodes whose splits training looked for, in its order."""
    splits = tree.splits[np.argsort(tree.left[tree.splits])]
    if len(tree.leaves) >= case.max_leaves and len(splits):
        # The step that reaches the limit is one split, or a batch of one level's splits.
        last_level = np.count_nonzero(tree.depths[splits] == tree.depths[splits[-1]])
        batch = (last_level - 1) % SPLITS_PER_STEP + 1
        splits = splits[: -1 if case.params["grow_policy"] == "lossguide" else -batch]
    splits = splits[tree.depths[splits] + 1 < case.max_depth]
    pairs = np.column_stack([tree.left[splits], tree.right[splits]])
    if case.dialect.skips_light_children and case.method != "exact":
        pairs = pairs[covers[pairs].max(axis=1) >= 2 * case.params.real("min_child_weight")]
    return [0, *pairs.ravel().tolist()]


def interacting_columns(case: Case, tree: Tree) -> np.ndarray:
    """Return, by node and feature, what the interaction constraints allow.

    That is the features on the path so far, and every group that holds them all.
    """
    allowed = np.ones((len(tree.left), case.model.n_features), bool)
    if case.params["interaction_constraints"] is None:
        return allowed
    if case.method == "exact" and case.dialect.root_features_limited_by_rows:
        allowed[0, len(case.data) :] = False
    groups = [set(group) for group in case.params["interaction_constraints"]]
    paths: dict[int, set[int]] = {0: set()}
    for node in tree.splits.tolist():
        path = paths[node] | {int(tree.feature[node])}
        features = list(path.union(*(group for group in groups if path <= group)))
        for child in (tree.left[node], tree.right[node]):
            paths[child] = path
            allowed[child] = False
            allowed[child, features] = True
    return allowed
