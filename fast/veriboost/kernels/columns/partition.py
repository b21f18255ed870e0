"""Keeping each column's entries grouped by node, and still sorted, as the nodes split.

A split first routes only its rows. A column follows when it is next searched, so that it is divided
and scanned while it is in cache. Until then, the entries of two siblings lie mixed in one range.
The levels that are screened need no grouped columns, so grouping begins at the first that is not.
"""

from dataclasses import replace

import numpy as np

from veriboost.kernels.bitsets import contains
from veriboost.kernels.columns.blocks import Blocks
from veriboost.kernels.columns.coarse_bins import GROUP_SIZE
from veriboost.kernels.growing.best_split import SCAN_PADDING
from veriboost.kernels.growing.state import (
    BUILD,
    DIVIDE,
    GATHER,
    SCAN_BINS,
    SEARCH,
    GrowingTree,
    gradient_pair,
)
from veriboost.kernels.sorting import entry_key, entry_payload
from veriboost.kernels.tasks import ceil_divide
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, aligned_rows, struct
from veriboost.native.primitives import clear, copy, prefetch, splat

SCANNED_AT_ONCE = 512  # entries, so that their running sums stay in the nearest cache
_ENTRIES_AHEAD = 24
_MOST_HOPEFUL = 0.3  # of the entries
_LEVEL = struct(is_screened=np.bool_, groups_afresh=np.bool_)


class NodeColumns(Record):
    """One tree's working copy of the sorted columns, grouped by node.

    A tree's levels are screened while that pays, and have at most `most_screened` nodes.
    """

    def __init__(
        self, tree: GrowingTree, blocks: Blocks, kept: np.ndarray, most_screened: int
    ) -> None:
        entries, n_threads = np.empty_like(blocks.entries), len(tree.best)
        self.tree, self.most_screened = tree, most_screened
        self.level = np.zeros(1, _LEVEL)
        self.n_hopeful = np.zeros(len(blocks.lengths), np.int64)  # entries that a screen left
        self.original = blocks
        self.blocks = replace(blocks, entries=entries, lengths=blocks.lengths.copy())
        self.kept = kept  # by row: whether it takes part in the tree
        self.goes_left = np.empty(len(kept), np.uint8)  # by row
        self.node_of_row = np.empty(len(kept), np.int32)  # -1 if it takes no part
        self.spare = aligned_rows(n_threads, blocks.lengths.max() + most_screened + 8, np.int64)
        self.running = aligned_rows(n_threads, 2 * (SCANNED_AT_ONCE + SCAN_PADDING), np.float64)
        self.places = aligned_rows(n_threads, 2 * most_screened + 2, np.int64)  # by `new_node_of`
        self.every_node = np.ones(2 * most_screened + 2, np.uint8)


@kernel
def plan_search(_task: int, _thread: int, work: NodeColumns) -> None:
    """Choose how to search the new nodes, and set the numbers of tasks.

    Writes `work.level`, `work.n_hopeful`, `work.tree.task_counts`, `work.tree.progress` and, at the
    root, `work.node_of_row`.
    """
    tree, progress, level, any_searched = work.tree, work.tree.progress[0], work.level[0], False
    for node in range(progress.first_new, progress.n_nodes):
        any_searched |= tree.sums[node].searched
    if progress.n_searched == 0:
        kept, node_of_row = work.kept, work.node_of_row
        for row in range(len(kept)):
            node_of_row[row] = kept[row] - 1
    n_new, n_features = progress.n_nodes - progress.first_new, len(work.blocks.lengths)
    level.groups_afresh = progress.n_searched == 0 or level.is_screened
    level.is_screened = level.groups_afresh and _screen_pays(work, n_new)
    clear(work.n_hopeful[: n_features * level.groups_afresh])
    progress.n_searched = progress.n_nodes
    screens, scans = any_searched and level.is_screened, any_searched and not level.is_screened
    tree.task_counts[BUILD] = screens * n_new * ceil_divide(n_features, GROUP_SIZE)
    tree.task_counts[SCAN_BINS] = screens * n_features
    tree.task_counts[SEARCH] = scans * (len(work.blocks.task_starts) - 1)


@inlined
def _screen_pays(work: NodeColumns, n_new: int) -> bool:
    """Say whether the new nodes are large enough, and the screen above them ruled out enough.

    It rules out little where constraints hold the gains far below their bounds.
    """
    tree, n_hopeful, n_searched = work.tree, 0, 0
    share = tree.sums[0].stop / len(work.kept)  # of the rows, that take part in the tree
    for feature in range(len(work.n_hopeful) if tree.progress[0].first_new else 0):
        n_hopeful += work.n_hopeful[feature]
        n_searched += work.original.lengths[feature] * contains(tree.feature_sets[0], feature)
    return n_new <= work.most_screened and n_hopeful <= _MOST_HOPEFUL * share * n_searched


@inlined
def new_node_of(node_of_row: np.ndarray, first_new: int, entry: int) -> int:
    """Return which of the new nodes an entry is in, counting from 1, or 0 if it is in none."""
    offset = node_of_row[entry_payload(entry)] - first_new
    return (offset + 1) & ~(offset >> 63)  # `max` would become a branch


