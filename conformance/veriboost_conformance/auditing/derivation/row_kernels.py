"""The kernels that pass over the rows.

What the public ones return adds up over any partition of the rows, and they write to no argument.
Features and terms come column by column. In inner loops, unsigned indices spare numba its test for
negative ones.
"""

import numpy as np

from ..compiling import add_pair, compiled

# A row's terms and a node's sums: g, h and the error that each may carry.
# A group of a histogram has its key beside them.
G, H, G_ERROR, H_ERROR, KEY = range(5)
MISSING = np.inf  # the key of the missing values, which therefore come last
UNSAMPLED = -1
ROWS_PER_BLOCK = 2**16  # so that a row's number in its block takes two bytes

# One feature's `groups`, `starts` and `ends`. A group holds the sums of one leaf's rows in one bin,
# and exists only if there are any. A leaf's are `groups[starts[leaf] : ends[leaf]]`, by rising key,
# and the leaves lie from left to right.
Histograms = tuple[np.ndarray, np.ndarray, np.ndarray]

kernel = compiled()


@kernel
def route(
    columns: np.ndarray, splits: tuple, set_bounds: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Return each row's leaf. `set_bounds[node]` delimits a categorical node's `codes`.

    Each node divides its range of a block's rows between its children.
    Reference: `method.tree.find_leaf`.
    """
    nodes, depths, children, feature, threshold, default_left = splits
    leaves, spans = np.empty(columns.shape[1], np.int32), np.zeros((len(children), 2), np.int64)
    is_listed = np.zeros(codes.max() + 2 if len(codes) else 1, np.bool_)
    block = np.empty((2, min(ROWS_PER_BLOCK, len(leaves))), np.uint16)  # for even and odd depths
    for first in range(0, len(leaves), ROWS_PER_BLOCK):
        spans[0, 1] = min(ROWS_PER_BLOCK, len(leaves) - first)
        for place in range(spans[0, 1]):
            block[0, place] = place
        for node in nodes:
            (start, stop), (left, right), side = spans[node], children[node], depths[node] % 2
            rows, divided = block[side][start:stop], block[1 - side][start:stop]
            if left < 0:
                for place in range(len(rows)):
                    leaves[np.uint64(first + rows[place])] = node
                continue
            values = columns[feature[node]][first:]
            if set_bounds[node, 0] < 0:
                n_left = _divide_at(rows, values, threshold[node], default_left[node], divided)
            else:
                test = codes[set_bounds[node, 0] : set_bounds[node, 1]], is_listed
                n_left = _divide_by_set(rows, values, test, default_left[node], divided)
            spans[left, 0], spans[left, 1] = start, start + n_left
            spans[right, 0], spans[right, 1] = start + n_left, stop
    return leaves


@kernel
def _divide_at(
    rows: np.ndarray, values: np.ndarray, threshold: float, default_left: bool, divided: np.ndarray
) -> np.int64:
    """Write the rows that go left to the start of `divided` and the others to its end.

    Return how many go left.
    """
    threshold = -np.inf if np.isnan(threshold) else threshold  # no value is below either
    n_left, n_to_come = np.uint64(0), np.uint64(len(rows))
    for done in range(len(rows)):
        row, n_to_come = rows[done], n_to_come - np.uint64(1)
        divided[n_left] = divided[n_left + n_to_come] = row
        goes_left = not values[row] >= threshold if default_left else values[row] < threshold
        n_left += np.uint64(goes_left)
    return np.int64(n_left)


@kernel
def _divide_by_set(
    rows: np.ndarray, values: np.ndarray, test: tuple, default_left: bool, divided: np.ndarray
) -> np.int64:
    """Do what `_divide_at` does, where the listed codes go right.

    `test` has those, and flags to mark them in, which are cleared again. The last is never set.
    """
    (listed, is_listed), n_left, n_to_come = test, np.uint64(0), np.uint64(len(rows))
    for code in listed:
        is_listed[code] = True
    for done in range(len(rows)):
        row, n_to_come = rows[done], n_to_come - np.uint64(1)
        divided[n_left] = divided[n_left + n_to_come] = row
        value = values[row]
        code = np.uint32(value if 0 <= value < len(is_listed) else len(is_listed) - 1)
        goes_left = default_left if np.isnan(value) else not (is_listed[code] & (code == value))
        n_left += np.uint64(goes_left)
    for code in listed:
        is_listed[code] = False
    return np.int64(n_left)


@kernel
def leaf_values(values: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Return `values[leaves]`, without the wider copy of the indices that numpy would make."""
    found = np.empty(len(leaves), values.dtype)
    for row in range(len(leaves)):
        found[row] = values[np.uint32(leaves[row])]
    return found


@kernel
def node_sums(
    leaves: np.ndarray, terms: np.ndarray, children: np.ndarray, post_order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's sums and its number of sampled rows.

    Reference: `method.objective.total`.
    """
    sums, counts = np.zeros((len(children), KEY)), np.zeros(len(children), np.int64)
    for row, leaf in enumerate(leaves):
        if leaf != UNSAMPLED:
            counts[np.uint32(leaf)] += 1
            add_pair(sums, KEY * leaf + G, terms[G, row], terms[H, row])
            add_pair(sums, KEY * leaf + G_ERROR, terms[G_ERROR, row], terms[H_ERROR, row])
    for node in post_order:
        left, right = children[node]
        if left >= 0:
            counts[node] = counts[left] + counts[right]
            for part in range(KEY):
                sums[node, part] = sums[left, part] + sums[right, part]
    return sums, counts


@kernel
def cells_by_leaf(
    slots: np.ndarray, width: int, leaves: np.ndarray, pairs: np.ndarray, leaf_order: np.ndarray
) -> np.ndarray:
    """Sum two terms of the rows into a cell for each leaf and each of `width` slots.

    `slots` has each row's slot for each of several features. The leaves lie from left to right.
    No sum is -0 unless all its terms are, so only a cell without rows stays -0.
    Reference: `method.splits.histogram`.
    """
    starts = np.zeros(leaf_order.max() + 1, np.int64)
    for place, leaf in enumerate(leaf_order):
        starts[leaf] = place * width
    cells = np.full((len(leaf_order) * width, 2), -0.0)
    for row, leaf in enumerate(leaves):
        if leaf != UNSAMPLED:
            # Adding 0 turns -0 into 0.
            first, second = np.float64(pairs[0, row]) + 0.0, np.float64(pairs[1, row]) + 0.0
            start = starts[np.uint32(leaf)]
            for column in range(slots.shape[1]):
                add_pair(cells, 2 * (start + slots[row, column]), first, second)
    return cells


@kernel
def histograms_from_cells(
    cells: np.ndarray,
    errors: np.ndarray,
    first_slot: int,
    keys: np.ndarray,
    leaf_order: np.ndarray,
    n_nodes: int,
) -> Histograms:
    """Collect one feature's groups from the cells of g and h, and those of their errors, if any."""
    groups, width = np.empty((len(leaf_order) * len(keys), KEY + 1)), len(cells) // len(leaf_order)
    starts = np.zeros(n_nodes, np.int64)
    ends, size = starts.copy(), 0
    for place, leaf in enumerate(leaf_order):
        starts[leaf] = size
        for offset in range(len(keys)):
            cell, group = np.uint64(place * width + first_slot + offset), np.uint64(size)
            groups[group, G], groups[group, H] = cells[cell, 0], cells[cell, 1]
            groups[group, G_ERROR] = errors[cell, 0] if len(errors) else 0.0
            groups[group, H_ERROR] = errors[cell, 1] if len(errors) else 0.0
            groups[group, KEY] = keys[offset]
            size += (cells[cell, 1] != 0) | (not np.signbit(cells[cell, 1]))
        ends[leaf] = size
    return groups[:size], starts, ends


@kernel
def histograms_by_order(
    sorting: tuple, binning: tuple, rows: tuple, leaf_order: np.ndarray
) -> Histograms:
    """Sum one feature's rows by leaf and bin, taking them in the order of their values.

    `bins[rank]` is the bin of the value of that rank, and `keys[bin]` is its key. This is slower
    than a table, but spends no time on empty bins.
    Reference: `method.splits.histogram`.
    """
    (order, rank_starts), (bins, keys), (leaves, terms, counts) = sorting, binning, rows
    starts, size = np.zeros(len(counts), np.int64), 0
    for leaf in leaf_order:
        starts[leaf] = size
        size += min(counts[leaf], len(keys))
    groups, ends = np.zeros((size, KEY + 1)), starts.copy()
    open_bins = np.full(len(counts), -1)
    for rank, own_bin in enumerate(bins):
        for position in range(rank_starts[rank], rank_starts[rank + 1]):
            row = order[position]
            leaf = leaves[row]
            if leaf == UNSAMPLED:
                continue
            if open_bins[leaf] != own_bin:
                open_bins[leaf], groups[ends[leaf], KEY] = own_bin, keys[own_bin]
                ends[leaf] += 1
            for part in range(KEY):
                groups[ends[leaf] - 1, part] += terms[part, row]
    return groups, starts, ends
