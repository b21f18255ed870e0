"""The order of growth: which nodes are searched, which split, and how they are numbered.

A tree grows in steps. Each step is a list of phases: `open_nodes`, a search, `split_nodes`, and a
partition of the rows. The search and the partition come from the tree method. Nodes whose best
split is known wait in a heap, by number when growing depthwise and by gain under lossguide.
"""

import numpy as np

from veriboost.kernels.growing.state import NO_NODE, NO_THRESHOLD, GrowingTree
from veriboost.kernels.sorting import entry_payload, key_of, make_entry
from veriboost.native.job_slot import share
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.primitives import clear, copy

_LOW_HALF = 2**32 - 1


@kernel
def run_steps(
    n_steps: int, _thread: int, job_slot: np.ndarray, tree: GrowingTree, phases: np.ndarray
) -> None:
    """Run up to `n_steps` steps. Each phase is a job's entry, its arguments, and its kind.

    Writes `job_slot`, and through the phases `tree`. Reference: `method.growing.split_greedily`.
    """
    for _ in range(n_steps):
        for phase in range(len(phases)):
            if tree.progress[0].finished:
                return
            share(job_slot, phases[phase, 0], phases[phase, 1], tree.task_counts[phases[phase, 2]])


@kernel
def open_nodes(_task: int, _thread: int, tree: GrowingTree) -> None:
    """Give the new nodes their bounds and scores, and decide which to search.

    Writes `tree.sums`, `tree.leaves` and `tree.best`. Reference: `method.growing.propose`,
    `method.rules.Rules.searches_children`.
    """
    rules, progress = tree.rules[0], tree.progress[0]
    if progress.n_searched > progress.first_new:
        return  # a search that needs several steps is under way
    may_grow = (progress.n_nodes + 1) // 2 < rules.max_leaves
    for node in range(progress.first_new, progress.n_nodes):
        sums = tree.sums[node]
        sums.searched = node == 0 or (may_grow and sums.depth < rules.max_depth)
        if node > 0 and rules.skips_light_siblings:
            sibling = tree.sums[node + 1 if node & 1 else node - 1]
            sums.searched &= max(sums.h, sibling.h) >= rules.min_split_hessian
        tree.leaves.open(tree, node)
    for thread in range(len(tree.best)):
        clear(tree.best[thread][: progress.n_nodes - progress.first_new])


@kernel
def split_nodes(_task: int, _thread: int, tree: GrowingTree) -> None:
    """Queue the new nodes' best splits, then make those whose turn has come.

    Writes `tree`. Reference: `method.growing.split_greedily`.
    """
    rules, progress = tree.rules[0], tree.progress[0]
    progress.n_splitting = 0
    if progress.n_searched < progress.n_nodes:
        return
    for node in range(progress.first_new, progress.n_nodes):
        _queue_best_split(tree, node)
    progress.first_new = progress.n_nodes
    while progress.n_queued > 0:
        _take_step(tree)
        if progress.n_splitting > 0 or rules.stops_at_empty_step or rules.lossguide:
            break
    progress.finished = progress.n_splitting == 0 or progress.is_full


@inlined
def _queue_best_split(tree: GrowingTree, node: int) -> None:
    """Take the best of the threads' splits of a node, and queue it if it gains anything.

    Ties go to the lower feature, so it does not matter which thread searched which.
    Writes `tree.splits`, `tree.split_categories`, `tree.leaves`, `tree.sums` and `tree.queue`.
    Reference: `method.splits.best_split`, `method.rules.Rules.improves`.
    """
    rules, sums, place = tree.rules[0], tree.sums[node], node - tree.progress[0].first_new
    winner = 0
    for thread in range(1, len(tree.best)):
        best, rival = tree.best[winner, place], tree.best[thread, place]
        if rival.gain > best.gain or (rival.gain == best.gain and rival.feature < best.feature):
            winner = thread
    best = tree.best[winner, place]
    floor = rules.relative_floor * abs(sums.score)
    floor = np.float64(np.float32(floor)) if rules.exact else floor
    if sums.searched and best.gain > max(rules.absolute_floor, floor):
        tree.splits[node] = best
        if best.categorical:
            copy(tree.best_categories[winner, place], tree.split_categories[node])
        tree.leaves.keep_split(node, winner, place)
        priority = key_of(best.gain) if rules.lossguide else 0
        _push(tree, make_entry(priority, _LOW_HALF - node))
        sums.queued = True


