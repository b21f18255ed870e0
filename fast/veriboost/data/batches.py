"""Features that are never all in one array: an iterator's batches, or a worker's partitions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from veriboost.data.dataset import Dataset, Features
from veriboost.data.peers import ALONE, Peers


@dataclass(frozen=True, eq=False)
class Batches:
    shape: tuple[int, int]
    read: Callable[[], Iterable[np.ndarray]]  # dense features, the same at every call

    def __iter__(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield each batch, after the rows that it stands for."""
        start = 0
        for batch in self.read():
            yield slice(start, start + len(batch)), batch
            start += len(batch)
            del batch  # before the next one is loaded

    def mapped(self, function: Callable[[np.ndarray], Any]) -> "Batches":
        return Batches(self.shape, lambda: map(function, self.read()))

    def as_features(self) -> Features:
        """Only hist, order-free cuts and prediction take batches, and each asks if it has them."""
        return cast(Features, self)


@dataclass(frozen=True, eq=False)
class Shard(Batches):
    """One worker's partitions of a table."""

    peers: Peers
    first_rows: list[int]  # of each partition, counted through the whole table
    sizes: list[int]
    n_rows_in_all: int

    def mapped(self, function: Callable[[np.ndarray], Any]) -> "Shard":
        return replace(self, read=super().mapped(function).read)


def shard_of(data: Dataset) -> Shard | None:
    return data.features if isinstance(data.features, Shard) else None


def peers_of(data: Dataset) -> Peers:
    shard = shard_of(data)
    return shard.peers if shard else ALONE


def count_all_rows(data: Dataset) -> int:
    shard = shard_of(data)
    return shard.n_rows_in_all if shard else data.n_rows
