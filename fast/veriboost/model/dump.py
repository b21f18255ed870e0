"""A tree as text, JSON or Graphviz, laid out as xgboost does, since scripts parse these."""

import json
from collections.abc import Callable
from typing import Any

from veriboost.model.ensemble import AnyTree
from veriboost.model.schema import Schema
from veriboost.model.walking import Leaf, Split, walk


def number(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(number, value))}]"
    return str(value) if isinstance(value, int) else f"{value:.9g}"


def _question(split: Split, name: str) -> str:
    if split.condition is None:
        return name
    if isinstance(split.condition, list):
        return f"{name}:{{{','.join(map(str, split.condition))}}}"
    return f"{name}<{number(split.condition)}"


def _escaped(name: str) -> str:
    """A name as xgboost's text dump spells it: as in JSON, but a backslash before `u` stays one."""
    return "\\u".join(json.dumps(part, ensure_ascii=False)[1:-1] for part in name.split("\\u"))


def _statistics(node: Leaf | Split, wanted: bool) -> list[tuple[str, str]]:
    gain = [("gain", number(node.gain))] if isinstance(node, Split) else []
    return [*gain, ("cover", number(node.cover))] if wanted else []


def as_text(tree: AnyTree, schema: Schema, with_stats: bool) -> str:
    lines = []
    for node in walk(tree, schema):
        indent = "\t" * node.depth
        if isinstance(node, Leaf):
            line = f"{indent}{node.id}:leaf={number(node.value)}"
        else:
            line = f"{node.id}:[{_question(node, _escaped(node.name))}] yes={node.yes},no={node.no}"
            if node.condition is not None:  # xgboost does not indent an indicator
                line = f"{indent}{line},missing={node.missing}"
        lines.append(line + "".join(f",{k}={v}" for k, v in _statistics(node, with_stats)) + "\n")
    return "".join(lines)


def as_json(tree: AnyTree, schema: Schema, with_stats: bool) -> str:
    nodes = list(walk(tree, schema))
    parts = []
    for node, next_depth in zip(nodes, [node.depth for node in nodes[1:]] + [0], strict=True):
        statistics = "".join(f', "{k}": {v} ' for k, v in _statistics(node, with_stats))
        parts.append(f'{"  " * (node.depth + 1)}{{ "nodeid": {node.id}, ')
        if isinstance(node, Split):
            statistics = statistics.replace(" ,", ",").rstrip()
            parts.append(f'{_json_split(node)} {statistics}, "children": [\n')
            continue
        parts.append(f'"leaf": {number(node.value)} {statistics}}}')
        parts += [f"\n{'  ' * depth}]}}" for depth in range(node.depth, next_depth, -1)]
        parts.append(", \n" * bool(next_depth))
    return "".join(parts)


def _json_split(split: Split) -> str:
    start = f'"depth": {split.depth}, "split": {json.dumps(split.name, ensure_ascii=False)}'
    children = f'"yes": {split.yes}, "no": {split.no}'
    if split.condition is None:
        return f"{start}, {children}"
    condition = number(split.condition).replace("inf", "Infinity")
    return f'{start}, "split_condition": {condition}, {children}, "missing": {split.missing}'


def as_dot(
    tree: AnyTree,
    schema: Schema,
    with_stats: bool,
    *,
    graph: dict[str, Any] | None = None,
    split_style: dict[str, Any] | None = None,
    leaf_style: dict[str, Any] | None = None,
    colours: tuple[str, str] = ("#0000FF", "#FF0000"),
) -> str:
    """The first colour is for the edge that missing values take."""
    blocks = [f"    graph [ {_dot_attributes({'rankdir': 'TB'} | (graph or {}))} ]\n"]
    for node in walk(tree, schema):
        title = (
            f"leaf={number(node.value)}" if isinstance(node, Leaf) else _question(node, node.name)
        )
        label = "\n".join([title, *(f"{k}={v}" for k, v in _statistics(node, with_stats))])
        style = leaf_style if isinstance(node, Leaf) else split_style
        block = f"    {node.id} [ {_dot_attributes({'label': label} | (style or {}))} ]\n"
        if isinstance(node, Split):
            for child in (node.left, node.left + 1):
                answer = "yes" if child == node.yes else "no"
                answer += ", missing" * (child == node.missing)
                edge = {"label": answer, "color": colours[child != node.missing]}
                block += f"    {node.id} -> {child} [{_dot_attributes(edge)}]\n"
        blocks.append(block)
    return "digraph {\n" + "\n".join(blocks) + "}"


def _dot_attributes(attributes: dict[str, Any]) -> str:
    # Graphviz reads backslash sequences and HTML entities even inside quotes.
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return " ".join(f'{key}="{str(value).translate(escapes)}"' for key, value in attributes.items())


WRITERS: dict[str, Callable[..., str]] = {"text": as_text, "json": as_json, "dot": as_dot}
