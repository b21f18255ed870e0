"""Scores that are not sums over rows, for an evaluation set that several workers hold.

One worker collects the labels once and the predictions in each round. Features never travel.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from veriboost.data.batches import Shard
from veriboost.data.dataset import Dataset

_ROW_FIELDS = ("labels", "weights", "label_lower_bound", "label_upper_bound")

Score = Callable[[np.ndarray], Any]


def on_one_worker(data: Dataset, shard: Shard, bind: Callable[[Dataset], Score]) -> Score:
    """Return a score of this worker's predictions that is `bind`'s score of everyone's."""
    fields = [name for name in _ROW_FIELDS if getattr(data, name) is not None]
    bound: list[Score] = []

    def prepare(*arrays: np.ndarray) -> None:
        no_columns = np.empty((shard.n_rows_in_all, 0), np.float32)
        bound.append(bind(Dataset(no_columns, **dict(zip(fields, arrays, strict=True)))))

    _collect(shard, [getattr(data, name) for name in fields], prepare)
    return lambda predictions: _collect(shard, [predictions], lambda whole: bound[0](whole))


def _collect(shard: Shard, arrays: list[np.ndarray], conclude: Callable[..., Any]) -> Any:
    """Give `conclude` the arrays of the whole table, in the order of its rows."""
    stops = np.cumsum(shard.sizes)
    pieces = [
        (first_row, [array[stop - size : stop] for array in arrays])
        for first_row, size, stop in zip(shard.first_rows, shard.sizes, stops, strict=True)
    ]

    def join(pieces: list[tuple[int, list[np.ndarray]]]) -> Any:
        in_order = (piece for _, piece in sorted(pieces, key=operator.itemgetter(0)))
        return conclude(*map(np.concatenate, zip(*in_order, strict=True)))

    return shard.communicator.allreduce(pieces, operator.add, join)
