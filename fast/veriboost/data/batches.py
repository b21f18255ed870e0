"""Features that are never all in one array: an iterator's batches, or a worker's partitions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from veriboost.data.communicator import SINGLE_PROCESS, Communicator
from veriboost.data.dataset import Dataset, Features


@dataclass(frozen=True, eq=False)
class Batches:
    """A dense table that is read one batch of rows at a time, as often as needed."""

    shape: tuple[int, int]
    read: Callable[[], Iterable[np.ndarray]]  # dense features, the same at every call
    # Bundling copies the codes, which an iterator's table may have no room for. And workers must
    # lay their histograms out alike, but each would find other bundles.
    allows_bundles = False

    def __iter__(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield each batch, after the rows that it stands for."""
        start = 0
        for batch in self.read():
            yield slice(start, start + len(batch)), batch
            start += len(batch)
            del batch  # before the next one is loaded

    def mapped(self, function: Callable[[np.ndarray], Any]) -> "Batches":
        return Batches(self.shape, lambda: map(function, self.read()))

    def for_trees(self, nodes: np.ndarray) -> "Batches":
        """Return the cheapest batches that go the same way as these at all those nodes."""
        return self

    def as_features(self) -> Features:
        """Only hist and prediction take batches, and each asks whether it has them."""
        return cast(Features, self)


@dataclass(frozen=True, eq=False)
class Shard(Batches):
    """One worker's partitions of a table."""

    communicator: Communicator
    first_rows: list[int]  # of each partition, counted through the whole table
    sizes: list[int]
    n_rows_in_all: int

    def mapped(self, function: Callable[[np.ndarray], Any]) -> "Shard":
        return replace(self, read=super().mapped(function).read)


def in_one_array(features: Features, nodes: np.ndarray | None = None) -> Features:
    """Join batches, for a result as large as they are. It may serve only to walk `nodes`."""
    if not isinstance(features, Batches):
        return features
    whole = np.empty(features.shape, np.float32)
    for rows, batch in features if nodes is None else features.for_trees(nodes):
        whole[rows] = batch
    return whole


def shard_of(data: Dataset) -> Shard | None:
    return data.features if isinstance(data.features, Shard) else None


def communicator_of(data: Dataset) -> Communicator:
    shard = shard_of(data)
    return shard.communicator if shard else SINGLE_PROCESS


def count_all_rows(data: Dataset) -> int:
    shard = shard_of(data)
    return shard.n_rows_in_all if shard else data.n_rows
