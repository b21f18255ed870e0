"""The trees of a model: each moves one output or all of them, and may have a weight."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..method.data import Row
from ..method.tree import Node, tree_output, walk
from .dialect import Dialect


def rebuilt(tree: Node, change: Callable[[Node], Node]) -> Node:
    """Return a copy of a tree with every node changed, the children before their parent.

    >>> rebuilt(Node(3), lambda node: replace(node, value=2 * node.value)).value
    6
    """
    copies: dict[int, Node] = {}
    for node in reversed(list(walk(tree))):
        children = tuple(copies[child.id] for child in node.children)
        copies[node.id] = change(replace(node, children=children))
    return copies[tree.id]


def rows_by_node(
    tree: Node, rows: Sequence[Row], members: Sequence[int]
) -> dict[int, Sequence[int]]:
    """Return those of the members that reach each node, by the node's id."""
    reaching = {tree.id: members}
    for node in walk(tree):
        if node.split is not None:
            here, (left, right) = reaching[node.id], node.children
            reaching[left.id] = [i for i in here if node.split.goes_left(rows[i])]
            reaching[right.id] = [i for i in here if not node.split.goes_left(rows[i])]
    return reaching


def add_forest(margin: float, trees: Sequence[Node], row: Row, dialect: Dialect) -> float:
    """Return ŷ + Σ η·f(x), rounded after each tree."""
    for tree in trees:
        margin = dialect.rounded(margin + tree_output(tree, row))
    return margin


@dataclass
class VectorNode(Node):
    """A node with a weight and a value for each output, in place of the single ones."""

    weights: Sequence[float] = ()
    values: Sequence[float] = ()


def value_for(node: Node, output: int) -> float:
    """Return what a leaf adds to an output that its tree moves."""
    return node.values[output] if isinstance(node, VectorNode) else node.value


@dataclass(frozen=True)
class Term:
    """One tree of the sum."""

    tree: Node
    output: int = 0  # the one that it moves, unless its leaves are vectors
    shrunk: frozenset[int] = frozenset()  # the nodes at which the model file has η·w for w

    def moves(self, output: int) -> bool:
        return isinstance(self.tree, VectorNode) or output == self.output

    def plain_tree(self, output: int, weight: float, dialect: Dialect) -> Node:
        """Return the tree as the textbook knows it: with one output's values, times a weight."""

        def plain(node: Node) -> Node:
            value = dialect.rounded(weight * value_for(node, output))
            return Node(value, node.split, node.children, node.id, cover=node.cover)

        return rebuilt(self.tree, plain)


Round = list[Term]  # by output, each with its `num_parallel_tree` trees


@dataclass
class Ensemble:
    """The rounds so far. `weights` has a number for each tree, or is empty if all count once."""

    rounds: list[Round] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)

    @property
    def terms(self) -> list[Term]:
        """Every tree, in the order of the model file."""
        return [term for grown in self.rounds for term in grown]

    @property
    def tree_weights(self) -> list[float]:
        """How much each tree counts.

        >>> Ensemble([[Term(Node(5))], [Term(Node(7))]]).tree_weights
        [1, 1]
        """
        return self.weights or [1] * len(self.terms)

    def part(self, rounds: slice) -> "Ensemble":
        """Return a run of rounds, with the weights of their trees."""
        first, last = (sum(map(len, self.rounds[:end])) for end in (rounds.start, rounds.stop))
        return Ensemble(self.rounds[rounds], self.weights[first:last])

    def plain_trees(self, output: int, dialect: Dialect) -> list[Node]:
        """Return trees that add up to one output's margin in the textbook's way."""
        weighted = zip(self.terms, self.tree_weights, strict=True)
        return [term.plain_tree(output, w, dialect) for term, w in weighted if term.moves(output)]

    def added_to(
        self, margins: Sequence[Sequence[float]], rows: Sequence[Row], dialect: Dialect
    ) -> list[list[float]]:
        """Return the margins of every row and output after all these trees.

        >>> Ensemble([[Term(Node(8))]], weights=[0.25]).added_to([[100]], [[0]], Dialect())
        [[102.0]]
        """
        num_output = max(map(len, margins), default=0)
        forests = [self.plain_trees(output, dialect) for output in range(num_output)]
        return [
            [add_forest(m, trees, row, dialect) for m, trees in zip(before, forests, strict=True)]
            for before, row in zip(margins, rows, strict=True)
        ]
