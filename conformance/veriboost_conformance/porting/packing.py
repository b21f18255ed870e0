"""Put many probes into one row.

A row starts with every value open. Tree after tree, it takes the probes that it can still reach,
and each narrows the ranges of the features on its path. What stays open gets an ordinary value.
"""

from typing import NamedTuple

import numpy as np

from ..auditing.compiling import compiled
from ..auditing.rounded import FLOAT32_MAX
from ..errors import InputError
from ..models.model import LEAF
from .forest import Forest, child, first_at_least
from .probes import Paths, Probes

_NONE = -1
_ROWS_AT_ONCE = 256
_PATIENCE = 200  # a row is full once this many trees in turn have added nothing to it
_MOST_CELLS = 2**28  # 1 GiB for each kind of probe


class _Ranges(NamedTuple):
    """What each feature of some rows may still be. A category is either open or one code."""

    low: np.ndarray
    high: np.ndarray
    may_miss: np.ndarray
    is_spared: np.ndarray  # from all probes but the row's first
    is_categorical: np.ndarray  # by feature


class _Work(NamedTuple):
    """The probes, and which of them still need a row."""

    starts: np.ndarray  # of each node's probes
    values: np.ndarray
    row_of: np.ndarray  # by probe
    waiting: np.ndarray  # by node: the probes without a row, in it and below it
    stack: np.ndarray


class Packer:
    """The maker of rows for one model."""

    def __init__(
        self,
        forest: Forest,
        paths: Paths,
        codes: dict[int, np.ndarray],
        n_features: int,
        random: np.random.RandomState,
    ) -> None:
        self.paths, self.n_features, self.random = paths, n_features, random
        self._require_room(_ROWS_AT_ONCE)
        splits = np.flatnonzero(paths.is_reachable & (forest.left != LEAF))
        # Most features of a wide model have no split, so the others are numbered afresh.
        self.used = np.union1d(forest.feature[splits], np.array(list(codes), np.int64))
        self.forest = forest._replace(feature=self.used.searchsorted(forest.feature))
        self.is_categorical = np.isin(self.used, list(codes))
        features, thresholds = forest.feature[splits], forest.threshold[splits]
        self.ordinary = [
            codes[feature][:-1] if feature in codes else _between(thresholds[features == feature])
            for feature in self.used.tolist()
        ]

    def pack(self, probes: Probes, spared: float) -> tuple[np.ndarray, np.ndarray]:
        """Return rows that hold all these probes, and the row of each.

        Each row keeps the share `spared` of its features free of probes, so that the same probes
        do not meet again.
        """
        size, blocks = len(self.forest.left), [np.empty((0, self.n_features), np.float32)]
        starts = probes.nodes.searchsorted(np.arange(size + 1))
        row_of, scratch = np.full(len(probes.nodes), _NONE), np.zeros((2, size + 1), np.int64)
        work = _Work(starts, probes.values, row_of, *scratch)
        _count_waiting(self.paths, work, probes.nodes)
        n_rows = 0
        while len(roots := self.forest.roots[work.waiting[self.forest.roots] > 0]):
            self._require_room(n_rows)
            ranges, roots = self._open(_ROWS_AT_ONCE, spared), self.random.permutation(roots)
            count = _pack_rows(self.forest, self.paths, work, ranges, roots, n_rows)
            blocks.append(self._filled(ranges)[:count])
            n_rows += count
        return np.concatenate(blocks), row_of

    def ordinary_rows(self, count: int) -> np.ndarray:
        return self._filled(self._open(count))

    def _require_room(self, n_rows: int) -> None:
        if n_rows * self.n_features > _MOST_CELLS:
            raise InputError(
                f"The model has {self.n_features:,} features, too many for a dense table of rows."
            )

    def _open(self, count: int, spared: float = 0) -> _Ranges:
        high = np.full((count, len(self.used)), FLOAT32_MAX, np.float32)
        is_spared = self.random.rand(*high.shape) < spared
        return _Ranges(-high, high, np.ones(high.shape, bool), is_spared, self.is_categorical)

    def _filled(self, ranges: _Ranges) -> np.ndarray:
        """Return rows with a value from each range: an ordinary one, where it holds any."""
        count = len(ranges.low)
        rows = self.random.randint(1, 10, (count, self.n_features)).astype(np.float32)
        for column, values in enumerate(self.ordinary):
            low, high = ranges.low[:, column], ranges.high[:, column]
            first, stop = values.searchsorted(low), values.searchsorted(high, "right")
            places = first + (self.random.rand(count) * (stop - first)).astype(int)
            chosen = np.where(first < stop, values.take(places, mode="clip"), low)
            rows[:, self.used[column]] = np.where(low <= high, chosen, np.nan)
        return rows


