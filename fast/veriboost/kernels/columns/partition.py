"""Keeping each column's entries grouped by node, and still sorted, as the nodes split."""

import numpy as np

from veriboost.kernels.columns.blocks import Blocks
from veriboost.kernels.growing.state import DIVIDE, SEARCH, GrowingTree
from veriboost.kernels.sorting import entry_key, entry_payload
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import convert, copy, load, splat


class Workspace(Record):
    """The blocks as one tree sees them."""

    pristine: Blocks
    blocks: Blocks
    kept: np.ndarray  # by row: whether it takes part in the tree
    goes_left: np.ndarray  # by row
    node_of_row: np.ndarray
    spare: np.ndarray  # by thread


@kernel
def plan_search(_task: int, _thread: int, tree: GrowingTree, work: Workspace) -> None:
    progress, any_searched = tree.progress[0], False
    for node in range(progress.first_new, progress.n_nodes):
        any_searched |= tree.sums[node].searched
    if progress.n_searched == 0:
        for row in range(len(work.node_of_row)):
            work.node_of_row[row] = 0
    progress.n_searched = progress.n_nodes
    tree.task_counts[SEARCH] = len(work.blocks.task_starts) - 1 if any_searched else 0


@inlined
def reset_column(work: Workspace, feature: int) -> None:
    """Start a tree's column from the sorted one, without the rows that it leaves out."""
    source, target = (
        work.pristine.column(feature),
        work.blocks.entries[work.blocks.starts[feature] :],
    )
    count = 0
    for i in range(len(source)):
        target[count] = source[i]
        count += work.kept[entry_payload(source[i])]
    work.blocks.lengths[feature] = count


@inlined
def _siblings_of(work: Workspace, entry: int) -> int:
    return (work.node_of_row[entry_payload(entry)] + 1) >> 1


@inlined
def find_siblings(work: Workspace, entries: np.ndarray, start: int) -> tuple[int, int]:
    """Return the left one of the two nodes whose entries begin at `start`, and where they end."""
    siblings, step = _siblings_of(work, entries[start]), 1
    while start + step < len(entries) and _siblings_of(work, entries[start + step]) == siblings:
        start, step = start + step, 2 * step
    while step > 1:
        step >>= 1
        if start + step < len(entries) and _siblings_of(work, entries[start + step]) == siblings:
            start += step
    return 2 * siblings - 1, start + 1


@inlined
def divide_entries(work: Workspace, entries: np.ndarray, thread: int) -> int:
    """Move the left child's entries to the front, keeping the order, and count them."""
    right, n_left = work.spare[thread], 0
    for i in range(len(entries)):
        entry = entries[i]
        entries[n_left] = right[i - n_left] = entry
        n_left += work.goes_left[entry_payload(entry)]
    copy(right[: len(entries) - n_left], entries[n_left:])
    return n_left


@kernel
def plan_routing(_task: int, _thread: int, tree: GrowingTree) -> None:
    tree.task_counts[DIVIDE] = tree.progress[0].n_splitting


@kernel
def route_rows(task: int, thread: int, tree: GrowingTree, work: Workspace) -> None:
    """Send one split's rows to its children. The columns follow when they are next searched."""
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
        is_left, pair = work.goes_left[row], convert(load(tree.gradients, 2 * row, 2), np.float64)
        rows[n_left] = spare[i - n_left] = row
        work.node_of_row[row] = left + 1 - is_left
        left_pair += pair * is_left
        right_pair += pair * (1 - is_left)
        n_left += is_left
    copy(spare[: len(rows) - n_left], rows[n_left:])
    left_sums, right_sums = tree.sums[left], tree.sums[left + 1]
    left_sums.start, right_sums.stop = sums.start, sums.stop
    left_sums.stop = right_sums.start = sums.start + n_left
    # Exact's threshold can round onto a value and route other rows than the scan counted.
    if tree.rules[0].exact:
        left_sums.g, left_sums.h = left_pair[0], left_pair[1]
        right_sums.g, right_sums.h = right_pair[0], right_pair[1]
