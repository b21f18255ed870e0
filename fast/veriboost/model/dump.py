"""Trees as text, JSON or Graphviz, laid out as xgboost does, since scripts parse these.

Each writer makes the text of all a listing's splits and of all its leaves, and then merges them.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np

from veriboost.model.digits import nine_digits
from veriboost.model.walking import Leaves, Listing, Nodes, Splits

# Graphviz reads backslash sequences and HTML entities even inside quotes.
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def _rows(*columns: Any) -> Iterator[tuple[Any, ...]]:
    return zip(*(c.tolist() if isinstance(c, np.ndarray) else c for c in columns), strict=True)


def _each(spell: Callable[[int], str], numbers: np.ndarray) -> np.ndarray:
    """Spell small numbers, such as ids and depths, each only once."""
    return np.array(list(map(spell, range(numbers.max(initial=0) + 1))), object)[numbers]


def _ids(*columns: np.ndarray) -> np.ndarray:
    return _each(str, np.stack(columns))


def _patched(texts: list[str], chosen: np.ndarray, others: Iterable[str]) -> list[str]:
    for index, text in zip(np.flatnonzero(chosen).tolist(), others, strict=True):
        texts[index] = text
    return texts


def thresholds(splits: Splits) -> list[str]:
    texts = nine_digits(np.where(splits.categorical, 0, splits.thresholds))
    return _patched(texts, splits.integral, map(str, splits.integral_thresholds()))


def _sets(splits: Splits, separator: str) -> list[str]:
    return [str(codes)[1:-1].replace(", ", separator) for codes in splits.category_sets]


def _questions(splits: Splits, spell: Callable[[str], str]) -> list[str]:
    names = splits.spelled_names(spell)
    questions = [f"{name}<{threshold}" for name, threshold in _rows(names, thresholds(splits))]
    for index, codes in _rows(np.flatnonzero(splits.categorical), _sets(splits, ",")):
        questions[index] = f"{names[index]}:{{{codes}}}"
    return _patched(questions, splits.indicator, compress(names, splits.indicator.tolist()))


def _values(leaves: Leaves) -> list[str]:
    texts, size = nine_digits(leaves.values.ravel()), leaves.values.shape[1]
    if size == 1:
        return texts
    return [f"[{', '.join(texts[start : start + size])}]" for start in range(0, len(texts), size)]


def _statistics(nodes: Nodes, wanted: bool, before_gain: str, before_cover: str) -> list[str]:
    if not wanted:
        return [""] * len(nodes.ids)
    covers = nine_digits(nodes.covers)
    if not isinstance(nodes, Splits):
        return [before_cover + cover for cover in covers]
    gains = nine_digits(nodes.gains)
    return [f"{before_gain}{gain}{before_cover}{cover}" for gain, cover in _rows(gains, covers)]


def _escaped(name: str) -> str:
    """A name as xgboost's text dump spells it: as in JSON, but a backslash before `u` stays one."""
    return "\\u".join(json.dumps(part, ensure_ascii=False)[1:-1] for part in name.split("\\u"))


def as_text(listing: Listing, with_stats: bool) -> Iterable[str]:
    splits, leaves = listing.splits, listing.leaves
    of_splits = [
        # xgboost does not indent an indicator.
        f"{node}:[{question}] yes={yes},no={no}{statistics}\n"
        if is_indicator
        else f"{indent}{node}:[{question}] yes={yes},no={no},missing={missing}{statistics}\n"
        for indent, node, yes, no, missing, question, is_indicator, statistics in _rows(
            _each("\t".__mul__, splits.depths),
            *_ids(splits.ids, splits.yes, splits.no, splits.missing),
            _questions(splits, _escaped),
            splits.indicator,
            _statistics(splits, with_stats, ",gain=", ",cover="),
        )
    ]
    of_leaves = [
        f"{indent}{node}:leaf={value}{statistics}\n"
        for indent, node, value, statistics in _rows(
            _each("\t".__mul__, leaves.depths),
            *_ids(leaves.ids),
            _values(leaves),
            _statistics(leaves, with_stats, "", ",cover="),
        )
    ]
    return map("".join, listing.depth_first(of_splits, of_leaves))


def as_json(listing: Listing, with_stats: bool) -> Iterable[str]:
    leaves, gap = listing.leaves, " " * bool(with_stats)
    of_leaves = [
        f'{opening}{node}, "leaf": {value} {statistics}{gap}}}{ending}'
        for opening, node, value, statistics, ending in _rows(
            _each(_json_opening, leaves.depths),
            *_ids(leaves.ids),
            _values(leaves),
            _statistics(leaves, with_stats, "", ', "cover": '),
            _json_endings(listing),
        )
    ]
    return map("".join, listing.depth_first(_json_splits(listing.splits, with_stats), of_leaves))


