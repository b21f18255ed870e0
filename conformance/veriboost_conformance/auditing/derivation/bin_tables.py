"""The rows' bins in tables of neighbouring features, so that one pass sums them all."""

import numpy as np
from veriboost.probe import cached_property

from ..inputs import Data

# With no more than these, a table's cells for the leaves of a usual tree stay in cache.
_SHARED_SLOTS = 2048
_MOST_FEATURES = 16
_MOST_SLOTS = 2**16


class BinTable:
    """Some features, whose bins are numbered one after another as *slots*."""

    def __init__(self, data: Data) -> None:
        self._data, self.width = data, 0
        self.first_slots: dict[int, int] = {}  # by feature
        self.cuts: dict[int, np.ndarray] = {}

    def add(self, feature: int, cuts: np.ndarray, n_bins: int) -> None:
        self.first_slots[feature], self.cuts[feature] = self.width, cuts
        self.width += n_bins

    def suits(self, n_leaves: int) -> bool:
        """Say whether a cell for each leaf and slot makes no more cells than rows × features."""
        size = len(self._data) * len(self.cuts)
        return self.width <= _MOST_SLOTS and n_leaves * self.width <= size

    @cached_property
    def slots(self) -> np.ndarray:
        """By row and feature."""
        slots = np.empty((len(self._data), len(self.cuts)), np.uint16)
        for own, (feature, cuts) in zip(slots.T, self.cuts.items(), strict=True):
            column = self._data.columns[feature]
            by_rank = self.first_slots[feature] + column.binned(cuts)[0]
            own[:] = by_rank.astype(np.uint16).take(column.ranks)
        return slots


def bin_tables(data: Data, cuts: list[np.ndarray]) -> list[BinTable]:
    """Divide all features among tables, in order, given the cuts of each."""
    tables: list[BinTable] = []
    for feature, column in enumerate(data.columns):
        n_bins = len(column.binned(cuts[feature])[1])
        last = tables[-1] if tables else None
        if not last or last.width + n_bins > _SHARED_SLOTS or len(last.cuts) == _MOST_FEATURES:
            tables.append(BinTable(data))
        tables[-1].add(feature, cuts[feature], n_bins)
    return tables
