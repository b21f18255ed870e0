"""The passes over the rows. What they return adds up over any partition of the rows."""

import numba
import numpy as np

# A row's terms and a node's sums: g, h and the error that each may carry.
# A group of a histogram has its key beside them.
G, H, G_ERROR, H_ERROR, KEY = range(5)
MISSING = np.inf  # the key of the missing values, which therefore come last
UNSAMPLED = -1

kernel = numba.njit(cache=True, nogil=True)


@kernel
def route(
    features: np.ndarray,
    children: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    default_left: np.ndarray,
    set_bounds: np.ndarray,
    codes: np.ndarray,
) -> np.ndarray:
    """Return each row's leaf. `set_bounds[node]` delimits a categorical node's sorted `codes`."""
    leaves = np.empty(len(features), np.int32)
    for row in range(len(features)):
        node = 0
        while children[node, 0] >= 0:
            value = features[row, feature[node]]
            if np.isnan(value):
                right = not default_left[node]
            elif set_bounds[node, 0] < 0:
                right = not value < threshold[node]
            else:
                right = _holds(codes, set_bounds[node, 0], set_bounds[node, 1], value)
            node = children[node, int(right)]
        leaves[row] = node
    return leaves


@kernel
def _holds(codes: np.ndarray, low: int, high: int, value: float) -> bool:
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
    """Return each node's sums and its number of sampled rows."""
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
def leaf_histograms(
    order: np.ndarray,
    values: np.ndarray,
    cuts: np.ndarray,
    leaves: np.ndarray,
    terms: np.ndarray,
    counts: np.ndarray,
    leaf_order: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sum one feature's rows by leaf and key, in one pass over its sorted values.

    A value's key is the cut above it, or the value itself if there are no cuts. Only groups
    that hold a row exist, so the memory never exceeds the rows. A leaf's groups are
    `groups[starts[leaf] : ends[leaf]]`, by rising key; leaves lie left to right.
    """
    starts, size = np.zeros(len(counts), np.int64), 0
    for leaf in leaf_order:
        starts[leaf] = size
        size += min(counts[leaf], len(cuts) + 1) if len(cuts) else counts[leaf]
    groups, ends = np.empty((size, KEY + 1)), starts.copy()
    open_keys = np.full(len(counts), np.nan)
    cut = 0
    for position, row in enumerate(order):
        leaf = leaves[row]
        if leaf == UNSAMPLED:
            continue
        key: float = np.float64(values[position])
        if np.isnan(key):
            key = MISSING
        elif len(cuts):
            while key >= cuts[cut] and cut + 1 < len(cuts):
                cut += 1
            key = cuts[cut]
        if open_keys[leaf] != key:
            open_keys[leaf] = groups[ends[leaf], KEY] = key
            for part in range(KEY):
                groups[ends[leaf], part] = 0.0
            ends[leaf] += 1
        group = ends[leaf] - 1
        for part in range(KEY):
            groups[group, part] += terms[row, part]
    return groups, starts, ends
