"""The rows for a port, and what they can show.

A row that holds a probe may still hide a fault there: both sides of the split may give nearly the
same value, or the sigmoid may be flat. Such a probe is packed again, beside other values.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..models.model import LEAF
from .forest import Forest, leaves_below, outputs_of, wrong_turn
from .links import Link, Range
from .packing import Packer
from .probes import Paths, Probes, category_codes, find_probes
from .standard import Standard

_ORDINARY_ROWS = 32
_LEAF_FAULT = 1e-4  # the share of a leaf's value that its rows should show
_MOST_TRIES = 24
_WALKS_FOR_RETRIES = 10**7  # for each kind; a walk is one row through one tree


@dataclass(frozen=True)
class Rows:
    """A table for a port, and the probes that it holds. A probe may be in several rows."""

    table: np.ndarray
    paths: Paths
    probes: dict[str, Probes]
    holders: dict[str, tuple[np.ndarray, np.ndarray]]  # by kind: probes, and a row for each


def build_rows(standard: Standard) -> Rows:
    """Return a model's rows. They are the same whatever the port is said to give."""
    model, forest, random = standard.model, standard.forest, np.random.RandomState(0)
    codes = category_codes(model, forest)
    paths, probes = find_probes(forest, codes, random)
    packer = Packer(forest, paths, codes, model.n_features, random)
    uniform = np.array([[0], [np.nan]], np.float32).repeat(model.n_features, axis=1)
    blocks, holders = [packer.ordinary_rows(_ORDINARY_ROWS), uniform], {}
    for kind, own in probes.items():
        # A class hides nearly any small change of a leaf, so those rows are chosen for the margins.
        for_margins = kind == "leaf" and standard.link.gives_classes
        aim = replace(standard, link=Link()) if for_margins else standard
        table, held, rows = _rows_for(own, packer, aim, 1 if kind == "large" else _MOST_TRIES)
        holders[kind] = held, rows + sum(map(len, blocks))
        blocks.append(table)
        if kind == "missing" and not np.isnan(standard.marker):
            blocks.append(np.where(np.isnan(table), np.float32(standard.marker), table))
    return Rows(np.concatenate(blocks), paths, probes, holders)


def _rows_for(
    probes: Probes, packer: Packer, standard: Standard, most_tries: int
) -> tuple[np.ndarray, ...]:
    """Return a table that holds the probes, and pairs of a probe and a row that holds it."""
    best, unclear = np.full(len(probes.nodes), -1.0), np.arange(len(probes.nodes))
    tries: list[tuple[np.ndarray, ...]] = []
    n_rows = walks = 0
    while True:
        table, rows = packer.pack(probes.where(unclear), spared=1 - 0.5 ** len(tries))
        resolution = standard.link.resolution(*standard.margins(table), np.zeros(1))
        read = standard.as_read(table)
        shown = clarity(standard.forest, read, resolution, probes.nodes[unclear], rows)
        # A leaf that is still unclear keeps a row that shows much more than any before.
        is_better = (shown > 1) | (shown > 1.5 * best[unclear])
        best[unclear[is_better]] = shown[is_better]
        kept, places = np.unique(rows[is_better], return_inverse=True)
        tries.append((table[kept], unclear[is_better], n_rows + places))
        n_rows, unclear = n_rows + len(kept), np.flatnonzero(best <= 1)
        walks += len(table) * standard.n_trees * (len(tries) > 1)
        if not len(unclear) or len(tries) == most_tries or walks > _WALKS_FOR_RETRIES:
            return tuple(map(np.concatenate, zip(*tries, strict=True)))


def clarity(
    forest: Forest, table: np.ndarray, resolution: Range, nodes: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Return, for each node and a row that reaches it, a fault there over the least that shows.

    The fault is that the row takes the wrong side of the split, or that the leaf is slightly off.
    """
    weights = forest.weight[forest.tree[nodes], None]
    change, at_split = _LEAF_FAULT * weights * forest.values[nodes], forest.left[nodes] != LEAF
    change[at_split] = wrong_turn(forest, table, rows[at_split], nodes[at_split])
    rise, fall = (least[rows[:, None], outputs_of(forest, nodes)] for least in resolution)
    return np.maximum(change / rise, -change / fall).max(axis=1)


def close_splits(rows: Rows, standard: Standard, resolution: Range) -> np.ndarray:
    """Return the splits at which a wrong turn on a boundary or a missing value need not show."""
    table, close = standard.as_read(rows.table), []
    for kind in ("boundary", "missing"):
        nodes, (held, holders) = rows.probes[kind].nodes, rows.holders[kind]
        is_shown = clarity(standard.forest, table, resolution, nodes[held], holders) > 1
        close.append(np.delete(nodes, held[is_shown]))
    splits = np.unique(np.concatenate(close))
    return splits[standard.forest.tree[splits] < standard.n_trees]


def leaf_faults(
    table: np.ndarray, standard: Standard, resolution: Range
) -> tuple[np.ndarray, np.ndarray]:
    """Return the leaves that rows reach, and for each the change beyond which one must be wrong."""
    forest, read, every_row = standard.forest, standard.as_read(table), np.arange(len(table))
    least = np.full((2, *forest.values.shape[::-1]), np.inf)  # by direction, column and node
    by_output = [np.ascontiguousarray(side.T) for side in resolution]
    is_reached = np.zeros(len(forest.left), bool)
    for tree, root in enumerate(forest.roots[: standard.n_trees]):
        leaves = leaves_below(forest, read, every_row, root)
        is_reached[leaves] = True
        for own, side in zip(least, by_output, strict=True):
            for k in range(forest.width[tree]):
                np.minimum.at(own[k], leaves, side[forest.output[tree] + k])
    leaves = np.flatnonzero(is_reached)
    is_own = np.arange(least.shape[1])[:, None] < forest.width[forest.tree[leaves]]
    return leaves, least[:, :, leaves].max(axis=(0, 1), where=is_own, initial=0)
