"""Grow back what the exact method pruned.

It grows a tree in full and then cuts from the bottom, so a leaf whose best split falls short
of gamma is right only if nothing below that split reaches gamma either.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ...models.model import LEAF, Tree
from .evidence import Evidence
from .sampling import Sampler
from .split_kernels import ABOVE, BELOW, ERROR, FEATURE, GAIN, MISSING_LEFT, RUNNER_UP


@dataclass
class Regrowth:
    """By leaf of the stored tree: a gain found below it, or a tie that hides what lay below."""

    buried_gains: dict[int, float] = field(default_factory=dict)
    tied: set[int] = field(default_factory=set)


def regrow(evidence: Evidence, sampler: Sampler) -> Regrowth:
    """This also spends the draws for the levels that pruning removed."""
    case, found = evidence.case, Regrowth()
    gamma = case.params.real("gamma")
    if not case.prunes_afterwards or (case.samples_columns and not case.knows_samples):
        return found
    deepest = case.max_depth - 1
    if (known := evidence.tree.depth_before_pruning) is not None and case.knows_samples:
        for depth in range(int(min(known, deepest)) + 1):
            sampler.node_columns(depth)
        if case.params["colsample_bylevel"] < 1:
            deepest = min(known, deepest)
    origins = {leaf: (leaf, False) for leaf in evidence.tree.leaves.tolist()}  # and if past a tie
    while True:
        best, depths = evidence.rivals, evidence.tree.depths
        least = best[:, GAIN] - best[:, ERROR]
        growing = [n for n in origins if case.dialect.gain_floor < least[n] < gamma]
        growing = [n for n in growing if depths[n] < deepest]
        if not growing:
            return found
        first_child = len(evidence.tree.left)
        origins = {
            first_child + 2 * place + side: (
                origins[node][0],
                origins[node][1] or bool(best[node, RUNNER_UP] >= least[node]),
            )
            for place, node in enumerate(growing)
            for side in (0, 1)
        }
        evidence = _grown(evidence, growing, sampler)
        for node, (leaf, past_a_tie) in origins.items():
            gain, error = evidence.rivals[node, [GAIN, ERROR]]
            if past_a_tie:
                found.tied.add(leaf)
            elif gain - error >= gamma:
                found.buried_gains.setdefault(leaf, gain)


def _grown(evidence: Evidence, leaves: list[int], sampler: Sampler) -> Evidence:
    """Split these leaves at their best, and search only the new children."""
    old, best = evidence.tree, evidence.rivals[leaves]
    size, extra = len(old.left), 2 * len(leaves)

    def extended(array: np.ndarray, at_leaves: np.ndarray, filler: int = 0) -> np.ndarray:
        result = np.append(array, np.full(extra, filler, array.dtype))
        result[leaves] = at_leaves
        return result

    lefts = np.arange(size, size + extra, 2)
    gaps = best[:, BELOW] if evidence.case.model.equal_goes_left else best[:, ABOVE]
    tree: Tree = replace(
        old,
        left=extended(old.left, lefts, LEAF),
        right=extended(old.right, lefts + 1, LEAF),
        feature=extended(old.feature, best[:, FEATURE]),
        threshold=extended(old.threshold, gaps),
        default_left=extended(old.default_left, best[:, MISSING_LEFT]),
    )
    sampled = np.zeros((size + extra, evidence.case.model.n_features), bool)
    for node in sorted(range(size, size + extra), key=tree.depths.__getitem__):
        sampled[node, sampler.node_columns(tree.depths[node])] = True
    return replace(evidence, placement=evidence.setting.place(tree), sampled=sampled)
