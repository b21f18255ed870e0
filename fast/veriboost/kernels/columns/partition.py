"""Keeping each column's entries grouped by node, and still sorted, as the nodes split.

A split first routes only its rows. A column follows when it is next searched, so that it is divided
and scanned while it is in cache. Until then, the entries of two siblings lie mixed in one range.
"""

from dataclasses import replace

import numpy as np

from veriboost.kernels.columns.blocks import Blocks
from veriboost.kernels.growing.best_split import SCAN_PADDING
from veriboost.kernels.growing.state import DIVIDE, SEARCH, GrowingTree, gradient_pair
from veriboost.kernels.sorting import entry_key, entry_payload
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record, aligned_rows
from veriboost.native.primitives import clear, copy, splat

SCANNED_AT_ONCE = 512  # entries, so that their running sums stay in the nearest cache


class NodeColumns(Record):
    """One tree's working copy of the sorted columns, grouped by node."""

    def __init__(self, tree: GrowingTree, blocks: Blocks, kept: np.ndarray) -> None:
        entries, n_threads = np.empty_like(blocks.entries), len(tree.best)
        self.tree = tree
        self.original = blocks
        self.blocks = replace(blocks, entries=entries, lengths=blocks.lengths.copy())
        self.kept = kept  # by row: whether it takes part in the tree
        self.goes_left = np.empty(len(kept), np.uint8)  # by row
        self.node_of_row = np.empty(len(kept), np.int32)
        self.spare = aligned_rows(n_threads, int(blocks.lengths.max()) + 8, np.int64)
        self.running = aligned_rows(n_threads, 2 * (SCANNED_AT_ONCE + SCAN_PADDING), np.float64)


@kernel
def plan_search(_task: int, _thread: int, work: NodeColumns) -> None:
    """Set the number of tasks that search the new nodes.

    Writes `work.tree.task_counts`, `work.tree.progress` and, at the root, `work.node_of_row`.
    """
    tree, progress, any_searched = work.tree, work.tree.progress[0], False
    for node in range(progress.first_new, progress.n_nodes):
        any_searched |= tree.sums[node].searched
    if progress.n_searched == 0:
        clear(work.node_of_row)
    progress.n_searched = progress.n_nodes
    tree.task_counts[SEARCH] = len(work.blocks.task_starts) - 1 if any_searched else 0


@inlined
def reset_column(work: NodeColumns, feature: int) -> None:
    """Start a tree's column afresh, without the rows that it leaves out. Writes `work.blocks`."""
    source, count = work.original.column(feature), 0
    target = work.blocks.entries[work.blocks.starts[feature] :]
    for i in range(len(source)):
        target[count] = source[i]
        count += work.kept[entry_payload(source[i])]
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
    right, n_left = work.spare[thread], 0
    for i in range(len(entries)):
        entry = entries[i]
        entries[n_left] = right[i - n_left] = entry
        n_left += work.goes_left[entry_payload(entry)]
    copy(right[: len(entries) - n_left], entries[n_left:])
    return n_left


@kernel
def plan_routing(_task: int, _thread: int, tree: GrowingTree) -> None:
    """Give each new split a task of `route_rows`. Writes `tree.task_counts`."""
    tree.task_counts[DIVIDE] = tree.progress[0].n_splitting


@kernel
def route_rows(task: int, thread: int, tree: GrowingTree, work: NodeColumns) -> None:
    """Send one split's rows to its children.

    Writes `tree.rows`, `tree.spare_rows`, `tree.sums`, `work.goes_left` and `work.node_of_row`.
    Reference: `method.growing.split_leaf`.
    """
    node = tree.splitting[task]
    split, sums, left = tree.splits[node], tree.sums[node], tree.nodes[node].left
    rows, spare = tree.rows[sums.start : sums.stop], tree.spare_rows[sums.start : sums.stop]
    entries = work.blocks.column(split.feature)[split.start : split.stop]
    for i in range(len(rows) if len(entries) < len(rows) else 0):
        work.goes_left[rows[i]] = split.default_left
    for i in range(len(entries)):
        work.goes_left[entry_payload(entries[i])] = entry_key(entries[i]) < split.boundary
    n_left, left_pair, right_pair = 0, splat(0.0, 2), splat(0.0, 2)
    for i in range(len(rows)):
        row = rows[i]
        is_left, pair = work.goes_left[row], gradient_pair(tree.gradients, row)
        rows[n_left] = spare[i - n_left] = row
        work.node_of_row[row] = left + 1 - is_left
        left_pair += pair * is_left
        right_pair += pair * (1 - is_left)
        n_left += is_left
    copy(spare[: len(rows) - n_left], rows[n_left:])
    tree.give_rows_to_children(node, n_left, False)
    # Exact's threshold can round onto a value and route other rows than the scan counted.
    if tree.rules[0].exact:
        tree.sums[left].g, tree.sums[left].h = left_pair[0], left_pair[1]
        tree.sums[left + 1].g, tree.sums[left + 1].h = right_pair[0], right_pair[1]
