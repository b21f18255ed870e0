"""Growing one tree: split leaves greedily while it pays, then prune.

Each new leaf proposes its best split, and the proposals wait in a queue. `grow_policy` decides
which of them is taken next.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from .objective import Candidate, total
from .sampling import TreeColumns
from .splits import Task, best_split
from .tree import Node, shrink, walk


@dataclass(frozen=True)
class Leaf:
    """A leaf of the growing tree, with the rows that reach it."""

    node: Node
    task: Task
    members: Sequence[int]  # the rows, by their index
    depth: int


Proposal = tuple[Leaf, Candidate]  # a leaf, and the split that it would like


def new_leaf(task: Task, members: Sequence[int], node_id: int, depth: int) -> Leaf:
    """Make a leaf of some rows, and give it their best weight."""
    sums = total(task.gradients[i] for i in members)
    weight = task.weight(sums)
    value = task.rules.rounded(shrink(weight, task.params.eta))
    node = Node(value, id=node_id, weight=weight, cover=task.rules.rounded(sums.hessian))
    return Leaf(node, task, members, depth)


def within(count: int, limit: int) -> bool:
    """Say whether there is room for one more. A limit of 0 is no limit.

    >>> within(5, limit=6), within(6, limit=6), within(6, limit=0)
    (True, False, True)
    """
    return limit == 0 or count < limit


def propose(leaves: Sequence[Leaf], columns: TreeColumns) -> list[Proposal]:
    """Find the best split of each leaf that is above `max_depth` and that any split improves."""
    proposals = []
    for leaf in leaves:
        if within(leaf.depth, leaf.task.params.max_depth):
            best = best_split(leaf.task, leaf.members, columns.for_node(leaf.depth))
            if best is not None:
                proposals.append((leaf, best))
    return proposals


def take_best(queue: list[Proposal], task: Task) -> list[Proposal]:
    """Grow best leaf first ("lossguide"): take the proposal of highest gain off the queue.

    If it is not worth making, the others gain no more, so nothing is taken.
    """
    leaf, best = queue.pop(max(range(len(queue)), key=lambda i: queue[i][1].gain))
    return [(leaf, best)] if task.rules.is_worth_making(best, task.params) else []


def take_level(queue: list[Proposal], task: Task) -> list[Proposal]:
    """Grow level by level ("depthwise"): take the proposals of the least depth off the queue."""
    first_leaf, _ = queue[0]
    level = [best for leaf, best in queue if leaf.depth == first_leaf.depth]
    return [queue.pop(0) for _ in range(task.rules.batch_size(level, task.params))]


def split_leaf(leaf: Leaf, best: Candidate, left_id: int) -> list[Leaf]:
    """Turn a leaf into a split, and return its two children."""
    to_left = [i for i in leaf.members if best.split.goes_left(leaf.task.rows[i])]
    to_right = [i for i in leaf.members if not best.split.goes_left(leaf.task.rows[i])]
    left_task, right_task = leaf.task.below(best.split, to_left, to_right)
    left = new_leaf(left_task, to_left, left_id, leaf.depth + 1)
    right = new_leaf(right_task, to_right, left_id + 1, leaf.depth + 1)
    leaf.node.split, leaf.node.gain = best.split, best.gain
    leaf.node.children = (left.node, right.node)
    return [left, right]


def split_greedily(root: Leaf, columns: TreeColumns) -> None:
    """Make the proposed splits, and let the new leaves propose in turn, until none is taken."""
    rules, params = root.task.rules, root.task.params
    take = take_best if params.grow_policy == "lossguide" else take_level
    queue, num_leaves = propose([root], columns), 1
    while queue and (taken := take(queue, root.task)):
        new_leaves = []
        for leaf, best in taken:
            if rules.is_worth_making(best, params) and within(num_leaves, params.max_leaves):
                children = split_leaf(leaf, best, left_id=2 * num_leaves - 1)
                num_leaves += 1
                if rules.searches_children(best, params):
                    new_leaves += children
        if within(num_leaves, params.max_leaves):
            queue += propose(new_leaves, columns)


def prune_weak_splits(tree: Node, task: Task) -> None:
    """From the bottom up, undo each split of two leaves that does not pay for γ.

    A weak split stays if there is a strong one below it, as on an XOR pattern.
    """
    for node in reversed(list(walk(tree))):
        above_leaves = all(child.split is None for child in node.children)
        if above_leaves and not task.rules.pays(node.gain, task.params):
            node.split, node.children, node.gain = None, (), 0


def grow_tree(task: Task, members: Sequence[int], columns: TreeColumns) -> Node:
    """Grow a tree on the sampled rows. Nodes are numbered as they are made."""
    root = new_leaf(task, members, node_id=0, depth=0)
    split_greedily(root, columns)
    prune_weak_splits(root.node, task)
    return root.node
