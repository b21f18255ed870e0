"""The features that each node could split on, given column samples and interaction constraints."""

import numpy as np

from ...models.model import LEAF, Tree
from ..inputs import AuditInputs
from .sampling import Sampler

SPLITS_PER_STEP = 256  # the most that xgboost makes in one step of depthwise growth


def sampled_columns(tree: Tree, covers: np.ndarray, sampler: Sampler) -> np.ndarray:
    """Return, by node and feature, the column samples. This spends the tree's draws."""
    inputs, params = sampler.inputs, sampler.inputs.params
    sampled = np.zeros((len(tree.left), inputs.model.n_features), bool)
    if not inputs.samples_columns:
        sampled[:] = not inputs.updates  # which searches nothing
    elif not inputs.knows_samples:
        for nodes in _sample_sharers(inputs, tree):
            splits = nodes[tree.left[nodes] != LEAF]
            sampled[np.ix_(nodes, tree.feature[splits])] = True
    elif params["colsample_bylevel"] == params["colsample_bynode"] == 1:
        sampled[:, sampler.node_columns(0)] = True
    else:
        for node in _evaluated_nodes(inputs, tree, covers):
            sampled[node, sampler.node_columns(tree.depths[node])] = True
    return sampled


def _sample_sharers(inputs: AuditInputs, tree: Tree) -> list[np.ndarray]:
    """Group the nodes that drew from the same columns."""
    if inputs.params["colsample_bynode"] < 1:
        return list(tree.nodes[:, None])
    return tree.levels if inputs.params["colsample_bylevel"] < 1 else [tree.nodes]


def _evaluated_nodes(inputs: AuditInputs, tree: Tree, covers: np.ndarray) -> list[int]:
    """Return the nodes whose splits training looked for, in its order."""
    splits = tree.splits[np.argsort(tree.left[tree.splits])]
    if len(tree.leaves) >= inputs.max_leaves and len(splits):
        # The step that reaches the limit is one split, or a batch of one level's splits.
        last_level = np.count_nonzero(tree.depths[splits] == tree.depths[splits[-1]])
        batch = (last_level - 1) % SPLITS_PER_STEP + 1
        splits = splits[: -1 if inputs.params["grow_policy"] == "lossguide" else -batch]
    splits = splits[tree.depths[splits] + 1 < inputs.max_depth]
    pairs = tree.children[splits]
    if inputs.dialect.skips_light_siblings and inputs.method != "exact":
        least = 2 * inputs.params.real("min_child_weight") * inputs.n_split_outputs
        pairs = pairs[covers[pairs].max(axis=1) >= least]
    return [0, *pairs.ravel().tolist()]


def interacting_columns(inputs: AuditInputs, tree: Tree) -> np.ndarray:
    """Return, by node and feature, what the interaction constraints allow.

    That is the features on the path so far, and every group that holds them all.
    """
    allowed = np.ones((len(tree.left), inputs.model.n_features), bool)
    if inputs.params["interaction_constraints"] is None:
        return allowed
    if inputs.method == "exact" and inputs.dialect.root_features_limited_by_rows:
        allowed[0, len(inputs.data) :] = False
    groups = [set(group) for group in inputs.params["interaction_constraints"]]
    paths: dict[int, set[int]] = {0: set()}
    for node in tree.splits.tolist():
        path = paths[node] | {int(tree.feature[node])}
        features = list(path.union(*(group for group in groups if path <= group)))
        for child in tree.children[node]:
            paths[child] = path
            allowed[child] = False
            allowed[child, features] = True
    return allowed
