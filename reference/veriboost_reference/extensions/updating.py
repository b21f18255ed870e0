"""Updating a model: each round takes an earlier model's trees in place of growing new ones.

`refresh` keeps a tree's splits and works out its numbers anew, usually from other rows. `prune`
looks at no row: it undoes splits by the gains and the weights that the tree has on record.
"""

from dataclasses import replace

from ..method.growing import within
from ..method.splits import Task
from ..method.tree import Node, shrink, walk
from .ensemble import Term, rebuilt, rows_by_node
from .task import ExtendedTask


def refresh(term: Term, task: ExtendedTask) -> Term:
    """Give each node the weight, cover and gain of the task's rows. A leaf with none gets 0.

    >>> from veriboost_reference.extensions.parameters import ExtendedParameters
    >>> from veriboost_reference.method.objective import Sums
    >>> task = ExtendedTask([[0], [0]], [Sums(-3, 1)] * 2, None, ExtendedParameters(eta=0.5))
    >>> tree = refresh(Term(Node(80)), task).tree
    >>> tree.weight, tree.value, tree.cover
    (2.0, 1.0, 2)
    """
    rules, params = task.rules, task.params
    reaching = rows_by_node(term.tree, task.rows, range(len(task.rows)))
    sums = {node_id: task.sums(members) for node_id, members in reaching.items()}

    def refreshed(node: Node) -> Node:
        own = sums[node.id]
        node = replace(node, weight=task.weight(own), cover=rules.rounded(own.hessian))
        if node.split is not None:
            left, right = (sums[child.id] for child in node.children)
            return replace(node, gain=rules.refreshed_gain(left, right, own, params))
        return as_leaf(node, task) if params.refresh_leaf else node

    return Term(rebuilt(term.tree, refreshed), term.output)


def as_leaf(node: Node, task: Task) -> Node:
    """Return a node as a leaf of value η·w, by the η of this training run."""
    value = task.rules.rounded(shrink(node.weight, task.params.eta))
    return replace(node, value=value, split=None, children=(), gain=0)


def prune(term: Term, task: ExtendedTask) -> Term:
    """From the bottom up, undo each split that gains less than `gamma` or is below `max_depth`.

    As in the textbook, a weak split stays if one below it does.
    """
    depths = {term.tree.id: 0}
    for node in walk(term.tree):
        depths |= {child.id: depths[node.id] + 1 for child in node.children}

    def pruned(node: Node) -> Node:
        if node.split is None or any(child.split for child in node.children):
            return node
        fits = within(depths[node.id], task.params.max_depth)
        return node if fits and task.rules.pays(node.gain, task.params) else as_leaf(node, task)

    return replace(term, tree=rebuilt(term.tree, pruned))


UPDATERS = {"refresh": refresh, "prune": prune}


def updated(term: Term, task: ExtendedTask) -> Term:
    """Pass a tree through the steps that `updater` names, in their order."""
    for name in task.params.updater:
        term = UPDATERS[name](term, task)
    return term
