"""Which features a node may split on: column samples, then interaction constraints."""

import math

import numpy as np

from veriboost.kernels.bitsets import contains, exclude, include
from veriboost.kernels.growing.state import NO_NODE, GrowingTree
from veriboost.kernels.random import draw, seed_generator, shuffle_items
from veriboost.kernels.sorting import entry_payload, key_of, make_entry, sort_entries
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import clear, copy

_LARGEST_UNIFORM = np.float32(1 - 2**-24)


class FeatureSampler(Record):
    master: np.ndarray
    generator: np.ndarray
    weights: np.ndarray  # empty if the features are equally likely
    groups: np.ndarray  # bit sets of features that may interact
    level_sets: np.ndarray  # bit sets by depth
    every_feature: np.ndarray  # a bit set
    spare_sets: np.ndarray  # two bit sets
    items: np.ndarray  # scratch, one for each feature
    spare: np.ndarray
    counters: np.ndarray


@kernel
def sample_tree_features(
    _task: int, _thread: int, tree: GrowingTree, sampler: FeatureSampler
) -> None:
    rules = tree.rules[0]
    _sample(rules, sampler, sampler.every_feature, rules.colsample_bytree, tree.feature_sets[0])


@kernel
def sample_node_features(
    _task: int, _thread: int, tree: GrowingTree, sampler: FeatureSampler
) -> None:
    """Give each new node its features. A level is sampled when its first node is searched."""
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
            _keep_interacting(tree, sampler, node, sets[sums.features])
        elif rules.interactions and rules.exact and rules.root_features_limited_by_rows:
            for feature in range(len(tree.rows), len(sampler.items)):
                exclude(sets[sums.features], feature)


@compiled
def _sample(
    rules: np.record, sampler: FeatureSampler, source: np.ndarray, rate: float, chosen: np.ndarray
) -> None:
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
        shuffle_items(sampler.generator, items, rules.draws_by_division)
    else:
        generator = sampler.master if rules.lasting_column_generator else sampler.generator
        _shuffle_by_weight(generator, sampler, items)
    clear(chosen)
    for i in range(max(1, int(rate * np.float32(count)))):
        include(chosen, entry_payload(items[i]))


@inlined
def _shuffle_by_weight(generator: np.ndarray, sampler: FeatureSampler, items: np.ndarray) -> None:
    """Order the features by exponential waiting times, whose rates are the weights."""
    for i in range(len(items)):
        uniform = min(np.float32(draw(generator)) / np.float32(2**32), _LARGEST_UNIFORM)
        wait = -math.log(uniform) / max(sampler.weights[items[i]], np.float32(1e-6))
        items[i] = make_entry(key_of(wait), items[i])
    sort_entries(items, sampler.spare, sampler.counters)


@inlined
def _keep_interacting(
    tree: GrowingTree, sampler: FeatureSampler, node: int, chosen: np.ndarray
) -> None:
    """Keep the features on the node's path, and those of each group that holds the whole path."""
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
