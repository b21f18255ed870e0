"""One tree, drawn by matplotlib alone or handed to Graphviz."""

import textwrap
from typing import Any

from veriboost.api.plots.common import axes, booster_of, library
from veriboost.api.plots.nodes import Leaf, Split, walk
from veriboost.model import dump
from veriboost.model.files.atomic import Path
from veriboost.model.schema import Schema
from veriboost.model.walking import Listing, listings
from veriboost.settings import values
from veriboost.settings.errors import also

_YES, _NO = "#1f66b3", "#c2452d"
_FONT = 9  # points, at full size
_CHARACTER, _LINE = 0.62 * _FONT / 72, 1.3 * _FONT / 72  # inches
_LARGEST = 100  # inches; a larger tree is drawn smaller
_MOST_NAMES, _LINE_WIDTH = 4, 32  # of a set of categories


def _chosen(booster: Any, index: int, fmap: Path) -> tuple[Listing, Schema]:
    booster = booster_of(booster)
    trees = booster._learner.model.trees
    if (index := values.whole(0)("tree_idx", index)) >= len(trees):
        raise also(IndexError, f"There is no tree {index}; the model has {len(trees)}.")
    schema = booster._schema(fmap)
    return next(listings([trees[index]], schema)), schema


def to_graphviz(
    booster: Any,
    fmap: Path = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    yes_color: str | None = None,
    no_color: str | None = None,
    condition_node_params: dict[str, Any] | None = None,
    leaf_node_params: dict[str, Any] | None = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Any:
    """Return a tree as a `graphviz.Source`. Further keywords are attributes of the graph.

    `num_trees` is the old name of `tree_idx`.
    """
    tree, _ = _chosen(booster, tree_idx if num_trees is None else num_trees, fmap)
    (source,) = dump.as_dot(
        tree,
        with_stats,
        graph=kwargs | {"rankdir": rankdir or "TB"},
        split_style=condition_node_params,
        leaf_style=leaf_node_params,
        colours=(yes_color or _YES, no_color or _NO),
    )
    return library("graphviz").Source(source)


def plot_tree(
    booster: Any,
    fmap: Path = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    ax: Any = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    yes_color: str | None = None,
    no_color: str | None = None,
) -> Any:
    """Draw a tree from the top down, or with `rankdir="LR"` from the left; return the axes.

    It needs no Graphviz. A new figure is sized to the tree; in given axes, the text shrinks to fit.
    `num_trees` is the old name of `tree_idx`.
    """
    tree, schema = _chosen(booster, tree_idx if num_trees is None else num_trees, fmap)
    sideways = values.choice("TB", "LR")("rankdir", rankdir or "TB") == "LR"
    nodes = walk(tree)
    labels = {node.id: _label(node, schema, with_stats) for node in nodes}
    places, (width, height) = _lay_out(nodes, labels, sideways)
    fit = min(1, _LARGEST / max(width, height))
    ax = axes(ax, (width * fit + 0.2, height * fit + 0.2))
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    ax.figure.draw_without_rendering()  # settles the layout, and so the room that there is
    room = ax.get_window_extent().size / ax.figure.dpi
    scale = min(room[0] / width, room[1] / height, 1.5)
    style = {"ha": "center", "va": "center", "parse_math": False, "in_layout": False}
    missing = " or missing" if sideways else " or\nmissing"
    for node in nodes:
        fill = "#fdf3d8" if isinstance(node, Leaf) else "#eef3f9"
        box = {"boxstyle": "round,pad=0.35", "fc": fill, "ec": "#555555", "lw": 0.7 * scale}
        ax.text(*places[node.id], labels[node.id], size=_FONT * scale, bbox=box, zorder=4, **style)
        if isinstance(node, Split):
            for child, word, colour in (
                (node.yes, "yes", yes_color or _YES),
                (node.no, "no", no_color or _NO),
            ):
                word += missing * (child == node.missing)
                _draw_edge(ax, places[node.id], places[child], word, colour, scale, style)
    return ax


def _draw_edge(
    ax: Any, start: Any, end: Any, word: str, colour: str, scale: float, style: dict[str, Any]
) -> None:
    ax.plot(*zip(start, end, strict=True), color=colour, linewidth=scale)
    middle = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
    box = {"boxstyle": "square,pad=0.1", "fc": "white", "ec": "none"}
    ax.text(*middle, word, color=colour, size=0.8 * _FONT * scale, bbox=box, **style)


def _label(node: Leaf | Split, schema: Schema, with_stats: bool) -> str:
    if isinstance(node, Leaf):
        lines = list(map(_rounded, node.values))
    else:
        lines = [node.name, _condition(node, schema)]
    if with_stats:
        lines += [f"gain {_rounded(node.gain)}"] if isinstance(node, Split) else []
        lines.append(f"cover {_rounded(node.cover)}")
    return "\n".join(lines)


def _rounded(number: float) -> str:
    """Four digits, without an exponent below a million."""
    return f"{float(f'{number:.4g}'):g}"


def _condition(split: Split, schema: Schema) -> str:
    if split.condition is None:
        return "is true" if split.yes != split.left else "is false"
    if not isinstance(split.condition, list):
        return f"< {split.condition:.7g}"
    known = schema.categories[split.feature] if schema.categories else None
    names = [
        str(code if known is None or code >= len(known) else known[code])
        for code in split.condition[:_MOST_NAMES]
    ]
    others = len(split.condition) - len(names)
    listed = ", ".join(names + [f"{others} more"] * bool(others))
    return textwrap.fill(f"in {{{listed}}}", _LINE_WIDTH, break_on_hyphens=False)


def _lay_out(
    nodes: list[Leaf | Split], labels: dict[int, str], sideways: bool
) -> tuple[dict[int, tuple[float, float]], tuple[float, float]]:
    """Each node's centre and the whole size, in inches, with no two boxes touching."""
    sizes = {
        node: (_CHARACTER * max(map(len, text.split("\n"))), _LINE * (text.count("\n") + 1))
        for node, text in labels.items()
    }
    breadth = {
        node: max(size[sideways], 0.3 if sideways else 0.55) + 0.2 for node, size in sizes.items()
    }
    step = max(size[not sideways] for size in sizes.values()) + (1.0 if sideways else 0.65)
    for node in reversed(nodes):  # children before their parent
        if isinstance(node, Split):
            breadth[node.id] = max(breadth[node.id], breadth[node.left] + breadth[node.left + 1])
    starts, places = {0: 0.0}, {}
    for node in nodes:
        across = starts[node.id] + breadth[node.id] / 2
        along = (node.depth + 0.5) * step
        places[node.id] = (along, across) if sideways else (across, along)
        if isinstance(node, Split):
            starts[node.left] = across - (breadth[node.left] + breadth[node.left + 1]) / 2
            starts[node.left + 1] = starts[node.left] + breadth[node.left]
    length = (max(node.depth for node in nodes) + 1) * step
    return places, (length, breadth[0]) if sideways else (breadth[0], length)
