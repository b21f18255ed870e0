"""Vector leaves: one tree for all the outputs, whose leaves hold a value for each.

The outputs share only the splits. Each has its own G, H and weight in every node, and a split
gains the sum of what it gains for each. So the textbook's grower finds the shape of the tree, from
the candidates of all the outputs together, and then `with_vectors` fills in the numbers.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..method.data import add_up
from ..method.objective import Candidate, Sums, leaf_weight, total
from ..method.splits import Task, candidates
from ..method.tree import Node, Split, shrink, walk
from .constraints import Fit, SplitFit, divide_bounds, in_order
from .dialect import Dialect
from .ensemble import VectorNode, rebuilt, rows_by_node
from .task import ExtendedTask


def mean(outputs: Sequence[Sums]) -> Sums:
    """Return the mean G and H of the outputs. `min_child_weight` is a limit on that H.

    >>> mean([Sums(1, 0), Sums(3, 4)])
    Sums(gradient=2.0, hessian=2.0)
    """
    whole = total(outputs)
    return Sums(whole.gradient / len(outputs), whole.hessian / len(outputs))


def ordered_fits(task: ExtendedTask, feature: int, left: Sums, right: Sums) -> tuple[Fit, Fit]:
    """Return one output's two children. If they break a monotone constraint, they share a weight.

    The split cannot simply be refused, as it may serve the other outputs. The best weight for two
    leaves together is that of their mean G and H.
    """
    left_weight, right_weight = task.weight(left), task.weight(right)
    if not in_order(task.direction(feature), left_weight, right_weight):
        left_weight = right_weight = task.weight(mean([left, right]))
    return (left, left_weight), (right, right_weight)


def leaf_value(task: ExtendedTask, sums: Sums) -> float:
    """Return one output's η·w. Below the root, 3.2 does not round w first."""
    weight = task.weight(sums)
    if task.rules.limits_vector_leaves and task.above and weight != 0:
        weight = leaf_weight(sums, task.params.penalty)
    return task.rules.rounded(shrink(weight, task.params.eta))


def tasks_below(task: ExtendedTask, split: Split, *sides: Sequence[int]) -> list[ExtendedTask]:
    """Return one output's task on each side of a split, with its path and its bounds."""
    (_, left), (_, right) = ordered_fits(task, split.feature, *map(task.sums, sides))
    middle = task.rules.rounded(left + (task.rules.number(right) - left) / 2)
    return [
        replace(task, above=task.above | {split.feature}, own_bounds=bounds, bounds=bounds)
        for bounds in divide_bounds(task.bounds, task.direction(split.feature), middle)
    ]


def shared_category_keys(
    tasks: Sequence[ExtendedTask], members: Sequence[int], feature: int
) -> list[float]:
    """Return how far each category's step goes in the direction of the whole node's.

    Vectors have no order of their own, so the best set need not be a run in this one.
    """
    rules, params = tasks[0].rules, tasks[0].params
    by_output = [task.category_keys(members, feature) for task in tasks]
    if len(tasks) == 1:
        return by_output[0]
    direction = [rules.category_key(task.sums(members), params) for task in tasks]
    return [
        add_up(rules.rounded(a * b) for a, b in zip(direction, step, strict=True))
        for step in zip(*by_output, strict=True)
    ]


@dataclass(frozen=True)
class VectorTask(Task):
    """The tasks of several outputs, which must all make the same splits."""

    rules: Dialect = field(default_factory=Dialect)
    outputs: Sequence[ExtendedTask] = ()

    def candidates(self, members: Sequence[int], feature: int) -> Iterator[Candidate]:
        """Yield a node's possible splits on one feature, each with its gain for all outputs."""
        if not self.outputs[0].may_use(feature):
            return
        parents = [task.child_fit(task.sums(members)) for task in self.outputs]
        for found in zip(*self.scans(members, feature), strict=True):
            fits: list[SplitFit] = [
                (*ordered_fits(task, feature, one.left, one.right), parent)
                for task, one, parent in zip(self.outputs, found, parents, strict=True)
            ]
            left, right = mean([one.left for one in found]), mean([one.right for one in found])
            gain = self.rules.vector_gain(fits, self.outputs[0].params)
            yield Candidate(found[0].split, left, right, gain)

    def scans(self, members: Sequence[int], feature: int) -> list[Iterator[Candidate]]:
        """Return each output's candidates. All have the same splits, in the same order."""
        if feature not in self.outputs[0].params.categorical_features:
            return [candidates(task, members, feature) for task in self.outputs]
        keys = shared_category_keys(self.outputs, members, feature)
        return [task.category_candidates(members, feature, keys) for task in self.outputs]

    def below(self, split: Split, *sides: Sequence[int]) -> Sequence["VectorTask"]:
        """Return the task on each side of a split."""
        by_output = [tasks_below(task, split, *sides) for task in self.outputs]
        return [replace(self, outputs=side) for side in zip(*by_output, strict=True)]

    def weights(self, members: Sequence[int]) -> list[float]:
        """Return each output's w* for some rows."""
        return [task.weight(task.sums(members)) for task in self.outputs]

    def values(self, members: Sequence[int]) -> list[float]:
        """Return each output's η·w* for some rows."""
        return [leaf_value(task, task.sums(members)) for task in self.outputs]

    def hessians(self, members: Sequence[int]) -> list[float]:
        """Return each output's H for some rows."""
        return [task.sums(members).hessian for task in self.outputs]


def joined(outputs: Sequence[ExtendedTask]) -> VectorTask:
    """Return the task of growing one tree for all these outputs."""
    first = outputs[0]
    params = first.params
    if first.rules.limits_vector_leaves:  # a light child is allowed, and gets a weight of 0
        params = replace(params, min_child_weight=0)
    return VectorTask(first.rows, first.gradients, first.edges, params, first.rules, outputs)


def tasks_by_node(
    shape: Node, root: VectorTask, reaching: Mapping[int, Sequence[int]]
) -> dict[int, VectorTask]:
    """Return each node's task, which has the bounds that the splits above it have set."""
    tasks = {shape.id: root}
    for node in walk(shape):
        if node.split is not None:
            left, right = (child.id for child in node.children)
            sides = reaching[left], reaching[right]
            tasks[left], tasks[right] = tasks[node.id].below(node.split, *sides)
    return tasks


def vector_cover(node: Node, task: VectorTask, reaching: Mapping[int, Sequence[int]]) -> float:
    """Return Σ H over the outputs. xgboost adds up a split from its two sides."""
    rules = task.rules
    sides = [task.hessians(reaching[side.id]) for side in node.children or [node]]
    if node.id == 0 and node.split is None:
        return rules.rounded(add_up(map(rules.number, sides[0])))
    return rules.rounded(add_up(map(rules.child_cover, sides)))


def with_vectors(
    shape: Node, members: Sequence[int], searched: VectorTask, fitted: VectorTask
) -> Node:
    """Give each node of a grown tree the weights of one task, and the values of another.

    The two are alike, unless the search was on a projection of the gradients.
    """
    reaching = rows_by_node(shape, searched.rows, members)
    searches, fits = (tasks_by_node(shape, task, reaching) for task in (searched, fitted))

    def filled(node: Node) -> Node:
        rows, cover = reaching[node.id], vector_cover(node, searched, reaching)
        weights, values = searches[node.id].weights(rows), fits[node.id].values(rows)
        return VectorNode(
            0, node.split, node.children, node.id, 0, cover, node.gain, weights, values
        )

    return rebuilt(shape, filled)
