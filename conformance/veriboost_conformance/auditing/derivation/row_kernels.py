"""The kernels that pass over the rows.

None writes to its arguments. What they return adds up over any partition of the rows.
"""

import numpy as np

from ..compiling import compiled

# A row's terms and a node's sums: g, h and the error that each may carry.
# A group of a histogram has its key beside them.
G, H, G_ERROR, H_ERROR, KEY = range(5)
MISSING = np.inf  # the key of the missing values, which therefore come last
UNSAMPLED = -1
ROWS_PER_BLOCK = 64

# One feature's `groups`, `starts` and `ends`. A group holds the sums of one leaf's rows in one bin,
# and exists only if there are any. A leaf's are `groups[starts[leaf] : ends[leaf]]`, by rising key,
# and the leaves lie from left to right.
Histograms = tuple[np.ndarray, np.ndarray, np.ndarray]

kernel = compiled()


@kernel
def route(
    features: np.ndarray, splits: tuple, set_bounds: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Return each row's leaf. `set_bounds[node]` delimits a categorical node's sorted `codes`.

    Reference: `method.tree.find_leaf`.
    """
    children, feature, threshold, default_left = splits
    nodes = np.zeros(len(features), np.int32)
    # A block of rows steps down together, so that no step waits for the one before.
    for start in range(0, len(features), ROWS_PER_BLOCK):
        moved = True
        while moved:
            moved = False
            for row in range(start, min(start + ROWS_PER_BLOCK, len(features))):
                node = np.uint32(nodes[row])
                if children[node, 0] < 0:
                    continue
                value = features[row, np.uint32(feature[node])]
                if np.isnan(value):
                    right = not default_left[node]
                elif set_bounds[node, 0] < 0:
                    right = not value < threshold[node]
                else:
                    right = _holds(codes, set_bounds[node, 0], set_bounds[node, 1], value)
                nodes[row], moved = children[node, np.uint32(right)], True
    return nodes


@kernel
def _holds(codes: np.ndarray, low: int, high: int, value: float) -> bool:
    """Say whether the sorted `codes[low:high]` hold a value."""
    while low < high:
        middle = (low + high) // 2
        if codes[middle] == value:
            return True
        low, high = (middle + 1, high) if codes[middle] < value else (low, middle)
    return False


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
            counts[leaf] += 1
            for part in range(KEY):
                sums[leaf, part] += terms[row, part]
    for node in post_order:
        left, right = children[node]
        if left >= 0:
            counts[node] = counts[left] + counts[right]
            for part in range(KEY):
                sums[node, part] = sums[left, part] + sums[right, part]
    return sums, counts


@kernel
def histograms_by_table(
    ranks: np.ndarray, binning: tuple, rows: tuple, leaf_order: np.ndarray
) -> Histograms:
    """Sum one feature's rows by leaf and bin, with a cell for every pair. This suits few bins.

    `bins[rank]` is the bin of the feature's value of that rank, and `keys[bin]` is its key.
    Reference: `method.splits.histogram`.
    """
    (bins, keys), (leaves, terms, counts) = binning, rows
    starts = np.zeros(len(counts), np.int64)
    for place, leaf in enumerate(leaf_order):
        starts[leaf] = place * len(keys)
    groups = np.zeros((len(leaf_order) * len(keys), KEY + 1))
    for row, leaf in enumerate(leaves):
        if leaf != UNSAMPLED:
            # Unsigned indices spare numba its test for negative ones.
            cell = np.uint64(starts[np.uint32(leaf)] + bins[np.uint32(ranks[row])])
            groups[cell, KEY] = 1.0
            for part in range(KEY):
                groups[cell, part] += terms[row, part]
    ends = starts.copy()
    for leaf in leaf_order:
        for offset, key in enumerate(keys):
            if groups[starts[leaf] + offset, KEY]:
                for part in range(KEY):
                    groups[ends[leaf], part] = groups[starts[leaf] + offset, part]
                groups[ends[leaf], KEY] = key
                ends[leaf] += 1
    return groups, starts, ends


@kernel
def histograms_by_order(
    sorting: tuple, binning: tuple, rows: tuple, leaf_order: np.ndarray
) -> Histograms:
    """Return what `histograms_by_table` does, by taking the rows in the order of their values.

    That is slower, but never needs more groups than there are rows.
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
                groups[ends[leaf] - 1, part] += terms[row, part]
    return groups, starts, ends