def _between(thresholds: np.ndarray) -> np.ndarray:
    """Return a value in each gap between a feature's thresholds, and one beyond each end."""
    edges = np.unique(thresholds[np.isfinite(thresholds)])
    if not len(edges):
        return np.ones(1, np.float32)
    step = (np.ptp(edges) / len(edges)) or max(abs(edges[0]), 1)
    edges = np.concatenate([[edges[0] - step], edges, [edges[-1] + step]])
    # Not the middle, which is 0 between thresholds such as -1 and 1.
    return (edges[:-1] + 0.4 * np.diff(edges)).clip(-FLOAT32_MAX, FLOAT32_MAX).astype(np.float32)


@compiled(_nrt=False)
def _count_waiting(paths: Paths, work: _Work, nodes: np.ndarray) -> None:
    for node in nodes:
        while node != LEAF:
            work.waiting[node] += 1
            node = paths.parent[node]


@compiled(_nrt=False)
def _pack_rows(
    forest: Forest, paths: Paths, work: _Work, ranges: _Ranges, roots: np.ndarray, first_row: int
) -> int:
    """Narrow each row's ranges until it is full. Return how many rows got one."""
    for row in range(len(ranges.low)):
        is_used, last_gain = False, 0
        for turn in range(len(roots)):
            if is_used and turn - last_gain > _PATIENCE:
                break
            # The first trees have the choice, so each row starts at another.
            work.stack[0], height = roots[(turn + row) % len(roots)], 1
            while height:
                height -= 1
                node = work.stack[height]
                if not (work.waiting[node] and _can_enter(forest, paths, ranges, row, node)):
                    continue
                probe = _fitting_probe(forest, work, ranges, row, node)
                if probe != _NONE and not (is_used and _is_spared(forest, ranges, row, node)):
                    work.row_of[probe], is_used, last_gain = first_row + row, True, turn
                    _take(forest, paths, work, ranges, row, node, work.values[probe])
                    height = 0  # the row now passes through this node
                if forest.left[node] != LEAF:
                    left = forest.left[node]
                    is_left_fuller = work.waiting[left] > work.waiting[left + 1]
                    work.stack[height] = left + is_left_fuller
                    work.stack[height + 1] = left + 1 - is_left_fuller
                    height += 2
        if not is_used:
            return row
    return len(ranges.low)


@compiled(_nrt=False, forceinline=True)
def _can_enter(forest: Forest, paths: Paths, ranges: _Ranges, row: int, node: int) -> bool:
    """Say whether a row that can reach a node's parent can go on to the node."""
    parent = paths.parent[node]
    if parent == LEAF:
        return True
    feature = forest.feature[parent]
    low, high = ranges.low[row, feature], ranges.high[row, feature]
    if ranges.is_categorical[feature]:
        return low < high or child(forest, parent, low if low == high else np.nan) == node
    overlaps = max(low, paths.low[node]) <= min(high, paths.high[node])
    # A row is left missing only for a probe, or where no number would do.
    needs_missing = low > high or paths.low[node] > paths.high[node]
    return overlaps or (needs_missing and ranges.may_miss[row, feature] and paths.has_missing[node])


@compiled(_nrt=False, forceinline=True)
def _is_spared(forest: Forest, ranges: _Ranges, row: int, node: int) -> bool:
    return forest.left[node] != LEAF and ranges.is_spared[row, forest.feature[node]]


@compiled(_nrt=False, forceinline=True)
def _fitting_probe(forest: Forest, work: _Work, ranges: _Ranges, row: int, node: int) -> int:
    start, stop = work.starts[node], work.starts[node + 1]
    if start == stop or forest.left[node] == LEAF:
        return _NONE if start == stop else start
    feature = forest.feature[node]
    for probe in range(first_at_least(work.values, start, stop, ranges.low[row, feature]), stop):
        value = work.values[probe]
        if value > ranges.high[row, feature]:
            break
        if work.row_of[probe] == _NONE and (ranges.may_miss[row, feature] or not np.isnan(value)):
            return probe
    return _NONE


@compiled(_nrt=False)
def _take(
    forest: Forest, paths: Paths, work: _Work, ranges: _Ranges, row: int, node: int, value: float
) -> None:
    """Narrow a row so that it holds a probe."""
    if forest.left[node] != LEAF:
        feature, is_missing = forest.feature[node], np.isnan(value)
        ranges.low[row, feature] = np.inf if is_missing else value
        ranges.high[row, feature] = -np.inf if is_missing else value
        ranges.may_miss[row, feature] = is_missing
    work.waiting[node] -= 1
    while paths.parent[node] != LEAF:
        parent = paths.parent[node]
        feature = forest.feature[parent]
        low, high = ranges.low[row, feature], ranges.high[row, feature]
        if not ranges.is_categorical[feature]:
            ranges.may_miss[row, feature] &= paths.has_missing[node]
        elif low < high:  # the deepest split comes first, and its code suits those above
            ranges.may_miss[row, feature] = paths.low[node] > paths.high[node]
        if low < high or (low == high and not ranges.is_categorical[feature]):
            ranges.low[row, feature] = max(low, paths.low[node])
            ranges.high[row, feature] = min(high, paths.high[node])
        node = parent
        work.waiting[node] -= 1
