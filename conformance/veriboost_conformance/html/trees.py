"""Draw a tree from left to right, with some nodes marked."""

from collections.abc import Collection
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from ..models.model import Model, Tree
from .elements import drawing, shortened, tag

LEVELS = 7  # all of a tree of depth 6
COLUMN, BOX, LINE = 156.0, 138.0, 17.0
LETTERS = 21  # that fit in a box


def tree_figure(
    model: Model, index: int, focus: int, faulty: Collection[int] = (), whose: str = ""
) -> Element:
    """Draw the levels around `focus`, and the way there."""
    tree = model.trees[index]
    line = tree.line_to(focus)
    top = line[0 if len(line) <= LEVELS else 1 - LEVELS]
    canvas = _Canvas(model, tree, line, faulty)
    canvas.draw(top, 0)
    width = COLUMN * min(len(tree.levels) - tree.depths[top], LEVELS)
    title = f"Tree {index}{whose}"
    remarks = [f"{title}, with node {focus} outlined. The upper branch is the left one."]
    if tree.scale != 1:
        remarks.append(f"Its leaves are multiplied by the DART weight {tree.scale:.7g}.")
    if faulty:
        remarks.append("A node with a finding is red and has a cross.")
    if top:
        remarks.append(f"The drawing starts from node {top}, at depth {tree.depths[top]}.")
    picture = drawing(title, float(width), canvas.bottom + LINE / 2, canvas.edges + canvas.boxes)
    return tag("figure", [tag("figcaption", " ".join(remarks)), picture])


@dataclass
class _Canvas:
    """The shapes of one tree's drawing, as they are added from top to bottom."""

    model: Model
    tree: Tree
    line: list[int]  # from the root to the node in focus
    faulty: Collection[int]
    bottom: float = LINE / 2
    edges: list[Element] = field(default_factory=list)
    boxes: list[Element] = field(default_factory=list)

    def draw(self, node: int, level: int) -> float:
        """Draw a node and all below it, and return the height of its middle."""
        tree, x = self.tree, 2 + level * COLUMN
        if tree.is_leaf(node):
            lines = [", ".join(f"{value:.6g}" for value in tree.values[node])]
        else:
            lines = [self.model.feature_label(tree.feature[node]), self._test(node)]
        if tree.is_leaf(node) or level == LEVELS - 1:
            y = self.bottom + LINE * len(lines) / 2
            self.bottom += LINE * len(lines)
            if not tree.is_leaf(node):
                self.boxes.append(tag("text", "…", x=x + BOX + 3, y=y + 3))
        else:
            ends = {child: self.draw(child, level + 1) for child in tree.children[node].tolist()}
            y = sum(ends.values()) / 2
            for child, end in ends.items():
                course = f"M{x + BOX},{y} H{x + (BOX + COLUMN) / 2} V{end} H{x + COLUMN}"
                kind = "way" if child in self.line else "edge"
                self.edges.append(tag("path", d=course, kind=kind))
        self.boxes.append(self._box(node, x, y, lines))
        return y

    def _test(self, node: int) -> str:
        tree = self.tree
        if node in tree.categories:
            return f"not in {self.model.categories(tree.feature[node], tree.categories[node])}"
        return f"{'≤' if self.model.equal_goes_left else '<'} {tree.threshold[node]:.7g}"

    def _box(self, node: int, x: float, y: float, lines: list[str]) -> Element:
        """Return a node's box. Its id ends the last line, and its tooltip says all."""
        name = f"{'✕ ' if node in self.faulty else ''}#{node}"
        height = 13.0 * len(lines) + 2
        top = y - height / 2
        shapes = [
            tag("title", f"Node {node}: {self.model.describe_node(self.tree, node)}"),
            tag("rect", x=x, y=top, width=BOX, height=height, rx=3),
            tag("text", name, x=x + BOX - 4, y=top + height - 4, kind="id"),
        ]
        for place, text in enumerate(lines, start=1):
            room = LETTERS - (len(name) + 1 if place == len(lines) else 0)
            shapes.append(tag("text", shortened(text, room), x=x + 4, y=top + 13 * place - 2))
        marks = {
            "leaf": self.tree.is_leaf(node),
            "faulty": node in self.faulty,
            "focus": node == self.line[-1],
        }
        return tag("g", shapes, kind=" ".join(["node", *filter(marks.get, marks)]))