@inlined
def distribute(
    work: NodeColumns, entries: np.ndarray, wanted: np.ndarray, places: np.ndarray, out: np.ndarray
) -> None:
    """Append each entry to its node's part of `out`, or only write it there if it is not wanted.

    `wanted` and `places` are indexed by `new_node_of`. Writes `places` and `out`.
    """
    node_of_row, first_new = work.node_of_row, work.tree.progress[0].first_new
    for i in range(len(entries)):
        if i + _ENTRIES_AHEAD < len(entries):
            prefetch(node_of_row, entry_payload(entries[i + _ENTRIES_AHEAD]))
        new = new_node_of(node_of_row, first_new, entries[i])
        place = places[new]
        out[place], places[new] = entries[i], place + wanted[new]


@inlined
def group_column(work: NodeColumns, feature: int, thread: int) -> None:
    """Start a tree's column afresh, with the entries of the new nodes alone.

    Writes `work.blocks` and `work.places`.
    """
    source, progress = work.original.column(feature), work.tree.progress[0]
    target, count = work.blocks.entries[work.blocks.starts[feature] :], 0
    if progress.first_new == 0:
        for i in range(len(source)):
            target[count] = source[i]
            count += work.kept[entry_payload(source[i])]
    else:
        places = work.places[thread][: progress.n_nodes - progress.first_new + 1]
        is_complete = len(source) == len(work.kept)
        for new in range(1, len(places)):
            sums = work.tree.sums[progress.first_new + new - 1]
            places[new] = sums.stop - sums.start if is_complete else 0
        for i in range(0 if is_complete else len(source)):
            places[new_node_of(work.node_of_row, progress.first_new, source[i])] += 1
        for new in range(1, len(places)):
            places[new], count = count, count + places[new]
        places[0] = count
        distribute(work, source, work.every_node, places, target)
    work.blocks.lengths[feature] = count


@inlined
def _siblings_of(work: NodeColumns, entry: int) -> int:
    """Return a number that an entry's node shares with its sibling alone."""
    return (work.node_of_row[entry_payload(entry)] + 1) >> 1


@inlined
def find_siblings(work: NodeColumns, entries: np.ndarray, start: int) -> tuple[int, int]:
    """Return the left one of the two nodes whose entries begin at `start`, and where they end.

    Their entries are contiguous, so a search in doubling steps finds the end.
    """
    siblings, step = _siblings_of(work, entries[start]), 1
    while start + step < len(entries) and _siblings_of(work, entries[start + step]) == siblings:
        start, step = start + step, 2 * step
    while step > 1:
        step >>= 1
        if start + step < len(entries) and _siblings_of(work, entries[start + step]) == siblings:
            start += step
    return 2 * siblings - 1, start + 1


@inlined
def divide_entries(work: NodeColumns, entries: np.ndarray, thread: int) -> int:
    """Move the left child's entries to the front, and count them. Both sides stay sorted.

    Writes `entries` and `work.spare`.
    """
    right, goes_left, n_left = work.spare[thread], work.goes_left, 0
    for i in range(len(entries)):
        entry = entries[i]
        entries[n_left] = right[i - n_left] = entry
        n_left += goes_left[entry_payload(entry)]
    copy(right[: len(entries) - n_left], entries[n_left:])
    return n_left


@kernel
def plan_routing(_task: int, _thread: int, work: NodeColumns) -> None:
    """Give each new split a task that routes its rows. Writes `work.tree.task_counts`."""
    n_splitting, is_screened = work.tree.progress[0].n_splitting, work.level[0].is_screened
    work.tree.task_counts[DIVIDE] = 0 if is_screened else n_splitting
    work.tree.task_counts[GATHER] = n_splitting if is_screened else 0


@kernel
def route_rows(task: int, thread: int, work: NodeColumns) -> None:
    """Send one split's rows to its children. Writes `work.goes_left`, and what `send_rows` does."""
    node, goes_left = work.tree.splitting[task], work.goes_left
    split, rows = work.tree.splits[node], work.tree.rows_of(node)
    entries = work.blocks.column(split.feature)[split.start : split.stop]
    for i in range(len(rows) if len(entries) < len(rows) else 0):
        goes_left[rows[i]] = split.default_left
    for i in range(len(entries)):
        goes_left[entry_payload(entries[i])] = entry_key(entries[i]) < split.boundary
    send_rows(work, node)


@inlined
def send_rows(work: NodeColumns, node: int) -> None:
    """Divide a node's rows between its children, as `work.goes_left` says.

    Writes `work.node_of_row`, and the tree's `rows`, `spare_rows` and `sums`.
    Reference: `method.growing.split_leaf`.
    """
    tree, goes_left, node_of_row = work.tree, work.goes_left, work.node_of_row
    sums, left, gradients = tree.sums[node], tree.nodes[node].left, tree.gradients
    rows, spare = tree.rows[sums.start : sums.stop], tree.spare_rows[sums.start : sums.stop]
    n_left, left_pair, right_pair = 0, splat(0.0, 2), splat(0.0, 2)
    for i in range(len(rows)):
        row = rows[i]
        is_left, pair = goes_left[row], gradient_pair(gradients, row)
        rows[n_left] = spare[i - n_left] = row
        node_of_row[row] = left + 1 - is_left
        left_pair += pair * is_left
        right_pair += pair * (1 - is_left)
        n_left += is_left
    copy(spare[: len(rows) - n_left], rows[n_left:])
    tree.give_rows_to_children(node, n_left)
    # Exact's threshold can round onto a value and route other rows than the scan counted.
    if tree.rules[0].exact:
        tree.sums[left].g, tree.sums[left].h = left_pair[0], left_pair[1]
        tree.sums[left + 1].g, tree.sums[left + 1].h = right_pair[0], right_pair[1]
