"""Reading a DataIter: once for everything but the features, and again whenever they are needed."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from veriboost.api.inputs import rows
from veriboost.api.inputs.batches import BatchInfo, check_alike, join_row_data
from veriboost.api.inputs.numbers import as_array
from veriboost.api.inputs.sparse import as_sparse_rows
from veriboost.api.matrices.batch import read_batch
from veriboost.api.matrices.data_iter import DataIter
from veriboost.data.binned_batches import BinnedBatches
from veriboost.data.dataset import Dataset, SparseRows
from veriboost.model.schema import Schema
from veriboost.settings.errors import XGBoostError, unknown_choice

_ARGUMENTS = ("data", *rows.INFO_ARGUMENTS)
_QUERY_ARGUMENTS = ("group", "qid")


def read_iterator(
    iterator: DataIter, matrix_class: type, arguments: dict[str, Any]
) -> tuple[Dataset, Schema, int]:
    """Return a data set whose dense features stay behind in the iterator, and the batches' count.

    Each batch is read by `matrix_class`, which must copy it, with these further arguments.
    """
    options = {name: value for name, value in arguments.items() if value is not None}
    for name in sorted(options.keys() & _ARGUMENTS):
        raise XGBoostError(f"With a DataIter, give {name} to input_data, batch by batch.")
    first_pass, reader = _FirstPass(), _Reader(iterator, matrix_class, options)
    for batch in reader:
        first_pass.add(*batch)
        del batch
    if not first_pass.infos:
        raise XGBoostError("The iterator gave no rows.")
    infos, like = first_pass.infos, first_pass.infos[0]
    shape = sum(info.shape[0] for info in infos), like.shape[1]
    if any(info.is_sparse for info in infos):
        features: Any = _stacked(list(map(as_sparse_rows, _again(reader, infos))), shape)
    else:
        features = BinnedBatches(
            shape, lambda: _again(reader, infos), first_pass.n_present, first_pass.largest
        )
    data = Dataset(
        features,
        feature_weights=first_pass.feature_weights,
        **join_row_data(first_pass.pieces, like),
    )
    queries = {name: np.concatenate(parts) for name, parts in first_pass.queries.items()}
    return rows.with_info(data, **queries), like.schema, len(infos)


class _FirstPass:
    """What the first reading keeps, which is everything but the features."""

    def __init__(self) -> None:
        self.infos: list[BatchInfo] = []
        self.pieces: list[Dataset] = []
        self.queries: dict[str, list[np.ndarray]] = {}
        self.feature_weights: np.ndarray | None = None
        self.n_present: Any = 0
        self.largest: Any = 0

    def add(self, data: Dataset, info: BatchInfo, queries: dict[str, np.ndarray]) -> None:
        self.infos.append(info)
        check_alike(self.infos[0], info)
        for name, values in queries.items():
            self.queries.setdefault(name, []).append(values)
        if data.feature_weights is not None:
            self.feature_weights = data.feature_weights
        features = data.features
        if not isinstance(features, SparseRows):
            self.n_present += data.n_rows - np.isnan(features).sum(axis=0)
            if data.categorical is not None:
                self.largest = np.fmax(self.largest, np.fmax.reduce(features, axis=0))
        self.pieces.append(replace(data, features=np.empty((data.n_rows, 0), np.float32)))


def _stacked(parts: list[SparseRows], shape: tuple[int, int]) -> SparseRows:
    sizes = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
    columns = np.concatenate([part.columns for part in parts])
    return SparseRows(sizes.cumsum(), columns, np.concatenate([p.values for p in parts]), shape)


def _again(reader: "_Reader", infos: list[BatchInfo]) -> Iterator[Any]:
    expected = iter(infos)
    for data, found, _ in reader:
        first = next(expected, None)
        if first is None or (found.shape, found.checksum) != (first.shape, first.checksum):
            raise _changed(f"{found.name} is not what it was")
        yield data.features
        del data
    if first := next(expected, None):
        raise _changed(f"it now ends before {first.name}")


def _changed(what: str) -> XGBoostError:
    return XGBoostError(f"The iterator must give the same batches after each reset, but {what}.")


class _Batch(NamedTuple):
    """One batch of an iterator, checked and copied."""

    data: Dataset
    info: BatchInfo
    queries: dict[str, np.ndarray]


class _Reader:
    """A reader of an iterator, for any number of passes, which may overlap or break off."""

    def __init__(self, iterator: DataIter, matrix_class: type, options: dict[str, Any]) -> None:
        self._iterator, self._matrix_class, self._options = iterator, matrix_class, options
        self._lock = threading.RLock()
        self._next_index: int | None = None  # None if it is not known

    def __iter__(self) -> Iterator[_Batch]:
        """Yield the batches that have rows. Each is let go of before the next is asked for."""
        for index in count():
            if (batch := self._seek(index)) is None:
                return
            if batch.data.n_rows:
                yield batch
            del batch

    def _seek(self, index: int) -> _Batch | None:
        with self._lock:
            is_there, self._next_index = self._next_index == index, None
            if not is_there:
                self._iterator.reset()
                for _ in range(index):
                    self._iterator.next(lambda **_: None)
            if (batch := self._next(index)) is None:
                self._iterator.reset()
            else:
                self._next_index = index + 1
            return batch

    def _next(self, index: int) -> _Batch | None:
        given: list[_Batch] = []

        def input_data(**arguments: Any) -> None:
            given.append(self._copy(index, arguments))

        goes_on = self._iterator.next(input_data)
        if len(given) != bool(goes_on):
            raise XGBoostError(
                "The iterator's next must call input_data once and return True, or else return "
                f"False; for batch {index} it made {len(given)} call(s) and returned {goes_on!r}."
            )
        return given.pop() if goes_on else None

    def _copy(self, index: int, arguments: dict[str, Any]) -> _Batch:
        """Copy everything at once: the iterator may refill its buffers before `next` returns."""
        for name in arguments.keys() - _ARGUMENTS:
            raise unknown_choice("The argument of input_data", name, _ARGUMENTS)
        arguments = {"data": None} | arguments | self._options
        data, info = read_batch(f"batch {index}", self._matrix_class, arguments)
        given = (name for name in _QUERY_ARGUMENTS if arguments.get(name) is not None)
        return _Batch(
            data, info, {name: as_array(arguments[name], name).flatten() for name in given}
        )
