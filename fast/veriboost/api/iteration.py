"""Reading a DataIter: once for everything but the features, and again whenever they are needed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from veriboost.api.batched_matrix import read_batch
from veriboost.api.data_iter import DataIter
from veriboost.api.inputs import rows
from veriboost.api.inputs.batches import Outline, check_alike, join_row_data
from veriboost.api.inputs.numbers import as_array
from veriboost.data.coded import Costly
from veriboost.data.dataset import Dataset, SparseRows
from veriboost.model.schema import Schema
from veriboost.settings.errors import XGBoostError, unknown_choice

_ARGUMENTS = ("data", "feature_names", "feature_types", *rows.FIELDS)
_QUERY_ARGUMENTS = ("group", "qid")


def read_iterator(iterator: DataIter, options: dict[str, Any]) -> tuple[Dataset, Schema]:
    """Return a data set whose dense features stay behind in the iterator."""
    survey = _Survey()
    for arguments, data, outline in _batches(iterator, options):
        survey.add(arguments, data, outline)
        del arguments, data
    if not survey.outlines:
        raise XGBoostError("The iterator gave no rows.")
    like = survey.outlines[0]
    shape = sum(outline.shape[0] for outline in survey.outlines), like.shape[1]
    if like.is_sparse:
        features: Any = _stacked([piece.features for piece in survey.pieces], shape)
    else:
        outlines = survey.outlines
        features = Costly(
            shape, lambda: _again(iterator, options, outlines), survey.n_present, survey.largest
        )
    data = Dataset(
        features, feature_weights=survey.feature_weights, **join_row_data(survey.pieces, like)
    )
    queries = {name: np.concatenate(parts) for name, parts in survey.queries.items()}
    return rows.with_info(data, **queries), like.schema


class _Survey:
    """What the first reading keeps. Sparse features are kept too, as they cost little."""

    def __init__(self) -> None:
        self.outlines: list[Outline] = []
        self.pieces: list[Dataset] = []
        self.queries: dict[str, list[np.ndarray]] = {}
        self.feature_weights: np.ndarray | None = None
        self.n_present: Any = 0
        self.largest: Any = 0

    def add(self, arguments: dict[str, Any], data: Dataset, outline: Outline) -> None:
        self.outlines.append(outline)
        check_alike(self.outlines[0], outline)
        for name in _QUERY_ARGUMENTS:
            if arguments.get(name) is not None:
                self.queries.setdefault(name, []).append(as_array(arguments[name], name).flatten())
        if data.feature_weights is not None:
            self.feature_weights = data.feature_weights
        features = data.features
        if isinstance(features, SparseRows):  # the caller may reuse its arrays
            starts, columns, values = map(
                np.copy, (features.starts, features.columns, features.values)
            )
            features = SparseRows(starts, columns, values, features.shape)
        else:
            self.n_present += data.n_rows - np.isnan(features).sum(axis=0)
            if data.categorical is not None:
                self.largest = np.fmax(self.largest, np.fmax.reduce(features, axis=0))
            features = np.empty((data.n_rows, 0), np.float32)
        self.pieces.append(replace(data, features=features))


def _stacked(parts: list[Any], shape: tuple[int, int]) -> SparseRows:
    sizes = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
    columns = np.concatenate([part.columns for part in parts])
    return SparseRows(sizes.cumsum(), columns, np.concatenate([p.values for p in parts]), shape)


def _again(
    iterator: DataIter, options: dict[str, Any], outlines: list[Outline]
) -> Iterator[np.ndarray]:
    expected = iter(outlines)
    for _, data, found in _batches(iterator, options):
        first = next(expected, None)
        if first is None or (found.shape, found.checksum) != (first.shape, first.checksum):
            raise _changed(f"{found.name} is not what it was")
        yield np.asarray(data.features)
        del _, data
    if first := next(expected, None):
        raise _changed(f"it now ends before {first.name}")


def _changed(what: str) -> XGBoostError:
    return XGBoostError(f"The iterator must give the same batches after each reset, but {what}.")


def _batches(
    iterator: DataIter, options: dict[str, Any]
) -> Iterator[tuple[dict[str, Any], Dataset, Outline]]:
    """Yield the batches that have rows. Each is let go of before the next is asked for."""
    given: list[dict[str, Any]] = []
    iterator.reset()
    for index in count():
        goes_on = iterator.next(lambda **arguments: given.append(arguments))
        if len(given) != bool(goes_on):
            raise XGBoostError(
                "The iterator's next must call input_data once and return True, or else return "
                f"False; for batch {index} it made {len(given)} call(s) and returned {goes_on!r}."
            )
        if not goes_on:
            break
        for name in given[0].keys() - _ARGUMENTS:
            raise unknown_choice("The argument of input_data", name, _ARGUMENTS)
        data, outline = read_batch(f"batch {index}", {"data": None} | given[0] | options)
        if data.n_rows:
            yield given[0], data, outline
        del data, given[0]
    iterator.reset()