def _json_opening(depth: int) -> str:
    return f'{"  " * (depth + 1)}{{ "nodeid": '


def _json_splits(splits: Splits, with_stats: bool) -> list[str]:
    conditions = thresholds(splits)
    for index in np.flatnonzero(np.isinf(splits.thresholds)):
        conditions[index] = conditions[index].replace("inf", "Infinity")
    _patched(conditions, splits.categorical, map(str, splits.category_sets))
    rows = _rows(
        _each(_json_opening, splits.depths),
        *_ids(splits.ids, splits.depths, splits.yes, splits.no, splits.missing),
        splits.spelled_names(partial(json.dumps, ensure_ascii=False)),
        conditions,
        splits.indicator,
        _statistics(splits, with_stats, ', "gain": ', ', "cover": '),
    )
    return [
        f'{opening}{node}, "depth": {depth}, "split": {name}, '
        f'"yes": {yes}, "no": {no} {stats}, "children": [\n'
        if is_indicator
        else f'{opening}{node}, "depth": {depth}, "split": {name}, "split_condition": {condition}, '
        f'"yes": {yes}, "no": {no}, "missing": {missing} {stats}, "children": [\n'
        for opening, node, depth, yes, no, missing, name, condition, is_indicator, stats in rows
    ]


def _json_endings(listing: Listing) -> Iterable[str]:
    """What follows each leaf: the ends of the splits that it closes, and perhaps a comma."""

    @cache
    def ending(depth: int, next_depth: int) -> str:
        ends = [f"\n{'  ' * closed}]}}" for closed in range(depth, next_depth, -1)]
        return "".join(ends) + ", \n" * bool(next_depth)

    (ranks, tree_starts), splits, leaves = listing.ranks, listing.splits, listing.leaves
    depths = np.zeros(tree_starts[-1] + 1, np.int64)  # by rank
    depths[ranks[splits.places]], depths[ranks[leaves.places]] = splits.depths, leaves.depths
    return map(ending, leaves.depths.tolist(), depths[ranks[leaves.places] + 1].tolist())


def as_dot(
    listing: Listing,
    with_stats: bool,
    *,
    graph: dict[str, Any] | None = None,
    split_style: dict[str, Any] | None = None,
    leaf_style: dict[str, Any] | None = None,
    colours: tuple[str, str] = ("#0000FF", "#FF0000"),
) -> Iterable[str]:
    """The first colour is for the edge that missing values take."""
    splits, leaves = listing.splits, listing.leaves
    of_splits = [
        f'\n    {node} [ label="{question}{statistics}"{style} ]\n'
        f"    {node} -> {left} [{left_edge}]\n    {node} -> {right} [{right_edge}]\n"
        for node, left, right, question, statistics, style, left_edge, right_edge in _rows(
            *_ids(splits.ids, splits.left, splits.left + 1),
            _questions(splits, lambda name: name.translate(_DOT_ESCAPES)),
            _statistics(splits, with_stats, "\ngain=", "\ncover="),
            _dot_styles(splits, split_style),
            *(_dot_edges(splits, splits.left + side, colours) for side in (0, 1)),
        )
    ]
    of_leaves = [
        f'\n    {node} [ label="leaf={value}{statistics}"{style} ]\n'
        for node, value, statistics, style in _rows(
            *_ids(leaves.ids),
            _values(leaves),
            _statistics(leaves, with_stats, "", "\ncover="),
            _dot_styles(leaves, leaf_style),
        )
    ]
    opening = f"digraph {{\n    graph [ {_dot_attributes({'rankdir': 'TB'} | (graph or {}))} ]\n"
    return ("".join([opening, *nodes, "}"]) for nodes in listing.depth_first(of_splits, of_leaves))


def _dot_styles(nodes: Nodes, style: dict[str, Any] | None) -> list[str]:
    """Attributes to follow the label. If they have a label too, Graphviz takes the later one."""
    return [f" {_dot_attributes(style)}" if style else ""] * len(nodes.ids)


def _dot_edges(splits: Splits, children: np.ndarray, colours: tuple[str, str]) -> np.ndarray:
    edges = [
        _dot_attributes({"label": answer + missing, "color": colour})
        for answer in ("yes", "no")
        for missing, colour in zip((", missing", ""), colours, strict=True)
    ]
    return np.array(edges, object)[2 * (children != splits.yes) + (children != splits.missing)]


def _dot_attributes(attributes: dict[str, Any]) -> str:
    return " ".join(
        f'{k}="{str(value).translate(_DOT_ESCAPES)}"' for k, value in attributes.items()
    )


WRITERS: dict[str, Callable[..., Iterable[str]]] = {"text": as_text, "json": as_json, "dot": as_dot}
