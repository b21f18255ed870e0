"""Sketching and binning batches, and keeping their bins so that they need not be read again."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from veriboost.data.batches import Batches, count_all_rows
from veriboost.data.bins import BinnedData, bin_values, code_type, dense_bins, describe_features
from veriboost.data.cuts import Cuts, collect_cuts, survey_batches
from veriboost.data.dataset import Dataset, SparseRows
from veriboost.data.reading import categorical_flags, read_columns
from veriboost.kernels.cuts import streaming
from veriboost.kernels.cuts.results import CutResults
from veriboost.kernels.cuts.ties import introsort_of
from veriboost.kernels.growing.state import NO_NODE
from veriboost.kernels.readers import Columns
from veriboost.kernels.sorting import pair_keys
from veriboost.native.thread_pool import get_pool
from veriboost.settings.dialects import Dialect
from veriboost.settings.thresholds import DECODED_CELLS


class _Codes(NamedTuple):
    """Every cell's code, with the cuts that it was binned by."""

    table: np.ndarray  # (features, rows)
    cuts: Cuts
    categorical: np.ndarray


@dataclass(frozen=True, eq=False)
class BinnedBatches(Batches):
    """Batches that are slow to read. The codes of their latest binning stand in where they can."""

    n_present: np.ndarray  # of each feature
    largest: np.ndarray
    kept: list[_Codes] = field(default_factory=list)  # at most one

    def for_trees(self, nodes: np.ndarray) -> Batches:
        for codes in self.kept[:]:  # a copy, since another thread may bin them anew
            if self._codes_suffice(codes, nodes[nodes["left"] != NO_NODE]):
                return Batches(self.shape, partial(_decode, codes))
        return self

    def from_bins(self) -> Batches:
        """Return each cell as the lower edge of its bin, which is all that xgboost keeps."""
        return Batches(self.shape, partial(_decode, self.kept[0]))

    def _codes_suffice(self, codes: _Codes, splits: np.ndarray) -> bool:
        """Return whether all values of a bin go the same way at each of these splits."""
        starts, edges = codes.cuts.with_lower_bounds()
        features = np.arange(self.shape[1]).repeat(np.diff(starts))
        is_cut = np.isin(pair_keys(splits["feature"], splits["value"]), pair_keys(features, edges))
        has_every_code = codes.categorical & (self.largest < np.diff(codes.cuts.starts))
        is_cut &= ~codes.categorical[splits["feature"]]
        return bool(
            np.where(splits["categorical"], has_every_code[splits["feature"]], is_cut).all()
        )


def _decode(codes: _Codes) -> Iterator[np.ndarray]:
    """Yield the least value of each cell's bin."""
    starts, values = codes.cuts.with_lower_bounds()
    least = codes.cuts.lower_bounds.clip(np.finfo(np.float32).min)
    values[starts[:-1]] = np.where(codes.categorical, 0, least)
    values[starts[1:] - 1] = np.nan  # the code after the last bin
    size = max(-(-codes.table.shape[1] // DECODED_CELLS.count_parts(codes.table.size)), 1)
    for start in range(0, codes.table.shape[1], size):
        yield values[codes.table[:, start : start + size] + starts[:-1, None]].T


def count_categories(data: Dataset) -> np.ndarray:
    """Return one more than each categorical feature's largest code, and 0 for other features."""
    if data.categorical is None:
        return np.zeros(data.n_features, np.int64)
    if "codes" not in data.derived:
        data.derived["codes"] = np.where(data.categorical, _largest(data) + 1, 0).astype(np.int64)
    return data.derived["codes"]


def _largest(data: Dataset) -> np.ndarray:
    features, largest = data.features, np.zeros(data.n_features, np.float32)
    if isinstance(features, BinnedBatches):
        return np.fmax(largest, features.largest)
    if isinstance(features, SparseRows):
        np.maximum.at(largest, features.columns, features.values)
        return largest
    for batch in features.read() if isinstance(features, Batches) else [features]:
        largest = np.fmax(largest, np.fmax.reduce(batch, axis=0, initial=0))
    return largest


def streamed_cuts(
    data: Dataset, weights: np.ndarray, max_bin: int, dialect: Dialect, n_threads: int
) -> Cuts:
    """Return what `streaming_cuts` would for the batches in one array, by reading them twice."""
    batches = data.features
    assert isinstance(batches, Batches)
    lengths = np.full(data.n_features, data.n_rows)
    results = CutResults(lengths, categorical_flags(data), max_bin, dialect.cuts_by_pruning)
    is_weighted = bool((weights != 1).any())

    def read() -> Iterator[tuple[Columns, np.ndarray | None]]:
        for rows, batch in batches:
            yield read_columns(Dataset(batch))[0], weights[rows] if is_weighted else None
            del batch

    features = survey_batches(results, read(), data.n_rows, n_threads)
    if len(features):
        n_tasks, pool = min(len(features), 2 * n_threads), get_pool(n_threads)
        introsort = introsort_of(dialect.platform) if is_weighted else None
        sketch = streaming.Sketch(results, features, n_tasks, n_threads, introsort, resident=True)
        for batch in read():
            pool.run(streaming.sketch_columns(streaming.FEED, *batch, sketch), n_tasks)
            del batch
        no_rows = read_columns(Dataset(np.empty((0, data.n_features), np.float32)))[0]
        given = weights if is_weighted else None
        pool.run(streaming.sketch_columns(streaming.FINISH, no_rows, given, sketch), n_tasks)
    return collect_cuts(results, dialect.platform)


def batch_codes(data: Dataset, cuts: Cuts, n_threads: int) -> np.ndarray:
    """Return the code of every cell, by feature and then row."""
    batches = data.features
    assert isinstance(batches, Batches)
    kept: list[_Codes] = batches.kept if isinstance(batches, BinnedBatches) else []
    for codes in kept[:]:
        if codes.cuts.values is cuts.values:
            return codes.table
    dtype = code_type(np.diff(cuts.starts) + _has_missing(data, cuts))
    table = np.empty(batches.shape[::-1], dtype)
    for rows, batch in batches:
        found = bin_values(Dataset(batch), cuts, dtype, n_threads).reshape(len(table), -1)
        if found.shape == table.shape:
            table = found  # the only batch; the memory set aside was never touched
        else:
            table[:, rows] = found
        del batch
    kept[:] = [_Codes(table, cuts, categorical_flags(data))]  # the old ones outlast a failure
    return table


def bin_batches(data: Dataset, cuts: Cuts, n_threads: int, bundle: bool) -> BinnedData:
    features = describe_features(cuts, _has_missing(data, cuts), categorical_flags(data))
    codes = batch_codes(data, cuts, n_threads)
    bundle &= isinstance(data.features, Batches) and data.features.allows_bundles
    return dense_bins(codes, features, cuts, n_threads, bundle)


def _has_missing(data: Dataset, cuts: Cuts) -> np.ndarray:
    n_present = (
        data.features.n_present if isinstance(data.features, BinnedBatches) else cuts.n_present
    )
    return np.full(data.n_features, True) if n_present is None else n_present < count_all_rows(data)
