"""Which features a node may split on: column samples, then interaction constraints.

Sets of features are bit sets. Each sample is taken from the one before: the tree's, a level's, a
node's.
"""

from collections.abc import Sequence

import numpy as np

from veriboost.kernels.bitsets import contains, exclude, include
from veriboost.kernels.c_library import c_library
from veriboost.kernels.growing.state import NO_NODE, GrowingTree
from veriboost.kernels.random import LARGEST_UNIFORM, distributions_of, draw, seed_generator
from veriboost.kernels.sorting import Sorter, entry_payload, key_of, make_entry
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import clear, copy
from veriboost.settings.dialects import Dialect


class FeatureSampler(Record):
    """The generators, constraints and scratch space from which nodes get their features."""

    def __init__(
        self,
        tree: GrowingTree,
        groups: Sequence[Sequence[int]],
        weights: np.ndarray | None,
        generators: tuple[np.ndarray, np.ndarray],
        dialect: Dialect,
    ) -> None:
        n_features, n_words = len(tree.monotone), tree.feature_sets.shape[1]
        self.master, self.generator = generators
        self.distributions, self.library = distributions_of(dialect), c_library(dialect.platform)
        self.weights = np.empty(0, np.float32) if weights is None else weights  # empty is all equal
        members = np.zeros((len(groups), 64 * n_words), bool)
        for row, group in zip(members, groups, strict=True):
            row[list(group)] = True
        self.groups = np.packbits(members, axis=1, bitorder="little").view("<i8")  # may interact
        self.level_sets = np.empty_like(tree.feature_sets)  # by depth
        self.every_feature = np.full(n_words, -1)
        self.spare_sets = np.empty((2, n_words), np.int64)
        self.items = np.empty(n_features, np.int64)  # the features being shuffled
        self.sorter = Sorter(1, n_features)


@kernel
def sample_for_tree(_task: int, _thread: int, tree: GrowingTree, sampler: FeatureSampler) -> None:
    """Draw the features of one tree.

    Writes `tree.feature_sets` and `sampler`. Reference: `releases.draws.SamplerV34.tree_columns`.
    """
    rules = tree.rules[0]
    _sample(rules, sampler, sampler.every_feature, rules.colsample_bytree, tree.feature_sets[0])


@kernel
def sample_for_nodes(_task: int, _thread: int, tree: GrowingTree, sampler: FeatureSampler) -> None:
    """Give each new node its features. A level is sampled when its first node is searched.

    Writes `tree.feature_sets`, `tree.sums`, `tree.progress` and `sampler`.
    Reference: `method.sampling.TreeColumns.for_node`.
    """
    rules, progress, sets = tree.rules[0], tree.progress[0], tree.feature_sets
    if progress.n_searched > progress.first_new:
        return
    for node in range(progress.first_new, progress.n_nodes):
        sums = tree.sums[node]
        if not sums.searched:
            continue
        level = sampler.level_sets[sums.depth]
        if sums.depth == progress.n_levels:
            _sample(rules, sampler, sets[0], rules.colsample_bylevel, level)
            progress.n_levels += 1
        sums.features = 1 + node
        _sample(rules, sampler, level, rules.colsample_bynode, sets[sums.features])
        if rules.interactions and node > 0:
            _constrain(tree, sampler, node, sets[sums.features])
        elif rules.interactions and rules.exact and rules.root_features_limited_by_rows:
            for feature in range(len(tree.rows), len(sampler.items)):
                exclude(sets[sums.features], feature)


@compiled
def _sample(
    rules: np.record, sampler: FeatureSampler, source: np.ndarray, rate: float, chosen: np.ndarray
) -> None:
    """Put the features of `source` in a random order, and keep a share of them.

    Writes `chosen` and `sampler`. Reference: `releases.draws.SamplerV34.columns`.
    """
    if rate == 1:
        copy(source, chosen)
        return
    count = 0
    for feature in range(len(sampler.items)):
        sampler.items[count] = feature
        count += contains(source, feature)
    items = sampler.items[:count]
    if not rules.lasting_column_generator:
        seed_generator(sampler.generator, draw(sampler.master))
    if len(sampler.weights) == 0:
        sampler.distributions.shuffle(sampler.generator, items)
    else:
        generator = sampler.master if rules.lasting_column_generator else sampler.generator
        _shuffle_by_weight(generator, sampler, items)
    clear(chosen)
    for i in range(max(1, int(rate * np.float32(count)))):
        include(chosen, entry_payload(items[i]))


@inlined
def _shuffle_by_weight(generator: np.ndarray, sampler: FeatureSampler, items: np.ndarray) -> None:
    """Order the features by exponential waiting times, whose rates are the weights.

    Writes `items` and `generator`. Reference: `extensions.sampling.weighted_order`.
    """
    for i in range(len(items)):
        uniform = min(np.float32(draw(generator)) / np.float32(2**32), LARGEST_UNIFORM)
        wait = -sampler.library.log(uniform) / max(sampler.weights[items[i]], np.float32(1e-6))
        items[i] = make_entry(key_of(wait), items[i])
    sampler.sorter.sort(items, 0)


@inlined
def _constrain(tree: GrowingTree, sampler: FeatureSampler, node: int, chosen: np.ndarray) -> None:
    """Keep the features on the node's path, and those of each group that holds the whole path.

    Writes `chosen` and `sampler.spare_sets`. Reference: `extensions.constraints.may_interact`.
    """
    path, allowed = sampler.spare_sets[0], sampler.spare_sets[1]
    clear(path)
    while tree.nodes[node].parent != NO_NODE:
        node = tree.nodes[node].parent
        include(path, tree.nodes[node].feature)
    copy(path, allowed)
    for index in range(len(sampler.groups)):
        group, outside = sampler.groups[index], 0
        for word in range(len(path)):
            outside |= path[word] & ~group[word]
        for word in range(len(path) if outside == 0 else 0):
            allowed[word] |= group[word]
    for word in range(len(path)):
        chosen[word] &= allowed[word]
