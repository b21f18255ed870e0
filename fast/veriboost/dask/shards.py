"""A table's partitions as each worker sees them: one matrix that knows of the others."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from veriboost.api.inputs.batches import BatchInfo, check_alike, join_row_data
from veriboost.api.matrices.batch import read_batch
from veriboost.api.matrices.dmatrix import DMatrix, ZeroCopyDMatrix
from veriboost.dask.cluster.actor import Partitions
from veriboost.data.batches import Shard
from veriboost.data.communicator import Communicator
from veriboost.data.dataset import Dataset
from veriboost.settings.errors import XGBoostError

Pieces = dict[int, tuple[Dataset, BatchInfo]]  # the partitions that have rows, by number


@dataclass(frozen=True)
class TableLayout:
    """What all workers must know of a whole table."""

    like: BatchInfo  # of its first partition that has rows
    first_rows: dict[int, int]
    n_rows: int
    feature_weights: Any


def read_partitions(partitions: Partitions, name: str, options: dict[str, Any]) -> Pieces:
    pieces = {}
    for index, arguments in partitions.items():
        data, info = read_batch(
            f"partition {index} of {name}", ZeroCopyDMatrix, arguments | options
        )
        if info.is_sparse:
            raise XGBoostError(f"Sparse partitions are not supported on Dask, and {name} has some.")
        if data.n_rows:
            pieces[index] = data, info
    return pieces


def lay_out_table(infos: dict[int, BatchInfo], name: str, feature_weights: Any) -> TableLayout:
    """Check that the partitions make one table."""
    if not infos:
        raise XGBoostError(f"There are no rows in {name}.")
    numbers = sorted(infos)
    for number in numbers:
        check_alike(infos[numbers[0]], infos[number])
    if not any(info.has_weight for info in infos.values()):
        raise XGBoostError(f"Every weight in {name} is zero; at least one must be positive.")
    *starts, n_rows = accumulate((infos[number].shape[0] for number in numbers), initial=0)
    first_rows = dict(zip(numbers, starts, strict=True))
    return TableLayout(infos[numbers[0]], first_rows, n_rows, feature_weights)


def shard_matrix(layout: TableLayout, pieces: Pieces, communicator: Communicator) -> DMatrix:
    datasets = [data for data, _ in pieces.values()]
    sizes, n_features = [data.n_rows for data in datasets], layout.like.shape[1]

    def read() -> Iterable[np.ndarray]:
        return (np.asarray(data.features) for data in datasets)

    first_rows = [layout.first_rows[number] for number in pieces]
    shard = Shard((sum(sizes), n_features), read, communicator, first_rows, sizes, layout.n_rows)
    matrix = DMatrix(np.empty((0, n_features)), feature_weights=layout.feature_weights)
    row_data = join_row_data(datasets, layout.like)
    matrix._data = replace(matrix._data, features=shard.as_features(), **row_data)
    matrix._set_schema(layout.like.schema)
    return matrix