@inlined
def _take_step(tree: GrowingTree) -> None:
    """Split the best node, or the next nodes of one level.

    Writes `tree`. Reference: `method.growing.take_best`, `method.growing.take_level`.
    """
    rules, progress = tree.rules[0], tree.progress[0]
    depth = tree.sums[_front(tree)].depth
    while progress.n_queued > 0 and progress.n_splitting < rules.max_step:
        node = _front(tree)
        if tree.sums[node].depth != depth:
            return
        _pop(tree)
        tree.sums[node].queued = False
        if _may_split(tree, tree.splits[node]):
            _split(tree, node)
        if rules.lossguide:
            return


@inlined
def _may_split(tree: GrowingTree, split: np.record) -> bool:
    """Say whether a split is worth making, and whether the tree has space for it.

    Writes `tree.progress`. Reference: `method.rules.Rules.is_worth_making`.
    """
    rules, progress = tree.rules[0], tree.progress[0]
    if not rules.exact and (split.gain < rules.gamma or split.left_h == 0 or split.right_h == 0):
        return False
    if (progress.n_nodes + 1) // 2 >= rules.max_leaves:
        return False
    progress.is_full = progress.n_nodes + 2 > len(tree.nodes)
    return not progress.is_full


@inlined
def _split(tree: GrowingTree, node: int) -> None:
    """Turn a leaf into a split with two new leaves. Their rows follow in the partition.

    Writes `tree`. Reference: `method.growing.split_leaf`.
    """
    progress, split, out = tree.progress[0], tree.splits[node], tree.nodes[node]
    out.left, out.feature, out.gain = progress.n_nodes, split.feature, split.gain
    out.value = NO_THRESHOLD if split.categorical else split.threshold
    out.default_left, out.categorical = split.default_left, split.categorical
    add_node(tree, node, split.left_g, split.left_h)
    add_node(tree, node, split.right_g, split.right_h)
    tree.splitting[progress.n_splitting] = node
    progress.n_splitting += 1


@compiled
def add_node(tree: GrowingTree, parent: int, g: float, h: float) -> None:
    """Append a leaf with these sums. Writes `tree.nodes`, `tree.sums` and `tree.progress`."""
    node = tree.progress[0].n_nodes
    tree.progress[0].n_nodes += 1
    out, sums = tree.nodes[node], tree.sums[node]
    clear(out)
    clear(sums)
    out.left, out.parent = NO_NODE, parent
    sums.g, sums.h, sums.lower, sums.upper = g, h, -np.inf, np.inf
    sums.depth = 0 if parent == NO_NODE else tree.sums[parent].depth + 1


@inlined
def _front(tree: GrowingTree) -> int:
    """Return the node whose turn is next."""
    return _LOW_HALF - entry_payload(tree.queue[0])


@inlined
def _push(tree: GrowingTree, key: int) -> None:
    """Add an entry to the heap. Writes `tree.queue` and `tree.progress`."""
    place = tree.progress[0].n_queued
    tree.progress[0].n_queued += 1
    while place > 0 and tree.queue[(place - 1) >> 1] < key:
        tree.queue[place] = tree.queue[(place - 1) >> 1]
        place = (place - 1) >> 1
    tree.queue[place] = key


@inlined
def _pop(tree: GrowingTree) -> None:
    """Take the greatest entry off the heap. Writes `tree.queue` and `tree.progress`."""
    tree.progress[0].n_queued -= 1
    queue, count = tree.queue, tree.progress[0].n_queued
    place, child = 0, 1
    while child < count:
        child += child + 1 < count and queue[child + 1] > queue[child]
        if queue[child] <= queue[count]:
            break
        queue[place] = queue[child]
        place, child = child, 2 * child + 1
    queue[place] = queue[count]


@kernel
def finish_tree(_task: int, _thread: int, tree: GrowingTree) -> None:
    """Turn a tree that has stopped growing into what a model holds. Writes `tree`."""
    tree.leaves.finish(tree)
